"""Read the results of any known harness as flat records."""

import csv
import json
import re
from collections.abc import Iterable
from pathlib import Path

from fastfit.complexity.readers import criterion
from fastfit.complexity.readers.exports import read_export
from fastfit.complexity.readers.go import read_go
from fastfit.complexity.readers.records import Record
from fastfit.complexity.readers.sheets import read_sheet

MAX_BYTES = 2**27
FORMATS = """the formats are:
  CSV with the columns n and seconds (size= and time=, or --size and --time, name others)
  pytest-benchmark --benchmark-json
  Google Benchmark --benchmark_out
  hyperfine --export-json or --export-csv
  go test -bench
  pyperf --output
  JMH -rf json
  criterion: the folder target/criterion, or cargo criterion --message-format=json
  asv: one commit's file of results"""


def runs_in(path: Path) -> list[Path]:
    """The runs that a folder holds, or `path` if it is one run."""
    if not path.is_dir():
        return [path]
    inside = sorted(each for each in path.iterdir() if not each.name.startswith("."))
    if not inside:
        raise ValueError(f"{path} is empty: save the results of one run or more in it")
    # Criterion's folder is one run, in which each benchmark lies where its own name says.
    if first := next(path.glob(criterion.ESTIMATES), None):
        place = Path(*first.relative_to(path).parts[:-2]).as_posix()
        about = first.with_name("benchmark.json").read_text("utf-8")
        if json.dumps(place, ensure_ascii=False) in about:
            return [path]
    return inside


def read_run(path: Path, name: str, size: str | None, time: str | None) -> list[Record]:
    """The records of one run. Those of a plain CSV file are called `name`."""
    try:
        if (found := _read(path, name, size, time)) is None:
            raise ValueError(f"found no header or results of a known kind; {FORMATS}")
        if not (records := list(found)):
            raise ValueError("the file holds no timings")
        return records
    except UnicodeDecodeError as error:
        problem = f"byte {error.start} is not UTF-8 text; save the file as UTF-8; {FORMATS}"
    except (json.JSONDecodeError, RecursionError) as error:
        problem = f"broken JSON: {error}; {FORMATS}"
    except csv.Error as error:
        problem = f"{error}; {FORMATS}"
    except (ValueError, TypeError) as error:
        problem = str(error)
    raise ValueError(f"{path}: {problem}")


def _read(path: Path, name: str, size: str | None, time: str | None) -> Iterable[Record] | None:
    """By the reader that the content calls for; None if there is none."""
    if path.is_dir():
        return list(criterion.read_folder(path, time or "median")) or None
    with path.open("rb") as stream:
        content = stream.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError(f"the file is past the limit of {MAX_BYTES >> 20} MB")
    text = content.decode("utf-8-sig")
    if re.search(rf'^{{"reason": ?"{criterion.MESSAGE}"', text, re.MULTILINE):
        return criterion.read_messages(text, time or "median")
    if re.match(r"\s*(\[\s*)?{", text):
        return read_export(json.loads(text), time)
    if re.search(r"^goos: |\d ns/op\b", text, re.MULTILINE):
        return read_go(text, time or "ns/op")
    return read_sheet(text, name, size, time)
