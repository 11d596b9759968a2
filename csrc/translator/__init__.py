"""From the typed Numba source in fastfit/kernels to readable C11.

Each Python function becomes one C function, typed by its annotations; the types of locals are
inferred. `fastfit.kernels.simd` describes the language. Whatever is outside it, or would mean
something else in C than in Numba, is refused with its file and line.

    source       modules: their syntax trees, comments, names and constants
    types        what annotations mean in C
    expressions  operators, indexing and conversions
    calls        helpers, primitives and built-in functions
    statements   a function's body and its variables
    program      functions, structs and constants, a header for each module
    interface    the table of kernels, for C and for Python
"""

from pathlib import Path

from translator import interface
from translator.program import Program
from translator.source import Refusal

__all__ = ["Program", "Refusal", "generated_files", "stale_files"]

GENERATED = Path("csrc/generated")
TABLE = Path("fastfit/kernels/table.py")


def generated_files(root: Path) -> dict[Path, str]:
    """The text of every generated file of the checkout at `root`."""
    program = Program("fastfit.kernels")
    for path in sorted(root.glob("fastfit/kernels/*/*.py")):
        program.add(".".join(path.relative_to(root).with_suffix("").parts))
    files = {root / GENERATED / name: text for name, text in interface.c_files(program).items()}
    return files | {root / TABLE: interface.python_table(program)}


def stale_files(root: Path, files: dict[Path, str]) -> list[Path]:
    """Those that are missing, differ from `files`, or are no longer generated."""
    present = filter(Path.exists, [*(root / GENERATED).rglob("*.h"), root / TABLE])
    texts = {path: path.read_text(encoding="utf-8") for path in present}
    return sorted(path for path in texts | files if texts.get(path) != files.get(path))
