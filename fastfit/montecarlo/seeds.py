"""From the user's `rng` to the key that all of a call's randomness follows from, and from a key to
the generators that `simulate` hands out."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence

from fastfit.backends import Kernels, select

_PCG_FACTOR = 0x2360ED051FC65DA44385DF649FCCF645
_WORD = 2**64 - 1
_FEW_NORMALS = 256  # below this, a kernel call costs more than it saves


def draw_key(kernels: Kernels, rng: Any) -> int:
    """A signed 64-bit key. A Generator advances; a seed acts as `default_rng(seed)`."""
    if type(rng) is int and 0 <= rng <= _WORD:
        return _first_output(kernels, rng) - 2**63
    try:
        generator = np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"rng must be a seed of at least 0, a NumPy Generator or None, not {rng!r}"
        ) from None
    return int(generator.integers(-(2**63), 2**63))


def _first_output(kernels: Kernels, seed: int) -> int:
    """PCG64(seed).random_raw(), without the objects that would take a third of a small call."""
    words = np.array((seed, 0, 0, 0), np.uint64)
    kernels.mix_seed(2, words)
    a, b, c, d = words.tolist()
    step = c << 65 | d << 1 | 1
    state = ((step + (a << 64 | b)) * _PCG_FACTOR + step) * _PCG_FACTOR + step
    folded, turn = (state >> 64 ^ state) & _WORD, state >> 122 & 63
    return int((folded >> turn | folded << 64 - turn) & _WORD)


class _ChunkSeed(ISpawnableSeedSequence):
    """NumPy's SeedSequence of three 64-bit words, which is built only if a sampler asks for it."""

    def __init__(self, words: tuple[int, int, int]) -> None:
        self._words = words

    @cached_property
    def _sequence(self) -> np.random.SeedSequence:
        return np.random.SeedSequence(np.array(self._words, np.uint64).view(np.uint32))

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        if n_words != 3 or dtype is not np.uint64:  # not what SFC64 asks for
            return self._sequence.generate_state(n_words, dtype)
        state = np.array(self._words, np.uint64)
        select(0).mix_seed(3, state)
        return state

    def spawn(self, n_children: int) -> Any:
        return self._sequence.spawn(n_children)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # copy and pickle ask for these before there are words
            raise AttributeError(name)
        return getattr(self._sequence, name)


class ChunkGenerator(np.random.Generator):
    """A Generator whose arrays of normals come from the kernels, under a key that it draws."""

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


def chunk_generator(key: int, n: int, first: int) -> np.random.Generator:
    """The generator for the samples of size `n` from repeat `first` on."""
    seed: Any = _ChunkSeed((key & _WORD, n, first))
    return ChunkGenerator(np.random.SFC64(seed))
