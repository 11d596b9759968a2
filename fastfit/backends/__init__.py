"""The choice between Numba and C for a call, and the threads that drive the kernels."""

from fastfit.backends.selection import info, is_available, select, use
from fastfit.backends.settings import thread_count
from fastfit.backends.threads import parallel_feed, parallel_fold, parallel_map, split
from fastfit.kernels.table import Kernels

__all__ = [
    "Kernels",
    "info",
    "is_available",
    "parallel_feed",
    "parallel_fold",
    "parallel_map",
    "select",
    "split",
    "thread_count",
    "use",
]
