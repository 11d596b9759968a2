"""`fastfit bias-variance`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click
from click import option

from fastfit.cli import options
from fastfit.cli.output import print_json, print_table, progress
from fastfit.cli.saving import check_outputs, drawing, force

if TYPE_CHECKING:
    from fastfit.montecarlo.scores import Metric


@click.command("bias-variance")
@option("--sizes", default="3,5,10,20,50,100,200,500,1000", metavar="N,N,...", help="Of samples.")
@option("--repeats", default=1000, metavar="N", help="Samples of each size.")
@option("--mu", default=0.0, metavar="M", help="The true mean.")
@option("--sigma", default=1.0, metavar="S", help="The true standard deviation.")
@option("--sigma-guess", default=0.9, metavar="S", help="What the restricted model assumes.")
@option("--metric", default="grid", metavar="grid|l1|ks", help="The score.")
@option("--seed", type=click.IntRange(0), metavar="N", help="Repeat the same draws.")
@options.report
@force
def bias_variance(
    sizes: str,
    repeats: int,
    mu: float,
    sigma: float,
    sigma_guess: float,
    metric: "Metric",
    seed: int | None,
    json: bool,
    plot: Path | None,
    force: bool,
) -> None:
    """Find from which sample size estimating a deviation beats guessing it."""
    from fastfit import montecarlo

    listed = options.sizes(sizes)
    check_outputs(plot=plot, force=force)
    with progress("Simulating", 1) as advance:
        result = montecarlo.bias_variance(
            listed,
            repeats,
            mu=mu,
            sigma=sigma,
            sigma_guess=sigma_guess,
            metric=metric,
            keep=False,
            rng=seed,
            progress=advance,
        )
    crossover = montecarlo.crossover(sigma_guess, sigma=sigma, metric=metric)
    restricted, flexible, difference = result.restricted, result.flexible, result.difference
    winners = ["flexible" if gap < 0 else "restricted" for gap in difference.mean]
    if json:
        print_json({**result.to_dict(), "winner": winners, "crossover": crossover})
    else:
        clear = abs(difference.mean) > 2 * difference.stderr
        verdicts = [w if sure else f"{w} (unsure)" for w, sure in zip(winners, clear, strict=True)]
        columns = (restricted.mean, restricted.stderr, flexible.mean, flexible.stderr)
        print_table(
            ("n", "restricted", "stderr", "flexible", "stderr", "winner"),
            zip(listed, *columns, verdicts, strict=True),
            title=f"Mean {metric} score of {repeats:,} repeats (lower is better)",
        )
        if crossover is None:
            print("The guess is right, so the restricted model wins at every size.")
        else:
            print(f"By quadrature, the flexible model wins from n = {crossover:,}.")
    if plot:
        from fastfit.plot import study

        with drawing(plot, size=study.FIGURE_SIZE) as figure:
            study.bias_variance(result, figure=figure)
