/* The primitives for one or two lanes. */
INLINE Mask ordered(Vec a, Vec b) { return equal(a, a) & equal(b, b); }
INLINE Mask first_lanes(int64_t count) { return less(lane_numbers(), splat((double)count)); }

INLINE int64_t lane_bits(Mask chosen) {
    return (LANE(chosen, 0) & 1) | (LANES == 2 ? LANE(chosen, LANES - 1) & 2 : 0);
}

INLINE Vec where(Mask chosen, Vec a, Vec b) {
#if LANES == 1
    return chosen ? a : b;
#else
    return (Vec)((chosen & (Mask)a) | (~chosen & (Mask)b));
#endif
}

INLINE Vec multiply_add(Vec a, Vec b, Vec c) {
#if LANES == 2 && defined(FF_NEON)
    return vfmaq_f64(c, a, b);
#else
    return a * b + c;
#endif
}

INLINE Vec root(Vec a) {
    EACH_LANE LANE(a, lane) = sqrt(LANE(a, lane));
    return a;
}

INLINE Vec magnitude(Vec a) { return from_bits(bits_of(a) & (UINT64_MAX >> 1)); }
INLINE double total(Vec a) { return LANES == 1 ? LANE(a, 0) : LANE(a, 0) + LANE(a, LANES - 1); }

INLINE Bits widening_product(Bits a, Bits b) {
#if LANES == 2 && defined(FF_X86)
    return (Bits)_mm_mul_epu32((__m128i)a, (__m128i)b);
#elif LANES == 2 && defined(FF_NEON)
    return (Bits)vmull_u32(vmovn_u64((uint64x2_t)a), vmovn_u64((uint64x2_t)b));
#else
    return (a & UINT32_MAX) * (b & UINT32_MAX);
#endif
}

INLINE Vec load_first(const double *place, int64_t index, int64_t count) {
    if (count >= LANES) return load(place, index);
    return (Vec){count > 0 ? place[index] : 0};
}

INLINE Vec load_floats(const float *from) {
    Vec value = splat(0);
    EACH_LANE LANE(value, lane) = from[lane];
    return value;
}

INLINE Vec load_floats_first(const float *from, int64_t count) {
    return count >= LANES ? load_floats(from) : (Vec){count > 0 ? *from : 0};
}

INLINE void store_first(double *place, int64_t index, Vec value, int64_t count) {
    if (count >= LANES)
        store(place, index, value);
    else if (count > 0)
        place[index] = LANE(value, 0);
}
