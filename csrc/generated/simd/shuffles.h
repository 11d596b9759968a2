// Generated from fastfit/kernels/simd/shuffles.py by csrc/translate.py. Do not edit.
// Primitives that move values between lanes. csrc/shuffles.h has them for C.

#define TURNS (LANES / 2 + 1)
