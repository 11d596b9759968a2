"""`fastfit corr`."""

from operator import add
from typing import TYPE_CHECKING

import click
from click import option

import fastfit
from fastfit.atomic import together
from fastfit.cli import options
from fastfit.cli.output import cell, print_json, print_table, progress
from fastfit.cli.saving import drawing

if TYPE_CHECKING:
    import pyarrow as pa

    from fastfit.cli.reading.columns import Batch
    from fastfit.cli.reading.rows import Rows
    from fastfit.correlation.matrix import CorrelationMatrix
    from fastfit.correlation.strongest import TopCorrelations
    from fastfit.correlation.tables import Method
    from fastfit.inputs.source import Source

_WIDEST_PRINTED, _PAIRS_PRINTED = 12, 20  # of a wider matrix, people get the strongest pairs
_LEAST_HELD = 1 << 21  # cells that are worth an update of the state


@click.command(epilog=options.ON_FILES)
@option("--columns", type=options.names, metavar="A,B", help="To use.  [default: all of numbers]")
@option("--top", type=click.IntRange(1), metavar="K", help="Only each column's K best partners.")
@option("--threshold", type=click.FloatRange(0, 1), metavar="R", help="Only pairs with |r| >= R.")
@option("--method", type=click.Choice(["pearson", "spearman"]), default="pearson", help="Of r.")
@option("--min-count", type=click.IntRange(2), default=2, metavar="N", help="Rows a pair needs.")
@option("--output", type=options.PATH, metavar="FILE", help="The pairs (.csv, .tsv, .parquet).")
@options.files
def corr(
    files: options.Files,
    columns: list[str] | None,
    top: int | None,
    threshold: float | None,
    method: "Method",
    min_count: int,
    json: bool,
) -> None:
    """Correlate every pair of a table's columns, over the rows that both have."""
    from fastfit.cli import writing
    from fastfit.correlation.strongest import strongest
    from fastfit.memory import check_room

    data, rows = _read(files, columns, method)
    p = data._p if isinstance(data, fastfit.Pairwise) else data.p
    is_search = top is not None or threshold is not None
    if p < 2:
        raise ValueError(f"a pair needs two columns of numbers, but the table has {p}")
    result: CorrelationMatrix | TopCorrelations
    if files.plot or not is_search:
        remedy = "--top or --threshold, without --plot, finds the strongest pairs"
        check_room(3 * p * p, f"a matrix of {p:,} columns", remedy)
        result = matrix = fastfit.corr(data, method=method, nan_policy="omit", min_count=min_count)
    if is_search:
        with progress("Correlating pairs", p * (p - 1) // 2) as advance:
            result = strongest(data, None, top, threshold, method, "omit", min_count, advance)
    with together():
        if files.output:
            with writing.writing(files.output) as write:
                write(result.to_frame("pyarrow"))
        if files.plot:
            from fastfit import plot

            with drawing(files.plot, (8, 7)) as figure:
                plot.corr(matrix, ax=figure.add_subplot())
        if files.save_state:
            assert isinstance(data, fastfit.Pairwise)
            data.save(files.save_state)
    if json:
        print_json(result.to_dict() | {"columns_left_out": rows.left_out, "rows_read": rows.used})
        return
    if is_search and not files.output:
        _print_pairs(result.to_frame("pyarrow"))
    elif not is_search:
        _print_matrix(matrix)
    if rows.files:
        print(f"\n{rows.used:,} rows of {p:,} columns read")
    if rows.left_out:
        print("Columns left out:", cell(rows.left_out))


def _read(
    files: options.Files, columns: list[str] | None, method: "Method"
) -> tuple["Source | fastfit.Pairwise", "Rows"]:
    """The rows themselves while they take less room than a state, or if they are to be ranked."""
    import pyarrow as pa

    from fastfit.cli import sources
    from fastfit.cli.reading.columns import Choice
    from fastfit.cli.reading.rows import Rows

    saved = sources.saved(files, fastfit.Pairwise, add)
    if method == "spearman" and (saved or files.save_state):
        raise ValueError("ranks need the rows, so --method spearman neither reads nor saves states")
    state, held = saved or fastfit.Pairwise(), list[pa.Table]()
    choice = Choice(sources.chosen(files, columns, state.columns), gappy=True)

    def joined() -> pa.Table:
        table = pa.concat_tables(held, promote_options="permissive")
        held.clear()
        return table

    def hold(batch: "Batch") -> None:
        # An empty stretch has no type, or it would turn exact integers into floats.
        values = [v if v.null_count < len(v) else pa.nulls(len(v)) for v in batch.values]
        held.append(choice.table(values))
        p = len(batch.values)
        if method == "pearson" and p * sum(map(len, held)) > max(_LEAST_HELD, 12 * p * p):
            state.update(joined())

    with sources.tables(files) as tables:
        (rows := Rows(tables, files.spelling, choice)).feed(hold)
    if not saved:
        sources.require_rows(rows)
    if not (state._p or files.save_state):
        return _in_one_block(joined()), rows
    return state.update(joined()) if held else state, rows


def _in_one_block(table: "pa.Table") -> "Source":
    """Unless that rounds integers. Each of many tiles would otherwise gather its columns anew."""
    import numpy as np

    from fastfit.inputs.arguments import table_source
    from fastfit.inputs.columns import Column
    from fastfit.states.scatter_chunks import may_round

    chunk = (source := table_source(table, nan_policy="omit")).chunk()
    values = np.array([column.reals() for column in chunk.columns]).T
    if may_round(chunk, np.fmax(np.fmax.reduce(values), -np.fmin.reduce(values))):
        return source
    return source._replace(columns=(Column(values),), titles=("X",))


def _print_pairs(pairs: "pa.Table", title: str = "") -> None:
    print_table(pairs.column_names, zip(*pairs.to_pydict().values(), strict=True), title)


def _print_matrix(matrix: "CorrelationMatrix") -> None:
    import numpy as np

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
