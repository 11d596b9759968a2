"""The default backend, with which nobody waits for the compiler.

C stands in for a kernel until Numba has compiled it, or until compiling it costs little beside the
time already spent in it. No result can tell, as both give the same bits at the same vector width.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from time import perf_counter
from typing import Any

from fastfit.backends.numba import compile_for, compiled, signature
from fastfit.kernels.table import Kernels

PATIENCE = 20 * 3.0  # seconds in a kernel: twenty times the wait for the compiler


def handing_over(c: Kernels, has_twin: Callable[[], bool]) -> Kernels:
    """`has_twin` loads Numba, and tells whether it gives the same bits as `c`."""

    def bound(name: str) -> Callable[..., Any]:
        in_c, entries = getattr(c, name), compiled[name]
        spent, last_end = 0.0, -math.inf

        def call(*arguments: Any) -> Any:
            nonlocal spent, last_end
            if spent > PATIENCE:
                spent = -math.inf  # one thread tries; the others go on in C
                with suppress(Exception):  # a Numba that cannot compile must not end a long job
                    if has_twin() and signature(arguments) not in entries:
                        compile_for(name, arguments)
                    spent = 0.0  # for arguments of other types
            if entries and (entry := entries.get(signature(arguments))) and has_twin():
                return entry(*arguments)
            start = perf_counter()
            result = in_c(*arguments)
            start, last_end = max(start, last_end), perf_counter()  # threads' times overlap
            spent += last_end - start
            return result

        return call

    return Kernels(c.simd, bound)
