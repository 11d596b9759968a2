// Generated from fastfit/kernels/scatter/wide.py by csrc/translate.py. Do not edit.
// Data with few rows and many columns. A panel is here up to PANEL_ROWS columns, each centred on
// its own mean, in blocks of all rows by one vector.

typedef struct {
    double *_0;
    double *_1;
    int64_t _2;
} Tuple_float64_pointer_float64_pointer_int;

// block[i] = sqrt(weight i) * (row i - mean), for `count` columns.
//
// Writes the means' two parts, and returns the sums of squares and of magnitudes.
INLINE Tuple_Vec_x2 wide_centre(Pointer source, ff_array x, int64_t count,
        Tuple_float64_pointer_float64_pointer_int rows, double *block, double *highs, double *lows)
        {
    double *shares = rows._0;
    double *roots = rows._1;
    int64_t heaviest = rows._2;
    int64_t n = x.shape[1];
    int64_t across = x.strides[2];
    Vec shift = splat(0.0);
    Vec squares = shift;
    Vec reach = shift;
    for (int64_t i = 0; i < n; i++) {
        Pointer own = moved_mixed(source, (shares[i] > 0.0 ? i : heaviest) * x.strides[1]);
        prefetch_mixed(moved_mixed(own, 8 * LANES * across), 0);
        Vec value = across == x.itemsize ? load_first_real(own, 0, count) : load_lanes_real(own,
                across, count);
        store(block, i * LANES, value);
    }
    Vec origin = load(block, heaviest * LANES);
    for (int64_t i = 0; i < n; i++) {
        shift += (load(block, i * LANES) - origin) * shares[i];
    }
    Vec high = origin + shift;
    Vec low = sum_error(origin, shift, origin + shift);
    for (int64_t i = 0; i < n; i++) {
        Vec deviation = (load(block, i * LANES) - high - low) * roots[i];
        store(block, i * LANES, deviation);
        squares += deviation * deviation;
        reach += magnitude(deviation);
    }
    store_first(highs, 0, high, count);
    store_first(lows, 0, low, count);
    return (Tuple_Vec_x2){squares, reach};
}

// out = C C' (b, n, n) or, given mixes (b, k <= n, n), mixes @ C (b, k, p).
//
// C = sqrt(weights) * (x - mean), for real x (b, n, p) with free strides and weights (b, n).
// means: (b, 2, p), out. lengths: (b, p), out, if C is to be divided by them, where not 0.
// Rows of weight 0 and the return value are as for `scatter`.
static int64_t wide_products(ff_array x, ff_array weights, ff_array mixes, ff_array means, ff_array
        lengths, ff_array out, ff_array scratch) {
    _Alignas(8 * LANES) int64_t stack1_[FF_PANEL_ROWS];
    _Alignas(8 * LANES) double stack2_[FF_PANEL_ROWS];
    _Alignas(8 * LANES) int64_t stack3_[SPAN_FIELDS];
    int64_t n = x.shape[1];
    int64_t p = x.shape[2];
    int64_t k = out.shape[1];
    int64_t strips = whole_vectors(x.shape[1]);
    int64_t pitch = strips * LANES;
    double *blocks = first_cache_line(scratch);
    int64_t outside = 0;
    double *shares = blocks + pitch * FF_PANEL_ROWS;
    double *roots = blocks + pitch * (FF_PANEL_ROWS + 1);
    double *panel = roots + pitch;
    double *sums = roots + pitch * (1 + COLUMN);
    clear(blocks, strips * (FF_PANEL_ROWS + 2 + COLUMN + pitch));
    int64_t *places = stack1_;
    double *ones = stack2_;
    int64_t *idle = stack3_;
    count_up(places);
    set_spans(idle, address(blocks), 0, 0, 0, 0);
    for (int64_t r = 0; r < FF_PANEL_ROWS; r++) {
        ones[r] = 1.0;
    }
    for (int64_t member = 0; member < x.shape[0]; member++) {
        double *given = (double *)row(weights, member);
        double weight = 0.0;
        int64_t heaviest = 0;
        for (int64_t i = 0; i < n; i++) {
            weight += given[i];
            heaviest = given[i] > given[heaviest] ? i : heaviest;
        }
        for (int64_t i = 0; i < n; i++) {
            double t1_ = sqrt(given[i]);
            shares[i] = given[i] / weight;
            roots[i] = t1_;
        }
        for (int64_t c = 0; c < (!is_given(mixes) ? 0 : k); c++) {
            for (int64_t i = 0; i < n; i++) {
                sums[c * pitch + i] = AT3(double, either(mixes, out), member, c, i);
            }
        }
        for (int64_t first = 0; first < p; first += FF_PANEL_ROWS) {
            int64_t count = min_int(FF_PANEL_ROWS, p - first);
            Pointer start = moved_mixed(row_mixed(x, member), first * x.strides[2]);
            for (int64_t v = 0, v_end_ = whole_vectors(count); v < v_end_; v++) {
                int64_t at = first + v * LANES;
                double *block = blocks + v * pitch * LANES;
                Pointer source = moved_mixed(start, v * LANES * x.strides[2]);
                double *highs = (double *)row(means, member) + at;
                Tuple_float64_pointer_float64_pointer_int rows =
                        (Tuple_float64_pointer_float64_pointer_int){shares, roots, heaviest};
                double *lows = (double *)moved(highs, means.strides[1]);
                Tuple_Vec_x2 t2_ = wide_centre(source, x, p - at, rows, block, highs, lows);
                Vec squares = t2_._0;
                Vec reach = t2_._1;
                outside |= out_of_range(reach);
                if (is_given(lengths)) {
                    Vec unit = where(less(splat(0.0), squares), 1.0 / root(squares), splat(0.0));
                    store_first((double *)row(lengths, member), at, root(squares), p - at);
                    for (int64_t i = 0; i < n; i++) {
                        store(block, i * LANES, load(block, i * LANES) * unit);
                    }
                }
                for (int64_t s = 0; s < (!is_given(mixes) ? strips : 0); s++) {
                    double *to = panel + (s * STRIP + v * SQUARE);
                    store_turned(to, block + s * SQUARE, LANES);
                }
            }
            if (!is_given(mixes)) {
                add_products(panel, strips, count, places, ones, sums, idle);
                continue;
            }
            for (int64_t c = 0; c < k; c += LANES) {
                clear(panel, FF_PANEL_ROWS);
                add_tiles(whole_vectors(count), sums + c * pitch, 1, pitch, blocks, pitch * LANES,
                        n, panel, FF_PANEL_ROWS, idle);
                for (int64_t i = 0; i < min_int(LANES, k - c); i++) {
                    double *to = (double *)moved((double *)row(out, member), (c + i) *
                            out.strides[1]);
                    for (int64_t j = 0; j < count; j += LANES) {
                        store_first(to, first + j, load(panel, i * FF_PANEL_ROWS + j), count - j);
                    }
                }
            }
        }
        if (!is_given(mixes)) {
            emit(sums, n, false, (double *)row(out, member), out.strides[1]);
        }
    }
    return (int64_t)(outside == 0);
}
