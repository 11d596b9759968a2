"""Checks of plain parameters. Each error names the argument, its value and what is allowed."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import get_args

from fastfit.typing import Alternative, NanPolicy

NAN_POLICIES = get_args(NanPolicy)
ALTERNATIVES = get_args(Alternative)


def check_choice(value: object, name: str, choices: Collection[str | None]) -> None:
    if not (isinstance(value, str) or value is None) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def whole_number(value: object, name: str, least: int = 1, most: float = math.inf) -> int:
    """`value` as an int from `least` to `most`."""
    if type(value) is int and least <= value <= most:
        return value
    allowed = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number {allowed}, not {value!r}")
    if not least <= int(value) <= most:
        raise ValueError(f"{name} must be a whole number {allowed}, not {value!r}")
    return int(value)


def real_number(
    value: object, name: str, above: float = -math.inf, below: float = math.inf
) -> float:
    """`value` as a finite float strictly between `above` and `below`."""
    if isinstance(value, bool) or not isinstance(value, float | int | Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not above < float(value) < below:
        limits = {"above": above, "below": below}
        allowed = " and".join(f" {word} {at:g}" for word, at in limits.items() if math.isfinite(at))
        raise ValueError(f"{name} must be a finite number{allowed}, not {value!r}")
    return float(value)
