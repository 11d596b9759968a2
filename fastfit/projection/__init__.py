"""Principal components and linear discriminants."""

from fastfit.projection.classifier import LDAResult
from fastfit.projection.discriminants import lda
from fastfit.projection.principal import PCAResult, pca

__all__ = ["LDAResult", "PCAResult", "lda", "pca"]
