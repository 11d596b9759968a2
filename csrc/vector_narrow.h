/* The vector operations for one or two lanes. A count of lanes is at least 0 and may pass LANES. */

/* The lanes where neither is NaN. */
INLINE mask ordered(vec a, vec b) { return equal(a, a) & equal(b, b); }

INLINE mask first_lanes(ptrdiff_t count) { return less(lane_numbers(), splat((double)count)); }

/* Bit k tells whether lane k is chosen. */
INLINE unsigned lane_bits(mask chosen) {
    unsigned bits = 0;
    for (int lane = 0; lane < LANES; lane++) bits |= (unsigned)(LANE(chosen, lane) & 1) << lane;
    return bits;
}

/* a in the chosen lanes, b in the others. */
INLINE vec where(mask chosen, vec a, vec b) {
#if LANES == 1
    return chosen ? a : b;
#else
    return (vec)((chosen & (mask)a) | (~chosen & (mask)b));
#endif
}

/* a * b + c, rounded once where the CPU can. */
INLINE vec multiply_add(vec a, vec b, vec c) {
#if LANES == 2 && defined(FF_NEON)
    return vfmaq_f64(c, a, b);
#else
    return a * b + c;
#endif
}

INLINE vec root(vec a) {
    for (int lane = 0; lane < LANES; lane++) LANE(a, lane) = sqrt(LANE(a, lane));
    return a;
}

INLINE vec magnitude(vec a) {
    for (int lane = 0; lane < LANES; lane++) LANE(a, lane) = fabs(LANE(a, lane));
    return a;
}

/* The sum over the lanes. */
INLINE double total(vec a) { return LANES == 1 ? LANE(a, 0) : LANE(a, 0) + LANE(a, LANES - 1); }

/* The first count lanes from memory and zeros after them; nothing else is read. */
INLINE vec load_first(const double *from, ptrdiff_t count) {
    vec value = splat(0);
    for (int lane = 0; lane < LANES && lane < count; lane++) LANE(value, lane) = from[lane];
    return value;
}

INLINE vec load_floats_first(const float *from, ptrdiff_t count) {
    vec value = splat(0);
    for (int lane = 0; lane < LANES && lane < count; lane++) LANE(value, lane) = from[lane];
    return value;
}

INLINE vec load_floats(const float *from) { return load_floats_first(from, LANES); }

INLINE void store_first(double *to, vec value, ptrdiff_t count) {
    for (int lane = 0; lane < LANES && lane < count; lane++) to[lane] = LANE(value, lane);
}
