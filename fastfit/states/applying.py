"""Apply a fitted map to new rows, chunk by chunk."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastfit.inputs.tables import Names, Table, as_table, frame_slabs
from fastfit.inputs.tiling import Tile, expanded, tiles
from fastfit.kernels import parallel_map, select
from fastfit.kernels.contract.matrices import padded, project_scratch
from fastfit.states.scatter_sums import quietly

_SHORT_TASK, _LONG_TASK = 1 << 18, 1 << 20  # values read and written
_LARGEST_FOR_KERNEL = 1 << 18  # entries of a map; BLAS is faster for more

# finish(scores (b, rows, k), out (b, rows, width), own), where own(array) gives the chunk's part
# (b, ...) of an array over the model's batch.
Finish = Callable[[np.ndarray, np.ndarray, Callable[[np.ndarray], np.ndarray]], object]


class Map(NamedTuple):
    """rows -> (rows - centre) @ axes + offsets, for one model or a batch of them."""

    centres: np.ndarray  # (*batch, 2, p): high and low parts
    axes: np.ndarray  # (*batch, p, k)
    names: Names = None
    nan_policy: str = "raise"
    title: str = "X"
    offsets: np.ndarray | None = None  # (*batch, k)

    def __call__(
        self, X: Any, finish: Finish | None = None, width: int = 0, dtype: Any = np.float64
    ) -> np.ndarray:
        """The scores (..., n, k), or what `finish` makes of them. A 1-D X is one row."""
        if slabs := frame_slabs(X):
            from fastfit.inputs.slabs import rows_of

            whole = np.empty((*self.axes.shape[:-2], len(X), width or self.axes.shape[-1]), dtype)
            for rows in slabs:
                table = as_table(rows_of(X, rows), nan_policy=self.nan_policy, title=self.title)
                table = table._replace(first_row=rows.start)
                whole[..., rows, :] = self.on_table(table, finish, width, dtype)
            return whole
        if isinstance(X, list | tuple) and X and np.ndim(X[0]) == 0:
            X = np.asarray(X)
        single = isinstance(X, np.ndarray) and X.ndim == 1
        table = as_table(X[None] if single else X, nan_policy=self.nan_policy, title=self.title)
        out = self.on_table(table, finish, width, dtype)
        return out[..., 0, :] if single else out

    @quietly
    def on_table(
        self, table: Table, finish: Finish | None = None, width: int = 0, dtype: Any = np.float64
    ) -> np.ndarray:
        own_batch, (p, k) = self.axes.shape[:-2], self.axes.shape[-2:]
        table = table.matched(self.names, p)
        table = table.broadcast(_common_batch(table, own_batch))
        batch, n, width = table.batch, table.n, width or k
        out = np.empty((*batch, n, width), dtype)
        values = math.prod(batch) * n * (padded(p) + k)
        kernels, by_blas = select(out.size // width * p), p * padded(k) > _LARGEST_FOR_KERNEL

        def task(tile: Tile) -> None:
            members, rows = tile.part[:-1], tile.part[-1]
            block, target = table.members(members), out[tile.part]

            def own(array: np.ndarray) -> np.ndarray:
                inner = array.shape[len(own_batch) :]
                return expanded(np.asarray(array), batch + inner)[members].reshape(-1, *inner)  # type: ignore[no-any-return]

            target = target.reshape(-1, *target.shape[-2:])
            scores = target if finish is None else np.empty((*target.shape[:2], k))
            x, centres = _centred_integers(block, rows, own(self.centres))
            axes = own(self.axes)
            offsets = np.zeros((len(x), k)) if self.offsets is None else own(self.offsets)
            if by_blas:
                deviations = x - centres[:, :1]
                deviations -= centres[:, 1:]
                finite = int(np.isfinite(np.matmul(deviations, axes, out=scores)).all())
                scores += offsets[:, None]
            else:
                finite = kernels.project(x, centres, axes, offsets, scores, project_scratch(p, k))
            masked = block.masked(rows)
            if not finite:
                _mark_missing(block, rows, x, masked, scores)
            if masked is not None:
                scores[masked] = np.nan
            if finish is not None:
                finish(scores, target, own)

        if out.size:
            most = _LONG_TASK if by_blas else min(max(values // 4, _SHORT_TASK), _LONG_TASK)
            parts = list(tiles((*batch, n), max(1, most // (padded(p) + k))))
            list(map(task, parts)) if by_blas else parallel_map(task, parts)
        return out


def _common_batch(table: Table, batch: tuple[int, ...]) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(table.batch, batch) if batch else table.batch
    except ValueError:
        raise ValueError(
            f"{table.title} has the batch shape {table.batch}, which does not broadcast with the "
            f"fit's {batch}: pass rows for each member, or one table for all"
        ) from None


def _centred_integers(table: Table, rows: slice, centres: np.ndarray) -> tuple[Any, Any]:
    """The values and their centres; the high part comes off integers before they are rounded."""
    if table.needs_anchor(centres) is None:
        return table.values(rows).joined(), centres
    return table.values(rows, centres[:, :1]).joined(), centres * [[0], [1]]


def _mark_missing(
    table: Table, rows: slice, x: np.ndarray, masked: np.ndarray | None, scores: np.ndarray
) -> None:
    """Refuse the rows that are not finite, or give them NaN."""
    bad = ~np.isfinite(x)
    if masked is not None:
        bad[masked] = False
    if table.nan_policy == "raise" and bad.any():
        member, row, column = np.unravel_index(bad.argmax(), bad.shape)
        table.refuse(x[member, row, column], int(row + (rows.start or 0)), int(column))
    scores[bad.any(axis=-1)] = np.nan
