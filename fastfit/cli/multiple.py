"""`fastfit ols`."""

import fastfit
from fastfit.cli.labels import spellings
from fastfit.cli.output import print_frame, print_json
from fastfit.cli.reading.columns import Batch, Choice
from fastfit.cli.reading.table import folded, position
from fastfit.cli.sources import Files, merged
from fastfit.cli.writing import table_of_fits, write_table
from fastfit.regression.multiple.sandwich import Sandwich
from fastfit.typing import CovType

_SHOWN = ("term", "coef", "stderr", "tvalue", "pvalue", "r2", "n")
_CATEGORIES = "; categories need columns of 0 and 1 (fastfit.ols makes them, in Python), or --by"


def ols(
    files: Files,
    x: list[str],
    y: str,
    by: list[str] | None,
    weights: str | None,
    no_intercept: bool,
    cov_type: CovType,
    lags: int | None,
    cluster: str | None,
) -> None:
    if folded(y) in map(folded, x):
        raise ValueError(f"--y {y!r} is also among --x; leave it out there")
    if lags is not None and cov_type != "HAC":
        raise ValueError("--lags applies only to --cov-type HAC")
    if bool(cluster) != (cov_type == "cluster"):
        raise ValueError("--cov-type cluster and --cluster COL go together; give both")
    if weights and not files.tables:
        raise ValueError("--weights applies only to rows, which states lack; leave it out")
    saved, is_robust = files.saved(fastfit.Scatter, merged), cov_type != "classical"
    if saved and is_robust:
        raise ValueError(f"--cov-type {cov_type} needs rows, which states lack; give the tables")
    held = files.columns([*x, y], saved.columns if saved else None, "--x with --y")
    *x, y = (held[position(held, name)] for name in (*x, y))
    keys = files.keys(by, saved, saved.label if saved else None)
    choice = Choice([*x, y], weights, keys, cluster, if_text=_CATEGORIES)

    def add_scores(errors: Sandwich, batch: Batch) -> None:
        X, clusters = batch.table.select(x), batch.labels[-1] if cluster else None
        errors.update(
            X, batch.numbers[len(x)], weights=batch.weights, by=batch.by, cluster=clusters
        )

    with files.summed(choice, fastfit.Scatter(), saved, twice=is_robust) as (state, rows, _):
        state.label = ",".join(keys) or None
        result = fastfit.ols(state, y, intercept=not no_intercept)
        if is_robust:  # a second pass, for the residuals
            rows.respelled += [spellings(rows.clusters)] if cluster else []
            errors = Sandwich(result, cov_type, lags)
            if cov_type == "HAC":  # in the order of the rows
                rows.feed(lambda batch: add_scores(errors, batch))
            else:
                errors = rows.summed(errors, add_scores)
            result = errors.result()
        if files.output:
            write_table(files.output, table_of_fits(result, keys), rows)
    if files.json:
        counts = rows.counts | {"rows_omitted": rows.omitted}
        print_json(result.to_dict() | {"cov_type": cov_type} | counts)
        return
    if result.groups is None:
        print(result)
    else:
        print_frame(table_of_fits(result, keys, _SHOWN), f"{y}, with {cov_type} errors")
    rows.print_counts()
