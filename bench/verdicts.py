"""How often fastfit and big_O name the right growth law, given the same timings.

python bench/verdicts.py real [--runs 10] [--busy]
python bench/verdicts.py synthetic [--runs 100]
"""

import argparse
import bisect
import heapq
import math
import runpy
import subprocess
import sys
import time
import warnings
from collections import Counter
from contextlib import contextmanager, nullcontext, suppress
from functools import cache, partial
from pathlib import Path

import big_o
import numpy as np

from fastfit import complexity
from fastfit.complexity.laws import NAMED
from fastfit.complexity.programs import time_program
from fastfit.complexity.schedule import Experiment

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


def floats(n, rng):
    return rng.random(n).tolist()


def table_and_key(n, rng):
    return dict.fromkeys(range(n)), int(rng.integers(n))


@cache
def table(n):
    return dict.fromkeys(range(n))


def shared_table_and_key(n, rng):
    return table(n), int(rng.integers(n))


def look_up(pair):
    return pair[0][pair[1]]


def scattered_floats(n, rng):
    values = floats(n, rng)
    return [values[i] for i in rng.permutation(n).tolist()]


def ordered_and_key(n, rng):
    return list(range(n)), int(rng.integers(n))


def two_matrices(n, rng):
    return rng.random((2, n, n)).tolist()


def count_divisors(n):
    return sum(n % d == 0 for d in range(1, math.isqrt(n) + 1))


def heap_sort(values):
    heapq.heapify(values)
    return [heapq.heappop(values) for _ in range(len(values))]


def insertion_sort(values):
    for i, value in enumerate(values):
        while i and values[i - 1] > value:
            values[i] = values[i - 1]
            i -= 1
        values[i] = value


def without_duplicates(values):
    seen = []
    for value in values:
        if value not in seen:
            seen.append(value)


def matrix_product(pair):
    a, b = pair
    span = range(len(a))
    return [[sum(a[i][k] * b[k][j] for k in span) for j in span] for i in span]


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def function(func, make_input, low, high, spacing=np.geomspace):
    sizes = spacing(low, high, 8).round()
    return lambda seed: complexity.measure(func, make_input, sizes, instances=5, rng=seed)


def program(command, setup, low, high):
    def timings(seed):
        experiment = Experiment(np.geomspace(low, high, 6).round(), 3, 2, None, seed)
        experiment.run(partial(time_program, command, setup=setup, timeout=60), time.perf_counter)
        return experiment.timings()

    return timings


# name: (the textbook's law, how to time it)
ALGORITHMS = {
    "dictionary lookup": ("1", function(look_up, table_and_key, 100, 100_000)),
    "lookup, table built once": ("1", function(look_up, shared_table_and_key, 100, 100_000)),
    "bisection": ("log n", function(lambda x: bisect.bisect(*x), ordered_and_key, 100, 100_000)),
    "trial division": ("sqrt n", function(count_divisors, lambda n, _: n, 10**4, 10**8)),
    "sum": ("n", function(sum, floats, 100, 100_000)),
    "sum, scattered in memory": ("n", function(sum, scattered_floats, 300, 300_000)),
    "set of a list": ("n", function(set, floats, 100, 100_000)),
    "NumPy cumsum": ("n", function(np.cumsum, lambda n, rng: rng.random(n), 1000, 1_000_000)),
    "list.sort": ("n log n", function(list.sort, floats, 100, 50_000)),
    "heap sort": ("n log n", function(heap_sort, floats, 100, 30_000)),
    "insertion sort": ("n^2", function(insertion_sort, floats, 20, 600)),
    "duplicates by list": ("n^2", function(without_duplicates, floats, 30, 1000)),
    "naive matrix product": ("n^3", function(matrix_product, two_matrices, 5, 50)),
    "recursive Fibonacci": ("exponential", function(fibonacci, lambda n, _: n, 9, 23, np.linspace)),
    "sort, the program": ("n log n", program(["sort"], ["shuf", "-i", "1-{n}"], 1000, 100_000)),
}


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
    if type(best).__name__ == "Polynomial" and law in NAMED and not NAMED[law].logs:
        return abs(best.coeff[1] - NAMED[law].power) < 0.1
    return BIG_O_NAMES.get(type(best).__name__) == law


def fails(timings, law):
    try:
        complexity.assert_at_most(timings, law)
    except AssertionError:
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


def real(runs):
    for name, (law, timings) in ALGORITHMS.items():
        yield f"{name} ({law})", sum((judge(timings(seed), law) for seed in range(runs)), Counter())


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
    parser.add_argument("kind", choices=["real", "synthetic"])
    parser.add_argument("--runs", type=int, help="per algorithm, or per law")
    parser.add_argument("--busy", action="store_true", help="keep one core busy meanwhile")
    options = parser.parse_args()
    rows = real(options.runs or 10) if options.kind == "real" else synthetic(options.runs or 100)

    print_row("", COLUMNS)
    print_row("---", ["---:"] * len(COLUMNS))
    total = Counter()
    with busy_core() if options.busy else nullcontext():
        for name, tally in rows:
            print_row(name, [tally[column] for column in COLUMNS])
            total += tally
    print_row("all", [total[column] for column in COLUMNS])


if __name__ == "__main__":
    main()
