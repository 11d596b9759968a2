"""The `fastfit` command. It exits with 0, with 1 for a failed gate and with 2 for bad input."""

import sys
from collections.abc import Sequence

BAD_INPUT = 2


class _WithoutPandas:
    """Hides pandas, which Arrow imports just to look for its types: that doubles a short run."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("fastfit's command line does without pandas", name=name)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    if arguments is None:
        sys.meta_path.insert(0, _WithoutPandas())  # the process is ours
    try:
        from fastfit.cli.app import app

        app(arguments, prog_name="fastfit")
    except SystemExit as stop:
        return int(stop.code or 0)
    except ModuleNotFoundError as error:
        library = str(error.name).partition(".")[0]
        if library == "fastfit":
            raise
        return _refuse(f"this command needs the library {library}: pip install {library}")
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        return _refuse(str(error) or "out of memory")
    return 0


def _refuse(message: str) -> int:
    from fastfit.text import printable

    print("fastfit:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    return BAD_INPUT
