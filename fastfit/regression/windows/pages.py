"""Fill a large new result in threads, with its memory paged in by the calling thread.

Linux keeps freed pages for the CPU that freed them. Another CPU is given others, which in a virtual
machine may first have to come from the host, at forty times the cost.
"""

import mmap
from collections.abc import Callable
from threading import Lock, get_ident

import numpy as np

from fastfit.backends import parallel_map, thread_count

_ALWAYS_NEW = 1 << 25  # bytes: for less, malloc hands out memory that has been used before
_AHEAD = 6  # parts


def fill_parts(task: Callable[[int], None], parts: list[np.ndarray]) -> None:
    """Run task(k) for each k, which writes the whole of parts[k]."""
    numbers = range(len(parts))
    if len(parts) < 2 or sum(part.nbytes for part in parts) < _ALWAYS_NEW or thread_count() == 1:
        parallel_map(task, numbers)
        return
    caller, locks, fresh = get_ident(), [Lock() for _ in parts], set(numbers)

    def page_in(number: int) -> None:
        with locks[number]:
            if number in fresh:
                part = parts[number]
                part[tuple(slice(None, None, -(-mmap.PAGESIZE // s)) for s in part.strides)] = 0
                fresh.remove(number)

    def run(number: int) -> None:
        for ahead in numbers[number : number + (_AHEAD if get_ident() == caller else 1)]:
            page_in(ahead)
        task(number)

    page_in(1)  # the first that another thread takes
    parallel_map(run, numbers)
