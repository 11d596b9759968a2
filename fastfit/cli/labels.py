"""One label in several spellings, such as 1 and 1.0, is one group.

Labels are read and summed as they are written. Groups are joined at the end, when all spellings
are known, so tables and saved states of any age are treated alike.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from typing import TypeVar

import numpy as np

import fastfit
from fastfit.cli.reading.cells import GAPS, respell
from fastfit.inputs.labels.values import records

State = TypeVar("State", "fastfit.Moments", "fastfit.Scatter")

_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][+-]?\d{1,3})?", re.ASCII)
_PADDED = re.compile(r"-?0\d|.*\.\d*[1-9]0+$")
_TIME = re.compile(r"((?:\d{4}-\d\d-\d\d[T ]?)?(?:\d\d:\d\d(?::\d\d)?)?)(\.\d+)?(Z|[+-][\d:]+)?")


def joined(state: State) -> tuple[State, list[dict[str, str]]]:
    """`state` with one group for each meaning, and the `spellings` of each of its keys."""
    if (groups := state.groups) is None:
        return state, []
    respelled = [spellings(set(key.tolist())) for key in keys_of(groups)]
    if any(respelled):
        keys = [key.astype(str) for key in map(respell, keys_of(groups), respelled)]
        names = groups.dtype.names
        state = _regrouped(state, records(names, keys) if names else keys[0])
    return state, respelled


def keys_of(groups: np.ndarray) -> list[np.ndarray]:
    return [groups[name] for name in groups.dtype.names] if groups.dtype.names else [groups]


def spellings(labels: Collection[str]) -> dict[str, str]:
    """The shortest spelling of each label that has several."""
    if not all(isinstance(label, str) for label in labels) or "".join(labels).isdigit():
        return {}
    is_numeric = all(label in GAPS or _NUMBER.fullmatch(label) for label in labels)
    found: defaultdict[Hashable, list[str]] = defaultdict(list)
    for label in sorted(labels):
        found[_number(label) if is_numeric else _meaning(label)].append(label)
    return {label: min(same, key=len) for same in found.values() if len(same) > 1 for label in same}


def _number(label: str) -> Hashable:
    """Its value, unless zeros may be part of a name: 007 is not 7, nor version 3.10 3.1."""
    return label if label in GAPS or _PADDED.match(label) else Decimal(label)


def _meaning(label: str) -> Hashable:
    """The truth value or the time in ISO 8601 that a label spells, or else the label."""
    if label in ("true", "True", "TRUE", "false", "False", "FALSE"):
        return label.lower()
    if (parts := _TIME.fullmatch(label)) and parts[1]:
        has_day, fraction = "-" in parts[1], (parts[2] or "").rstrip("0.")
        with suppress(ValueError):
            time = datetime.fromisoformat(
                "2000-01-01T" * (not has_day) + parts[1] + (parts[3] or "")
            )
            return has_day, time.replace(tzinfo=time.tzinfo or UTC), fraction
    return label


def _regrouped(state: State, labels: np.ndarray) -> State:
    """`state` with these `labels` for its groups: the sum of states that have each label once."""
    parts: list[State] = []
    left = np.arange(len(labels))
    while len(left):
        groups, first = np.unique(labels[left], return_index=True)
        parts.append(state._some_groups(left[first], groups))
        left = np.delete(left, first)
    return sum(parts[1:], parts[0])
