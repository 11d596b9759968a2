/* Python's arithmetic, where C's differs. As in Numba, division by 0 gives 0. */
INLINE int64_t floor_divide(int64_t a, int64_t b) {
    if (b > 0) return a < 0 ? ~(~a / b) : a / b;
    return b ? a / b - (a % b > 0) : 0;
}

INLINE int64_t floor_modulo(int64_t a, int64_t b) { return b ? a - floor_divide(a, b) * b : 0; }
INLINE int64_t shift_left(int64_t a, int64_t bits) { return (int64_t)((uint64_t)a << bits); }

INLINE int64_t min_int(int64_t a, int64_t b) { return b < a ? b : a; }
INLINE int64_t max_int(int64_t a, int64_t b) { return b > a ? b : a; }
INLINE uint64_t min_uint64(uint64_t a, uint64_t b) { return b < a ? b : a; }
INLINE uint64_t max_uint64(uint64_t a, uint64_t b) { return b > a ? b : a; }
INLINE double min_float(double a, double b) { return b < a ? b : a; }
INLINE double max_float(double a, double b) { return b > a ? b : a; }

INLINE uint64_t folded_product(uint64_t a, uint64_t b) {
#if defined(FF_VECTORS) && defined(__SIZEOF_INT128__)
    return a * b ^ (uint64_t)((__uint128_t)a * b >> 64);
#else
    uint64_t a_low = (uint32_t)a, b_low = (uint32_t)b;
    uint64_t upper = (a >> 32) * b_low + (a_low * b_low >> 32);
    uint64_t lower = a_low * (b >> 32) + (uint32_t)upper;
    return a * b ^ ((a >> 32) * (b >> 32) + (upper >> 32) + (lower >> 32));
#endif
}
