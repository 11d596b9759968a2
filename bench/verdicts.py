"""How often fastfit and big_O name the right growth law, given the same timings.

python bench/verdicts.py tuning|unseen [--runs 10] [--keep FOLDER] [--busy]
python bench/verdicts.py synthetic [--runs 100]
"""

import argparse
import runpy
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path

import big_o
import numpy as np
from algorithms import TUNING, UNSEEN

from fastfit import complexity
from fastfit.complexity.laws import NAMED

BIG_O_NAMES = {
    "Constant": "1",
    "Logarithmic": "log n",
    "Linear": "n",
    "Linearithmic": "n log n",
    "Quadratic": "n^2",
    "Cubic": "n^3",
    "Exponential": "exponential",
}
COLUMNS = (
    "series",
    "named right",
    "right",
    "inconclusive",
    "wrong",
    "false alarms",
    "n^2 not caught",
    "big_O right",
    "big_O wrong",
    "big_O right, no bias",
)


def big_o_is_right(timings, law, **options):
    """Its free power counts as right within 0.1 of the law's."""
    infer = partial(big_o.infer_big_o_class, timings.sizes.astype(float), timings.average)
    usable = []
    with warnings.catch_warnings(action="ignore"):
        for candidate in big_o.complexities.ALL_CLASSES:
            with suppress(IndexError):  # it fails on a class whose columns differ too much in size
                infer([candidate])
                usable.append(candidate)
        best, _ = infer(usable, **options)
    if type(best).__name__ == "Polynomial" and law in NAMED and law != "n!" and not NAMED[law].logs:
        return abs(best.coeff[1] - NAMED[law].power) < 0.1
    return BIG_O_NAMES.get(type(best).__name__) == law


def fails(timings, law):
    """Whether a gate stops the build, by a violation or by refusing to judge."""
    try:
        complexity.assert_at_most(timings, law)
    except (AssertionError, ValueError):
        return True
    return False


def judge(timings, law):
    """The columns that this series counts in. Right and wrong verdicts are conclusive ones."""
    growth = complexity.fit(timings)
    named = growth.law == law
    return Counter(
        {
            "series": 1,
            "named right": int(named),
            ("right" if named else "wrong") if growth.conclusive else "inconclusive": 1,
            "false alarms": int(fails(timings, law)),
            "n^2 not caught": int(law == "n^2" and not fails(timings, "n log n")),
            "big_O right" if big_o_is_right(timings, law) else "big_O wrong": 1,
            # Its default preference for simple laws is in seconds, and swamps short times.
            "big_O right, no bias": int(big_o_is_right(timings, law, simplicity_bias=0)),
        }
    )


def real(algorithms, runs, folder):
    """Timings that `folder` holds are judged again; the others are measured and saved there."""
    for name, (law, measure) in algorithms.items():
        tally = Counter()
        for seed in range(runs):
            if not (path := folder / f"{name} {seed}.csv").exists():
                measure(rng=seed).save(path)
            (timings,) = complexity.load(path).values()
            tally += judge(timings, law)
        yield f"{name} ({law})", tally


def synthetic(runs):
    source = runpy.run_path(str(Path(__file__).parents[1] / "tests/complexity/synthetic.py"))
    for name, options in {
        "1 instance": {"instances": 1},
        "3 instances": {"instances": 3},
        "10 instances": {"instances": 10},
        "textbook sizes": {"sizes": source["TEXTBOOK_SIZES"]},
    }.items():
        rng = np.random.default_rng(2024)
        laws = list(source["SHAPES"]) * runs
        tallies = (judge(source["series"](law, rng, **options), law) for law in laws)
        yield name, sum(tallies, Counter())


@contextmanager
def busy_core():
    """Another process that keeps a core and the shared cache occupied."""
    with subprocess.Popen([sys.executable, "-c", "while True: bytes(1 << 25).upper()"]) as hog:
        try:
            yield
        finally:
            hog.kill()


def print_row(name, cells):
    print("|", " | ".join([name, *map(str, cells)]), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("kind", choices=["tuning", "unseen", "synthetic"])
    parser.add_argument("--runs", type=int, help="per algorithm, or per law")
    parser.add_argument("--busy", action="store_true", help="keep one core busy meanwhile")
    parser.add_argument("--keep", type=Path, help="a folder of timings, to judge them again later")
    options = parser.parse_args()
    scratch = tempfile.TemporaryDirectory()
    (folder := options.keep or Path(scratch.name)).mkdir(exist_ok=True)
    if options.kind == "synthetic":
        rows = synthetic(options.runs or 100)
    else:
        algorithms = TUNING if options.kind == "tuning" else UNSEEN
        rows = real(algorithms, options.runs or 10, folder)

    print_row("", COLUMNS)
    print_row("---", ["---:"] * len(COLUMNS))
    total = Counter()
    with scratch, busy_core() if options.busy else nullcontext():
        for name, tally in rows:
            print_row(name, [tally[column] for column in COLUMNS])
            total += tally
    print_row("all", [total[column] for column in COLUMNS])


if __name__ == "__main__":
    main()
