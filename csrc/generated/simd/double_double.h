// Generated from fastfit/kernels/simd/double_double.py by csrc/translate.py. Do not edit.
// A double-double per lane (Dekker, 1971). The low parts are not renormalised along the way, as in
// the dot product of Ogita, Rump and Oishi (2005).

// What rounding took from total = a + b (Knuth's two-sum).
INLINE Vec sum_error(Vec a, Vec b, Vec total) {
    Vec part = total - a;
    return a - (total - part) + (b - part);
}

INLINE Tuple_Vec_x2 two_sum(Vec a, Vec b) {
    return (Tuple_Vec_x2){a + b, sum_error(a, b, a + b)};
}

INLINE Tuple_Vec_x2 dd_add(Tuple_Vec_x2 a, Tuple_Vec_x2 b) {
    Vec high = a._0 + b._0;
    return (Tuple_Vec_x2){high, a._1 + (b._1 + sum_error(a._0, b._0, high))};
}

INLINE Tuple_Vec_x2 dd_multiply(Tuple_Vec_x2 a, Tuple_Vec_x2 b) {
    Vec high = a._0 * b._0;
    return (Tuple_Vec_x2){high, multiply_add(a._1, b._0, multiply_add(a._0, b._1, rounded_once(a._0,
            b._0, -high)))};
}

#define PAIR (2 * LANES)

INLINE Tuple_Vec_x2 load_dd(double *place, int64_t index_) {
    return (Tuple_Vec_x2){load(place, index_ * PAIR), load(place, index_ * PAIR + LANES)};
}

INLINE void store_dd(double *place, int64_t index_, Tuple_Vec_x2 value) {
    store(place, index_ * PAIR, value._0);
    store(place, index_ * PAIR + LANES, value._1);
}
