// Generated from fastfit/kernels/rolling/steps.py by csrc/translate.py. Do not edit.
// Add the pairs of one step to a line or to sums, and write the window that two of them make.

INLINE Line no_line(void) {
    Vec zero = splat(0.0);
    return (Line){zero, zero, zero, zero, zero, zero, zero, zero, zero};
}

// x, then y and their low parts, each `pitch` further on. History lies at negative steps.
typedef struct {
    double *x;
    int64_t pitch;
    bool has_lows;
} Planes;

// With the pair at one step added: Welford's update, and for slope and rss a Givens rotation
// without square roots (Gentleman, 1973).
INLINE Line line_with_step(Line old, Planes planes, int64_t step) {
    Vec pairs = old.pairs;
    Vec mean_x = old.x;
    Vec low_x = old.x_low;
    Vec mean_y = old.y;
    Vec low_y = old.y_low;
    Vec old_sxx = old.sxx;
    Vec slope = old.slope;
    Vec rss = old.rss;
    double *pair = planes.x + step * LANES;
    int64_t pitch = planes.pitch;
    Vec x = load(pair, 0);
    Vec y = load(pair, pitch);
    Vec gap_x = low_x;
    Vec gap_y = low_y;
    Mask kept = ordered(x, y);
    // start at the first pair, or its low part would be rounded away
    if (planes.has_lows) {
        Mask first = kept & equal(pairs, splat(0.0));
        mean_x = where(first, x, mean_x);
        mean_y = where(first, y, mean_y);
        gap_x = low_x - load(pair, 2 * pitch);
        gap_y = low_y - load(pair, 3 * pitch);
    }
    Vec dx = where(kept, x - mean_x - gap_x, splat(0.0));
    Vec dy = where(kept, y - mean_y - gap_y, splat(0.0));
    Vec share = 1.0 / (pairs + 1.0);
    Vec pull = pairs * share;
    Vec pull_x = pull * dx;
    Vec step_x = multiply_add(share, dx, low_x);
    Vec step_y = multiply_add(share, dy, low_y);
    x = mean_x + step_x;
    y = mean_y + step_y;
    pairs += where(kept, splat(1.0), splat(0.0));
    Vec sxx = multiply_add(pull_x, dx, old_sxx);
    Vec miss = multiply_add(-slope, dx, dy);
    Vec inverse = where(less(sxx, splat(TINY_SQUARES)), splat(0.0), 1.0 / sxx);
    Vec old_share = where(equal(sxx, old_sxx), splat(1.0), old_sxx * inverse);
    slope = multiply_add(old_share, slope, pull_x * inverse * dy);
    rss = multiply_add(old_share * miss, pull * miss, rss);
    return (Line){pairs, pairs, x, step_x - (x - mean_x), y, step_y - (y - mean_y), sxx, slope,
            rss};
}

INLINE void keep_line(double *to, Line line) {
    store(to, 0, line.pairs);
    store(to, LANES, line.x);
    store(to, 2 * LANES, line.x_low);
    store(to, 3 * LANES, line.y);
    store(to, 4 * LANES, line.y_low);
    store(to, 5 * LANES, line.sxx);
    store(to, 6 * LANES, line.slope);
    store(to, 7 * LANES, line.rss);
}

INLINE Line kept_line(double *place) {
    Vec pairs = load(place, 0);
    Vec x = load(place, LANES);
    Vec x_low = load(place, 2 * LANES);
    Vec y = load(place, 3 * LANES);
    Vec y_low = load(place, 4 * LANES);
    Vec sxx = load(place, 5 * LANES);
    Vec slope = load(place, 6 * LANES);
    Vec rss = load(place, 7 * LANES);
    return (Line){pairs, pairs, x, x_low, y, y_low, sxx, slope, rss};
}

// Write a field if it is chosen, and give the place of the next.
INLINE double *put_field(int64_t fields, int64_t field, Vec values, double *to, int64_t pitch) {
    if (((fields >> field) & 1) != 0) {
        store(to, 0, values);
        return to + pitch;
    }
    return to;
}

// The slope's standard error. `spread` is 0 where y is constant.
INLINE Vec stderr(Line line, Vec spread) {
    Mask defined = (less(splat(2.0), line.pairs) & at_most(splat(TINY_SQUARES), line.sxx)) &
            less(splat(0.0), spread);
    return where(defined, root(line.rss / ((line.pairs - 2.0) * line.sxx)), splat((double)NAN));
}

