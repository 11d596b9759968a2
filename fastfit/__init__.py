"""Fast, numerically careful least squares, PCA, LDA and Monte Carlo.

Names are imported on first use, so that `import fastfit` costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from fastfit import pickles as pickles  # it lets pickles find the modules of older releases
from fastfit.version import __version__ as __version__

_HOMES = {
    "Moments": "states.moments",
    "Pairwise": "states.pairwise",
    "Scatter": "states.scatter",
    "bias_variance": "montecarlo",
    "bootstrap": "montecarlo",
    "corr": "correlation.matrix",
    "crossover": "montecarlo",
    "curve_fit": "regression.nonlinear.fitting",
    "expfit": "regression.curves",
    "fdr": "correlation.discoveries",
    "get_include": "embedding",
    "get_library": "embedding",
    "info": "backends",
    "lda": "projection",
    "linregress": "regression.lines",
    "load": "states.loading",
    "ols": "regression.multiple",
    "pca": "projection",
    "pearsonr": "regression.correlation",
    "permutation_test": "montecarlo",
    "polyreg": "regression.polynomial",
    "powerfit": "regression.curves",
    "rolling": "regression.rolling",
    "rolling_ols": "regression.rolling",
    "simulate": "montecarlo",
    "top_corr": "correlation.strongest",
    "use": "backends",
}

if TYPE_CHECKING:
    from fastfit.backends import info as info
    from fastfit.backends import use as use
    from fastfit.correlation.discoveries import fdr as fdr
    from fastfit.correlation.matrix import corr as corr
    from fastfit.correlation.strongest import top_corr as top_corr
    from fastfit.embedding import get_include as get_include
    from fastfit.embedding import get_library as get_library
    from fastfit.montecarlo import bias_variance as bias_variance
    from fastfit.montecarlo import bootstrap as bootstrap
    from fastfit.montecarlo import crossover as crossover
    from fastfit.montecarlo import permutation_test as permutation_test
    from fastfit.montecarlo import simulate as simulate
    from fastfit.projection import lda as lda
    from fastfit.projection import pca as pca
    from fastfit.regression.correlation import pearsonr as pearsonr
    from fastfit.regression.curves import expfit as expfit
    from fastfit.regression.curves import powerfit as powerfit
    from fastfit.regression.lines import linregress as linregress
    from fastfit.regression.multiple import ols as ols
    from fastfit.regression.nonlinear.fitting import curve_fit as curve_fit
    from fastfit.regression.polynomial import polyreg as polyreg
    from fastfit.regression.rolling import rolling as rolling
    from fastfit.regression.rolling import rolling_ols as rolling_ols
    from fastfit.states.loading import load as load
    from fastfit.states.moments import Moments as Moments
    from fastfit.states.pairwise import Pairwise as Pairwise
    from fastfit.states.scatter import Scatter as Scatter
else:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'fastfit' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"fastfit.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES})
