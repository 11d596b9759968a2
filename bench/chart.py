"""Draw the README's chart from the main cases in results.md: python -m bench.chart"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from bench.report import MAIN

BENCH = Path(__file__).parent


def ratios(rows, column):
    return np.array([float(row[column].rstrip("x") or "nan") for row in rows])


def chart(page):
    section = page.split(MAIN)[1].split("\n## ")[0]
    lines = [line for line in section.splitlines() if line.startswith("|")][2:]
    rows = [[cell.strip() for cell in line.split("|")[1:]] for line in lines]
    figure = Figure(figsize=(10, 0.27 * len(rows) + 1.1), layout="constrained")
    ax, places = figure.add_subplot(), np.arange(len(rows))
    for name, column, shift in (("fastfit on Numba", 5, -0.2), ("fastfit on C", 6, 0.2)):
        ax.barh(places + shift, ratios(rows, column) - 1, 0.38, left=1, label=name)
    named = np.minimum(ratios(rows, 9), ratios(rows, 10))
    ax.plot(named, places, "k.", label="the slower backend over another peer")
    for place in np.flatnonzero(~np.isnan(named)):
        ax.text(1.08 * named[place], place, rows[place][8], va="center", fontsize=7.5)
    ticks = [0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500]
    ax.set_xscale("log")
    ax.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    ax.set_yticks(places, [f"{row[0]}  ({row[1]})" for row in rows], fontsize=8.5)
    ax.set(xlabel="times faster than the fastest peer (in brackets)", ylim=(len(rows) - 0.4, -0.6))
    ax.set_xlim(right=2 * ax.get_xlim()[1])  # room for the last name
    ax.minorticks_off()
    ax.grid(axis="x", alpha=0.3)
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    return figure


if __name__ == "__main__":
    figure = chart((BENCH / "results.md").read_text())
    figure.savefig(BENCH.parent / "docs" / "images" / "speed.png", dpi=100)