// Write the chosen rows after the count and before the slope, and give the next place.
INLINE double *put_table_rows(Line line, int64_t fields, double *to, int64_t pitch) {
    UNROLLED for (int64_t k = FF_WEIGHT; k < FF_SLOPE; k++) {
        to = put_field(fields, k, (Vec[]){line.pairs, line.weight, line.x, line.x_low, line.y,
                line.y_low, line.sxx, line.slope, line.rss}[k], to, pitch);
    }
    return to;
}

// Write the chosen fields of the window a + b, each `pitch` after the one before.
INLINE void put_line(Line a, Line b, double min_count, int64_t fields, double *to, int64_t pitch) {
    Line t1_ = merged_line(a, b);
    Vec pairs = t1_.pairs;
    Vec weight = t1_.weight;
    Vec x = t1_.x;
    Vec x_low = t1_.x_low;
    Vec y = t1_.y;
    Vec y_low = t1_.y_low;
    Vec sxx = t1_.sxx;
    Vec slope = t1_.slope;
    Vec rss = t1_.rss;
    Vec unless_few = where(at_most(splat(min_count), pairs), splat(1.0), splat((double)NAN));
    pairs *= unless_few;
    slope *= unless_few;
    rss *= unless_few;
    Line line = (Line){pairs, weight, x, x_low, y, y_low, sxx, slope, rss};
    to = put_field(fields, FF_COUNT, pairs, to, pitch);
    if ((fields & TABLE_ROWS) != 0) {
        to = put_table_rows(line, fields, to, pitch);
    }
    Tuple_Vec_x3 t2_ = derived_fields(line);
    Vec defined_slope = t2_._0;
    Vec intercept = t2_._1;
    Vec rvalue = t2_._2;
    to = put_field(fields, FF_INTERCEPT, intercept, put_field(fields, FF_SLOPE, defined_slope, to,
            pitch), pitch);
    to = put_field(fields, FF_RVALUE, rvalue, to, pitch);
    if (((fields >> FF_STDERR) & 1) != 0) {
        store(to, 0, stderr(line, magnitude(slope) + rss));
    }
}

// The point that sums are taken around.
typedef struct {
    Vec x;
    Vec y;
    Vec x_low;
    Vec y_low;
} PointShift;

// The first pair of each lane in the steps start to stop - 1; 0 where there is none.
INLINE PointShift first_pairs(Planes planes, int64_t start, int64_t stop) {
    Vec x = splat(0.0);
    Vec y = x;
    Vec x_low = x;
    Vec y_low = x;
    Mask missing = first_lanes(LANES);
    int64_t pitch = planes.pitch;
    while (start < stop && lane_bits(missing) != 0) {
        double *pair = planes.x + start * LANES;
        Mask found = missing & ordered(load(pair, 0), load(pair, pitch));
        x = where(found, load(pair, 0), x);
        y = where(found, load(pair, pitch), y);
        if (planes.has_lows) {
            x_low = where(found, load(pair, 2 * pitch), x_low);
            y_low = where(found, load(pair, 3 * pitch), y_low);
        }
        missing &= ~found;
        start += 1;
    }
    return (PointShift){x, y, x_low, y_low};
}

// Every other value lies at such a shift or so far from it that no square underflows.
INLINE bool is_ordinary_shift(PointShift shift) {
    Vec x = magnitude(shift.x);
    Vec y = magnitude(shift.y);
    return !(lane_bits((less(x, splat(LEAST)) | less(y, splat(LEAST))) | less(splat(MOST), x + y))
            != 0);
}

INLINE Sums sums_with_step(Sums s, PointShift shift, Planes planes, int64_t step) {
    double *pair = planes.x + step * LANES;
    int64_t pitch = planes.pitch;
    Vec x = load(pair, 0);
    Vec y = load(pair, pitch);
    Vec u = x - shift.x;
    Vec v = y - shift.y;
    Mask kept = ordered(x, y);
    if (planes.has_lows) {
        u += (load(pair, 2 * pitch) - shift.x_low);
        v += (load(pair, 3 * pitch) - shift.y_low);
    }
    u = where(kept, u, splat(0.0));
    v = where(kept, v, splat(0.0));
    Vec uu = multiply_add(u, u, s.uu);
    Vec uv = multiply_add(u, v, s.uv);
    Vec vv = multiply_add(v, v, s.vv);
    return (Sums){s.pairs + where(kept, splat(1.0), splat(0.0)), s.w, s.u + u, s.v + v, uu, uv, vv};
}

