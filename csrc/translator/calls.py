"""Calls: of helpers and primitives by their annotations, and of a closed table of other things."""

import ast
import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar, get_args

import numpy as np

from fastfit.kernels.simd import memory, vector
from fastfit.kernels.simd.types import Place
from translator.types import (
    BOOL,
    FLOAT,
    FLOAT32,
    FLOATS,
    INT,
    INTEGERS,
    UINT,
    VEC,
    Array,
    Pointer,
    Rank,
    Struct,
    Type,
    Value,
    covers,
    from_annotation,
    hints,
)

if TYPE_CHECKING:
    from translator.expressions import Expressions

Rule = Callable[..., tuple[str, Type] | Value]  # from a translator and the arguments' values
SomeRule = TypeVar("SomeRule", bound=Rule)
_RULES: dict[Any, Rule] = {}
# What each cast gives, and takes. Numba's int() and float() do not widen or change the sign.
_CASTS: dict[Any, tuple[Type, tuple[Type, ...]]] = {
    int: (INT, (BOOL, INT, *FLOATS)),
    float: (FLOAT, (*INTEGERS, FLOAT)),
    np.int64: (INT, INTEGERS + FLOATS),
    np.uint64: (UINT, INTEGERS),
    np.float64: (FLOAT, INTEGERS + FLOATS),
    np.float32: (FLOAT32, (INT, FLOAT)),
}
_LIBM = (math.sqrt, math.exp, math.log, math.log1p, math.copysign, np.fmin)


def translate(scope: "Expressions", node: ast.Call) -> Value:
    found = scope.resolve(node.func)
    if not found or not callable(found.value) or node.keywords:
        scope.refuse(node, "only global functions can be called, and only by position")
    function = found.value
    if hasattr(function, "_fields"):
        kind = from_annotation(function)
        assert isinstance(kind, Struct)
        return scope.struct(kind, node.args, node)
    if function is bool and len(node.args) == 1:
        return scope.condition(node.args[0])
    if getattr(function, "role", None) in ("inline", "called", "kernel"):
        return _helper(scope, function, node)
    values = [scope.value(argument) for argument in node.args]
    if function in _CASTS and len(values) == 1:
        if values[0].type not in _CASTS[function][1]:
            scope.refuse(node, f"this does not cast {values[0].type.name}")
        return values[0].cast(_CASTS[function][0])._replace(node=node)
    if function in _LIBM:
        values = [scope.convert(value, FLOAT) for value in values]
        return Value(_call(function.__name__, *values), FLOAT, node)
    if function in _RULES:
        if len(values) != _RULES[function].__code__.co_argcount - 1:
            scope.refuse(node, "this is the wrong number of arguments")
        result = _RULES[function](scope, *values)
        return result._replace(node=node) if isinstance(result, Value) else Value(*result, node)
    if getattr(function, "role", None) == "primitive":
        return _primitive(scope, function, values, node)
    scope.refuse(node, "this function is not in the kernel language")


def _call(name: str, *values: Value) -> str:
    return f"{name}({', '.join(value.text for value in values)})"


def _helper(scope: "Expressions", function: Any, node: ast.Call) -> Value:
    callee = scope.program.function(function)
    if len(node.args) != len(callee.parameters):
        scope.refuse(node, "this is the wrong number of arguments")
    values = [
        scope.broadcast(scope.value(argument), kind) if kind == VEC else scope.to(kind, argument)
        for kind, argument in zip(callee.parameters.values(), node.args, strict=True)
    ]
    return Value(_call(callee.name, *values), callee.returns, node)


def _primitive(scope: "Expressions", function: Any, values: list[Value], node: ast.Call) -> Value:
    """C has it under the same name, with a suffix if the dtype is only known at run time."""
    *annotations, returns = hints(function).values()
    if len(values) != len(annotations):
        scope.refuse(node, "this is the wrong number of arguments")
    name, passed = function.__name__, []
    for annotation, value in zip(annotations, values, strict=True):
        if annotation == Place:
            value = _pointer(scope, value)
            name += "_mixed" if value.type.c == "Pointer" else ""
        elif get_args(annotation)[:1] == (Place,):
            value, wanted = _pointer(scope, value), Pointer(get_args(annotation)[1])
            if not (value.type == Pointer("float64") and covers(wanted.dtype, "float64")):
                if wanted.dtype == "number" and value.type.name.startswith(("real", "float")):
                    wanted = Pointer("real")
                value = scope.convert(value, wanted)
                name += f"_{wanted.dtype}" if wanted.is_mixed else ""
        else:
            value = scope.broadcast(value, from_annotation(annotation))
        passed.append(value)
    if name.startswith("splat"):
        return passed[0]._replace(node=node)
    return Value(_call(name, *passed), from_annotation(returns), node)


def _pointer(scope: "Expressions", value: Value) -> Value:
    """For a primitive, an array stands for the pointer to its first value."""
    if isinstance(value.type, Array):
        return _row(scope, value, Value("0", INT, value.node))
    if not isinstance(value.type, Pointer):
        scope.refuse(value.node, f"this is {value.type.name}, where a pointer is wanted")
    return value


