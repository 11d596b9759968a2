"""Apply a fitted map to new rows, chunk by chunk."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastfit.backends import Kernels, parallel_map, select
from fastfit.inputs.rows import Names, Table
from fastfit.inputs.tables import as_table, frame_slabs
from fastfit.inputs.tiling import Tile, expanded, tiles
from fastfit.kernels.constants import padded, project_scratch
from fastfit.states.scatter_sums import quietly

_SHORT_TASK, _LONG_TASK = 1 << 18, 1 << 20  # values read and written
_LARGEST_FOR_KERNEL = 1 << 18  # entries of a map; BLAS is faster for more
_HEADROOM = 512  # bits by which a row is scaled down when its sums overflow


class Map(NamedTuple):
    """rows -> (rows - centre) / 2**exponents @ axes + offsets, for one model or a batch of them."""

    centres: np.ndarray  # (*batch, 2, p): high and low parts
    axes: np.ndarray  # (*batch, p, k)
    names: Names = None
    nan_policy: str = "raise"
    title: str = "X"
    offsets: np.ndarray | None = None  # (*batch, k)
    exponents: np.ndarray | None = None  # (*batch, p)
    bounded: bool = False  # a score that float64 cannot hold is an error, not infinity

    def __call__(self, X: Any) -> np.ndarray:
        """The scores (..., n, k). A 1-D X is one row."""
        return self.fill(X, Piece.scores, self.axes.shape[-1], [np.float64])[0]

    def fill(
        self, X: Any, task: Callable[..., object], width: int, dtypes: Sequence[Any]
    ) -> list[np.ndarray]:
        """An array (..., n, width) of each type, which task(piece, *parts) writes part by part."""
        options: dict[str, Any] = {"nan_policy": self.nan_policy, "title": self.title}
        if slabs := frame_slabs(X):
            from fastfit.inputs.slabs import rows_of

            outs = [np.empty((*self.axes.shape[:-2], len(X), width), dtype) for dtype in dtypes]
            for rows in slabs:
                table = as_table(rows_of(X, rows), **options)._replace(first_row=rows.start)
                self._run(self._fitted(table), task, [out[..., rows, :] for out in outs])
            return outs
        if isinstance(X, list | tuple) and X and np.ndim(X[0]) == 0:
            X = np.asarray(X)
        single = len(getattr(X, "shape", ())) == 1
        if single and not isinstance(X, np.ndarray):
            raise ValueError(
                f"{self.title} is a {type(X).__name__}, which may be a row or a column: pass a "
                f"frame, such as frame.iloc[[i]] for one row, or np.asarray({self.title}) as a row"
            )
        table = self._fitted(as_table(X[None] if single else X, **options))
        outs = [np.empty((*table.batch, table.n, width), dtype) for dtype in dtypes]
        self._run(table, task, outs)
        return [out[..., 0, :] for out in outs] if single else outs

    def _fitted(self, table: Table) -> Table:
        """With the model's columns, and a batch that covers the model's."""
        table, batch = table.matched(self.names, self.axes.shape[-2]), self.axes.shape[:-2]
        try:
            common = np.broadcast_shapes(table.batch, batch) if batch else table.batch
        except ValueError:
            raise ValueError(
                f"{table.title} has the batch shape {table.batch}, which does not broadcast with "
                f"the fit's {batch}: pass rows for each member, or one table for all"
            ) from None
        return table.broadcast(common)

    @property
    def needs_blas(self) -> bool:
        return bool(self.axes.shape[-2] * padded(self.axes.shape[-1]) > _LARGEST_FOR_KERNEL)

    @quietly
    def _run(self, table: Table, task: Callable[..., object], outs: list[np.ndarray]) -> None:
        (p, k), shape = self.axes.shape[-2:], outs[0].shape[:-1]
        kernels, rows = select(math.prod(shape) * p), math.prod(shape)

        def run(tile: Tile) -> None:
            parts = (out[tile.part] for out in outs)
            piece = Piece(self, table, tile.part, kernels)
            task(piece, *(part.reshape(-1, *part.shape[-2:]) for part in parts))

        if outs[0].size:
            most = min(max(rows * (padded(p) + k) // 4, _SHORT_TASK), _LONG_TASK)
            most = _LONG_TASK if self.needs_blas else most
            parts = list(tiles(shape, max(1, most // (padded(p) + k))))
            list(map(run, parts)) if self.needs_blas else parallel_map(run, parts)


class Piece:
    """Some rows of b members, to be mapped."""

    def __init__(self, model: Map, table: Table, part: tuple[Any, ...], kernels: Kernels) -> None:
        self.kernels, self._model, self._batch = kernels, model, table.batch
        self._members, self._rows = part[:-1], part[-1]
        self._table = table.members(self._members)

    def own(self, array: np.ndarray) -> np.ndarray:
        """Its part (b, ...) of an array over the model's batch."""
        inner = array.shape[self._model.axes.ndim - 2 :]
        whole: np.ndarray = expanded(
            np.asarray(array), self._batch + inner
        )  # it may be a memory map
        return whole[self._members].reshape(-1, *inner)  # type: ignore[no-any-return]

    def scores(self, out: np.ndarray | None = None, model: Map | None = None) -> np.ndarray:
        """(b, rows, k), by its own model or one of the same shape. NaN for missing rows."""
        model, table = model or self._model, self._table
        centres, axes = self.own(model.centres), self.own(model.axes)
        if table.needs_anchor(centres) is None:
            x = table.values(self._rows).joined()
        else:  # the high part comes off integers before they are rounded
            x, centres = table.values(self._rows, centres[:, :1]).joined(), centres * [[0], [1]]
        out = np.empty((*x.shape[:2], axes.shape[-1])) if out is None else out
        powers: Any = None if model.exponents is None else self.own(model.exponents)[:, None]
        offsets = np.zeros(out.shape[::2]) if model.offsets is None else self.own(model.offsets)
        masked = table.masked(self._rows)
        if not self._project(x, centres, powers, axes, offsets, out):
            missing = self._missing(x, masked)
            lost = ~np.isfinite(out) & ~missing[..., None] & np.isfinite(axes).all(axis=1)[:, None]
            if lost.any():
                small, powers = np.empty(out.shape), _HEADROOM + (0 if powers is None else powers)
                self._project(x, centres, powers, axes, np.zeros(offsets.shape), small)
                again = np.ldexp(small, _HEADROOM)
                if model.bounded:
                    self.refuse((lost & ~np.isfinite(again)).any(axis=-1))
                np.add(again, offsets[:, None], out=out, where=lost)
            masked = missing
        if masked is not None:
            out[masked] = np.nan
        return out

    def _project(
        self, x: np.ndarray, centres: np.ndarray, powers: Any, axes: np.ndarray,
        offsets: np.ndarray, out: np.ndarray,
    ) -> bool:  # fmt: skip
        """Returns whether the product is finite."""
        if powers is not None:
            x, centres = np.ldexp(x, -powers, dtype=np.float64), np.ldexp(centres, -powers)
        if not self._model.needs_blas:
            scratch = project_scratch(*axes.shape[1:])
            return bool(self.kernels.project(x, centres, axes, offsets, out, scratch))
        deviations = x - centres[:, :1]
        deviations -= centres[:, 1:]
        finite = np.isfinite(np.matmul(deviations, axes, out=out)).all()
        out += offsets[:, None]
        return bool(finite)

    def _missing(self, x: np.ndarray, masked: np.ndarray | None) -> np.ndarray:
        """The rows (b, rows) that are masked, or not finite if the policy allows that."""
        bad = ~np.isfinite(x)
        if masked is not None:
            bad[masked] = False
        if self._table.nan_policy == "raise" and bad.any():
            member, row, column = map(int, np.unravel_index(bad.argmax(), bad.shape))
            self._table.refuse(x[member, row, column], member, row + self._first, column)
        return np.asarray(bad.any(axis=-1) if masked is None else bad.any(axis=-1) | masked)

    @property
    def _first(self) -> int:
        return self._rows.start or 0

    def refuse(self, distant: np.ndarray) -> None:
        """Raise an error if any rows (b, rows) are flagged for an overflow."""
        for member, row in np.argwhere(distant):
            raise ValueError(
                f"{self._table.title} lies so far from the fitted data "
                f"({self._table.place(member, row + self._first)}) that float64 cannot hold its "
                "result: remove that row, or mask it if it holds a fill value"
            )
