// Generated from fastfit/kernels/linalg/projection.py by csrc/translate.py. Do not edit.
// Centred rows times a matrix, a block of rows at a time.

// rows[i] = (the row of x that is i after `start` - high) - low, for i < count.
INLINE void centre_rows_case(ff_array x, Pointer start, int64_t count, double *high, double *low,
        double *rows, int64_t *spans) {
    int64_t p = x.shape[2];
    int64_t down = x.strides[1];
    int64_t across = x.strides[2];
    int64_t pitch = whole_vectors(p) * LANES;
    if (across == x.itemsize) {
        for (int64_t j = 0; j < p; j += LANES) {
            Vec highs = load_first(high, j, p - j);
            Vec lows = load_first(low, j, p - j);
            uint8_t *ahead = bytes_at(spans[START] + spans[DONE]);
            int64_t pace = spans[PACE] >> 1;
            spans[DONE] += count * pace;
            for (int64_t i = 0; i < count; i++) {
                prefetch(ahead, i * pace);
                Vec values = load_first_real(moved_mixed(start, i * down), j, p - j);
                store(rows, i * pitch + j, values - highs - lows);
            }
        }
        return;
    }
    for (int64_t j = 0; j < p; j++) {
        Pointer column = moved_mixed(start, j * across);
        double own_high = high[j];
        double own_low = low[j];
        for (int64_t i = 0; i < count; i += 8) {
            prefetch_mixed(moved_mixed(column, (i + 2 * FF_PROJECT_ROWS) * down), 0);
        }
        for (int64_t i = 0; i < count; i++) {
            rows[i * pitch + j] = real_at(moved_mixed(column, i * down), 0) - own_high - own_low;
        }
    }
}

// The same, compiled once for each of these cases.
static void centre_rows(ff_array x, Pointer start, int64_t count, double *high, double *low, double
        *rows, int64_t *spans) {
    if (start.itemsize == 8) {
        start.itemsize = 8;
        centre_rows_case(x, start, count, high, low, rows, spans);
    } else {
        start.itemsize = 4;
        centre_rows_case(x, start, count, high, low, rows, spans);
    }
}

// out = ((x - high) - low) @ axes + offsets. Returns 1 if the product is finite, else 0.
//
// x: real (b, n, p) and axes: (b, p, k), both with free strides.
// centres: (b, 2, p), the high and low parts. offsets: (b, k). out: (b, n, k).
static int64_t projection_project(ff_array x, ff_array centres, ff_array axes, ff_array offsets,
        ff_array out, ff_array scratch) {
    _Alignas(8 * LANES) int64_t stack1_[SPAN_FIELDS];
    int64_t n = x.shape[1];
    int64_t p = x.shape[2];
    int64_t k = out.shape[2];
    int64_t pitch = whole_vectors(p) * LANES;
    int64_t strips = whole_vectors(k);
    double *rows = first_cache_line(scratch);
    int64_t width = strips * LANES;
    int64_t broken = 0;
    double *sums = rows + FF_PROJECT_ROWS * pitch;
    double *packed = rows + FF_PROJECT_ROWS * (pitch + width);
    clear(rows, floor_divide(FF_PROJECT_ROWS * (pitch + width) + p * width, LANES));
    int64_t *spans = stack1_;
    for (int64_t member = 0; member < x.shape[0]; member++) {
        for (int64_t j = 0; j < p; j++) {
            for (int64_t c = 0; c < k; c++) {
                packed[(floor_divide(c, LANES) * p + j) * LANES + floor_modulo(c, LANES)] =
                        AT3(double, axes, member, j, c);
            }
        }
        double *high = (double *)row(centres, member);
        double *low = (double *)moved(high, centres.strides[1]);
        for (int64_t first = 0; first < n; first += FF_PROJECT_ROWS) {
            int64_t count = min_int(FF_PROJECT_ROWS, n - first);
            Pointer start = moved_mixed(row_mixed(x, member), first * x.strides[1]);
            int64_t step = x.strides[2] == x.itemsize ? max_int(x.strides[1], 0) : 0;
            int64_t ahead = address_mixed(start) + 2 * FF_PROJECT_ROWS * step;
            int64_t runs = (count * step + 1023) >> 10;
            set_spans(spans, ahead, runs, 1024, 0, -floor_divide(-2 * LANES * step, max_int(2 * p *
                    strips + pitch, 1)));
            centre_rows(x, start, count, high, low, rows, spans);
            for (int64_t s = 0; s < strips; s += TILE_VECTORS) {
                for (int64_t i = 0; i < count; i += LANES) {
                    double *left = rows + i * pitch;
                    double *right = packed + s * p * LANES;
                    int64_t some = min_int(TILE_VECTORS, strips - s);
                    double *into = sums + (i * width + s * LANES);
                    add_tiles(some, left, 1, pitch, right, p * LANES, p, into, width, spans);
                }
            }
            double *to = (double *)moved((double *)row(out, member), first * out.strides[1]);
            for (int64_t c = 0; c < k; c += LANES) {
                Vec offset = load_first((double *)row(offsets, member), c, k - c);
                Vec poison = splat(0.0);
                for (int64_t i = 0; i < count; i++) {
                    Vec value = load(sums, i * width + c);
                    poison += (value - value);
                    store_first((double *)moved(to, i * out.strides[1]), c, value + offset, k - c);
                }
                broken |= lane_bits(unequal(poison, poison));
            }
            clear(sums, whole_vectors(count) * width);
        }
    }
    return (int64_t)(broken == 0);
}
