"""What the translator does not understand, or C would read otherwise than Numba, is refused."""

import pytest

TEMPLATE = """
@inline
def bump(p: FloatPtr) -> float: p[0] += 1; return p[0]
@inline
def f(i: int, u: np.uint64, z: float, v: Vec, p: FloatPtr, r: RealPtr, a: Float2D) -> None:
    {}
"""
REFUSED = {
    "x = a[1:]": "not in the kernel language",
    "x = a[-1, 0]": "must not be negative",
    "x = a.shape[-1]": "must not be negative",
    "x = a.shape[2]": "no such member",
    "x = a[0, 0, 0]": "an index for each axis",
    "x = a.T": "no such attribute",
    "x = (i, z)[i]": "only a constant",
    "x = u + i": "cast uint64 and int",
    "x = u < i": "cast uint64 and int",
    "x = int(u)": "does not cast uint64",
    "x = r[0] * r[1]": "cast real and real",
    "x = float(r[0])": "does not cast real",
    "x = z // 2": "float has no //",
    "x = z**2": "only for literals",
    "x = ~(i > 0)": "does not have this operator",
    "x = i or 1": "take only bool",
    "x = 0.0 < v < 1.0": "do not chain",
    "x = v if v > 0.0 else -v": "neither true nor false",
    "x = a is None": "optional array",
    "x = math.tan(z)": "not in the kernel language",
    "x = load(p, index=0)": "only by position",
    "x = load(p)": "number of arguments",
    "x = bump(r)": "real_pointer, where float64_pointer",
    "x = bump(a)": "where float64_pointer",
    "x = p[0] + bump(p)": "a statement of its own",
    "x = stack(i)": "name of a constant",
    "x = np": "a global must be a number",
    "x = x + 1": "read before it is assigned",
    "i = 0.5": "float, where int",
    "z = i": "int, where float",
    "r[0] = z": "cannot be indexed",
    "store(r, 0, v)": "where float64_pointer",
    "for k in (1, 2): bump(p)": "not in the kernel language",
    "for k in reversed(p): bump(p)": "goes over range",
    "for k in range(0, 9, i): bump(p)": "step must be a constant",
    "for k in range(0, 9, LANES - 3): bump(p)": "step must be a constant",
    "for k in range(9): k += 1": "also assigned",
    "raise ValueError": "not in the kernel language",
    "return i": "int, where None",
}


@pytest.mark.parametrize(("statement", "reason"), REFUSED.items(), ids=list(REFUSED))
def test_a_statement_is_refused_with_its_file_and_line(translate, statement, reason):
    from translator import Refusal

    with pytest.raises(Refusal, match=rf"sample\.py:8: .*{reason}"):
        translate(TEMPLATE.format(statement))


@pytest.mark.parametrize(
    ("function", "line", "reason"),
    [
        ("def f(x) -> int: return 1", 5, "annotate all"),
        ("def f(x: int = 1) -> int: return x", 5, "without defaults"),
        ("def f(x: np.ndarray) -> int: return 1", 5, "have no type"),
        ("def f(x: int) -> int: return f(x)", 5, "recursive"),
        ("def f(x: int) -> int:\n for k in range(x): x += 1\n return k", 7, "ends with the loop"),
    ],
)
def test_a_function_is_refused(translate, function, line, reason):
    from translator import Refusal

    with pytest.raises(Refusal, match=rf"sample\.py:{line}: .*{reason}"):
        translate(f"@inline\n{function}")
