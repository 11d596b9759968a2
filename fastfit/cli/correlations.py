"""`fastfit corr`."""

from operator import add

import numpy as np
import pyarrow as pa

from fastfit import Pairwise
from fastfit.atomic import together
from fastfit.cli.output import cell, print_frame, print_json, print_table, progress
from fastfit.cli.reading.columns import Batch, Choice
from fastfit.cli.reading.rows import Rows
from fastfit.cli.saving import drawing
from fastfit.cli.sources import Files
from fastfit.cli.writing import write_table
from fastfit.correlation.matrix import CorrelationMatrix
from fastfit.correlation.matrix import corr as correlate
from fastfit.correlation.strongest import TopCorrelations, strongest
from fastfit.correlation.tables import Method
from fastfit.inputs.arguments import table_source
from fastfit.inputs.columns import Column
from fastfit.inputs.source import Source
from fastfit.memory import check_room
from fastfit.states.scatter_chunks import may_round

_WIDEST_PRINTED, _PAIRS_PRINTED = 12, 20  # of a wider matrix, people get the strongest pairs
_LEAST_HELD = 1 << 21  # cells that are worth an update of the state


def corr(
    files: Files,
    columns: list[str] | None,
    top: int | None,
    threshold: float | None,
    method: Method,
    min_count: int,
) -> None:
    data, rows = _read(files, columns, method)
    p = data._p if isinstance(data, Pairwise) else data.p
    is_search = top is not None or threshold is not None
    if p < 2:
        raise ValueError(f"a pair needs two columns of numbers, but the table has {p}")
    result: CorrelationMatrix | TopCorrelations
    if files.plot or not is_search:
        remedy = "--top or --threshold, without --plot, finds the strongest pairs"
        check_room(3 * p * p, f"a matrix of {p:,} columns", remedy)
        result = matrix = correlate(data, method=method, nan_policy="omit", min_count=min_count)
    if is_search:
        with progress("Correlating pairs", p * (p - 1) // 2) as advance:
            result = strongest(data, None, top, threshold, method, "omit", min_count, advance)
    with together():
        if files.output:
            write_table(files.output, result.to_frame("pyarrow"), rows)
        if files.plot:
            from fastfit import plot

            with drawing(files.plot, (8, 7)) as figure:
                plot.corr(matrix, ax=figure.add_subplot())
        if files.save_state:
            assert isinstance(data, Pairwise)
            data.save(files.save_state)
    if files.json:
        print_json(result.to_dict() | {"columns_left_out": rows.left_out, "rows_read": rows.used})
        return
    if is_search and not files.output:
        print_frame(result.to_frame("pyarrow"))
    elif not is_search:
        _print_matrix(matrix)
    if rows.files:
        print(f"\n{rows.used:,} rows of {p:,} columns read")
    if rows.left_out:
        print("Columns left out:", cell(rows.left_out))


def _read(
    files: Files, columns: list[str] | None, method: Method
) -> tuple[Source | Pairwise, Rows]:
    """The rows themselves while they take less room than a state, or if they are to be ranked."""
    saved = files.saved(Pairwise, add)
    if method == "spearman" and (saved or files.save_state):
        raise ValueError("ranks need the rows, so --method spearman neither reads nor saves states")
    state, held = saved or Pairwise(), list[pa.Table]()

    def joined() -> pa.Table:
        table = pa.concat_tables(held, promote_options="permissive")
        held.clear()
        return table

    def hold(batch: Batch) -> None:
        # An empty stretch has no type, or it would turn exact integers into floats.
        values = [v if v.null_count < len(v) else pa.nulls(len(v)) for v in batch.numbers]
        held.append(pa.table(values, names=batch.choice.values))
        p = len(batch.numbers)
        if method == "pearson" and p * sum(map(len, held)) > max(_LEAST_HELD, 12 * p * p):
            state.update(joined())

    with files.rows(Choice(files.columns(columns, state.columns), gappy=True)) as rows:
        rows.feed(hold)
    if not saved:
        rows.require()
    if not (state._p or files.save_state):
        return _in_one_block(joined()), rows
    return state.update(joined()) if held else state, rows


def _in_one_block(table: pa.Table) -> Source:
    """Unless that rounds integers. Each of many tiles would otherwise gather its columns anew."""
    chunk = (source := table_source(table, nan_policy="omit")).chunk()
    values = np.array([column.reals() for column in chunk.columns]).T
    if may_round(chunk, np.fmax(np.fmax.reduce(values), -np.fmin.reduce(values))):
        return source
    return source._replace(columns=(Column(values),), titles=("X",))


def _print_matrix(matrix: CorrelationMatrix) -> None:
    names = matrix.columns or range(len(matrix.r))
    if len(names) <= _WIDEST_PRINTED:
        print_table(["r", *names], zip(names, *matrix.r, strict=True))
        return
    sizes = np.where(np.tri(len(names), dtype=bool) | np.isnan(matrix.r), 1, -abs(matrix.r)).ravel()
    best = np.sort(np.argpartition(sizes, _PAIRS_PRINTED)[:_PAIRS_PRINTED])
    pairs = (
        divmod(k, len(names)) for k in best[np.argsort(sizes[best], kind="stable")] if sizes[k] <= 0
    )
    listed = [(names[i], names[j], matrix.r[i, j], matrix.n[i, j]) for i, j in pairs]
    print_table(["row", "column", "r", "n"], listed, "The strongest pairs; --output writes all")
