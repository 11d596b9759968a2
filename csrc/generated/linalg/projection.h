// Generated from fastfit/kernels/linalg/projection.py by csrc/translate.py. Do not edit.
// Centred rows times a matrix: one for a block of rows, or each row's own.

// rows[i * pitch + j] = (x[i, j] - high[j]) - low[j], for `count` rows from `start` on.
INLINE void centre_columns_case(ff_array x, Pointer start, int64_t count, double *high, double *low,
        double *rows, int64_t pitch) {
    int64_t down = x.strides[1];
    for (int64_t j = 0; j < x.shape[2]; j++) {
        Pointer column = moved_mixed(start, j * x.strides[2]);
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
static void centre_columns(ff_array x, Pointer start, int64_t count, double *high, double *low,
        double *rows, int64_t pitch) {
    if (start.itemsize == 8) {
        start.itemsize = 8;
        centre_columns_case(x, start, count, high, low, rows, pitch);
    } else {
        start.itemsize = 4;
        centre_columns_case(x, start, count, high, low, rows, pitch);
    }
}

// The same for contiguous rows, by whole vectors.
INLINE void centre_rows_case(ff_array x, Pointer start, int64_t count, double *high, double *low,
        double *rows, int64_t pitch, int64_t *spans) {
    int64_t p = x.shape[2];
    int64_t down = x.strides[1];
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
}

// The same, compiled once for each of these cases.
static void centre_rows(ff_array x, Pointer start, int64_t count, double *high, double *low, double
        *rows, int64_t pitch, int64_t *spans) {
    if (start.itemsize == 8) {
        start.itemsize = 8;
        centre_rows_case(x, start, count, high, low, rows, pitch, spans);
    } else {
        start.itemsize = 4;
        centre_rows_case(x, start, count, high, low, rows, pitch, spans);
    }
}

// out = ((rows - high) - low) @ axes + offsets. Returns 1 if the product is finite, else 0.
//
// x, y: (b, n, p - q) and (b, n, q), the columns, and axes: (b, p, k), all with free strides.
// centres: (b, 2, p), the high and low parts. offsets: (b, k). out: (b, n, k).
static int64_t projection_project(ff_array x, ff_array y, ff_array centres, ff_array axes, ff_array
        offsets, ff_array out, ff_array scratch) {
    _Alignas(8 * LANES) int64_t stack1_[SPAN_FIELDS];
    int64_t n = x.shape[1];
    int64_t own = x.shape[2];
    int64_t p = axes.shape[1];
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
            if (x.strides[2] == x.itemsize) {
                centre_rows(x, start, count, high, low, rows, pitch, spans);
            } else {
                centre_columns(x, start, count, high, low, rows, pitch);
            }
            centre_columns(y, MIXED(inner_row(y, member, first), FF_REAL), count, high + own, low +
                    own, rows + own, pitch);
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

// ((x[member, i] - high) - low) @ an axis whose values lie `step` bytes apart.
INLINE double dot(ff_array x, int64_t member, int64_t i, double *high, double *low, double *axis,
        int64_t step) {
    Pointer values = moved_mixed(row_mixed(x, member), i * x.strides[1]);
    double score = 0.0;
    for (int64_t j = 0; j < x.shape[2]; j++) {
        double gap = real_at(moved_mixed(values, j * x.strides[2]), 0) - high[j] - low[j];
        score += gap * ((double *)moved(axis, j * step))[0];
    }
    return score;
}

// `project` with g maps for each member, along their axis 1, of which row i takes places[i].
//
// A negative place counts as 0.
INLINE int64_t project_groups_case(ff_array x, ff_array y, ff_array places, ff_array centres,
        ff_array axes, ff_array offsets, ff_array out) {
    int64_t own = x.shape[2];
    int64_t step = axes.strides[2];
    double poison = 0.0;
    for (int64_t member = 0; member < x.shape[0]; member++) {
        for (int64_t c = 0; c < out.shape[2]; c++) {
            for (int64_t i = 0; i < x.shape[1]; i++) {
                int64_t g = max_int((int64_t)AT1(int32_t, places, i), 0);
                double *high = inner_row(centres, member, g);
                double *low = (double *)moved(high, centres.strides[2]);
                double *axis = (double *)moved(inner_row(axes, member, g), c * axes.strides[3]);
                double score = dot(x, member, i, high, low, axis, step);
                high = high + own;
                low = low + own;
                axis = (double *)moved(axis, own * step);
                score += dot(y, member, i, high, low, axis, step);
                poison += (score - score);
                inner_row(out, member, i)[c] = score + inner_row(offsets, member, g)[c];
            }
        }
    }
    return (int64_t)(poison == 0.0);
}

// The same, compiled once for each of these cases.
static int64_t project_groups(ff_array x, ff_array y, ff_array places, ff_array centres, ff_array
        axes, ff_array offsets, ff_array out) {
    if (x.itemsize == 8) {
        x.itemsize = 8;
        return project_groups_case(x, y, places, centres, axes, offsets, out);
    } else {
        x.itemsize = 4;
        return project_groups_case(x, y, places, centres, axes, offsets, out);
    }
}
