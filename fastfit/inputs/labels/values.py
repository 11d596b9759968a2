"""Arrays of distinct labels: made from Python objects, joined and stored, and never changed.

Text and bytes have NumPy's fixed width, unless that would lose a final NUL or pad many labels to
the length of a few very long ones. Then they stay Python objects.
"""

import datetime
from collections import ChainMap
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from itertools import pairwise
from numbers import Integral, Number
from types import UnionType
from typing import Any

import numpy as np

from fastfit.inputs.columns import as_column
from fastfit.inputs.objects import is_missing

# For each key, whether its labels are times with a zone. Empty while that is unknown.
Zones = tuple[bool, ...]

_KINDS = {
    **dict.fromkeys("iuf", "numbers"),
    **{"b": "booleans", "U": "text", "S": "bytes", "M": "dates", "m": "durations"},
}
_TYPES: dict[str, type | UnionType] = {  # in this order: a bool and a timedelta64 are numbers too
    "text": str,
    "bytes": bytes,
    "booleans": bool | np.bool_,
    "dates": datetime.date | np.datetime64,
    "durations": datetime.timedelta | np.timedelta64,
    "numbers": Number,
}


def common_zones(a: Zones, b: Zones) -> Zones:
    """Those of two sets of labels that are to be joined. The labels themselves show no zone."""
    if len(a) == len(b) and a != b:
        raise ValueError(
            "cannot join groups labelled with and without a time zone: give all of them one"
        )
    return a or b


