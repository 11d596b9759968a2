"""The types of the kernel language, and values that have one."""

import ast
import typing
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Annotated, Any, NamedTuple, get_args, get_origin

import numpy as np

from fastfit.kernels.simd import types as language


@dataclass(frozen=True)
class Scalar:
    name: str
    c: str


@dataclass(frozen=True)
class Pointer:
    dtype: str

    @property
    def is_mixed(self) -> bool:
        """Whether C learns the dtype at run time, where Numba compiles once for each."""
        return self.dtype in MIXED

    @property
    def name(self) -> str:
        return f"{self.dtype}_pointer"

    @property
    def c(self) -> str:
        return "Pointer" if self.is_mixed else f"{ELEMENTS[self.dtype][0]} *"


@dataclass(frozen=True)
class Array:
    dtype: str
    rank: int | None
    optional: bool = False
    c = "ff_array"

    @property
    def name(self) -> str:
        return f"{self.dtype}_array{self.rank or ''}"


@dataclass(frozen=True)
class Struct:
    """A named tuple or a plain one. An array's shape and strides are one too, without a name."""

    name: str
    members: tuple[str, ...]  # as C selects them: ".x" or "[0]"
    types: tuple["Type", ...]

    @property
    def c(self) -> str:
        return self.name


Type = Scalar | Pointer | Array | Struct

NONE, BOOL = Scalar("None", "void"), Scalar("bool", "bool")
INT, UINT = Scalar("int", "int64_t"), Scalar("uint64", "uint64_t")
FLOAT, FLOAT32 = Scalar("float", "double"), Scalar("float32", "float")
VEC, MASK, BITS = Scalar("Vec", "Vec"), Scalar("Mask", "Mask"), Scalar("Bits", "Bits")
# Values fresh from memory, which C widens at once and Numba only when they meet a wider one.
NARROW_FLOAT, NARROW_UINT = Scalar("real", "double"), Scalar("uint32", "int64_t")
INTEGERS, FLOATS = (BOOL, INT, UINT, NARROW_UINT), (FLOAT, FLOAT32, NARROW_FLOAT)

# For each dtype: an element in C, and the type of the value that is read from it.
ELEMENTS = {
    "float64": ("double", FLOAT),
    "float32": ("float", FLOAT32),
    "int64": ("int64_t", INT),
    "int32": ("int32_t", INT),
    "uint64": ("uint64_t", UINT),
    "uint32": ("uint32_t", NARROW_UINT),
    "uint8": ("uint8_t", NARROW_UINT),
    "real": ("", NARROW_FLOAT),
    "integer": ("", INT),
    "number": ("", NARROW_FLOAT),
}
MIXED = {
    "real": {"float32", "float64"},
    "integer": {"int32", "int64"},
    "number": {"float32", "float64", "int32", "int64", "real", "integer"},
}
_SCALARS: dict[Any, Type] = {
    None: NONE,
    type(None): NONE,
    bool: BOOL,
    int: INT,
    float: FLOAT,
    np.uint64: UINT,
}
_SCALARS |= {language.Vec: VEC, language.Mask: MASK, language.Bits: BITS}
_SCALARS |= {language.Vec | float: VEC, language.Bits | int: BITS}


class Rank(IntEnum):
    """How loosely a C expression binds."""

    ATOM, UNARY, PRODUCT, SUM, BITWISE, COMPARISON, LOGIC, CHOICE = range(8)


class Value(NamedTuple):
    """An expression in C, and the Python that it came from."""

    text: str
    type: Type
    node: ast.expr
    rank: int = Rank.ATOM

    def within(self, rank: int) -> str:
        """The text, in parentheses if it binds more loosely than `rank`."""
        return f"({self.text})" if self.rank > rank else self.text

    def cast(self, to: Type) -> "Value":
        if to == FLOAT and self.text.lstrip("-").isdecimal():
            return self._replace(text=f"{self.text}.0", type=to)
        if to.c == self.type.c:
            return self._replace(type=to)
        return Value(f"({to.c}){self.within(Rank.UNARY)}", to, self.node, Rank.UNARY)

    def members(self) -> list["Value"]:
        assert isinstance(self.type, Struct)
        pairs = zip(self.type.members, self.type.types, strict=True)
        return [Value(self.within(Rank.ATOM) + name, kind, self.node) for name, kind in pairs]


def covers(wide: str, narrow: str) -> bool:
    """Whether every array of the dtype `narrow` is one of the dtype `wide`."""
    return wide == narrow or narrow in MIXED.get(wide, ())


def plain_tuple(types: typing.Iterable[Type]) -> Struct:
    types = tuple(types)
    names = [one.name for one in types]
    name = f"{names[0]}_x{len(names)}" if len(set(names)) == 1 else "_".join(names)
    return Struct(f"Tuple_{name}", tuple(f"._{k}" for k in range(len(types))), types)


def from_annotation(annotation: Any) -> Type:
    """Raises TypeError for what is no type of the language."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    if origin is Annotated:
        return Array(*arguments[1:]) if arguments[0] is np.ndarray else Pointer(arguments[1])
    if origin is typing.Union and arguments[1:] == (type(None),):
        given = from_annotation(arguments[0])
        if isinstance(given, Array):
            return replace(given, optional=True)
    if origin is tuple:
        return plain_tuple(map(from_annotation, arguments))
    if hasattr(annotation, "_fields"):
        fields = hints(annotation)
        members = tuple(f".{name}" for name in fields)
        return Struct(annotation.__name__, members, tuple(map(from_annotation, fields.values())))
    raise TypeError(f"kernels have no type {annotation}")


def hints(owner: Any) -> dict[str, Any]:
    return typing.get_type_hints(owner, include_extras=True)
