"""Short text in a frame as codes. Padded to one width, it hashes several times faster than in
the frames' own libraries."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fastfit.inputs.labels.codes import Codes
from fastfit.inputs.labels.hashing import KeyTable
from fastfit.inputs.labels.values import text_labels
from fastfit.kernels import Kernels

_LONGEST = 64  # bytes
_PAD = 0xFF  # occurs nowhere in UTF-8
TEXT_PIECE = 1 << 16  # rows

# A piece of rows: the bytes of all, one after the other, and each row's length.
Piece = tuple[Any, np.ndarray]


def encode_short_text(pieces: Iterable[Piece], length: int, kernels: Kernels) -> Codes | None:
    """The codes of `length` rows that come in pieces, or None if one of them is long."""
    codes, done = np.empty(length, np.int32), 0
    table = KeyTable(np.empty((0, 8), np.uint8), length, kernels)
    for joined, lengths in pieces:
        if (longest := int(lengths.max(initial=0))) > _LONGEST:
            return None
        if (missing := longest - table.keys.shape[1]) > 0:
            wider = np.pad(table.keys, [(0, 0), (0, -(-missing // 8) * 8)], constant_values=_PAD)
            table = KeyTable(wider, length, kernels)
        width = table.keys.shape[1]
        filler = np.repeat(np.array([0, _PAD], np.uint8), width)
        text = np.concatenate([np.frombuffer(joined, np.uint8), filler])
        keys = np.empty((len(lengths), width // 8), np.uint64)
        kernels.pad_text(text, lengths.astype(np.int32, copy=False), filler, keys)
        table.number(keys.view(np.uint8), codes[done:])
        done += len(lengths)
    return Codes(codes, 0, _decoded(table.keys))


def _decoded(keys: np.ndarray) -> np.ndarray:
    letters = keys.view(np.int8)  # the padding is -1, and what is not ASCII is below that
    if letters.min(initial=0) < -1 or not letters.all():
        return text_labels([key.tobytes().rstrip(b"\xff").decode() for key in keys])
    longest = max(1, int((letters > 0).any(axis=0).sum()))
    return np.maximum(letters[:, :longest], 0).astype(np.uint32).view(f"U{longest}")[:, 0]
