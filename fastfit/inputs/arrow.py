"""The buffers of a Polars or Arrow column, in place, through Arrow's C stream interface.

That needs no pyarrow, and is the only way to the text of a Polars column that copies nothing.
"""

import ctypes
from collections.abc import Iterator
from ctypes import POINTER, PYFUNCTYPE, byref, c_char_p, c_int, c_int64, c_void_p
from types import SimpleNamespace
from typing import Any

import numpy as np

_Release = PYFUNCTYPE(None, c_void_p)
_Fetch = PYFUNCTYPE(c_int, c_void_p, c_void_p)
_opened = PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Owned(ctypes.Structure):
    """What a stream hands over, and its reader must release."""

    def __del__(self, byref: Any = byref) -> None:  # at exit the module's names may be gone
        if self.release:
            self.release(byref(self))


class _Schema(_Owned):
    _fields_ = (
        *[(name, c_char_p) for name in ("format", "name", "metadata")],
        *[(name, c_int64) for name in ("flags", "n_children")],
        *[(name, c_void_p) for name in ("children", "dictionary")],
        ("release", _Release),
        ("private_data", c_void_p),
    )


class _Stream(ctypes.Structure):
    _fields_ = (("get_schema", _Fetch), ("get_next", _Fetch))


class Piece(_Owned):
    """One of the arrays that a column consists of. Its memory lives as long as any view of it."""

    _fields_ = (
        *[
            (name, c_int64)
            for name in ("length", "null_count", "offset", "n_buffers", "n_children")
        ],
        ("buffers", POINTER(c_void_p)),
        *[(name, c_void_p) for name in ("children", "dictionary")],
        ("release", _Release),
        ("private_data", c_void_p),
    )
    format: bytes

    def view(self, buffer: int, dtype: str, count: int) -> np.ndarray:
        """The first values of a buffer."""
        layout = {"data": (self.buffers[buffer], True), "typestr": dtype, "shape": (count,)}
        return np.asarray(SimpleNamespace(__array_interface__=layout, owner=self))

    def nulls(self) -> np.ndarray | None:
        """Which rows are null, or None if the piece says that none is."""
        if not self.null_count or not self.buffers[0]:
            return None
        bits = self.view(0, "|u1", -(-(self.offset + self.length) // 8))[self.offset // 8 :]
        return np.unpackbits(~bits, bitorder="little")[self.offset % 8 :][: self.length].view(bool)


def pieces_of(column: Any) -> Iterator[Piece]:
    """The pieces of a column that have rows."""
    capsule = column.__arrow_c_stream__()  # it releases the stream
    address = _opened(capsule, b"arrow_array_stream")
    stream, schema = _Stream.from_address(address), _Schema()
    failed = stream.get_schema(address, byref(schema))
    while not failed:
        failed = stream.get_next(address, byref(piece := Piece()))
        if not failed and not piece.release:
            return
        if not failed and piece.length:
            piece.format = schema.format
            yield piece
    raise OSError(failed, f"cannot read a {type(column).__name__} as an Arrow stream")
