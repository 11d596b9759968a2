"""`fastfit info`."""

from fastfit.cli.options import Json
from fastfit.cli.output import print_fields, print_json


def info(json: Json = False) -> None:
    """Show the backends, vector instructions, threads and versions."""
    from fastfit.kernels import selection

    (print_json if json else print_fields)(selection.info())
