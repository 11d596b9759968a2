/* What comes before and after the drawing: a sample's scale and sums, and the moments of results. */

enum { SHORT_SUM = 32 * LANES }; /* values that are summed apart, so that roundings do not pile up */

/* (value - origin) factor - offset, and 0 past the end. A masked load would not be prefetched. */
INLINE vec load_centred(const double *values, ptrdiff_t left, double origin, double factor, double offset) {
    if (left >= LANES) return (load(values) - origin) * factor - offset;
    return where(first_lanes(left), (load_first(values, left) - origin) * factor - offset, splat(0));
}

/* The largest |value - origin|, or NaN if one is not finite. */
INLINE double farthest_from(double origin, const double *values, ptrdiff_t count) {
    vec largest = splat(0), zero = splat(0);
    for (ptrdiff_t at = 0; at < count; at += LANES) {
        vec gap = magnitude(load_centred(values + at, count - at, origin, 1, 0));
        largest = where(less(largest, gap), gap, largest);
        zero += gap - gap;
    }
    double found = 0;
    for (int lane = 0; lane < LANES; lane++) found = found < LANE(largest, lane) ? LANE(largest, lane) : found;
    return found + total(zero);
}

/* The mean of (value - origin) factor. */
INLINE double mean_from(double origin, double factor, const double *values, ptrdiff_t count) {
    vec sum = splat(0);
    for (ptrdiff_t at = 0; at < count; at += LANES) sum += load_centred(values + at, count - at, origin, factor, 0);
    return total(sum) / (double)count;
}

static double largest_magnitude(const ff_array *values) { return farthest_from(0, values->data, values->shape[0]); }

static void rescale_values(const ff_array *values, int64_t exponent, double origin, double mean, double factor,
                           const ff_array *out) {
    double half = ldexp(1, (int)(exponent / 2)), rest = ldexp(1, (int)(exponent - exponent / 2));
    const double *from = values->data;
    double *to = out->data;
    for (ptrdiff_t at = 0, count = out->shape[0]; at < count; at++) to[at] = (from[at] * half * rest - origin - mean) * factor;
}

static void centre_pairs(const ff_array *pairs, const ff_array *sums) {
    const double *x = row(pairs, 0), *y = row(pairs, 1);
    ptrdiff_t rows = pairs->shape[1];
    double x0 = x[0] + mean_from(x[0], 1, x, rows), y0 = y[0] + mean_from(y[0], 1, y, rows);
    double su = 0, sv = 0, uu = 0, vv = 0, uv = 0;
    for (ptrdiff_t start = 0; start < rows; start += SHORT_SUM) {
        counted_sums s = {splat(0), splat(0), splat(0), splat(0), splat(0)};
        for (ptrdiff_t at = start; at < least(start + SHORT_SUM, rows); at += LANES)
            add_counted(&s, splat(1), load_centred(x + at, rows - at, x0, 1, 0),
                        load_centred(y + at, rows - at, y0, 1, 0));
        su += total(s.u), sv += total(s.v), uu += total(s.uu), vv += total(s.vv), uv += total(s.uv);
    }
    double n = (double)rows, mx = su / n, my = sv / n;
    double found[8] = {n, x0, y0, mx, my, uu - mx * su, vv - my * sv, uv - mx * sv};
    for (int field = 0; field < 8; field++) *(double *)row(sums, field) = found[field];
}

static int64_t leave_each_out(const ff_array *pairs, const ff_array *sums, const ff_array *out) {
    const double *x = row(pairs, 0), *y = row(pairs, 1);
    double s[8];
    for (int field = 0; field < 8; field++) s[field] = *(const double *)row(sums, field);
    double n = s[0], x0 = s[1], y0 = s[2], mx = s[3], my = s[4], share = 1 / (n - 1);
    int doubts = 0;
    for (ptrdiff_t at = 0; at < pairs->shape[1]; at++) {
        double u = x[at] - x0 - mx, v = y[at] - y0 - my, du = u * share, dv = v * share;
        double found[8] = {n - 1, x0, y0, mx - du, my - dv, s[5] - n * du * u, s[6] - n * dv * v, s[7] - n * du * v};
        for (int field = 0; field < 8; field++) ((double *)row(out, field))[at] = found[field];
        doubts |= (found[5] < s[5] / 64) | (found[6] < s[6] / 64);
    }
    return doubts;
}

static void tally_values(const ff_array *values, const ff_array *out) {
    ptrdiff_t count = values->shape[2];
    double n = (double)count;
    for (ptrdiff_t i = 0; i < values->shape[0]; i++)
        for (ptrdiff_t j = 0; j < values->shape[1]; j++) {
            const double *from = (const double *)((const char *)row(values, i) + j * values->strides[1]);
            double origin = from[0], scale = farthest_from(origin, from, count); /* 0 for a constant */
            scale = scale < 0x1p-1022 ? 0x1p-1022 : scale;
            double factor = 1 / scale, offset = mean_from(origin, factor, from, count);
            vec first = splat(0), second = splat(0), third = splat(0), fourth = splat(0);
            for (ptrdiff_t at = 0; at < count; at += LANES) {
                vec gap = load_centred(from + at, count - at, origin, factor, offset), square = gap * gap;
                first += gap, second += square;
                third = multiply_add(square, gap, third), fourth = multiply_add(square, square, fourth);
            }
            double found[6] = {n, origin + (offset + total(first) / n) * scale, scale,
                               total(second) / n, total(third) / n, total(fourth) / n};
            for (int field = 0; field < 6; field++)
                ((double *)((char *)row(out, field) + i * out->strides[1]))[j] = found[field];
        }
}
