"""Every command and its options. The function behind one is imported only when it runs."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import is_dataclass
from importlib import import_module
from inspect import signature

import click
from click import Argument, Option

from fastfit.cli import options
from fastfit.cli.options import JSON, PATH, REPORT, TABLES, choice, count, file, flag

INTERRUPTED = 130
_ON_FILES = """Each FILE is a table (text, Parquet, Feather, Excel), a folder of Parquet files or a
saved state; - is standard input."""

app = click.Group(
    help="Fast, numerically careful fits, PCA, LDA, Monte Carlo and run-time analysis.",
    context_settings={"show_default": True, "help_option_names": ["-h", "--help"]},
)


def run(arguments: Sequence[str] | None) -> None:
    """Run a command. Left to itself, Click would exit with 1 after Ctrl-C, like a failed gate."""
    try:
        app(arguments, prog_name="fastfit", standalone_mode=False)
    except click.ClickException as mistake:
        mistake.show()
        sys.exit(mistake.exit_code)
    except click.Abort:
        sys.exit(INTERRUPTED)


class _Command(click.Command):
    """The function `module:name` of this package, as a command of `app`."""

    def __init__(self, function: str, help: str, *parameters: click.Parameter) -> None:
        self._module, self._function = function.split(":")
        epilog = _ON_FILES if {*TABLES} <= {*parameters} else None
        name = self._function.replace("_", "-")
        super().__init__(name, params=list(parameters), help=help, epilog=epilog)
        app.add_command(self)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Refuses an option that is repeated in vain. Click would let the last one win."""
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and not option.multiple:
                raise click.UsageError(f"{option.opts[-1]} is repeated; give it once", ctx)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        from fastfit.backends import is_available, use

        # Loading Numba costs about a second, which a command would pay on every run.
        if not os.environ.get("FASTFIT_BACKEND") and is_available("c"):
            ctx.with_resource(use(backend="c"))
        _call(getattr(import_module(f"fastfit.cli.{self._module}"), self._function), ctx.params)


def _call(function: Callable[..., object], given: Mapping[str, object]) -> object:
    """Call it with the options of its parameters' names. A dataclass among them is built so too."""
    arguments = {}
    for name, parameter in signature(function).parameters.items():
        if is_dataclass(kind := parameter.annotation) and isinstance(kind, type):
            arguments[name] = _call(kind, given)
        elif given.get(name) is not None or parameter.default is parameter.empty:
            arguments[name] = given[name]
    return function(**arguments)


