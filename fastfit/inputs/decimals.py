"""Decimals, fractions and very long integers as float64, and what that rounds off: 32 digits."""

import math
from collections.abc import Sequence
from decimal import Context, Decimal
from typing import Any

import numpy as np

from fastfit.backends import split
from fastfit.double_double import DoubleDouble, add, divide
from fastfit.inputs.arrow import Piece, pieces_of
from fastfit.inputs.columns import Column
from fastfit.typing import Floats

_WORD_DIGITS = 19  # 10**19 < 2**64
_BLOCK = 1 << 12  # rows, whose many temporaries stay in cache


def _ordinary_digits(values: Floats) -> tuple[int, float]:
    """With how many digits such decimals count as the floats that print alike, and the largest.

    float64 keeps 15. Values that differ only in their last digits must leave it three to spare.
    """
    least, most = values.min(), values.max()
    largest = float(max(most, -least))
    return 15 if most > least + largest / 1000 else 12, largest


def from_exact_objects(items: Sequence[Any], name: str) -> tuple[Floats, Floats | None]:
    """Python's numbers as floats, and the rest of each, unless all are ordinary."""
    remedy = f"{name} has values beyond the range of float64 (1e-308 to 1e308): rescale it first"
    try:
        values = np.array(items, np.float64)
    except OverflowError:
        raise ValueError(remedy) from None
    with np.errstate(all="ignore"):
        digits, largest = _ordinary_digits(values)
    infinite = np.flatnonzero(np.isinf(values)).tolist()
    is_lost = largest < np.finfo(float).tiny and any(items)
    if is_lost or any(items[k] != values.item(k) for k in infinite):
        raise ValueError(remedy)
    rounded = Context(prec=digits).plus
    if largest < 10.0**digits and all(
        rounded(item) == item if type(item) is Decimal else isinstance(item, int | float)
        for item in items
    ):
        return values, None
    low = np.fromiter(map(_rest, items, values.tolist()), np.float64, len(items))
    return values, low if low.any() else None


def _rest(item: Any, rounded: float) -> float:
    item = item.item() if isinstance(item, np.generic) else item
    if not (rounded and math.isfinite(rounded) and hasattr(item, "as_integer_ratio")):
        return 0.0
    (a, b), (c, d) = item.as_integer_ratio(), rounded.as_integer_ratio()
    return float((a * d - c * b) / (b * d))


def from_decimal_column(column: Any) -> Column:
    """Decimals or 128-bit integers of Arrow or Polars. Whole ones become int64 if all fit."""
    scale = getattr(getattr(column, "dtype", None), "scale", None)
    if scale is not None:  # older releases of Polars stream its decimals only as integers
        column = column.to_physical()
    if not (pieces := list(pieces_of(column))):
        return Column(np.empty(0))
    words, nulls = _words(pieces[0]), None
    if len(pieces) > 1:
        words = np.concatenate([_words(piece) for piece in pieces])
    if any(piece.null_count for piece in pieces):
        masks = [(piece.nulls(), piece.length) for piece in pieces]
        nulls = np.concatenate([np.zeros(n, bool) if mask is None else mask for mask, n in masks])
        words = np.where(nulls[:, None], words[nulls.argmin()], words)  # a null may hold anything
    scale, is_signed = scale or _scale(pieces[0].format), pieces[0].format != b"_plu128"
    while words.shape[1] > 1 and np.array_equal(words[:, -1], words[:, -2] >> 63):
        if not is_signed and words[:, -1].any():
            break
        words, is_signed = words[:, :-1], True  # the top word only repeats the sign
    if words.shape[1] == 1 and scale == 0:
        return Column(words[:, 0], nulls=nulls)
    if is_signed and (values := _ordinary(words, scale)) is not None:
        return Column(values, nulls=nulls)
    power = 10 ** abs(scale)
    if power > 1e220:  # 2**256 times that is within the range of double-double products
        raise ValueError(f"decimals with a scale of {scale} are not read: rescale them first")
    factor = float(power), float(power - int(float(power)))
    factor = divide((1.0, 0.0), factor) if scale < 0 else factor
    values, low = np.empty((2, len(words)))
    for rows in split(len(words), _BLOCK):
        values[rows], low[rows] = divide(_integers(words[rows], is_signed), factor)
    return Column(values, nulls=nulls, low=low if low.any() else None)


def _scale(code: bytes) -> int:
    """From Arrow's format "d:precision,scale[,bits]". Polars' 128-bit integers have none."""
    return int(code.split(b",")[1]) if code.startswith(b"d:") else 0


def _words(piece: Piece) -> np.ndarray:
    """(rows, words) of int64: integers in two's complement, the lowest word first."""
    fields, stop = piece.format.split(b","), piece.offset + piece.length
    bits = int(fields[2]) if len(fields) > 2 else 128
    count = max(bits // 64, 1)
    words = piece.view(1, "<i4" if bits == 32 else "<i8", stop * count).reshape(stop, count)
    return words[piece.offset :].astype(np.int64, copy=False)


def _ordinary(words: np.ndarray, scale: int) -> Floats | None:
    """The values, if they have few digits but for zeros at the end, as 1.5 has at a scale of 18."""
    rough = words[:, 0].astype(np.float64)
    for k in range(1, words.shape[1]):  # a word that is read as negative has borrowed from the next
        rough += (words[:, k].astype(np.float64) + (words[:, k - 1] < 0)) * 2.0 ** (64 * k)
    digits, largest = _ordinary_digits(rough)
    zeros = max(len(str(int(largest))) - digits, 0)
    if zeros > _WORD_DIGITS or not 0 <= scale - zeros <= 22:  # 10**22 is exact in float64
        return None
    if zeros:
        rough = np.rint(rough / 10.0**zeros)
        lowest = rough.astype(np.int64).view(np.uint64) * np.uint64(10**zeros)
        if not np.array_equal(lowest.view(np.int64), words[:, 0]):
            return None
    return np.divide(rough, 10.0 ** (scale - zeros), out=rough)


def _integers(words: np.ndarray, is_signed: bool) -> DoubleDouble:
    """By Horner's rule over half words, each of which is exact in float64."""
    top = words[:, -1] if is_signed else words[:, -1].view(np.uint64)
    halves = [top & 0xFFFFFFFF]
    for word in words[:, -2::-1].T.view(np.uint64):
        halves += [word >> 32, word & 0xFFFFFFFF]
    total: DoubleDouble = (top >> 32).astype(np.float64), 0.0
    for half in halves:
        total = add((total[0] * 2.0**32, total[1] * 2.0**32), (half.astype(np.float64), 0.0))
    return total
