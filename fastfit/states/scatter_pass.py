"""A pass over a Source: its chunks become states, which merge."""

import math
from collections.abc import Callable
from functools import partial, reduce
from itertools import groupby
from typing import TypeVar

import numpy as np

from fastfit.backends import Kernels, parallel_fold, parallel_map, select, split
from fastfit.inputs.columns import Column
from fastfit.inputs.source import Place, Source
from fastfit.kernels.constants import PANEL_ROWS, padded
from fastfit.states.scatter_chunks import careful_state, fast_state
from fastfit.states.scatter_matrices import STREAM_RESOLUTION, check_size, resolves
from fastfit.states.scatter_refining import refined
from fastfit.states.scatter_state import ScatterState, concatenated, merge

Value = TypeVar("Value")

# The values in a chunk.
_SHORTEST = 1 << 19  # that outweigh a task and a merge
_COPIED = 1 << 19  # that are converted within the cache
_IN_PLACE = 1 << 22  # that are read where they lie, and yet let Ctrl-C through
_MERGE_ROWS = 8192  # rows whose products outweigh the merge of two matrices of any size
_MANY_GROUPS = 1 << 24  # entries of matrices, were each row a group, that call for a count first
_NARROW = 32  # columns whose p by p matrix is cheap for any number of rows


def accumulate(source: Source, *, factored: bool = False, pooled: bool = False) -> ScatterState:
    """One pass over all members, for sums of products or, without squaring, triangular factors.

    If `pooled`, the groups share one matrix. Groups without any row are left out.
    """
    members, p, labels, kernels = (
        math.prod(source.batch),
        source.p,
        source.labels,
        kernels_for(source),
    )
    many = not pooled and members * source.n * p * p > _MANY_GROUPS
    check_size(members, labels.estimate() if labels and many else 1, p)
    task = partial(accumulate_at, source, kernels=kernels, factored=factored, pooled=pooled)
    parts = map_members(source, task, sorts=factored or not pooled)
    return _without_empty_groups(concatenated(parts))


def accumulate_at(
    source: Source,
    places: list[Place],
    kernels: Kernels,
    factored: bool = False,
    pooled: bool = False,
) -> ScatterState:
    """The state of the members that `map_members` has handed to a task."""

    def task(place: Place) -> ScatterState:
        if state := fast_state(source.chunk(place), kernels, factored, pooled):
            return state
        members, start = place.flat.stop - place.flat.start, place.rows.start
        cuts = split(place.rows.stop - start, max(_COPIED // (members * source.p), 8 * source.p))
        parts = (place._replace(rows=slice(start + cut.start, start + cut.stop)) for cut in cuts)
        return reduce(
            merge, (careful_state(source.chunk(part), kernels, factored, pooled) for part in parts)
        )

    return parallel_fold(task, places, merge)


def map_members(
    source: Source, task: Callable[[list[Place]], Value], sorts: bool = True
) -> list[Value]:
    """task(places) for some members at a time, in C order; the places cover their rows.

    Short members run in parallel. A long one has a task of its own, which shares out its rows.
    `sorts` tells whether rows with labels will be copied group by group.
    """
    places = source.places(*_chunk_size(source, sorts), PANEL_ROWS)
    tasks = [list(own) for _, own in groupby(places, lambda place: place.flat)]
    return parallel_map(task, tasks) if len(tasks) == len(places) else list(map(task, tasks))


def _chunk_size(source: Source, sorts: bool) -> tuple[int, int]:
    """Members and rows: four chunks where there is work for them, each outweighing its merge."""
    p, first = source.p, source.columns[0]
    width = padded(p) if source.batch else p  # a long member's narrow rows are folded
    height = source.n + p  # a member's matrix takes room too
    rows, values = _SHORTEST // width, math.prod(source.batch) * height * width
    if values > _SHORTEST:
        in_place = all(
            isinstance(first, Column) and isinstance(column, Column) and column.is_real
            and (len(source.columns) <= 2 or column.values.dtype == first.values.dtype)
            for column in source.columns
        )  # fmt: skip
        has_copies = source.batch or source.labels or source.weights or source.frequencies
        longest = _IN_PLACE // 2 if has_copies else _IN_PLACE
        if source.labels:  # a copy of the rows takes four times the room of the groups' sums
            room = 4 * source.labels.estimate() * p * (p + 2)
            longest = min(max(2 * _COPIED if sorts else longest, room), _IN_PLACE)
        if not in_place:  # each column of a frame adds to the cost of a chunk
            longest = _COPIED if len(source.columns) <= 2 else 2 * _COPIED
        rows = max(rows, min(values // 4, longest) // width, min(8 * width, _MERGE_ROWS))
    return 1 + rows // height, rows


def summarise(
    source: Source, *, pooled: bool = False, resolution: float = STREAM_RESOLUTION
) -> ScatterState:
    """The cheapest state that resolves the rows: those themselves, products, or else factors."""
    if is_wide(source):
        return centred_rows(source, pooled)
    state = accumulate(source, pooled=pooled)
    return state if resolves(state.matrices, resolution) else second_pass(source, state, resolution)


def second_pass(
    source: Source, products: ScatterState, resolution: float = STREAM_RESOLUTION
) -> ScatterState:
    """The factors of a source whose products do not resolve it."""
    state = refined(source, products, resolution)
    return state or accumulate(source, factored=True, pooled=products.pooled)


def centred_rows(source: Source, pooled: bool = False) -> ScatterState:
    """The state of wide data, whose short factor is a copy of the rows minus their means."""
    state = careful_state(source.chunk(), kernels_for(source), True, pooled, short=True)
    return _without_empty_groups(state)


def is_wide(source: Source, more_rows: int = 0) -> bool:
    """Whether the rows, with so many more, take less room than a p by p matrix."""
    return source.p > max(source.n + more_rows, _NARROW) and all(source.shape)


def kernels_for(source: Source) -> Kernels:
    return select(math.prod(source.shape) * source.p)


def _without_empty_groups(state: ScatterState) -> ScatterState:
    if state.groups is None or (present := state.counts.any(axis=0)).all():
        return state
    return state.picked(groups=np.flatnonzero(present))


def gaps(source: Source) -> frozenset[str]:
    """The names of the columns that hold NaN, if the policy omits their rows."""
    found, rows = set[str](), max(_COPIED // source.p, 1)
    places = source.places(max(rows // max(source.n, 1), 1), rows)
    for place in places if source.nan_policy == "omit" else ():
        for title, first, column in source.chunk(place).titled():
            flags = np.isnan(column.reals())
            for j in np.flatnonzero(flags.any(axis=tuple(range(len(source.shape))))) + first:
                name = repr(source.names[j]) if source.names and j < len(source.names) else str(j)
                is_table = title == source.titles[0] and source.axes is None
                found.add(f"column {name}" if is_table else title)
    return frozenset(found)


def refuse_gaps(names: frozenset[str]) -> None:
    """Raise the error for a table that has no row left, if its `gaps` are the cause."""
    if names:
        listed = sorted(names, key=lambda name: (len(name), name))
        raise ValueError(
            f"nan_policy='omit' left no row, as each has a gap in {', '.join(listed[:10])}"
            f"{' or another' * (len(listed) > 10)}: drop the columns with most gaps, or fill them"
        )
