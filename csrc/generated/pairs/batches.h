// Generated from fastfit/kernels/pairs/batches.py by csrc/translate.py. Do not edit.
// Pairs to lines, for series that lie along rows or across rows.
//
// A pair is skipped if its weight is 0 or, with `skip_nan`, if x, y or the weight is NaN; otherwise
// NaN or infinity makes the series' RAW_SLOPE and RSS NaN.

// pairs between a prefetch and its use
#define BATCHES_AHEAD 512

// Contiguous values. Without weights, w is any of the others.
typedef struct {
    Pointer x;
    Pointer y;
    Pointer w;
    bool weighted;
    bool skip_nan;
} Pairs;

INLINE Sums with_vector(Sums s, Shift shift, Pairs pairs, int64_t i) {
    Pointer x = pairs.x;
    Pointer y = pairs.y;
    Pointer w = pairs.w;
    bool weighted = pairs.weighted;
    bool skip_nan = pairs.skip_nan;
    prefetch_mixed(x, i + BATCHES_AHEAD);
    prefetch_mixed(y, i + BATCHES_AHEAD);
    if (weighted) {
        prefetch_mixed(w, i + BATCHES_AHEAD);
    }
    Vec xs = load_real(x, i);
    Vec ys = load_real(y, i);
    Vec ws = load_real(w, i);
    Mask kept = kept_lanes(first_lanes(LANES), xs, ys, ws, weighted, skip_nan);
    return with_pairs(s, shift, kept, xs, ys, ws, weighted);
}

// Sum the pairs start..stop into lane 0 of a table; if `choosing`, around the first kept.
INLINE void sum_run(Pairs pairs, int64_t start, int64_t stop, bool choosing, double *table) {
    Pointer x = pairs.x;
    Pointer y = pairs.y;
    Pointer w = pairs.w;
    bool weighted = pairs.weighted;
    bool skip_nan = pairs.skip_nan;
    while (choosing && start < stop) {
        double x0 = real_at(x, start);
        double y0 = real_at(y, start);
        if (is_kept(x0, y0, weighted ? real_at(w, start) : 1.0, skip_nan)) {
            table[FF_SHIFT_X * LANES] = x0;
            table[FF_SHIFT_Y * LANES] = y0;
            break;
        }
        start += 1;
    }
    Vec shift_x = splat(table[FF_SHIFT_X * LANES]);
    Vec shift_y = splat(table[FF_SHIFT_Y * LANES]);
    Shift shift = (Shift){shift_x, shift_y, splat(table[FF_SHIFT_SLOPE * LANES])};
    Sums s = no_sums();
    Sums t = s;
    int64_t i = start;
    if (weighted || skip_nan) {
        while (i + LANES <= stop) {
            s = with_vector(s, shift, pairs, i);
            i += LANES;
        }
    } else {
        // an addition waits for the one before, so two take turns
        while (i + 2 * LANES <= stop) {
            s = with_vector(s, shift, pairs, i);
            t = with_vector(t, shift, pairs, i + LANES);
            i += 2 * LANES;
        }
    }
    while (i < stop) {
        int64_t rest = stop - i;
        Vec xs = load_first_real(x, i, rest);
        Vec ys = load_first_real(y, i, rest);
        Vec ws = load_first_real(w, i, rest);
        Mask kept = kept_lanes(first_lanes(rest), xs, ys, ws, weighted, skip_nan);
        s = with_pairs(s, shift, kept, xs, ys, ws, weighted);
        i += LANES;
    }
    table[FF_SUM_1 * LANES] = weighted || skip_nan ? total(s.pairs) : (double)(stop - start);
    table[FF_SUM_W * LANES] = weighted ? total(s.w) : 0.0;
    table[FF_SUM_U * LANES] = total(s.u + t.u);
    table[FF_SUM_V * LANES] = total(s.v + t.v);
    table[FF_SUM_UU * LANES] = total(s.uu + t.uu);
    table[FF_SUM_UV * LANES] = total(s.uv + t.uv);
    table[FF_SUM_VV * LANES] = total(s.vv + t.vv);
}

// Column i of the LANES rows from `first` on.
INLINE Vec load_down(ff_array array, int64_t first, int64_t i) {
    prefetch_mixed(row_mixed(array, first + 16 * LANES + (i & (LANES - 1))), 0);
    return load_lanes_real(advance_mixed(row_mixed(array, first), i), array.strides[0], LANES);
}

