"""Build the C kernels with cffi. Without a compiler the package installs and runs on Numba."""

import os
import re
import sysconfig
from pathlib import Path

import numpy as np
from cffi import FFI
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

MODULE = "fastfit.backends._native"
SOURCES = Path("csrc")
ARRAYS = Path("fastfit/backends/arrays.h")
# The kernels say where a product is fused, and never read errno.
GNU_FLAGS = ["-std=c11", "-O3", "-g0", "-ffp-contract=off", "-fno-math-errno"]
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")


def entry_point(returns, name, parameters):
    """The prototype and body of a function that runs a kernel on NumPy arrays; see arrays.h."""
    declared, passed = ["const ff_kernels *table"], []
    for kind, parameter in re.findall(r"(ff_array|int64_t|double)[ *]+(\w+)", parameters):
        is_array = kind == "ff_array"
        declared.append(f"{'uintptr_t' if is_array else kind} {parameter}_")
        passed.append(f"described({parameter}_, &(ff_array){{0}})" if is_array else f"{parameter}_")
    call = f"{'' if returns == 'void' else 'return '}table->{name}({', '.join(passed)});"
    return f"{returns} {name}({', '.join(declared)})", call


class BuildKernels(build_ext):
    def build_extension(self, extension):
        header = (SOURCES / "fastfit.h").read_text()
        declarations = re.search(r"/\* BEGIN DECLARATIONS.*END DECLARATIONS \*/", header, re.S)[0]
        kernels = re.findall(r"(\w+) \(\*(\w+)\)\((.*?)\);", declarations, re.S)
        entries = [entry_point(*kernel) for kernel in kernels]
        ffi = FFI()
        ffi.cdef(declarations + "".join(f"{prototype};" for prototype, _ in entries))
        bodies = (f"static {prototype} {{ {body} }}" for prototype, body in entries)
        ffi.set_source(MODULE, "\n".join([ARRAYS.read_text(), *bodies]))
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
            depends=sorted(map(str, [ARRAYS, *SOURCES.rglob("*.h")])),
            include_dirs=[str(SOURCES), np.get_include()],
            libraries=[] if os.name == "nt" else ["m"],
            # cffi would choose the API of Python 3.2, which is too old for NumPy's headers.
            define_macros=[("Py_LIMITED_API", "0x030B0000")] if STABLE_ABI else [],
            py_limited_api=STABLE_ABI,
            optional=True,
        )
    ],
    cmdclass={"build_ext": BuildKernels},
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if STABLE_ABI else {},
)
