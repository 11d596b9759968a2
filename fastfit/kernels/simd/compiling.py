"""How kernels and their helpers are marked, compiled and cached."""

import gc
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder, Flags, compile_extra
from numba.core.registry import cpu_target

from fastfit.kernels.simd.lowering import generic
from fastfit.kernels.simd.target import CPU, FEATURES
from fastfit.version import __version__

Function = TypeVar("Function", bound=Callable[..., Any])

# Passes for what the language does not have, which would take a third of the time: closures,
# literal unrolling, array expressions, variables that change their type, and reference counts.
_NEEDLESS = (
    "WithLifting",
    "InlineClosureLikes",
    "LiteralUnroll",
    "LiteralPropagationSubPipelinePass",
    "NopythonRewrites",
    "ReconstructSSA",
    "PreLowerStripPhis",
    "IRLegalization",
    "AnnotateTypes",
)


@contextmanager
def _uncollected() -> Iterator[None]:
    """Compiling makes so many objects that looking through them for garbage would add a tenth."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _LeanCompiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [one for one in pipeline.passes if one[0].__name__ not in _NEEDLESS]
        pipeline.finalize()
        return [pipeline]


# No reference counts and no exceptions: a kernel is as bare as it is in C.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "boundscheck": False,
    "no_cfunc_wrapper": True,
    "_nrt": False,
    "pipeline_class": _LeanCompiler,
}

unrolled = range  # a short loop of constant length, which C is told to unroll, as LLVM does anyway


def kernel(function: Function) -> Function:
    """A function that Python calls through a backend. Other kernels may call it too."""
    return _marked(function, "kernel")


def inline(function: Function) -> Function:
    """A helper that is compiled into its callers."""
    return _marked(function, "inline")


def called(function: Function) -> Function:
    """A long helper, which is not compiled into each of its callers."""
    return _marked(function, "called")


def specialised(*cases: str) -> Callable[[Function], Function]:
    """Have C compile a hot function once for each dtype or truth value of these expressions.

    Several in one string, as in "x, y", make three cases: all wide, all narrow, and the rest.
    Elsewhere C tests a dtype where it is used. Numba compiles everything for the dtypes of a call.
    """

    def mark(function: Function) -> Function:
        vars(function)["cases"] = cases
        return function

    return mark


def _marked(function: Function, role: str) -> Function:
    """Let compiled code call the function. Unlike numba.njit, this does not compile it anew for
    each constant that it is passed."""

    @cache
    @_uncollected()
    def compiled(*kinds: Any) -> Any:
        flags: Any = Flags()
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.error_model, flags.forceinline = "numpy", role == "inline"
        typing, target = cpu_target.typing_context, cpu_target.target_context
        library = _HelperLibrary(target.codegen(), function.__qualname__)
        return compile_extra(
            typing, target, function, kinds, None, flags, {}, library, _LeanCompiler
        )

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        helper = compiled(*signature.args)
        context.add_linking_libs([helper.library])
        return context.call_internal_no_propagate(builder, helper.fndesc, signature, values)[1]

    generic(lambda *kinds: compiled(*kinds).signature.return_type, generate)(function)
    vars(function)["role"] = role
    return function


class _HelperLibrary(JITCodeLibrary):
    """A helper only ever runs as part of a kernel, which is optimised and assembled as a whole.
    Numba would do both for each helper too, and take twice as long."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@_uncollected()
def compile_kernel(function: Any, arguments: tuple[Any, ...]) -> Callable[..., Any]:
    """The machine code for arrays of these dtypes and ranks, from the disk if it is there.

    Numba's own dispatch would compile again for every memory order and for read-only arrays.
    """
    *annotations, _ = function.__annotations__.values()
    signature = tuple(map(_numba_type, annotations, arguments))
    # Numba names its cache files after the function. A name that covers all the sources makes a
    # changed helper a miss; one that covers the signature and CPU leaves a single entry per file,
    # so that processes which compile at the same time cannot mix theirs up.
    identity = repr((_sources(), signature, CPU, FEATURES, numba.__version__))
    twin = FunctionType(function.__code__, function.__globals__)
    twin.__qualname__ = f"{function.__name__}_{hashlib.sha256(identity.encode()).hexdigest()[:16]}"
    try:
        dispatcher: Any = numba.njit(signature, nogil=True, cache=True, **_OPTIONS)(twin)
    except numba.core.errors.NumbaError:
        raise
    except Exception:  # no writable folder, a full disk or a damaged file: do without the cache
        dispatcher = numba.njit(signature, nogil=True, **_OPTIONS)(twin)
    _dispatchers.append(dispatcher)  # it owns the machine code
    entry: Callable[..., Any] = dispatcher.get_overload(signature)
    return entry


_dispatchers: list[Any] = []


def _numba_type(annotation: Any, value: Any) -> Any:
    if annotation in (bool, int, float):
        return numba.typeof(annotation())
    if value is None:
        return numba.types.none
    return numba.types.Array(numba.from_dtype(value.dtype), value.ndim, "A")


@cache
def _sources() -> str:
    """A digest of all that a kernel can be built from."""
    digest = hashlib.sha256(__version__.encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()
