"""A vector of LANES values for Numba, whose own vectoriser stops at 256 bits on Intel.

Arithmetic, comparisons and bit operations work on vectors, also with a number on one side.
A comparison gives a mask. csrc/vector.h has the same operations under the same names.
"""

import operator
from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from fastfit.kernels.numba.target import LANES

Vec = Any  # a vector, mask or pointer: these exist only inside compiled code
Typing = tuple[Any, Callable[..., Any]]

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic
INT32, INT64 = ir.IntType(32), ir.IntType(64)


class Vector(types.Type):
    """The Numba type of LANES values of one scalar type."""

    def __init__(self, scalar: Any, element: Any) -> None:
        self.scalar = scalar
        self.llvm = ir.VectorType(element, LANES)
        super().__init__(f"fastfit.{scalar}x{LANES}")


@extending.register_model(Vector)
class _Model(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


REALS = Vector(types.float64, ir.DoubleType())
WORDS = Vector(types.uint64, INT64)
MASK = Vector(types.boolean, ir.IntType(1))


def call_llvm(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    """Emit a call of one of LLVM's own functions."""
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def repeated(builder: Any, value: Any) -> Any:
    """Emit a vector with `value` in every lane."""
    empty = ir.Constant(ir.VectorType(value.type, LANES), ir.Undefined)
    first = builder.insert_element(empty, value, INT32(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(INT32, LANES)(None))


def operation(returns: Any, kinds: tuple[Any, ...], emit: Callable[..., Any]) -> Callable[..., Any]:
    """A function for compiled code: `emit(builder, *values)`, on values of the types `kinds`."""

    def stub(*arguments: Any) -> Any:
        raise TypeError("vector operations exist only in compiled code")

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_converted(context, builder, values, signature.args, kinds))

    typers: list[Callable[..., Any]] = [
        lambda: returns,
        lambda a: returns,
        lambda a, b: returns,
        lambda a, b, c: returns,
    ]
    extending.type_callable(stub)(lambda context: typers[len(kinds)])
    extending.lower_builtin(stub, *[types.Any] * len(kinds))(generate)
    return stub


def _converted(context: Any, builder: Any, values: Any, given: Any, wanted: Any) -> Iterator[Any]:
    """Emit the values as the wanted types; a number fills a whole vector."""
    for value, old, new in zip(values, given, wanted, strict=True):
        if isinstance(new, Vector) and not isinstance(old, Vector):
            yield repeated(builder, context.cast(builder, value, old, new.scalar))
        else:
            yield context.cast(builder, value, old, new)


def _vector_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Vector)), None)


def _binary(functions: tuple[Any, ...], on_reals: str | None, on_bits: str | None) -> None:
    """Give operators to vectors: by an instruction's name, or by a comparison's sign."""
    compares = on_reals == on_bits

    def typer(a: Any, b: Any) -> Any:
        vector = _vector_among(a, b)
        return MASK if vector is not None and compares else vector

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _vector_among(*signature.args)
        a, b = _converted(context, builder, values, signature.args, (vector, vector))
        if not compares:
            return getattr(builder, str(on_reals if vector == REALS else on_bits))(a, b)
        if vector != REALS:
            return builder.icmp_unsigned(on_bits, a, b)
        return (builder.fcmp_unordered if on_reals == "!=" else builder.fcmp_ordered)(
            on_reals, a, b
        )

    for function in functions:
        extending.type_callable(function)(lambda context: typer)
        for kinds in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
            extending.lower_builtin(function, *kinds)(generate)


def _unary(function: Any, vector: Vector, instruction: str) -> None:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*values)

    extending.type_callable(function)(lambda context: lambda a: a if a == vector else None)
    extending.lower_builtin(function, vector)(generate)


_binary((operator.add, operator.iadd), "fadd", "add")
_binary((operator.sub, operator.isub), "fsub", "sub")
_binary((operator.mul, operator.imul), "fmul", "mul")
_binary((operator.truediv, operator.itruediv), "fdiv", None)
_binary((operator.and_, operator.iand), None, "and_")
_binary((operator.or_, operator.ior), None, "or_")
_binary((operator.xor, operator.ixor), None, "xor")
_binary((operator.lshift,), None, "shl")
_binary((operator.rshift,), None, "lshr")
for _name, _sign in dict(lt="<", le="<=", gt=">", ge=">=", eq="==", ne="!=").items():  # noqa: C408
    _binary((getattr(operator, _name),), _sign, _sign)
_unary(operator.neg, REALS, "fneg")
_unary(operator.invert, MASK, "not_")


def _math(name: str, arity: int) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        return call_llvm(builder, f"llvm.{name}.v{LANES}f64", REALS.llvm, *values)

    return operation(REALS, (REALS,) * arity, emit)


def _total(builder: Any, value: Any) -> Any:
    for half in (1 << step for step in reversed(range(LANES.bit_length() - 1))):
        partners = ir.VectorType(INT32, LANES)([lane ^ half for lane in range(LANES)])
        value = builder.fadd(value, builder.shuffle_vector(value, value, partners))
    return builder.extract_element(value, INT32(0))


def emit_first_lanes(builder: Any, count: Any) -> Any:
    """Emit the mask of the first `count` lanes."""
    return builder.icmp_signed("<", WORDS.llvm(list(range(LANES))), repeated(builder, count))


def _lane_bits(builder: Any, chosen: Any) -> Any:
    return builder.zext(builder.bitcast(chosen, ir.IntType(LANES)), INT64)


splat = operation(REALS, (REALS,), lambda builder, value: value)
lane_numbers = operation(REALS, (), lambda builder: REALS.llvm(list(map(float, range(LANES)))))
first_lanes = operation(MASK, (types.int64,), emit_first_lanes)
ordered = operation(MASK, (REALS, REALS), lambda builder, a, b: builder.fcmp_ordered("ord", a, b))
lane_bits = operation(types.int64, (MASK,), _lane_bits)
where = operation(REALS, (MASK, REALS, REALS), lambda builder, *values: builder.select(*values))
multiply_add = _math("fmuladd", 3)
root = _math("sqrt", 1)
magnitude = _math("fabs", 1)
total = operation(types.float64, (REALS,), _total)
