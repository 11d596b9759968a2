// Generated from fastfit/kernels/rolling/fits.py by csrc/translate.py. Do not edit.
// Least squares in trailing windows of any length, with weights that may decay.
//
// Runs, items, `lows` and the status are as for `roll`, but x is (regressors, series, rows). A table
// of factors is (factor_length, items). Before each row, the weights of older ones are multiplied by
// `decay`, or by that row's entry of `decays`.

// `lanes` has no history, and `past` nothing else.
INLINE void read_with_history(Strided array, LaneRuns lanes, LaneRuns past, int64_t lead, double
        *plane) {
    read_plane(array, lanes, lead, 0, plane);
    if (past.deepest != 0) {
        read_plane(array, past, lead, 0, plane);
    }
}

typedef struct {
    FetchPlan _0;
    FetchPlan _1;
} Tuple_FetchPlan_x2;

// The rows of some runs and their history, with what is to be fetched meanwhile.
typedef struct {
    Planes planes;
    double *decays;
    int64_t decay_pitch;
    bool fades;
    int64_t deepest;
    int64_t longest;
    Tuple_FetchPlan_x2 plans;
    FetchPlan written;
} LaneRows;

typedef struct {
    LaneRows _0;
    bool _1;
} Tuple_LaneRows_bool;

// They take 2 q + 1 planes. Also tells whether integers have been rounded.
INLINE Tuple_LaneRows_bool read_rows(ff_array x, ff_array y, ff_array lows, ff_array decays, double
        decay, LaneRuns lanes, LaneRuns past, LaneRuns coming, int64_t lead, FetchPlan written,
        double *space) {
    int64_t p = x.shape[0];
    int64_t steps = past.deepest + lanes.longest;
    bool rounded = false;
    double *first = space + past.deepest * LANES;
    int64_t pitch = steps * LANES;
    for (int64_t k = 0; k < p; k++) {
        read_with_history(strided(subarray(x, k)), lanes, past, lead, first + k * pitch);
        rounded |= has_long_steps(subarray(x, k), space + k * pitch, steps);
    }
    read_with_history(strided(y), lanes, past, lead, first + p * pitch);
    rounded |= has_long_steps(y, space + p * pitch, steps);
    if (is_given(lows)) {
        for (int64_t k = 0; k < p + 1; k++) {
            double *plane = first + (p + 1 + k) * pitch;
            read_with_history(strided(subarray(lows, k)), lanes, past, lead, plane);
        }
    }
    double *plane = first + (2 * p + 2) * pitch;
    store(plane, 0, splat(decay));
    if (is_given(decays)) {
        read_with_history(strided(decays), lanes, past, lead, plane);
    }
    Tuple_FetchPlan_x2 plans = (Tuple_FetchPlan_x2){plan_fetches(strided(subarray(x, 0)), coming,
            lead), plan_fetches(strided(y), coming, lead)};
    LaneRows rows = (LaneRows){(Planes){first, pitch, is_given(lows)}, plane, !is_given(decays) ? 0
            : LANES, is_given(decays) || decay != 1.0, past.deepest, lanes.longest, plans, written};
    return (Tuple_LaneRows_bool){rows, rounded};
}

INLINE Mask advance_factor(double *f, Fitting m, LaneRows rows, int64_t step) {
    fetch_step(rows.plans._0, step);
    fetch_step(rows.plans._1, step);
    if (rows.fades) {
        age_factor(f, m.q, load(rows.decays, step * rows.decay_pitch));
    }
    return add_row(f, m, rows.planes, step, splat(1.0));
}

INLINE int64_t sum_steps(double *f, Fitting m, LaneRows rows, double *to) {
    Mask extreme = first_lanes(0);
    clear_factor(f, m.q);
    for (int64_t i = 0; i < rows.longest; i++) {
        extreme |= advance_factor(f, m, rows, i);
    }
    copy_factor(to, f, m.q);
    return lane_bits(extreme) != 0 ? FF_EXTREME : 0;
}

