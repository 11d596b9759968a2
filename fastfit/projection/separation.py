"""The directions that separate classes best, from their state."""

from typing import Literal, NamedTuple

import numpy as np

from fastfit.backends import select
from fastfit.kernels.constants import FAR, discriminate_scratch
from fastfit.pickles import versioned
from fastfit.projection import distant
from fastfit.projection.whitening import oas, whitening
from fastfit.states.scale import choose_scale, difference, scaled, unscaled
from fastfit.states.scatter_matrices import rescaled, squared_lengths
from fastfit.states.scatter_state import ScatterState
from fastfit.typing import Exponents, Flags, Floats

SMALL_MATRIX = 64  # columns; for more, LAPACK is faster than the kernel, and has its own threads
_FEW_DIRECTIONS = 24  # likewise
_LIMIT = 2.0**960  # deviations between classes beyond which scores could overflow
_OFF_CENTRE = 2.0**-20  # of the largest score: a class that scores less cannot fix a sign

Shrinkage = float | Literal["oas"]


@versioned
class Fields(NamedTuple):
    """What is known of b members, with all k = min(K - 1, p) directions."""

    priors: Floats  # (b, K)
    n: Floats  # (b,)
    centres: Floats  # (b, 2, p)
    axes: Floats  # (b, p, k), for columns divided by 2**exponents
    scores: Floats  # (b, K, k): those of the class means
    lengths: Floats  # (b, k): the roots of the eigenvalues
    shrinkage: Floats  # (b,)
    exponents: Exponents  # (b, p)


def solve(
    state: ScatterState, priors: Floats | None, shrinkage: Shrinkage, ddof: float, alone: bool
) -> Fields:
    """Whiten the scatter within classes; the directions are the principal axes of their means.

    The state is pooled. A degenerate member is an error if `alone`, and else NaN.
    """
    small = state.p <= SMALL_MATRIX and min(state.counts.shape[1] - 1, state.p) <= _FEW_DIRECTIONS
    # A matrix in each vector lane beats calls of LAPACK for each. The kernel takes products.
    fields = None
    if small and not state.factored and state.exponents is None and shrinkage != "oas":
        fields = _per_lane(state, priors, shrinkage, ddof)
    return fields or _by_lapack(state, priors, shrinkage, ddof, alone)


def _per_lane(
    state: ScatterState, given: Floats | None, shrinkage: float, ddof: float
) -> Fields | None:
    """None if some member is degenerate, or has distant classes."""
    b, classes, _, p = state.means.shape
    k = min(classes - 1, p)
    priors, pull = np.empty((b, classes)), np.empty(b)
    priors[...], pull[...] = state.weights if given is None else given, shrinkage
    n, centres, axes = np.empty(b), np.empty((b, 2, p)), np.empty((b, p, k))
    scores, lengths = np.empty((b, classes, k)), np.empty((b, k))
    counts, weights, means, matrices = map(np.ascontiguousarray, state[:4])
    sound = select(means.size * p).discriminate(
        counts, weights, means, matrices, shrinkage, ddof, priors, n, centres, axes, scores,
        lengths, discriminate_scratch(p),
    )  # fmt: skip
    exponents = np.zeros((b, p), np.int32)
    return Fields(priors, n, centres, axes, scores, lengths, pull, exponents) if sound else None


def _by_lapack(
    state: ScatterState, given: Floats | None, shrinkage: Shrinkage, ddof: float, alone: bool
) -> Fields:
    present = state.weights > 0
    classes, n, weight = present.sum(axis=1), state.counts.sum(axis=1), state.weights.sum(axis=1)
    priors = state.weights if given is None else given * present
    priors = priors / priors.sum(axis=1, keepdims=True)
    within, means, exponents = _in_own_units(state.as_factors(short=True))
    centres, gaps = state._replace(means=means).deviations(priors)
    roots, divisors = np.sqrt(weight[:, None] * priors), state.divisors(ddof * classes)
    between, inner = roots[..., None] * gaps, np.sqrt(squared_lengths(within))
    units = np.where(inner > 0, inner, np.inf)
    reach = np.abs(between / units[:, None]).max(axis=(1, 2))
    varied = ((state.counts != present).any(axis=1) | (inner > 0).any(axis=1)) & (divisors > 0)
    constant = ~inner.any(axis=1) & ~between.any(axis=(1, 2))
    finite = np.isfinite(state.means).all(axis=(1, 2, 3)) & np.isfinite(inner).all(axis=1)
    if alone:
        _refuse_degenerate(varied[0], constant[0], n[0], classes[0], ddof)
    if alone and finite.all() and not reach[0] < _LIMIT:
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
    white = whitening(within, between, pull, resolved=not state.factored)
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
    centres, pull = unscaled(centres, exponents[:, None]), np.where(broken, np.nan, pull)
    lengths[broken] = np.nan
    return Fields(priors, n, centres, axes * signs, scores * signs, lengths, pull, exponents)


def _in_own_units(state: ScatterState) -> tuple[Floats, Floats, Exponents]:
    """The factors and means of the columns divided by 2**exponents (b, p), and those exponents.

    A column of extreme size is scaled by its length within classes or, without one, by its means.
    """
    within, given = state.matrices[:, 0], state.all_exponents()[:, 0]
    inner, outer = np.sqrt(squared_lengths(within)), np.abs(state.means[:, :, 0]).max(axis=1)
    exponents = choose_scale(np.where(inner > 0, inner, outer), given * (inner > 0))
    if exponents is None:
        exponents = np.zeros_like(given)
    if not (given.any() or exponents.any()):
        return within, state.means, exponents
    means = scaled(state.means, exponents[:, None, None])
    return rescaled(within, difference(given, exponents), factored=True), means, exponents


def _refuse_degenerate(varied: bool, constant: bool, n: float, classes: int, ddof: float) -> None:
    if not varied:
        raise ValueError(
            f"lda needs more rows than classes, to see how they vary within a class, but X has "
            f"{n:g} rows in {classes} classes, with ddof={ddof:g}"
        )
    if constant:
        raise ValueError("lda needs a column that varies, but every column of X is constant")


def _signs(scores: Floats, present: Flags) -> Floats:
    """(b, 1, k): so that the first class that is clearly off the centre scores above it."""
    sizes = np.abs(scores) * present[..., None]
    first = (sizes >= _OFF_CENTRE * sizes.max(axis=1, keepdims=True)).argmax(axis=1, keepdims=True)
    return np.where(np.take_along_axis(scores, first, axis=1) < 0, -1.0, 1.0)
