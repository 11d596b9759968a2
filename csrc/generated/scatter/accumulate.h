// Generated from fastfit/kernels/scatter/accumulate.py by csrc/translate.py. Do not edit.
// Centred sums of products, or their triangular factor, one panel of rows at a time.

// Move the mean to that of all rows, and take drift drift' / weight off the products.
INLINE void recentre(Tuple_float64_pointer_x3 mean, double weight, int64_t p, double *sums) {
    double *highs = mean._0;
    double *lows = mean._1;
    double *drift = mean._2;
    int64_t pitch = whole_vectors(p) * LANES;
    double unit = 1.0 / sqrt(weight);
    for (int64_t j = 0; j < p; j += LANES) {
        Vec own = load(drift, j) * unit;
        Vec high = load_first(highs, j, p - j);
        Vec step = multiply_add(own, splat(unit), load_first(lows, j, p - j));
        store_first(highs, j, high + step, p - j);
        store_first(lows, j, sum_error(high, step, high + step), p - j);
        store(drift, j, own);
        for (int64_t i = 0; i < j; i++) {
            store(sums, i * pitch + j, multiply_add(splat(-drift[i]), own, load(sums, i * pitch +
                    j)));
        }
        add_turned_products(sums + j * (pitch + 1), pitch, -own, own);
    }
    clear(drift, whole_vectors(p));
}

// Centre the rows into the panel, `apart` or on the mean so far. Flags those out of range.
//
// The width of `origin` is the bytes from strip to strip.
CALLED int64_t centre(Source origin, int64_t p, Rows rows, Tuple_float64_pointer_x3 mean, double
        settled, bool apart, double *panel, double *sums, int64_t pitch, int64_t *spans) {
    Vec high = {0};
    Vec low = {0};
    double *start = origin.start;
    int64_t *numbers = origin.numbers;
    int64_t step = origin.step;
    int64_t across = origin.width;
    double *highs = mean._0;
    double *lows = mean._1;
    double *drift = mean._2;
    int64_t outside = 0;
    for (int64_t s = 0, s_end_ = whole_vectors(p); s < s_end_; s++) {
        int64_t j = s * LANES;
        Vec link = splat(0.0);
        Source source = (Source){(double *)moved(start, s * across), numbers, step, p - j};
        if (apart) {
            Tuple_Vec_x2 t1_ = strip_mean(source, rows);
            high = t1_._0;
            low = t1_._1;
            Joint join = joint(rows.weight, settled);
            link = move_means(join, high, low, highs + j, lows + j, p - j);
        } else {
            high = load_first(highs, j, p - j);
            low = load_first(lows, j, p - j);
        }
        double *strip = panel + s * STRIP;
        double *block = sums + j * (pitch + 1);
        Tuple_Vec_int t2_ = centre_strip(source, rows.length, rows.roots, high, low, link, strip,
                block, pitch, spans);
        Vec added = t2_._0;
        int64_t flags = t2_._1;
        if (!apart) {
            store(drift, j, load(drift, j) + added);
        }
        outside |= flags;
    }
    return outside;
}

