"""Other names for what scatter_state.py and scatter_matrices.py hold."""

from fastfit.states.scatter_matrices import (
    FIT_RESOLUTION,
    check_size,
    cholesky,
    diagonals,
    resolves,
    squared_lengths,
    triangular,
)
from fastfit.states.scatter_matrices import in_common_scale as in_common_units
from fastfit.states.scatter_matrices import rescaled as scaled
from fastfit.states.scatter_state import ScatterState as Sums
from fastfit.states.scatter_state import as_counts, freedom, quietly
from fastfit.states.scatter_state import merge as merged

__all__ = [
    "FIT_RESOLUTION", "Sums", "as_counts", "check_size", "cholesky", "diagonals", "freedom",
    "in_common_units", "merged", "quietly", "resolves", "scaled", "squared_lengths", "triangular",
]  # fmt: skip
