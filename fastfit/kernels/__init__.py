"""The hot loops, written once in the language of `simd`, for Numba and for the translator to C.

A kernel is serial, releases the GIL, allocates nothing and fills buffers that its caller owns. Its
signature and docstring are its contract, and it checks nothing: its caller passes arrays of the
stated dtypes and shapes, aligned and in native byte order. The last axis of every array is
contiguous unless stated; the other strides are free, and may be zero or negative.

`constants` has what kernels and their callers share, such as the sizes of scratch. Neither it nor
`table` loads Numba.
"""
