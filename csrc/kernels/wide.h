/* Data with few rows and many columns. A panel is here up to PANEL_ROWS columns, each centred on
 * its own mean, in blocks of all rows by one vector. */

/* block[i] = sqrt(weight i) * (row i - mean), for `count` columns. Writes the means' two parts,
 * and the sums of magnitudes, and returns the sums of squares. */
INLINE vec centre_block(const char *from, const ff_array *x, ptrdiff_t itemsize, ptrdiff_t count,
                        const double *shares, const double *roots, ptrdiff_t heaviest,
                        double *block, double *highs, double *lows, vec *reach) {
    ptrdiff_t n = x->shape[1], step = x->strides[1], across = x->strides[2];
    vec shift = splat(0), squares = shift;
    for (ptrdiff_t i = 0; i < n; i++) {
        const char *own = from + (shares[i] > 0 ? i : heaviest) * step;
        prefetch((const void *)((uintptr_t)own + (uintptr_t)(8 * LANES * across)));
        store(block + i * LANES, across == itemsize ? load_real_first(own, itemsize, 0, count)
                                                    : load_lanes(own, itemsize, across, count));
    }
    vec origin = load(block + heaviest * LANES);
    for (ptrdiff_t i = 0; i < n; i++) shift += (load(block + i * LANES) - origin) * shares[i];
    vec high = origin + shift, low = sum_error(origin, shift, high);
    *reach = splat(0);
    for (ptrdiff_t i = 0; i < n; i++) {
        vec deviation = ((load(block + i * LANES) - high) - low) * roots[i];
        store(block + i * LANES, deviation);
        squares += deviation * deviation, *reach += magnitude(deviation);
    }
    store_first(highs, high, count);
    store_first(lows, low, count);
    return squares;
}

static int64_t wide_products(const ff_array *x, const ff_array *weights, const ff_array *mixes,
                             const ff_array *means, const ff_array *lengths, const ff_array *out,
                             const ff_array *scratch) {
    ptrdiff_t n = x->shape[1], p = x->shape[2], strips = whole_vectors(n), pitch = strips * LANES;
    double *blocks = first_cache_line(scratch), *shares = blocks + pitch * PANEL_ROWS;
    double *roots = shares + pitch, *panel = roots + pitch, *sums = panel + pitch * PANEL_COLUMN;
    unsigned outside = 0;
    panel_rows columns;
    open_rows(&columns, NULL);
    memset(blocks, 0, sizeof(double) * (size_t)(pitch * (PANEL_ROWS + 2 + PANEL_COLUMN + pitch)));
    for (ptrdiff_t member = 0; member < x->shape[0]; member++) {
        const double *given = row(weights, member);
        double weight = 0;
        ptrdiff_t heaviest = 0, k = out->shape[1];
        for (ptrdiff_t i = 0; i < n; i++) {
            weight += given[i];
            heaviest = given[i] > given[heaviest] ? i : heaviest;
        }
        for (ptrdiff_t i = 0; i < n; i++) shares[i] = given[i] / weight, roots[i] = sqrt(given[i]);
        for (ptrdiff_t c = 0; mixes && c < k; c++)
            memcpy(sums + c * pitch, inner_row(mixes, member, c), sizeof(double) * (size_t)n);
        for (ptrdiff_t first = 0; first < p; first += PANEL_ROWS) {
            ptrdiff_t count = least(PANEL_ROWS, p - first), vectors = whole_vectors(count);
            const char *start = (const char *)row(x, member) + first * x->strides[2];
            for (ptrdiff_t v = 0; v < vectors; v++) {
                ptrdiff_t at = first + v * LANES, some = p - at;
                const char *from = start + v * LANES * x->strides[2];
                double *block = blocks + v * pitch * LANES;
                double *highs = (double *)inner_row(means, member, 0) + at;
                double *lows = (double *)inner_row(means, member, 1) + at;
                vec reach, squares = x->itemsize == 4
                                         ? centre_block(from, x, 4, some, shares, roots, heaviest,
                                                        block, highs, lows, &reach)
                                         : centre_block(from, x, 8, some, shares, roots, heaviest,
                                                        block, highs, lows, &reach);
                outside |= out_of_range(reach);
                if (lengths) {
                    vec unit = only(less(splat(0), squares), 1 / root(squares));
                    store_first((double *)row(lengths, member) + at, root(squares), some);
                    for (ptrdiff_t i = 0; i < n; i++)
                        store(block + i * LANES, load(block + i * LANES) * unit);
                }
                for (ptrdiff_t s = 0; !mixes && s < strips; s++) {
                    vec tile[LANES];
                    WHOLE_LOOP for (int i = 0; i < LANES; i++)
                        tile[i] = load(block + (s * LANES + i) * LANES);
                    transpose_tile(tile);
                    WHOLE_LOOP for (int i = 0; i < LANES; i++)
                        store(panel + s * PANEL_STRIP + (v * LANES + i) * LANES, tile[i]);
                }
            }
            spans idle = no_spans(blocks);
            columns.count = count;
            if (!mixes) add_panel_products(panel, strips, &columns, sums, idle);
            for (ptrdiff_t c = 0; mixes && c < k; c += LANES) {
                memset(panel, 0, sizeof(double) * LANES * PANEL_ROWS);
                add_tiles(vectors, sums + c * pitch, 1, pitch, blocks, pitch * LANES, n, panel,
                          PANEL_ROWS, &idle);
                for (ptrdiff_t i = c; i < least(c + LANES, k); i++)
                    memcpy((double *)inner_row(out, member, i) + first,
                           panel + (i - c) * PANEL_ROWS, sizeof(double) * (size_t)count);
            }
        }
        if (!mixes) emit_matrix(sums, n, 0, row(out, member), out->strides[1]);
    }
    return !outside;
}
