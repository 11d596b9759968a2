"""A layer imports only from the layers below it, and from itself."""

import ast
from collections import Counter
from pathlib import Path

import fastfit

PACKAGE = Path(fastfit.__file__).parent
LAYERS = [
    ["__main__"],
    ["cli"],
    ["xarray"],  # it is lazy through the Dask door
    ["plot", "sklearn", "dask", "jit"],
    ["__init__", "migration"],
    ["projection"],  # it takes a correlation matrix
    ["correlation"],  # it tests r as a regression does
    ["regression", "montecarlo", "complexity"],
    ["states"],
    ["inputs"],
    ["backends"],
    ["kernels"],
    ["results", "atomic", "double_double", "embedding", "memory", "text", "version"],
    ["tidy"],
    ["pickles", "typing"],
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                top, part, *_ = f"{prefix}{alias.name}.".split(".")
                if top == "fastfit":
                    yield part if part in DEPTH else "__init__"


def test_imports_point_downward():
    upward = []
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        others = set(imported_parts(path)) - {own}
        upward += [(str(path), part) for part in others if DEPTH[part] <= DEPTH[own]]
    assert upward == []


def test_every_public_name_loads_and_no_module_hides_one():
    assert all(callable(getattr(fastfit, name)) for name in fastfit.__all__)
    assert not {path.stem for path in PACKAGE.rglob("*.py")} & set(fastfit.__all__)


def test_no_module_defines_a_constant_twice():
    for path in PACKAGE.rglob("*.py"):
        body = ast.parse(path.read_text(encoding="utf-8")).body
        targets = (target for node in body for target in getattr(node, "targets", ()))
        names = [n for target in targets for n in ast.walk(target) if isinstance(n, ast.Name)]
        counts = Counter(name.id for name in names if isinstance(name.ctx, ast.Store))
        assert [name for name, count in counts.items() if count > 1] == [], path
