"""The table of ratios, in Markdown, under a description of the machine."""

import statistics
from importlib import metadata

import cpuinfo
import threadpoolctl

import fastfit as ff
from bench.table import BACKENDS

PEERS = ["scikit-learn", "scikit-learn-intelex", "statsmodels", "polars", "pandas", "duckdb"]
PEERS += ["numbagg", "xarray", "dask", "dask-ml"]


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


HEADER = [
    "| case | fastest peer | peer ms | Numba ms | C ms | Numba | C | target | |",
    "| --- | --- | --: | --: | --: | --: | --: | --: | --- |",
]


def milliseconds(seconds):
    return f"{1000 * seconds:.3g}" if seconds < 0.1 else f"{1000 * seconds:.0f}"


def compared(case, seconds):
    """A case's row, and its ratio on each backend."""
    rivals = {key: time for key, time in seconds.items() if key[0] != "fastfit"}
    (peer, _), best = min(rivals.items(), key=lambda item: item[1])
    ours = [seconds["fastfit", backend] for backend in BACKENDS]
    ratios = [rivals.get((peer, b), best) / time for b, time in zip(BACKENDS, ours, strict=True)]
    cells = [case.name, peer, *map(milliseconds, (best, *ours))]
    cells += [f"{ratio:.2f}x" if ratio < 10 else f"{ratio:.0f}x" for ratio in ratios]
    verdict = "slower" if min(ratios) < 1 else "below"
    cells += [f"{case.target:.2g}x", "" if min(ratios) >= case.target else verdict]
    return f"| {' | '.join(cells)} |", ratios


def report(timings):
    rows = {
        case: compared(case, seconds)
        for case, seconds in timings.items()
        if len(seconds) > len(BACKENDS) and all(("fastfit", b) in seconds for b in BACKENDS)
    }
    lines = machine()
    for title, is_main in (("The main cases", True), ("Other shapes", False)):
        if section := [row for case, (row, _) in rows.items() if case.is_main == is_main]:
            lines += ["", f"## {title}", "", *HEADER, *section]
    if ratios := [ratios for case, (_, ratios) in rows.items() if not case.against_itself]:
        numba, c = map(statistics.geometric_mean, zip(*ratios, strict=True))
        mean = f"Geometric mean of the {len(ratios)} cases against other libraries"
        lines += ["", f"{mean}: {numba:.1f}x on Numba, {c:.1f}x on C."]
    return "\n".join(lines) + "\n"
