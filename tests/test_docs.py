"""Every Python example of the manual and the docstrings runs, and every link leads somewhere."""

import doctest
import re
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

import fastfit

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.glob("fastfit/**/*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.fixture(autouse=True)
def _room_for_files_and_figures(tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page):
    exec(compile("\n".join(examples(page)), page.name, "exec"), {"__name__": "__main__"})


@pytest.mark.parametrize("name", MODULES)
def test_docstring_examples(name):
    outcome = doctest.testmod(pytest.importorskip(name), optionflags=doctest.ELLIPSIS)
    assert outcome.failed == 0


def test_the_reference_has_every_public_name():
    listed = re.findall(
        r"^::: fastfit\.(\w+)$", (ROOT / "docs/reference.md").read_text("utf-8"), re.M
    )
    assert set(fastfit.__all__) <= set(listed)


def test_translations_from_other_libraries_agree():
    page, names = ROOT / "docs" / "coming-from.md", {}
    exec("\n".join(examples(page)), names)
    text = page.read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(.+)` \| `(.+)` \|$", text, re.M)
    assert len(rows) == text.count("\n| `") > 0
    for theirs, ours in rows:
        expected, found = (np.asarray(eval(call, names)) for call in (theirs, ours))
        # SciPy's curve_fit stops at about eight digits of the sum of squares.
        rtol = 1e-5 if "curve_fit" in ours else 1e-9
        np.testing.assert_allclose(found, expected, rtol=rtol, atol=1e-13, err_msg=ours)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
