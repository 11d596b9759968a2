"""Vectors as Numba types, their operators, and how a primitive becomes LLVM instructions.

Numba's own vectoriser stops at 256 bits on Intel, and may not reorder a sum.
"""

import operator
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, get_args

import numpy as np
from llvmlite import ir
from numba import extending, from_dtype, types
from numba.core import cgutils
from numba.core.typing import templates

from fastfit.kernels.simd.target import FUSED, LANES
from fastfit.kernels.simd.types import Bits, Mask, Vec

Function = TypeVar("Function", bound=Callable[..., Any])
INT32, INT64, DOUBLE = ir.IntType(32), ir.IntType(64), ir.DoubleType()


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


VEC, BITS = Vector(types.float64, DOUBLE), Vector(types.uint64, INT64)
MASK = Vector(types.boolean, ir.IntType(1))
_TYPES: dict[Any, Any] = {Vec: VEC, Vec | float: VEC, Bits: BITS, Bits | int: BITS, Mask: MASK}
_TYPES |= {None: types.void, bool: types.boolean, int: types.int64, float: types.float64}
_TYPES[np.uint64] = types.uint64


def generic(
    typer: Callable[..., Any], generate: Callable[..., Any]
) -> Callable[[Function], Function]:
    """A primitive of the type `typer(*types)`, from Numba's `generate(context, builder, ...)`."""

    def register(stub: Function) -> Function:
        class Template(templates.AbstractTemplate):
            key = stub

            def generic(self, kinds: Any, _: Any) -> Any:
                returns = typer(*kinds)
                return returns if returns is None else templates.signature(returns, *kinds)

        templates.infer_global(stub, types.Function(Template))
        extending.lower_builtin(stub, types.VarArg(types.Any))(generate)
        vars(stub)["role"] = "primitive"
        return stub

    return register


def primitive(emit: Callable[..., Any], returns: Any = None) -> Callable[[Function], Function]:
    """A primitive that is `emit(builder, *values)`, on values of its annotated types.

    `returns` finds the result's type from the first argument's, if the annotation does not tell.
    """

    def register(stub: Function) -> Function:
        *annotations, result = stub.__annotations__.values()

        def typer(*kinds: Any) -> Any:
            return returns(kinds[0]) if returns else _numba_type(result)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            wanted = map(_TYPES.get, annotations)
            found = emit(builder, *_converted(context, builder, values, signature.args, wanted))
            if isinstance(signature.return_type, types.CPointer):
                return builder.bitcast(found, context.get_value_type(signature.return_type))
            return context.get_dummy_value() if result is None else found

        return generic(typer, generate)(stub)

    return register


def _numba_type(annotation: Any) -> Any:
    if annotation in _TYPES:
        return _TYPES[annotation]
    return types.CPointer(from_dtype(np.dtype(get_args(annotation)[1])))


def _converted(context: Any, builder: Any, values: Any, given: Any, wanted: Any) -> Iterator[Any]:
    """Emit the values as the wanted types. A number fills a vector, and an array is its data."""
    for value, old, new in zip(values, given, wanted, strict=True):
        if isinstance(old, types.Array):
            yield context.make_array(old)(context, builder, value).data
        elif isinstance(new, Vector) and not isinstance(old, Vector):
            yield repeated(builder, context.cast(builder, value, old, new.scalar))
        else:
            yield context.cast(builder, value, old, new or old)


def call_llvm(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    """Emit a call of one of LLVM's own functions."""
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def on_lanes(name: str) -> Callable[..., Any]:
    """The emitter of one of LLVM's functions on vectors of float64."""

    def emit(builder: Any, *values: Any) -> Any:
        kind = values[0].type
        return call_llvm(builder, f"llvm.{name}.v{kind.count}f64", kind, *values)

    return emit


def emit_multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return on_lanes("fma")(builder, a, b, c) if FUSED else builder.fadd(builder.fmul(a, b), c)


def shuffled(builder: Any, a: Any, b: Any, lanes: list[int]) -> Any:
    """Emit a vector of some lanes of a and b, where those of b are counted on from those of a."""
    return builder.shuffle_vector(a, b, ir.VectorType(INT32, len(lanes))(lanes))


def repeated(builder: Any, value: Any, lanes: int = LANES) -> Any:
    """Emit a vector with `value` in every lane."""
    empty = ir.Constant(ir.VectorType(value.type, lanes), ir.Undefined)
    return shuffled(builder, builder.insert_element(empty, value, INT32(0)), empty, [0] * lanes)


def emit_first_lanes(builder: Any, count: Any) -> Any:
    return builder.icmp_signed("<", BITS.llvm(list(range(LANES))), repeated(builder, count))


def vector_at(builder: Any, place: Any, index: Any, lanes: int = LANES) -> Any:
    """Emit the address of the vector that starts at place[index]."""
    vector = ir.VectorType(place.type.pointee, lanes)
    return builder.bitcast(builder.gep(place, [index]), vector.as_pointer())


def _vector_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Vector)), None)


def _binary(functions: tuple[Any, ...], on_floats: str | None, on_bits: str | None) -> None:
    """Give operators to vectors: by an instruction's name, or by a comparison's sign."""
    compares = on_floats == on_bits

    def typer(a: Any, b: Any) -> Any:
        vector = _vector_among(a, b)
        return MASK if vector is not None and compares else vector

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _vector_among(*signature.args)
        a, b = _converted(context, builder, values, signature.args, (vector, vector))
        if not compares:
            return getattr(builder, str(on_floats if vector == VEC else on_bits))(a, b)
        compare = builder.fcmp_unordered if on_floats == "!=" else builder.fcmp_ordered
        return compare(on_floats, a, b)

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
_binary((operator.mul, operator.imul), "fmul", None)
_binary((operator.truediv, operator.itruediv), "fdiv", None)
_binary((operator.and_, operator.iand), None, "and_")
_binary((operator.or_, operator.ior), None, "or_")
_binary((operator.xor, operator.ixor), None, "xor")
_binary((operator.lshift,), None, "shl")
_binary((operator.rshift,), None, "lshr")
for _name, _sign in dict(lt="<", le="<=", gt=">", ge=">=", eq="==", ne="!=").items():  # noqa: C408
    _binary((getattr(operator, _name),), _sign, _sign)
_unary(operator.neg, VEC, "fneg")
_unary(operator.invert, MASK, "not_")
