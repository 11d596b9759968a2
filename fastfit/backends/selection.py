"""Load the backends and choose one for a call."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any, cast

from fastfit.backends import settings
from fastfit.kernels.contract import Kernels
from fastfit.version import __version__

# Below this many values a call takes a few milliseconds, and loading Numba takes a second.
SMALL_CALL = 1 << 22

_REMEDIES = {
    "numba": "install numba",
    "c": "reinstall fastfit on a machine with a C compiler",
}


@cache
def _load(name: str) -> Kernels | Exception:
    """The backend, or why there is none."""
    try:
        module = import_module("fastfit.backends.c" if name == "c" else "fastfit.kernels.numba")
    except (ImportError, OSError) as error:  # llvmlite raises OSError for a broken library
        return error
    if name == "numba":
        return cast(Kernels, module)
    variants: dict[str, Kernels] = module.variants()
    forced = os.environ.get("FASTFIT_SIMD") or next(iter(variants))
    if forced not in variants:
        raise ValueError(f"FASTFIT_SIMD must be one of {list(variants)} here, not {forced!r}")
    return variants[forced]


def is_available(name: str) -> bool:
    """Whether the backend "numba" or "c" can be loaded."""
    return not isinstance(_load(name), Exception)


def select(size: int) -> Kernels:
    """The kernels for a call that works through `size` values."""
    return _first_loaded(settings.backend_name(), size < SMALL_CALL)


@cache
def _first_loaded(name: str, is_small: bool) -> Kernels:
    order = (name,) if name != "auto" else ("c", "numba") if is_small else ("numba", "c")
    for candidate in order:
        kernels = _load(candidate)
        if not isinstance(kernels, Exception):
            return kernels
    reasons = (f"the {one} backend is missing ({_load(one)}): {_REMEDIES[one]}" for one in order)
    raise ImportError("fastfit cannot run: " + "; or, as ".join(reasons))


@contextmanager
def use(backend: str | None = None, threads: int | None = None) -> Iterator[None]:
    """Within the block, use this backend ("auto", "numba" or "c") and at most this many threads.

    What is not given stays as it was. Other threads and asyncio tasks are not affected.
    """
    with settings.overridden(backend, threads):
        if backend is not None:
            select(0)  # a missing backend is an error here, not at some later call
        yield


def info() -> dict[str, Any]:
    """The available backends with their instruction sets, the settings, and versions."""
    import platform
    from importlib import metadata

    loaded = {name: _load(name) for name in _REMEDIES}
    simd = {name: one.simd for name, one in loaded.items() if not isinstance(one, Exception)}
    versions = {"fastfit": __version__, "python": platform.python_version()}
    for library in ("numpy", "scipy", "numba", "cffi", "narwhals"):
        for distribution in metadata.distributions(name=library):
            versions.setdefault(library, distribution.version)
    return {
        "backends": list(simd),
        "backend": settings.backend_name(),
        "simd": simd,
        "threads": settings.thread_count(),
        "versions": versions,
    }
