"""Values pair up by position, so pandas and xarray objects must agree on their labels."""

from collections.abc import Hashable, Iterator, Mapping
from itertools import combinations
from typing import Any, NamedTuple

from fastfit.inputs.frames import column_names, is_a, is_table


class _Axis(NamedTuple):
    title: str  # of the argument
    position: int  # among the axes of all arguments
    dimension: Hashable | None  # xarray's name for it
    labels: Any  # a pandas index, a list of the names of a frame's columns, or None


def check_aligned(given: Mapping[str, tuple[object, int]], skip: int | None = None) -> None:
    """Refuse arguments whose labels disagree. Each comes with the position of its first axis.

    The axes at the position `skip` are not paired up.
    """
    axes = [axis for title, (value, first) in given.items() for axis in _axes(title, value, first)]
    for a, b in combinations(axes, 2):
        if a.position != b.position:
            if a.dimension is not None and a.dimension == b.dimension:
                raise ValueError(
                    f"{a.title} and {b.title} have the dimension {a.dimension!r} on different "
                    "axes: transpose or align them, or pass .to_numpy() to pair them by position"
                )
        elif a.position != skip and _disagree(a, b):
            raise ValueError(
                f"{a.title} and {b.title} have different labels, or the same in another order: "
                "align them to pair equal labels, or pass .to_numpy() to pair them by position"
            )


def _axes(title: str, value: Any, first: int) -> Iterator[_Axis]:
    if isinstance(value, tuple) and value and hasattr(value[0], "shape"):  # several keys
        for key in value:
            yield from _axes(title, key, first)
    elif is_a(value, "pandas", "Series", "DataFrame"):
        yield _Axis(title, first, None, value.index)
    elif is_a(value, "xarray", "DataArray"):
        for k, dimension in enumerate(value.dims):
            yield _Axis(title, first + k, dimension, value.indexes.get(dimension))
    if is_table(value):
        yield _Axis(title, first + 1, None, column_names(value))


def _disagree(a: _Axis, b: _Axis) -> bool:
    if a.labels is None or b.labels is None or len(a.labels) != len(b.labels):
        return False
    if list in (type(a.labels), type(b.labels)):
        # Columns of other names are other variables, side by side.
        return list(a.labels) != list(b.labels) and set(a.labels) == set(b.labels)
    return not (  # indexes of two types may hold the same labels
        a.labels.equals(b.labels) or a.labels.astype(object).equals(b.labels.astype(object))
    )
