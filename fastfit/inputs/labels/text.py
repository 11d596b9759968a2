"""Text in a frame as codes. Padded to one width, short text hashes several times faster than in
the frames' own libraries."""

import sys
from typing import Any

import numpy as np

from fastfit.backends import Kernels
from fastfit.inputs.arrow import Piece, pieces_of
from fastfit.inputs.frames import Content, content_of, is_arrow, piece_count
from fastfit.inputs.labels.codes import Codes, Estimate, Unsorted, renumbered
from fastfit.inputs.labels.hashing import KeyTable
from fastfit.inputs.labels.values import text_labels
from fastfit.inputs.pieces import SHORT_PIECE

_WORTH_SHARING = 1 << 15  # rows of a piece


def encode_text(column: Any, kernels: Kernels, estimate: Estimate) -> Codes:
    """The codes of text in Polars, or of text or bytes in Arrow."""
    if piece_count(column) > 1 + len(column) // SHORT_PIECE:
        column = _joined(column) if is_arrow(column) else column.rechunk()
    if content_of(column) is Content.TEXT and (found := _encode_short(column, kernels, estimate)):
        return found
    if is_arrow(column):
        encoded = _joined(column.dictionary_encode()).chunk(0)
        indices, texts = encoded.indices.fill_null(-1), encoded.dictionary.to_pylist()
    else:
        distinct = column.drop_nulls().unique()
        polars = sys.modules["polars"]
        indices = column.cast(polars.Enum(distinct)).to_physical().cast(polars.Int32).fill_null(-1)
        texts = distinct.to_list()
    return Unsorted(np.array(indices), 0, text_labels(texts))


def _joined(column: Any) -> Any:
    return sys.modules["pyarrow"].chunked_array([column.combine_chunks()])


def _encode_short(column: Any, kernels: Kernels, estimate: Estimate) -> Codes | None:
    """None if one of the rows is longer than the widest key."""
    codes, table, start = np.empty(len(column), np.int32), KeyTable(8, len(column), kernels), 0
    may_share = True
    for piece in pieces_of(column):
        (records, buffers), nulls = _layout(piece), piece.nulls()
        own = numbers = codes[start : start + piece.length]
        start += piece.length
        # Equal texts have equal views if they are short, or were gathered from one dictionary.
        if may_share and records.shape[1] == 4 and nulls is None and len(own) >= _WORTH_SHARING:
            views = KeyTable(16, min(len(own) // 4, 2 * estimate() + 256), kernels)
            if may_share := views.number(records.view(np.uint8), own) == len(own):
                records, numbers = views.keys.view(np.int32), np.empty(len(views.keys), np.int32)
                buffers[0] = records.ctypes.data, records.nbytes
        if not table.number_text(records, buffers, nulls, numbers):
            return None
        if nulls is not None:
            own |= -nulls.view(np.int8)
        elif numbers is not own:
            renumbered(own, numbers, kernels)
    keys = table.keys + np.uint8(1)  # the padding becomes NUL
    return Unsorted(codes, 0, _decoded(keys.view(f"S{keys.shape[1]}")[:, 0]))


def _layout(piece: Piece) -> tuple[np.ndarray, np.ndarray]:
    """The records and the buffers, as number_text takes them."""
    start, stop = piece.offset, piece.offset + piece.length
    if piece.format != b"vu":
        offsets = piece.view(1, {b"u": "=i4", b"U": "=i8"}[piece.format], stop + 1)
        return offsets[start:, None], np.array([[piece.buffers[2] or 0, offsets[-1]]], np.int64)
    count = piece.n_buffers - 3  # between the views and a list of the sizes
    buffers = np.empty((1 + count, 2), np.int64)
    buffers[:, 0] = [address or 0 for address in piece.buffers[1 : 2 + count]]
    buffers[0, 1] = 16 * stop
    if count:
        buffers[1:, 1] = piece.view(2 + count, "=i8", count)
    return piece.view(1, "=i4", 4 * stop).reshape(stop, 4)[start:], buffers


def _decoded(keys: np.ndarray) -> np.ndarray:
    """The text of keys that hold each byte plus 1."""
    letters = keys[:, None].view(np.uint8)
    if letters.max(initial=0) > 0x80 or (letters == 1).any():  # not ASCII, or with a NUL
        lowered = bytes([0, *range(255)])
        return text_labels([key.translate(lowered).decode() for key in keys.tolist()])
    longest = int(np.strings.str_len(keys).max(initial=1))
    letters = (letters - (letters > 0))[:, :longest]
    return letters.astype(np.uint32).view(f"U{longest}")[:, 0]
