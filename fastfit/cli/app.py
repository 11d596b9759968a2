"""The table of commands. Their modules import NumPy and the like only when a command runs."""

import os

import typer

from fastfit.cli import about, pairs, projections, study, timing

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("fit")(pairs.fit)
app.command("pca")(projections.pca)
app.command("lda")(projections.lda)
app.command("bias-variance")(study.bias_variance)
app.command("measure")(timing.measure)
app.command("growth")(timing.growth)
app.command("info")(about.info)


@app.callback()
def _prefer_c(context: typer.Context) -> None:
    """Fast, numerically careful fits, PCA, LDA, Monte Carlo and run-time analysis."""
    # Loading Numba costs about a second, which a command would pay on every run.
    from fastfit.kernels import is_available, use

    if not os.environ.get("FASTFIT_BACKEND") and is_available("c"):
        context.with_resource(use(backend="c"))
