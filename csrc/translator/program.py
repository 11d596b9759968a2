"""Functions, structs and constants, gathered into a header for each module."""

import ast
import inspect
import math
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

from translator.expressions import Expressions, literal
from translator.source import Global, Module, as_comment, read
from translator.statements import Body, indented
from translator.types import (
    BOOL,
    FLOAT,
    INT,
    NONE,
    Array,
    Pointer,
    Struct,
    Type,
    Value,
    from_annotation,
    hints,
)

WIDTH = 100
# C's own words, what <math.h> and <string.h> may declare, and what translated code calls.
_WORDS = """auto bool case char const default do double enum extern float goto inline int long
register restrict short signed sizeof static struct switch typedef union unsigned void volatile
true false near far small round rint fabs fmin index signal
less at_most equal unequal either optional view subarray is_given row moved splat splat_bits"""
_RESERVED = {*_WORDS.split(), *dir(math)} - {"e", "pi", "tau", "inf", "prod", "dist"}
_QUALIFIERS = {"inline": "INLINE", "called": "CALLED", "kernel": "static"}
_SIZES = [{".itemsize": "8"}, {".itemsize": "4"}]
_KINDS = [{".kind": "FF_REAL"}, {".kind": "FF_SIGNED"}]


@dataclass
class Function:
    name: str  # in C
    role: str
    module: Module
    node: ast.FunctionDef
    parameters: dict[str, Type]
    returns: Type
    writes: bool | None = None  # to memory; None until the body is translated


class Program:
    """The C for the modules of a package. Whatever is needed is written before its user."""

    def __init__(self, package: str) -> None:
        self.package = package
        self.sections: dict[str, list[str]] = {}  # by module, each after those that it imports
        self.functions: dict[Any, Function] = {}
        self.constants: dict[tuple[str, str], tuple[str, Type]] = {}
        self.names: set[str] = set()
        self.structs: dict[str, Struct] = {}
        self.current = ""

    def add(self, name: str) -> None:
        """Translate a module, after those that it imports."""
        if name in self.sections:
            return
        module = read(name, self.package)
        for dependency in module.dependencies():
            self.add(dependency)
        self.sections[name], self.current = [], name
        for defined in module.definitions:
            value = getattr(module.loaded, defined)
            if getattr(value, "role", None) in _QUALIFIERS:
                self.function(value)

    def kernels(self) -> list[Function]:
        found = [function for function in self.functions.values() if function.role == "kernel"]
        return sorted(found, key=lambda function: (function.module.name, function.node.lineno))

    def is_reserved(self, name: str) -> bool:
        return name in _RESERVED

    def is_public(self, found: Global) -> bool:
        """Whether table.h has the constant."""
        is_shared = found.module is not None and found.module.name == f"{self.package}.constants"
        return is_shared and type(found.value) is int

    def claim(self, module: Module, name: str) -> str:
        """C has one namespace, so a name that is taken gets that of its module before it."""
        name, stem = name.lstrip("_"), module.name.rpartition(".")[2]
        if name in self.names or self.is_reserved(name):
            name = f"{stem.upper() if name.isupper() else stem}_{name}"
        self.names.add(name)
        return name

    def write(self, module: str, lines: list[str]) -> None:
        self.sections[module].append("\n".join(wrapped(lines)))

    def writes(self, function: Any) -> bool:
        """Whether a call may write to memory, as a primitive does that gives no result."""
        role = getattr(function, "role", None)
        if role == "primitive":
            return hints(function).get("return") is type(None) and function.__name__ != "prefetch"
        return role in _QUALIFIERS and bool(self.function(function).writes)

    def spell(self, kind: Type) -> str:
        """A type's name in C. A struct is defined on its first use."""
        if isinstance(kind, Struct) and kind.name not in self.structs:
            members = zip(kind.members, kind.types, strict=True)
            lines = [f"{self.spell(one)} {name[1:]};".replace("* ", "*") for name, one in members]
            self.structs[kind.name] = kind
            found = read(self.current, self.package).find(kind.name)
            node = found.module.definitions[kind.name] if found.module else None
            doc = as_comment(ast.get_docstring(node)) if isinstance(node, ast.ClassDef) else []
            self.write(self.current, [*doc, "typedef struct {", *indented(lines), f"}} {kind.c};"])
        elif isinstance(kind, Struct) and self.structs[kind.name] != kind:
            module = read(self.current, self.package)
            module.refuse(ast.Name(kind.name), "two named tuples have this name")
        return kind.c

    def constant(self, found: Global, node: ast.expr) -> Value:
        if found.name == "LANES":
            return Value("LANES", INT, node)
        if self.is_public(found):
            return Value(f"FF_{found.name}", INT, node)
        if found.module is None:
            return literal(found.value, node)
        key = found.module.name, found.name
        if key not in self.constants:
            self.constants[key] = self._define(found.module, found, node)
        return Value(*self.constants[key], node)

    def _define(self, module: Module, found: Global, node: ast.expr) -> tuple[str, Type]:
        definition, name = module.definitions[found.name], self.claim(module, found.name)
        comments = module.comments_on(definition, definition.end_lineno or 0)
        formula = module.formula(found.name)
        if isinstance(found.value, tuple) and not formula:
            items = ", ".join(literal(item, node).text for item in found.value)
            self.write(module.name, [*comments, f"static const double {name}[] = {{{items}}};"])
            members = tuple(f"[{k}]" for k in range(len(found.value)))
            return name, Struct("", members, (FLOAT,) * len(members))
        value = Expressions(self, module).value(formula) if formula else literal(found.value, node)
        self.write(module.name, [*comments, f"#define {name} {value.within(0)}"])
        return name, value.type

    def function(self, loaded: Any) -> Function:
        """A helper or kernel, which is translated on its first use."""
        if known := self.functions.get(loaded):
            if known.writes is None:
                known.module.refuse(known.node, "a kernel cannot be recursive")
            return known
        module = read(loaded.__module__, self.package)
        node = module.definitions[loaded.__name__]
        assert isinstance(node, ast.FunctionDef)
        try:
            types = {name: from_annotation(one) for name, one in hints(loaded).items()}
        except TypeError as error:
            module.refuse(ast.copy_location(ast.Name(node.name), node), str(error))
        if list(types) != [*inspect.signature(loaded).parameters, "return"] or node.args.defaults:
            module.refuse(
                ast.copy_location(ast.Name(node.name), node), "annotate all, without defaults"
            )
        returns, name = types.pop("return"), self.claim(module, node.name)
        function = self.functions[loaded] = Function(
            name, loaded.role, module, node, types, returns
        )
        body = Body(self, module, function)
        lines, doc = body.lines(), as_comment(ast.get_docstring(node))
        function.writes = body.writes(node)
        declared = ", ".join(body.declaration(*one) for one in types.items()) or "void"
        result, qualifier = f"{self.spell(returns)} ".replace("* ", "*"), _QUALIFIERS[loaded.role]
        if cases := getattr(loaded, "cases", ()):
            self.write(
                module.name, [*doc, f"INLINE {result}{name}_case({declared}) {{", *lines, "}"]
            )
            lines = indented(list(_dispatch(body, cases)))
            doc, qualifier = ["// The same, compiled once for each of these cases."], "static"
        self.write(module.name, [*doc, f"{qualifier} {result}{name}({declared}) {{", *lines, "}"])
        return function


