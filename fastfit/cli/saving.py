"""Files that commands write: checked before the work starts, and never over a user's own."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fastfit.atomic import destination, replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

force = click.option("--force", is_flag=True, help="Replace a file that fastfit did not write.")

_VECTOR = (".svg", ".pdf", ".eps")
_PICTURES = (".png", *_VECTOR, ".jpg", ".jpeg", ".webp", ".tif", ".tiff")
# The names in a table of fits, after those of its keys; or in one of pairs.
_FITS = re.compile(
    r"([^\n]+\n)*(slope\nintercept|a\n[bk]|term\ncoef)\n(\w+\n)*?\w*stderr\n(\w+\n)*(n|converged)"
    r"|row\ncolumn\nr\n(n\npvalue|cov\nn\npvalue\nqvalue)"
)
_SIGNATURE = "drawn by fastfit"
_MATPLOTLIB_PDF = b"%PDF-1.4\n%\xac\xdc \xab\xba\n"


def check_outputs(
    state: Path | None = None,
    table: Path | None = None,
    *,
    timings: Path | None = None,
    plot: Path | None = None,
    inputs: Iterable[Path] = (),
    force: bool = False,
) -> None:
    """Refuse outputs that cannot be written, or that would replace what they must not.

    An existing file may be replaced if it is empty, if the same option wrote it, or with `force`;
    one of `inputs` or another output never. A command takes the option `@saving.force`, calls this
    before its work, and writes all its files inside `with fastfit.atomic.together():`, so that a
    failure at the last leaves every old one in place. It prints its result after that block.
    """
    if plot:
        if plot.suffix.lower() not in _PICTURES:
            raise ValueError(f"--plot {plot}: end the name with a format: {', '.join(_PICTURES)}")
        import_module("matplotlib")  # if it is missing, say so before the work
    taken = dict.fromkeys(inputs, "an input")
    for option, path, is_own in (
        ("--save-state", state, _is_state),
        ("--output", table, _is_table),
        ("--save", timings, _is_timings),
        ("--plot", plot, _is_picture),
    ):
        if path is None:
            continue
        for other, role in taken.items():
            if _same_file(path, other):
                raise ValueError(f"cannot write {path}: it is also {role}; choose another name")
        taken[path] = "another output"
        if destination(path).exists() and path.stat().st_size and not (force or is_own(path)):
            raise ValueError(
                f"{path} exists, and is not recognised as a file that {option} wrote: "
                f"give {option} another name, or replace the file with --force"
            )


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

    try:
        if path.suffix.lower() == ".parquet":
            return _is_parquet_table(path)
        codec = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
        with path.open("rb") as file, pa.input_stream(file, codec.get(path.suffix.lower())) as text:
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
