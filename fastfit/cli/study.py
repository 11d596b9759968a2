"""`fastfit bias-variance`."""

from typing import Annotated

from typer import Option

from fastfit.cli.options import Json, Plot
from fastfit.cli.output import print_json, print_table, progress
from fastfit.cli.saving import check_outputs, drawing


def bias_variance(
    sizes: Annotated[
        str, Option(metavar="N,N,...", help="The sample sizes.")
    ] = "3,5,10,20,50,100,200,500,1000",
    repeats: Annotated[int, Option(metavar="N", help="Samples of each size.")] = 1000,
    mu: Annotated[float, Option(metavar="M", help="The true mean.")] = 0,
    sigma: Annotated[float, Option(metavar="S", help="The true standard deviation.")] = 1,
    sigma_guess: Annotated[
        float, Option(metavar="S", help="The deviation that the restricted model assumes.")
    ] = 0.9,
    metric: Annotated[str, Option(metavar="grid|l1|ks", help="The score.")] = "grid",
    seed: Annotated[int | None, Option(min=0, metavar="N", help="Repeat the same draws.")] = None,
    json: Json = False,
    plot: Plot = None,
) -> None:
    """Find from which sample size estimating a deviation beats guessing it."""
    from fastfit import montecarlo

    try:
        listed = [int(size) for size in sizes.split(",")]
    except ValueError:
        raise ValueError(f"--sizes must be whole numbers, like 10,100, not {sizes!r}") from None
    check_outputs(plot=plot)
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