typedef struct {
    double *suffixes;
    double *depths;
    double *histories;
    double *results;
} LaneWindows;

// Each lane's part of the window that lies before its run.
INLINE double *suffix_of(LaneWindows w, int64_t q, int64_t deepest, int64_t step) {
    Vec depths = load(w.depths, step * LANES);
    Vec most = load(w.histories, 0);
    int64_t size = factor_vectors(q);
    depths = where(less(splat(0.0), depths), where(less(depths, most), depths, most), splat(0.0));
    if (!(lane_bits(unequal(depths, splat(first_value(depths)))) != 0)) {
        return w.suffixes + (int64_t)first_value(depths) * size * LANES;
    }
    double *gathered = w.suffixes + (deepest + 1) * size * LANES;
    store(w.depths, step * LANES, depths);
    for (int64_t lane = 0; lane < LANES; lane++) {
        double *suffix = w.suffixes + (int64_t)w.depths[step * LANES + lane] * size * LANES;
        for (int64_t k = 0; k < size; k++) {
            gathered[k * LANES + lane] = suffix[k * LANES + lane];
        }
    }
    return gathered;
}

// Without history, the run goes on from its core; with it, suffixes merge with a prefix.
INLINE int64_t roll_steps(double *f, double *window, Fitting m, LaneRows rows, LaneWindows w, Wanted
        wanted) {
    int64_t q = m.q;
    int64_t pitch = rows.longest * LANES;
    Mask extreme = first_lanes(0);
    copy_factor(f, w.suffixes, q);
    if (!(rows.deepest != 0)) {
        for (int64_t i = 0; i < rows.longest; i++) {
            fetch_step(rows.written, i);
            extreme |= advance_factor(f, m, rows, i);
            put_fit(f, m, wanted, rows.planes, i, w.results + i * LANES, pitch);
        }
        return lane_bits(extreme) != 0 ? FF_EXTREME : 0;
    }
    for (int64_t depth = 1; depth < rows.deepest + 1; depth++) {
        Vec decay = load(rows.decays, -depth * rows.decay_pitch);
        extreme |= add_older_row(f, m, rows.planes, -depth, decay);
        copy_factor(w.suffixes + depth * factor_vectors(q) * LANES, f, q);
    }
    clear_factor(f, q);
    for (int64_t i = 0; i < rows.longest; i++) {
        fetch_step(rows.written, i);
        extreme |= advance_factor(f, m, rows, i);
        copy_factor(window, f, q);
        merge_older(window, m, suffix_of(w, q, rows.deepest, i));
        put_fit(window, m, wanted, rows.planes, i, w.results + i * LANES, pitch);
    }
    return lane_bits(extreme) != 0 ? FF_EXTREME : 0;
}

#define LINE_WORK (8 * LANES)

// a factor of two columns: on the stack, it can stay in registers
#define LINE (11 * LANES)

// `two` is room for two factors.
CALLED int64_t roll_lanes(Fitting m, LaneRows rows, LaneWindows w, Wanted wanted, double *two) {
    _Alignas(8 * LANES) double stack1_[LINE_WORK];
    _Alignas(8 * LANES) double stack2_[LINE];
    _Alignas(8 * LANES) double stack3_[LINE];
    if (m.q == 2 && m.intercept) {
        Fitting line = (Fitting){2, true, stack1_};
        return roll_steps(stack2_, stack3_, line, rows, w, wanted);
    }
    return roll_steps(two, two + factor_vectors(m.q) * LANES, m, rows, w, wanted);
}

