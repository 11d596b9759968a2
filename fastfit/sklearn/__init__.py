"""Estimators for scikit-learn's pipelines, each with an exact `partial_fit`."""

try:
    import sklearn  # noqa: F401
except ImportError as error:
    message = "fastfit.sklearn needs scikit-learn: install it first"
    raise ModuleNotFoundError(message, name="sklearn") from error

from fastfit.sklearn.decomposition import PCA
from fastfit.sklearn.discriminant import LinearDiscriminantAnalysis
from fastfit.sklearn.linear import LinearRegression

__all__ = ["PCA", "LinearDiscriminantAnalysis", "LinearRegression"]
