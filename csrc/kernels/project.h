/* Centred rows times a matrix, a block of rows at a time. */

#define PROJECT_ROWS 32

/* rows[i] = (x[member, first + i] - high) - low, for i < count. It fetches at half the pace. */
INLINE void centre_rows(const ff_array *x, ptrdiff_t itemsize, ptrdiff_t member, ptrdiff_t first,
                        ptrdiff_t count, const double *high, const double *low, double *rows,
                        spans *next) {
    ptrdiff_t p = x->shape[2], pitch = whole_vectors(p) * LANES;
    ptrdiff_t down = x->strides[1], across = x->strides[2];
    const char *from = inner_row(x, member, first);
    if (across == itemsize) {
        for (ptrdiff_t j = 0; j < p; j += LANES) {
            vec highs = load_first(high + j, p - j), lows = load_first(low + j, p - j);
            uintptr_t ahead = next->start + (uintptr_t)next->done, pace = (uintptr_t)next->pace / 2;
            next->done += count * (ptrdiff_t)pace;
            for (ptrdiff_t i = 0; i < count; i++, ahead += pace) {
                prefetch((const void *)ahead);
                store(rows + i * pitch + j,
                      (load_real_first(from + i * down, itemsize, j, p - j) - highs) - lows);
            }
        }
        return;
    }
    for (ptrdiff_t j = 0; j < p; j++) {
        const char *column = from + j * across;
        double own_high = high[j], own_low = low[j];
        for (ptrdiff_t i = 0; i < count; i += 8)
            prefetch(
                (const void *)((uintptr_t)column + (uintptr_t)((i + 2 * PROJECT_ROWS) * down)));
        for (ptrdiff_t i = 0; i < count; i++)
            rows[i * pitch + j] = (real_at(column + i * down, itemsize, 0) - own_high) - own_low;
    }
}

static int64_t project(const ff_array *x, const ff_array *centres, const ff_array *axes,
                       const ff_array *offsets, const ff_array *out, const ff_array *scratch) {
    ptrdiff_t n = x->shape[1], p = x->shape[2], k = out->shape[2], down = out->strides[1];
    ptrdiff_t pitch = whole_vectors(p) * LANES, strips = whole_vectors(k), width = strips * LANES;
    double *rows = first_cache_line(scratch), *sums = rows + PROJECT_ROWS * pitch;
    double *packed = sums + PROJECT_ROWS * width;
    unsigned broken = 0;
    memset(rows, 0, sizeof(double) * (size_t)(PROJECT_ROWS * (pitch + width) + p * width));
    for (ptrdiff_t member = 0; member < x->shape[0]; member++) {
        for (ptrdiff_t j = 0; j < p; j++)
            for (ptrdiff_t c = 0; c < k; c++)
                packed[(c / LANES * p + j) * LANES + c % LANES] =
                    *(const double *)((const char *)inner_row(axes, member, j) +
                                      c * axes->strides[2]);
        const double *high = inner_row(centres, member, 0), *low = inner_row(centres, member, 1);
        for (ptrdiff_t first = 0; first < n; first += PROJECT_ROWS) {
            ptrdiff_t count = least(PROJECT_ROWS, n - first);
            ptrdiff_t step = x->strides[2] == x->itemsize && x->strides[1] > 0 ? x->strides[1] : 0;
            spans next = paced_spans(
                (uintptr_t)row(x, member) + (uintptr_t)((first + 2 * PROJECT_ROWS) * step),
                (count * step + 1023) / 1024, 1024, NULL, 2 * LANES * step, 2 * p * strips + pitch);
            if (x->itemsize == 4)
                centre_rows(x, 4, member, first, count, high, low, rows, &next);
            else
                centre_rows(x, 8, member, first, count, high, low, rows, &next);
            for (ptrdiff_t s = 0; s < strips; s += TILE_VECTORS)
                for (ptrdiff_t i = 0; i < count; i += LANES)
                    add_tiles(least(TILE_VECTORS, strips - s), rows + i * pitch, 1, pitch,
                              packed + s * p * LANES, p * LANES, p, sums + i * width + s * LANES,
                              width, &next);
            char *to = inner_row(out, member, first);
            for (ptrdiff_t c = 0; c < k; c += LANES) {
                vec offset = load_first((const double *)row(offsets, member) + c, k - c),
                    poison = splat(0);
                for (ptrdiff_t i = 0; i < count; i++) {
                    vec value = load(sums + i * width + c);
                    poison += value - value;
                    store_first((double *)(to + i * down) + c, value + offset, k - c);
                }
                broken |= lane_bits((mask)~ordered(poison, poison));
            }
            memset(sums, 0, sizeof(double) * (size_t)(whole_vectors(count) * LANES * width));
        }
    }
    return !broken;
}
