"""Pickles hold a class's name, a format version and fields, so that classes may move and change.

When the fields of a class change, raise VERSION and add a step to `fastfit.migration`.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, TypeVar

VERSION = 2

Class = TypeVar("Class", bound=type)
Fields = dict[str, Any]

# Where each class lives today. A name is never given to another class.
_HOMES = {
    "complexity.candidates": "Candidate",
    "complexity.comparison": "Comparison",
    "complexity.curves": "Curve",
    "complexity.series": "Series",
    "complexity.timings": "Timings",
    "complexity.verdict": "Growth",
    "correlation.matrix": "CorrelationMatrix",
    "correlation.strongest": "TopCorrelations",
    "montecarlo.intervals": "BootstrapResult",
    "montecarlo.performance": "Performance SimulationResult",
    "montecarlo.shuffles": "PermutationTestResult",
    "montecarlo.study": "BiasVarianceResult Scores _Study",
    "projection.classifier": "LDAResult",
    "projection.components": "PCAResult",
    "projection.separation": "Fields",
    "regression.correlation": "Correlation",
    "regression.curves": "ExponentialFit PowerFit",
    "regression.lines": "LineFit OriginFit",
    "regression.multiple.results": "OLSFit",
    "regression.nonlinear.laws": "Law",
    "regression.nonlinear.results": "ModelFit",
    "regression.polynomial": "PolynomialFit",
    "results": "ConfidenceInterval",
    "sklearn": "LinearDiscriminantAnalysis LinearRegression PCA",
    "sklearn.shortest": "Model",
    "sklearn.streaming": "Fitted",
    "states.moments": "Moments",
    "states.pairs": "FitOptions PairState",
    "states.pairwise": "Pairwise",
    "states.scatter": "Contents Scatter",
    "states.scatter_state": "ScatterState",
    "tidy": "Origin",
}


def versioned(kind: Class) -> Class:
    """Have a class or a named tuple, and its subclasses, pickle through `restore`."""
    methods = {"__reduce__": _reduce, "__setstate__": _open_version_1}
    for name, method in methods.items():
        setattr(kind, name, method)
    return kind


def _reduce(thing: Any) -> tuple[object, ...]:
    kind = type(thing)
    fields = thing._asdict() if hasattr(kind, "_make") else thing.__getstate__() or {}
    is_ours = kind.__module__.startswith("fastfit.")
    return restore, (kind.__name__ if is_ours else kind, VERSION, fields)


def restore(kind: str | type, version: int, fields: Fields) -> object:
    """What was pickled: an object of fastfit's class of this name, or of a user's subclass."""
    if version > VERSION:
        raise ValueError(
            f"this pickle has format version {version}, and this fastfit reads up to {VERSION}: "
            "upgrade fastfit"
        )
    if isinstance(kind, str):
        (home,) = (home for home, names in _HOMES.items() if kind in names.split())
        return restore(getattr(import_module(f"fastfit.{home}"), kind), version, fields)
    return kind(**fields) if issubclass(kind, tuple) else _filled(object.__new__(kind), fields)


def _filled(thing: object, fields: Fields) -> object:
    """A class that must do more than take its attributes has a method `_adopt`."""
    getattr(thing, "_adopt", vars(thing).update)(fields)
    return thing


def _open_version_1(thing: object, fields: Fields) -> None:
    """Version 1 named each class where it lived then, and held its attributes as they were."""
    _filled(thing, import_module("fastfit.migration").upgraded(thing, fields))


def moved(module: str, name: str) -> object:
    """What stands for a name in a pickle of version 1, if that is gone from its module."""
    path = f"{module}.{name}"
    if not name.startswith("__") and (found := import_module("fastfit.migration").MOVED.get(path)):
        return found
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


class _GoneModules:
    """The last resort of the import system, for the modules that pickles of version 1 name."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        paths = import_module("fastfit.migration").MOVED if name.startswith("fastfit.") else ()
        is_known = any(path.rpartition(".")[0] == name for path in paths)
        return ModuleSpec(name, self) if is_known else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = lambda name: moved(module.__name__, name)


sys.meta_path.append(_GoneModules())
