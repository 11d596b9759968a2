import csv
import json
from pathlib import Path

import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

from fastfit.cli import main


def _refuse_constant(name):
    raise AssertionError(f"{name} is not JSON")


class Command:
    """The command line, run in this process."""

    def __init__(self, capsys):
        self._capsys = capsys

    def text(self, *arguments):
        status = main(list(map(str, arguments)))
        out, err = self._capsys.readouterr()
        assert (status, err) == (0, "")
        return out

    def json(self, *arguments):
        return json.loads(self.text(*arguments, "--json"), parse_constant=_refuse_constant)

    def error(self, *arguments):
        status = main(list(map(str, arguments)))
        out, err = self._capsys.readouterr()
        assert (status, out) == (2, "")
        return err


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """The command line, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return Command(capsys)


@pytest.fixture
def save(cli):
    """Writes columns in the format that a name ends with, and returns the name."""

    def save(name, **columns):
        table = pa.table(
            {
                key: cells if hasattr(cells, "type") else pa.array(cells)
                for key, cells in columns.items()
            }
        )
        if name.endswith(".parquet"):
            parquet.write_table(table, name)
        elif name.endswith(".feather"):
            with pa.ipc.new_file(name, table.schema) as file:
                file.write_table(table)
        else:
            rows = [list(columns), *(list(row.values()) for row in table.to_pylist())]
            if name.endswith(".xlsx"):
                book = openpyxl.Workbook()
                for row in rows:
                    book.active.append(row)
                book.save(name)
            else:
                with Path(name).open("w", encoding="utf-8", newline="") as file:
                    csv.writer(file).writerows(rows)
        return name

    return save


@pytest.fixture
def each_backend(backend, monkeypatch):
    """The command line prefers C unless the environment says otherwise."""
    monkeypatch.setenv("FASTFIT_BACKEND", backend)
