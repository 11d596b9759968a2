"""Group labels as small integer codes, one slice of rows at a time."""

from typing import Any, NamedTuple

import numpy as np

from fastfit.kernels import Kernels


class Codes(NamedTuple):
    """Row i has the label labels[codes[i] - offset], and none where that index is out of range."""

    codes: np.ndarray  # contiguous, int32 or int64
    offset: int
    labels: np.ndarray  # distinct, in any order; some may have no row


class Labels:
    """The labels of rows, as the user holds them."""

    def __init__(self, by: Any, name: str, length: int) -> None:
        self._values = np.asarray(by)
        if self._values.shape != (length,):
            raise ValueError(f"{name} must hold one label for each of {length} rows")

    def estimate(self) -> int:
        """Roughly how many labels there are, from a fixed sample of rows."""
        return len(np.unique(self._values[:: len(self._values) // 4096 + 1]))

    def encode(self, rows: slice, kernels: Kernels) -> Codes:
        """The codes of some rows. Safe to call from several threads."""
        labels, codes = np.unique(self._values[rows], return_inverse=True)
        return Codes(codes, 0, labels)


def join_labels(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The sorted union of two sorted sets of labels, and the place of each set's labels in it."""
    union = np.union1d(a, b)
    return union, np.searchsorted(union, a), np.searchsorted(union, b)