// Sum LANES whole rows without weights into a table.
INLINE void sum_short_rows_case(ff_array x, ff_array y, bool skip_nan, int64_t first, double *table)
        {
    Shift shift = load_shift(table);
    Sums s = no_sums();
    for (int64_t i = 0; i < y.shape[1]; i++) {
        Vec xs = load_down(x, first, i);
        Vec ys = load_down(y, first, i);
        if (i == 0 || skip_nan) {
            shift = shifted_if_empty(shift, s, xs, ys);
        }
        Mask kept = kept_lanes(first_lanes(LANES), xs, ys, xs, false, skip_nan);
        s = with_pairs(s, shift, kept, xs, ys, xs, false);
    }
    store_shift(table, shift);
    store_sums(table, s);
}

// The same, compiled once for each of these cases.
static void sum_short_rows(ff_array x, ff_array y, bool skip_nan, int64_t first, double *table) {
    if (x.itemsize == 8 && y.itemsize == 8) {
        x.itemsize = 8;
        y.itemsize = 8;
        sum_short_rows_case(x, y, skip_nan, first, table);
    } else if (x.itemsize == 4 && y.itemsize == 4) {
        x.itemsize = 4;
        y.itemsize = 4;
        sum_short_rows_case(x, y, skip_nan, first, table);
    } else {
        sum_short_rows_case(x, y, skip_nan, first, table);
    }
}

// Sum a part of each pending row, from `first` on, into its lane of a table.
INLINE void sum_long_rows_case(ff_array x, ff_array y, ff_array w, bool weighted, bool skip_nan,
        int64_t first, int64_t pending, Tuple_int_x2 part, bool choosing, double *table) {
    for (int64_t lane = 0; lane < LANES; lane++) {
        if (((pending >> lane) & 1) != 0) {
            int64_t at = first + lane;
            Pairs pairs = (Pairs){row_mixed(x, at), row_mixed(y, at), row_mixed(w, at), weighted,
                    skip_nan};
            sum_run(pairs, part._0, part._1, choosing, table + lane);
        }
    }
}

// The same, compiled once for each of these cases.
static void sum_long_rows(ff_array x, ff_array y, ff_array w, bool weighted, bool skip_nan, int64_t
        first, int64_t pending, Tuple_int_x2 part, bool choosing, double *table) {
    if (x.itemsize == 8 && y.itemsize == 8 && weighted == false && skip_nan == false) {
        x.itemsize = 8;
        y.itemsize = 8;
        weighted = false;
        skip_nan = false;
        sum_long_rows_case(x, y, w, weighted, skip_nan, first, pending, part, choosing, table);
    } else if (x.itemsize == 8 && y.itemsize == 8 && weighted == false && skip_nan == true) {
        x.itemsize = 8;
        y.itemsize = 8;
        weighted = false;
        skip_nan = true;
        sum_long_rows_case(x, y, w, weighted, skip_nan, first, pending, part, choosing, table);
    } else if (x.itemsize == 8 && y.itemsize == 8 && weighted == true && skip_nan == false) {
        x.itemsize = 8;
        y.itemsize = 8;
        weighted = true;
        skip_nan = false;
        sum_long_rows_case(x, y, w, weighted, skip_nan, first, pending, part, choosing, table);
    } else if (x.itemsize == 8 && y.itemsize == 8 && weighted == true && skip_nan == true) {
        x.itemsize = 8;
        y.itemsize = 8;
        weighted = true;
        skip_nan = true;
        sum_long_rows_case(x, y, w, weighted, skip_nan, first, pending, part, choosing, table);
    } else if (x.itemsize == 4 && y.itemsize == 4 && weighted == false && skip_nan == false) {
        x.itemsize = 4;
        y.itemsize = 4;
        weighted = false;
        skip_nan = false;
        sum_long_rows_case(x, y, w, weighted, skip_nan, first, pending, part, choosing, table);
    } else if (x.itemsize == 4 && y.itemsize == 4 && weighted == false && skip_nan == true) {
        x.itemsize = 4;
        y.itemsize = 4;
        weighted = false;
        skip_nan = true;
        sum_long_rows_case(x, y, w, weighted, skip_nan, first, pending, part, choosing, table);
    } else if (x.itemsize == 4 && y.itemsize == 4 && weighted == true && skip_nan == false) {
        x.itemsize = 4;
        y.itemsize = 4;
        weighted = true;
        skip_nan = false;
        sum_long_rows_case(x, y, w, weighted, skip_nan, first, pending, part, choosing, table);
    } else if (x.itemsize == 4 && y.itemsize == 4 && weighted == true && skip_nan == true) {
        x.itemsize = 4;
        y.itemsize = 4;
        weighted = true;
        skip_nan = true;
        sum_long_rows_case(x, y, w, weighted, skip_nan, first, pending, part, choosing, table);
    } else if (weighted == false && skip_nan == false) {
        weighted = false;
        skip_nan = false;
        sum_long_rows_case(x, y, w, weighted, skip_nan, first, pending, part, choosing, table);
    } else if (weighted == false && skip_nan == true) {
        weighted = false;
        skip_nan = true;
        sum_long_rows_case(x, y, w, weighted, skip_nan, first, pending, part, choosing, table);
    } else if (weighted == true && skip_nan == false) {
        weighted = true;
        skip_nan = false;
        sum_long_rows_case(x, y, w, weighted, skip_nan, first, pending, part, choosing, table);
    } else {
        weighted = true;
        skip_nan = true;
        sum_long_rows_case(x, y, w, weighted, skip_nan, first, pending, part, choosing, table);
    }
}

