/* Many short, narrow members, one per vector lane: each alone would leave most lanes empty. */

static int64_t scatter_short(const ff_array *x, const ff_array *means, const ff_array *matrices,
                             const ff_array *scratch) {
    ptrdiff_t n = x->shape[1], p = x->shape[2], size = n * LANES;
    double *columns = first_cache_line(scratch);
    unsigned outside = 0;
    for (ptrdiff_t first = 0; first < x->shape[0]; first += LANES) {
        ptrdiff_t step = x->strides[0], some = least(LANES, x->shape[0] - first);
        for (ptrdiff_t j = 0; j < p; j++) {
            const char *from = (const char *)row(x, first) + j * x->strides[2];
            uintptr_t ahead = (uintptr_t)row(x, first) + (uintptr_t)(LANES * (step + 8 * j * n));
            double *own = columns + j * size;
            vec origin = load_lanes(from, x->itemsize, step, some), sum = splat(0), reach = sum;
            for (ptrdiff_t r = 0; r < n; r++) {
                vec value = x->itemsize == 4 ? load_lanes(from + r * x->strides[1], 4, step, some)
                                             : load_lanes(from + r * x->strides[1], 8, step, some);
                prefetch((const void *)(ahead + (uintptr_t)(8 * LANES * r)));
                store(own + r * LANES, value);
                sum += value - origin;
            }
            vec shift = sum / (double)n, high = origin + shift,
                low = sum_error(origin, shift, high);
            for (ptrdiff_t at = 0; at < size; at += LANES) {
                vec deviation = (load(own + at) - high) - low;
                store(own + at, deviation);
                reach += magnitude(deviation);
            }
            outside |= out_of_range(reach);
            to_members(means, first, j, high);
            to_members(means, first, p + j, low);
            for (ptrdiff_t i = 0; i <= j; i++) {
                vec product = lanewise_dot(columns + i * size, own, n);
                to_members(matrices, first, i * p + j, product);
                if (i < j) to_members(matrices, first, j * p + i, product);
            }
        }
    }
    return !outside;
}
