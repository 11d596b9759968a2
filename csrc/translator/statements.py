"""The body of a function.

A variable is declared where it is first assigned. One that turns out to be read outside that block
is declared at the top instead, and the body is translated again.
"""

import ast
from collections.abc import Iterator
from itertools import count
from typing import TYPE_CHECKING

from translator.expressions import Expressions
from translator.source import Module, names_in
from translator.types import (
    ELEMENTS,
    FLOAT,
    FLOATS,
    INT,
    INTEGERS,
    NARROW_FLOAT,
    NONE,
    Pointer,
    Rank,
    Struct,
    Type,
    Value,
)

if TYPE_CHECKING:
    from translator.program import Function, Program


class _OutOfScope(Exception):
    """The variable that is the argument must be declared further out."""


def _assigned(*nodes: ast.AST) -> set[str]:
    names = (part for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _may_read(node: ast.AST) -> bool:
    """Whether an expression may read memory. An array's shape and strides never change."""
    if isinstance(node, ast.Subscript) and getattr(node.value, "attr", "") in ("shape", "strides"):
        return _may_read(node.slice)
    if isinstance(node, ast.Call) and ast.unparse(node.func) in ("min", "max", "len"):
        return any(map(_may_read, node.args))
    parts = ast.iter_child_nodes(node)
    return isinstance(node, ast.Subscript | ast.Call) or any(map(_may_read, parts))


def indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]


