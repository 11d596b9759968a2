"""`fastfit bias-variance`."""

from fastfit import montecarlo
from fastfit.cli.output import print_json, print_table, progress
from fastfit.cli.saving import Outputs, drawing
from fastfit.montecarlo.scores import Metric


def bias_variance(
    out: Outputs,
    sizes: list[int],
    repeats: int,
    mu: float,
    sigma: float,
    sigma_guess: float,
    metric: Metric,
    seed: int | None,
) -> None:
    out.check()
    with progress("Simulating", 1) as advance:
        result = montecarlo.bias_variance(
            sizes,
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
    if out.json:
        print_json({**result.to_dict(), "winner": winners, "crossover": crossover})
    else:
        clear = abs(difference.mean) > 2 * difference.stderr
        verdicts = [w if sure else f"{w} (unsure)" for w, sure in zip(winners, clear, strict=True)]
        columns = (restricted.mean, restricted.stderr, flexible.mean, flexible.stderr)
        print_table(
            ("n", "restricted", "stderr", "flexible", "stderr", "winner"),
            zip(sizes, *columns, verdicts, strict=True),
            title=f"Mean {metric} score of {repeats:,} repeats (lower is better)",
        )
        if crossover is None:
            print("The guess is right, so the restricted model wins at every size.")
        else:
            print(f"By quadrature, the flexible model wins from n = {crossover:,}.")
    if out.plot:
        from fastfit.plot import study

        with drawing(out.plot, size=study.FIGURE_SIZE) as figure:
            study.bias_variance(result, figure=figure)
