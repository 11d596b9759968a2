"""The hot loops behind one contract, the choice of backend, and the threads that drive them."""

from fastfit.kernels.contract import Kernels
from fastfit.kernels.selection import info, is_available, select, use
from fastfit.kernels.threads import parallel_feed, parallel_fold, parallel_map, split

__all__ = [
    "Kernels",
    "info",
    "is_available",
    "parallel_feed",
    "parallel_fold",
    "parallel_map",
    "select",
    "split",
    "use",
]
