"""Judge a suite of benchmarks before and after a change, allowing for how many there are."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fastfit.complexity.comparison import Comparison, compare
from fastfit.complexity.metrics import WORDS, Metric
from fastfit.complexity.timings import Timings

RISK = 0.05  # of any false verdict; shared equally among the benchmarks, as Bonferroni did
GROSS = 2  # data that cannot rule out this factor beyond the limit are no evidence for a pass


class Row(NamedTuple):
    """What is known of one benchmark, or of all. The ratio is new over base."""

    verdict: str
    ratio: float | None = None
    interval: tuple[float, float] | None = None
    comparison: Comparison | None = None
    regressed: bool = False  # beyond both the limit and the noise
    problem: str | None = None  # why it cannot pass a gate, short of that


def judge(
    pairs: Mapping[str, tuple[Timings | None, Timings | None]], limit: float
) -> tuple[dict[str, Row], dict[Metric, Row]]:
    """A row for each benchmark, and one for the geometric mean. `limit` is the highest ratio."""
    rows, alone = {}, []
    count = sum(None not in pair for pair in pairs.values())
    for name, (base, new) in pairs.items():
        if new is None:
            rows[name] = Row("missing", problem="it is missing in NEW")
        elif not len(new.sizes):
            rows[name] = Row("failed", problem="it failed in NEW")
        elif base is None or not len(base.sizes):
            rows[name] = Row("new" if base is None else "failed in BASE", problem=_lost(new, new))
        else:
            try:
                alone.append(compare(new, base))
                rows[name] = _row(base, new, alone[-1], limit, RISK / count)
            except ValueError as error:
                rows[name] = Row("not compared", problem=str(error))
    groups = {metric: [each for each in alone if each.metric == metric] for metric in WORDS}
    return rows, {metric: _mean(group, limit) for metric, group in groups.items() if group}


def _row(base: Timings, new: Timings, alone: Comparison, limit: float, risk: float) -> Row:
    joint = compare(new, base, confidence_level=1 - risk)
    by_size = compare(new, base, confidence_level=1 - risk / len(joint.sizes))
    low, high = map(float, joint.overall_interval)
    row = _change(float(joint.overall), low, high, joint.metric, limit)
    verdict = row.verdict
    # A gain at small sizes must not pay for a loss at large ones.
    beyond = joint.sizes[by_size.ratio_interval.low > limit]
    if len(beyond) and not row.regressed:
        verdict = f"{new.words.worse} at size {beyond[-1]:.15g}"
    if joint.crossover is not None:
        verdict += f"; crosses near size {joint.crossover:.3g}"
    regressed, problem = row.regressed or len(beyond) > 0, _lost(base, new)
    verdict += "; sizes are missing" if problem else ""
    verdict += "; BASE lacks runs" if base.dropped else ""
    problem = problem or _vanished(base, new) or _vanished(new, base)
    worst = max(float(alone.overall_interval.high), alone.ratio.max())
    if worst > GROSS * limit and not (regressed or problem):
        problem = "the runs are too few or too noisy to rule out a doubling"
    return row._replace(verdict=verdict, comparison=joint, regressed=regressed, problem=problem)


def _lost(base: Timings, new: Timings) -> str | None:
    lost = sorted({*new.dropped, *np.setdiff1d(base.sizes, new.sizes).tolist()})
    sizes = ", ".join(map(str, lost))
    return f"runs failed or are missing in NEW at {new.parameter} = {sizes}" if lost else None


def _vanished(one: Timings, other: Timings) -> str | None:
    """Sizes whose every time is 0 are not compared, so the other side's must be as small."""
    resolution = one.worst[one.resolved].min()
    sizes = np.intersect1d(one.sizes[~one.resolved], other.sizes[other.best > GROSS * resolution])
    return f"only one side has times above 0 at size {sizes[-1]}" if len(sizes) else None


def _mean(group: list[Comparison], limit: float) -> Row:
    """Benchmarks that ran together err together, so their margins are averaged, not pooled."""
    with np.errstate(divide="ignore"):
        logs = np.log([[each.overall, *each.overall_interval] for each in group])
    ratio, low, high = np.exp(logs.mean(0)).tolist()
    return _change(ratio, low, high, group[0].metric, limit)


def _change(ratio: float, low: float, high: float, metric: Metric, limit: float) -> Row:
    words = WORDS[metric]
    unclear = "no clear change" if high < np.inf else "cannot tell"
    verdict = words.worse if low > 1 else words.better if high < 1 else unclear
    return Row(verdict, ratio, (low, high), regressed=low > 1 and ratio > limit)
