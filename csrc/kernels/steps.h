/* Add the pairs of one step to a line or to sums, and write the window that two of them make.
 * It builds on sums.h. */

#define LINE_SUMS 8
#define FIELDS_OF_ERRORS (TABLE_ROWS | 1 << FF_STDERR)

/* The planes of x, y and their low parts (or NULL), with the runs' history at negative steps. */
typedef struct {
    double *x, *y, *x_low, *y_low;
} pair_planes;

INLINE line no_line(void) {
    vec zero = splat(0);
    return (line){zero, zero, zero, zero, zero, zero, zero, zero, zero};
}

/* With the pair at one step added: Welford's update, and for tilt and rss a Givens rotation without
 * square roots (Gentleman, 1973). */
INLINE line line_with_step(line l, pair_planes p, ptrdiff_t step) {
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
    return (line){count,  count,
                  mean_x, step_x - (mean_x - l.x),
                  mean_y, step_y - (mean_y - l.y),
                  sxx,    multiply_add(old_share, l.tilt, pull_x * inverse * dy),
                  multiply_add(old_share * miss, pull * miss, l.rss)};
}

INLINE void keep_line(double *to, line l) {
    vec sums[LINE_SUMS] = {l.count, l.x, l.x_low, l.y, l.y_low, l.sxx, l.tilt, l.rss};
    for (int k = 0; k < LINE_SUMS; k++) store(to + k * LANES, sums[k]);
}

INLINE line kept_line(const double *from) {
    return (line){load(from),             load(from),             load(from + LANES),
                  load(from + 2 * LANES), load(from + 3 * LANES), load(from + 4 * LANES),
                  load(from + 5 * LANES), load(from + 6 * LANES), load(from + 7 * LANES)};
}

/* The slope's standard error. `spread` is 0 where y is constant. */
INLINE vec window_stderr(line l, vec spread) {
    mask defined = less(splat(2), l.count) & at_most(splat(TINY_SQUARES), l.sxx) & less(splat(0), spread);
    return where(defined, root(l.rss / ((l.count - 2.0) * l.sxx)), splat(NAN));
}

/* Write the chosen rows after the count and before the slope, and give the place of the next. */
INLINE double *put_table_rows(line l, int64_t fields, double *to, ptrdiff_t pitch) {
    vec sums[FF_SLOPE] = {l.count, l.weight, l.x, l.x_low, l.y, l.y_low, l.sxx, l.tilt, l.rss};
    for (int k = FF_WEIGHT; k < FF_SLOPE; k++)
        if (fields >> k & 1) store(to, sums[k]), to += pitch;
    return to;
}

/* Write the chosen fields of the window a + b, each `pitch` after the one before. */
INLINE void put_line(line a, line b, vec min_count, int64_t fields, double *to, ptrdiff_t pitch) {
    line l = merged_line(a, b);
    vec unless_few = where(at_most(min_count, l.count), splat(1), splat(NAN));
    l.count *= unless_few, l.tilt *= unless_few, l.rss *= unless_few;
    if (fields >> FF_COUNT & 1) store(to, l.count), to += pitch;
    if (fields & TABLE_ROWS) to = put_table_rows(l, fields, to, pitch);
    if (fields >> FF_SLOPE & 1) store(to, line_slope(l)), to += pitch;
    if (fields >> FF_INTERCEPT & 1) store(to, line_intercept(l)), to += pitch;
    if (fields >> FF_RVALUE & 1) store(to, line_rvalue(l)), to += pitch;
    if (fields >> FF_STDERR & 1) store(to, window_stderr(l, magnitude(l.tilt) + l.rss));
}

/* The point that sums are taken around. */
typedef struct {
    vec x, y, x_low, y_low;
} anchor;

/* The first pair of each lane in the steps start to stop - 1; 0 where there is none. */
INLINE anchor first_pairs(pair_planes p, ptrdiff_t start, ptrdiff_t stop) {
    anchor a = {splat(0), splat(0), splat(0), splat(0)};
    mask missing = first_lanes(LANES);
    for (ptrdiff_t i = start * LANES; i < stop * LANES && lane_bits(missing); i += LANES) {
        mask found = missing & ordered(load(p.x + i), load(p.y + i));
        a.x = where(found, load(p.x + i), a.x), a.y = where(found, load(p.y + i), a.y);
        if (p.x_low) a.x_low = where(found, load(p.x_low + i), a.x_low), a.y_low = where(found, load(p.y_low + i), a.y_low);
        missing &= ~found;
    }
    return a;
}