INLINE void sum_long_run_case(Pairs pairs, int64_t start, int64_t stop, bool choosing, double
        *table) {
    sum_run(pairs, start, stop, choosing, table);
}

// The same, compiled once for each of these cases.
static void sum_long_run(Pairs pairs, int64_t start, int64_t stop, bool choosing, double *table) {
    if (pairs.x.itemsize == 8 && pairs.y.itemsize == 8 && pairs.weighted == false && pairs.skip_nan
            == false) {
        pairs.x.itemsize = 8;
        pairs.y.itemsize = 8;
        pairs.weighted = false;
        pairs.skip_nan = false;
        sum_long_run_case(pairs, start, stop, choosing, table);
    } else if (pairs.x.itemsize == 8 && pairs.y.itemsize == 8 && pairs.weighted == false &&
            pairs.skip_nan == true) {
        pairs.x.itemsize = 8;
        pairs.y.itemsize = 8;
        pairs.weighted = false;
        pairs.skip_nan = true;
        sum_long_run_case(pairs, start, stop, choosing, table);
    } else if (pairs.x.itemsize == 8 && pairs.y.itemsize == 8 && pairs.weighted == true &&
            pairs.skip_nan == false) {
        pairs.x.itemsize = 8;
        pairs.y.itemsize = 8;
        pairs.weighted = true;
        pairs.skip_nan = false;
        sum_long_run_case(pairs, start, stop, choosing, table);
    } else if (pairs.x.itemsize == 8 && pairs.y.itemsize == 8 && pairs.weighted == true &&
            pairs.skip_nan == true) {
        pairs.x.itemsize = 8;
        pairs.y.itemsize = 8;
        pairs.weighted = true;
        pairs.skip_nan = true;
        sum_long_run_case(pairs, start, stop, choosing, table);
    } else if (pairs.x.itemsize == 4 && pairs.y.itemsize == 4 && pairs.weighted == false &&
            pairs.skip_nan == false) {
        pairs.x.itemsize = 4;
        pairs.y.itemsize = 4;
        pairs.weighted = false;
        pairs.skip_nan = false;
        sum_long_run_case(pairs, start, stop, choosing, table);
    } else if (pairs.x.itemsize == 4 && pairs.y.itemsize == 4 && pairs.weighted == false &&
            pairs.skip_nan == true) {
        pairs.x.itemsize = 4;
        pairs.y.itemsize = 4;
        pairs.weighted = false;
        pairs.skip_nan = true;
        sum_long_run_case(pairs, start, stop, choosing, table);
    } else if (pairs.x.itemsize == 4 && pairs.y.itemsize == 4 && pairs.weighted == true &&
            pairs.skip_nan == false) {
        pairs.x.itemsize = 4;
        pairs.y.itemsize = 4;
        pairs.weighted = true;
        pairs.skip_nan = false;
        sum_long_run_case(pairs, start, stop, choosing, table);
    } else if (pairs.x.itemsize == 4 && pairs.y.itemsize == 4 && pairs.weighted == true &&
            pairs.skip_nan == true) {
        pairs.x.itemsize = 4;
        pairs.y.itemsize = 4;
        pairs.weighted = true;
        pairs.skip_nan = true;
        sum_long_run_case(pairs, start, stop, choosing, table);
    } else if (pairs.weighted == false && pairs.skip_nan == false) {
        pairs.weighted = false;
        pairs.skip_nan = false;
        sum_long_run_case(pairs, start, stop, choosing, table);
    } else if (pairs.weighted == false && pairs.skip_nan == true) {
        pairs.weighted = false;
        pairs.skip_nan = true;
        sum_long_run_case(pairs, start, stop, choosing, table);
    } else if (pairs.weighted == true && pairs.skip_nan == false) {
        pairs.weighted = true;
        pairs.skip_nan = false;
        sum_long_run_case(pairs, start, stop, choosing, table);
    } else {
        pairs.weighted = true;
        pairs.skip_nan = true;
        sum_long_run_case(pairs, start, stop, choosing, table);
    }
}

