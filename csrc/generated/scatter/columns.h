// Generated from fastfit/kernels/scatter/columns.py by csrc/translate.py. Do not edit.
// Some rows of a fit, copied column by column, so that each lane holds one row.

// Copy up to LANES rows, `down` apart, to up to LANES columns; the last row repeats.
INLINE void turn_tile(Pointer source, int64_t down, int64_t rows, int64_t columns, double *to,
        int64_t pitch) {
    _Alignas(8 * LANES) double stack1_[SQUARE];
    double *tile = stack1_;
    UNROLLED for (int64_t i = 0; i < LANES; i++) {
        store(tile, i * LANES, load_first_real(source, min_int(i, rows - 1) * down, columns));
    }
    transpose(tile);
    // Columns past the last go to the last one's place, which is written after them.
    UNROLLED for (int64_t j = LANES - 1; j > -1; j += -1) {
        store(to, min_int(j, columns - 1) * pitch, load(tile, j * LANES));
    }
}

// The value in each lane's row. Lanes past `count` are arbitrary.
INLINE Vec load_rows(Pointer place, int64_t stride, int64_t count) {
    if (stride == 1) {
        return load_first_real(place, 0, count);
    }
    return load_lanes_real(place, address_mixed(advance_mixed(place, stride)) -
            address_mixed(place), count);
}

// Copy `count` rows of p values, with strides `down` and `across`, to columns `pitch` apart.
INLINE void load_columns_case(Pointer source, int64_t down, int64_t across, int64_t count, int64_t
        p, double *to, int64_t pitch) {
    if (across == 1 && down != 1 && p > 1) {
        for (int64_t r = 0; r < count; r += LANES) {
            Pointer start = advance_mixed(source, r * down);
            int64_t whole = r + LANES <= count ? floor_divide(p, LANES) : 0;
            for (int64_t v = 0; v < whole; v++) {
                int64_t j = v * LANES;
                turn_tile(advance_mixed(start, j), down, LANES, LANES, to + (j * pitch + r), pitch);
            }
            for (int64_t j = whole * LANES; j < p; j += LANES) {
                turn_tile(advance_mixed(start, j), down, count - r, p - j, to + (j * pitch + r),
                        pitch);
            }
        }
        return;
    }
    int64_t whole = down == 1 ? floor_divide(count, LANES) : 0;
    for (int64_t j = 0; j < p; j++) {
        Pointer start = advance_mixed(source, j * across);
        double *column = to + j * pitch;
        for (int64_t v = 0; v < whole; v++) {
            if (p == 1) {
                prefetch_mixed(start, v * LANES + 256);
            }
            store(column, v * LANES, load_real(start, v * LANES));
        }
        for (int64_t r = whole * LANES; r < count; r += LANES) {
            store(column, r, load_rows(advance_mixed(start, r * down), down, count - r));
        }
    }
}

// The same, compiled once for each of these cases.
static void load_columns(Pointer source, int64_t down, int64_t across, int64_t count, int64_t p,
        double *to, int64_t pitch) {
    if (source.itemsize == 8) {
        source.itemsize = 8;
        load_columns_case(source, down, across, count, p, to, pitch);
    } else {
        source.itemsize = 4;
        load_columns_case(source, down, across, count, p, to, pitch);
    }
}
