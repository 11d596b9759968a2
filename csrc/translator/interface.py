"""The generated files. C's table of kernels, cffi's glue and Python's table all follow
from the kernels' signatures."""

import ast
from collections.abc import Iterator

from translator.program import Function, Program, wrapped
from translator.source import as_comment, read
from translator.statements import indented
from translator.types import BOOL, FLOAT, INT, NONE, Array, Type

NOTICE = "Generated from {} by csrc/translate.py. Do not edit."
_SCALARS: dict[Type, str] = {BOOL: "int64_t", INT: "int64_t", FLOAT: "double"}


def c_files(program: Program) -> dict[str, str]:
    """The text of each file in csrc/generated."""
    files = {}
    for name, parts in program.sections.items():
        if parts:
            doc = as_comment(ast.get_docstring(read(name, program.package).tree))
            header = name.removeprefix(f"{program.package}.").replace(".", "/") + ".h"
            files[header] = _file(f"{name.replace('.', '/')}.py", [*doc, "", "\n\n".join(parts)])
    folder = program.package.replace(".", "/")
    for name, lines in {
        "kernels.h": _variant(program, list(files)),
        "api.h": _api(program),
        "glue.h": _glue(program),
    }.items():
        files[name] = _file(folder, list(wrapped(list(lines))))
    return files


def _file(origin: str, lines: list[str]) -> str:
    return "\n".join([f"// {NOTICE.format(origin)}", *lines, ""])


def _prototype(kernel: Function, name: str, array: str, *first: str) -> str:
    kinds = [kernel.returns, *kernel.parameters.values()]
    if not all(kind in (NONE, *_SCALARS) or isinstance(kind, Array) for kind in kinds):
        kernel.module.refuse(kernel.node, "a kernel takes only arrays, int, float and bool")
    declared = [
        f"{array if isinstance(kind, Array) else _SCALARS[kind] + ' '}{parameter}"
        for parameter, kind in kernel.parameters.items()
    ]
    return f"{_SCALARS.get(kernel.returns, 'void')} {name}({', '.join([*first, *declared])})"


def _forward(kernel: Function, prototype: str, callee: str, arguments: list[str]) -> list[str]:
    call = f"{'' if kernel.returns == NONE else 'return '}{callee}({', '.join(arguments)});"
    return ["", f"static {prototype} {{", f"    {call}", "}"]


def _variant(program: Program, headers: list[str]) -> Iterator[str]:
    yield "// Every kernel, at the vector width of the file that includes this one."
    yield from (f'#include "{header}"' for header in headers)
    for kernel in program.kernels():
        arguments = [
            name
            if not isinstance(kind, Array)
            else f"optional({name})"
            if kind.optional
            else f"*{name}"
            for name, kind in kernel.parameters.items()
        ]
        prototype = _prototype(kernel, f"{kernel.name}_entry", "const ff_array *")
        yield from _forward(kernel, prototype, kernel.name, arguments)
    yield from ("", "const ff_kernels VARIANT = {", "    .name = VARIANT_NAME,")
    yield from (f"    .{one.node.name} = {one.name}_entry," for one in program.kernels())
    yield "};"


def _api(program: Program) -> Iterator[str]:
    yield from ("// Part of table.h.", "", "enum {")
    module = read(f"{program.package}.constants", program.package)
    for node in module.tree.body:
        found = [module.find(name) for name, one in module.definitions.items() if one is node]
        if public := [f"FF_{one.name} = {one.value}," for one in found if program.is_public(one)]:
            yield from indented([*module.comments_on(node, node.lineno), " ".join(public)])
    yield from ("};", "", "// The kernels, compiled for one instruction set.")
    yield from ("typedef struct {", "    const char *name;")
    for kernel in program.kernels():
        arrays = [
            f"{name}: {kind.dtype}{' or NULL' if kind.optional else ''}"
            for name, kind in kernel.parameters.items()
            if isinstance(kind, Array)
        ]
        dtypes = as_comment(
            "\n".join(line.strip() for line in wrapped([f"    {'; '.join(arrays)}"]))
        )
        prototype = _prototype(kernel, f"(*{kernel.node.name})", "const ff_array *")
        yield ""
        yield from indented([*as_comment(ast.get_docstring(kernel.node)), *dtypes, f"{prototype};"])
    yield "} ff_kernels;"


def _glue(program: Program) -> Iterator[str]:
    yield "// What cffi calls: the kernels, on the addresses of NumPy's arrays (see arrays.h)."
    for kernel in program.kernels():
        arguments = [
            f"described({name}, &(ff_array){{0}})" if isinstance(kind, Array) else name
            for name, kind in kernel.parameters.items()
        ]
        name = kernel.node.name
        prototype = _prototype(kernel, name, "uintptr_t ", "const ff_kernels *variant")
        yield from _forward(kernel, prototype, f"variant->{name}", arguments)


def python_table(program: Program) -> str:
    """Where each kernel lives, and a class that gives their types without importing Numba."""
    homes = {kernel.node.name: kernel.module.name for kernel in program.kernels()}
    lines = [
        f'"""The table of kernels. {NOTICE.format("their source")}"""',
        "",
        "from collections.abc import Callable",
        "from typing import TYPE_CHECKING",
        "",
        "HOMES = {",
        *(f'    "{name}": "{module}",' for name, module in homes.items()),
        "}",
        "",
        "if TYPE_CHECKING:",
        *(f"    import {module}" for module in sorted(set(homes.values()))),
        "\n",
        "class Kernels:",
        '    """One backend. The contract of a kernel is its signature and docstring."""',
        "",
        "    def __init__(self, simd: str, bound: Callable[[str], object]) -> None:",
        "        self.simd = simd",
        "        vars(self).update({name: bound(name) for name in HOMES})",
        "",
        "    if TYPE_CHECKING:",
        *(f"        {name} = staticmethod({module}.{name})" for name, module in homes.items()),
    ]
    return "\n".join([*lines, ""])
