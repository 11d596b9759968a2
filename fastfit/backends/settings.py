"""Which backend and how many threads: from `use`, else the environment, else the machine."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral
from typing import Literal, cast, get_args

from fastfit.backends.cgroups import cpu_quota

Backend = Literal["auto", "numba", "c"]

_BACKENDS = get_args(Backend)
_backend: ContextVar[Backend | None] = ContextVar("fastfit_backend", default=None)
_threads: ContextVar[int | None] = ContextVar("fastfit_threads", default=None)


@contextmanager
def overridden(backend: Backend | None, threads: int | None) -> Iterator[None]:
    """Other settings for this thread or task alone; None keeps a setting."""
    if backend is not None:
        _check_backend(backend, "backend")
    if threads is not None and not (isinstance(threads, Integral) and threads >= 1):
        raise ValueError(f"threads must be a whole number of at least 1, not {threads!r}")
    backend_token = _backend.set(backend or _backend.get())
    threads_token = _threads.set(threads or _threads.get())
    try:
        yield
    finally:
        _threads.reset(threads_token)
        _backend.reset(backend_token)


def backend_name() -> Backend:
    name = _backend.get() or os.environ.get("FASTFIT_BACKEND") or "auto"
    if name not in _BACKENDS:
        _check_backend(name, "FASTFIT_BACKEND")
    return cast(Backend, name)


def thread_count() -> int:
    """The most threads that one call may use."""
    if count := _threads.get():
        return int(count)
    if text := os.environ.get("FASTFIT_THREADS", "").strip():
        if not (text.isdecimal() and int(text) >= 1):
            raise ValueError(f"FASTFIT_THREADS must be a whole number of at least 1, not {text!r}")
        return int(text)
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # joblib and Dask limit their workers through OpenMP's variable, which may list nested levels.
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(filter(None, (cpus or 1, cpu_quota(), limit.isdecimal() and int(limit))))


def _check_backend(name: str, source: str) -> None:
    if name not in _BACKENDS:
        raise ValueError(f"{source} must be 'auto', 'numba' or 'c', not {name!r}")
