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

    def number_letters(
        self,
        letters: np.ndarray,
        known: np.ndarray,
        used: np.ndarray,
        slots: np.ndarray,
        seed: int,
        codes: np.ndarray,
    ) -> int:
        """As number_keys, with a byte of the key for each letter.

        Also stops at, or somewhat before, the first row with a letter above 0xFF.

        letters: (n, width) uint32, contiguous, width from 8 to WIDEST_KEY.
        """

    def number_text(
        self,
        records: np.ndarray,
        buffers: np.ndarray,
        nulls: np.ndarray | None,
        known: np.ndarray,
        used: np.ndarray,
        slots: np.ndarray,
        seed: int,
        codes: np.ndarray,
    ) -> int:
        """As number_keys, for text in one of Arrow's layouts. A key is a text filled up with 0xFF.

        Also stops at the first text that is longer than the keys. A null counts as an empty text.

        records: contiguous; (n + 1, 1) int32 or int64, offsets into the first buffer; or (n, 4)
            int32, views: a length, then up to 12 bytes, or else a prefix, a buffer and an offset.
        buffers: (at least 1, 2) int64, contiguous, the address and size of each buffer of text.
            Before those of views comes the buffer in which the views themselves lie.
        nulls: (n,) uint8, contiguous, not 0 for a null.
        known: (room, width) uint8, width a multiple of 8 up to WIDEST_KEY.
        codes: (n,) int32.
        """

    def renumber(self, codes: np.ndarray, offset: int, table: np.ndarray, out: np.ndarray) -> None:
        """out[i] = table[codes[i] - offset], or table[-1] where that index is out of range.

        codes: (n,) int32 or int64. table: (at least 1,) int32. out: (n,) int32; may be `codes`.
        """
