"""Load the backends and choose one for a call."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any

from fastfit.backends import auto, numba, settings
from fastfit.kernels.table import Kernels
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
        kernels: Kernels = import_module(f"fastfit.backends.{name}").load()
    except (ImportError, OSError) as error:  # llvmlite raises OSError for a broken library
        return error
    return kernels


def is_available(name: str) -> bool:
    """Whether the backend "numba" or "c" can be loaded."""
    return not isinstance(_load(name), Exception)


def select(size: int) -> Kernels:
    """The kernels for a call that works through `size` values."""
    return _chosen(settings.backend_name(), size < SMALL_CALL)


@cache
def _chosen(name: str, is_small: bool) -> Kernels:
    order = (name,) if name != "auto" else ("c", "numba")
    for candidate in order:
        kernels = _load(candidate)
        if not isinstance(kernels, Exception):
            return _automatic(kernels, is_small) if (name, candidate) == ("auto", "c") else kernels
    reasons = (f"the {one} backend is missing ({_load(one)}): {_REMEDIES[one]}" for one in order)
    raise ImportError("fastfit cannot run: " + "; or, as ".join(reasons))


def _automatic(c: Kernels, is_small: bool) -> Kernels:
    if c.simd != "plain":
        return _handing_over(c)
    # C without vectors is slower and has other bits, so the size alone must decide.
    large = c if is_small else _load("numba")
    return c if isinstance(large, Exception) else large


@cache
def _handing_over(c: Kernels) -> Kernels:
    def has_twin() -> bool:
        other = _load("numba")
        return isinstance(other, Kernels) and other.simd == c.simd

    return auto.handing_over(c, has_twin)


@contextmanager
def use(backend: settings.Backend | None = None, threads: int | None = None) -> Iterator[None]:
    """Within the block, use this backend ("auto", "numba" or "c") and at most this many threads.

    What is not given stays as it was. Other threads and asyncio tasks are not affected.

    Examples
    --------
    >>> import fastfit as ff
    >>> with ff.use(threads=1):
    ...     print(ff.linregress([0, 1, 2], [1, 3, 5]).slope)
    2.0
    """
    with settings.overridden(backend, threads):
        if backend is not None:
            select(0)  # a missing backend is an error here, not at some later call
        yield


def info() -> dict[str, Any]:
    """The available backends with their instruction sets, the settings, and versions.

    It also lists the kernels that Numba has compiled in this process.

    Examples
    --------
    >>> import fastfit as ff
    >>> set(ff.info()["backends"]) <= {"numba", "c"}
    True
    """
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
        "compiled": sorted(name for name, entries in numba.compiled.items() if entries),
        "versions": versions,
    }
