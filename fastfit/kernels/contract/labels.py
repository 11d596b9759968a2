"""Kernels that turn group labels into small integer codes."""

from typing import Protocol

import numpy as np


class LabelKernels(Protocol):
    def integer_range(self, values: np.ndarray, ends: np.ndarray) -> None:
        """ends[:] = the least and the greatest of the values.

        values: (n,) int32 or int64, n >= 1. ends: (2,) int64.
        """

    def number_keys(
        self,
        keys: np.ndarray,
        known: np.ndarray,
        used: np.ndarray,
        slots: np.ndarray,
        seed: int,
        codes: np.ndarray,
    ) -> int:
        """Number keys in the order of their first appearance, through a hash table.

        codes[i] becomes the row of `known` that equals keys[i]; a new key is appended to `known`.
        Returns how many keys were numbered: all, or those before the first that found no room.
        A table serves any number of calls with one seed, and the codes do not depend on the seed.

        keys: (n, width) uint8, width >= 8, at any alignment.
        known: (room, width) uint8, contiguous, room >= 1.
        used: (1,) int64, how many rows of `known` are filled; 0 for a new table.
        slots: (2**k,) int32, room < 2**k <= 2**32; zeros for a new table.
        codes: (at least n,) int32.
        """

    def pad_text(
        self, text: np.ndarray, lengths: np.ndarray, filler: np.ndarray, keys: np.ndarray
    ) -> None:
        """Cut `text` into pieces of `lengths`, and fill each up to a row of `keys` with 0xFF.

        text: (at least sum(lengths) + width,) uint8. lengths: (n,) int32, from 0 to width.
        filler: (2 * width,) uint8, 0 in the first half and 0xFF in the second.
        keys: (n, width / 8) uint64, contiguous.
        """