def _array(scope: "Expressions", value: Value) -> Array:
    if not isinstance(value.type, Array):
        scope.refuse(value.node, f"this is {value.type.name}, where an array is wanted")
    return value.type


def _rule(*functions: Any) -> Callable[[SomeRule], SomeRule]:
    """For a function whose result's type follows from its arguments."""

    def register(rule: SomeRule) -> SomeRule:
        _RULES.update(dict.fromkeys(functions, rule))
        return rule

    return register


def _addressing(name: str, kind: Type, *values: Value) -> Value:
    if kind.c == "Pointer":
        return Value(_call(f"{name}_mixed", *values), kind, values[0].node)
    return Value(f"({kind.c}){_call(name, *values)}", kind, values[0].node, Rank.UNARY)


@_rule(memory.row)
def _row(scope: "Expressions", array: Value, index: Value) -> Value:
    kind = Pointer(_array(scope, array).dtype)
    return _addressing("row", kind, array, scope.convert(index, INT))


@_rule(memory.moved)
def _moved(scope: "Expressions", place: Value, offset: Value) -> Value:
    place = _pointer(scope, place)
    return _addressing("moved", place.type, place, scope.convert(offset, INT))


@_rule(memory.advance)
def _advance(scope: "Expressions", place: Value, index: Value) -> Value:
    place, index = _pointer(scope, place), scope.convert(index, INT)
    if index.text == "0":
        return place
    if place.type.c == "Pointer":
        return _addressing("advance", place.type, place, index)
    text = f"{place.within(Rank.SUM)} + {index.within(Rank.PRODUCT)}"
    return Value(text, place.type, place.node, Rank.SUM)


def _stack(dtype: str) -> Rule:
    def rule(scope: Any, count: Value) -> tuple[str, Type]:
        if not (isinstance(count.node, ast.Name | ast.Constant) and scope.known(count.node)):
            scope.refuse(count.node, "the size must be a number or the name of a constant")
        return scope.reserve(dtype, count.text), Pointer(dtype)

    return rule


_rule(memory.stack)(_stack("float64"))
_rule(memory.integer_stack)(_stack("int64"))
_rule(memory.byte_stack)(_stack("uint8"))


@_rule(memory.either)
def _either(scope: "Expressions", optional: Value, stand_in: Value) -> Value:
    a, b = _array(scope, optional), _array(scope, stand_in)
    dtype = b.dtype if covers(b.dtype, a.dtype) else a.dtype
    kind = Array(dtype, a.rank if a.rank == b.rank else None)
    return Value(_call("either", optional, scope.convert(stand_in, kind)), kind, optional.node)


@_rule(memory.if_given)
def _if_given(scope: "Expressions", optional: Value, array: Value) -> tuple[str, Type]:
    return _call("if_given", optional, array), replace(_array(scope, array), optional=True)


@_rule(memory.view)
def _view(scope: "Expressions", place: Value, shape: Value, steps: Value) -> tuple[str, Type]:
    place, axes = _pointer(scope, place), shape.type
    assert isinstance(place.type, Pointer)
    if not (isinstance(axes, Struct) and axes == steps.type and set(axes.types) == {INT}):
        scope.refuse(shape.node, "shape and steps must be tuples of as many integers")
    lists = [
        [scope.value(item) for item in one.node.elts]
        if isinstance(one.node, ast.Tuple)
        else one.members()
        for one in (shape, steps)
    ]
    texts = ", ".join(f"(int64_t[4]){{{', '.join(item.text for item in one)}}}" for one in lists)
    start = scope.convert(place, Pointer("number"))
    return f"view({start.text}, {texts})", Array(place.type.dtype, len(axes.types))


@_rule(vector.polynomial)
def _polynomial(scope: "Expressions", x: Value, terms: Value) -> tuple[str, Type]:
    if not (scope.resolve(terms.node) and isinstance(terms.type, Struct)):
        scope.refuse(terms.node, "the terms must be a global tuple")
    return f"polynomial({scope.convert(x, VEC).text}, {terms.text}, {len(terms.type.types)})", VEC


@_rule(len)
def _len(scope: "Expressions", owner: Value) -> tuple[str, Type]:
    if isinstance(owner.type, Struct):
        return str(len(owner.type.types)), INT
    _array(scope, owner)
    return f"{owner.text}.shape[0]", INT


def _extreme(name: str) -> Rule:
    def rule(scope: "Expressions", a: Value, b: Value) -> tuple[str, Type]:
        kind = scope.common_type(a.node, a.type, b.type)
        if kind not in (INT, UINT, FLOAT):
            scope.refuse(a.node, f"{kind.name} has no {name}")
        return _call(f"{name}_{kind.name}", a, b), kind

    return rule


_rule(min)(_extreme("min"))
_rule(max)(_extreme("max"))


@_rule(abs)
def _abs(scope: "Expressions", value: Value) -> tuple[str, Type]:
    if value.type != FLOAT:
        scope.refuse(value.node, "abs is only for float")
    return _call("fabs", value), FLOAT


@_rule(math.isfinite)
def _isfinite(scope: "Expressions", value: Value) -> tuple[str, Type]:
    return f"(isfinite({scope.convert(value, FLOAT).text}) != 0)", BOOL
