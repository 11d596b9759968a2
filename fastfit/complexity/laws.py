"""The growth laws, and how people spell them."""

import math
import re
import sys
from typing import NamedTuple

import numpy as np

from fastfit.typing import Floats

POWER = "n^k"
EXPONENTIAL = "exponential"
FACTORIAL = "n!"

SPELLING = re.compile(
    r"(?:(?P<root>sqrtn)|(?P<n>n)(?:\^(?P<power>\d\d?(?:\.\d+)?)\s?)?)?(?P<log>logn)?"
    r"(?:(?<![\d.])(?P<base>e|\d{1,9}(?:\.\d+)?)\^n|(?P<factorial>n!))?"
)


class Term(NamedTuple):
    """n**power * log2(n)**logs * base**n, and times n! if `factorial`."""

    power: float
    logs: int = 0
    base: float = 1.0
    factorial: bool = False

    @property
    def is_polynomial(self) -> bool:
        return self.base == 1 and not self.factorial

    def log_at(self, n: Floats) -> Floats:
        """The term's logarithm, which does not overflow."""
        total = self.power * np.log(np.maximum(n, sys.float_info.min))
        total += self.logs * np.log(np.log2(np.maximum(n, 2)))
        if self.factorial:
            total += np.reshape([math.lgamma(each + 1) for each in n.flat], n.shape)
        return np.asarray(total + math.log(self.base) * n)

    def slope(self, n: Floats) -> float:
        """The power of n that grows as much as this polynomial, from the first size to the last."""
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
    FACTORIAL: Term(0, factorial=True),
}
_POWERS, _LOGS, *_ = np.array(list(NAMED.values())).T


def named_terms(n: Floats) -> Floats:
    """A column for each named law, scaled to 1 at the largest size."""
    logs = np.log2(np.maximum(n, 2))
    terms: Floats = (n / n[-1])[:, None] ** _POWERS * (logs / logs[-1])[:, None] ** _LOGS
    factorials = np.array([math.lgamma(each + 1) for each in n.tolist()])
    terms[:, -1] = np.exp(factorials - factorials[-1])
    return terms


def parse_law(law: str) -> Term | str:
    """A term, POWER or EXPONENTIAL, from `n log n`, `O(n*log(n))`, `n**2.5`, `n 2^n` and so on."""
    if not isinstance(law, str):
        raise TypeError(f"law must be text such as 'n log n', not {law!r}")
    text = re.sub(r"^o(?=\()", "", law.strip().lower().replace("**", "^"))
    # A gap is kept only between digits, where it ends a power: n^2 2^n.
    text = re.sub(r"(?<!\d) | (?!\d)", "", re.sub(r"[\s()*]+", " ", text))
    if text in (POWER, EXPONENTIAL):
        return text
    if text == "1":
        return Term(0)
    if text and (match := SPELLING.fullmatch(text)):
        power = 0.5 if match["root"] else float(match["power"] or 1) if match["n"] else 0
        base = math.e if match["base"] == "e" else float(match["base"] or 1)
        if base >= 1:
            return Term(power, int(bool(match["log"])), base, bool(match["factorial"]))
    raise ValueError(
        f"law must be one of {', '.join([*NAMED, POWER, EXPONENTIAL])}, "
        f"another power such as n^1.5, or a base above 1 such as 2^n, not {law!r}"
    )
