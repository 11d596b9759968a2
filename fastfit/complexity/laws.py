"""The growth laws, and how people spell them."""

import math
import re
from typing import NamedTuple

import numpy as np

from fastfit.complexity.timings import Floats

POWER = "n^k"
EXPONENTIAL = "exponential"


class Term(NamedTuple):
    """n**power * log2(n)**logs."""

    power: float
    logs: int = 0

    def at(self, n: Floats) -> Floats:
        return np.asarray(n**self.power * np.log2(np.maximum(n, 2)) ** self.logs)

    def slope(self, n: Floats) -> float:
        """The power of n that grows as much from the first size to the last."""
        first, last = n.item(0), n.item(-1)
        rise = math.log2(max(last, 2)) / math.log2(max(first, 2))
        return self.power + self.logs * math.log(rise) / math.log(last / first)


NAMED = {
    "1": Term(0),
    "log n": Term(0, 1),
    "sqrt n": Term(0.5),
    "n": Term(1),
    "n log n": Term(1, 1),
    "n^2": Term(2),
    "n^3": Term(3),
}


_ALL_NAMED = Term(*np.array(list(NAMED.values())).T)


def named_terms(n: Floats) -> Floats:
    """A column for each named law."""
    return _ALL_NAMED.at(n[:, None])


def parse_law(law: str) -> Term | str:
    """A term, POWER or EXPONENTIAL, from `n log n`, `O(n*log(n))`, `n**2.5` and the like."""
    if not isinstance(law, str):
        raise TypeError(f"law must be text such as 'n log n', not {law!r}")
    text = re.sub(r"^o(?=\()|[\s()*]", "", law.strip().lower().replace("**", "^"))
    if text in (POWER, EXPONENTIAL):
        return text
    if text == "1":
        return Term(0)
    if text and (match := re.fullmatch(r"(?:(sqrtn)|(n)(?:\^(\d\d?(?:\.\d+)?))?)?(logn)?", text)):
        root, n, power, log = match.groups()
        return Term(0.5 if root else float(power or 1) if n else 0, 1 if log else 0)
    raise ValueError(
        f"law must be one of {', '.join([*NAMED, POWER, EXPONENTIAL])}, "
        f"or another power such as n^1.5, not {law!r}"
    )
