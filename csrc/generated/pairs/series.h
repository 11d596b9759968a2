// Generated from fastfit/kernels/pairs/series.py by csrc/translate.py. Do not edit.
// One series of any stride, of floats, integers or their logarithms, converted block by block.

// The bits of int64 minus the origin, in two halves that float64 holds exactly.
INLINE Vec offsets(Vec longs, double origin, bool is_time) {
    Bits bits = bits_of(longs);
    Vec high = from_bits((bits >> (uint64_t)32) ^ bits_of(splat(0x1p84 + 0x1p63))) - (0x1p84 +
            0x1p63);
    Vec low = from_bits((bits & (uint64_t)INT64_C(0xffffffff)) | bits_of(splat(0x1p52))) - 0x1p52;
    Vec offsets_ = high - origin + low;
    return is_time ? where(equal(high, splat(-0x1p63)) & equal(low, splat(0.0)), splat((double)NAN),
            offsets_) : offsets_;
}

// Tell whether no value is 0 or negative. NaN and infinity stay as they are.
CALLED bool stage_logs(double *values, int64_t count, double *to) {
    Vec x = {0};
    for (int64_t i = 0; i < count; i += LANES) {
        prefetch(values, i + BATCHES_AHEAD);
        if (i + LANES <= count) {
            x = load(values, i);
        } else {
            x = where(first_lanes(count - i), load_first(values, i, count - i), splat(1.0));
        }
        Vec logs = faithful_log(x, 0.0);
        Mask small_ = less(x, splat(0x1p-1022));
        if (lane_bits(small_) != 0) {
            if (lane_bits(at_most(x, splat(0.0))) != 0) {
                return false;
            }
            logs = where(small_, faithful_log(x * 0x1p54, -54.0), logs);
        }
        store(to, i, where(less(x, splat((double)INFINITY)), logs, x));
    }
    return true;
}

INLINE bool is_long(ff_array array) {
    return holds_integers_mixed(row_mixed(array, 0)) && array.itemsize == 8;
}

INLINE bool is_ready(ff_array array) {
    return !holds_integers_mixed(row_mixed(array, 0)) && array.strides[0] == array.itemsize;
}

INLINE Vec read(ff_array array, int64_t at, int64_t count, double origin, bool is_time) {
    if (is_long(array)) {
        return offsets(load_lanes(as_floats_mixed(row_mixed(array, at)), array.strides[0], count),
                origin, is_time);
    }
    return load_lanes_number(row_mixed(array, at), array.strides[0], count);
}

typedef struct {
    double *_0;
    double _1;
    bool _2;
} Tuple_float64_pointer_float_bool;

// A block as contiguous doubles: the pointer to its values, or logarithms, minus an origin;
// that origin; and whether all had a logarithm.
INLINE Tuple_float64_pointer_float_bool stage_block_case(ff_array array, int64_t start, int64_t
        count, bool is_log, bool is_time, double *to) {
    int64_t stride = array.strides[0];
    double origin = 0.0;
    double *values = to;
    // the first value that is not NaT, if it is long
    if (is_long(array) && !is_log) {
        int64_t at = start;
        while (at + 1 < start + count && number_at(row_mixed(array, at), 0) == -0x1p63) {
            at += 1;
        }
        origin = number_at(row_mixed(array, at), 0);
        origin = fabs(origin) >= 0x1p53 ? origin : 0.0;
    }
    if (is_ready(array) && stride == 8) {
        values = as_floats_mixed(row_mixed(array, start));
    } else {
        int64_t whole = count & -LANES;
        if (stride == array.itemsize) {
            for (int64_t i = 0; i < whole; i += LANES) {
                prefetch_mixed(row_mixed(array, start + i), BATCHES_AHEAD);
                if (is_long(array)) {
                    Vec longs = load(as_floats_mixed(row_mixed(array, start)), i);
                    store(to, i, offsets(longs, origin, is_time));
                } else {
                    store(to, i, load_number(row_mixed(array, start), i));
                }
            }
        } else {
            for (int64_t i = 0; i < whole; i += LANES) {
                UNROLLED for (int64_t k = 0; k < LANES; k += 2) {
                    prefetch_mixed(row_mixed(array, start + i + k + BATCHES_AHEAD), 0);
                }
                store(to, i, read(array, start + i, LANES, origin, is_time));
            }
        }
        if (whole < count) {
            store(to, whole, read(array, start + whole, count - whole, origin, is_time));
        }
    }
    if (is_log) {
        return (Tuple_float64_pointer_float_bool){to, origin, stage_logs(values, count, to)};
    }
    return (Tuple_float64_pointer_float_bool){values, origin, true};
}

// The same, compiled once for each of these cases.
static Tuple_float64_pointer_float_bool stage_block(ff_array array, int64_t start, int64_t count,
        bool is_log, bool is_time, double *to) {
    if (array.kind == FF_REAL && array.itemsize == 8) {
        array.kind = FF_REAL;
        array.itemsize = 8;
        return stage_block_case(array, start, count, is_log, is_time, to);
    } else if (array.kind == FF_REAL && array.itemsize == 4) {
        array.kind = FF_REAL;
        array.itemsize = 4;
        return stage_block_case(array, start, count, is_log, is_time, to);
    } else if (array.kind == FF_SIGNED && array.itemsize == 8) {
        array.kind = FF_SIGNED;
        array.itemsize = 8;
        return stage_block_case(array, start, count, is_log, is_time, to);
    } else {
        array.kind = FF_SIGNED;
        array.itemsize = 4;
        return stage_block_case(array, start, count, is_log, is_time, to);
    }
}

