"""A Python module as the translator sees it: syntax, comments, and where each name is defined."""

import ast
import builtins
import inspect
import io
import re
import tokenize
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple, NoReturn

WIDTHS = (1, 2, 4, 8)  # the values of LANES that the same C is compiled for
_FOR_TOOLS = re.compile(r"\s*# (fmt:|type:|noqa).*")


class Refusal(Exception):
    """Source that the translator does not understand."""


class Global(NamedTuple):
    """What a name outside a function stands for. Others' names, like np.inf, have no module."""

    value: Any
    name: str
    module: "Module | None" = None


class Module:
    def __init__(self, name: str, package: str) -> None:
        self.name, self.package, self.loaded = name, package, import_module(name)
        self.path = inspect.getfile(self.loaded)
        with tokenize.open(self.path) as file:
            self.text = file.read()
        self.tree = ast.parse(self.text)
        self.comments = dict(_comments(self.text))
        self.imports: dict[str, tuple[str, str]] = {}
        self.definitions: dict[str, ast.stmt] = {}
        for node in self.tree.body:
            match node:
                case ast.ImportFrom(str(origin), aliases) if origin.startswith(package):
                    self.imports |= {one.asname or one.name: (origin, one.name) for one in aliases}
                case ast.FunctionDef(defined) | ast.ClassDef(defined):
                    self.definitions[defined] = node
                case ast.Assign([target]):
                    self.definitions |= dict.fromkeys(names_in(target), node)

    def refuse(self, node: ast.AST, reason: str) -> NoReturn:
        code = ast.unparse(node).splitlines()[0]
        raise Refusal(f"{self.path}:{getattr(node, 'lineno', 1)}: {reason}: {code}")

    def dependencies(self) -> Iterator[str]:
        for name, (origin, _) in self.imports.items():
            value = getattr(self.loaded, name)
            yield value.__name__ if inspect.ismodule(value) else origin

    def find(self, name: str) -> Global:
        if name in self.imports and not inspect.ismodule(getattr(self.loaded, name)):
            origin, original = self.imports[name]
            return read(origin, self.package).find(original)
        value = getattr(self.loaded if hasattr(self.loaded, name) else builtins, name, None)
        return Global(value, name, self if name in self.definitions else None)

    def resolve(self, node: ast.expr) -> Global | None:
        """The meaning of `name` or `module.name`."""
        if isinstance(node, ast.Name):
            return self.find(node.id)
        if isinstance(node, ast.Attribute):
            owner = self.resolve(node.value)
            if owner and inspect.ismodule(owner.value):
                if owner.value.__name__.startswith(self.package):
                    return read(owner.value.__name__, self.package).find(node.attr)
                return Global(getattr(owner.value, node.attr, None), node.attr)
        return None

    def formula(self, name: str) -> ast.expr | None:
        """How a constant follows from LANES, or None if it does not."""
        node = self.definitions[name]
        assert isinstance(node, ast.Assign)
        target, value = node.targets[0], node.value
        if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
            target, value = ast.Name(name), value.elts[names_in(target).index(name)]
        if not self.uses_lanes(value):
            return None
        if not isinstance(target, ast.Name):
            self.refuse(node, "give each constant that depends on LANES its own formula")
        return value

    def uses_lanes(self, node: ast.expr) -> bool:
        parts = (self.resolve(part) for part in ast.walk(node) if isinstance(part, ast.expr))
        return any(
            found.name == "LANES"
            or (found.module and is_constant(found.value) and found.module.formula(found.name))
            for found in parts
            if found
        )

    def evaluate(self, node: ast.expr, lanes: int) -> Any:
        """The value of arithmetic on constants, for a vector width."""
        if found := self.resolve(node):
            if found.name == "LANES":
                return lanes
            if found.module and (formula := found.module.formula(found.name)):
                return found.module.evaluate(formula, lanes)
            return found.value
        names = {name: self.evaluate(ast.Name(name), lanes) for name in names_in(node)}
        return eval(ast.unparse(node), names)

    def comments_on(self, node: ast.stmt, last: int) -> list[str]:
        """The comments just above a statement, and those on its lines up to `last`."""
        first, lines = node.lineno, self.text.splitlines()
        while first - 1 in self.comments and lines[first - 2].lstrip().startswith(("#", "else:")):
            first -= 1
        return [self.comments[line] for line in range(first, last + 1) if line in self.comments]


@cache
def read(name: str, package: str) -> Module:
    return Module(name, package)


def is_constant(value: object) -> bool:
    """Whether it is a number, NumPy's too, or a tuple of floats."""
    if type(value) is tuple:
        return all(type(item) is float for item in value)
    return type(value).__name__ in ("int", "float", "uint64")


def names_in(node: ast.AST) -> list[str]:
    return [part.id for part in ast.walk(node) if isinstance(part, ast.Name)]


def as_comment(text: str | None) -> list[str]:
    return [f"// {line}".rstrip() for line in (text or "").splitlines()]


def _comments(text: str) -> Iterator[tuple[int, str]]:
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type == tokenize.COMMENT and (words := _FOR_TOOLS.sub("", token.string)):
            yield token.start[0], "//" + words[1:]
