"""Whether a contender's answer is the same as fastfit's."""

import numpy as np
from scipy import stats

TOLERANCE = 1e-9
FALSE_ALARM = 1e-4  # for each field of a random answer


def fields(case, answer):
    members = answer if isinstance(answer, tuple) else (answer,)
    return [np.asarray(field, float) for field in case.compared(*members)]


def allowed(expected, tolerance, stderr):
    """How far each value may be off.

    Rounding is relative to the value plus the field's typical size, as some values lie near 0 by
    chance. Two random answers differ with a standard error of sqrt(2) * stderr. They may be 3.9 of
    those apart in a single value, and 5.7 in the worst of 10,000.
    """
    size = np.abs(expected)
    sigmas = stats.norm.isf(FALSE_ALARM / 2 / expected.size)
    return tolerance * (size + np.nanmean(size)) + sigmas * np.sqrt(2) * stderr


def check(found, expected, tolerance, stderrs=None):
    stderrs = stderrs or [0] * len(expected)
    for place, (ours, theirs, stderr) in enumerate(zip(expected, found, stderrs, strict=True)):
        assert theirs.shape == ours.shape, f"field {place} has another shape"
        assert np.array_equal(np.isnan(theirs), np.isnan(ours)), f"field {place} has other NaNs"
        excess = np.abs(theirs - ours) / allowed(ours, tolerance, stderr)
        worst = excess.max(where=~np.isnan(ours), initial=0)
        assert worst <= 1, f"field {place} is off by {worst:.3g} times what is allowed"