// Fit the window that ends at each position, and give the status.
//
// parts, depths: from `split_runs`. `depths` and `decays` are (series, positions or rows).
// out: as for `roll`, with RESIDUAL_ROW too, and a row for each regressor in SLOPE and STDERR.
//     WEIGHT is the effective count, to which SXX and RSS are scaled. RVALUE is the root of r2.
static int64_t roll_fits(ff_array x, ff_array y, ff_array lows, ff_array decays, double decay, bool
        intercept, ff_array parts, ff_array depths, ff_array cores, int64_t min_count, int64_t
        fields, double flat_error, ff_array precisions, ff_array out, ff_array scratch) {
    _Alignas(8 * LANES) double stack1_[LANES];
    _Alignas(8 * LANES) int64_t stack2_[LANE_TABLE];
    _Alignas(8 * LANES) int64_t stack3_[LANE_TABLE];
    _Alignas(8 * LANES) int64_t stack4_[LANES];
    _Alignas(8 * LANES) int64_t stack5_[LANES];
    int64_t q = x.shape[0] + 1;
    int64_t series = y.shape[0];
    int64_t lead = y.shape[1] - out.shape[2];
    int64_t status = 0;
    int64_t items = parts.shape[0] * series;
    int64_t size = factor_vectors(q) * LANES;
    Fitting m = (Fitting){q, intercept, first_cache_line(scratch)};
    Wanted wanted = (Wanted){fields, (double)min_count, flat_error, (double *)row(precisions, 0)};
    double *two = m.work + 4 * q * LANES;
    double *histories = stack1_;
    int64_t *table = stack2_;
    int64_t *other = stack3_;
    int64_t *zeros = stack4_;
    int64_t *ends = stack5_;
    // a part overwrites the start of the next
    for (int64_t back = 0; back < items; back += LANES) {
        int64_t first = floor_divide(items - 1, LANES) * LANES - back;
        LaneRuns own = take_runs(table, parts, series, first);
        LaneRuns coming = take_runs(other, parts, series, max_int(first - LANES, 0));
        for (int64_t lane = 0; lane < LANES; lane++) {
            int64_t *part = (int64_t *)row(parts, floor_divide(min_int(first + lane, items - 1),
                    series));
            int64_t t1_ = own.start[lane] - part[FF_LAG];
            zeros[lane] = 0;
            ends[lane] = t1_;
            histories[lane] = (double)own.history[lane];
        }
        LaneRuns lanes = (LaneRuns){own.series, own.start, own.length, zeros, own.longest, 0,
                own.adjacent};
        LaneRuns past = (LaneRuns){own.series, ends, zeros, own.history, 0, own.deepest,
                own.adjacent};
        int64_t pitch = own.longest * LANES;
        double *suffixes = two + 2 * size;
        double *plane = suffixes + (own.deepest + 2) * size;
        LaneWindows w = (LaneWindows){suffixes, plane, histories, plane + pitch};
        Tuple_LaneRows_bool t2_ = read_rows(x, y, lows, decays, decay, lanes, past, coming, lead,
                plan_fetches(strided(subarray(out, 0)), lanes, 0), w.results + out.shape[0] *
                pitch);
        LaneRows rows = t2_._0;
        bool rounded = t2_._1;
        if (rounded) {
            return FF_ROUNDED;
        }
        if (own.deepest != 0) {
            read_plane(strided(depths), lanes, 0, 0, w.depths);
        }
        clear_factor(suffixes, q);
        if (is_given(cores)) {
            for (int64_t k = 0, k_end_ = factor_vectors(q); k < k_end_; k++) {
                store(suffixes, k * LANES, load_first((double *)row(cores, k), first, items -
                        first));
            }
        }
        status |= roll_lanes(m, rows, w, wanted, two);
        for (int64_t k = 0; k < out.shape[0]; k++) {
            write_plane(strided(subarray(out, k)), lanes, w.results + k * pitch);
        }
    }
    return status;
}

