"""Operators, indexing and conversions. Where Numba and C would disagree, the source must cast."""

import ast
import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn

from translator import calls
from translator.source import WIDTHS, Global, Module, is_constant, names_in
from translator.types import (
    BITS,
    BOOL,
    ELEMENTS,
    FLOAT,
    FLOAT32,
    FLOATS,
    INT,
    INTEGERS,
    MASK,
    NARROW_UINT,
    NONE,
    UINT,
    VEC,
    Array,
    Pointer,
    Rank,
    Struct,
    Type,
    Value,
    covers,
    plain_tuple,
)

if TYPE_CHECKING:
    from translator.program import Program

# An operator's sign, its rank, and the loosest ranks of its two operands without parentheses.
_SUM, _PRODUCT = (Rank.SUM, Rank.SUM, Rank.PRODUCT), (Rank.PRODUCT, Rank.PRODUCT, Rank.UNARY)
_BITWISE = Rank.BITWISE, Rank.UNARY, Rank.UNARY
_OPERATORS: dict[type[ast.AST], tuple[str, tuple[int, int, int]]] = {
    ast.Add: ("+", _SUM),
    ast.Sub: ("-", _SUM),
    ast.Mult: ("*", _PRODUCT),
    ast.Div: ("/", _PRODUCT),
    ast.FloorDiv: ("//", _PRODUCT),
    ast.Mod: ("%", _PRODUCT),
    ast.BitAnd: ("&", _BITWISE),
    ast.BitOr: ("|", _BITWISE),
    ast.BitXor: ("^", _BITWISE),
    ast.LShift: ("<<", _BITWISE),
    ast.RShift: (">>", _BITWISE),
}
_SIGNS: dict[Type, str] = {
    BOOL: "& | ^",
    MASK: "& | ^",
    INT: "+ - * // % & | ^ << >>",
    UINT: "+ - * & | ^ << >>",
    BITS: "+ - & | ^ << >>",
    **dict.fromkeys([FLOAT, FLOAT32, VEC], "+ - * /"),
}
# Python's // and % round down, and C may not shift into or out of the sign bit.
_SIGNED_FUNCTIONS = {"//": "floor_divide", "%": "floor_modulo", "<<": "shift_left"}
_COMPARISONS: dict[type[ast.AST], tuple[str, str]] = {
    ast.Lt: ("<", "less({0}, {1})"),
    ast.LtE: ("<=", "at_most({0}, {1})"),
    ast.Gt: (">", "less({1}, {0})"),
    ast.GtE: (">=", "at_most({1}, {0})"),
    ast.Eq: ("==", "equal({0}, {1})"),
    ast.NotEq: ("!=", "unequal({0}, {1})"),
}


def literal(value: Any, node: ast.expr) -> Value:
    """A number or None, written so that C reads the same bits."""
    kind: Type
    if value is None:
        text, kind = "ABSENT", NONE
    elif isinstance(value, bool):
        text, kind = str(value).lower(), BOOL
    elif isinstance(value, int):
        text, kind = str(value) if abs(value) < 2**31 else f"INT64_C({value:#x})", INT
    elif not isinstance(value, float):
        text, kind = f"UINT64_C({int(value):#x})", UINT
    else:
        text, kind = repr(value).replace("inf", "(double)INFINITY"), FLOAT
        text = text.replace("nan", "(double)NAN")
        if math.frexp(value)[0] == 0.5 and len(text) > 6:
            text = f"0x1p{math.frexp(value)[1] - 1}"
    return Value(text, kind, node, Rank.UNARY if text[0] in "-(" else Rank.ATOM)


