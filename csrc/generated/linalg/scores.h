// Generated from fastfit/kernels/linalg/scores.py by csrc/translate.py. Do not edit.
// The middle of a sandwich estimator: sums of the scores of least-squares fits.
//
// A panel holds some rows in columns: the regressors, y, and the roots of the weights.

// A row becomes root * transform @ (row - mean): in place, as the last columns go first.
//
// The next rows are fetched from `ahead` bit by bit: the CPU drops most of a burst of requests.
INLINE void whiten(double *panel, int64_t q, int64_t count, double *means, double *transform,
        Pointer ahead) {
    double *roots = panel + q * PITCH;
    Vec zero = splat(0.0);
    for (int64_t r = 0; r < count; r += 4 * LANES) {
        double *rows = panel + r;
        for (int64_t j = 0; j < q; j++) {
            Vec high = splat(means[j]);
            Vec low = splat(means[q + j]);
            UNROLLED for (int64_t v = 0; v < 4; v++) {
                prefetch_mixed(ahead, r * (q - 1) + (4 * j + v) * LANES);
                int64_t at = j * PITCH + v * LANES;
                Vec factor = load(roots, r + v * LANES);
                store(rows, at, where(unequal(factor, splat(0.0)), (load(rows, at) - high - low) *
                        factor, splat(0.0)));
            }
        }
        for (int64_t j = q - 1; j > -1; j += -2) {
            int64_t k = max_int(j - 1, 0);
            Tuple_Vec_x4 first = (Tuple_Vec_x4){zero, zero, zero, zero};
            Tuple_Vec_x4 second = first;
            for (int64_t i = 0; i < j + 1; i++) {
                double *own = rows + i * PITCH;
                Tuple_Vec_x4 values = (Tuple_Vec_x4){load(own, 0), load(own, LANES), load(own, 2 *
                        LANES), load(own, 3 * LANES)};
                first = with_products(first, values, splat(transform[j * q + i]));
                second = with_products(second, values, splat(transform[k * q + i]));
            }
            UNROLLED for (int64_t v = 0; v < 4; v++) {
                store(rows, j * PITCH + v * LANES, (Vec[]){first._0, first._1, first._2,
                        first._3}[v]);
                store(rows, k * PITCH + v * LANES, (Vec[]){second._0, second._1, second._2,
                        second._3}[v]);
            }
        }
    }
}

// The regressors, and the constant in the residual's place, are multiplied by the residual.
INLINE void score_rows(double *panel, int64_t p, int64_t count, double level, int64_t power) {
    for (int64_t r = 0; r < count; r += LANES) {
        Vec residual = load(panel, p * PITCH + r);
        Vec constant = load(panel, (p + 1) * PITCH + r) * level;
        if (power != 0) {
            Vec leverage = constant * constant;
            for (int64_t j = 0; j < p; j++) {
                Vec value = load(panel, j * PITCH + r);
                leverage = multiply_add(value, value, leverage);
            }
            Vec left = where(less(splat(FULL_LEVERAGE), 1.0 - leverage), 1.0 - leverage,
                    splat((double)NAN));
            residual /= (power == 2 ? left : root(left));
        }
        for (int64_t j = 0; j < p; j++) {
            store(panel, j * PITCH + r, load(panel, j * PITCH + r) * residual);
        }
        store(panel, p * PITCH + r, constant * residual);
    }
}

// Each score becomes the sum of the last `span`: a difference of two running sums.
INLINE void sum_windows(double *panel, int64_t q, int64_t count, double *ring, int64_t span, int64_t
        seen) {
    int64_t slot = floor_modulo(seen, span);
    for (int64_t r = 0; r < count; r++) {
        if (panel[q * PITCH + r] != 0.0) {
            double *latest = ring + slot * q;
            slot = slot + 1 == span ? 0 : slot + 1;
            double *oldest = ring + slot * q;
            for (int64_t j = 0; j < q; j++) {
                double running = latest[j] + panel[j * PITCH + r];
                panel[j * PITCH + r] = running - oldest[j];
                oldest[j] = running;
            }
        }
    }
}

INLINE void add_outer_products(double *panel, int64_t q, int64_t count, double *sums) {
    _Alignas(8 * LANES) double stack1_[DOTS];
    _Alignas(8 * LANES) double stack2_[8];
    double *dots = stack1_;
    double *tile = stack2_;
    for (int64_t i = 0; i < q; i += 4) {
        Tuple_float64_pointer_x4 left = four_columns(panel, PITCH, i, q - 1);
        for (int64_t j = i; j < q; j += 2) {
            Tuple_float64_pointer_x2 right = (Tuple_float64_pointer_x2){panel + j * PITCH, panel +
                    min_int(j + 1, q - 1) * PITCH};
            dot_columns(left, right, whole_vectors(count), dots);
            UNROLLED for (int64_t v = 0; v < 8 / LANES; v++) {
                store(tile, v * LANES, lane_totals(dots + v * LANES * LANES));
            }
            for (int64_t b = 0; b < min_int(2, q - j); b++) {
                for (int64_t a = 0; a < min_int(4, j + b + 1 - i); a++) {
                    sums[(j + b) * q + i + a] += tile[4 * b + a];
                }
            }
        }
    }
}

