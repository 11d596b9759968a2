// Generated from fastfit/kernels/linalg/iterative_refinement.py by csrc/translate.py. Do not edit.
// What follows a pass over the residuals.

// array[:, i, j] of the members from `first` on.
INLINE Vec entry(ff_array array, int64_t first, int64_t i, int64_t j) {
    return of_members(array, first, (i * array.strides[1] + j * array.strides[2]) >> 3);
}

INLINE void store_entry(ff_array array, int64_t first, int64_t i, int64_t j, Vec values) {
    to_members(array, first, (i * array.strides[1] + j * array.strides[2]) >> 3, values);
}

INLINE Tuple_Vec_x2 dd_entry(ff_array array, int64_t first, int64_t j) {
    return (Tuple_Vec_x2){entry(array, first, 0, j), entry(array, first, 1, j)};
}

// One step of the corrected seminormal equations (Björck, 1987), from `sum_residuals`.
//
// means: (b, 2, p or more): what the columns are counted from, and their means from there.
// totals, inverses, factored: as `ldl_solve` had them.
// models: corrected in place. steps: gets COEF, and y's PIVOT, which is 0 if PERFECT.
//
// A step shrinks the error by about 2**-50 times the condition number, squared unless
// `factored`. Returns 0 once all fitted values are good to 62 bits of y's spread and 45 of
// the residuals' (or 90 of y's), and finding PIVOT has cancelled 8 bits at most; else 1.
static int64_t correct_models(ff_array sums, ff_array means, ff_array totals, ff_array inverses,
        bool factored, ff_array models, ff_array steps, ff_array scratch) {
    _Alignas(8 * LANES) double stack1_[PAIR];
    int64_t p = steps.shape[2] - 1;
    double *products = first_cache_line(scratch);
    double *changes = products + (p + 1);
    Vec zero = splat(0.0);
    bool moving = false;
    double *lifts = stack1_;
    for (int64_t member = 0; member < steps.shape[0]; member++) {
        double *summed = (double *)row(sums, member);
        double *origins = (double *)row(means, member);
        double *shifts = inner_row(means, member, 1);
        double *pivots = inner_row(steps, member, FF_PIVOT);
        double *sizes = inner_row(steps, member, FF_SIZE);
        double *coefs = inner_row(steps, member, FF_COEF);
        double *highs = (double *)row(models, member);
        double *lows = inner_row(models, member, 1);
        double level = summed[p] / ((double *)row(totals, member))[0];
        double before = summed[p + 1];
        double gain = level * summed[p];
        double worst = 1.0;
        for (int64_t j = 0; j < p; j += LANES) {
            Vec centred = load_first(summed, j, p - j) - summed[p] * load_first(shifts, j, p - j);
            store_first(products, j, centred, p - j);
            store(changes, j, zero);
        }
        for (int64_t j = 0; j < p; j++) {
            double *inverse = inner_row(inverses, member, j);
            Vec pulls = zero;
            for (int64_t i = 0; i < j + 1; i += LANES) {
                pulls += load_first(inverse, i, j + 1 - i) * load_first(products, i, p - i);
            }
            double pull = total(pulls);
            double share = total(pulls) / pivots[j];
            for (int64_t i = 0; i < j + 1; i += LANES) {
                store(changes, i, load(changes, i) + load_first(inverse, i, j + 1 - i) * share);
            }
            gain += pull * share;
            worst = max_float(worst, sizes[j] / pivots[j]);
        }
        Tuple_Vec_x2 lift = (Tuple_Vec_x2){zero, zero};
        for (int64_t j = 0; j < p; j += LANES) {
            Vec change = load_first(changes, j, p - j);
            Tuple_Vec_x2 term = (Tuple_Vec_x2){load_first(highs, j, p - j), load_first(lows, j, p -
                    j)};
            term = dd_add(term, (Tuple_Vec_x2){change, zero});
            term = two_sum(term._0, term._1);
            store_first(highs, j, term._0, p - j);
            store_first(lows, j, term._1, p - j);
            store_first(coefs, j, term._0, p - j);
            level -= total(change * load_first(shifts, j, p - j));
            lift = dd_add(lift, dd_multiply(term, (Tuple_Vec_x2){-load_first(origins, j, p - j),
                    zero}));
        }
        Tuple_Vec_x2 t1_ = dd_add((Tuple_Vec_x2){splat(highs[p]), splat(lows[p])},
                (Tuple_Vec_x2){splat(level), zero});
        Vec high = t1_._0;
        Vec low = t1_._1;
        Tuple_Vec_x2 t2_ = two_sum(high, low);
        high = t2_._0;
        low = t2_._1;
        double t3_ = first_value(low);
        highs[p] = first_value(high);
        lows[p] = t3_;
        store_dd(lifts, 0, lift);
        for (int64_t lane = 0; lane < LANES; lane++) {
            Tuple_Vec_x2 t4_ = dd_add((Tuple_Vec_x2){high, low}, (Tuple_Vec_x2){splat(lifts[lane]),
                    splat(lifts[LANES + lane])});
            high = t4_._0;
            low = t4_._1;
        }
        double t5_ = pivots[p] + inner_row(steps, member, FF_EXPLAINED)[p];
        coefs[p] = first_value(high + low);
        double tss = t5_;
        double rss = before - gain;
        double rounding = PERFECT * tss;
        pivots[p] = ((rss <= rounding) | (tss == 0.0)) ? 0.0 : rss;
        double left = 0x1p-100 * (factored ? worst : worst * worst) * gain;
        moving |= ((0x1p-180 * tss < left) & ((0x1p-90 * rss < left) | (0x1p-124 * tss < left)));
        moving |= ((256.0 * rss < gain) & (rounding < before));
    }
    return (int64_t)moving;
}

