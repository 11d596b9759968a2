// Generated from fastfit/kernels/scatter/short.py by csrc/translate.py. Do not edit.
// Many short, narrow members, one per vector lane: each alone would leave most lanes empty.

// As `scatter` gives the products of one group of n > 0 rows, into C-contiguous arrays.
INLINE int64_t scatter_per_lane_case(ff_array x, ff_array means, ff_array matrices, ff_array
        scratch) {
    int64_t members = x.shape[0];
    int64_t n = x.shape[1];
    int64_t p = x.shape[2];
    int64_t step = x.strides[0];
    double *columns = first_cache_line(scratch);
    int64_t outside = 0;
    for (int64_t first = 0; first < members; first += LANES) {
        for (int64_t j = 0; j < p; j++) {
            Pointer source = moved_mixed(row_mixed(x, first), j * x.strides[2]);
            double *own = columns + j * n * LANES;
            Pointer ahead = moved_mixed(row_mixed(x, first), LANES * (step + 8 * j * n));
            Vec origin = load_lanes_real(source, step, members - first);
            Vec added = splat(0.0);
            Vec reach = splat(0.0);
            for (int64_t r = 0; r < n; r++) {
                Vec value = load_lanes_real(moved_mixed(source, r * x.strides[1]), step, members -
                        first);
                prefetch_mixed(moved_mixed(ahead, 8 * LANES * r), 0);
                store(own, r * LANES, value);
                added += (value - origin);
            }
            Vec high = origin + added / (double)n;
            Vec low = sum_error(origin, added / (double)n, origin + added / (double)n);
            for (int64_t r = 0; r < n; r++) {
                Vec deviation = load(own, r * LANES) - high - low;
                store(own, r * LANES, deviation);
                reach += magnitude(deviation);
            }
            outside |= out_of_range(reach);
            to_members(means, first, j, high);
            to_members(means, first, p + j, low);
            for (int64_t i = 0; i < j + 1; i++) {
                Vec product = lanewise_dot(columns + i * n * LANES, own, n);
                to_members(matrices, first, i * p + j, product);
                if (i < j) {
                    to_members(matrices, first, j * p + i, product);
                }
            }
        }
    }
    return (int64_t)(outside == 0);
}

// The same, compiled once for each of these cases.
static int64_t scatter_per_lane(ff_array x, ff_array means, ff_array matrices, ff_array scratch) {
    if (x.itemsize == 8) {
        x.itemsize = 8;
        return scatter_per_lane_case(x, means, matrices, scratch);
    } else {
        x.itemsize = 4;
        return scatter_per_lane_case(x, means, matrices, scratch);
    }
}
