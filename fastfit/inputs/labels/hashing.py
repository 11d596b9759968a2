"""Number keys of a fixed width in the order of their first appearance."""

import os

import numpy as np

from fastfit.backends import Kernels
from fastfit.kernels.constants import WIDEST_KEY

# Data cannot be prepared for an unknown seed. The codes do not depend on it.
_SEED = int.from_bytes(os.urandom(7))
_PAD = 0xFF  # fills up the key of a text, and occurs nowhere in UTF-8


class KeyTable:
    """A hash table that grows, until it has more than `most` keys of `width` >= 8 bytes."""

    def __init__(self, width: int, most: int, kernels: Kernels) -> None:
        self._most, self._kernels = most, kernels
        self._rebuild(np.empty((0, width), np.uint8))

    @property
    def keys(self) -> np.ndarray:
        """The distinct keys so far, by code."""
        return self._known[: self._used[0]]

    @property
    def _arguments(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
        """The table as the kernels take it."""
        return self._known, self._used, self._slots, _SEED

    def number(self, keys: np.ndarray, codes: np.ndarray) -> int:
        """Write the codes of rows of bytes, or of letters up to 0xFF. Returns how many."""
        kernel, keys = self._kernels.number_keys, keys.view(np.uint8)
        done = kernel(keys, *self._arguments, codes)
        while done < len(keys) and self._grow():
            done += kernel(keys[done:], *self._arguments, codes[done:])
        return done

    def number_text(
        self, records: np.ndarray, buffers: np.ndarray, nulls: np.ndarray | None, codes: np.ndarray
    ) -> bool:
        """Write the codes of Arrow's text, and widen the keys as it needs. False if they cannot."""
        done = 0
        while True:
            gaps = None if nulls is None else nulls[done:].view(np.uint8)
            done += self._kernels.number_text(
                records[done:], buffers, gaps, *self._arguments, codes[done:]
            )
            if done == len(codes):
                return True
            if not self._grow():
                count, width = self.keys.shape
                if width == WIDEST_KEY:
                    return False
                self._rebuild(np.hstack([self.keys, np.full((count, 8), _PAD, np.uint8)]))

    def _grow(self) -> bool:
        """Make more room if none is left, and tell whether it did."""
        if full := len(self._known) == len(self.keys) <= self._most:
            self._rebuild(self.keys)
        return full

    def _rebuild(self, keys: np.ndarray) -> None:
        """Start from these keys. Slots stay at most a quarter full: a collision costs a jump."""
        room = min(max(2048, 2 << len(keys).bit_length()), self._most + 1)
        slots = max(4 * room, min(16 * room, 1 << 15))
        self._known, self._used = np.empty((room, keys.shape[1]), np.uint8), np.zeros(1, np.int64)
        # np.zeros leaves pages unwritten, and one that is read first later interrupts all cores.
        self._slots = np.full(1 << (slots - 1).bit_length(), 0, np.int32)
        if len(keys):
            self._kernels.number_keys(keys, *self._arguments, np.empty(len(keys), np.int32))
