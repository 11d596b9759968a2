"""Fast, numerically careful least squares, PCA, LDA and Monte Carlo.

Names are imported on first use, so that `import fastfit` costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from fastfit.version import __version__ as __version__

_HOMES = {
    "Moments": "states.moments",
    "Scatter": "states.scatter",
    "bias_variance": "montecarlo",
    "bootstrap": "montecarlo",
    "crossover": "montecarlo",
    "expfit": "regression.curves",
    "info": "kernels",
    "lda": "projection",
    "linregress": "regression.lines",
    "load": "states.loading",
    "ols": "regression.multiple",
    "pca": "projection",
    "pearsonr": "regression.correlation",
    "permutation_test": "montecarlo",
    "polyreg": "regression.polynomial",
    "powerfit": "regression.curves",
    "rolling": "regression.windows",
    "simulate": "montecarlo",
    "use": "kernels",
}

if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'fastfit' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"fastfit.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES})
