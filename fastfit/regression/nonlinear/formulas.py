"""A model as the list of elementwise NumPy calls that it makes, if it makes no others.

Only such a model can be given many curves at once: x.max() or np.cumsum would mix them up, without
an error. So the model is run once on terms, which note each call and refuse everything else.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from fastfit.typing import Floats

_ELEMENTWISE = (np.where, np.clip, np.sinc, np.zeros_like, np.ones_like)  # beside the ufuncs
_REFUSED = np.empty((0, 0))  # a constant that no formula may hold


class Call(NamedTuple):
    function: Callable[..., Any]
    arguments: list[int]  # slots
    to: int
    freed: Sequence[int] = ()  # the slots that no later call reads


class Formula(NamedTuple):
    """The slots hold the predictors and parameters, and then constants and the calls' results."""

    slots: list[object]
    calls: list[Call]

    def __call__(self, inputs: Sequence[Floats]) -> Floats:
        """The value of the last call, for inputs that broadcast."""
        slots: list[Any] = [*inputs, *self.slots[len(inputs) :]]
        read = slots.__getitem__
        for function, arguments, to, freed in self.calls:
            slots[to] = function(*map(read, arguments))
            for k in freed:
                slots[k] = None
        return slots[to]  # type: ignore[no-any-return]

    def for_differences(self, predictors: int, p: int, sides: int) -> "Formula":
        """The same with less work, for parameters (1 + sides p, ...) that are one point, and then
        for each side that point with one parameter moved: a term skips those that it lacks."""
        slots, calls = list(self.slots), list[Call]()
        every = tuple(range(p))
        # The parameters that a slot depends on, and those whose moves it has rows for.
        needs: dict[int, tuple[int, ...]] = {predictors + j: (j,) for j in every}
        holds = dict.fromkeys(needs, every)

        def with_rows(slot: int, wanted: tuple[int, ...]) -> int:
            if (own := holds.get(slot, wanted)) == wanted:
                return slot
            rows = [0] + [
                1 + side * len(own) + own.index(j) if j in own else 0
                for side in range(sides)
                for j in wanted
            ]
            calls.append(Call(operator.methodcaller("take", np.array(rows), 0), [slot], len(slots)))
            slots.append(None)
            return len(slots) - 1

        for function, arguments, to, _ in self.calls:
            used = tuple(sorted({j for slot in arguments for j in needs.get(slot, ())}))
            calls.append(Call(function, [with_rows(slot, used) for slot in arguments], to))
            if used:
                needs[to] = holds[to] = used
        with_rows(to, every)
        last = {slot: k for k, call in enumerate(calls) for slot in call.arguments}
        freed = ([slot for slot in c.arguments if last[slot] == k] for k, c in enumerate(calls))
        return Formula(slots, [c._replace(freed=f) for c, f in zip(calls, freed, strict=True)])


class _Term(NDArrayOperatorsMixin):
    """Stands for a predictor, a parameter, or what was computed from them."""

    def __init__(self, formula: Formula, is_array: bool) -> None:
        self._formula, self._slot, self._is_array = formula, len(formula.slots), is_array
        formula.slots.append(None)

    def _called(self, function: Callable[..., Any], arguments: Sequence[Any]) -> "_Term":
        formula, slots, is_array = self._formula, [], False
        for one in arguments:
            if type(one) is not _Term or one._formula is not formula:
                formula.slots.append(one if type(one) in (int, float) else np.array(one))
            slots.append(one._slot if type(one) is _Term else len(formula.slots) - 1)
            is_array |= one._is_array if type(one) is _Term else np.ndim(one) > 0
        result = _Term(formula, is_array)
        formula.calls.append(Call(function, slots, result._slot))
        return result

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        (out,) = options.pop("out", (None,))
        if options or method != "__call__" or ufunc.signature or ufunc.nout > 1:
            self._refuse()
        result = self._called(ufunc, inputs)
        if out is not None and type(out) is not _Term:
            self._refuse()
        if out is None or not out._is_array:  # k *= 2 makes a new number, but changes an array
            return result
        out._slot = result._slot
        return out

    def __array_function__(self, function: Any, _: Any, inputs: Any, options: Any) -> "_Term":
        if options or function not in _ELEMENTWISE or (function is np.where and len(inputs) < 3):
            self._refuse()
        return self._called(function, inputs)

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        self._formula.slots.append(_REFUSED)  # in case that the model catches the error
        raise TypeError("this is not elementwise")

    __array__ = __bool__ = __float__ = __index__ = __iter__ = __getattr__ = _refuse

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """What it stands for, so that `isinstance` takes the branch that it does for numbers."""
        return np.ndarray if self._is_array else np.float64


class _Predictors:
    """Not a tuple, for which 2 * x means something else than for an array."""

    def __init__(self, terms: list[_Term]) -> None:
        self._terms = terms

    def __getitem__(self, index: int) -> _Term:
        return self._terms[operator.index(index)]

    def __array__(self, *_: object, **__: object) -> NoReturn:
        self._terms[0]._refuse()


def traced(
    model: Callable[..., Any], predictors: int | None, p: int, x: Floats | None = None
) -> Formula | None:
    """The formula of the predictors (None for a 1-D x) and p parameters, if there is one.

    With an x that all curves share, the model may do with that what it likes.
    """
    formula = Formula([], [])
    terms = [_Term(formula, is_array) for is_array in [True] * (predictors or 1) + [False] * p]
    stand_in = _Predictors(terms[:predictors]) if predictors else terms[0]
    try:
        result = model(stand_in if x is None else x, *terms[-p:])
    except Exception:  # it is then called on numbers, where a real fault shows
        return None
    shapes = ((), () if x is None else x.shape[-1:])
    if type(result) is not _Term or any(
        getattr(c, "shape", ()) not in shapes for c in formula.slots
    ):
        return None
    calls = [call for call in formula.calls if call.to <= result._slot]
    return Formula(formula.slots, calls) if calls else None
