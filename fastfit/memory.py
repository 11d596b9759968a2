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


def check_room(values: int, what: str, remedy: str) -> None:
    """Refuse so many float64 values if they do not fit in memory."""
    if 8 * values >= _SURELY_FITS and 8 * values >= available_bytes():
        raise _refusal(values, what, remedy)


def _refusal(values: int, what: str, remedy: str) -> ValueError:
    needed = f"{8 * values / 1e9:,.1f} GB"
    return ValueError(f"{what} needs {needed}, more memory than there is: {remedy}")


def reserve(shape: tuple[int, ...], what: str, remedy: str, copies: int = 1) -> np.ndarray:
    """An array of zeros, if `copies` of its size fit in memory."""
    values = copies * math.prod(shape)
    check_room(values, what, remedy)
    try:
        return np.zeros(shape)
    except MemoryError:
        raise _refusal(values, what, remedy) from None
