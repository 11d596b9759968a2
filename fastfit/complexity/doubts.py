"""What keeps the best-fitting law from being conclusive."""

import math

import numpy as np

from fastfit.complexity.candidates import Candidate
from fastfit.complexity.curves import LEAST_NOISE, USUAL_NOISE
from fastfit.complexity.laws import NAMED, POWER
from fastfit.complexity.series import CLEAR

LOOSEST_FIT = 0.12  # relative error beyond the noise, above which a law does not fit
HARDWARE_BEND = 0.012  # relative error that every machine adds, and no averaging removes

# What caches alone can do to a time: multiply it, or add to its apparent power.
CACHE_STEP = 6
CACHE_STEP_SUBLINEAR = 20  # of a handful of operations, where one miss outweighs them all
CACHE_POWER = 0.35
LEAST_LOG_RISE = 1.4  # a constant creeps up this far, as its numbers and tables get larger


def doubt(best: Candidate, plain: Candidate, rivals: list[Candidate]) -> str | None:
    """Why `best` is not conclusive, or None. `plain` is its law without a lower-order term."""
    sublinear = best.law == "sqrt n" or (best.law == POWER and best.rate < 1)
    starts_flat = best.curve.overhead > best.fitted(0) / 2
    step = CACHE_STEP_SUBLINEAR if sublinear and starts_flat else CACHE_STEP
    if best.law != "1" and best.rise < (LEAST_LOG_RISE if best.law == "log n" else step):
        return f"a mere {best.rise:.1f}-fold rise may come from the caches"

    if not fits_well(best):
        error = math.sqrt(_misfit(best, _counted(best)))
        return f"no law fits well: the best is off by {error:.0%}"

    if plain is not best and not fits_well(plain):
        return f"{best.law} fits only with a lower-order term"

    if equals := fitting_as_well(rivals, best):
        return f"{equals[0].law} fits about as well"
    if best.law == POWER:
        for law, term in NAMED.items():
            if not term.logs and 0 < best.rate - term.power < CACHE_POWER:
                return f"caches can bend {law} into n^{best.rate:.2f}"
    return None


def fits_well(candidate: Candidate) -> bool:
    return _misfit(candidate, _counted(candidate)) < _noise(candidate) ** 2 + LOOSEST_FIT**2


def fitting_as_well(rivals: list[Candidate], best: Candidate) -> list[Candidate]:
    counted, noise = _counted(best), _noise(best)
    misfit = _misfit(best, counted)
    # Noise averages out over the sizes. A bend does not: it may imitate the rival throughout.
    variance = noise**2 / np.count_nonzero(counted) + max(0, misfit - noise**2) + HARDWARE_BEND**2
    return [each for each in rivals if _misfit(each, counted) - misfit < CLEAR**2 * variance]


def _noise(candidate: Candidate) -> float:
    """The relative error of one time: between runs, or else from the residuals within reason."""
    if candidate.series.noise is None:
        return min(candidate.curve.scale, 3 * USUAL_NOISE)
    return max(candidate.series.noise, LEAST_NOISE)


def _counted(candidate: Candidate) -> np.ndarray:
    """Every size but one that may be the odd slow run. The largest size always counts."""
    residuals = candidate.curve.residuals
    counted = np.ones(len(residuals), bool)
    slowest = int(residuals[:-1].argmax())
    if residuals[slowest] > CLEAR * candidate.curve.scale:
        counted[slowest] = candidate.series.confirmed[slowest]
    return counted


def _misfit(candidate: Candidate, counted: np.ndarray) -> float:
    residuals = candidate.curve.residuals[counted]
    return float(residuals.dot(residuals)) / len(residuals)
