"""What every result shares: it is immutable, prints a summary and turns into a dict."""

from collections.abc import Callable
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from fastfit.pickles import Fields, versioned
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


@versioned
class Result:
    """A read-only record. `_shown` names the fields of `to_dict()` and of the summary."""

    _shown: ClassVar[tuple[str, ...]] = ()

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
