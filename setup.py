"""Build the C kernels with cffi. Without a compiler the package installs and runs on Numba."""

import re
import sys
import sysconfig
from pathlib import Path

from cffi import FFI
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

MODULE = "fastfit.kernels._native"
SOURCES = Path("csrc")
# The kernels say where a product is fused, and never read errno.
GNU_FLAGS = ["-std=c11", "-O3", "-g0", "-ffp-contract=off", "-fno-math-errno"]
STABLE_ABI = sys.implementation.name == "cpython" and not sysconfig.get_config_var(
    "Py_GIL_DISABLED"
)


class BuildKernels(build_ext):
    def build_extension(self, extension):
        header = (SOURCES / "fastfit.h").read_text()
        header = re.sub(r'#include "(.*)"', lambda name: (SOURCES / name[1]).read_text(), header)
        ffi = FFI()
        ffi.cdef(re.search(r"/\* BEGIN DECLARATIONS.*END DECLARATIONS \*/", header, re.S)[0])
        ffi.set_source(MODULE, '#include "fastfit.h"')
        glue = Path(self.build_temp, "_native.c")
        glue.parent.mkdir(parents=True, exist_ok=True)
        ffi.emit_c_code(str(glue))
        extension.sources.append(str(glue))
        msvc = self.compiler.compiler_type == "msvc"
        extension.extra_compile_args = ["/std:c11"] if msvc else GNU_FLAGS
        super().build_extension(extension)


setup(
    ext_modules=[
        Extension(
            MODULE,
            sources=sorted(map(str, SOURCES.glob("*.c"))),
            depends=sorted(map(str, SOURCES.rglob("*.*"))),
            include_dirs=[str(SOURCES)],
            py_limited_api=STABLE_ABI,
            optional=True,
        )
    ],
    cmdclass={"build_ext": BuildKernels},
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if STABLE_ABI else {},
)
