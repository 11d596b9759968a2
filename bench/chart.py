"""Draw the README's chart from the table in docs/performance.md: python -m bench.chart"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
SECTION = "## The main cases"


def main():
    section = (DOCS / "performance.md").read_text().split(SECTION)[1].split("\n## ")[0]
    rows = [line.split(" | ") for line in section.splitlines() if line.startswith("| ")][2:]
    names = [f"{row[0][2:]}  ({row[1]})" for row in rows]
    figure = Figure(figsize=(9, 0.27 * len(rows) + 0.9), layout="constrained")
    ax, places = figure.add_subplot(), np.arange(len(rows))
    for name, column, shift in (("Numba", 5, -0.2), ("C", 6, 0.2)):
        ratios = np.array([float(row[column].rstrip("x")) for row in rows])
        ax.barh(places + shift, ratios - 1, 0.38, left=1, label=name)
    ticks = [1, 2, 5, 10, 20, 50, 100, 200, 500]
    ax.set_xscale("log")
    ax.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    ax.set_yticks(places, names, fontsize=8.5)
    ax.set(xlabel="times faster than the fastest peer (in brackets)", ylim=(len(rows) - 0.4, -0.6))
    ax.minorticks_off()
    ax.grid(axis="x", alpha=0.3)
    ax.legend(frameon=False)
    figure.savefig(DOCS / "images" / "speed.png", dpi=100)


if __name__ == "__main__":
    main()
