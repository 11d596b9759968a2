import json

import pytest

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
def each_backend(backend, monkeypatch):
    """The command line prefers C unless the environment says otherwise."""
    monkeypatch.setenv("FASTFIT_BACKEND", backend)