_Command(
    "pairs:fit",
    "Fit a line, an exponential or a power law to two columns.",
    Option(["--x"], metavar="COL", help="Numbers or dates."),
    Option(["--y"], metavar="COL", help="Numbers to explain."),
    *options.FITS,
    choice("--model", "linear exponential power", "[default: linear, or the states']"),
    choice("--method", "log nls", "Fit log y, or y.  [default: log]"),
    flag("--offset", "Add a constant to the law; implies --method nls."),
    choice("--nonpositive", "raise omit", "For values that have no logarithm.  [default: raise]"),
    Option(["--time-unit"], metavar="UNIT", help="Of dates: Y, M, W, D, h, m, ...  [default: s]"),
    Option(["--date-format"], metavar="FORMAT", help="Of x, such as %d/%m/%Y, or none."),
    *REPORT,
    *TABLES,
)
_Command(
    "multiple:ols",
    "Regress a column on several others, by least squares.",
    Option(["--x"], type=options.names, metavar="A,B", required=True, help="The regressors."),
    Option(["--y"], metavar="COL", required=True, help="Numbers to explain."),
    *options.FITS,
    flag("--no-intercept", "Fit through the origin."),
    choice(
        "--cov-type",
        "classical HC0 HC1 HC2 HC3 HAC cluster",
        "Errors that allow for unequal variances (HC), autocorrelation (HAC) or clusters.",
        "classical",
    ),
    count("--lags", 0, "Of HAC.  [default: Newey and West's]"),
    Option(["--cluster"], metavar="COL", help="The labels for --cov-type cluster."),
    JSON,
    options.FORCE,
    *TABLES,
)
_Command(
    "correlations:corr",
    "Correlate every pair of a table's columns, over the rows that both have.",
    options.COLUMNS,
    count("--top", 1, "Only each column's N best partners."),
    Option(["--threshold"], type=click.FloatRange(0, 1), metavar="R", help="Only |r| >= R."),
    choice("--method", "pearson spearman", "Of r.", "pearson"),
    count("--min-count", 2, "Rows a pair needs.", 2),
    file("--output", "The pairs (.csv, .tsv, .parquet)."),
    *REPORT,
    *TABLES,
)
_Command(
    "projections:pca",
    "Find the principal components of a table's columns.",
    Option(["-k", "--components"], type=float, metavar="N", help="Or a share of the variance."),
    flag("--standardize", "Scale each column to variance 1."),
    *options.SCORES,
    *REPORT,
    *TABLES,
)
_Command(
    "projections:lda",
    "Find the directions that separate labelled classes best.",
    Option(["--label"], metavar="COL", help="The rows' classes."),
    count("-k --components", 1, "How many directions."),
    Option(["--shrinkage"], type=options.shrinkage, metavar="0..1|oas", help="To the diagonal."),
    *options.SCORES,
    *REPORT,
    *TABLES,
)
_Command(
    "study:bias_variance",
    "Find from which sample size estimating a deviation beats guessing it.",
    Option(["--sizes"], type=options.sizes, default="3,5,10,20,50,100,200,500,1000", metavar="N,N"),
    Option(["--repeats"], default=1000, metavar="N", help="Samples of each size."),
    Option(["--mu"], default=0.0, metavar="M", help="The true mean."),
    Option(["--sigma"], default=1.0, metavar="S", help="The true standard deviation."),
    Option(["--sigma-guess"], default=0.9, metavar="S", help="What the restricted model assumes."),
    choice("--metric", "grid l1 ks", "The score.", "grid"),
    count("--seed", 0, "Repeat the same draws."),
    *REPORT,
)
_Command(
    "measuring:measure",
    "Measure a program at several sizes and name its growth law.\n\n"
    "CMD runs without a shell, with {n} and {seed} replaced.",
    Argument(["command"], nargs=-1, required=True, metavar="-- CMD..."),
    Option(["--sizes"], type=options.sizes, required=True, metavar="N,N", help="To measure."),
    Option(["--instances"], default=10, metavar="K", help="Seeds per size."),
    Option(["--repeats"], default=3, metavar="R", help="Runs per instance; the least counts."),
    choice("--metric", "time memory", "Wall-clock seconds, or peak resident bytes.", "time"),
    Option(["--setup"], metavar="CMD", help="Runs untimed first; its output is CMD's input."),
    Option(["--timeout"], default=60.0, metavar="SECONDS", help="Limit of one run."),
    Option(["--budget"], type=float, metavar="SECONDS", help="Drop large sizes to end in time."),
    count("--seed", 0, "Fix the instances."),
    file("--save", "Write the timings as CSV."),
    *REPORT,
)
_Command(
    "laws:growth",
    "Name the growth law of saved timings, and gate on it.\n\n"
    "Each FILE is CSV or the results of a benchmark harness, or a folder of repeated runs.",
    options.INPUTS,
    Option(["--at-most"], metavar="LAW", help="Exit with 1 if growth is clearly faster."),
    *options.SELECTION,
    choice("--case", "best average worst", "Which time of each size to fit.", "average"),
    *REPORT,
)
_Command(
    "compare:compare",
    "Tell whether benchmarks got slower, and by how much.\n\n"
    "BASE and NEW are each a file of results, or a folder of repeated runs.",
    Argument(["base"], type=PATH),
    Argument(["new"], type=PATH),
    Option(["--fail-above"], type=options.increase, metavar="5%", help="Exit with 1 beyond it."),
    *options.SELECTION,
    flag("--markdown", "Print a table for a pull request."),
    *REPORT,
)
_Command("output:info", "Show the backends, vector instructions, threads and versions.", JSON)
