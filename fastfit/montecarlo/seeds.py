"""From the user's `rng` to the key that all of a call's randomness follows from, and from a key to
the generators that `simulate` hands out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import SFC64, BitGenerator, Generator, SeedSequence

from fastfit.backends import select

Seed = int | Sequence[int] | SeedSequence | BitGenerator | Generator | None
_FEW_NORMALS = 256  # below this, a kernel call costs more than it saves


def draw_key(rng: Seed) -> int:
    """A signed 64-bit key. A Generator advances; a seed acts as `default_rng(seed)`."""
    try:
        generator = np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"rng must be a seed of at least 0, a NumPy Generator or None, not {rng!r}"
        ) from None
    return int(generator.integers(-(2**63), 2**63))


class ChunkGenerator(Generator):
    """A Generator whose arrays of normals come from the kernels, under a key that it draws.

    NumPy takes several times as long over them, which is most of a typical study.
    """

    def standard_normal(self, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
        if size is not None and dtype is np.float64 and out is None:
            out = np.empty(size)
            if out.size >= _FEW_NORMALS:
                select(0).fill_normals(self.bit_generator.random_raw() - 2**63, out.ravel())
                return out
        return super().standard_normal(size, dtype, out)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        plain = isinstance(loc, int | float) and isinstance(scale, int | float)
        # Near the ends of float64's range, arithmetic on arrays would warn, and NumPy's does not.
        if size is None or not (plain and 1e-200 < scale < 1e200 and abs(loc) < 1e200):
            return super().normal(loc, scale, size)
        values = self.standard_normal(size)
        values *= scale
        values += loc
        return values

    def __reduce__(self) -> tuple[Any, ...]:
        return ChunkGenerator, (self.bit_generator,)


def chunk_generator(key: int, n: int, first: int) -> Generator:
    """The generator for the samples of size `n` from repeat `first` on."""
    return ChunkGenerator(SFC64(np.array([key % 2**64, n, first], np.uint64).view(np.uint32)))
