"""The table of commands. Their modules import NumPy and the like only when a command runs."""

import os
import sys
from collections.abc import Sequence

import click

from fastfit.cli import about, pairs, projections, study, timing

INTERRUPTED = 130


@click.group(
    commands=[
        *(pairs.fit, projections.pca, projections.lda),
        *(study.bias_variance, timing.measure, timing.growth, about.info),
    ],
    context_settings={"show_default": True, "help_option_names": ["-h", "--help"]},
)
@click.pass_context
def app(context: click.Context) -> None:
    """Fast, numerically careful fits, PCA, LDA, Monte Carlo and run-time analysis."""
    # Loading Numba costs about a second, which a command would pay on every run.
    from fastfit.backends import is_available, use

    if not os.environ.get("FASTFIT_BACKEND") and is_available("c"):
        context.with_resource(use(backend="c"))


def run(arguments: Sequence[str] | None) -> None:
    """Run a command. Left to itself, Click would exit with 1 after Ctrl-C, like a failed gate."""
    try:
        app(arguments, prog_name="fastfit", standalone_mode=False)
    except click.ClickException as mistake:
        mistake.show()
        sys.exit(mistake.exit_code)
    except click.Abort:
        sys.exit(INTERRUPTED)