// pairs summed at a time: few roundings, and still in cache for a second pass
#define BATCHES_BLOCK 2048

// shorter rows take a lane each: totals would cost more than sums
#define SHORT_SERIES 12

// Merge the pairs into `lines` and give the status. Inputs are real, (series, pairs).
static int64_t fold_along(ff_array x, ff_array y, ff_array weights, bool skip_nan, ff_array lines) {
    _Alignas(8 * LANES) double stack1_[TABLE];
    int64_t series = y.shape[0];
    int64_t pairs = y.shape[1];
    ff_array w = either(weights, x);
    bool weighted = is_given(weights);
    double *table = stack1_;
    int64_t status = 0;
    for (int64_t first = 0; first < series; first += LANES) {
        int64_t count = min_int(LANES, series - first);
        Line block = load_line(lines, first, count);
        Line running = block;
        for (int64_t start = 0; start < pairs; start += BATCHES_BLOCK) {
            Tuple_int_x2 rows = (Tuple_int_x2){start, min_int(start + BATCHES_BLOCK, pairs)};
            clear(table, FF_SUM_FIELDS);
            int64_t pending = shift_left(1, count) - 1;
            int64_t passes = 0;
            while (pending != 0 && passes < FF_MOST_PASSES) {
                if (passes == 0 && pairs < SHORT_SERIES && count == LANES && !weighted) {
                    sum_short_rows(x, y, skip_nan, first, table);
                } else {
                    sum_long_rows(x, y, w, weighted, skip_nan, first, pending, rows, passes == 0,
                            table);
                }
                Tuple_Line_int t1_ = sums_finalize(table);
                block = t1_._0;
                pending = t1_._1;
                passes += 1;
            }
            running = joined_line(running, block);
        }
        status |= store_line(lines, first, count, running);
    }
    return status;
}

// rows added to a vector of series while its sums are in registers
#define VISIT 16

// Row i of `count` series, which may all share one value.
INLINE Vec load_across(ff_array array, int64_t i, int64_t first, int64_t count) {
    Pointer values = row_mixed(array, i);
    if (array.strides[1] == 0) {
        return splat(real_at(values, 0));
    }
    prefetch_mixed(row_mixed(array, i + VISIT), first);
    return count >= LANES ? load_real(values, first) : load_first_real(values, first, count);
}

// The usual visit: a whole vector of series with level shifts and no weights.
INLINE Sums with_plain_rows(Sums s, Shift shift, ff_array x, ff_array y, int64_t first, Tuple_int_x2
        rows, bool skip_nan) {
    bool shared_x = x.strides[1] == 0;
    for (int64_t i = rows._0, i_end_ = rows._1; i < i_end_; i++) {
        if (!shared_x) {
            prefetch_mixed(row_mixed(x, i + VISIT), first);
        }
        prefetch_mixed(row_mixed(y, i + VISIT), first);
        Vec xs = shared_x ? splat(real_at(row_mixed(x, i), 0)) : load_real(row_mixed(x, i), first);
        Vec ys = load_real(row_mixed(y, i), first);
        Mask kept = kept_lanes(first_lanes(LANES), xs, ys, xs, false, skip_nan);
        Vec u = where(kept, xs - shift.x, splat(0.0));
        Vec v = where(kept, ys - shift.y, splat(0.0));
        s = with_offsets(s, kept, u, v, xs, false);
    }
    return s;
}

