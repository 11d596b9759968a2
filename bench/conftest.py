from pathlib import Path

import pytest

from bench.report import report

TIMINGS = pytest.StashKey[dict]()


def pytest_addoption(parser):
    parser.addoption("--table", type=Path, help="also write the table of ratios to this file")


@pytest.fixture
def timings(pytestconfig):
    """Median seconds by case, then by (contender, backend)."""
    return pytestconfig.stash.setdefault(TIMINGS, {})


def pytest_terminal_summary(terminalreporter, config):
    if timings := config.stash.get(TIMINGS, None):
        text = report(timings)
        terminalreporter.write(f"\n{text}")
        if path := config.getoption("--table"):
            path.write_text(text)
