import textwrap
from itertools import count

import pytest

pytest.importorskip("numba")

PRELUDE = """\
from typing import NamedTuple; import math, numpy as np
from fastfit.kernels.simd.compiling import *; from fastfit.kernels.simd.types import *
from fastfit.kernels.simd.memory import *; from fastfit.kernels.simd.vector import *
"""
_numbers = count()


@pytest.fixture
def translate(tmp_path, monkeypatch):
    """From source, which starts at line 4 of sample.py, to the program and the text of its C."""
    from translator import Program

    monkeypatch.syspath_prepend(tmp_path)

    def translate(source):
        package = f"kernels{next(_numbers)}"
        (tmp_path / package).mkdir()
        (tmp_path / package / "sample.py").write_text(PRELUDE + textwrap.dedent(source).lstrip())
        program = Program(package)
        program.add(f"{package}.sample")
        return program, "\n".join(program.sections[f"{package}.sample"])

    return translate
