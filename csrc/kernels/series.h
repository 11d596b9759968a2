/* One series of any stride, of floats, integers or their logarithms, converted block by block. */

#define LEAST_NORMAL 0x1p-1022

/* Within one rounding, for a normal x = 2^e (1 + f) > 0 with 1 + f within sqrt 2 of 1.
 * With s = f / (2 + f), log(1 + f) = 2 atanh s = f - s (f - s^2 P(s^2)); P is a Chebyshev fit. */
INLINE vec faithful_log(vec x, vec exponent) {
    static const double even[4] = {0.666666666666667, 0.28571428625975487, 0.18182889125261723,
                                   0.14616449685043406};
    static const double odd[3] = {0.39999999999899505, 0.2222221113479508, 0.15331721600556042};
    vec e, f = binary_parts(x, &e) - 1;
    e += exponent;
    vec s = f / (2 + f), z = s * s;
    vec p = multiply_add(z, power_series(z * z, odd, 3), power_series(z * z, even, 4));
    vec low = multiply_add(s, multiply_add(z, p, -f), e * 0x1.a39ef35793c76p-33);
    return multiply_add(e, splat(0x1.62e42feep-1), f + low);
}

/* Tell whether no value is 0 or negative. NaN and infinity stay as they are. */
INLINE int stage_logs(const double *from, ptrdiff_t count, double *to) {
    for (ptrdiff_t i = 0; i < count; i += LANES) {
        prefetch_at(from, i + AHEAD, 8);
        vec x = i + LANES <= count
                    ? load(from + i)
                    : where(first_lanes(count - i), load_first(from + i, count - i), splat(1));
        vec logs = faithful_log(x, splat(0));
        mask small = less(x, splat(LEAST_NORMAL));
        if (lane_bits(small)) {
            if (lane_bits(at_most(x, splat(0)))) return 0;
            logs = where(small, faithful_log(x * 0x1p54, splat(-54)), logs);
        }
        store(to + i, where(less(x, splat(INFINITY)), logs, x));
    }
    return 1;
}

/* int64 minus the origin, in two halves that float64 holds exactly. */
INLINE void stage_offsets(const double *from, ptrdiff_t count, double origin, int is_time, double *to) {
    for (ptrdiff_t i = 0; i < count; i += LANES) {
        prefetch_at(from, i + AHEAD, 8);
        bitvec bits = i + LANES <= count ? load_bits(from + i) : bits_of(load_first(from + i, count - i));
        vec high = from_bits((bits >> 32) ^ bits_of(splat(0x1p84 + 0x1p63))) - (0x1p84 + 0x1p63);
        vec low = from_bits((bits & UINT64_C(0xFFFFFFFF)) | bits_of(splat(0x1p52))) - 0x1p52;
        vec offsets = (high - origin) + low;
        mask least_int = equal(high, splat(-0x1p63)) & equal(low, splat(0));
        if (is_time) offsets = where(least_int, splat(NAN), offsets);
        store(to + i, offsets);
    }
}

/* Make values contiguous. Those of 4 bytes become doubles, and those of 8 keep their bits. */
INLINE void stage_few(const char *from, ptrdiff_t stride, ptrdiff_t itemsize, int is_real,
                  ptrdiff_t count, double *restrict to) {
    for (ptrdiff_t i = 0; i < count; i++, from += stride) {
        if (itemsize == 8)
            memcpy(to + i, from, 8);
        else
            to[i] = is_real ? (double)*(const float *)from : (double)*(const int32_t *)from;
    }
}

INLINE void stage_apart(const char *from, ptrdiff_t stride, ptrdiff_t itemsize, int is_real,
                      ptrdiff_t count, double *to) {
    ptrdiff_t i = 0;
    for (; i + 16 <= count; i += 16) {
        for (int k = 0; k < 16; k += stride == 4 ? 16 : 2) prefetch_at(from, i + k + AHEAD, stride);
        stage_few(from + i * stride, stride, itemsize, is_real, 16, to + i);
    }
    stage_few(from + i * stride, stride, itemsize, is_real, count - i, to + i);
}

/* A block of one variable as contiguous reals: its values, or logarithms, minus an origin. */
typedef struct {
    const void *values; /* NULL if one has no logarithm */
    ptrdiff_t size;
    double origin;
} staged_block;

