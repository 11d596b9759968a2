/* Centred rows times a matrix, LANES rows at a time. */

/* rows[i] = (x[member, first + i] - high) - low, for i < count. */
INLINE void centre_rows(const ff_array *x, ptrdiff_t itemsize, ptrdiff_t member, ptrdiff_t first,
                        ptrdiff_t count, const double *high, const double *low, double *rows) {
    ptrdiff_t p = x->shape[2], pitch = whole_vectors(p) * LANES;
    ptrdiff_t down = x->strides[1], across = x->strides[2];
    const char *from = inner_row(x, member, first);
    if (across == itemsize) {
        for (ptrdiff_t j = 0; j < p; j += LANES) {
            vec highs = load_first(high + j, p - j), lows = load_first(low + j, p - j);
            for (ptrdiff_t i = 0; i < count; i++)
                store(rows + i * pitch + j,
                      (load_real_first(from + i * down, itemsize, j, p - j) - highs) - lows);
        }
        return;
    }
    for (ptrdiff_t j = 0; j < p; j++) {
        prefetch((const void *)((uintptr_t)from + (uintptr_t)(j * across + 32 * down)));
        for (ptrdiff_t i = 0; i < count; i++)
            rows[i * pitch + j] = (real_at(from + i * down + j * across, itemsize, 0) - high[j]) - low[j];
    }
}

static int64_t project(const ff_array *x, const ff_array *centres, const ff_array *axes,
                       const ff_array *out, const ff_array *scratch) {
    ptrdiff_t n = x->shape[1], p = x->shape[2], k = out->shape[2];
    ptrdiff_t pitch = whole_vectors(p) * LANES, strips = whole_vectors(k);
    double *rows = first_cache_line(scratch), *sums = rows + LANES * pitch;
    double *packed = sums + LANES * strips * LANES;
    vec poison = splat(0);
    memset(rows, 0, sizeof(double) * (size_t)(LANES * (pitch + strips * (LANES + p))));
    for (ptrdiff_t member = 0; member < x->shape[0]; member++) {
        for (ptrdiff_t j = 0; j < p; j++)
            for (ptrdiff_t c = 0; c < k; c++)
                packed[(c / LANES * p + j) * LANES + c % LANES] =
                    *(const double *)((const char *)inner_row(axes, member, j) + c * axes->strides[2]);
        const double *high = inner_row(centres, member, 0), *low = inner_row(centres, member, 1);
        for (ptrdiff_t first = 0; first < n; first += LANES) {
            ptrdiff_t count = least(LANES, n - first);
            if (x->itemsize == 4)
                centre_rows(x, 4, member, first, count, high, low, rows);
            else
                centre_rows(x, 8, member, first, count, high, low, rows);
            uintptr_t ahead = (uintptr_t)row(x, member) + (uintptr_t)((first + 16) * x->strides[1]);
            add_tiles(strips, rows, 1, pitch, packed, p * LANES, p, sums, strips * LANES, ahead);
            for (ptrdiff_t i = 0; i < LANES; i++)
                for (ptrdiff_t c = 0; c < k; c += LANES) {
                    vec value = load(sums + i * strips * LANES + c);
                    store(sums + i * strips * LANES + c, splat(0));
                    if (i >= count) continue;
                    poison += value - value;
                    store_first((double *)inner_row(out, member, first + i) + c, value, k - c);
                }
        }
    }
    return total(poison) == 0;
}
