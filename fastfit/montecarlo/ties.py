"""When a resample's statistic equals the observed one, but for rounding."""

import math

ROUNDINGS = 100 * math.ulp(1.0)  # what the arithmetic may add, as SciPy has it
# The bound on the inputs' effect is for the worst case. Held to this share of the resamples'
# deviation, it moves no p-value by more than 0.004, however few digits the inputs have to spare.
_WIDEST = 0.01


def tie_slack(size: float, blur: float, deviation: float) -> float:
    """How far apart two tied values of about this `size` may lie.

    `blur` is how far the rounding of the inputs may have moved either.
    """
    return ROUNDINGS * abs(size) + (min(2 * blur, _WIDEST * deviation) if deviation > 0 else 0.0)
