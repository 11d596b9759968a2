"""The types of kernels and their helpers. Vectors and pointers exist only in compiled code.

An alias names the dtype for the translator. Three stand for several: Real is float32 or float64,
Integer is int32 or int64, and Number is any of the four.
"""

from typing import Annotated, Any, Generic, TypeVar

import numpy as np

Element = TypeVar("Element")


class Mask:
    """A truth value for each lane."""

    def __and__(self, other: "Mask") -> "Mask": ...
    def __invert__(self) -> "Mask": ...

    __or__ = __xor__ = __and__


class Vec:
    """LANES float64 values. A number on the other side of an operator stands for all lanes."""

    def __add__(self, other: "Vec | float") -> "Vec": ...
    def __neg__(self) -> "Vec": ...
    def __lt__(self, other: "Vec | float") -> Mask: ...
    def __eq__(self, other: "Vec | float") -> Mask: ...  # type: ignore[override]
    def __ne__(self, other: "Vec | float") -> Mask: ...  # type: ignore[override]

    __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __add__
    __le__ = __gt__ = __ge__ = __lt__


class Bits:
    """LANES uint64 values, whose arithmetic wraps around."""

    def __add__(self, other: "Bits | int") -> "Bits": ...

    __sub__ = __rsub__ = __and__ = __or__ = __xor__ = __lshift__ = __rshift__ = __add__


class Pointer(Generic[Element]):
    """An address. Nothing is checked, and a negative index goes backward from it."""

    def __getitem__(self, index: int | np.uint64) -> Element: ...
    def __setitem__(self, index: int | np.uint64, value: float | np.float32) -> None: ...


Place = Pointer[Any] | np.ndarray  # for a primitive, an array is the pointer to its first value

FloatPtr = Annotated[Pointer[float], "float64"]
Float32Ptr = Annotated[Pointer[np.float32], "float32"]
RealPtr = Annotated[Pointer[float], "real"]
NumberPtr = Annotated[Pointer[float], "number"]
IntPtr = Annotated[Pointer[int], "int64"]
Int32Ptr = Annotated[Pointer[int], "int32"]
IntegerPtr = Annotated[Pointer[int], "integer"]
WordPtr = Annotated[Pointer[int], "uint32"]
BytePtr = Annotated[Pointer[int], "uint8"]

Float1D = Annotated[np.ndarray, "float64", 1]
Float2D = Annotated[np.ndarray, "float64", 2]
Float3D = Annotated[np.ndarray, "float64", 3]
Float4D = Annotated[np.ndarray, "float64", 4]
FloatND = Annotated[np.ndarray, "float64", None]
Real1D = Annotated[np.ndarray, "real", 1]
Real2D = Annotated[np.ndarray, "real", 2]
Real3D = Annotated[np.ndarray, "real", 3]
Number1D = Annotated[np.ndarray, "number", 1]
Number2D = Annotated[np.ndarray, "number", 2]
Number3D = Annotated[np.ndarray, "number", 3]
Int1D = Annotated[np.ndarray, "int64", 1]
Int2D = Annotated[np.ndarray, "int64", 2]
Integer1D = Annotated[np.ndarray, "integer", 1]
Integer2D = Annotated[np.ndarray, "integer", 2]
Codes = Annotated[np.ndarray, "int32", 1]
Byte1D = Annotated[np.ndarray, "uint8", 1]
Byte2D = Annotated[np.ndarray, "uint8", 2]
Counts = Annotated[np.ndarray, "float32", 1]
