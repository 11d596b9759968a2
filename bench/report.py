"""The page of results, in Markdown: the machine, the ratios and their means."""

import statistics
from importlib import metadata

import cpuinfo
import threadpoolctl

import fastfit as ff
from bench.table import AIM, BACKENDS, LOOP

PEERS = ["scikit-learn", "scikit-learn-intelex", "statsmodels", "polars", "pandas", "duckdb"]
PEERS += ["numbagg", "xarray", "dask", "xeofs", "polars-ols"]


def machine():
    info = ff.info()
    found = (one for name in PEERS for one in metadata.distributions(name=name))
    versions = info["versions"] | {one.name: one.version for one in found}
    blas = {
        f"{pool['internal_api']} {pool.get('architecture', '')}".strip()
        for pool in threadpoolctl.threadpool_info()
        if pool["user_api"] == "blas"
    }
    return [
        f"- CPU: {cpuinfo.get_cpu_info()['brand_raw']}, {info['threads']} threads",
        "- Vectors: " + ", ".join(f"{name} {simd}" for name, simd in info["simd"].items()),
        f"- BLAS: {', '.join(sorted(blas))}",
        "- Versions: " + ", ".join(f"{name} {version}" for name, version in versions.items()),
    ]


INTRODUCTION = f"""\
# Benchmark results

`python -m pytest bench --table bench/results.md` writes this page, by [this method](README.md).

A ratio is a peer's median time over fastfit's, on each backend. The first pair of ratios is over
the fastest peer. A target is set against one peer; where that was not the fastest, the second pair
is over it. "slower" marks a loss to the fastest peer. "below" marks a missed target, or less than
{AIM:g}x over the fastest peer where the target is at least that.
"""
MAIN = "## The main cases"
HEADER = [
    "| case | fastest peer | peer ms | Numba ms | C ms | Numba | C "
    "| target | against | Numba | C | |",
    "| --- | --- | --: | --: | --: | --: | --: | --: | --- | --: | --: | --- |",
]


def milliseconds(seconds):
    return f"{1000 * seconds:.3g}" if seconds < 0.1 else f"{1000 * seconds:.0f}"


def times(ratio):
    return f"{ratio:.2f}x" if ratio < 10 else f"{ratio:.0f}x"


def line(cells):
    return f"| {' | '.join(cells)} |"


def fastest(seconds, with_loops=True):
    peers = (key for key in seconds if key not in BACKENDS and (with_loops or LOOP not in key))
    return min(peers, key=seconds.get, default=None)


def ratios(seconds, peer):
    return [seconds[peer] / seconds[backend] for backend in BACKENDS]


def row(case, seconds):
    best, named = fastest(seconds), next(peer for peer in case.peers if peer in seconds)
    over_best, over_named = ratios(seconds, best), ratios(seconds, named)
    met = min(over_named) >= case.target and min(over_best) >= min(case.target, AIM)
    cells = [case.name, best, *(milliseconds(seconds[key]) for key in (best, *BACKENDS))]
    cells += [*map(times, over_best), f"{case.target:g}x"]
    cells += ["", "", ""] if named == best else [named, *map(times, over_named)]
    return line([*cells, "" if met else "slower" if min(over_best) < 1 else "below"])


def means(runs):
    long = [seconds for seconds in runs if seconds[fastest(seconds)] >= 1e-3]
    yield from ["| cases | over | count | Numba | C |", "| --- | --- | --: | --: | --: |"]
    for title, chosen in (("all", runs), ("the fastest peer takes 1 ms or more", long)):
        for over, with_loops in (("the fastest peer", True), (f"the fastest but a {LOOP}", False)):
            if found := [ratios(one, peer) for one in chosen if (peer := fastest(one, with_loops))]:
                columns = map(statistics.geometric_mean, zip(*found, strict=True))
                yield line([title, over, str(len(found)), *map(times, columns)])


def report(timings):
    runs = {case: one for case, one in timings.items() if one.keys() > set(BACKENDS)}
    lines = [INTRODUCTION, *machine()]
    for title, is_main in ((MAIN, True), ("## Other cases", False)):
        if rows := [row(case, one) for case, one in runs.items() if case.is_main == is_main]:
            lines += ["", title, "", *HEADER, *rows]
    lines += ["", "## Geometric means", "", *means(runs.values())]
    return "\n".join(lines) + "\n"