// Write the factor of each item to a table, and give the status. Runs have no history.
static int64_t sum_runs(ff_array x, ff_array y, ff_array lows, ff_array decays, double decay, bool
        intercept, ff_array runs, ff_array factors, ff_array scratch) {
    _Alignas(8 * LANES) int64_t stack1_[LANE_TABLE];
    _Alignas(8 * LANES) int64_t stack2_[LANE_TABLE];
    _Alignas(8 * LANES) double stack3_[LINE];
    _Alignas(8 * LANES) double stack4_[LINE_WORK];
    int64_t q = x.shape[0] + 1;
    int64_t series = y.shape[0];
    int64_t status = 0;
    int64_t items = runs.shape[0] * series;
    Fitting m = (Fitting){q, intercept, first_cache_line(scratch)};
    double *f = m.work + 4 * q * LANES;
    int64_t *table = stack1_;
    int64_t *other = stack2_;
    for (int64_t first = 0; first < items; first += LANES) {
        LaneRuns lanes = take_runs(table, runs, series, first);
        LaneRuns coming = take_runs(other, runs, series, first + LANES);
        Tuple_LaneRows_bool t1_ = read_rows(x, y, lows, decays, decay, lanes, lanes, coming, 0,
                plan_fetches(strided(y), lanes, 0), f + factor_vectors(q) * LANES);
        LaneRows rows = t1_._0;
        bool rounded = t1_._1;
        if (rounded) {
            return FF_ROUNDED;
        }
        if (q == 2 && intercept) {
            status |= sum_steps(stack3_, (Fitting){2, true, stack4_}, rows, f);
        } else {
            status |= sum_steps(f, m, rows, f);
        }
        for (int64_t k = 0, k_end_ = factor_vectors(q); k < k_end_; k++) {
            store_first((double *)row(factors, k), first, load(f, k * LANES), items - first);
        }
    }
    return status;
}

// factors[item r] = the merged factors of the runs firsts[r] to stops[r] - 1.
//
// tree: (nodes, series, factor_length). Node 2 a + n - 1 stands for the n runs from a on, where n
//     is a power of two that divides a. Only a single run is read as one node, so this also
//     builds the tree.
static void join_runs(ff_array tree, int64_t q, bool intercept, ff_array firsts, ff_array stops,
        ff_array factors, ff_array scratch) {
    _Alignas(8 * LANES) int64_t stack1_[LANES];
    _Alignas(8 * LANES) int64_t stack2_[LANES];
    int64_t items = factors.shape[1];
    int64_t size = factor_vectors(q);
    int64_t series = tree.shape[1];
    Fitting m = (Fitting){q, intercept, first_cache_line(scratch)};
    double *f = m.work + 4 * q * LANES;
    int64_t *ends = stack1_;
    double *older = f + size * LANES;
    int64_t *runs = stack2_;
    for (int64_t first = 0; first < items; first += LANES) {
        int64_t lanes = min_int(LANES, items - first);
        bool more = true;
        for (int64_t lane = 0; lane < LANES; lane++) {
            runs[lane] = floor_divide(min_int(first + lane, items - 1), series);
            ends[lane] = AT1(int64_t, stops, runs[lane]);
        }
        clear_factor(f, q);
        while (more) {
            clear_factor(older, q);
            more = false;
            for (int64_t lane = 0; lane < lanes; lane++) {
                int64_t r = runs[lane];
                int64_t end = ends[lane];
                if (end > AT1(int64_t, firsts, r)) {
                    int64_t n = end & -end;
                    while (n > 1 && (n > end - AT1(int64_t, firsts, r) || n == AT1(int64_t, stops,
                            r) - AT1(int64_t, firsts, r))) {
                        n >>= 1;
                    }
                    double *node = inner_row(tree, 2 * end - n - 1, first + lane - r * series);
                    for (int64_t k = 0; k < size; k++) {
                        older[k * LANES + lane] = node[k];
                    }
                    bool t1_ = more || end - n > AT1(int64_t, firsts, r);
                    ends[lane] = end - n;
                    more = t1_;
                }
            }
            merge_older(f, m, older);
        }
        for (int64_t k = 0; k < size; k++) {
            store_first((double *)row(factors, k), first, load(f, k * LANES), lanes);
        }
    }
}
