"""Pictures of results. Each function draws on the axes given, or on new ones, and returns them."""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ModuleNotFoundError(
        "fastfit.plot needs the library matplotlib: pip install matplotlib", name="matplotlib"
    )

from fastfit.plot.comparison import comparison
from fastfit.plot.correlations import corr
from fastfit.plot.curves import fit
from fastfit.plot.laws import growth
from fastfit.plot.projections import directions, lda, pca
from fastfit.plot.study import bias_variance, simulation

__all__ = [
    "bias_variance",
    "comparison",
    "corr",
    "directions",
    "fit",
    "growth",
    "lda",
    "pca",
    "simulation",
]
