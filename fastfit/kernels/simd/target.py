"""The CPU that Numba compiles for, in the terms by which csrc/dispatch.c chooses a variant."""

import platform
from typing import Any

import llvmlite.binding as llvm
import numba

_config: Any = numba.config
if _config.DISABLE_JIT:
    raise ImportError("NUMBA_DISABLE_JIT is set")

CPU: str = _config.CPU_NAME or llvm.get_host_cpu_name()
FEATURES: str = _config.CPU_FEATURES
if FEATURES is None:
    FEATURES = llvm.get_host_cpu_features().flatten()

_features = set(FEATURES.split(","))
_machine = platform.machine().lower()
# With NUMBA_CPU_FEATURES empty, the CPU's name alone sets the features.
_named_x86 = not FEATURES and CPU != "generic" and _machine in ("x86_64", "amd64")

if {"+avx512f", "+avx512dq", "+avx512vl"} <= _features:
    SIMD, LANES = "avx512", 8
elif ("+avx2" in _features and "-fma" not in _features) or _named_x86:
    SIMD, LANES = "avx2", 4
else:
    SIMD, LANES = "baseline", 2

FUSED = LANES > 2 or _machine in ("aarch64", "arm64")  # whether multiply_add rounds once
