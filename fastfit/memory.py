"""Refuse a result that does not fit before working on it: the system would grant the memory, and
kill the process once it is used."""

import math
import os
import re
from contextlib import suppress

import numpy as np

_SURELY_FITS = 1 << 25
# What Linux could still hand out, and a container's limit under cgroups 2 and 1.
_LIMITS = (
    ("/proc/meminfo", r"MemAvailable: *(\d+)", 1024),
    ("/sys/fs/cgroup/memory.max", r"(\d+)", 1),
    ("/sys/fs/cgroup/memory/memory.limit_in_bytes", r"(\d+)", 1),
)


def available_bytes() -> float:
    """The lowest limit that this system tells of."""
    limits = [math.inf]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path, pattern, unit in _LIMITS:
        with suppress(OSError), open(path) as file:  # noqa: PTH123 (pathlib is slow to import)
            limits += [int(number) * unit for number in re.findall(pattern, file.read())]
    return min(limits)


def reserve(shape: tuple[int, ...], what: str, remedy: str, copies: int = 1) -> np.ndarray:
    """An array of zeros, if `copies` of its size fit in memory."""
    needed = 8 * copies * math.prod(shape)
    if needed < _SURELY_FITS or needed < available_bytes():
        with suppress(MemoryError):
            return np.zeros(shape)
    raise ValueError(f"{what} needs {needed / 1e9:,.1f} GB, more memory than there is: {remedy}")
