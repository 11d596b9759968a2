"""`fastfit ols`."""

from typing import TYPE_CHECKING

import click
from click import option

import fastfit
from fastfit.cli import options
from fastfit.cli.output import print_json

if TYPE_CHECKING:
    from fastfit.cli.reading.columns import Batch
    from fastfit.cli.reading.rows import Rows
    from fastfit.regression.multiple.results import OLSFit
    from fastfit.typing import CovType

_COV_TYPES = ("classical", "HC0", "HC1", "HC2", "HC3", "HAC", "cluster")
_SHOWN = ("term", "coef", "stderr", "tvalue", "pvalue", "r2", "n")
_CATEGORIES = "; categories need columns of 0 and 1 (fastfit.ols makes them, in Python), or --by"


@click.command(epilog=options.ON_FILES)
@option("--x", type=options.names, metavar="A,B", required=True, help="The regressors.")
@option("--y", metavar="COL", required=True, help="Numbers to explain.")
@options.fits
@option("--no-intercept", is_flag=True, help="Fit through the origin.")
@option(
    "--cov-type",
    type=click.Choice(_COV_TYPES),
    default="classical",
    help="Errors that allow for unequal variances (HC), autocorrelation (HAC) or clusters.",
)
@option("--lags", type=click.IntRange(0), metavar="N", help="Of HAC.  [default: Newey and West's]")
@option("--cluster", metavar="COL", help="The labels for --cov-type cluster.")
@options.json
@options.tables
def ols(
    files: options.Files,
    x: list[str],
    y: str,
    by: list[str] | None,
    weights: str | None,
    no_intercept: bool,
    cov_type: "CovType",
    lags: int | None,
    cluster: str | None,
    json: bool,
) -> None:
    """Regress a column on several others, by least squares."""
    from fastfit.cli import fits, labels, sources
    from fastfit.cli.reading.columns import Choice
    from fastfit.cli.reading.table import folded, position

    if folded(y) in map(folded, x):
        raise ValueError(f"--y {y!r} is also among --x; leave it out there")
    if lags is not None and cov_type != "HAC":
        raise ValueError("--lags applies only to --cov-type HAC")
    if bool(cluster) != (cov_type == "cluster"):
        raise ValueError("--cov-type cluster and --cluster COL go together; give both")
    saved, is_robust = (
        sources.saved(files, fastfit.Scatter, sources.merged),
        cov_type != "classical",
    )
    if saved is not None and is_robust:
        raise ValueError(
            f"--cov-type {cov_type} needs each row, which states lack; give the tables"
        )
    held = sources.chosen(files, [*x, y], saved.columns if saved else None, "--x with --y")
    *x, y = (held[position(held, name)] for name in (*x, y))
    keys = sources.key_names(files, by or [], saved)
    if weights and not sources.has_tables(files):
        raise ValueError("--weights applies only to rows, which states lack; leave it out")
    named = [*x, y, *filter(None, [weights])]
    choice = Choice(named, labels=[*keys, *filter(None, [cluster])], weighted=bool(weights))
    choice.if_text = _CATEGORIES
    clusters = set[str]()

    def update(state: fastfit.Scatter, batch: "Batch") -> None:
        table, factors = choice.table(batch.values[: len(x) + 1]), batch.values[-1]
        groups = labels.as_by(batch.labels, keys)
        state.update(table, weights=factors if weights else None, by=groups)
        if cluster:
            clusters.update(batch.labels[-1].dictionary.to_pylist())

    with sources.summed(files, choice, fastfit.Scatter(), update, saved, twice=is_robust) as run:
        run.state.label = ",".join(keys) or None
        result = fastfit.ols(run.state, y, intercept=not no_intercept)
        if is_robust:
            respelled = [*run.respelled, labels.spellings(clusters)]
            result = _with_errors(result, run.rows, keys, respelled, cov_type, lags)
        if files.output:
            fits.write_fits(files.output, result, keys, run.rows)
    if json:
        counts = sources.counts(run.rows) | {"rows_omitted": run.omitted}
        print_json(result.to_dict() | {"cov_type": cov_type} | counts)
        return
    if result.groups is None:
        print(result)
    else:
        fits.print_fits(result, keys, f"{y}, with {cov_type} errors", _SHOWN)
    sources.print_counts(run.rows, run.omitted)


def _with_errors(
    fit: "OLSFit",
    rows: "Rows",
    keys: list[str],
    respelled: list[dict[str, str]],
    cov_type: "CovType",
    lags: int | None,
) -> "OLSFit":
    """Read the rows again, for their residuals."""
    from fastfit.cli.labels import as_by, respell
    from fastfit.regression.multiple.sandwich import Sandwich

    p, empty = fit.coef.shape[-1], Sandwich(fit, cov_type, lags)

    def update(state: Sandwich, batch: "Batch") -> None:
        labels, (y, *weights) = list(map(respell, batch.labels, respelled)), batch.values[p:]
        state.update(
            rows.choice.table(batch.values[:p]),
            y,
            weights=weights[0] if weights else None,
            by=as_by(labels, keys),
            cluster=labels[-1] if cov_type == "cluster" else None,
        )

    if cov_type != "HAC":
        return rows.summed(empty, update).result()
    rows.feed(lambda batch: update(empty, batch))  # in the order of the rows
    return empty.result()
