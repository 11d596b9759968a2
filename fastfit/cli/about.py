"""`fastfit info`."""

import click

from fastfit.cli import options
from fastfit.cli.output import print_fields, print_json


@click.command()
@options.json
def info(json: bool) -> None:
    """Show the backends, vector instructions, threads and versions."""
    from fastfit.backends import selection

    (print_json if json else print_fields)(selection.info())
