"""Files that commands write: checked before the work starts, and never over a user's own."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from fastfit.atomic import destination, replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_VECTOR = (".svg", ".pdf", ".eps")
_PICTURES = (".png", *_VECTOR, ".jpg", ".jpeg", ".webp", ".tif", ".tiff")
# The names in a table of fits, after those of its keys; or in one of pairs.
_FITS = re.compile(
    r"([^\n]+\n)*(slope\nintercept|a\n[bk]|term\ncoef)\n(\w+\n)*?\w*stderr\n(\w+\n)*(n|converged)"
    r"|row\ncolumn\nr\n(n\npvalue|cov\nn\npvalue\nqvalue)"
)
_SIGNATURE = "drawn by fastfit"
_MATPLOTLIB_PDF = b"%PDF-1.4\n%\xac\xdc \xab\xba\n"


@dataclass
class Outputs:
    """The options that say where a result goes.

    A command calls `check` before its work, and writes all its files inside `with together():`, so
    that a failure at the last leaves every old one in place. It prints its result after that block.
    """

    json: bool = False
    save_state: Path | None = None
    output: Path | None = None
    save: Path | None = None
    plot: Path | None = None
    force: bool = False

    def check(self, inputs: Iterable[Path] = ()) -> None:
        """Refuse files that cannot be written, or that would replace what they must not.

        An existing one may be replaced if it is empty, if the same option wrote it, or by `force`;
        one of `inputs` or another output never.
        """
        if self.force and not (self.save_state or self.output or self.save or self.plot):
            raise ValueError("--force applies to nothing, as no file is written; leave it out")
        if self.output:
            table_format(self.output)
        if self.plot:
            if self.plot.suffix.lower() not in _PICTURES:
                raise ValueError(f"--plot {self.plot}: end the name with {', '.join(_PICTURES)}")
            import_module("matplotlib")  # if it is missing, say so before the work
        taken = dict.fromkeys(inputs, "an input")
        for option, path, is_own in (
            ("--save-state", self.save_state, _is_state),
            ("--output", self.output, _is_table),
            ("--save", self.save, _is_timings),
            ("--plot", self.plot, _is_picture),
        ):
            if path is None:
                continue
            for other, role in taken.items():
                if _same_file(path, other):
                    raise ValueError(f"cannot write {path}: it is also {role}; choose another name")
            taken[path] = "another output"
            holds_data = destination(path).exists() and path.stat().st_size
            if holds_data and not (self.force or is_own(path)):
                raise ValueError(
                    f"{path} exists, and is not recognised as a file that {option} wrote: "
                    f"give {option} another name, or replace the file with --force"
                )


def table_format(path: Path) -> tuple[str | None, str | None]:
    """The separator and the compression that a name asks for. Parquet has neither."""
    if (suffix := path.suffix.lower()) == ".parquet":
        return None, None
    codec = _CODECS.get(suffix)
    if separator := _SEPARATORS.get(Path(path.stem).suffix.lower() if codec else suffix):
        return separator, codec
    raise ValueError(f"--output {path}: end the name with .csv, .tsv, .csv.gz or .parquet")


def _same_file(a: Path, b: Path) -> bool:
    return a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1024)


def _is_state(path: Path) -> bool:
    """An archive whose first entry, named from byte 30 on, is the kind of state."""
    head = _head(path)
    return head.startswith(b"PK") and head.startswith(b"fastfit_state.npy", 30)


def _is_timings(path: Path) -> bool:
    return _head(path).splitlines()[0] in (b"n,instance,seconds", b"n,instance,bytes")


def _is_picture(path: Path) -> bool:
    """Signed in its own metadata, unlike a document that has such a picture in it."""
    head = _head(path)
    signed_last = head.startswith((_MATPLOTLIB_PDF, b"RIFF"))
    return _SIGNATURE.encode() in (path.read_bytes() if signed_last else head)


def _is_table(path: Path) -> bool:
    """It has no place for a signature, so it is known by its names and how it is written."""
    import pyarrow as pa

    separator, codec = table_format(path)
    try:
        if not separator:
            return _is_parquet_table(path)
        with path.open("rb") as file, pa.input_stream(file, codec) as text:
            return _is_text_table(text.read(2**20).decode(errors="replace"))
    except (OSError, pa.ArrowException):
        return False


def _count_scores(names: list[str]) -> int:
    """k, if the names end in PC1 to PCk, or in predicted and LD1 to LDk; otherwise 0."""
    for k in range(1, len(names) + 1):
        if names[-k] == "PC1" or names[-k - 1 : 1 - k or None] == ["predicted", "LD1"]:
            return k if names[-k:] == [f"{names[-k][:2]}{i + 1}" for i in range(k)] else 0
    return 0


def _is_parquet_table(path: Path) -> bool:
    """Written by Arrow, without the metadata of pandas or the dictionaries of Arrow's defaults."""
    from pyarrow import parquet

    with path.open("rb") as file:
        footer = parquet.read_metadata(file)
    names = footer.schema.names
    return (
        bool(_count_scores(names) or _FITS.fullmatch("\n".join(names)))
        and footer.created_by.startswith("parquet-cpp-arrow")
        and list(footer.metadata or ()) == [b"ARROW:schema"]
        and footer.num_row_groups > 0
        and not footer.row_group(0).column(footer.num_columns - 1).has_dictionary_page
    )


def _is_text_table(text: str) -> bool:
    """Quotes around all but the scores, which have more digits than R's or a spreadsheet's 15."""
    quoted = r'"(?:[^"]|"")*+"'
    if not (header := re.match(rf"(?:{quoted}[,\t])*+{quoted}\n", text)):
        return False
    names = [name[1:-1] for name in re.findall(quoted, header[0])]
    if _FITS.fullmatch("\n".join(names)):  # an exact fit has few digits
        return True
    k = _count_scores(names)
    row = rf"(?:(?:{quoted})?[,\t]){{{len(names) - k}}}(?:[-+.\de]*[,\t\n]){{{k}}}"
    rows = re.compile(rf"(?:{row})*+").match(text, header.end())
    numbers = re.sub(rf"{quoted}|\.", "", rows[0]) if k and rows else ""
    return re.search(r"[1-9]\d{15}", numbers) is not None


@contextmanager
def drawing(path: Path, size: tuple[float, float] = (7, 4.5)) -> Iterator["Figure"]:
    """An empty figure of `size` inches, which needs no display and is saved, signed, on success."""
    from matplotlib.figure import Figure
    from PIL import ExifTags, Image

    figure = Figure(figsize=size, layout="constrained")
    yield figure
    suffix = path.suffix.lower()
    with replacing(path) as scratch:
        if suffix in _VECTOR:
            figure.savefig(scratch, format=suffix[1:], dpi=130, metadata={"Creator": _SIGNATURE})
        else:
            exif = Image.Exif()
            exif[ExifTags.Base.Software] = _SIGNATURE
            figure.savefig(scratch, format=suffix[1:], dpi=130, pil_kwargs={"exif": exif})
