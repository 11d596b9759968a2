"""The directions that separate classes best, from their sums."""

from typing import Any, NamedTuple

import numpy as np

from fastfit.backends import Kernels
from fastfit.kernels.constants import FAR, RANGE, discriminate_scratch
from fastfit.projection import distant
from fastfit.projection.whitening import oas, whitening
from fastfit.states.scatter_sums import Sums, squared_lengths

_LIMIT = 2.0**960  # deviations between classes beyond which scores could overflow


class Fields(NamedTuple):
    """What is known of b members, with all k = min(K - 1, p) directions."""

    priors: np.ndarray  # (b, K)
    n: np.ndarray  # (b,)
    centres: np.ndarray  # (b, 2, p)
    axes: np.ndarray  # (b, p, k), for columns divided by 2**exponents
    scores: np.ndarray  # (b, K, k): those of the class means
    lengths: np.ndarray  # (b, k): the roots of the eigenvalues
    shrinkage: Any  # (b,)
    exponents: np.ndarray  # (b, p)


def plain_solution(
    sums: Sums, given: np.ndarray | None, shrinkage: float | str, ddof: float, kernels: Kernels
) -> Fields | None:
    """From the kernel, or None if some member needs more care, or LAPACK would be faster."""
    b, classes, _, p = sums.means.shape
    k = min(classes - 1, p)
    if sums.factored or sums.exponents is not None or shrinkage == "oas" or p > 64 or k > 24:
        return None
    priors, pull = np.empty((b, classes)), np.empty(b)
    priors[...], pull[...] = sums.weights if given is None else given, shrinkage
    outs = np.empty(b), np.empty((b, 2, p)), np.empty((b, p, k)), np.empty((b, classes, k))
    fields = Fields(priors, *outs, np.empty((b, k)), pull, np.zeros((b, p), np.int32))
    given_sums = map(np.ascontiguousarray, sums[:4])
    arguments: Any = *given_sums, shrinkage, ddof, *fields[:6], discriminate_scratch(p)
    return fields if kernels.discriminate(*arguments) else None


def careful_solution(
    sums: Sums, given: np.ndarray | None, shrinkage: float | str, ddof: float, alone: bool
) -> Fields:
    """A degenerate member is an error if `alone`, and else NaN."""
    present = sums.weights > 0
    classes, n, weight = present.sum(axis=1), sums.counts.sum(axis=1), sums.weights.sum(axis=1)
    priors = sums.weights if given is None else given * present
    priors = priors / priors.sum(axis=1, keepdims=True)
    within, means, exponents = _in_own_units(sums.as_factors())
    centres, gaps = sums._replace(means=means).deviations(priors)
    roots, divisors = np.sqrt(weight[:, None] * priors), sums.divisors(ddof * classes)
    between, inner = roots[..., None] * gaps, np.sqrt(squared_lengths(within))
    units = np.where(inner > 0, inner, np.inf)
    reach = np.abs(between / units[:, None]).max(axis=(1, 2))
    varied = ((sums.counts != present).any(axis=1) | (inner > 0).any(axis=1)) & (divisors > 0)
    constant = ~inner.any(axis=1) & ~between.any(axis=(1, 2))
    finite = np.isfinite(sums.means).all(axis=(1, 2, 3)) & np.isfinite(inner).all(axis=1)
    if alone:
        _refuse_degenerate(varied[0], constant[0], n[0], classes[0], ddof)
    if alone and finite[0] and not reach[0] < _LIMIT:
        raise ValueError(
            f"the classes lie more than {_LIMIT:.0e} standard deviations apart, so float64 cannot "
            "hold their scores: if X holds a fill value, mask it or drop its column"
        )
    broken = ~(varied & (classes > 1) & ~constant & finite & (reach < _LIMIT))
    if broken.any():
        within, between = (np.where(broken[:, None, None], 0, f) for f in (within, between))
    far = {
        member: distant.contrasts(means[member], np.square(roots[member]), units[member])
        for member in np.flatnonzero((reach > FAR) & ~broken)
    }
    for member, found in far.items():
        between[member, 0], between[member, 1:] = 0, distant.shortened(found.rows, units[member])
    pull = oas(within, n - classes) if isinstance(shrinkage, str) else np.full(len(n), shrinkage)
    white = whitening(within, between, pull, resolved=not sums.factored)
    _, lengths, turn = np.linalg.svd(between @ white, full_matrices=False)
    k, scale = min(gaps.shape[1] - 1, gaps.shape[2]), np.sqrt(divisors)
    lengths, axes = lengths[:, :k], white @ (turn[:, :k].mT * scale[:, None, None])
    scores = gaps @ axes
    for member, found in far.items():
        left, lengths[member], right = distant.directions(found, white[member], units[member])
        axes[member], own = right * scale[member], roots[member, :, None]
        exact = left * lengths[member] * (scale[member] / own)
        scores[member] = np.where(own > 0, exact, gaps[member] @ axes[member])
    signs = np.where(broken[:, None, None], np.nan, _signs(scores, present))
    centres, pull = np.ldexp(centres, exponents[:, None]), np.where(broken, np.nan, pull)
    lengths[broken] = np.nan
    return Fields(priors, n, centres, axes * signs, scores * signs, lengths, pull, exponents)


def _in_own_units(sums: Sums) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The factors and means of the columns divided by 2**exponents (b, p), and those exponents.

    A column of extreme size is scaled by its length within classes or, without one, by its means.
    """
    within, given = sums.matrices[:, 0], 0 if sums.exponents is None else sums.exponents[:, 0]
    inner, outer = np.sqrt(squared_lengths(within)), np.abs(sums.means[:, :, 0]).max(axis=1)
    exponents = np.where(inner > 0, np.frexp(inner)[1] + given, np.frexp(outer)[1])
    exponents[np.abs(exponents) < RANGE] = 0
    if sums.exponents is None and not exponents.any():
        return within, sums.means, exponents
    means = np.ldexp(sums.means, -exponents[:, None, None])
    return np.ldexp(within, (given - exponents)[:, None]), means, exponents


def _refuse_degenerate(varied: bool, constant: bool, n: float, classes: int, ddof: float) -> None:
    if not varied:
        raise ValueError(
            f"lda needs more rows than classes, to see how they vary within a class, but X has "
            f"{n:g} rows in {classes} classes, with ddof={ddof:g}"
        )
    if constant:
        raise ValueError("lda needs a column that varies, but every column of X is constant")


def _signs(scores: np.ndarray, present: np.ndarray) -> np.ndarray:
    """(b, 1, k): so that the first class that is clearly off the centre scores above it."""
    sizes = np.abs(scores) * present[..., None]
    first = (sizes >= 2.0**-20 * sizes.max(axis=1, keepdims=True)).argmax(axis=1, keepdims=True)
    return np.where(np.take_along_axis(scores, first, axis=1) < 0, -1.0, 1.0)
