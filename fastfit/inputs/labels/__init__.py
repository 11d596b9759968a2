"""Group labels as small integer codes, one slice of rows at a time."""

import math
from functools import cached_property

import numpy as np

from fastfit.backends import Kernels, select
from fastfit.inputs.frames import rows_of
from fastfit.inputs.labels.codes import Codes, Estimate, can_be_codes
from fastfit.inputs.labels.containers import as_labels, encode_column, has_zone
from fastfit.inputs.labels.keys import combined, key_columns
from fastfit.inputs.labels.values import (
    Zones,
    common_zones,
    join_labels,
    pack_labels,
    unpack_labels,
)
from fastfit.typing import NanPolicy

__all__ = [
    "Codes",
    "Labels",
    "Zones",
    "common_zones",
    "join_labels",
    "pack_labels",
    "unpack_labels",
]

NO_LABEL, UNKNOWN_LABEL = -1, -2


class Labels:
    """The labels of rows, as the user holds them. If `required`, a missing one is an error."""

    def __init__(self, by: object, name: str, length: int, required: bool = False) -> None:
        named = key_columns(by, name)
        self._names, self._length = named and tuple(named), length
        titled = {f"key {key!r} of {name}": c for key, c in named.items()} if named else {name: by}
        self._keys = [_Key(column, title, length, required) for title, column in titled.items()]

    @property
    def zones(self) -> Zones:
        """For each key, whether it holds times with a zone."""
        return tuple(has_zone(key.given) for key in self._keys)

    def estimate(self) -> int:
        """Roughly how many labels there are, from a fixed sample of rows. At least 1.

        Chao's estimate for a sample without replacement: those seen, plus
        once**2 / (2 * twice + once * sampled / unsampled) that the sample missed.
        """
        _, counts, sampled = self._sample
        _, once, twice = np.bincount(counts, minlength=3)[:3].tolist()
        unsampled = self._length - sampled
        missed = once**2 / (2 * twice + once * sampled / unsampled) if once and unsampled else 0
        return max(1, int(np.count_nonzero(counts)) + round(missed))

    def encode(self, rows: slice, kernels: Kernels, sort: bool = True) -> Codes:
        """The codes of some rows, from any thread. Sorting their labels may take another pass."""
        rows = slice(*rows.indices(self._length)[:2])
        keys = [key.encode(rows, kernels, self.estimate) for key in self._keys]
        codes = combined(self._names, keys, kernels, self.estimate) if self._names else keys[0]
        return codes.sorted(kernels) if sort else codes

    def among(self, known: np.ndarray, rows: slice, unknown: str | None = None) -> np.ndarray:
        """Each row's place (int32) among sorted labels, or else NO_LABEL or UNKNOWN_LABEL.

        Given a message, with {} for label and row, an unknown label is an error.
        """
        codes = self.encode(rows, kernels := select(0))
        both, ours, theirs = join_labels(known, codes.labels)
        table, places = np.full(len(both), UNKNOWN_LABEL), np.empty(len(codes.codes), np.int32)
        table[ours] = np.arange(len(known))
        table = np.append(table[theirs], NO_LABEL).astype(np.int32)
        kernels.renumber(codes.codes, codes.offset, table, places)
        if unknown and places.min(initial=0) == UNKNOWN_LABEL:
            at = int(places.argmin())
            (label,) = codes.labels[codes.places()[at : at + 1]].tolist()
            raise ValueError(unknown.replace("{}", f"{label!r} (row {(rows.start or 0) + at})"))
        return places

    def fitted(self, groups: np.ndarray, rows: slice, nan_policy: NanPolicy) -> np.ndarray:
        """`among` the groups of a fit, where a label without one counts as NaN would."""
        fault = "by has the label {}, for which there is no fit: leave that row out"
        return self.among(groups, rows, fault if nan_policy == "raise" else None)

    def guess(self, rows: slice) -> Codes | None:
        """Codes that cost no pass, for plain integers all of whose range the sample has met.

        A row may lie outside it all the same: the caller must count the rows that it found.
        """
        found, counts, _ = self._sample
        key = self._keys[0]
        if self._names or key.categories is not None or not can_be_codes(key.column):
            return None
        is_whole = counts.min() > 1 and int(found[-1]) - int(found[0]) == len(found) - 1
        return Codes(key.column[rows], int(found[0]), found) if is_whole else None

    @cached_property
    def _sample(self) -> tuple[np.ndarray, np.ndarray, int]:
        """Some labels, how many of the sampled rows have each, and how many rows those are."""
        rows, kernels = _scattered_rows(self._length), select(0)
        keys = [
            encode_column(rows_of(k.column, rows), k.title, kernels, lambda: 0) for k in self._keys
        ]
        found = combined(self._names, keys, kernels, lambda: 0) if self._names else keys[0]
        found = found.sorted(kernels)
        counts = np.bincount(found.places() + 1, minlength=len(found.labels) + 1)[1:]
        return found.labels, counts, len(rows)


class _Key:
    """One column of labels. That of a categorical holds indices into its categories."""

    def __init__(self, by: object, title: str, length: int, required: bool) -> None:
        column, categories = as_labels(by, title)
        shape = column.shape if isinstance(column, np.ndarray) else (len(column),)
        if shape != (length,):
            raise ValueError(
                f"{title} must hold one label for each of {length} rows, but has shape {shape}"
            )
        self.column, self.title, self.categories = column, title, None
        self.given = column if categories is None else categories  # the labels themselves
        if categories is not None:
            codes = encode_column(categories, title, select(0), categories.__len__)
            self.categories = codes.sorted(select(0))
        is_full = isinstance(column, np.ndarray) and column.dtype.kind in "iubUS"
        self._must_check = required and (categories is not None or not is_full)

    def encode(self, rows: slice, kernels: Kernels, estimate: Estimate) -> Codes:
        part = rows_of(self.column, rows)
        found = encode_column(part, self.title, kernels, estimate)
        if self.categories is not None:
            found = found.looked_up(self.categories, kernels)
        if self._must_check and len(part) and found.codes.min() < found.offset:
            missing = found.codes < found.offset
            if isinstance(part, np.ndarray):
                missing &= ~np.ma.getmaskarray(part)
            if missing.any():
                raise ValueError(
                    f"{self.title} has a missing label (row {rows.start + missing.argmax()}): "
                    'fill it in, or pass nan_policy="omit" to skip such rows'
                )
        return found


def _scattered_rows(length: int) -> np.ndarray:
    """About 3 sqrt(length) rows in order, spread as by chance.

    That many hit a label twice even when each has few rows. Even steps would not, in sorted data.
    """
    count = 3 * math.isqrt(length) + 256
    if count >= length:
        return np.arange(length)
    return np.sort(np.random.default_rng(0).choice(length, count, replace=False, shuffle=False))
