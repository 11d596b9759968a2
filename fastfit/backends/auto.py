"""The default backend, with which nobody waits for the compiler.

C stands in for a kernel until Numba has compiled it, or until compiling it costs little beside the
time already spent in it. No result can tell, as both give the same bits at the same vector width.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from time import perf_counter
from typing import Any

from fastfit.backends.numba import Signature, compiled, signature
from fastfit.kernels.table import Kernels

PATIENCE = 20 * 3.0  # seconds in a kernel: twenty times the wait for the compiler


def handing_over(c: Kernels, twin: Callable[[], Kernels | None]) -> Kernels:
    """`twin` loads Numba's kernels, or gives None if there are none with the same bits as `c`."""

    def bound(name: str) -> Callable[..., Any]:
        in_c, entries = getattr(c, name), compiled[name]
        spent: dict[Signature, float] = defaultdict(float)
        last_end = -math.inf

        def call(*arguments: Any) -> Any:
            nonlocal last_end
            key = signature(arguments)
            if (key in entries or spent[key] > PATIENCE) and (numba := twin()):
                spent[key] = 0.0  # while this thread compiles, the others go on in C
                return getattr(numba, name)(*arguments)
            start = perf_counter()
            result = in_c(*arguments)
            start, last_end = max(start, last_end), perf_counter()  # threads' times overlap
            spent[key] += last_end - start
            return result

        return call

    return Kernels(c.simd, bound)
