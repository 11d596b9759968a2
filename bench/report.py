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


def report(timings):
    lines = [
        *machine(),
        "",
        "| case | fastest peer | peer ms | Numba ms | C ms | Numba | C | target | |",
        "| --- | --- | --: | --: | --: | --: | --: | --: | --- |",
    ]
    all_ratios = []
    for case, seconds in timings.items():
        rivals = {key: time for key, time in seconds.items() if key[0] != "fastfit"}
        if not rivals or any(("fastfit", backend) not in seconds for backend in BACKENDS):
            continue
        (peer, _), best = min(rivals.items(), key=lambda item: item[1])
        ours = [seconds["fastfit", backend] for backend in BACKENDS]
        ratios = [
            rivals.get((peer, b), best) / time for b, time in zip(BACKENDS, ours, strict=True)
        ]
        if not case.against_itself:
            all_ratios.append(ratios)
        cells = [
            case.name,
            peer,
            *(f"{1000 * time:.3g}" if time < 1 else f"{1000 * time:.0f}" for time in (best, *ours)),
        ]
        cells += [f"{ratio:.2f}x" if ratio < 10 else f"{ratio:.0f}x" for ratio in ratios]
        cells += [f"{case.target:.2g}x", "" if min(ratios) >= case.target else "missed"]
        lines.append(f"| {' | '.join(cells)} |")
    if all_ratios:
        numba, c = (statistics.geometric_mean(column) for column in zip(*all_ratios, strict=True))
        mean = f"Geometric mean of the {len(all_ratios)} cases against other libraries"
        lines += ["", f"{mean}: {numba:.1f}x on Numba, {c:.1f}x on C."]
    return "\n".join(lines) + "\n"
