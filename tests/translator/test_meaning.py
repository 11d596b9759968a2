"""The C does what the Python does, also where the two languages differ."""

import ctypes
import shutil
import subprocess
from itertools import product
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

TRAPS = """
SHIFT, TERMS = 40, (0.1, 2.0**-60, -1e300)

class Point(NamedTuple):
    x: int
    y: int

@inline
def _gamma(point: Point) -> tuple[int, Point]:
    return point.x - point.y, Point(point.y, point.x)

@kernel
def rounding_down(a: int, b: int) -> float:
    return float(a // b * 100 + a % b + -7 // 2)

@kernel
def true_division(a: int, b: int) -> float:
    return a / b + 1 / 3 - (a - (b - 0.1)) * -(-2.0)

@kernel
def wide_integers(a: int, b: int) -> float:
    b += (2_000_000_000 if a > 0 else -3) * 8 // 2**30 + (a < b) * 2**30 * 4 // 2**31 + (9 >> SHIFT)
    return float((a << SHIFT) + (1 << 35) + (0xCA01F9DD * b >> 3) - 0x80000000)

@kernel
def precedence(a: int, b: int) -> float:
    return float((a & 3 == 1) + 2 * (a | b ^ 5 & a + 1) + 64 * (not a < b <= 2) + (a >> 1 + 1))

@kernel
def truth(a: int, b: int) -> float:
    return float(bool(a & 6) + (1 if a * 0.25 and not b - 2 or a > 6 else 10))

@kernel
def simultaneous(a: int, b: int) -> float:
    a, b = b, a + b
    a -= b - 1
    b = a - b - 1
    double, (a, b) = _gamma(Point(a, b))
    gamma = int_ = double * 3
    return float(a + 10 * b + 100 * gamma + int_)

@kernel
def loops(a: int, b: int) -> float:
    found, stop = 0, b
    for i in range(a, stop):
        stop -= 1
        if i == 0:
            continue
        found += i
    for i in unrolled(9, 0, -4):
        if i > a:
            last = i
        elif i == b:
            break
        else:
            last = -i
        found = 2 * found + last
    return float(found)

@kernel
def tuples(a: int, b: int) -> float:
    three = a, b, 5
    return TERMS[a % 2] * three[b % 3] + TERMS[1] + max(a, b) + min(0.5, b) + len(three)
"""


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_c_gives_pythons_answers(translate, tmp_path):
    program, text = translate(TRAPS)
    headers = "".join(f'#include "{name}.h"\n' for name in ("platform", "scalar"))
    exported = "".join(
        f"double call_{one.name}(int64_t a, int64_t b) {{ return {one.name}(a, b); }}\n"
        for one in program.kernels()
    )
    (tmp_path / "traps.c").write_text(f"{headers}{text}\n{exported}")
    build = ["cc", "-std=c11", "-O1", "-shared", "-fPIC", f"-I{ROOT / 'csrc'}", "traps.c"]
    subprocess.run([*build, "-o", "traps.so"], cwd=tmp_path, check=True)
    library = ctypes.CDLL(str(tmp_path / "traps.so"))
    assert len(program.kernels()) == 8
    for kernel in program.kernels():
        in_c, in_python = library[f"call_{kernel.name}"], vars(kernel.module.loaded)[kernel.name]
        in_c.restype, in_c.argtypes = ctypes.c_double, [ctypes.c_int64] * 2
        for a, b in product(range(-8, 9), (-5, -2, -1, 1, 2, 5, 7)):
            assert in_c(a, b) == in_python(a, b), (kernel.name, a, b)


def test_names_structs_and_comments_survive(translate):
    _, text = translate('''
        WIDTH = 2 * LANES  # of a pair

        class Line(NamedTuple):
            """Per lane."""
            slope: Vec

        @inline
        def _steeper(line: Line, table: FloatPtr) -> Line:
            """Add to the slope."""
            # Only where it rises.
            rise = load(table, WIDTH)  # fmt: skip
            return Line(where(rise > 0.0, line.slope + rise, 1))
    ''')
    assert text.splitlines() == [
        "// of a pair",
        "#define WIDTH (2 * LANES)",
        "// Per lane.",
        "typedef struct {",
        "    Vec slope;",
        "} Line;",
        "// Add to the slope.",
        "INLINE Line steeper(Line line, double *table) {",
        "    // Only where it rises.",
        "    Vec rise = load(table, WIDTH);",
        "    return (Line){where(less(splat(0.0), rise), line.slope + rise, splat(1.0))};",
        "}",
    ]


def test_what_is_checked_in_is_fresh():
    from translator import generated_files, stale_files

    files = generated_files(ROOT)
    assert stale_files(ROOT, files) == [], "run python csrc/translate.py"
    changed, dropped = list(files)[:2]
    files[changed] += " "
    del files[dropped]
    assert set(stale_files(ROOT, files)) == {changed, dropped}
