"""The language that kernels are written in: Python that Numba compiles, and that
csrc/translate.py turns into C with the same bits.

    types       vectors of LANES values, pointers, and arrays of a dtype and rank
    compiling   @kernel, and for helpers @inline, @called and @specialised
    vector      primitives on vectors     } The only code that exists twice: csrc/vector.h,
    memory      primitives on memory      } pointers.h and shuffles.h have the same operations
    shuffles    primitives across lanes   } under the same names.

Its other modules are helpers in that language, which has:

- annotated functions, called by position; global numbers, and global tuples of floats;
- int (64 bits), np.uint64, float, bool, named and plain tuples, and the types above;
- `if`, `while`, and `for` over `range` or `unrolled` with a constant step;
- one type for each variable, and casts between integers of different sign;
- `len`, `min`, `max`, `abs` and a few functions of `math`.

It has no slices, negative indices or exceptions, and a signed integer must not overflow. A variable
that starts as a global integer has that value's literal type, so Numba refuses to give it another.
"""
