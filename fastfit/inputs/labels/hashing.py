"""Number keys of a fixed width in the order of their first appearance."""

import os

import numpy as np

from fastfit.kernels import Kernels

# Data cannot be prepared for an unknown seed. The codes do not depend on it.
_SEED = int.from_bytes(os.urandom(7))


class KeyTable:
    """A hash table that grows. `keys`, rows of at least 8 bytes, have the first codes."""

    def __init__(self, keys: np.ndarray, most: int, kernels: Kernels) -> None:
        self._most, self._kernels = most, kernels
        self._rebuild(keys)

    @property
    def keys(self) -> np.ndarray:
        """The distinct keys so far, by code."""
        return self._known[: self._used[0]]

    def number(self, keys: np.ndarray, codes: np.ndarray) -> None:
        """Write the code of each key."""
        done = self._fill(keys, codes)
        while done < len(keys):
            self._rebuild(self.keys)
            done += self._fill(keys[done:], codes[done:])

    def _fill(self, keys: np.ndarray, codes: np.ndarray) -> int:
        return self._kernels.number_keys(keys, self._known, self._used, self._slots, _SEED, codes)

    def _rebuild(self, keys: np.ndarray) -> None:
        """More room, in slots at most a quarter full: a collision costs a mispredicted jump."""
        room = max(1, min(max(4 * len(keys), 2048), self._most))
        slots = max(4 * room, min(16 * room, 1 << 15))
        self._known, self._used = np.zeros((room, keys.shape[1]), np.uint8), np.zeros(1, np.int64)
        self._slots = np.zeros(1 << (slots - 1).bit_length(), np.int32)
        if len(keys):
            self._fill(keys, np.empty(len(keys), np.int32))
