import shutil
import subprocess
from pathlib import Path

import pytest

SOURCES = Path(__file__).parents[2] / "csrc"


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_example_builds_as_plain_c11_without_python(tmp_path):
    strict = ["-std=c11", "-DFF_PLAIN", "-O1", "-pedantic-errors", "-Wall", "-Wextra", "-Werror"]
    files = [*SOURCES.glob("*.c"), Path(__file__).with_name("example.c")]
    subprocess.run(["cc", *strict, f"-I{SOURCES}", *files, "-lm"], cwd=tmp_path, check=True)
    output = subprocess.check_output([tmp_path / "a.out"], text=True)
    assert output == "plain: slope 0.800000000000, r 0.800000000000\n"