/* Every other value lies at such an anchor or so far from it that no square underflows. */
INLINE int is_ordinary_anchor(anchor a) {
    vec x = magnitude(a.x), y = magnitude(a.y), low = splat(LEAST_ORDINARY);
    return !lane_bits(less(x, low) | less(y, low) | less(splat(MOST_ORDINARY), x + y));
}

INLINE pair_sums sums_with_step(pair_sums s, anchor a, pair_planes p, ptrdiff_t step) {
    vec x = load(p.x + step * LANES), y = load(p.y + step * LANES), u = x - a.x, v = y - a.y;
    if (p.x_low) u += load(p.x_low + step * LANES) - a.x_low, v += load(p.y_low + step * LANES) - a.y_low;
    mask kept = ordered(x, y);
    u = only(kept, u), v = only(kept, v);
    return (pair_sums){s.count + only(kept, splat(1)), s.w, s.u + u, s.v + v,
                       multiply_add(u, u, s.uu), multiply_add(u, v, s.uv), multiply_add(v, v, s.vv)};
}

INLINE pair_sums sums_of_line(line l, anchor a) {
    vec u = (l.x - a.x) + (l.x_low - a.x_low), v = (l.y - a.y) + (l.y_low - a.y_low), sxy = l.sxx * l.tilt;
    return (pair_sums){l.count, splat(0), l.count * u, l.count * v, l.count * u * u + l.sxx,
                       l.count * u * v + sxy, l.count * v * v + (sxy * l.tilt + l.rss)};
}

INLINE void keep_sums(double *to, pair_sums s) {
    vec sums[] = {s.count, s.u, s.v, s.uu, s.uv, s.vv};
    for (int k = 0; k < 6; k++) store(to + k * LANES, sums[k]);
}

/* put_line for kept sums plus s. Gives the lanes in which centring cost over 6 bits or, if the
 * residuals are needed, taking out the slope over 10. */
INLINE mask put_sums(const double *kept, pair_sums s, anchor a, vec min_count, int64_t fields,
                     double *to, ptrdiff_t pitch) {
    vec count = s.count + load(kept), u = s.u + load(kept + LANES), v = s.v + load(kept + 2 * LANES);
    count = where(at_most(min_count, count), count, splat(NAN));
    /* The centred sums times the count need no division. */
    vec uu = count * (s.uu + load(kept + 3 * LANES)), vv = count * (s.vv + load(kept + 5 * LANES));
    vec sxx = multiply_add(-u, u, uu), syy = multiply_add(-v, v, vv);
    vec sxy = multiply_add(-u, v, count * (s.uv + load(kept + 4 * LANES)));
    mask rough = less(64.0 * sxx, uu) | less(64.0 * syy, vv);
    if (fields >> FF_COUNT & 1) store(to, count), to += pitch;
    if (fields & ~(1 << FF_COUNT | 1 << FF_RVALUE)) {
        vec tilt = where(less(sxx, splat(TINY_SQUARES)), splat(0), sxy / sxx), rss = syy;
        if (fields & FIELDS_OF_ERRORS) {
            rss = multiply_add(-tilt, sxy, syy);
            rough |= less(1024.0 * rss, multiply_add(tilt * tilt, uu, vv));
        }
        line l = {count, count, a.x, a.x_low, a.y, a.y_low, sxx, tilt, rss};
        if (fields & (TABLE_ROWS | 1 << FF_INTERCEPT)) {
            vec share = 1.0 / count, dx = l.x_low += u * share, dy = l.y_low += v * share;
            if (fields & TABLE_ROWS) {
                line whole = {count,       count,
                              a.x + dx,    sum_error(a.x, dx, a.x + dx),
                              a.y + dy,    sum_error(a.y, dy, a.y + dy),
                              sxx * share, tilt,
                              rss * share};
                to = put_table_rows(whole, fields, to, pitch);
            }
        }
        if (fields >> FF_SLOPE & 1) store(to, line_slope(l)), to += pitch;
        if (fields >> FF_INTERCEPT & 1) store(to, line_intercept(l)), to += pitch;
        if (fields >> FF_STDERR & 1) store(to + (fields >> FF_RVALUE & 1) * pitch, window_stderr(l, syy));
    }
    if (fields >> FF_RVALUE & 1) { /* within 1 and -1, and exactly one of them for two pairs */
        vec norm = root(sxx * syy), size = magnitude(sxy);
        store(to, sxy / where(less(norm, size) | equal(count, splat(2)), size, norm));
    }
    return rough;
}
