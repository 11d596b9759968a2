"""Checks of plain parameters. Each error names the argument, its value and what is allowed."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

NAN_POLICIES = ("propagate", "omit", "raise")
ALTERNATIVES = ("two-sided", "less", "greater")


def check_choice(value: Any, name: str, choices: Collection[str | None]) -> None:
    if not (isinstance(value, str) or value is None) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def whole_number(value: Any, name: str, least: int = 1, most: float = math.inf) -> int:
    """`value` as an int from `least` to `most`."""
    if type(value) is int and least <= value <= most:
        return value
    allowed = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number {allowed}, not {value!r}")
    if not least <= int(value) <= most:
        raise ValueError(f"{name} must be a whole number {allowed}, not {value!r}")
    return int(value)


def real_number(value: Any, name: str, above: float = -math.inf, below: float = math.inf) -> float:
    """`value` as a finite float strictly between `above` and `below`."""
    if type(value) not in (int, float) and (isinstance(value, bool) or not isinstance(value, Real)):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not above < float(value) < below:
        limits = {"above": above, "below": below}
        allowed = " and".join(f" {word} {at:g}" for word, at in limits.items() if math.isfinite(at))
        raise ValueError(f"{name} must be a finite number{allowed}, not {value!r}")
    return float(value)
