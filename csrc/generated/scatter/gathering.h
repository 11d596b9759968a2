// Generated from fastfit/kernels/scatter/gathering.py by csrc/translate.py. Do not edit.
// Choose up to PANEL_ROWS rows and copy them into a panel, whatever their layout.

// 0, 1, 2, ... for the rows of a panel.
INLINE void count_up(int64_t *places) {
    for (int64_t r = 0; r < FF_PANEL_ROWS; r++) {
        places[r] = r;
    }
}

// Up to a multiple of 4, with rows of weight 0.
INLINE void pad_rows(int64_t count, int64_t *numbers, double *weights, double *roots) {
    for (int64_t r = count; r < ((count + 3) & -4); r++) {
        numbers[r] = numbers[0];
        weights[r] = 0.0;
        roots[r] = 0.0;
    }
}

typedef struct {
    int64_t _0;
    int64_t _1;
    int64_t _2;
    double _3;
} Tuple_int_int_int_float;

// Choose the next rows of weight above 0.
//
// Returns the position after them, their count, the place of the heaviest and their weight.
INLINE Tuple_int_int_int_float choose_rows(ff_array given, int64_t member, int64_t at, int64_t stop,
        int64_t *numbers, double *weights, double *roots) {
    _Alignas(8 * LANES) double stack1_[LANES];
    double weight = {0};
    int64_t count = 0;
    int64_t heaviest = count;
    if (given.shape[0] != 0) {
        double *source = (double *)row(given, member);
        while (at < stop && count < FF_PANEL_ROWS) {
            // integers compare sooner
            uint64_t bits = word_at((double *)moved(source, at * given.strides[1]), 0);
            numbers[count] = at;
            set_word(weights, count, bits);
            count += ((bits << 1) != 0);
            at += 1;
        }
        Vec added = splat(0.0);
        Vec most = added;
        Vec places = added;
        for (int64_t v = 0, v_end_ = whole_vectors(count); v < v_end_; v++) {
            Vec own = load_first(weights, v * LANES, count - v * LANES);
            store(roots, v * LANES, root(own));
            places = where(less(most, own), lane_numbers() + (double)(v * LANES), places);
            most = where(less(most, own), own, most);
            added += own;
        }
        double *best = stack1_;
        weight = total(added);
        store(best, 0, places);
        for (int64_t lane = 0; lane < LANES; lane++) {
            heaviest = weights[(int64_t)best[lane]] > weights[heaviest] ? (int64_t)best[lane] :
                    heaviest;
        }
    } else {
        count = min_int(stop - at, FF_PANEL_ROWS);
        for (int64_t r = 0; r < count; r++) {
            numbers[r] = at + r;
        }
        for (int64_t v = 0, v_end_ = whole_vectors(count); v < v_end_; v++) {
            store(weights, v * LANES, splat(1.0));
            store(roots, v * LANES, splat(1.0));
        }
        weight = (double)count;
        at += count;
    }
    pad_rows(count, numbers, weights, roots);
    return (Tuple_int_int_int_float){at, count, heaviest, weight};
}

INLINE Pointer column_of(ff_array x, int64_t member, int64_t j, ff_array offsets) {
    return moved_mixed(row_mixed(x, member), !is_given(offsets) ? j * x.strides[2] : ((int64_t
            *)row(offsets, j))[0]);
}

// Set the spans of `count` rows from `at` on: in one piece, or in one for each column.
INLINE void plan_spans(ff_array x, int64_t member, int64_t at, int64_t count, ff_array offsets,
        int64_t strips, int64_t *to) {
    int64_t step = x.strides[1];
    int64_t p = x.shape[2];
    int64_t apart = !is_given(offsets) ? 0 : address((int64_t *)row(offsets, 0));
    int64_t spans = (count * step + 1023) >> 10;
    int64_t gap = 1024;
    int64_t size = step;
    if (step == x.itemsize && count != 0) {
        spans = p;
        gap = x.strides[2];
        size = 8 * p;
    } else if (!(count != 0 && (0 < step && step <= 64 + 2 * p * x.itemsize) && apart == 0)) {
        spans = 0;
        size = 0;
    }
    int64_t start = address_mixed(row_mixed(x, member)) + at * step;
    int64_t blocks = (strips * (strips + 1)) >> 1;
    set_spans(to, start, spans, gap, apart, floor_divide(size + blocks - 1, blocks));
}

#define STRIP ((FF_PANEL_ROWS + 1) * LANES)

// Copy columns with any strides into the panel's columns from `first` on.
INLINE void gather_columns_case(ff_array x, int64_t member, int64_t *numbers, int64_t count, double
        *panel, int64_t first, ff_array offsets) {
    for (int64_t j = 0; j < x.shape[2]; j++) {
        Pointer source = column_of(x, member, j, offsets);
        int64_t place = first + j;
        int64_t step = x.strides[1];
        double *to = panel + (floor_divide(place, LANES) * STRIP + floor_modulo(place, LANES));
        for (int64_t quad = 0; quad < ((count + 3) >> 2); quad++) {
            int64_t r = 4 * quad;
            prefetch_mixed(moved_mixed(source, (numbers[r] + FF_PANEL_ROWS) * step), 0);
            UNROLLED for (int64_t i = 0; i < 4; i++) {
                to[(r + i) * LANES] = real_at(moved_mixed(source, numbers[r + i] * step), 0);
            }
        }
    }
}

