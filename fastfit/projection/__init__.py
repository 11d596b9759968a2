"""Principal components and linear discriminants."""

from fastfit.projection.classifier import LDAResult
from fastfit.projection.components import PCAResult
from fastfit.projection.discriminants import lda
from fastfit.projection.principal import pca

__all__ = ["LDAResult", "PCAResult", "lda", "pca"]