INLINE Sums sums_of_line(Line line, PointShift shift) {
    Vec n = line.pairs;
    Vec x = line.x;
    Vec x_low = line.x_low;
    Vec y = line.y;
    Vec y_low = line.y_low;
    Vec sxx = line.sxx;
    Vec slope = line.slope;
    Vec rss = line.rss;
    Vec u = x - shift.x + (x_low - shift.x_low);
    Vec v = y - shift.y + (y_low - shift.y_low);
    Vec uv = n * u * v + sxx * slope;
    Vec vv = n * v * v + (sxx * slope * slope + rss);
    return (Sums){n, splat(0.0), n * u, n * v, n * u * u + sxx, uv, vv};
}

INLINE void keep_sums(double *to, Sums s) {
    store(to, 0, s.pairs);
    store(to, LANES, s.u);
    store(to, 2 * LANES, s.v);
    store(to, 3 * LANES, s.uu);
    store(to, 4 * LANES, s.uv);
    store(to, 5 * LANES, s.vv);
}

#define FIELDS_OF_ERRORS 4606

// put_line for kept sums plus s. Gives the lanes in which centring cost over 6 bits or, if the
// residuals are needed, taking out the slope over 10.
INLINE Mask put_sums(double *kept, Sums s, PointShift shift, double min_count, int64_t fields,
        double *to, int64_t pitch) {
    Vec pairs = s.pairs + load(kept, 0);
    Vec u = s.u + load(kept, LANES);
    Vec v = s.v + load(kept, 2 * LANES);
    pairs = where(at_most(splat(min_count), pairs), pairs, splat((double)NAN));
    // The centred sums times the count need no division.
    Vec uu = pairs * (s.uu + load(kept, 3 * LANES));
    Vec vv = pairs * (s.vv + load(kept, 5 * LANES));
    Vec sxx = multiply_add(-u, u, uu);
    Vec syy = multiply_add(-v, v, vv);
    Vec sxy = multiply_add(-u, v, pairs * (s.uv + load(kept, 4 * LANES)));
    Mask rough = less(64.0 * sxx, uu) | less(64.0 * syy, vv);
    to = put_field(fields, FF_COUNT, pairs, to, pitch);
    if ((fields & ~(shift_left(1, FF_COUNT) | shift_left(1, FF_RVALUE))) != 0) {
        Vec slope = where(less(sxx, splat(TINY_SQUARES)), splat(0.0), sxy / sxx);
        Vec rss = syy;
        if ((fields & FIELDS_OF_ERRORS) != 0) {
            rss = multiply_add(-slope, sxy, syy);
            rough |= less(1024.0 * rss, multiply_add(slope * slope, uu, vv));
        }
        Vec x = shift.x;
        Vec y = shift.y;
        Vec dx = shift.x_low;
        Vec dy = shift.y_low;
        if ((fields & (TABLE_ROWS | shift_left(1, FF_INTERCEPT))) != 0) {
            Vec share = 1.0 / pairs;
            dx += u * share;
            dy += v * share;
            if ((fields & TABLE_ROWS) != 0) {
                Vec x_low = sum_error(x, dx, x + dx);
                Vec y_low = sum_error(y, dy, y + dy);
                Line line = (Line){pairs, pairs, x + dx, x_low, y + dy, y_low, sxx * share, slope,
                        rss * share};
                to = put_table_rows(line, fields, to, pitch);
            }
        }
        Line line = (Line){pairs, pairs, x, dx, y, dy, sxx, slope, rss};
        Tuple_Vec_x3 t1_ = derived_fields(line);
        Vec defined_slope = t1_._0;
        Vec intercept = t1_._1;
        to = put_field(fields, FF_INTERCEPT, intercept, put_field(fields, FF_SLOPE, defined_slope,
                to, pitch), pitch);
        if (((fields >> FF_STDERR) & 1) != 0) {
            store(to, ((fields >> FF_RVALUE) & 1) * pitch, stderr(line, syy));
        }
    }
    // within 1 and -1, and exactly one of them for two pairs
    if (((fields >> FF_RVALUE) & 1) != 0) {
        Vec norm = root(sxx * syy);
        Vec size = magnitude(sxy);
        store(to, 0, sxy / where(less(norm, size) | equal(pairs, splat(2.0)), size, norm));
    }
    return rough;
}
