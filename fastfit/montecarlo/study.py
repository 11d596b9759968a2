"""The bias-variance study: a model with a guessed deviation against one that estimates it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastfit.backends import Kernels, parallel_map, select, split
from fastfit.inputs.checks import real_number, whole_number
from fastfit.kernels.constants import METRICS
from fastfit.memory import reserve
from fastfit.montecarlo.schedule import MOST_REPEATS, Sizes, checked_sizes, tally_repeats
from fastfit.montecarlo.scores import Metric, checked_models
from fastfit.montecarlo.seeds import Seed, draw_key
from fastfit.montecarlo.tally import MEAN, stderr_of
from fastfit.pickles import versioned
from fastfit.results import Result, lazy
from fastfit.tidy import Keys
from fastfit.typing import Floats, Integers

DEFAULT_SIZES = (3, 5, 10, 20, 50, 100, 200, 500, 1000)
_SETTINGS = ("sizes", "repeats", "mu", "sigma", "sigma_guess", "metric")
_MODELS = ("restricted", "flexible", "difference")
_BUDGET = 3 << 18, 1 << 20  # in draws
_SCORING = 30  # the draws that take as long as scoring a repeat
_LONGEST_PIECE = 1 << 23  # draws of one sample that are a task


@versioned
class _Study(NamedTuple):
    sizes: Integers
    repeats: int
    mu: float
    sigma: float
    sigma_guess: float
    metric: Metric
    key: int


class Scores(Result):
    """One model's score per sample size."""

    _shown = ("mean", "stderr", "distances")
    mean: Floats
    distances: Floats | None  # sizes by repeats, if kept
    _tally: Floats

    @lazy
    def stderr(self) -> Floats:
        """The Monte Carlo error of `mean`."""
        return stderr_of(self._tally)


class BiasVarianceResult(Result):
    """Both models' scores, and their paired `difference`: flexible minus restricted."""

    _shown = (*_SETTINGS, *_MODELS)
    sizes: Integers
    repeats: int
    mu: float
    sigma: float
    sigma_guess: float
    metric: Metric
    restricted: Scores
    flexible: Scores
    difference: Scores
    _study: _Study

    def _table(self) -> tuple[list[Keys], dict[str, object]]:
        scores: list[Scores] = [getattr(self, model) for model in _MODELS]
        fields = {"mean": [one.mean for one in scores], "stderr": [one.stderr for one in scores]}
        axes: list[Keys] = [{"size": self.sizes}, {"model": _MODELS}]
        return axes, {name: np.transpose(values) for name, values in fields.items()}


def bias_variance(
    sizes: Sizes = DEFAULT_SIZES,
    repeats: int = 1000,
    *,
    mu: float = 0,
    sigma: float = 1,
    sigma_guess: float = 0.9,
    metric: Metric = "grid",
    keep: bool = True,
    rng: Seed = None,
    progress: Callable[[float], object] | None = None,
) -> BiasVarianceResult:
    """Fit two normal models to samples from N(mu, sigma), and score each against the truth.

    Parameters
    ----------
    sizes : int or sequence of int
    repeats : int
    mu, sigma : float
    sigma_guess : float
        What the restricted model assumes. The flexible one estimates the deviation too.
    metric : {"grid", "l1", "ks"}
    keep : bool
        Whether to hold every score, or only means and their errors.
    rng : int or numpy.random.Generator, optional
    progress : callable, optional
        Called with the share of the work that each step finished.

    Examples
    --------
    >>> (bias_variance([5, 500], rng=0).difference.mean < 0).tolist()
    [False, True]
    """
    listed = np.array(checked_sizes(sizes, least=2), np.int64)
    repeats = whole_number(repeats, "repeats", most=MOST_REPEATS)
    mu = real_number(mu, "mu")  # no score depends on it, so the draws are measured from it
    sigma_guess, sigma = checked_models(sigma_guess, sigma, metric)
    study = _Study(listed, repeats, mu, sigma, sigma_guess, metric, draw_key(rng))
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
    unit = sigma if metric == "grid" else 1.0  # a density is per unit of x

    def evaluate(rows: slice, span: slice) -> Floats:
        some, count = sizes[rows], span.stop - span.start
        scores = np.empty((3, len(some), count)) if kept is None else kept[:, rows, span]
        _draw(kernels, key, some, span.start, scores[:2])
        kernels.score_fits(METRICS.index(metric), some, sigma_guess / sigma, unit, scores)
        return scores

    costs = [n + _SCORING for n in sizes.tolist()]
    found = tally_repeats(evaluate, costs, repeats, _BUDGET, lambda n: n > _LONGEST_PIECE, progress)
    models = {
        model: Scores(
            mean=found[MEAN, k], distances=None if kept is None else kept[k], _tally=found[:, k]
        )
        for k, model in enumerate(_MODELS)
    }
    settings = {name: getattr(study, name) for name in _SETTINGS}
    return BiasVarianceResult(**settings, **models, _study=study)


def _draw(kernels: Kernels, key: int, sizes: Integers, first: int, out: Floats) -> None:
    """Fill `out` with the samples' means and centred sums of squares."""
    n = sizes.item(0)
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
