// Generated from fastfit/kernels/scatter/arranging.py by csrc/translate.py. Do not edit.
// Copy rows group by group. Fetching them from where they lie misses the cache in each array.

// bytes
#define ARRANGING_AHEAD 4096

// rows, whose places stay in the cache while each column is written
#define ARRANGING_BLOCK 32

INLINE void place_rows_case(ff_array x, ff_array offsets, int64_t member, int64_t first, int64_t
        stop, int64_t *places, double *to, int64_t pitch) {
    int64_t p = x.shape[2];
    int64_t step = x.strides[1];
    if (x.strides[2] == x.itemsize) {
        for (int64_t r = first; r < (p != 0 ? stop : first); r++) {
            Pointer source = moved_mixed(row_mixed(x, member), r * step);
            double *place = to + places[r] * pitch;
            for (int64_t j = 0; j < p - LANES + 1; j += LANES) {
                prefetch_mixed(moved_mixed(source, ARRANGING_AHEAD), j);
                store(place, j, load_real(source, j));
            }
            prefetch_mixed(moved_mixed(source, ARRANGING_AHEAD), p - 1);
            for (int64_t j = p & -LANES; j < p; j++) {
                place[j] = real_at(source, j);
            }
        }
        return;
    }
    for (int64_t j = 0; j < p; j++) {
        Pointer source = column_of(x, member, j, offsets);
        for (int64_t r = first; r < stop; r++) {
            prefetch_mixed(moved_mixed(source, (r + 2 * ARRANGING_BLOCK) * step), 0);
            to[places[r] * pitch + j] = real_at(moved_mixed(source, r * step), 0);
        }
    }
}

// The same, compiled once for each of these cases.
static void place_rows(ff_array x, ff_array offsets, int64_t member, int64_t first, int64_t stop,
        int64_t *places, double *to, int64_t pitch) {
    if (x.itemsize == 8) {
        x.itemsize = 8;
        place_rows_case(x, offsets, member, first, stop, places, to, pitch);
    } else {
        x.itemsize = 4;
        place_rows_case(x, offsets, member, first, stop, places, to, pitch);
    }
}

// out[:, places[i]] = the values of x[:, i], y[:, i] and weights[:, i], side by side.
//
// x, y, offsets: as for `scatter`. weights: (b, n, 1) or (0, 0, 0). `out` is C-contiguous.
static void arrange_rows(ff_array x, ff_array y, ff_array weights, ff_array offsets, ff_array
        places, ff_array out) {
    int64_t n = x.shape[1];
    int64_t pitch = out.shape[2];
    int64_t *to_rows = (int64_t *)row(places, 0);
    for (int64_t member = 0; member < x.shape[0]; member++) {
        double *to = (double *)row(out, member);
        for (int64_t first = 0; first < n; first += ARRANGING_BLOCK) {
            int64_t stop = min_int(first + ARRANGING_BLOCK, n);
            for (int64_t r = stop; r < min_int(stop + ARRANGING_BLOCK, n); r++) {
                prefetch(to, to_rows[r] * pitch + pitch - 1);
            }
            place_rows(x, offsets, member, first, stop, to_rows, to, pitch);
            place_rows(y, ABSENT, member, first, stop, to_rows, to + x.shape[2], pitch);
            place_rows(weights, ABSENT, member, first, stop, to_rows, to + (pitch - 1), pitch);
        }
    }
}
