from pathlib import Path

import pytest

from bench.report import report

TIMINGS = pytest.StashKey[dict]()


def pytest_addoption(parser):
    parser.addoption("--table", type=Path, help="also write the table of ratios to this file")
    parser.addoption("--check-only", action="store_true", help="check the answers, time nothing")


@pytest.fixture
def timings(pytestconfig):
    """Median seconds by case, then by fastfit's backend or the peer's name."""
    return pytestconfig.stash.setdefault(TIMINGS, {})


def pytest_terminal_summary(terminalreporter, exitstatus, config):
    if timings := config.stash.get(TIMINGS, None):
        text = report(timings)
        terminalreporter.write(f"\n{text}")
        if exitstatus != pytest.ExitCode.OK:  # a peer that failed may have been the fastest
            terminalreporter.write("\nThis table is incomplete, and is not saved.\n")
        elif path := config.getoption("--table"):
            path.write_text(text)