// Add the rows rows[0]..rows[1] of one vector of series to its table.
INLINE void sum_rows(ff_array x, ff_array y, ff_array weights, bool skip_nan, int64_t first,
        Tuple_int_x2 rows, bool first_pass, double *table) {
    ff_array w = either(weights, x);
    bool weighted = is_given(weights);
    int64_t count = y.shape[1] - first;
    Shift shift = load_shift(table);
    Sums s = load_sums(table);
    bool choosing = first_pass && lane_bits(equal(s.pairs, splat(0.0)) & first_lanes(count)) != 0;
    bool plain = first_pass && !weighted && count >= LANES && y.strides[1] != 0;
    int64_t i = rows._0;
    int64_t stop = rows._1;
    while (i < stop && (choosing || !plain)) {
        Vec xs = load_across(x, i, first, count);
        Vec ys = load_across(y, i, first, count);
        Vec ws = weighted ? load_across(w, i, first, count) : xs;
        if (choosing) {
            shift = shifted_if_empty(shift, s, xs, ys);
        }
        Mask kept = kept_lanes(first_lanes(count), xs, ys, ws, weighted, skip_nan);
        s = with_pairs(s, shift, kept, xs, ys, ws, weighted);
        choosing = choosing && lane_bits(equal(s.pairs, splat(0.0)) & first_lanes(count)) != 0;
        i += 1;
    }
    s = with_plain_rows(s, shift, x, y, first, (Tuple_int_x2){i, stop}, skip_nan);
    store_shift(table, shift);
    store_sums(table, s);
}

// vectors of series that cross the rows together
#define BATCHES_STRIP 64

#define STRIP_TABLES (BATCHES_STRIP * TABLE)

// The same for inputs of shape (pairs, series), whose last stride may also be 0.
INLINE int64_t fold_across_case(ff_array x, ff_array y, ff_array weights, bool skip_nan, ff_array
        lines) {
    _Alignas(8 * LANES) double stack1_[STRIP_TABLES];
    int64_t pairs = y.shape[0];
    int64_t series = y.shape[1];
    double *tables = stack1_;
    int64_t status = 0;
    for (int64_t strip = 0; strip < series; strip += BATCHES_STRIP * LANES) {
        int64_t vectors = min_int(BATCHES_STRIP, floor_divide(series - strip + LANES - 1, LANES));
        for (int64_t start = 0; start < max_int(pairs, 1); start += BATCHES_BLOCK) {
            int64_t stop = min_int(start + BATCHES_BLOCK, pairs);
            clear(tables, vectors * FF_SUM_FIELDS);
            int64_t pending = ~shift_left(-2, vectors - 1);
            int64_t passes = 0;
            while (pending != 0) {
                for (int64_t i = start; i < stop; i += VISIT) {
                    Tuple_int_x2 rows = (Tuple_int_x2){i, min_int(i + VISIT, stop)};
                    for (int64_t k = 0; k < vectors; k++) {
                        if (((pending >> k) & 1) != 0) {
                            int64_t first = strip + k * LANES;
                            double *table = tables + k * TABLE;
                            sum_rows(x, y, weights, skip_nan, first, rows, passes == 0, table);
                        }
                    }
                }
                passes += 1;
                for (int64_t k = 0; k < vectors; k++) {
                    if (!(((pending >> k) & 1) != 0)) {
                        continue;
                    }
                    int64_t first = strip + k * LANES;
                    double *table = tables + k * TABLE;
                    Tuple_Line_int t1_ = sums_finalize(table);
                    Line block = t1_._0;
                    int64_t unsettled = t1_._1;
                    if (unsettled != 0 && passes < FF_MOST_PASSES) {
                        clear(table + FF_SUM_1 * LANES, FF_SUM_FIELDS - FF_SUM_1);
                        continue;
                    }
                    pending ^= shift_left(1, k);
                    Line both = joined_line(load_line(lines, first, series - first), block);
                    status |= store_line(lines, first, series - first, both);
                }
            }
        }
    }
    return status;
}

// The same, compiled once for each of these cases.
static int64_t fold_across(ff_array x, ff_array y, ff_array weights, bool skip_nan, ff_array lines)
        {
    if (y.itemsize == 8 && skip_nan == false) {
        y.itemsize = 8;
        skip_nan = false;
        return fold_across_case(x, y, weights, skip_nan, lines);
    } else if (y.itemsize == 8 && skip_nan == true) {
        y.itemsize = 8;
        skip_nan = true;
        return fold_across_case(x, y, weights, skip_nan, lines);
    } else if (y.itemsize == 4 && skip_nan == false) {
        y.itemsize = 4;
        skip_nan = false;
        return fold_across_case(x, y, weights, skip_nan, lines);
    } else {
        y.itemsize = 4;
        skip_nan = true;
        return fold_across_case(x, y, weights, skip_nan, lines);
    }
}

// Merge each column of `others` into that of `lines`.
static void merge_lines(ff_array lines, ff_array others) {
    for (int64_t first = 0; first < lines.shape[1]; first += LANES) {
        int64_t count = lines.shape[1] - first;
        Line both = merged_line(load_line(lines, first, count), load_line(others, first, count));
        store_line(lines, first, count, both);
    }
}
