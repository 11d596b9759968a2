"""A result's fields as a tidy table: a row for each place along some labelled axes."""

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import compress
from types import ModuleType
from typing import Any, Literal, NamedTuple

import numpy as np

from fastfit.pickles import versioned

Library = Literal["pandas", "polars", "pyarrow"]
Keys = Mapping[str, Sequence[object] | np.ndarray]  # the columns that label one axis


class _Instants(np.ndarray):
    """Labels that are times in UTC. NumPy's types have no place for a zone."""


@versioned
class Origin(NamedTuple):
    """What a result remembers of its input, in order to name the rows of its table."""

    library: Library | None = None
    members: tuple[str, ...] | None = None  # the names of a frame's columns that were a batch
    key: str | None = None  # the name of the column of labels
    zones: tuple[bool, ...] = ()  # for each key, whether its labels are times with a zone

    def axes(self, shape: tuple[int, ...], groups: np.ndarray | None) -> list[Keys]:
        """The keys of a batch. Its last axis is that of the groups, if there are any."""
        batch = shape if groups is None else shape[:-1]
        axes: list[Keys] = [
            {f"member_{k}" if len(batch) > 1 else "member": np.arange(length)}
            for k, length in enumerate(batch)
        ]
        if self.members is not None and math.prod(batch) == len(self.members) in batch:
            named = batch.index(len(self.members))  # any other axis was kept with a length of 1
            axes = [
                {"column": self.members} if k == named else {"": [0]} for k in range(len(batch))
            ]
        if groups is not None:
            names = groups.dtype.names
            keys = {n: groups[n] for n in names} if names else {self.key or "group": groups}
            axes.append(keys | {n: keys[n].view(_Instants) for n in compress(keys, self.zones)})
        return axes


def unused(name: str, taken: Collection[str]) -> str:
    """A user's name for a column, with underscores added where a field has it too."""
    return unused(f"{name}_", taken) if name in taken else name


def tidy(
    axes: Sequence[Keys], fields: Mapping[str, object], backend: Library | ModuleType | None
) -> Any:
    """A field's axes are the first of `axes`, and it repeats along the others."""
    import narwhals.stable.v2 as nw

    shape = tuple(len(next(iter(keys.values()))) for keys in axes)

    def column(values: object, before: int = 0) -> object:
        array = np.asarray(values)
        array = array.reshape(
            (1,) * before + array.shape + (1,) * (len(shape) - before - array.ndim)
        )
        flat = np.broadcast_to(array, shape).flatten()
        if flat.dtype.kind in "mM" and np.datetime_data(flat.dtype)[0] not in ("ms", "us", "ns"):
            flat = flat.astype(f"{flat.dtype.kind}8[ms]")  # a unit that every library has
        return flat.tolist() if flat.dtype.kind in "OS" else flat

    columns: dict[str, object] = {}
    zoned = []
    for position, keys in enumerate(axes):
        for name in filter(None, keys):
            columns[title := unused(name, {*fields, *columns})] = column(keys[name], position)
            zoned += [title] * isinstance(keys[name], _Instants)
    columns |= {name: column(values) for name, values in fields.items()}
    library = nw.Implementation.from_backend(backend or "pandas")
    if library is nw.Implementation.UNKNOWN:
        raise ValueError(f"backend must be 'pandas', 'polars' or 'pyarrow', not {backend!r}")
    frame = nw.from_dict(columns, backend=library)  # type: ignore[arg-type]
    return frame.with_columns(frame[n].dt.replace_time_zone("UTC") for n in zoned).to_native()
