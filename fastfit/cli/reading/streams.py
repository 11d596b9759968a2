"""Open a file or standard input, unpack it, and hand it to the reader of its format."""

import io
import lzma
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import pyarrow as pa

from fastfit.cli.reading.folders import Input
from fastfit.cli.reading.spelling import Spelling
from fastfit.cli.reading.table import Table

STANDARD_INPUT = Path("-")

# Formats are told by their first bytes, since standard input has no name.
_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_FEATHER = b"ARROW1\0"
_PARQUET = re.compile(rb"PAR1[^\t\n\r -~]")
_XZ = b"\xfd7zXZ"
_CODECS = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh\d1AY",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # a frame, or one to be skipped
    "lz4": rb"\x04\x22\x4d\x18",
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


def opened(path: Path) -> io.BufferedReader:
    """The bytes of a file, or of standard input for `-`."""
    if path == STANDARD_INPUT:
        return open(sys.stdin.fileno(), "rb", closefd=False)
    return path.open("rb")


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
    source: Input, wanted: Sequence[str], spelling: Spelling, batch_cells: int
) -> Iterator[Table]:
    """The table in a file; `wanted` are names that its header is known to have."""
    _, path, keys = source
    with ExitStack() as stack:
        stream = file = stack.enter_context(opened(path))
        for codec, magic in _CODECS.items():
            if re.match(magic, file.peek(8)):
                stream = io.BufferedReader(pa.CompressedInputStream(file, codec))
        if stream.peek(8).startswith(_XZ):
            stream = io.BufferedReader(stack.enter_context(lzma.open(stream)))
        start = stream.peek(8)
        if keys is not None and not _PARQUET.match(start):
            raise ValueError(
                "it is not Parquet, as a folder's files must be; name the files instead of their"
                " folder, or start this one's name with _ to pass it over"
            )
        if start.startswith((_ZIP, _OLD_EXCEL)):
            from fastfit.cli.reading.sheets import find_sheet

            yield find_sheet(io.BytesIO(stream.read()), wanted, spelling)
        elif start.startswith(_FEATHER) or _PARQUET.match(start):
            from fastfit.cli.reading.columnar import ColumnarTable, feather_file, parquet_file

            if stream is not file or not is_regular(path):  # these are read from their end
                path = stack.enter_context(spooled(stream))
            reader = feather_file if start.startswith(_FEATHER) else parquet_file
            stored = reader(stack.enter_context(pa.OSFile(bytes(path.absolute()))))
            yield ColumnarTable(stored, batch_cells, keys)
        else:
            from fastfit.cli.reading.delimited import DelimitedTable

            text = io.TextIOWrapper(stream, spelling.encoding or "utf-8-sig")
            yield DelimitedTable(text, wanted, spelling)
