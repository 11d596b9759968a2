"""Build the C kernels once, for cffi's extension and for a static library.

Without a compiler the package installs and runs on Numba.
"""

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
C_FILES = sorted(map(str, SOURCES.glob("*.c")))
ARRAYS = Path("fastfit/backends/arrays.h")
# The kernels say where a product is fused, and never read errno.
GNU_FLAGS = ["-std=c11", "-O3", "-g0", "-ffp-contract=off", "-fno-math-errno"]
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")
DECLARATIONS = """
typedef struct { const char *name; ...; } ff_kernels;
const ff_kernels *ff_variant(int rank);
"""
PROTOTYPE = r"static ([^{]*) \{\n"


class BuildKernels(build_ext):
    def build_extension(self, extension):
        entries = (SOURCES / "generated" / "glue.h").read_text()
        ffi = FFI()
        ffi.cdef(DECLARATIONS + "".join(f"{one};" for one in re.findall(PROTOTYPE, entries)))
        ffi.set_source(MODULE, ARRAYS.read_text() + entries)
        glue = Path(self.build_temp, "_native.c")
        glue.parent.mkdir(parents=True, exist_ok=True)
        ffi.emit_c_code(str(glue))
        extension.sources.append(str(glue))
        msvc = self.compiler.compiler_type == "msvc"
        extension.extra_compile_args = ["/std:c11"] if msvc else GNU_FLAGS
        super().build_extension(extension)
        self.build_library()

    def build_library(self):
        """Archive the objects that the extension was just linked from, and add their header."""
        package = Path(self.build_lib, "fastfit")
        objects = self.compiler.object_filenames(C_FILES, output_dir=self.build_temp)
        self.compiler.create_static_lib(objects, "fastfit", str(package / "lib"))
        self.mkpath(str(package / "include"))
        self.copy_file(str(SOURCES / "fastfit.h"), str(package / "include"))

    def copy_extensions_to_source(self):
        """For an editable install."""
        super().copy_extensions_to_source()
        for folder in ("include", "lib"):
            if (built := Path(self.build_lib, "fastfit", folder)).exists():
                self.copy_tree(str(built), str(Path("fastfit", folder)))


setup(
    ext_modules=[
        Extension(
            MODULE,
            sources=[*C_FILES],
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