INLINE bool has_negatives(double *values, int64_t count) {
    Mask found = first_lanes(0);
    for (int64_t i = 0; i < count; i += LANES) {
        found |= less(load_first(values, i, count - i), splat(0.0));
    }
    return lane_bits(found) != 0;
}

// Whether the spread is below 1 / sqrt(ratio) of the mean.
INLINE bool spread_is_lost(Vec mean, Vec squares, Vec weight, double ratio) {
    return (lane_bits(less(ratio * squares, mean * mean * weight)) & 1) != 0;
}

// Whether long integers lay so far from their origin that rounding shows in their spread.
INLINE bool is_coarse(ff_array array, Vec mean, Vec squares, Vec weight) {
    bool far_ = is_long(array) && lane_bits(at_most(splat(0x1p52), magnitude(mean))) != 0;
    return far_ && spread_is_lost(mean, squares, weight, 16.0);
}

INLINE Line shifted_line(Line line, Vec x0, Vec y0) {
    Vec x = line.x + x0;
    Vec y = line.y + y0;
    Vec x_low = line.x_low + sum_error(line.x, x0, x);
    Vec y_low = line.y_low + sum_error(line.y, y0, y);
    return (Line){line.pairs, line.weight, x, x_low, y, y_low, line.sxx, line.slope, line.rss};
}

// Merge one series into `line`, of shape (LINE_FIELDS,), and give 1.
//
// Inputs are 1-D with any stride, and real, int32 or int64. Integers beyond 2**53 lose an
// origin before they are rounded. The kernel gives 0 and leaves `line` alone if the result
// would be SUSPECT, a weight is negative, a value has no logarithm, or the rounding of
// logarithms or integers would show in their spread.
static int64_t fold_series(ff_array x, ff_array y, ff_array weights, int64_t options, ff_array line)
        {
    _Alignas(8 * LANES) double stack1_[BATCHES_BLOCK];
    _Alignas(8 * LANES) double stack2_[BATCHES_BLOCK];
    _Alignas(8 * LANES) double stack3_[BATCHES_BLOCK];
    _Alignas(8 * LANES) double stack4_[TABLE];
    ff_array w = either(weights, x);
    bool weighted = is_given(weights);
    bool log_x = (options & FF_LOG_X) != 0;
    bool log_y = (options & FF_LOG_Y) != 0;
    bool time_x = (options & FF_TIME_X) != 0;
    bool time_y = (options & FF_TIME_Y) != 0;
    bool skip_nan = (options & FF_SKIP_NAN) != 0;
    // Floats are summed where they lie, if both can be.
    bool in_place = is_ready(x) && is_ready(y) && !(log_x || log_y || weighted);
    double *xs = stack1_;
    double *ys = stack2_;
    double *ws = stack3_;
    double *table = stack4_;
    double *x_buffer = xs;
    double *y_buffer = ys;
    double *w_buffer = ws;
    double x0 = 0.0;
    double y0 = 0.0;
    clear(table, FF_SUM_FIELDS);
    Line block = load_line(line, 0, 1);
    Line running = block;
    for (int64_t start = 0; start < y.shape[0]; start += BATCHES_BLOCK) {
        int64_t count = min_int(BATCHES_BLOCK, y.shape[0] - start);
        if (!in_place) {
            Tuple_float64_pointer_float_bool t1_ = stage_block(x, start, count, log_x, time_x,
                    x_buffer);
            xs = t1_._0;
            x0 = t1_._1;
            bool x_is_fine = t1_._2;
            Tuple_float64_pointer_float_bool t2_ = stage_block(y, start, count, log_y, time_y,
                    y_buffer);
            ys = t2_._0;
            y0 = t2_._1;
            bool y_is_fine = t2_._2;
            if (!(x_is_fine && y_is_fine)) {
                return 0;
            }
        }
        if (is_given(weights)) {
            Tuple_float64_pointer_float_bool t3_ = stage_block(w, start, count, false, false,
                    w_buffer);
            ws = t3_._0;
            double w0 = t3_._1;
            if (w0 != 0.0) {
                return 0;
            }
        }
        // The slope of the block before stays in the table, so a tight fit needs one pass.
        int64_t pending = 1;
        int64_t passes = 0;
        while (pending != 0 && passes < FF_MOST_PASSES) {
            if (in_place) {
                Pointer x_start = as_reals_mixed(row_mixed(x, start));
                Pointer y_start = as_reals_mixed(row_mixed(y, start));
                Pairs given = (Pairs){x_start, y_start, x_start, false, skip_nan};
                sum_long_run(given, 0, count, passes == 0, table);
            } else {
                sum_long_run((Pairs){MIXED(xs, FF_REAL), MIXED(ys, FF_REAL), MIXED(ws, FF_REAL),
                        weighted, skip_nan}, 0, count, passes == 0, table);
            }
            Tuple_Line_int t4_ = sums_finalize(table);
            block = t4_._0;
            pending = t4_._1;
            passes += 1;
        }
        if (lane_bits(unequal(block.slope, block.slope)) != 0 || (weighted && has_negatives(ws,
                count)) || is_coarse(x, block.x, block.sxx, block.weight) || is_coarse(y, block.y,
                line_syy(block), block.weight)) {
            return 0;
        }
        if (lane_bits(less(splat(0.0), block.pairs)) != 0) {
            running = joined_line(running, shifted_line(block, splat(x0), splat(y0)));
        }
    }
    if (lane_bits(is_suspect(running)) != 0 || (log_x && spread_is_lost(running.x, running.sxx,
            running.weight, 0x1p32)) || (log_y && spread_is_lost(running.y, line_syy(running),
            running.weight, 0x1p32))) {
        return 0;
    }
    store_line(line, 0, 1, running);
    return 1;
}
