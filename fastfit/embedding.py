"""Where a C or C++ build finds fastfit."""

import os
from pathlib import Path


def get_include() -> str:
    """The folder of `fastfit.h`.

    Examples
    --------
    >>> flag = f"-I{get_include()}"  # doctest: +SKIP
    """
    return str(_built("include", "fastfit.h").parent)


def get_library() -> str:
    """The path of the static library. It needs only C's own `libm`, and no Python.

    Examples
    --------
    >>> command = ["cc", "main.c", f"-I{get_include()}", get_library(), "-lm"]  # doctest: +SKIP
    """
    return str(_built("lib", "fastfit.lib" if os.name == "nt" else "libfastfit.a"))


def _built(folder: str, name: str) -> Path:
    path = Path(__file__).parent / folder / name
    if not path.exists():
        raise FileNotFoundError(
            f"fastfit was installed without {name}: install it again where there is a C compiler"
        )
    return path
