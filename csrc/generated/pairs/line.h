// Generated from fastfit/kernels/pairs/line.py by csrc/translate.py. Do not edit.
// A least-squares line per lane: how it merges, and what is read off it.
//
// A table of lines has the rows COUNT to RVALUE, and one column per series. A column whose COUNT is 0
// is empty, whatever else it holds.

typedef struct {
    Vec pairs;
    Vec weight;
    Vec x;
    Vec x_low;
    Vec y;
    Vec y_low;
    Vec sxx;
    Vec slope;
    Vec rss;
} Line;

INLINE Line load_line(ff_array lines, int64_t first, int64_t count) {
    Vec pairs = load_first((double *)row(lines, FF_COUNT), first, count);
    if (!(lane_bits(less(splat(0.0), pairs)) != 0)) {
        return (Line){pairs, pairs, pairs, pairs, pairs, pairs, pairs, pairs, pairs};
    }
    Mask filled = less(splat(0.0), pairs);
    return (Line){pairs, where(filled, load_first((double *)row(lines, FF_WEIGHT), first, count),
            splat(0.0)), where(filled, load_first((double *)row(lines, FF_X), first, count),
            splat(0.0)), where(filled, load_first((double *)row(lines, FF_X_LOW), first, count),
            splat(0.0)), where(filled, load_first((double *)row(lines, FF_Y), first, count),
            splat(0.0)), where(filled, load_first((double *)row(lines, FF_Y_LOW), first, count),
            splat(0.0)), where(filled, load_first((double *)row(lines, FF_SXX), first, count),
            splat(0.0)), where(filled, load_first((double *)row(lines, FF_RAW_SLOPE), first, count),
            splat(0.0)), where(filled, load_first((double *)row(lines, FF_RSS), first, count),
            splat(0.0))};
}

// The line of both sets of pairs (after Chan, Golub and LeVeque, 1983).
//
// The residual sum grows by the squared distances of both lines, and of the gap between their
// means, from the new line: every term is positive, so nothing cancels however good the fit.
INLINE Line merged_line(Line a, Line b) {
    Vec pairs = a.pairs + b.pairs;
    Vec weight = a.weight + b.weight;
    Vec dx = b.x - a.x + (b.x_low - a.x_low);
    Vec dy = b.y - a.y + (b.y_low - a.y_low);
    // Step from the heavier mean, so that the step and its rounding are small.
    Mask from_b = less(a.weight, b.weight);
    Vec share = where(less(splat(0.0), pairs), where(from_b, -a.weight, b.weight) / weight,
            splat(0.0));
    Vec x = where(from_b, b.x, a.x);
    Vec step_x = where(from_b, b.x_low, a.x_low) + share * dx;
    Vec y = where(from_b, b.y, a.y);
    Vec step_y = where(from_b, b.y_low, a.y_low) + share * dy;
    // wa wb / (wa + wb)
    Vec pull = magnitude(share) * where(from_b, b.weight, a.weight);
    Vec sxx = a.sxx + b.sxx + pull * dx * dx;
    Vec sxy = a.sxx * a.slope + b.sxx * b.slope + pull * dx * dy;
    Vec slope = where(less(sxx, splat(TINY_SQUARES)), 0.0 * sxy, sxy / sxx);
    Vec ea = a.slope - slope;
    Vec eb = b.slope - slope;
    Vec gap = multiply_add(-slope, dx, dy);
    Vec rss = a.rss + b.rss + (a.sxx * ea * ea + b.sxx * eb * eb + pull * gap * gap);
    Vec x_low = sum_error(x, step_x, x + step_x);
    Vec y_low = sum_error(y, step_y, y + step_y);
    return (Line){pairs, weight, x + step_x, x_low, y + step_y, y_low, sxx, slope, rss};
}

// The same, without the work where `a` is empty.
INLINE Line joined_line(Line a, Line b) {
    return lane_bits(less(splat(0.0), a.pairs)) != 0 ? merged_line(a, b) : b;
}

// The centred sum of squares of y.
INLINE Vec line_syy(Line line) {
    return line.sxx * line.slope * line.slope + line.rss;
}

typedef struct {
    Vec _0;
    Vec _1;
    Vec _2;
} Tuple_Vec_x3;

// Slope, intercept and r.
INLINE Tuple_Vec_x3 derived_fields(Line line) {
    Vec slope = where(at_most(splat(TINY_SQUARES), line.sxx), line.slope, splat((double)NAN));
    Vec intercept = multiply_add(-slope, line.x, line.y) + multiply_add(-slope, line.x_low,
            line.y_low);
    // r = t / sqrt(t^2 + rss) with t^2 the explained sum of squares, so |r| <= 1 after rounding too
    Vec t = slope * root(line.sxx);
    return (Tuple_Vec_x3){slope, intercept, t / root(t * t + line.rss)};
}

INLINE Mask is_ordinary(Vec squares, Vec weight) {
    return less(0x1p-400 * weight, squares) & less(squares, 0x1p400 * weight);
}

// The lanes whose sums may have left the range of float64.
INLINE Mask is_suspect(Line line) {
    Vec weight = line.weight;
    Vec xx = weight * line.x * line.x + line.sxx;
    Vec yy = weight * line.y * line.y + line_syy(line);
    Mask ordinary = is_ordinary(xx, weight) & is_ordinary(yy, weight);
    return less(splat(0.0), line.pairs) & ~(ordinary & is_ordinary(weight * weight, splat(1.0)));
}

// Write `count` lanes with their derived fields, and give the status on them.
INLINE int64_t store_line(ff_array lines, int64_t first, int64_t count, Line line) {
    // too many streams for the CPU to see
    for (int64_t k = 0; k < FF_LINE_FIELDS; k++) {
        prefetch((double *)row(lines, k), first + 64);
    }
    UNROLLED for (int64_t k = 0; k < 9; k++) {
        store_first((double *)row(lines, k), first, (Vec[]){line.pairs, line.weight, line.x,
                line.x_low, line.y, line.y_low, line.sxx, line.slope, line.rss}[k], count);
    }
    Tuple_Vec_x3 derived = derived_fields(line);
    UNROLLED for (int64_t k = 0; k < 3; k++) {
        store_first((double *)row(lines, FF_SLOPE + k), first, (Vec[]){derived._0, derived._1,
                derived._2}[k], count);
    }
    return lane_bits(is_suspect(line)) != 0 ? FF_SUSPECT : 0;
}
