"""What every result shares: it is immutable, prints a summary and turns into a dict."""

from collections.abc import Callable
from numbers import Real
from types import ModuleType
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from fastfit.pickles import Fields, versioned
from fastfit.tidy import Keys, Library, Origin, tidy
from fastfit.typing import Field

T = TypeVar("T")


@versioned
class ConfidenceInterval(NamedTuple):
    low: Field
    high: Field


def _frozen(value: Any) -> Any:
    """An array as read-only, or as a NumPy scalar when it has no axes; anything else as it is."""
    if not isinstance(value, np.ndarray):
        return value
    if not value.ndim:
        return value[()]
    view: Any = value.view()
    view.setflags(False)  # write=False; by position it takes half the time
    return view


class stored(Generic[T]):
    """A field that is looked up when first read."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute
        self._name = compute.__name__
        self.__doc__ = compute.__doc__

    def __get__(self, result: Any, owner: type | None = None) -> T:
        if result is None:
            return self  # type: ignore[return-value]
        value: T = _frozen(self._compute(result))
        result.__dict__[self._name] = value
        return value


class lazy(stored[T]):
    """A field that is computed when first read. A degenerate member is NaN, not a warning."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        super().__init__(np.errstate(all="ignore")(compute))


def without_private_caches(kind: type, fields: Fields) -> Fields:
    """The fields that are worth saving: private ones that were computed can be computed again."""
    return {
        name: value
        for name, value in fields.items()
        if not (name.startswith("_") and isinstance(getattr(kind, name, None), stored))
    }


def without_caches(result: "Result") -> Fields:
    """The fields that a result was made from."""
    kind = type(result)
    return {k: v for k, v in vars(result).items() if not isinstance(getattr(kind, k, None), stored)}


@versioned
class Result:
    """A read-only record. `_shown` names the fields of `to_dict()` and of the summary."""

    _shown: ClassVar[tuple[str, ...]] = ()
    _origin = Origin()

    def __init__(self, **fields: Any) -> None:
        mine = self.__dict__
        for name, value in fields.items():
            mine[name] = _frozen(value) if isinstance(value, np.ndarray) else value

    def __getstate__(self) -> Fields:
        return without_private_caches(type(self), vars(self))

    def _adopt(self, fields: Fields) -> None:
        Result.__init__(self, **fields)  # arrays come out of a pickle writable

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable: cannot set {name!r}")

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable: cannot delete {name!r}")

    def to_dict(self) -> dict[str, Any]:
        """The fields by name, without those that do not apply; inner results become dicts."""
        fields = ((name, getattr(self, name)) for name in self._shown)
        return {
            name: value.to_dict() if isinstance(value, Result) else value
            for name, value in fields
            if value is not None
        }

    def to_frame(self, backend: Library | ModuleType | None = None) -> Any:
        """The fields as a tidy table: one row per fit, or per fit and term.

        `backend` is "pandas", "polars" or "pyarrow": by default that of the input, or else pandas.
        """
        return tidy(*self._table(), backend or self._origin.library)

    def _table(self) -> tuple[list[Keys], dict[str, object]]:
        """The axes and the fields of `to_frame`: here those with one value for each fit or size."""
        if isinstance(sizes := getattr(self, "sizes", None), np.ndarray):
            return [{"": sizes}], self._fields_of(sizes.shape)
        shape = np.shape(getattr(self, "n", 0))
        return self._origin.axes(shape, getattr(self, "groups", None)), self._fields_of(shape)

    def _fields_of(self, shape: tuple[int, ...]) -> dict[str, object]:
        """The numbers and words among the fields that have this shape or none."""
        fields: dict[str, object] = {}
        for name, value in self.to_dict().items():
            if isinstance(value, ConfidenceInterval):
                fields |= {f"{name}_low": value.low, f"{name}_high": value.high}
            elif name != "groups" and isinstance(value, np.ndarray | np.generic | Real | str):
                fields[name] = value
        return {
            name: value
            for name, value in fields.items()
            if getattr(value, "shape", ()) in (shape, ())
        }

    def __repr__(self) -> str:
        return f"{type(self).__name__}\n{_summary(self.to_dict())}"


def _summary(fields: dict[str, Any]) -> str:
    width = max(map(len, fields), default=0)
    lines = []
    for name, value in fields.items():
        if isinstance(value, dict):
            text = _summary(value).replace("\n  ", "\n").lstrip()
        elif isinstance(value, np.ndarray):
            text = np.array2string(value, precision=6, threshold=36)
        else:
            text = f"{value:.10g}" if isinstance(value, float) else str(value)
        lines.append(f"  {name:<{width}}  " + text.replace("\n", "\n" + " " * (width + 4)))
    return "\n".join(lines)
