"""The `fastfit` command. It exits with 0, with 1 for a failed gate and with 2 for bad input."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence

from fastfit.cli.output import note

BAD_INPUT = 2
# Arrow imports these if it can. pandas, just to look for its types, would double a short run.
_UNUSED = {"pandas", "cloudpickle", "pyarrow._azurefs", "pyarrow._gcsfs", "pyarrow._s3fs"}


class _Hiding:
    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in _UNUSED:
            raise ModuleNotFoundError(f"fastfit's command line does without {name}", name=name)


def _own_the_process() -> None:
    sys.meta_path.insert(0, _Hiding())
    if sys.argv[1:2] != ["measure"]:  # the programs that it times would inherit this
        # OpenBLAS' new threads would spin for 2^28 cycles, on the cores that are to read the file.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "22")
    # Imports make most of this process's objects, and none of them is garbage.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if hasattr(signal, "SIGPIPE"):  # after `| head`, Click would exit with 1, like a failed gate
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    if arguments is None:
        _own_the_process()
    try:
        from fastfit.cli.app import run

        run(arguments)
    except SystemExit as stop:
        return int(stop.code or 0)
    except ModuleNotFoundError as error:
        library = str(error.name).partition(".")[0]
        if library == "fastfit":
            raise
        package = '"fastfit-stats[excel]"' if library == "python_calamine" else library
        return _refuse(f"this command needs the library {library}: pip install {package}")
    except OSError as error:
        return _refuse(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except (ValueError, TypeError, ImportError, MemoryError) as error:
        return _refuse(str(error) or "out of memory")
    return 0


def _refuse(message: str) -> int:
    note(message)
    return BAD_INPUT
