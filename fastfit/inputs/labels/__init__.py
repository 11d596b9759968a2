"""Group labels as small integer codes, one slice of rows at a time."""

import math
from functools import cache, cached_property
from typing import Any

import numpy as np

from fastfit.backends import Kernels, select
from fastfit.inputs.labels.codes import Codes, Unsorted
from fastfit.inputs.labels.sources import as_source
from fastfit.inputs.labels.values import join_labels, pack_labels, unpack_labels

__all__ = ["Codes", "Labels", "Unsorted", "join_labels", "pack_labels", "unpack_labels"]


class Labels:
    """The labels of rows, as the user holds them. If `required`, a missing one is an error."""

    def __init__(self, by: Any, name: str, length: int, required: bool = False) -> None:
        self._name, self._masked = (
            name,
            getattr(by, "mask", False) if isinstance(by, np.ndarray) else False,
        )
        self._required = required and not (isinstance(by, np.ndarray) and by.dtype.kind in "iubUS")
        self._source = as_source(by, name)
        if self._source.shape != (length,):
            raise ValueError(
                f"{name} must hold one label for each of {length} rows, "
                f"but has shape {self._source.shape}"
            )
        self._length = length

    def estimate(self) -> int:
        """Roughly how many labels there are, from a fixed sample of rows. At least 1."""
        return self._estimate

    def encode(self, rows: slice, kernels: Kernels, ordered: bool = True) -> Codes:
        """The codes of some rows. Safe to call from several threads.

        Unless they must be `ordered`, a few labels may come as Unsorted, which saves a pass.
        """
        rows = slice(*rows.indices(self._length)[:2])
        found = self._source.encode(rows, kernels, self.estimate)
        if self._required and len(found.codes) and found.codes.min() < found.offset:
            masked = np.broadcast_to(self._masked, self._length)[rows]
            for row in np.flatnonzero((found.codes < found.offset) & ~masked)[:1]:
                raise ValueError(
                    f"{self._name} has a missing label (row {rows.start + row}): fill it in, "
                    'or pass nan_policy="omit" to skip such rows'
                )
        return found.sorted(kernels) if ordered else found

    def guess(self, rows: slice) -> Codes | None:
        """Codes that cost no pass over the rows, for plain integers that fill a narrow range.

        A row may lie outside them and yet have a label: if they miss any row, ask `encode`.
        """
        values = getattr(self._source, "own_codes", None)
        if values is None or not self._length or (labels := self._likely_range) is None:
            return None
        return Codes(values[rows], int(labels[0]), labels)

    @cached_property
    def _sample(self) -> tuple[np.ndarray, np.ndarray, int]:
        """Some labels, how many of the sampled rows have each, and how many rows those are."""
        rows = _scattered_rows(self._length)
        sample, kernels = self._source.sample(rows), select(0)
        found = sample.encode(slice(0, len(rows)), kernels, lambda: 0).sorted(kernels)
        counts = np.bincount(found.places() + 1, minlength=len(found.labels) + 1)[1:]
        return found.labels, counts, len(rows)

    @cached_property
    def _likely_range(self) -> np.ndarray | None:
        labels, counts, sampled = self._sample
        low, high = int(labels[0]), int(labels[-1])
        span = high - low + 1
        if span > min(2 * self.estimate(), self._length // 64) or max(-low, high) > 1 << 30:
            return None
        edge = span // 64 + 1  # where labels thin out towards an end, rarer ones lie beyond it
        ends = counts[labels < low + edge].sum(), counts[labels > high - edge].sum()
        if min(ends) < max(8, sampled * edge / span / 4):
            return None
        margin = 16 * span // sampled
        return np.arange(low - margin, high + margin + 1, dtype=labels.dtype)

    @cached_property
    def _estimate(self) -> int:
        """Chao's estimate for a sample without replacement: those seen, plus
        once**2 / (2 * twice + once * sampled / unsampled) that the sample missed."""
        _, counts, sampled = self._sample
        _, once, twice = np.bincount(counts, minlength=3)[:3].tolist()
        unsampled = self._length - sampled
        missed = once**2 / (2 * twice + once * sampled / unsampled) if once and unsampled else 0
        return max(1, int(np.count_nonzero(counts)) + round(missed))


def _scattered_rows(length: int) -> np.ndarray:
    """About 3 sqrt(length) rows in order, spread as by chance.

    That many hit a label twice even when each has few rows. Even steps would not, in sorted data.
    """
    count = 3 * math.isqrt(length) + 256
    if count >= length:
        return np.arange(length)
    walk = _random_walk(count.bit_length())
    rows: np.ndarray = (walk[:count] * ((length - count) / walk[count])).astype(np.intp)
    rows += np.arange(count)
    return rows


@cache
def _random_walk(bits: int) -> np.ndarray:
    """2**bits rising values with exponential gaps, which is how sorted uniform draws lie."""
    mixed = np.arange(1, 1 + (1 << bits), dtype=np.uint64)
    for _ in range(3):
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
    return np.cumsum(-np.log(((mixed >> np.uint64(12)) + 0.5) / 2.0**52))