class Expressions:
    """Translates expressions within a module."""

    def __init__(self, program: "Program", module: Module) -> None:
        self.program, self.module = program, module
        self.locals: set[str] = set()

    def refuse(self, node: ast.AST, reason: str) -> NoReturn:
        self.module.refuse(node, reason)

    def variable(self, node: ast.Name) -> Value:
        raise NotImplementedError  # only a function has any

    def resolve(self, node: ast.expr) -> Global | None:
        return None if self.locals.intersection(names_in(node)) else self.module.resolve(node)

    def known(self, node: ast.expr) -> list[Any]:
        """The values of a constant expression at each vector width, and else nothing."""
        has_calls = any(isinstance(part, ast.Call) for part in ast.walk(node))
        if has_calls or self.locals.intersection(names_in(node)):
            return []
        return [self.module.evaluate(node, lanes) for lanes in WIDTHS]

    def is_natural(self, node: ast.expr) -> bool:
        return min(self.known(node), default=-1) >= 0

    def value(self, node: ast.expr) -> Value:
        if found := self.resolve(node):
            if not is_constant(found.value):
                self.refuse(node, "a global must be a number or a tuple of floats")
            return self.program.constant(found, node)
        match node:
            case ast.Constant(None | bool() | int() | float() as number):
                return literal(number, node)
            case ast.Name():
                return self.variable(node)
            case ast.Attribute():
                return self.attribute(node)
            case ast.Subscript():
                return self.subscript(node)
            case ast.Call():
                return calls.translate(self, node)
            case ast.UnaryOp():
                return self.unary(node)
            case ast.BinOp(op=ast.Pow()):
                return self.power(node)
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return self.binary(node, self.value(left), self.value(right))
            case ast.Compare():
                return self.compare(node)
            case ast.BoolOp(values=operands):
                if any(self.value(operand).type != BOOL for operand in operands):
                    self.refuse(node, "outside a condition, `and` and `or` take only bool")
                return self.condition(node)
            case ast.IfExp():
                return self.choice(node)
            case ast.Tuple(items) if items:
                return self.to(plain_tuple(self.value(item).type for item in items), node)
        self.refuse(node, "this expression is not in the kernel language")

    def to(self, wanted: Type, node: ast.expr) -> Value:
        """An expression where a type is wanted."""
        if isinstance(node, ast.Tuple) and isinstance(wanted, Struct):
            return self.struct(wanted, node.elts, node)
        return self.convert(self.value(node), wanted)

    def struct(self, kind: Struct, items: list[ast.expr], node: ast.expr) -> Value:
        if len(items) != len(kind.types):
            self.refuse(node, f"{kind.name} has {len(kind.types)} members")
        texts = ", ".join(value.text for value in map(self.to, kind.types, items))
        return Value(f"({self.program.spell(kind)}){{{texts}}}", kind, node)

    def convert(self, value: Value, wanted: Type) -> Value:
        """Only what cannot change a result: Numba would go on with the type that it has."""
        given = value.type
        if given == wanted or (given, wanted) == (BOOL, INT):
            return value._replace(type=wanted)
        if (given, wanted) == (INT, FLOAT) and self.known(value.node):
            return value.cast(FLOAT)
        match given, wanted:
            case Pointer(), Pointer() if covers(wanted.dtype, given.dtype):
                kind = "FF_REAL" if covers("real", given.dtype) else "FF_SIGNED"
                text = value.text if given.is_mixed else f"MIXED({value.text}, {kind})"
                return Value(text, wanted, value.node)
            case Array(), Array() if covers(wanted.dtype, given.dtype):
                if wanted.rank in (None, given.rank):
                    return value._replace(type=wanted)
            case _, Array(optional=True) if given == NONE:
                return value._replace(type=wanted)
        self.refuse(value.node, f"this is {given.name}, where {wanted.name} is wanted")

    def broadcast(self, value: Value, wanted: Type) -> Value:
        """As `convert`, but a number may also fill a vector."""
        if wanted == VEC and value.type in INTEGERS + FLOATS:
            return Value(f"splat({value.cast(FLOAT).text})", VEC, value.node)
        if wanted == BITS and value.type in INTEGERS:
            return Value(f"splat_bits({value.text})", BITS, value.node)
        return self.convert(value, wanted)

    def common_type(self, node: ast.expr, a: Type, b: Type) -> Type:
        """The type in which Numba combines two values."""
        kinds = {a, b}
        for wide, narrower in (
            (VEC, INTEGERS + FLOATS),
            (BITS, INTEGERS),
            (FLOAT, INTEGERS + FLOATS),
        ):
            if wide in kinds and kinds <= {wide, *narrower}:
                return wide
        if INT in kinds and kinds <= {INT, BOOL, NARROW_UINT}:
            return INT
        if a == b and a in _SIGNS:
            return a
        self.refuse(node, f"cast {a.name} and {b.name} to one full-width type")

    def binary(self, node: ast.BinOp, a: Value, b: Value) -> Value:
        sign, (rank, left, right) = _OPERATORS[type(node.op)]
        if sign in ("<<", ">>") and (a.type, b.type) == (UINT, INT):
            kind: Type = UINT
        else:
            kind = self.common_type(node, a.type, b.type)
        if sign == "/" and kind == INT:
            kind = FLOAT
        if sign not in _SIGNS[kind].split():
            self.refuse(node, f"{kind.name} has no {sign}")
        if kind == INT and sign in _SIGNED_FUNCTIONS:
            if sign == "<<" or not (self.is_natural(a.node) and self.is_natural(b.node)):
                return Value(f"{_SIGNED_FUNCTIONS[sign]}({a.text}, {b.text})", INT, node)
            sign = sign[0]
        if kind == INT and self.is_short(a) and self.is_short(b):
            if sign == ">>" or max(map(abs, self.known(node)), default=2**31) >= 2**31:
                a = Value(f"(int64_t){a.within(Rank.UNARY)}", INT, a.node, Rank.UNARY)
        elif kind in (FLOAT, VEC):
            a, b = (one.cast(FLOAT) if one.type != VEC else one for one in (a, b))
        elif kind == BITS:
            a, b = (one.cast(UINT) if one.type != BITS else one for one in (a, b))
        return Value(f"{a.within(left)} {sign} {b.within(right)}", kind, node, rank)

    def is_short(self, value: Value) -> bool:
        """Whether C may take an integer for an int of 32 bits."""
        match value.node:
            case ast.IfExp(_, a, b):
                return self.is_short(self.value(a)) and self.is_short(self.value(b))
            case ast.UnaryOp(ast.USub() | ast.Invert(), operand):
                return self.is_short(self.value(operand))
        return value.type == BOOL or value.text.isdecimal() or bool(self.known(value.node))

    def power(self, node: ast.BinOp) -> Value:
        values = set(self.known(node))
        if len(values) != 1 or (names_in(node) and repr(self.known(node.left)[0]) != "2.0"):
            self.refuse(node, "** is only for literals, and for 2.0 and a constant")
        return literal(values.pop(), node)

    def unary(self, node: ast.UnaryOp) -> Value:
        if isinstance(node.op, ast.Not):
            return Value(
                f"!{self.condition(node.operand).within(Rank.ATOM)}", BOOL, node, Rank.UNARY
            )
        value = self.value(node.operand)
        if isinstance(node.op, ast.USub) and value.type in (INT, FLOAT, VEC):
            return Value(f"-{value.within(Rank.ATOM)}", value.type, node, Rank.UNARY)
        if isinstance(node.op, ast.Invert) and value.type in (INT, UINT, MASK):
            return Value(f"~{value.within(Rank.ATOM)}", value.type, node, Rank.UNARY)
        self.refuse(node, f"{value.type.name} does not have this operator")

    def compare(self, node: ast.Compare) -> Value:
        values = [self.value(part) for part in (node.left, *node.comparators)]
        links = [
            self.link(node, *parts) for parts in zip(values, node.ops, values[1:], strict=False)
        ]
        if len(links) == 1:
            return links[0]
        if links[0].type == MASK:
            self.refuse(node, "comparisons of vectors do not chain")
        return Value(" && ".join(link.text for link in links), BOOL, node, Rank.LOGIC)

    def link(self, node: ast.Compare, a: Value, operator: ast.cmpop, b: Value) -> Value:
        if isinstance(operator, ast.Is | ast.IsNot):
            if not (isinstance(a.type, Array) and a.type.optional and b.type == NONE):
                self.refuse(node, "`is` only tells whether an optional array is None")
            test = f"is_given({a.text})"
            return Value(
                f"!{test}" if isinstance(operator, ast.Is) else test, BOOL, node, Rank.UNARY
            )
        if type(operator) not in _COMPARISONS:
            self.refuse(node, "this comparison is not in the kernel language")
        (sign, on_vectors), kind = (
            _COMPARISONS[type(operator)],
            self.common_type(node, a.type, b.type),
        )
        if kind in (VEC, MASK, BITS):
            return Value(
                on_vectors.format(*(self.broadcast(one, VEC).text for one in (a, b))), MASK, node
            )
        a, b = a.cast(kind), b.cast(kind)
        return Value(
            f"{a.within(Rank.SUM)} {sign} {b.within(Rank.SUM)}", BOOL, node, Rank.COMPARISON
        )

    def condition(self, node: ast.expr) -> Value:
        """The truth of an expression."""
        if isinstance(node, ast.BoolOp):
            parts = (self.condition(operand).within(Rank.COMPARISON) for operand in node.values)
            sign = " && " if isinstance(node.op, ast.And) else " || "
            return Value(sign.join(parts), BOOL, node, Rank.LOGIC)
        value = self.value(node)
        if value.type == BOOL:
            return value
        if value.type not in INTEGERS + FLOATS:
            self.refuse(node, f"{value.type.name} is neither true nor false")
        return Value(f"{value.within(Rank.SUM)} != 0", BOOL, node, Rank.COMPARISON)

    def choice(self, node: ast.IfExp) -> Value:
        test, a, b = self.condition(node.test), self.value(node.body), self.value(node.orelse)
        if a.type != b.type:
            kind = self.common_type(node, a.type, b.type)
            a, b = (one.cast(kind) if kind == FLOAT else self.convert(one, kind) for one in (a, b))
        asked = test.within(Rank.SUM if test.rank == Rank.BITWISE else Rank.LOGIC)  # clang warns
        text = f"{asked} ? {a.within(Rank.LOGIC)} : {b.within(Rank.LOGIC)}"
        return Value(text, a.type, node, Rank.CHOICE)

    def attribute(self, node: ast.Attribute) -> Value:
        owner = self.value(node.value)
        kind, text = owner.type, f"{owner.within(Rank.ATOM)}.{node.attr}"
        if isinstance(kind, Struct) and f".{node.attr}" in kind.members:
            return Value(text, kind.types[kind.members.index(f".{node.attr}")], node)
        if isinstance(kind, Array) and node.attr == "itemsize":
            return Value(text, INT, node)
        if isinstance(kind, Array) and node.attr in ("shape", "strides"):
            axes = tuple(f"[{axis}]" for axis in range(kind.rank or 4))
            return Value(text, Struct("", axes, (INT,) * len(axes)), node)
        self.refuse(node, f"{kind.name} has no such attribute")

    def subscript(self, node: ast.Subscript) -> Value:
        owner = self.value(node.value)
        if isinstance(owner.type, Struct):
            return self.member(owner, node)
        if isinstance(owner.type, Array) and (owner.type.rank or 0) > len(self.indices(node)) == 1:
            inner = replace(owner.type, rank=(owner.type.rank or 0) - 1, optional=False)
            return Value(f"subarray({owner.text}, {self.indices(node)[0]})", inner, node)
        if isinstance(owner.type, Pointer) and owner.type.is_mixed:
            text = f"{owner.type.dtype}_at({owner.text}, {self.index(node.slice)})"
            return Value(text, ELEMENTS[owner.type.dtype][1], node)
        place, dtype = self.element(owner, node)
        if ELEMENTS[dtype][0] == place.type.c:
            return place
        return Value(f"({place.type.c}){place.text}", place.type, node, Rank.UNARY)

    def element(self, owner: Value, node: ast.Subscript) -> tuple[Value, str]:
        """What C can read or assign to in memory of one dtype, and that dtype."""
        kind = owner.type
        if isinstance(kind, Pointer) and not kind.is_mixed:
            text = f"{owner.within(Rank.ATOM)}[{self.index(node.slice)}]"
        elif isinstance(kind, Array) and not Pointer(kind.dtype).is_mixed:
            indices = self.indices(node)
            if len(indices) != kind.rank:
                self.refuse(node, f"{kind.name} needs an index for each axis")
            text = f"AT{kind.rank}({ELEMENTS[kind.dtype][0]}, {owner.text}, {', '.join(indices)})"
        else:
            self.refuse(node, f"{kind.name} cannot be indexed like this")
        return Value(text, ELEMENTS[kind.dtype][1], node), kind.dtype

    def index(self, node: ast.expr) -> str:
        value = self.value(node)
        return (value if value.type in INTEGERS else self.convert(value, INT)).text

    def indices(self, node: ast.Subscript) -> list[str]:
        """Those of an array or tuple, where Python would count a negative one from the end."""
        parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        texts = [self.index(part) for part in parts]
        if any(self.known(part) and not self.is_natural(part) for part in parts):
            self.refuse(node, "an index must not be negative")
        return texts

    def member(self, owner: Value, node: ast.Subscript) -> Value:
        members, (index, *more) = owner.members(), self.indices(node)
        if more or max(self.known(node.slice), default=0) >= len(members):
            self.refuse(node, "there is no such member")
        if len(constant := set(self.known(node.slice))) == 1:
            return members[int(constant.pop())]._replace(node=node)
        if len({member.type for member in members}) > 1:
            self.refuse(node, "only a constant can index members of different types")
        if not members[0].text.endswith("]"):
            listed = ", ".join(member.text for member in members)
            owner = Value(f"({members[0].type.c}[]){{{listed}}}", owner.type, node)
        return Value(f"{owner.text}[{index}]", members[0].type, node)
