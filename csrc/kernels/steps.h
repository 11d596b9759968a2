/* A line per lane that grows by one pair at a time, and the window that two of them make up. */
#include "line.h"

#define LINE_SUMS 8

/* Slope, intercept and r need only sxy and syy. Errors need the line's tilt and rss, which cost
 * twice the time. Each loop is compiled for one of the two, and the other falls away unused. */
typedef struct {
    line l;
    vec sxy, syy;
} part;

/* The planes of x, y and their low parts (or NULL), with the runs' history at negative steps. */
typedef struct {
    double *x, *y, *x_low, *y_low;
} pair_planes;

INLINE line no_line(void) {
    vec zero = splat(0);
    return (line){zero, zero, zero, zero, zero, zero, zero, zero, zero};
}

INLINE part part_of(line l) { return (part){l, l.sxx * l.tilt, l.sxx * l.tilt * l.tilt + l.rss}; }

/* The line of sxy and syy. Its rss is only as good as syy. */
INLINE line line_of(part p) {
    p.l.tilt = where(less(p.l.sxx, splat(TINY_SQUARES)), 0.0 * p.sxy, p.sxy / p.l.sxx);
    p.l.rss = magnitude(multiply_add(-p.l.tilt, p.sxy, p.syy));
    return p.l;
}

/* With the pair at one step added: Welford's update, and for tilt and rss a Givens rotation without
 * square roots (Gentleman, 1973). */
INLINE part with_step(part old, pair_planes p, ptrdiff_t step) {
    line l = old.l;
    vec x = load(p.x + step * LANES), y = load(p.y + step * LANES), x_gap = l.x_low, y_gap = l.y_low;
    mask kept = ordered(x, y);
    if (p.x_low) { /* start at the first pair, or its low part would be rounded away */
        mask first = kept & equal(l.count, splat(0));
        l.x = where(first, x, l.x), l.y = where(first, y, l.y);
        x_gap -= load(p.x_low + step * LANES), y_gap -= load(p.y_low + step * LANES);
    }
    vec dx = only(kept, (x - l.x) - x_gap), dy = only(kept, (y - l.y) - y_gap);
    vec share = 1.0 / (l.count + 1.0), pull = l.count * share, pull_x = pull * dx;
    vec step_x = multiply_add(share, dx, l.x_low), step_y = multiply_add(share, dy, l.y_low);
    vec mean_x = l.x + step_x, mean_y = l.y + step_y, count = l.count + only(kept, splat(1));
    vec sxx = multiply_add(pull_x, dx, l.sxx), miss = multiply_add(-l.tilt, dx, dy);
    vec inverse = where(less(sxx, splat(TINY_SQUARES)), splat(0), 1.0 / sxx);
    vec old_share = where(equal(sxx, l.sxx), splat(1), l.sxx * inverse);
    line grown = {count,  count,
                  mean_x, step_x - (mean_x - l.x),
                  mean_y, step_y - (mean_y - l.y),
                  sxx,    multiply_add(old_share, l.tilt, pull_x * inverse * dy),
                  multiply_add(old_share * miss, pull * miss, l.rss)};
    return (part){grown, multiply_add(pull_x, dy, old.sxy), multiply_add(pull * dy, dy, old.syy)};
}

INLINE void keep_part(double *to, part p, int errors) {
    vec sums[LINE_SUMS] = {p.l.count, p.l.x,   p.l.x_low,                 p.l.y,
                           p.l.y_low, p.l.sxx, errors ? p.l.tilt : p.sxy, errors ? p.l.rss : p.syy};
    for (int k = 0; k < LINE_SUMS; k++) store(to + k * LANES, sums[k]);
}

INLINE part kept_part(const double *from) {
    line l = {load(from),             load(from),             load(from + LANES),
              load(from + 2 * LANES), load(from + 3 * LANES), load(from + 4 * LANES),
              load(from + 5 * LANES), load(from + 6 * LANES), load(from + 7 * LANES)};
    return (part){l, l.tilt, l.rss};
}

/* Write the chosen fields of the window a + b, each `pitch` after the one before. */
INLINE void put_line(line a, line b, vec min_count, int64_t fields, double *to, ptrdiff_t pitch) {
    line l = merged_line(a, b);
    vec unless_few = where(at_most(min_count, l.count), splat(1), splat(NAN));
    l.count *= unless_few, l.tilt *= unless_few, l.rss *= unless_few;
    vec sums[FF_SLOPE] = {l.count, l.weight, l.x, l.x_low, l.y, l.y_low, l.sxx, l.tilt, l.rss};
    for (int k = 0; k < FF_SLOPE; k++)
        if (fields >> k & 1) store(to, sums[k]), to += pitch;
    if (fields >> FF_SLOPE & 1) store(to, line_slope(l)), to += pitch;
    if (fields >> FF_INTERCEPT & 1) store(to, line_intercept(l)), to += pitch;
    if (fields >> FF_RVALUE & 1) store(to, line_rvalue(l));
}

/* The same from sxy and syy, for the count and the derived fields. */
INLINE void put_sums(part older, part newer, vec min_count, int64_t fields, double *to, ptrdiff_t pitch) {
    line a = older.l, b = newer.l;
    vec count = where(at_most(min_count, a.count + b.count), a.count + b.count, splat(NAN));
    vec share = b.count / count, pull = a.count * share;
    vec dx = (b.x - a.x) + (b.x_low - a.x_low), dy = (b.y - a.y) + (b.y_low - a.y_low);
    vec sxy = multiply_add(pull * dx, dy, older.sxy + newer.sxy);
    a.sxx = multiply_add(pull * dx, dx, a.sxx + b.sxx);
    if (fields >> FF_COUNT & 1) store(to, count), to += pitch;
    if (fields >> FF_SLOPE & 3) {
        a.tilt = sxy / a.sxx;
        a.x_low = multiply_add(share, dx, a.x_low), a.y_low = multiply_add(share, dy, a.y_low);
        if (fields >> FF_SLOPE & 1) store(to, line_slope(a)), to += pitch;
        if (fields >> FF_INTERCEPT & 1) store(to, line_intercept(a)), to += pitch;
    }
    if (fields >> FF_RVALUE & 1) { /* clipping makes it exactly 1 or -1 for two pairs */
        vec syy = multiply_add(pull * dy, dy, older.syy + newer.syy);
        vec r = where(equal(count, splat(2)), sxy + sxy, sxy) / root(a.sxx * syy);
        store(to, where(less(splat(1), r), splat(1), where(less(r, splat(-1)), splat(-1), r)));
    }
}
