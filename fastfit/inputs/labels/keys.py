"""Several keys as one label: a record with a field for each, sorted by the first, then the next."""

from collections.abc import Mapping, Sequence

import numpy as np

from fastfit.backends import Kernels
from fastfit.inputs.frames import is_table, named_columns
from fastfit.inputs.labels.codes import Codes, Estimate, encode_array
from fastfit.inputs.labels.values import records


def key_columns(by: object, title: str) -> Mapping[str, object] | None:
    """The columns of a frame, a tuple of columns or a structured array. None for one key."""
    if isinstance(by, np.ndarray):
        return {name: by[name] for name in by.dtype.names} if by.dtype.names else None
    if is_table(by):
        return named_columns(by, title)
    if not isinstance(by, tuple) or not by or isinstance(by[0], str | bytes):
        return None
    if not hasattr(by[0], "__len__"):
        return None
    names = [name_of(column) for column in by]
    if not all(names) or len(set(names)) < len(names):
        names = [f"f{k}" for k in range(len(by))]  # as NumPy numbers fields
    return dict(zip(map(str, names), by, strict=True))


def name_of(column: object) -> str | None:
    name = getattr(column, "name", None)
    return name if isinstance(name, str) and name else None


def combined(
    names: Sequence[str], keys: Sequence[Codes], kernels: Kernels, estimate: Estimate
) -> Codes:
    """The codes of the combinations. A row that lacks any key has no label."""
    keys = [key.sorted(kernels) for key in keys]
    places, fields = keys[0].places(), [keys[0].labels]
    missing = places < 0
    for key in keys[1:]:
        own, count = key.places(), max(len(key.labels), 1)
        missing |= own < 0
        pairs = encode_array((places * count + own)[~missing], "by", kernels, estimate)
        places[~missing] = pairs.places()
        first, second = np.divmod(pairs.labels, count)
        fields = [*(field[first] for field in fields), key.labels[second]]
    places[missing] = -1
    return Codes(places, 0, records(names, fields))
