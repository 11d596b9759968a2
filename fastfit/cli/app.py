"""The table of commands. Their modules import NumPy and the like only when a command runs."""

import os
import sys
from collections import Counter
from collections.abc import Sequence

import click

from fastfit.cli import about, compare, correlations, multiple, pairs, projections, study, timing

INTERRUPTED = 130


class _Commands(click.Group):
    """Refuses an option that is repeated in vain. Click would let the last one win."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, arguments = super().resolve_command(ctx, args)
        if command:
            trial = click.Context(command, ctx, name, resilient_parsing=True)
            *_, given = command.make_parser(trial).parse_args(list(arguments))
            for option, count in Counter(given).items():
                if count > 1 and not option.multiple:
                    raise click.UsageError(f"{option.opts[-1]} is repeated; give it once", trial)
        return name, command, arguments


@click.group(
    cls=_Commands,
    commands=[
        *(pairs.fit, multiple.ols, correlations.corr, projections.pca, projections.lda),
        *(study.bias_variance, timing.measure, timing.growth, compare.compare, about.info),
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
