"""Group labels as small integer codes, one slice of rows at a time."""

import math
from functools import cached_property

import numpy as np

from fastfit.backends import Kernels, select
from fastfit.inputs.labels.codes import Codes
from fastfit.inputs.labels.containers import LabelColumn, as_labels, encode_column, gathered
from fastfit.inputs.labels.values import join_labels, pack_labels, unpack_labels
from fastfit.inputs.pieces import rows_of
from fastfit.typing import Flags

__all__ = ["Codes", "Labels", "join_labels", "pack_labels", "unpack_labels"]


class Labels:
    """The labels of rows, as the user holds them. If `required`, a missing one is an error."""

    def __init__(self, by: object, name: str, length: int, required: bool = False) -> None:
        column, categories = as_labels(by, name)
        shape = column.shape if isinstance(column, np.ndarray) else (len(column),)
        if shape != (length,):
            raise ValueError(
                f"{name} must hold one label for each of {length} rows, but has shape {shape}"
            )
        self._column, self._name, self._length = column, name, length
        self._categories = None
        if categories is not None:
            self._categories = encode_column(categories, name, select(0), categories.__len__)
        is_full = isinstance(column, np.ndarray) and column.dtype.kind in "iubUS"
        self._must_check = required and (categories is not None or not is_full)

    def estimate(self) -> int:
        """Roughly how many labels there are, from a fixed sample of rows. At least 1."""
        return self._estimate

    def encode(self, rows: slice, kernels: Kernels) -> Codes:
        """The codes of some rows. Safe to call from several threads."""
        rows = slice(*rows.indices(self._length)[:2])
        part = rows_of(self._column, rows)
        found = encode_column(part, self._name, kernels, self.estimate)
        if self._categories is not None:
            found = found.looked_up(self._categories, kernels)
        if self._must_check and len(part) and found.codes.min() < found.offset:
            self._refuse_missing(part, found.codes < found.offset, rows.start)
        return found

    def _refuse_missing(self, part: LabelColumn, missing: Flags, start: int) -> None:
        if isinstance(part, np.ndarray):
            missing &= ~np.ma.getmaskarray(part)
        if missing.any():
            raise ValueError(
                f"{self._name} has a missing label (row {start + missing.argmax()}): fill it in, "
                'or pass nan_policy="omit" to skip such rows'
            )

    @cached_property
    def _estimate(self) -> int:
        """Chao's estimate for a sample without replacement: those seen, plus
        once**2 / (2 * twice + once * sampled / unsampled) that the sample missed."""
        rows = _scattered_rows(self._length)
        found = encode_column(gathered(self._column, rows), self._name, select(0), lambda: 0)
        counts = np.bincount(found.places() + 1)[1:]
        _, once, twice = np.bincount(counts, minlength=3)[:3].tolist()
        sampled, unsampled = len(rows), self._length - len(rows)
        missed = once**2 / (2 * twice + once * sampled / unsampled) if once and unsampled else 0
        return max(1, int(np.count_nonzero(counts)) + round(missed))


def _scattered_rows(length: int) -> np.ndarray:
    """About 3 sqrt(length) rows in order, spread as by chance.

    That many hit a label twice even when each has few rows. Even steps would not, in sorted data.
    """
    count = 3 * math.isqrt(length) + 256
    if count >= length:
        return np.arange(length)
    mixed = np.arange(1, 2 + count, dtype=np.uint64)  # importing numpy.random would take longer
    for _ in range(3):
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
    walk = np.cumsum(-np.log((mixed + 0.5) / 2.0**64))  # sorted uniform draws have such gaps
    return np.asarray(walk[:-1] * ((length - count) / walk[-1]), np.intp) + np.arange(count)
