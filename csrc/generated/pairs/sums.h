// Generated from fastfit/kernels/pairs/sums.py by csrc/translate.py. Do not edit.
// Sums of pairs around a shift, and the line that follows from them.
//
// A shift is a line through a point: u = x - x0, v = y - y0 - slope * u. The first shift is level,
// through the first pair. Where centring the sums would cancel too many digits, they are taken again
// around the line just found, so results are as good as from two passes or from QR.
//
// A table of sums holds SUM_FIELDS vectors in a row, one series per lane.

typedef struct {
    Vec x;
    Vec y;
    Vec slope;
} Shift;

INLINE Shift load_shift(double *table) {
    return (Shift){load(table, FF_SHIFT_X * LANES), load(table, FF_SHIFT_Y * LANES), load(table,
            FF_SHIFT_SLOPE * LANES)};
}

typedef struct {
    Vec pairs;
    Vec w;
    Vec u;
    Vec v;
    Vec uu;
    Vec uv;
    Vec vv;
} Sums;

INLINE Sums load_sums(double *table) {
    double *at = table + FF_SUM_1 * LANES;
    Vec u = load(at, 2 * LANES);
    Vec v = load(at, 3 * LANES);
    Vec uu = load(at, 4 * LANES);
    Vec uv = load(at, 5 * LANES);
    Vec vv = load(at, 6 * LANES);
    return (Sums){load(at, 0), load(at, LANES), u, v, uu, uv, vv};
}

INLINE void store_shift(double *table, Shift shift) {
    store(table, FF_SHIFT_X * LANES, shift.x);
    store(table, FF_SHIFT_Y * LANES, shift.y);
    store(table, FF_SHIFT_SLOPE * LANES, shift.slope);
}

INLINE void store_sums(double *table, Sums sums) {
    UNROLLED for (int64_t k = 0; k < 7; k++) {
        store(table, (FF_SUM_1 + k) * LANES, (Vec[]){sums.pairs, sums.w, sums.u, sums.v, sums.uu,
                sums.uv, sums.vv}[k]);
    }
}

INLINE bool is_kept(double x, double y, double w, bool skip_nan) {
    return w != 0.0 && !(skip_nan && (x != x || y != y || w != w));
}

INLINE Mask kept_lanes(Mask kept, Vec x, Vec y, Vec w, bool weighted, bool skip_nan) {
    if (weighted) {
        kept &= (skip_nan ? less(w, splat(0.0)) | less(splat(0.0), w) : unequal(w, splat(0.0)));
    }
    return skip_nan ? kept & ordered(x, y) : kept;
}

INLINE Sums no_sums(void) {
    Vec zero = splat(0.0);
    return (Sums){zero, zero, zero, zero, zero, zero, zero};
}

// The lanes that have no pair yet take this one as their shift.
INLINE Shift shifted_if_empty(Shift shift, Sums s, Vec x, Vec y) {
    Mask empty = equal(s.pairs, splat(0.0));
    return (Shift){where(empty, x, shift.x), where(empty, y, shift.y), shift.slope};
}

// u and v are 0 in the lanes that are not kept.
INLINE Sums with_offsets(Sums s, Mask kept, Vec u, Vec v, Vec w, bool weighted) {
    Vec wu = u;
    Vec wv = v;
    Vec weight = s.w;
    if (weighted) {
        Vec share = where(kept, w, splat(0.0));
        wu = share * u;
        wv = share * v;
        weight = s.w + share;
    }
    Vec uu = multiply_add(wu, u, s.uu);
    Vec uv = multiply_add(wu, v, s.uv);
    Vec vv = multiply_add(wv, v, s.vv);
    return (Sums){s.pairs + where(kept, splat(1.0), splat(0.0)), weight, s.u + wu, s.v + wv, uu, uv,
            vv};
}

INLINE Sums with_pairs(Sums s, Shift shift, Mask kept, Vec x, Vec y, Vec w, bool weighted) {
    Vec u = where(kept, x - shift.x, splat(0.0));
    Vec v = multiply_add(-shift.slope, u, where(kept, y - shift.y, splat(0.0)));
    return with_offsets(s, kept, u, v, w, weighted);
}

typedef struct {
    Line _0;
    int64_t _1;
} Tuple_Line_int;

// The line of a table of sums, and the bits of the lanes that lost too many digits.
//
// Those lanes get a better shift.
INLINE Tuple_Line_int sums_finalize(double *table) {
    Shift shift = load_shift(table);
    Sums s = load_sums(table);
    Mask filled = less(splat(0.0), s.pairs);
    Vec weight = where(equal(s.w, splat(0.0)), s.pairs, s.w);
    Vec mean_u = where(filled, s.u / weight, splat(0.0));
    Vec mean_v = where(filled, s.v / weight, splat(0.0));
    Vec sxx = multiply_add(-mean_u, s.u, s.uu);
    Vec suv = multiply_add(-mean_u, s.v, s.uv);
    Mask level = less(sxx, splat(TINY_SQUARES));
    Vec turn = where(level, splat(0.0), suv / sxx);
    Vec rss = multiply_add(-turn, suv, multiply_add(-mean_v, s.v, s.vv));
    // NaN if any sum is not finite
    Vec slope = shift.slope + turn + 0.0 * rss;
    Mask exact = at_most(s.pairs, splat(2.0)) & ~level;
    rss = where(less(rss, splat(0.0)) | exact, 0.0 * magnitude(rss), rss);
    sxx = where(less(sxx, splat(0.0)), splat(0.0), sxx);
    Vec x0 = where(filled, shift.x, splat(0.0));
    Vec y0 = where(filled, shift.y, splat(0.0));
    Vec mean_y = multiply_add(shift.slope, mean_u, mean_v);
    Vec x = x0 + mean_u;
    Vec y = y0 + mean_y;
    Vec x_low = sum_error(x0, mean_u, x);
    Vec y_low = sum_error(y0, mean_y, y);
    // Centring may cost 5 bits, and taking out the slope 10.
    Vec syy = sxx * slope * slope + rss;
    Mask off_centre = less(32.0 * sxx, s.uu) | less(32.0 * syy, weight * mean_y * mean_y);
    // A sloped shift may have been a guess. It is final once only its own rounding is left in v.
    Vec rounding = 0x1p-70 * syy + 0x1p-100 * weight * (y0 * y0 + slope * x0 * (slope * x0));
    Mask flat = equal(shift.slope, splat(0.0));
    Mask tight = less(1024.0 * rss, s.vv) & ((flat & ~exact) | (~flat & less(rounding, s.vv)));
    Mask again = off_centre | tight;
    if (lane_bits(again) != 0) {
        Vec next_slope = where(off_centre, splat(0.0), where(tight, slope, shift.slope));
        store_shift(table, (Shift){where(again, x, shift.x), where(again, y, shift.y), next_slope});
    }
    return (Tuple_Line_int){(Line){s.pairs, weight, x, x_low, y, y_low, sxx, slope, rss},
            lane_bits(again)};
}

#define TABLE (FF_SUM_FIELDS * LANES)
