"""What a script waits, from `import fastfit` to its first result, with each backend.

    python -m bench.first_answer [--cpu] [--no-numba] [NAME...]

Each time is that of a new process. `auto` may take 20% + 20 ms longer than `c`, whether Numba's
cache is empty or warm, and forced Numba may take 3 s to compile.
"""

import argparse
import os
import subprocess
import sys
import tempfile

SLOWDOWN, SLACK, COMPILING, SMALL = 1.2, 0.02, 3.0, 0.05  # the targets; all but the first in s
REPEATS = 3

SCRIPT = """
import time, numpy as np
x, y = np.random.default_rng(0).uniform(1, 2, (2, {size}))
X, Y, labels = x.reshape(-1, 8), y.reshape(-1, 8), (x * 100).astype(int)
start = time.{clock}()
import fastfit as ff
ff.{call}
print(time.{clock}() - start)
"""
CALLS = {
    "line": "linregress(x, y).slope",
    "lines": "linregress(X, Y, axis=1).slope",
    "groups": "linregress(x, y, by=labels).slope",
    "power": "powerfit(x, y).k",
    "rolling": "rolling(x, y, 250, stats=['rvalue'])['rvalue']",
    "ols": "ols(X, Y[:, 0]).coef",
    "polyreg": "polyreg(x, y, 3).coef",
    "pca": "pca(X).components",
    "lda": "lda(X, labels[: len(X)]).scalings",
    "bootstrap": "bootstrap(x[:1000], y[:1000])",
    "permutation": "permutation_test(x[:1000], y[:1000])",
}


def seconds(code, backend, cache, repeats=REPEATS):
    """The least of some runs, with Numba's cache in the folder `cache`."""
    environment = os.environ | {"FASTFIT_BACKEND": backend, "NUMBA_CACHE_DIR": cache}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled once
    command = [sys.executable, "-c", code]
    return min(float(subprocess.check_output(command, env=environment)) for _ in range(repeats))


def judged(code, with_numba):
    """Seconds and their limit, for each column of the table."""
    with tempfile.TemporaryDirectory() as cache:
        c = seconds(code, "c", cache)
        limit = SLOWDOWN * c + SLACK
        found = [(c, c), (seconds(code, "auto", cache), limit)]
        if with_numba:
            compiling = seconds(code, "numba", cache, repeats=1)  # this warms the cache
            found += [(seconds(code, "auto", cache), limit), (compiling, COMPILING)]
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(CALLS)}")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    parser.add_argument("--no-numba", action="store_true", help="leave out what has to compile")
    options = parser.parse_args()
    clock, met = "process_time" if options.cpu else "perf_counter", []

    def shown(took, limit):
        met.append(took <= limit)
        return f"{took:.3f}{'' if met[-1] else ' MISSED'}"

    with tempfile.TemporaryDirectory() as cache:
        small = seconds(SCRIPT.format(size=104, clock=clock, call=CALLS["line"]), "auto", cache)
    print(f"import and a first small fit: {shown(small, SMALL)} s\n")
    print("| first answer, s | `c` | `auto`, cache empty | `auto`, warm | `numba`, cache empty |")
    print("| --- | --: | --: | --: | --: |")
    for name in options.names or CALLS:
        code = SCRIPT.format(size=8_000_000, clock=clock, call=CALLS[name])
        cells = [shown(*pair) for pair in judged(code, not options.no_numba)]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
