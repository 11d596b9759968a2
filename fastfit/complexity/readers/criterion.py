"""Criterion's results: the messages of cargo-criterion, or the folder that `cargo bench` leaves."""

import json
from collections.abc import Iterator
from pathlib import Path

from fastfit.complexity.readers.records import SECONDS, Entry, Record, entries, from_path

MESSAGE = "benchmark-complete"
ESTIMATES = "**/new/estimates.json"  # of the latest run; base/ and change/ lie beside new/


def read_messages(text: str, time: str) -> Iterator[Record]:
    lines = [line for line in text.splitlines() if line.startswith("{") and MESSAGE in line]
    for each in entries(list(map(json.loads, lines)), "id"):
        yield _record(each, time, "estimate", each.seconds_per("unit", each.get("unit", str)))


def read_folder(folder: Path, time: str) -> Iterator[Record]:
    for path in sorted(folder.glob(ESTIMATES)):
        about, estimates = (
            entries([json.loads(each.read_bytes())])[0]._replace(name=str(each))
            for each in (path.with_name("benchmark.json"), path)
        )
        named = estimates._replace(name=about.get("full_id", str))
        yield _record(named, time, "point_estimate", SECONDS["ns"])


def _record(estimates: Entry, time: str, field: str, scale: float) -> Record:
    deviation = Entry(estimates.name, estimates.get("median_abs_dev", dict, {})).time(field, 0)
    record = from_path(estimates.name, [estimates.part(time).time(field) * scale])
    return record._replace(spread=deviation * scale)