def _dispatch(body: Body, cases: tuple[str, ...]) -> Iterator[str]:
    """Call the inlined body once for each case, in which the compiler then sees constants."""
    choices = []
    for case in cases:
        node = ast.increment_lineno(ast.parse(case, mode="eval").body, body.node.lineno - 1)
        if isinstance(node, ast.Tuple):
            sizes = [f"{body.value(one).text}.itemsize" for one in node.elts]
            choices.append([dict.fromkeys(sizes, "8"), dict.fromkeys(sizes, "4"), {}])
            continue
        value = body.value(node)
        if value.type == BOOL:
            options = [{"": "false"}, {"": "true"}]
        elif isinstance(value.type, Pointer | Array) and Pointer(value.type.dtype).is_mixed:
            kinds = _KINDS if value.type.dtype == "number" else [{}]
            options = [kind | size for kind in kinds for size in _SIZES]
        else:
            body.refuse(node, "only a bool, or memory of several dtypes, has cases")
        choices.append([{value.text + part: to for part, to in one.items()} for one in options])
    function, combinations = body.function, list(product(*choices))
    call = f"{function.name}_case({', '.join(map(body.c_name, function.parameters))});"
    for k, combination in enumerate(combinations):
        settings = [pair for one in combination for pair in one.items()]
        test = f"if ({' && '.join(f'{place} == {to}' for place, to in settings)}) "
        yield f"{'} else ' if k else ''}{test if k < len(combinations) - 1 else ''}{{"
        yield from (f"    {place} = {to};" for place, to in settings)
        yield f"    {'' if function.returns == NONE else 'return '}{call}"
    yield "}"


def wrapped(lines: list[str]) -> Iterator[str]:
    """Long lines of code, broken at spaces."""
    for line in lines:
        if len(line) <= WIDTH or line.lstrip().startswith(("//", "#")):
            yield line
        else:
            hanging = " " * (len(line) - len(line.lstrip()) + 8)
            yield from textwrap.wrap(
                line,
                WIDTH,
                subsequent_indent=hanging,
                break_long_words=False,
                break_on_hyphens=False,
            )
