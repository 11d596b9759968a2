/* Sums of pairs around an aim, and the line that follows from them.
 * A table of sums holds FF_SUM_FIELDS vectors in a row, one series per lane. */
#include "line.h"

#define TABLE (FF_SUM_FIELDS * LANES)
#define MOST_PASSES 24

typedef struct {
    vec x, y, tilt;
} aim;

typedef struct {
    vec count, w, u, v, uu, uv, vv;
} pair_sums;

INLINE aim load_aim(const double *table) {
    return (aim){load(table + FF_AIM_X * LANES), load(table + FF_AIM_Y * LANES),
                 load(table + FF_AIM_TILT * LANES)};
}

INLINE void store_aim(double *table, aim a) {
    store(table + FF_AIM_X * LANES, a.x);
    store(table + FF_AIM_Y * LANES, a.y);
    store(table + FF_AIM_TILT * LANES, a.tilt);
}

INLINE pair_sums load_sums(const double *table) {
    const double *from = table + FF_SUM_1 * LANES;
    return (pair_sums){load(from),             load(from + LANES),     load(from + 2 * LANES),
                       load(from + 3 * LANES), load(from + 4 * LANES), load(from + 5 * LANES),
                       load(from + 6 * LANES)};
}

INLINE void store_sums(double *table, pair_sums s) {
    vec field[] = {s.count, s.w, s.u, s.v, s.uu, s.uv, s.vv};
    for (int k = 0; k < 7; k++) store(table + (FF_SUM_1 + k) * LANES, field[k]);
}

INLINE pair_sums no_sums(void) {
    vec zero = splat(0);
    return (pair_sums){zero, zero, zero, zero, zero, zero, zero};
}

INLINE int is_kept(double x, double y, double w, int64_t skip_nan) {
    return w != 0 && !(skip_nan && (x != x || y != y || w != w));
}

INLINE mask kept_lanes(mask kept, vec x, vec y, vec w, int weighted, int64_t skip_nan) {
    if (weighted) kept &= ~equal(w, splat(0));
    if (skip_nan) kept &= weighted ? ordered(x, y) & equal(w, w) : ordered(x, y);
    return kept;
}

/* Aim the lanes that have no pair yet at this one. */
INLINE aim aimed_if_empty(aim a, pair_sums s, vec x, vec y) {
    mask empty = equal(s.count, splat(0));
    return (aim){where(empty, x, a.x), where(empty, y, a.y), a.tilt};
}

/* u and v are 0 in the lanes that are not kept. */
INLINE pair_sums with_offsets(pair_sums s, mask kept, vec u, vec v, vec w, int weighted) {
    vec wu = u, wv = v;
    if (weighted) {
        w = only(kept, w);
        wu = w * u, wv = w * v, s.w += w;
    }
    return (pair_sums){s.count + only(kept, splat(1)), s.w, s.u + wu, s.v + wv,
                       multiply_add(wu, u, s.uu), multiply_add(wu, v, s.uv),
                       multiply_add(wv, v, s.vv)};
}

INLINE pair_sums with_pairs(pair_sums s, aim a, mask kept, vec x, vec y, vec w, int weighted) {
    vec u = only(kept, x - a.x);
    return with_offsets(s, kept, u, multiply_add(-a.tilt, u, only(kept, y - a.y)), w, weighted);
}

/* The line of a table of sums. The lanes that lost too many digits get a better aim, and are
 * named by the bits of *unsettled. */
INLINE line settle(double *table, unsigned *unsettled) {
    const vec zero = splat(0);
    aim a = load_aim(table);
    pair_sums s = load_sums(table);
    mask filled = less(zero, s.count);
    vec weight = where(equal(s.w, zero), s.count, s.w);
    vec mean_u = only(filled, s.u / weight), mean_v = only(filled, s.v / weight);
    vec sxx = multiply_add(-mean_u, s.u, s.uu), suv = multiply_add(-mean_u, s.v, s.uv);
    mask level = less(sxx, splat(TINY_SQUARES));
    vec turn = where(level, zero, suv / sxx);
    vec rss = multiply_add(-turn, suv, multiply_add(-mean_v, s.v, s.vv));
    vec tilt = a.tilt + turn + 0.0 * rss; /* NaN if any sum is not finite */
    mask exact = at_most(s.count, splat(2)) & ~level;
    rss = where(less(rss, zero) | exact, 0.0 * magnitude(rss), rss);
    sxx = where(less(sxx, zero), zero, sxx);

    vec x = only(filled, a.x), y = only(filled, a.y), mean_y = multiply_add(a.tilt, mean_u, mean_v);
    line l = {s.count,    weight,
              x + mean_u, sum_error(x, mean_u, x + mean_u),
              y + mean_y, sum_error(y, mean_y, y + mean_y),
              sxx,        tilt,
              rss};

    /* Centring may cost 5 bits, and taking out the slope 10. */
    vec syy = sxx * tilt * tilt + rss;
    mask off_centre = less(32.0 * sxx, s.uu) | less(32.0 * syy, weight * mean_y * mean_y);
    /* A tilted aim may have been a guess. It is final once only its own rounding is left in v. */
    vec rounding = 0x1p-70 * syy + 0x1p-100 * weight * (y * y + (tilt * x) * (tilt * x));
    mask flat = equal(a.tilt, zero);
    mask tight = less(1024.0 * rss, s.vv) & ((flat & ~exact) | (~flat & less(rounding, s.vv)));
    mask again = off_centre | tight;
    *unsettled = lane_bits(again);
    if (*unsettled)
        store_aim(table, (aim){where(again, l.x, a.x), where(again, l.y, a.y),
                               where(off_centre, zero, where(tight, tilt, a.tilt))});
    return l;
}
