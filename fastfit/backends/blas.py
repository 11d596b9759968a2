"""Keep BLAS on one thread for a matrix that gains little from more.

After any threaded call, OpenBLAS' threads spin for a tenth of a second, and would take the cores
from the next pass over the data.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

SMALLEST, LARGEST = 24, 1024  # columns: for fewer BLAS starts no thread, and for more it pays

_lock, _limits, _users = threading.Lock(), ExitStack(), 0


@contextmanager
def serial_blas(columns: int) -> Iterator[None]:
    """The limit holds for the whole process, so the first user sets it and the last lifts it."""
    global _users
    if not SMALLEST <= columns <= LARGEST:
        yield
        return
    with _lock:
        if not _users:
            libraries = _libraries("scipy.linalg" in sys.modules)
            _limits.enter_context(libraries.limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limits.close()


@cache
def _libraries(with_scipy: bool) -> Any:
    """Those that are loaded. SciPy brings a BLAS of its own."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
