"""Open a file or standard input, unpack it, and hand it to the reader of its format."""

import io
import lzma
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from fastfit.cli.reading.table import Spelling, Table

STANDARD_INPUT = Path("-")

# Formats are told by their first bytes, since standard input has no name.
_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_PARQUET = re.compile(rb"PAR1[^\t\n\r -~]")
_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": lambda file: pa.CompressedInputStream(file, "gzip"),
    rb"BZh\d1AY": lambda file: pa.CompressedInputStream(file, "bz2"),
    rb"\x28\xb5\x2f\xfd": lambda file: pa.CompressedInputStream(file, "zstd"),
    rb"\x04\x22\x4d\x18": lambda file: pa.CompressedInputStream(file, "lz4"),
    rb"\xfd7zXZ": lzma.open,
}


def is_regular(path: Path) -> bool:
    """Whether `path` can be read twice, which a pipe cannot."""
    return path != STANDARD_INPUT and path.is_file()


def is_state(path: Path) -> bool:
    """Whether `path` is a saved state: a zip archive of NumPy arrays."""
    if path.suffix == ".npz" or not is_regular(path):
        return path.suffix == ".npz"  # a damaged state is reported as one
    with path.open("rb") as file:
        start = file.read(256)
    return start.startswith(_ZIP) and b".npy" in start


@contextmanager
def opened(path: Path) -> Iterator[io.BufferedReader]:
    """The bytes of a file, or of standard input for `-`."""
    if path != STANDARD_INPUT:
        with path.open("rb") as file:
            yield file
    else:
        with open(sys.stdin.fileno(), "rb", closefd=False) as file:
            yield file


@contextmanager
def spooled(stream: IO[bytes]) -> Iterator[Path]:
    """A private temporary copy of what is left in `stream`."""
    with tempfile.TemporaryDirectory(prefix="fastfit-") as folder:
        copy = Path(folder, "input")
        with copy.open("wb") as file:
            shutil.copyfileobj(stream, file)
        yield copy


@contextmanager
def open_table(
    path: Path, wanted: Sequence[str], spelling: Spelling, batch_cells: int
) -> Iterator[Table]:
    """The table in `path`; `wanted` are names that its header is known to have."""
    with ExitStack() as stack:
        stream = file = stack.enter_context(opened(path))
        for magic, unpack in _UNPACKERS.items():
            if re.match(magic, file.peek(8)):
                stream = io.BufferedReader(unpack(file))
        start = stream.peek(8)
        if start.startswith((_ZIP, _OLD_EXCEL)):
            raise ValueError("this is a spreadsheet or an archive; save or unpack it as CSV")
        if _PARQUET.match(start):
            from fastfit.cli.reading.parquet import ParquetTable

            if stream is not file or not is_regular(path):  # Parquet is read from its end
                path = stack.enter_context(spooled(stream))
            yield ParquetTable(stack.enter_context(pa.OSFile(bytes(path.absolute()))), batch_cells)
        else:
            from fastfit.cli.reading.delimited import DelimitedTable

            size = path.stat().st_size if is_regular(path) else 0
            yield DelimitedTable(stream, wanted, spelling, lambda: size and file.tell() / size)
