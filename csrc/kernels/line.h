/* A least-squares line per lane: how it merges, and what is read off it. */
#ifndef FF_LINE_H
#define FF_LINE_H

typedef struct {
    vec count, weight, x, x_low, y, y_low, sxx, tilt, rss;
} line;

/* Below this, a sum of squares has lost digits to underflow, and x counts as constant. */
#define TINY_SQUARES 0x1p-900

/* Prefetch a place that may lie outside its array, where C has no pointer. */
INLINE void prefetch_at(const void *base, uint64_t index, ptrdiff_t size) {
    prefetch((const void *)((uintptr_t)base + (uintptr_t)index * (uintptr_t)size));
}

INLINE vec only(mask chosen, vec value) {
#if LANES == 2 || LANES == 4
    return (vec)(chosen & (mask)value);
#else
    return where(chosen, value, splat(0));
#endif
}

/* What rounding took from sum = a + b (Knuth's two-sum). */
INLINE vec sum_error(vec a, vec b, vec sum) {
    vec part = sum - a;
    return (a - (sum - part)) + (b - part);
}

INLINE line load_line(const ff_array *lines, ptrdiff_t first, ptrdiff_t count) {
    vec pairs = load_first((double *)row(lines, FF_COUNT) + first, count);
    mask filled = less(splat(0), pairs);
    vec field[FF_SLOPE] = {pairs};
    if (lane_bits(filled))
        for (int k = FF_WEIGHT; k < FF_SLOPE; k++)
            field[k] = only(filled, load_first((double *)row(lines, k) + first, count));
    return (line){pairs,           field[FF_WEIGHT], field[FF_X],    field[FF_X_LOW], field[FF_Y],
                  field[FF_Y_LOW], field[FF_SXX],    field[FF_TILT], field[FF_RSS]};
}

/* The line of both sets of pairs (after Chan, Golub and LeVeque, 1983). The residual sum grows by
 * the squared distances of both lines, and of the gap between their means, from the new line:
 * every term is positive, so nothing cancels however good the fit. */
INLINE line merged_line(line a, line b) {
    vec count = a.count + b.count, weight = a.weight + b.weight;
    vec dx = (b.x - a.x) + (b.x_low - a.x_low), dy = (b.y - a.y) + (b.y_low - a.y_low);
    /* Step from the heavier mean, so that the step and its rounding are small. */
    mask from_b = less(a.weight, b.weight);
    vec share = only(less(splat(0), count), where(from_b, -a.weight, b.weight) / weight);
    vec x = where(from_b, b.x, a.x), step_x = where(from_b, b.x_low, a.x_low) + share * dx;
    vec y = where(from_b, b.y, a.y), step_y = where(from_b, b.y_low, a.y_low) + share * dy;
    vec pull = magnitude(share) * where(from_b, b.weight, a.weight); /* wa wb / (wa + wb) */

    vec sxx = a.sxx + b.sxx + pull * dx * dx;
    vec sxy = a.sxx * a.tilt + b.sxx * b.tilt + pull * dx * dy;
    vec tilt = where(less(sxx, splat(TINY_SQUARES)), 0.0 * sxy, sxy / sxx);
    vec ea = a.tilt - tilt, eb = b.tilt - tilt, gap = multiply_add(-tilt, dx, dy);
    vec rss = a.rss + b.rss + (a.sxx * ea * ea + b.sxx * eb * eb + pull * gap * gap);
    return (line){count,      weight,
                  x + step_x, sum_error(x, step_x, x + step_x),
                  y + step_y, sum_error(y, step_y, y + step_y),
                  sxx,        tilt,
                  rss};
}

/* The same, without the work where a is empty. */
INLINE line joined_line(line a, line b) {
    return lane_bits(less(splat(0), a.count)) ? merged_line(a, b) : b;
}

/* The centred sum of squares of y. */
INLINE vec line_syy(line l) { return l.sxx * l.tilt * l.tilt + l.rss; }

INLINE vec line_slope(line l) {
    return where(at_most(splat(TINY_SQUARES), l.sxx), l.tilt, splat(NAN));
}

INLINE vec line_intercept(line l) {
    vec slope = line_slope(l);
    return multiply_add(-slope, l.x, l.y) + multiply_add(-slope, l.x_low, l.y_low);
}

/* r = t / sqrt(t^2 + rss) with t^2 the explained sum of squares, so |r| <= 1 after rounding too. */
INLINE vec line_rvalue(line l) {
    vec t = line_slope(l) * root(l.sxx);
    return t / root(t * t + l.rss);
}

INLINE mask is_ordinary(vec squares, vec weight) {
    return less(0x1p-400 * weight, squares) & less(squares, 0x1p400 * weight);
}

/* The lanes whose sums may have left the range of float64. */
INLINE mask is_suspect(line l) {
    vec xx = l.weight * l.x * l.x + l.sxx;
    vec yy = l.weight * l.y * l.y + line_syy(l);
    mask ordinary = is_ordinary(xx, l.weight) & is_ordinary(yy, l.weight) &
                    is_ordinary(l.weight * l.weight, splat(1));
    return less(splat(0), l.count) & ~ordinary;
}

/* Write count lanes with their derived fields, and give the verdict on them. */
INLINE int64_t store_line(const ff_array *lines, ptrdiff_t first, ptrdiff_t count, line l) {
    vec field[FF_LINE_FIELDS] = {l.count, l.weight, l.x,           l.x_low,
                                 l.y,     l.y_low,  l.sxx,         l.tilt,
                                 l.rss,   line_slope(l), line_intercept(l), line_rvalue(l)};
    for (int k = 0; k < FF_LINE_FIELDS; k++) {
        prefetch_at(row(lines, k), (uint64_t)first + 64, 8); /* too many streams for the CPU to see */
        store_first((double *)row(lines, k) + first, field[k], count);
    }
    return lane_bits(is_suspect(l)) ? FF_SUSPECT : 0;
}

static void merge_lines(const ff_array *lines, const ff_array *others) {
    for (ptrdiff_t first = 0; first < lines->shape[1]; first += LANES) {
        ptrdiff_t count = lines->shape[1] - first;
        line both = merged_line(load_line(lines, first, count), load_line(others, first, count));
        store_line(lines, first, count, both);
    }
}

#endif