// Write COEF and VARIANCE for u, u**2, ... and 1, from a fit to T[1](t) to T[p](t) and 1.
//
// series: (b, 2, q), its coefficients, and maps: (b, 2, 2), the slope and the shift of t as a
//     line in u; both as high and low parts.
// means: (b, 2, q), of the T[j]. totals, inverses: as `ldl_solve` had them.
//
// Strides are free.
//
// One member per lane, and one power at a time: `column` has its share in T[0] to T[p].
static void to_powers(ff_array series, ff_array maps, ff_array means, ff_array totals, ff_array
        inverses, ff_array steps, ff_array scratch) {
    int64_t p = steps.shape[2] - 1;
    double *column = first_cache_line(scratch);
    Vec zero = splat(0.0);
    double *own = column + (p + 1) * PAIR;
    Tuple_Vec_x2 nothing = (Tuple_Vec_x2){zero, zero};
    for (int64_t first = 0; first < steps.shape[0]; first += LANES) {
        Tuple_Vec_x2 slope = dd_entry(maps, first, 0);
        Tuple_Vec_x2 shift = dd_entry(maps, first, 1);
        for (int64_t k = 0; k < p + 1; k++) {
            Tuple_Vec_x2 value = (Tuple_Vec_x2){k != 0 ? zero : splat(1.0), zero};
            Tuple_Vec_x2 before = nothing;
            Tuple_Vec_x2 coef = nothing;
            // T[j + 1] = 2 t T[j] - T[j - 1]
            for (int64_t j = 0; j < p + 1; j++) {
                Tuple_Vec_x2 lower = k != 0 ? load_dd(column, j) : nothing;
                store_dd(column, j, value);
                Tuple_Vec_x2 factor = dd_entry(series, first, j != 0 ? j - 1 : p);
                coef = dd_add(coef, dd_multiply(value, factor));
                Tuple_Vec_x2 after = dd_add(dd_multiply(slope, lower), dd_multiply(shift, value));
                if (j != 0) {
                    after = dd_add((Tuple_Vec_x2){2.0 * after._0, 2.0 * after._1},
                            (Tuple_Vec_x2){-before._0, -before._1});
                }
                before = value;
                value = two_sum(after._0, after._1);
            }
            Vec variance = k != 0 ? zero : 1.0 / of_members(totals, first, 0);
            for (int64_t j = 0; j < p; j++) {
                Vec centre = k != 0 ? zero : entry(means, first, 0, j);
                Vec term = zero;
                store(own, j * LANES, load(column, (j + 1) * PAIR) - centre);
                for (int64_t i = 0; i < j + 1; i++) {
                    term += entry(inverses, first, j, i) * load(own, i * LANES);
                }
                variance += term * (term / entry(steps, first, FF_PIVOT, j));
            }
            store_entry(steps, first, FF_COEF, k != 0 ? k - 1 : p, coef._0 + coef._1);
            store_entry(steps, first, FF_VARIANCE, k != 0 ? k - 1 : p, variance);
        }
    }
}
