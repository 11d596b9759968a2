"""Every command and its options. The function behind one is imported only when it runs."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import is_dataclass
from importlib import import_module
from inspect import signature

import click
from click import Argument, IntRange, Option

from fastfit.cli import options
from fastfit.cli.options import JSON, PATH, REPORT, TABLES, choice, flag, option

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
        for each, times in Counter(given).items():
            if times > 1 and not each.multiple:
                raise click.UsageError(f"{each.opts[-1]} is repeated; give it once", ctx)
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
    option("--x COL", "Numbers or dates."),
    option("--y COL", "Numbers to explain."),
    *options.FITS,
    choice("--model linear|exponential|power", "[default: linear, or the states']"),
    choice("--method log|nls", "Fit log y, or y.  [default: log]"),
    flag("--offset", "Add a constant to the law; implies --method nls."),
    choice("--nonpositive raise|omit", "For values that have no logarithm.  [default: raise]"),
    option("--time-unit UNIT", "Of dates: Y, M, W, D, h, m, s, ...  [default: s]"),
    option("--date-format FORMAT", "How x spells its days, such as %d/%m/%Y, or none."),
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
        "--cov-type classical|HC0|HC1|HC2|HC3|HAC|cluster",
        "Errors that allow for unequal variances (HC), autocorrelation (HAC) or clusters.",
        "classical",
    ),
    option("--lags N", "Of HAC.  [default: Newey and West's]", IntRange(0)),
    option("--cluster COL", "The labels for --cov-type cluster."),
    JSON,
    options.FORCE,
    *TABLES,
)
_Command(
    "correlations:corr",
    "Correlate every pair of a table's columns, over the rows that both have.",
    options.COLUMNS,
    option("--top K", "Only each column's K best partners.", IntRange(1)),
    option("--threshold R", "Only pairs with |r| >= R.", click.FloatRange(0, 1)),
    choice("--method pearson|spearman", "Of r.", "pearson"),
    option("--min-count N", "Rows a pair needs.", IntRange(2), 2),
    option("--output FILE", "The pairs (.csv, .tsv, .parquet).", PATH),
    *REPORT,
    *TABLES,
)
_Command(
    "projections:pca",
    "Find the principal components of a table's columns.",
    option("-k --components N", "How many, or a share of the variance.", float),
    flag("--standardize", "Scale each column to variance 1."),
    *options.SCORES,
    *REPORT,
    *TABLES,
)
_Command(
    "projections:lda",
    "Find the directions that separate labelled classes best.",
    option("--label COL", "The rows' classes."),
    option("-k --components N", "How many directions.", IntRange(1)),
    option("--shrinkage 0..1|oas", "Pull toward the diagonal.", options.shrinkage),
    *options.SCORES,
    *REPORT,
    *TABLES,
)
_Command(
    "study:bias_variance",
    "Find from which sample size estimating a deviation beats guessing it.",
    option("--sizes N,N,...", "Of samples.", options.sizes, "3,5,10,20,50,100,200,500,1000"),
    option("--repeats N", "Samples of each size.", default=1000),
    option("--mu M", "The true mean.", default=0.0),
    option("--sigma S", "The true standard deviation.", default=1.0),
    option("--sigma-guess S", "What the restricted model assumes.", default=0.9),
    choice("--metric grid|l1|ks", "The score.", "grid"),
    option("--seed N", "Repeat the same draws.", IntRange(0)),
    *REPORT,
)
_Command(
    "measuring:measure",
    "Measure a program at several sizes and name its growth law.\n\n"
    "CMD runs without a shell, with {n} and {seed} replaced.",
    Argument(["command"], nargs=-1, required=True, metavar="-- CMD..."),
    Option(["--sizes"], type=options.sizes, metavar="N,N,...", required=True, help="To measure."),
    option("--instances K", "Seeds per size.", default=10),
    option("--repeats R", "Runs per instance; the least counts.", default=3),
    choice("--metric time|memory", "Wall-clock seconds, or peak resident bytes.", "time"),
    option("--setup CMD", "Runs untimed first; its output is CMD's input."),
    option("--timeout SECONDS", "Limit of one run.", default=60.0),
    option("--budget SECONDS", "Drop the largest sizes to end in time.", float),
    option("--seed N", "Fix the instances.", IntRange(0)),
    option("--save FILE", "Write the timings as CSV.", PATH),
    *REPORT,
)
_Command(
    "laws:growth",
    "Name the growth law of saved timings, and gate on it.\n\n"
    "Each FILE is CSV or the results of a benchmark harness, or a folder of repeated runs.",
    options.INPUTS,
    option("--at-most LAW", "Exit with 1 if growth is clearly faster."),
    *options.SELECTION,
    choice("--case best|average|worst", "Which time of each size to fit.", "average"),
    *REPORT,
)
_Command(
    "compare:compare",
    "Tell whether benchmarks got slower, and by how much.\n\n"
    "BASE and NEW are each a file of results, or a folder of repeated runs.",
    Argument(["base"], type=PATH),
    Argument(["new"], type=PATH),
    option("--fail-above 5%", "Exit with 1 on a clear, larger slowdown.", options.increase),
    *options.SELECTION,
    flag("--markdown", "Print a table for a pull request."),
    *REPORT,
)
_Command("output:info", "Show the backends, vector instructions, threads and versions.", JSON)
