"""What `corr` and `top_corr` share: their tables, and r with its test for a tile of pairs."""

from typing import Literal, NamedTuple

import numpy as np

from fastfit.correlation.ranks import ranked, reranked
from fastfit.inputs.alignment import check_aligned
from fastfit.inputs.arguments import table_source
from fastfit.inputs.checks import check_choice, whole_number
from fastfit.inputs.labels.keys import name_of
from fastfit.inputs.source import Names, Source
from fastfit.inputs.tiling import CHUNK
from fastfit.kernels.constants import COUNT, DOUBTFUL, RVALUE, WEIGHT, R
from fastfit.regression.inference import t_pvalue
from fastfit.states.pairs import PairState
from fastfit.states.pairwise import one_table
from fastfit.states.pairwise_pass import Tile, careful_pairs, has_gaps
from fastfit.tidy import Origin
from fastfit.typing import Data, Floats, Integers, NanPolicy

Method = Literal["pearson", "spearman"]


class Tables(NamedTuple):
    """Each column of x goes with each of y. Without a second table, x is y."""

    x: Source
    y: Source
    method: Method
    least: int  # rows that a pair needs

    @classmethod
    def checked(
        cls, X: Data, Y: Data | None, method: Method, nan_policy: NanPolicy, min_count: int,
        weights: Data | None = None,
    ) -> "Tables":  # fmt: skip
        check_choice(method, "method", ("pearson", "spearman"))
        if method == "spearman" and weights is not None:
            raise ValueError("ranks have no weights: leave them out, or use method='pearson'")
        x = y = one_table(X, weights, nan_policy)
        if Y is not None and len(np.shape(Y)) == 1:  # type: ignore[arg-type]
            y = table_source(X, Y, weights=weights, nan_policy=nan_policy)
            names = (name,) if (name := name_of(Y)) else None
            y = y._replace(columns=y.columns[-1:], titles=("Y",), names=names)
        elif Y is not None:
            y = one_table(Y, weights, nan_policy, "Y")
            if x.n != y.n:
                raise ValueError(f"X and Y must have the same rows, but have {x.n} and {y.n}")
            check_aligned({"X": (X, 0), "Y": (Y, 0)}, skip=1)
        if nan_policy == "omit" and weights is None and _is_whole(x) and (x is y or _is_whole(y)):
            # That spares two thirds of the sums and of the result.
            x, y = x._replace(nan_policy="propagate"), y._replace(nan_policy="propagate")
        return cls(x, x if Y is None else y, method, least_rows(min_count))

    @property
    def gappy(self) -> bool:
        return has_gaps(self.x) or has_gaps(self.y)

    @property
    def origin(self) -> Origin:
        return self.x.origin if self.x.origin.library else self.y.origin

    def scored(self) -> "Tables":
        """With the values whose Pearson's r is wanted."""
        if self.method == "pearson":
            return self
        x = ranked(self.x)
        y = x if self.x is self.y else ranked(self.y)
        if x.nan_policy != y.nan_policy:
            x, y = (one._replace(nan_policy="omit") for one in (x, y))
        return self._replace(x=x, y=y)

    def finish(self, tile: Tile, out: Floats, mirror: Floats | None = None) -> None:
        """Write the tile's fields, and their transposes, as the kernel `finish_pairs` does."""

        def mend(i: Integers, j: Integers, fields: Floats) -> None:
            out[:, i, j] = fields[: len(out)]
            if mirror is not None:
                mirror[:, j, i] = fields[: len(out)]

        if tile.finish(self.least, out, mirror):
            i, j = tile.places(out[R] == DOUBTFUL)
            mend(i, j, pair_fields(careful_pairs(tile.x, tile.y, i, j), self.least))
        if self.method == "spearman" and self.gappy:
            mend(*reranked(tile, out, self.least))


def least_rows(min_count: int) -> int:
    return max(whole_number(min_count, "min_count", 0), 2)


def _is_whole(source: Source) -> bool:
    """Whether it has no NaN. The search ends at the first."""
    singles = (source._replace(columns=(column,)) for column in source.columns)
    return not any(
        np.isnan(one.chunk(place).columns[0].reals()).any()
        for one in singles
        for place in one.places(1, max(4 * CHUNK // one.p, 1))
    )


@np.errstate(all="ignore")
def deviations(state: PairState, axis: int) -> Floats:
    """Of x (0) or y (1), with divisor n - 1 and the weights scaled to a mean of 1."""
    n = state.table[COUNT]
    variances = state.squares(axis) / state.table[WEIGHT] * (n / (n - 1))
    found: Floats = state.unscaled(np.sqrt(variances), x=1 - axis, y=axis)
    return found


@np.errstate(all="ignore")
def pair_fields(state: PairState, least: int) -> Floats:
    """R, SHARED and SPREAD."""
    n = state.table[COUNT]
    fields = np.stack([state.table[RVALUE], n, deviations(state, 0) * deviations(state, 1)])
    fields[::2, n < least] = np.nan
    return fields


def pvalues(r: Floats, n: Integers) -> Floats:
    """Of the two-sided t test that r is 0; 1 for two rows, whose r is always 1 or -1."""
    dof = np.subtract(n, 2.0, dtype=np.float64)
    tails = t_pvalue(r * np.sqrt(dof / ((1 - r) * (1 + r))), dof)
    return np.where((dof == 0) & (r == r), 1.0, tails)


def pair_keys(
    pairs: tuple[np.ndarray, ...], x_names: Names, y_names: Names
) -> dict[str, np.ndarray]:
    """The first two columns of a table of pairs: names, or else numbers."""
    sides = {"row": (pairs[0], x_names), "column": (pairs[1], y_names)}
    return {
        title: places if names is None else np.array(names, object)[places]
        for title, (places, names) in sides.items()
    }