// Weighted means and centred sums of products of the columns of x and y, by group.
//
// x: real (b, n, p - q) and y: (b, n, q), both with free strides; q may be 0.
// weights: (b, n) with free strides, or (0, 0) for ones. A row of weight 0 is not read.
// starts: int64 (g + 1); group j has the rows from starts[j] up to starts[j + 1].
// mode: any of FACTORED; OMIT, to skip rows with a NaN, only without weights.
// totals: (b, g), out: the weight of each group.
// means: (b, g, 2, p), out: high and low parts, zeros for a group without weight.
// matrices: (b, g, p, p), or (b, 1, p, p) to pool the groups, out: the symmetric sums S, or
//     if FACTORED an upper triangular R with R'R = S, found without squaring.
// offsets: int64 (p), for columns that lie apart: column j starts so many bytes after x does.
//     Then q and the last stride of x are 0.
//
// A constant column gives exact zeros. Returns 0 if a value was not finite, or if some
// deviations were out of RANGE, and else 1.
static int64_t scatter(ff_array x, ff_array y, ff_array weights, ff_array starts, int64_t mode,
        ff_array totals, ff_array means, ff_array matrices, ff_array scratch, ff_array offsets) {
    _Alignas(8 * LANES) int64_t stack1_[FF_PANEL_ROWS];
    _Alignas(8 * LANES) int64_t stack2_[SPAN_FIELDS];
    _Alignas(8 * LANES) int64_t stack3_[FF_PANEL_ROWS];
    _Alignas(8 * LANES) double stack4_[FF_PANEL_ROWS];
    _Alignas(8 * LANES) double stack5_[FF_PANEL_ROWS];
    int64_t groups = means.shape[1];
    int64_t p = means.shape[3];
    int64_t strips = whole_vectors(p);
    double *panel = first_cache_line(scratch);
    int64_t *places = stack1_;
    int64_t *spans = stack2_;
    count_up(places);
    double *sums = panel + strips * LANES * COLUMN;
    int64_t *bounds = (int64_t *)row(starts, 0);
    int64_t *numbers = stack3_;
    double *chosen = stack4_;
    double *roots = stack5_;
    bool factored = (mode & FF_FACTORED) != 0;
    int64_t outside = 0;
    bool direct = (x.strides[2] == x.itemsize && x.itemsize == 8) && (x.shape[2] == p && p <= 64) &&
            (mode & FF_OMIT) == 0;
    clear(panel, strips * (COLUMN + strips * LANES));
    for (int64_t member = 0; member < x.shape[0]; member++) {
        Source origin = (Source){panel, places, 8 * LANES, 8 * STRIP};
        if (direct) {
            double *start = as_floats_mixed(row_mixed(x, member));
            origin = (Source){start, numbers, x.strides[1], 8 * LANES};
        }
        for (int64_t group = 0; group < groups; group++) {
            double *highs = (double *)moved((double *)row(means, member), group * means.strides[1]);
            Tuple_float64_pointer_x3 mean = (Tuple_float64_pointer_x3){highs, (double *)moved(highs,
                    means.strides[2]), panel + strips * STRIP};
            int64_t at = bounds[group];
            int64_t stop = bounds[group + 1];
            double settled = 0.0;
            double pending = 0.0;
            while (true) {
                Tuple_int_int_int_float t1_ = choose_rows(weights, member, at, stop, numbers,
                        chosen, roots);
                at = t1_._0;
                int64_t count = t1_._1;
                int64_t heaviest = t1_._2;
                double weight = t1_._3;
                plan_spans(x, member, at, count, offsets, strips, spans);
                if (count != 0 && !direct) {
                    bool in_sequence = numbers[count - 1] - numbers[0] < count;
                    copy_strips(x, member, numbers, count, in_sequence, panel, offsets);
                    gather_columns(y, member, numbers, count, panel, x.shape[2], ABSENT);
                }
                if (count != 0 && (mode & FF_OMIT) != 0) {
                    count = omit_rows(count, strips, panel);
                    if (count == 0) {
                        continue;
                    }
                    weight = (double)count;
                    pad_rows(count, numbers, chosen, roots);
                }
                if (pending > 0.0 && (count == 0 || pending + weight > settled)) {
                    settled += pending;
                    pending = 0.0;
                    recentre(mean, settled, p, sums);
                }
                if (count == 0) {
                    break;
                }
                bool apart = factored || weight > settled;
                int64_t ahead = address(panel);
                if (factored && spans[COUNT] != 0 && spans[GAP] == 1024) {
                    ahead = spans[START];
                    spans[COUNT] = 0;
                }
                Rows rows = (Rows){count, heaviest, weight, chosen, roots};
                int64_t pitch = factored ? 0 : strips * LANES;
                outside |= centre(origin, p, rows, mean, settled, apart, panel, sums, pitch, spans);
                Tuple_float_x2 t2_ = apart ? (Tuple_float_x2){settled + weight, pending} :
                        (Tuple_float_x2){settled, pending + weight};
                settled = t2_._0;
                pending = t2_._1;
                if (factored) {
                    reflect(panel, p, count + 1, sums, ahead);
                } else {
                    add_outer_blocks(panel, strips, count + apart, sums, spans);
                }
            }
            for (int64_t j = 0; j < (settled == 0.0 ? p : 0); j++) {
                double t3_ = 0.0;
                highs[j] = t3_;
                mean._1[j] = t3_;
            }
            ((double *)row(totals, member))[group] = settled;
            if (matrices.shape[1] > 1 || group == groups - 1) {
                int64_t offset = min_int(group, matrices.shape[1] - 1) * matrices.strides[1];
                emit(sums, p, factored, (double *)moved((double *)row(matrices, member), offset),
                        matrices.strides[2]);
            }
        }
    }
    return (int64_t)(outside == 0);
}
