// Generated from fastfit/kernels/random/tails.py by csrc/translate.py. Do not edit.
// Where the statistics of many columns fall, under many orders.

// Count each column's values in both tails, and find each row's largest score.
//
// values: (m, q), finite. bounds: (2, q). tails: (2, q), whose row 0 gains the number of values at
// most bounds[0], and row 1 of those at least bounds[1]. largest: (m,), raised to `sign` times
// each value of the row, or for a sign of 0 to its magnitude.
static void count_tails(ff_array values, ff_array bounds, double sign, ff_array tails, ff_array
        largest) {
    _Alignas(8 * LANES) double stack1_[LANES];
    int64_t q = values.shape[1];
    double *lanes = stack1_;
    double *less_ = (double *)row(tails, 0);
    double *greater = (double *)row(tails, 1);
    for (int64_t i = 0; i < values.shape[0]; i++) {
        Vec best = splat(AT1(double, largest, i));
        for (int64_t j = 0; j < q; j += LANES) {
            Vec value = load_first((double *)row(values, i), j, q - j);
            Vec below = where(at_most(value, load_first((double *)row(bounds, 0), j, q - j)),
                    splat(1.0), splat(0.0));
            Vec above = where(at_most(load_first((double *)row(bounds, 1), j, q - j), value),
                    splat(1.0), splat(0.0));
            store_first(less_, j, load_first(less_, j, q - j) + below, q - j);
            store_first(greater, j, load_first(greater, j, q - j) + above, q - j);
            Vec score = sign != 0 ? value * sign : magnitude(value);
            best = where(first_lanes(q - j) & less(best, score), score, best);
        }
        store(lanes, 0, best);
        for (int64_t lane = 0; lane < LANES; lane++) {
            AT1(double, largest, i) = max_float(AT1(double, largest, i), lanes[lane]);
        }
    }
}