static staged_block stage_block(const ff_array *array, ptrdiff_t start, ptrdiff_t count, int is_log,
                                int is_time, double *buffer) {
    const void *from = row(array, start);
    ptrdiff_t stride = array->strides[0], size = array->itemsize;
    int is_real = array->kind == FF_REAL;
    double origin = 0;
    if (is_real && !is_log && stride == size) return (staged_block){from, size, 0};
    if (size == 8 && !is_real && !is_log) { /* the first value that is not NaT, if it is long */
        ptrdiff_t i = start;
        while (i + 1 < start + count && *(const int64_t *)row(array, i) == INT64_MIN) i++;
        origin = (double)*(const int64_t *)row(array, i);
        if (fabs(origin) < 0x1p53) origin = 0;
    }
    if (size == 4 || stride != 8) {
        if (size == 8)
            stage_apart(from, stride, 8, 1, count, buffer);
        else if (stride != 4)
            stage_apart(from, stride, 4, is_real, count, buffer);
        else if (is_real)
            stage_apart(from, 4, 4, 1, count, buffer);
        else
            stage_apart(from, 4, 4, 0, count, buffer);
        from = buffer;
    }
    if (size == 8 && !is_real) stage_offsets(from, count, origin, is_time, buffer), from = buffer;
    return (staged_block){is_log && !stage_logs(from, count, buffer) ? NULL : buffer, 8, origin};
}

INLINE int has_negatives(staged_block block, ptrdiff_t count) {
    mask found = first_lanes(0);
    for (ptrdiff_t i = 0; i < count; i += LANES)
        found |= less(load_real_first(block.values, block.size, i, count - i), splat(0));
    return lane_bits(found) != 0;
}

/* Whether the spread is below 1 / sqrt(ratio) of the mean. */
INLINE int spread_is_lost(vec mean, vec squares, vec weight, double ratio) {
    return lane_bits(less(ratio * squares, mean * mean * weight)) & 1;
}

/* Whether long integers lay so far from their origin that rounding shows in their spread. */
INLINE int is_coarse(const ff_array *array, vec mean, vec squares, vec weight) {
    return array->kind != FF_REAL && fabs(LANE(mean, 0)) >= 0x1p52 && spread_is_lost(mean, squares, weight, 16);
}

static int64_t fold_series(const ff_array *x, const ff_array *y, const ff_array *weights,
                           int64_t options, const ff_array *out) {
    _Alignas(64) double buffers[3][BLOCK], table[TABLE];
    store_aim(table, (aim){splat(0), splat(0), splat(0)});
    store_sums(table, no_sums());
    line running = load_line(out, 0, 1);
    for (ptrdiff_t start = 0; start < y->shape[0]; start += BLOCK) {
        ptrdiff_t count = least(BLOCK, y->shape[0] - start);
        staged_block xs =
            stage_block(x, start, count, options & FF_LOG_X, options & FF_TIME_X, buffers[0]);
        staged_block ys =
            stage_block(y, start, count, options & FF_LOG_Y, options & FF_TIME_Y, buffers[1]);
        staged_block ws = weights ? stage_block(weights, start, count, 0, 0, buffers[2])
                                  : (staged_block){NULL, 0, 0};
        if (!xs.values || !ys.values || ws.origin != 0) return 0;
        pair_run in = {xs.values, ys.values, ws.values, xs.size, ys.size, ws.size};
        line block = running;
        unsigned pending = 1;
        /* The tilt of the block before stays in the table, so a tight fit needs one pass. */
        for (int pass = 0; pending && pass < MOST_PASSES; pass++) {
            sum_run(&in, options & FF_SKIP_NAN, 0, count, !pass, table);
            block = settle(table, &pending);
        }
        if (isnan(LANE(block.tilt, 0)) || (weights && has_negatives(ws, count)) ||
            is_coarse(x, block.x, block.sxx, block.weight) ||
            is_coarse(y, block.y, line_syy(block), block.weight))
            return 0;
        vec mean_x = block.x + xs.origin, mean_y = block.y + ys.origin;
        block.x_low += sum_error(block.x, splat(xs.origin), mean_x), block.x = mean_x;
        block.y_low += sum_error(block.y, splat(ys.origin), mean_y), block.y = mean_y;
        if (LANE(block.count, 0) > 0) running = joined_line(running, block);
    }
    if (lane_bits(is_suspect(running)) ||
        (options & FF_LOG_X && spread_is_lost(running.x, running.sxx, running.weight, 0x1p32)) ||
        (options & FF_LOG_Y && spread_is_lost(running.y, line_syy(running), running.weight, 0x1p32)))
        return 0;
    store_line(out, 0, 1, running);
    return 1;
}
