"""The bias-variance study: a model with a guessed deviation against one that estimates it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastfit.inputs.checks import real_number, whole_number
from fastfit.kernels import Kernels, parallel_map, select, split
from fastfit.memory import reserve
from fastfit.montecarlo.schedule import MOST_REPEATS, Budget, checked_sizes, tally_repeats
from fastfit.montecarlo.scores import checked_models, distances
from fastfit.montecarlo.seeds import draw_key
from fastfit.results import Result

DEFAULT_SIZES = (3, 5, 10, 20, 50, 100, 200, 500, 1000)
_BUDGET = Budget(1 << 19, 1 << 22)  # in draws
_SCORING = 100  # the draws that take as long as scoring a repeat
_LONGEST_PIECE = 1 << 23


class _Study(NamedTuple):
    sizes: np.ndarray
    repeats: int
    mu: float
    sigma: float
    sigma_guess: float
    metric: str
    key: int


class Scores(Result):
    """One model's score per sample size."""

    _shown = ("mean", "stderr", "distances")
    mean: np.ndarray
    stderr: np.ndarray  # the Monte Carlo error of `mean`
    distances: np.ndarray | None  # sizes by repeats, if kept


class BiasVarianceResult(Result):
    """Both models' scores, and their paired `difference`: flexible minus restricted."""

    _shown = (
        *("sizes", "repeats", "mu", "sigma", "sigma_guess", "metric"),
        *("restricted", "flexible", "difference"),
    )
    sizes: np.ndarray
    repeats: int
    mu: float
    sigma: float
    sigma_guess: float
    metric: str
    restricted: Scores
    flexible: Scores
    difference: Scores
    _study: _Study


def bias_variance(
    sizes: Any = DEFAULT_SIZES,
    repeats: int = 1000,
    *,
    mu: float = 0,
    sigma: float = 1,
    sigma_guess: float = 0.9,
    metric: str = "grid",
    keep: bool = True,
    rng: Any = None,
    progress: Callable[[float], object] | None = None,
) -> BiasVarianceResult:
    """Fit two normal models to samples from N(mu, sigma), and score each against the truth.

    The restricted model estimates the mean and assumes `sigma_guess`; the flexible one also
    estimates the deviation. `metric` is "grid", "l1" or "ks". With `keep=False` only means and
    their errors are held. `progress` is called with the share of the work that each step finished.
    """
    sizes = np.array(checked_sizes(sizes, least=2), np.int64)
    repeats = whole_number(repeats, "repeats", most=MOST_REPEATS)
    mu = real_number(mu, "mu")  # no score depends on it, so the draws are measured from it
    sigma_guess, sigma = checked_models(sigma_guess, sigma, metric)
    study = _Study(sizes, repeats, mu, sigma, sigma_guess, metric, draw_key(rng))
    return _run(study, keep, progress)


def replayed(result: BiasVarianceResult, repeats: int) -> BiasVarianceResult:
    """The first repeats of a study again, this time kept."""
    return _run(result._study._replace(repeats=repeats), keep=True)


def _run(
    study: _Study, keep: bool, progress: Callable[[float], object] | None = None
) -> BiasVarianceResult:
    sizes, repeats, _, sigma, sigma_guess, metric, key = study
    kept = None
    if keep:
        what = f"keeping {repeats:,} repeats of {len(sizes)} sizes"
        kept = reserve((3, len(sizes), repeats), what, "pass keep=False, or fewer repeats")
    kernels = select(0)  # were the backend to depend on the amount of work, a repeat's bits would

    def evaluate(rows: slice, span: slice) -> np.ndarray:
        fits = np.empty((2, 2, rows.stop - rows.start, span.stop - span.start))
        means, deviations = fits
        _draw(kernels, key, sizes[rows], span.start, fits[:, 1])
        means[0], deviations[0] = means[1], sigma_guess / sigma
        deviations[1] = np.sqrt(deviations[1] / (sizes[rows, None] - 1))
        scores = np.empty((3, *means.shape[1:])) if kept is None else kept[:, rows, span]
        unit = sigma if metric == "grid" else 1.0  # a density is per unit of x
        np.divide(distances(kernels, metric, means, deviations), unit, out=scores[:2])
        np.subtract(scores[1], scores[0], out=scores[2])
        return scores

    costs = (sizes + _SCORING).tolist()
    found = tally_repeats(
        evaluate, costs, repeats, _BUDGET, alone_above=_LONGEST_PIECE, progress=progress
    )
    restricted, flexible, difference = (
        Scores(mean=found.mean[k], stderr=stderr, distances=None if kept is None else kept[k])
        for k, stderr in enumerate(found.stderr)
    )
    models = {"restricted": restricted, "flexible": flexible, "difference": difference}
    settings = {name: value for name, value in study._asdict().items() if name != "key"}
    return BiasVarianceResult(**settings, **models, _study=study)


def _draw(kernels: Kernels, key: int, sizes: np.ndarray, first: int, out: np.ndarray) -> None:
    """Fill `out` with the samples' means and centred sums of squares."""
    n = int(sizes[0])
    if n <= _LONGEST_PIECE:
        kernels.draw_normals(key, sizes, first, 0, _LONGEST_PIECE, out)
        return

    def draw_piece(piece: slice) -> tuple[float, ...]:
        found = np.empty((2, 1, 1))  # so long a sample has its task to itself
        kernels.draw_normals(key, sizes, first, piece.start, piece.stop, found)
        return piece.stop - piece.start, *found.ravel()

    counts, means, squares = np.transpose(parallel_map(draw_piece, split(n, _LONGEST_PIECE, 2)))
    out[0] = mean = (counts * means).sum() / n
    out[1] = (squares + counts * (means - mean) ** 2).sum()
