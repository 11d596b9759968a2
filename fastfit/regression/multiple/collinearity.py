"""A regressor is collinear if all that those before it leave of it is rounding."""

from typing import NoReturn

import numpy as np

from fastfit.inputs.source import Names, Source
from fastfit.kernels.constants import FACTOR_ROUNDING, MOST_ROUNDING
from fastfit.regression.multiple.solving import Solution
from fastfit.typing import Flags, Floats

EPSILON = 2.0**-52
_NAMED_SHARE = 2.0**-18  # a smaller term of a linear combination is not worth naming


def precisions_of(source: Source) -> Floats:
    """The relative spacing of each column's values as they are stored; 0 for integers."""
    dtypes = [column.values.dtype for column in source.sample().columns]
    each = [max(float(np.finfo(one).eps), EPSILON) if one.kind == "f" else 0.0 for one in dtypes]
    return np.repeat(each, source.widths)


def rounding_of(squares: Floats, weights: Floats, means: Floats, precisions: Floats) -> Floats:
    """The squares within which a column is uncertain, given its own around its mean."""
    stored = (2 * precisions) ** 2 * (squares + np.fmax(weights * means**2, 0))
    return np.fmin(np.fmax(stored, FACTOR_ROUNDING * squares), MOST_ROUNDING * squares)


def dependent_columns(solution: Solution, precisions: Floats) -> Flags:
    """(b, p), from the solution of a factor."""
    means = solution.scaled(solution.means)[:, 0, :-1]
    rounding = rounding_of(solution.squares[:, :-1], solution.weights, means, precisions)
    noise = np.matvec(solution.inverses[:, :-1, :-1] ** 2, np.nan_to_num(rounding, posinf=0))
    return np.asarray(solution.pivots[:, :-1] <= np.fmax(noise, 0))


def refuse_collinear(
    solution: Solution, dependent: Flags, intercept: bool, given: Names | list[int]
) -> NoReturn:
    """Raise the error that names the first dependent column, and those that it depends on."""
    j, p, n = int(dependent.argmax()), len(dependent), solution.counts.item()
    if n < p + intercept:
        raise ValueError(too_few_rows(f"{n:g} usable rows", p, intercept))
    names = given or range(p)
    terms = np.abs(solution.inverses[0, j, : j + 1]) * np.sqrt(solution.squares[0, : j + 1])
    if not terms[j]:
        fault = "constant, like the intercept" if intercept else "all zeros"
        remedy = "drop it" + ", or pass intercept=False" * intercept
        raise ValueError(f"X is collinear: column {names[j]!r} is {fault}: {remedy}")
    others = [repr(names[i]) for i in range(j) if terms[i] > _NAMED_SHARE * terms[j]]
    raise ValueError(
        f"X is collinear: column {names[j]!r} is a linear combination of "
        f"column{'s' * (len(others) > 1)} {', '.join(others)}"
        f"{' (up to a constant)' * intercept}: drop one of them"
    )


def too_few_rows(found: str, p: int, intercept: bool) -> str:
    return (
        f"X has {found}, but {p} columns{' and an intercept' * intercept} need at least "
        f"{p + intercept}: add rows or drop columns"
    )