class Body(Expressions):
    def __init__(self, program: "Program", module: Module, function: "Function") -> None:
        super().__init__(program, module)
        self.function, self.node = function, function.node
        self.locals = _assigned(self.node) | set(function.parameters)
        self.hoisted: dict[str, Type] = {}
        self.declared: dict[str, Type] = {}
        self.counters: set[str] = set()
        self.scopes = [dict(function.parameters)]
        self.buffers: dict[str, str] = {}
        self.numbers = count(1)

    def lines(self) -> list[str]:
        statements = self.node.body[bool(ast.get_docstring(self.node)) :]
        while True:
            self.scopes = [self.function.parameters | self.hoisted]
            self.buffers, self.numbers = {}, count(1)
            try:
                lines = self.block(statements)
                break
            except _OutOfScope as error:
                self.hoisted[error.args[0]] = self.declared[error.args[0]]
        top = [f"{self.declaration(name, kind)} = {{0}};" for name, kind in self.hoisted.items()]
        return indented([*self.buffers.values(), *top]) + lines

    def c_name(self, name: str) -> str:
        """A local must not hide a helper, whose underscore is dropped, or a name of C's."""
        taken = self.program.is_reserved(name) or hasattr(self.module.loaded, f"_{name}")
        return f"{name}_" if taken else name

    def declaration(self, name: str, kind: Type) -> str:
        return f"{self.program.spell(kind)} {self.c_name(name)}".replace("* ", "*")

    def reserve(self, dtype: str, size: str) -> str:
        """The name of new memory on the stack, which lasts as long as the call."""
        name = f"stack{len(self.buffers) + 1}_"
        self.buffers[name] = f"_Alignas(8 * LANES) {ELEMENTS[dtype][0]} {name}[{size}];"
        return name

    def type_of(self, name: str) -> Type | None:
        return next((scope[name] for scope in self.scopes if name in scope), None)

    def variable(self, node: ast.Name) -> Value:
        if kind := self.type_of(node.id):
            return Value(self.c_name(node.id), kind, node)
        if node.id in self.counters:
            self.refuse(node, "a loop's counter ends with the loop")
        if node.id not in self.declared:
            self.refuse(node, "this is read before it is assigned")
        raise _OutOfScope(node.id)

    def writes(self, node: ast.AST) -> bool:
        """Whether running this may write to memory."""
        for part in ast.walk(node):
            if isinstance(part, ast.Subscript) and isinstance(part.ctx, ast.Store):
                return True
            found = self.resolve(part.func) if isinstance(part, ast.Call) else None
            if found and self.program.writes(found.value):
                return True
        return False

    def check_order(self, node: ast.AST) -> None:
        """Python evaluates operands from the left, and C in any order."""
        for part in ast.walk(node):
            if isinstance(part, ast.BinOp | ast.Compare | ast.Call | ast.Tuple | ast.AugAssign):
                operands = [one for one in ast.iter_child_nodes(part) if _may_read(one)]
                inputs = [
                    one for one in operands if not isinstance(getattr(one, "ctx", 0), ast.Store)
                ]
                if len(operands) > 1 and any(map(self.writes, inputs)):
                    self.refuse(part, "give the call that writes to memory a statement of its own")

    def block(self, statements: list[ast.stmt], **variables: Type) -> list[str]:
        self.scopes.append(variables)
        lines = []
        for node in statements:
            is_compound = isinstance(node, ast.If | ast.While | ast.For)
            last = node.lineno if is_compound else node.end_lineno or node.lineno
            lines += self.module.comments_on(node, last)
            if not is_compound:
                self.check_order(node)
            lines += self.statement(node)
        self.scopes.pop()
        return indented(lines)

    def statement(self, node: ast.stmt) -> Iterator[str]:
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
                yield from self.assign_each(targets, values)
            case ast.Assign(targets, value):
                yield from self.assign_all(targets, value)
            case ast.AugAssign(target, operator, operand):
                result = self.value(ast.copy_location(ast.BinOp(target, operator, operand), node))
                yield from self.assign(target, result)
            case ast.Expr(ast.Call() as call):
                yield f"{self.value(call).text};"
            case ast.Return(None) if self.function.returns == NONE:
                yield "return;"
            case ast.Return(ast.expr() as value):
                yield f"return {self.to(self.function.returns, value).text};"
            case ast.Break() | ast.Continue():
                yield f"{ast.unparse(node)};"
            case ast.If():
                yield from self.branches(node, "if")
            case ast.While(test, body, []):
                self.check_order(test)
                yield from (f"while ({self.condition(test).text}) {{", *self.block(body), "}")
            case ast.For(ast.Name(counter), ast.Call(keywords=[]) as call, body, []):
                yield from self.loop(counter, call, body)
            case _:
                self.refuse(node, "this statement is not in the kernel language")

    def branches(self, node: ast.If, opening: str) -> Iterator[str]:
        self.check_order(node.test)
        yield f"{opening} ({self.condition(node.test).text}) {{"
        yield from self.block(node.body)
        match node.orelse:
            case [ast.If() as other]:
                yield from self.branches(other, "} else if")
            case []:
                yield "}"
            case others:
                yield from ("} else {", *self.block(others), "}")

    def loop(self, counter: str, call: ast.Call, body: list[ast.stmt]) -> Iterator[str]:
        found = self.resolve(call.func)
        if not (found and found.value is range and 1 <= len(call.args) <= 3):
            self.refuse(call, "a loop goes over range() or unrolled()")
        if self.type_of(counter) or (counter != "_" and counter in _assigned(*body)):
            self.refuse(call, f"the counter {counter} is also assigned elsewhere")
        self.check_order(call)
        bounds = [self.to(INT, argument) for argument in call.args]
        start, stop = ("0", bounds[0]) if len(bounds) == 1 else (bounds[0].text, bounds[1])
        steps = self.known(call.args[2]) if len(bounds) == 3 else [1]
        if not steps or min(steps) <= 0 <= max(steps):
            self.refuse(call, "the step must be a constant other than 0")
        name, end = self.c_name(counter), stop.within(Rank.SUM)
        if _may_read(stop.node) or _assigned(*body).intersection(names_in(stop.node)):
            start, end = f"{start}, {name}_end_ = {stop.text}", f"{name}_end_"  # as range holds it
        step = "++" if set(steps) == {1} else f" += {bounds[2].text}"
        test = f"{name} {'<' if steps[0] > 0 else '>'} {end}"
        prefix = "UNROLLED " if found.name == "unrolled" else ""
        self.counters.add(counter)
        yield f"{prefix}for (int64_t {name} = {start}; {test}; {name}{step}) {{"
        yield from (*self.block(body, **{counter: INT}), "}")

    def held(self, value: Value) -> tuple[list[str], Value]:
        """The lines that keep a value in a temporary variable, and that variable."""
        name = f"t{next(self.numbers)}_"
        return [f"{self.declaration(name, value.type)} = {value.text};"], Value(name, *value[1:3])

    def assign_all(self, targets: list[ast.expr], node: ast.expr) -> Iterator[str]:
        first = targets[0]
        wanted = self.type_of(first.id) if isinstance(first, ast.Name) else None
        value = self.to(wanted, node) if wanted else self.value(node)
        if len(targets) > 1 and isinstance(first, ast.Name):
            yield from self.assign(first, value)
            targets, value = targets[1:], self.variable(first)
        elif len(targets) > 1:
            lines, value = self.held(value)
            yield from lines
        for target in targets:
            yield from self.assign(target, value)

    def assign_each(self, targets: list[ast.expr], nodes: list[ast.expr]) -> Iterator[str]:
        """a, b = x, y: a value that an earlier assignment could change is taken beforehand."""
        values = [self.value(node) for node in nodes]
        for k, node in enumerate(nodes):
            stores = any(isinstance(target, ast.Subscript) for target in targets[:k])
            if _assigned(*targets[:k]).intersection(names_in(node)) or (stores and _may_read(node)):
                lines, values[k] = self.held(values[k])
                yield from lines
        for target, value in zip(targets, values, strict=True):
            yield from self.assign(target, value)

    def assign(self, target: ast.expr, value: Value) -> Iterator[str]:
        match target:
            case ast.Name("_"):
                if self.writes(value.node):
                    self.refuse(value.node, "call this without assigning it")
            case ast.Name(name) if wanted := self.type_of(name):
                yield _assignment(self.c_name(name), self.convert(value, wanted))
            case ast.Name(name) if value.type != NONE and value.type.c:
                self.scopes[-1][name] = self.declared[name] = value.type
                yield f"{self.declaration(name, value.type)} = {value.text};"
            case ast.Tuple(targets) if len(targets) == len(getattr(value.type, "types", ())):
                is_stable = not _may_read(value.node) and isinstance(
                    value.node, ast.Name | ast.Attribute
                )
                if not is_stable or _assigned(target).intersection(names_in(value.node)):
                    lines, value = self.held(value)
                    yield from lines
                for part, member in zip(targets, value.members(), strict=True):
                    yield from self.assign(part, member._replace(node=part))
            case ast.Subscript() if value.type in INTEGERS + FLOATS:
                yield self.store(target, value)
            case _:
                self.refuse(target, f"{value.type.name or 'a shape'} cannot be assigned to this")

    def store(self, target: ast.Subscript, value: Value) -> str:
        owner = self.value(target.value)
        if isinstance(owner.type, Struct):
            self.refuse(target, "a tuple cannot be changed")
        if owner.type == Pointer("integer"):
            index, number = self.index(target.slice), self.convert(value, INT).text
            return f"set_integer({owner.text}, {index}, {number});"
        place, _ = self.element(owner, target)
        if place.type in INTEGERS and value.type in (FLOAT, NARROW_FLOAT):
            self.refuse(target, "cast the float to an integer")
        return _assignment(place.text, value.cast(FLOAT) if place.type == FLOAT else value)


def _assignment(place: str, value: Value) -> str:
    """`x = x + y` as `x += y`, where y is the whole of the other operand."""
    node = value.node
    if isinstance(node, ast.BinOp) and not isinstance(node.left, ast.BinOp):
        sign, _, operand = value.text.removeprefix(f"{place} ").partition(" ")
        if value.text.startswith(f"{place} ") and isinstance(node.left, ast.Name | ast.Subscript):
            return f"{place} {sign}= {operand};"
    return f"{place} = {value.text};"