// The same, compiled once for each of these cases.
static void gather_columns(ff_array x, int64_t member, int64_t *numbers, int64_t count, double
        *panel, int64_t first, ff_array offsets) {
    if (x.itemsize == 8) {
        x.itemsize = 8;
        gather_columns_case(x, member, numbers, count, panel, first, offsets);
    } else {
        x.itemsize = 4;
        gather_columns_case(x, member, numbers, count, panel, first, offsets);
    }
}

INLINE void copy_rows_case(ff_array x, int64_t member, int64_t *numbers, int64_t count, double
        *panel) {
    int64_t across = x.strides[2];
    int64_t last = floor_divide(x.shape[2] - 1, LANES);
    int64_t rest = x.shape[2] - last * LANES;
    for (int64_t r = 0; r < ((count + 3) & -4); r++) {
        Pointer source = moved_mixed(row_mixed(x, member), numbers[r] * x.strides[1]);
        double *to = panel + r * LANES;
        if (across == x.itemsize) {
            for (int64_t s = 0; s < last; s++) {
                store(to, s * STRIP, load_real(source, s * LANES));
            }
            store(to, last * STRIP, load_first_real(source, last * LANES, rest));
            continue;
        }
        for (int64_t s = 0; s < last; s++) {
            store(to, s * STRIP, load_lanes_real(moved_mixed(source, s * LANES * across), across,
                    LANES));
        }
        Vec tail = load_lanes_real(moved_mixed(source, last * LANES * across), across, rest);
        store(to, last * STRIP, where(first_lanes(rest), tail, splat(0.0)));
    }
}

// The same, compiled once for each of these cases.
static void copy_rows(ff_array x, int64_t member, int64_t *numbers, int64_t count, double *panel) {
    if (x.itemsize == 8) {
        x.itemsize = 8;
        copy_rows_case(x, member, numbers, count, panel);
    } else {
        x.itemsize = 4;
        copy_rows_case(x, member, numbers, count, panel);
    }
}

// Copy runs of each column, turning a square at a time.
INLINE void turn_columns_case(ff_array x, int64_t member, int64_t first, int64_t count, double
        *panel, ff_array offsets) {
    _Alignas(8 * LANES) int64_t stack1_[LANES];
    _Alignas(8 * LANES) double stack2_[SQUARE];
    int64_t p = x.shape[2];
    Pointer start = row_mixed(x, member);
    int64_t *gaps = stack1_;
    double *tile = stack2_;
    for (int64_t s = 0, s_end_ = whole_vectors(p); s < s_end_; s++) {
        for (int64_t i = 0; i < LANES; i++) {
            gaps[i] = address_mixed(column_of(x, member, min_int(s * LANES + i, p - 1), offsets)) -
                    address_mixed(start);
        }
        for (int64_t v = 0, v_end_ = whole_vectors((count + 3) & -4); v < v_end_; v++) {
            int64_t r = v * LANES;
            UNROLLED for (int64_t i = 0; i < LANES; i++) {
                store(tile, i * LANES, load_first_real(moved_mixed(start, gaps[i]), first + r, count
                        - r));
            }
            store_turned(panel + (s * STRIP + r * LANES), tile, p - s * LANES);
        }
    }
}

// The same, compiled once for each of these cases.
static void turn_columns(ff_array x, int64_t member, int64_t first, int64_t count, double *panel,
        ff_array offsets) {
    if (x.itemsize == 8) {
        x.itemsize = 8;
        turn_columns_case(x, member, first, count, panel, offsets);
    } else {
        x.itemsize = 4;
        turn_columns_case(x, member, first, count, panel, offsets);
    }
}

// Copy the rows of x into strips; the last one is filled up with zeros.
INLINE void copy_strips(ff_array x, int64_t member, int64_t *numbers, int64_t count, bool
        in_sequence, double *panel, ff_array offsets) {
    if (x.strides[1] == x.itemsize && in_sequence) {
        turn_columns(x, member, numbers[0], count, panel, offsets);
    } else if (!is_given(offsets)) {
        copy_rows(x, member, numbers, count, panel);
    } else {
        gather_columns(x, member, numbers, count, panel, 0, offsets);
    }
}

// Take the rows with a NaN out of a panel in strips. Returns the count of the others.
INLINE int64_t omit_rows(int64_t count, int64_t strips, double *panel) {
    _Alignas(8 * LANES) int64_t stack1_[FF_PANEL_ROWS];
    int64_t *missing = stack1_;
    int64_t found = 0;
    for (int64_t r = 0; r < count; r++) {
        double *own = panel + r * LANES;
        Mask whole = ordered(load(own, 0), load(own, (strips - 1) * STRIP));
        for (int64_t pair = 0; pair < ((strips - 1) >> 1); pair++) {
            int64_t s = 2 * pair + 1;
            whole &= ordered(load(own, s * STRIP), load(own, (s + 1) * STRIP));
        }
        missing[found] = r;
        found += (lane_bits(~whole) != 0);
    }
    for (int64_t s = 0; s < strips; s++) {
        double *strip = panel + s * STRIP;
        // the last row takes its place
        for (int64_t taken = 1; taken < found + 1; taken++) {
            store(strip, missing[found - taken] * LANES, load(strip, (count - taken) * LANES));
        }
        for (int64_t r = count - found; r < ((count - found + 3) & -4); r++) {
            store(strip, r * LANES, splat(0.0));
        }
    }
    return count - found;
}

// the room for each column of a panel
#define COLUMN 136