INLINE void add_to_clusters(double *panel, int64_t width, int64_t count, ff_array clusters, int64_t
        at, double *sums) {
    _Alignas(8 * LANES) double stack1_[SQUARE];
    double *tile = stack1_;
    for (int64_t r = 0; r < count; r += LANES) {
        for (int64_t j = 0; j < width; j += LANES) {
            turn_tile(MIXED(panel + (j * PITCH + r), FF_REAL), PITCH, width - j, LANES, tile,
                    LANES);
            for (int64_t lane = 0; lane < min_int(LANES, count - r); lane++) {
                if (AT1(int64_t, clusters, at + r + lane) >= 0) {
                    int64_t place = AT1(int64_t, clusters, at + r + lane) * width + j;
                    Vec added = load_first(sums, place, width - j) + load(tile, lane * LANES);
                    store_first(sums, place, added, width - j);
                }
            }
        }
    }
}

// Add up the scores s = w e (z, level) / (1 - h)**(power / 2) of more rows of b members.
//
// (z, e) = transform @ ((x, y) - mean), and h = w |(z, level)|**2 is the leverage.
//
// x: real (b, n, p); y: real (b, n); weights: (b, n); with free strides. Weight 0 skips a row.
// starts: None, or int64 (b + 1,). Then the members are runs of the rows of x[0].
// means: (b, 2, q), high and low parts. transforms: (b, q, q), lower triangular. levels: (b,).
// lags: int64 (b,). With lags, s is replaced by the sum of the last lags + 1 scores.
// rings: (b, more than the lags, q), at first zeros. The sum of a member's first k scores is
//     kept in place k % (lags + 1).
// clusters: None, or int64 (n,): for each row a place in `sums`, or -1.
// counts: (b,), which grow by the rows that count.
// sums: (b, q, q), whose lower triangles grow by s s'. With clusters (len(x), k, q + 1), where
//     the place of a row grows by s and sqrt(w).
static void sum_scores(ff_array x, ff_array y, ff_array weights, ff_array starts, ff_array means,
        ff_array transforms, ff_array levels, int64_t power, ff_array lags, ff_array rings, ff_array
        clusters, ff_array counts, ff_array sums, ff_array scratch) {
    int64_t p = x.shape[2];
    ff_array given = either(weights, scratch);
    double *panel = first_cache_line(scratch);
    int64_t q = p + 1;
    double *roots = panel + (p + 1) * PITCH;
    int64_t down = floor_divide(x.strides[1], x.itemsize);
    int64_t across = floor_divide(x.strides[2], x.itemsize);
    int64_t y_down = floor_divide(y.strides[1], y.itemsize);
    int64_t weights_down = 0;
    if (is_given(weights)) {
        weights_down = weights.strides[1] >> 3;
    }
    for (int64_t member = 0; member < means.shape[0]; member++) {
        Tuple_int_x3 t1_ = rows_of_member(starts, member, x.shape[1]);
        int64_t own = t1_._0;
        int64_t first = t1_._1;
        int64_t stop = t1_._2;
        for (int64_t at = first; at < stop; at += ROWS) {
            int64_t count = min_int(ROWS, stop - at);
            Pointer rows = advance_mixed(row_mixed(x, own), at * down);
            clear(roots, ROWS / LANES);
            double *factors = (double *)row(given, own) + at * weights_down;
            double kept = load_roots(factors, weights_down, is_given(weights), count, roots)._0;
            load_columns(rows, down, across, count, p, panel, PITCH);
            Pointer ys = advance_mixed(row_mixed(y, own), at * y_down);
            load_columns(ys, y_down, y_down, count, 1, panel + p * PITCH, PITCH);
            Pointer ahead = advance_mixed(rows, count * down);
            whiten(panel, q, count, (double *)row(means, member), (double *)row(transforms, member),
                    ahead);
            score_rows(panel, p, count, AT1(double, levels, member), power);
            if (AT1(int64_t, lags, member) > 0) {
                double *ring = (double *)row(rings, member);
                int64_t seen = (int64_t)AT1(double, counts, member);
                sum_windows(panel, q, count, ring, AT1(int64_t, lags, member) + 1, seen);
            }
            AT1(double, counts, member) += kept;
            if (!is_given(clusters)) {
                add_outer_products(panel, q, count, (double *)row(sums, member));
            } else {
                add_to_clusters(panel, q + 1, count, clusters, at, (double *)row(sums, own));
            }
        }
    }
}
