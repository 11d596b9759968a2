// Generated from fastfit/kernels/routines/units.py by csrc/translate.py. Do not edit.
// Range: a state counts each column in a unit that is a power of two, which costs no digit.

#define LEAST_UNIT 0x1p-1022

// The power of two at or below `peak`, kept where its reciprocal is a normal number too.
INLINE Vec unit_of(Vec peak) {
    Vec unit = from_bits(bits_of(peak) & (uint64_t)INT64_C(0x7ff0000000000000));
    return where(less(unit, splat(LEAST_UNIT)), splat(LEAST_UNIT), where(less(splat(0x1p1022),
            unit), splat(0x1p1022), unit));
}

// value * times / over, also where float64 cannot hold the ratio of the two units.
INLINE double in_units(double value, double times, double over) {
    double ratio = times / over;
    return 0.0 < ratio && ratio < (double)INFINITY ? value * ratio : value * times / over;
}