def join_labels(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The sorted union of two sorted sets of labels, and the place of each set's labels in it."""
    if not len(a) or not len(b):
        return a if len(a) else b, np.arange(len(a)), np.arange(len(b))
    if a.dtype.names or b.dtype.names:
        return _join_records(a, b)
    a, b = _of_one_type(a, b)
    if np.array_equal(a, b):
        return a, np.arange(len(a)), np.arange(len(a))
    if 16 * len(b) < len(a):  # a small chunk of a long stream seldom brings a new label
        places = np.searchsorted(a, b).clip(max=len(a) - 1)
        if np.array_equal(a[places], b):
            return a, np.arange(len(a)), places
    both = np.concatenate([a, b])
    order = np.argsort(both, kind="stable")  # merges the two runs in linear time
    both = both[order]
    is_new = np.concatenate([[True], both[1:] != both[:-1]])
    places = np.empty_like(order)
    places[order] = np.cumsum(is_new) - 1
    return both[is_new], places[: len(a)], places[len(a) :]


def _join_records(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Key by key, in the order of the fields. NumPy's own names for those agree with any."""
    if a.dtype == b.dtype and np.array_equal(a, b):
        return a, np.arange(len(a)), np.arange(len(a))
    ours, theirs = a.dtype.names or (), b.dtype.names or ()
    if len(ours) != len(theirs) or (ours != theirs and "f0" not in (ours[0], theirs[0])):
        found = " and by ".join(", ".join(names) or "one key" for names in (ours, theirs))
        raise ValueError(f"cannot join groups by {found}: give the same keys in the same order")
    places, fields = np.zeros(len(a) + len(b), np.int64), list[np.ndarray]()
    for one, other in zip(ours, theirs, strict=True):
        (mine, in_a), (yours, in_b) = np.unique_inverse(a[one]), np.unique_inverse(b[other])
        union, of_a, of_b = join_labels(mine, yours)
        pairs, places = np.unique_inverse(places * len(union) + np.append(of_a[in_a], of_b[in_b]))
        fields = [*(field[pairs // len(union)] for field in fields), union[pairs % len(union)]]
    return records(ours, fields), places[: len(a)], places[len(a) :]


def records(names: Sequence[str], fields: Sequence[np.ndarray]) -> np.ndarray:
    """A structured array."""
    named = dict(zip(names, fields, strict=True))
    labels = np.empty(len(fields[0]), [(name, field.dtype) for name, field in named.items()])
    for name, field in named.items():
        labels[name] = field
    return labels


def argsort_labels(labels: np.ndarray) -> np.ndarray:
    """np.argsort of distinct labels. Much text is sorted as integers, several times faster."""
    if labels.dtype.kind not in "US" or len(labels) < 2048 or labels.itemsize > 256:
        return labels.argsort()
    letters = labels.astype(labels.dtype.newbyteorder(">"))[:, None].view(np.uint8)
    letters = letters[:, (letters != letters[0]).any(axis=0)]
    padded = np.zeros((len(labels), -(-letters.shape[1] // 8) * 8), np.uint8)
    padded[:, : letters.shape[1]] = letters
    words = padded.view(">u8").T.astype(np.uint64)
    return words[0].argsort() if len(words) == 1 else np.lexsort(words[::-1])


def text_labels(items: Sequence[str] | Sequence[bytes]) -> np.ndarray:
    """Text or bytes as an array."""
    lengths = np.fromiter(map(len, items), np.int64, len(items))
    if _pads_little(len(items), longest := int(lengths.max(initial=1)), lengths.sum):
        kind = "S" if items and isinstance(items[0], bytes) else "U"
        fixed = np.array(items, f"{kind}{longest}")
        if np.array_equal(np.strings.str_len(fixed), lengths):
            return fixed
    return np.array(items, object)


def plain_labels(items: list[Any], name: str) -> tuple[np.ndarray, np.ndarray]:
    """Distinct Python objects as an array, and the place of each in it; -1 for a missing label."""
    if set(map(type, items)) == {str}:
        return np.arange(len(items)), text_labels(items)
    present = [k for k, item in enumerate(items) if not is_missing(item)]
    items, places = [items[k] for k in present], np.full(len(items), -1)
    kind = refuse_mixed(items, name)
    if kind in ("dates", "durations"):  # unequal objects may be one instant
        times = as_column(np.array(items, object), name, dates=True).values
        labels, places[present] = np.unique(times, return_inverse=True)
        return places, labels
    places[present] = np.arange(len(items))
    if kind == "numbers":
        return places, _numbers(items, name)
    if kind == "text":
        items = [str.__str__(item) for item in items]  # str() gives an enum member's name
    return places, np.array(items, bool) if kind == "booleans" else text_labels(items)


def refuse_mixed(items: Collection[object], name: str) -> str | None:
    """The one kind of labels that some Python objects are, if any is not missing."""
    examples = {}
    for type_ in set(map(type, items)):
        present = (item for item in items if type(item) is type_ and not is_missing(item))
        if (example := next(present, None)) is not None:
            examples[_kind_of_type(type_)] = example
    if "" in examples:
        raise TypeError(
            f"{name} must hold numbers, text, booleans or dates, not {examples['']!r:.60}: "
            "convert the labels to text first"
        )
    if len(examples) > 1:
        found = " and ".join(f"{kind} ({examples[kind]!r:.60})" for kind in sorted(examples))
        raise TypeError(f"{name} mixes {found}: convert the labels to one type first")
    return next(iter(examples), None)


def pack_labels(labels: np.ndarray, key: str) -> dict[str, np.ndarray]:
    """Labels as arrays that np.savez stores without pickle, under names that start with `key`."""
    if names := labels.dtype.names:
        fields = (pack_labels(labels[name], f"{key}_{k}") for k, name in enumerate(names))
        return {f"{key}_names": np.array(names)} | dict(ChainMap(*fields))
    if labels.dtype.kind != "O":
        return {key: labels}
    kind = _kind(labels)
    items = [item if kind == "bytes" else item.encode(errors="surrogatepass") for item in labels]
    return {
        f"{key}_{kind}": np.frombuffer(b"".join(items), np.uint8),
        f"{key}_ends": np.cumsum([0, *map(len, items)]),
    }


def unpack_labels(arrays: Mapping[str, np.ndarray], key: str) -> np.ndarray | None:
    """The labels that pack_labels put among the arrays, if any."""
    if f"{key}_names" in arrays:
        names = arrays[f"{key}_names"].tolist()
        fields = (unpack_labels(arrays, f"{key}_{k}") for k in range(len(names)))
        return records(names, [field for field in fields if field is not None])
    if f"{key}_ends" not in arrays:
        return arrays.get(key)
    is_text = f"{key}_text" in arrays
    joined = arrays[f"{key}_text" if is_text else f"{key}_bytes"].tobytes()
    items = [joined[start:end] for start, end in pairwise(arrays[f"{key}_ends"].tolist())]
    return np.array([i.decode(errors="surrogatepass") for i in items] if is_text else items, object)


def _pads_little(count: int, longest: int, total: Callable[[], np.integer]) -> bool:
    return count * longest <= max(1 << 20, 64 * count) or count * longest <= 4 * total()


@cache
def _kind_of_type(type_: type) -> str:
    if issubclass(type_, complex | np.complexfloating):
        return ""
    return next((kind for kind, base in _TYPES.items() if issubclass(type_, base)), "")


def _kind(labels: np.ndarray) -> str:
    if labels.dtype.kind == "O":
        return "bytes" if len(labels) and isinstance(labels[0], bytes) else "text"
    return _KINDS[labels.dtype.kind]


def _numbers(items: list[Any], name: str) -> np.ndarray:
    """The first type that keeps the numbers apart and as they print."""
    from decimal import Decimal

    items = [item.item() if isinstance(item, np.generic) else item for item in items]
    whole = all(isinstance(item, Integral) for item in items)
    for dtype in (np.int64, np.uint64, np.float64) if whole else (np.float64, np.int64, np.uint64):
        try:
            labels = np.array(items, dtype)
        except OverflowError:
            continue
        pairs = zip(labels.tolist(), items, strict=True)
        kept = all(
            new == old or (isinstance(old, Decimal) and old == Decimal(repr(new)))
            for new, old in pairs
        )
        if kept and len(set(labels.tolist())) == len(items):
            return labels
    raise ValueError(
        f"{name} holds numbers from {min(items)} to {max(items)} that no 64-bit type holds "
        "exactly: convert the labels to text first"
    )


def _of_one_type(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if _kind(a) != _kind(b):
        raise TypeError(
            f"cannot join groups labelled with {_kind(a)} ({a[0]!s:.60}) and with {_kind(b)} "
            f"({b[0]!s:.60}): convert the labels to one type first"
        )
    if _kind(a) in ("text", "bytes"):
        dtype = np.result_type(a, b)
        longest = dtype.itemsize // (4 if dtype.kind == "U" else 1)
        if a.dtype != b.dtype and dtype.kind != "O":
            lengths = np.strings.str_len
            if not _pads_little(
                len(a) + len(b), longest, lambda: lengths(a).sum() + lengths(b).sum()
            ):
                dtype = np.dtype(object)
        return a.astype(dtype, copy=False), b.astype(dtype, copy=False)
    if a.dtype == b.dtype:
        return a, b
    kinds = {a.dtype.kind, b.dtype.kind}
    promoted = [] if kinds == {"i", "u"} else [np.result_type(a, b)]  # NumPy's would be float64
    others = [a.dtype, b.dtype] if kinds <= {"m", "M"} else [np.dtype("i8"), np.dtype("u8")]
    for dtype in promoted + others:
        if _survives(a, dtype) and _survives(b, dtype):
            return a.astype(dtype), b.astype(dtype)
    raise ValueError(
        f"cannot join groups labelled with {a.dtype} ({a[0]} to {a[-1]}) and with {b.dtype} "
        f"({b[0]} to {b[-1]}), as no type holds both exactly: convert the labels to text first"
    )


def _survives(labels: np.ndarray, dtype: np.dtype) -> bool:
    """Whether sorted labels keep their values as `dtype`."""
    try:
        with np.errstate(all="ignore"):
            cast = labels.astype(dtype)
            returns = np.array_equal(cast.astype(labels.dtype), labels)
    except OverflowError:
        return False
    # A number that wraps around comes back too. Python compares the ends exactly.
    return returns and (dtype.kind in "mM" or cast[[0, -1]].tolist() == labels[[0, -1]].tolist())
