// Generated from fastfit/kernels/rolling/windows.py by csrc/translate.py. Do not edit.
// Lines of trailing windows, for one run of positions in each lane.
//
// Windows are found in runs: consecutive positions of one series, which one vector lane works through.
// A table of runs is (runs >= 1, 3), and holds the first position, the number of positions (at least
// 1) and how many rows of history there are (at most `span` - 1). Every series has the same runs; run
// r of series s is item r * series + s.
//
// x and y are (series, rows), with free strides. `lows` is None, or (2, series, rows) with exact
// additions to x and to y. A pair with NaN is skipped, and infinity makes RAW_SLOPE and RSS NaN.
// A kernel's status is 0 if its lines are right, and else EXTREME or ROUNDED.

typedef struct {
    Planes _0;
    bool _1;
} Tuple_Planes_bool;

// The planes of the runs and their history, and whether integers have been rounded.
INLINE Tuple_Planes_bool read_pairs(ff_array x, ff_array y, ff_array lows, LaneRuns lanes, int64_t
        lead, int64_t lag, double *space) {
    double *first = space + lanes.deepest * LANES;
    int64_t steps = lanes.deepest + lanes.longest;
    int64_t pitch = steps * LANES;
    read_plane(strided(x), lanes, lead, lag, first);
    read_plane(strided(y), lanes, lead, lag, first + pitch);
    if (is_given(lows)) {
        for (int64_t k = 0; k < 2; k++) {
            double *plane = first + (2 + k) * pitch;
            read_plane(strided(subarray(lows, k)), lanes, lead, lag, plane);
        }
    }
    bool rounded = has_long_steps(x, space, steps) || has_long_steps(y, space + pitch, steps);
    return (Tuple_Planes_bool){(Planes){first, pitch, is_given(lows)}, rounded};
}

// Fit a line to the window that ends at each position of each run, and give the status.
//
// out: (fields, series, positions) with free strides. It gets the rows of a table of lines
//     and STDERR whose bits are set in `fields`, in rising order. In a window of fewer than
//     `min_count` pairs, COUNT, RAW_SLOPE, RSS and the derived rows are NaN, and the rest is open.
// x, y: their last rows are the positions; any before them serve as history.
// span, lag: a window is the last `span` rows of a run's history and the run itself. The
//     history ends `lag` rows before the run.
// cores: None, or a table of lines, one per item, to add to each of its windows. No run is
//     then longer than `span`.
static int64_t roll(ff_array x, ff_array y, ff_array lows, ff_array runs, int64_t span, int64_t lag,
        ff_array cores, int64_t min_count, int64_t fields, ff_array out, ff_array scratch) {
    _Alignas(8 * LANES) int64_t stack1_[LANE_TABLE];
    _Alignas(8 * LANES) int64_t stack2_[LANE_TABLE];
    int64_t series = y.shape[0];
    int64_t lead = y.shape[1] - out.shape[2];
    int64_t status = 0;
    int64_t items = runs.shape[0] * series;
    double *results = first_cache_line(scratch);
    double widest = !is_given(lows) && !is_given(cores) ? widest_ratio(fields) : 0.0;
    int64_t *table = stack1_;
    int64_t *other = stack2_;
    Strided xs = strided(x);
    Strided ys = strided(y);
    LaneRuns coming = take_runs(table, runs, series, 0);
    for (int64_t first = 0; first < items; first += LANES) {
        int64_t *t1_ = table;
        table = other;
        other = t1_;
        LaneRuns lanes = coming;
        coming = take_runs(table, runs, series, first + LANES);
        int64_t pitch = lanes.longest * LANES;
        double *suffixes = results + out.shape[0] * pitch;
        double *space = suffixes + (min_int(span, lanes.longest) + 1) * PART;
        Tuple_Planes_bool t2_ = read_pairs(x, y, lows, lanes, lead, lag, space);
        Planes planes = t2_._0;
        bool rounded = t2_._1;
        if (rounded) {
            return FF_ROUNDED;
        }
        Line core = !is_given(cores) ? no_line() : load_line(cores, first, items - first);
        int64_t before = lead - lag - coming.longest;
        Tuple_FetchPlan_x5 plans = (Tuple_FetchPlan_x5){plan_fetches(strided(subarray(out, 0)),
                lanes, 0), plan_fetches(xs, coming, lead), plan_fetches(ys, coming, lead),
                plan_fetches(xs, coming, before), plan_fetches(ys, coming, before)};
        bool surveyed = is_always_ordinary(x) && is_always_ordinary(y);
        bool tight = false;
        Scales scales = (Scales){AS_GIVEN, splat(1.0), splat(1.0)};
        int64_t start = 0;
        while (start < lanes.longest) {
            Block b = (Block){start, min_int(span, lanes.longest - start), span, max_int(span - 1 -
                    start - lanes.deepest, 0), (double)min_count, suffixes, results, pitch, plans,
                    lag != 0, is_given(cores)};
            if (!tight && roll_sums(b, fields, planes, core, surveyed)) {
                start += span;
            } else if (surveyed) {
                roll_lines_of_block(b, fields, planes, core);
                // a close fit is likely to last
                tight = (fields & FIELDS_OF_ERRORS) != 0;
                start += span;
            } else {
                // look at the values' sizes, then try again
                scales = survey_planes(space, lanes.deepest + lanes.longest, widest);
                status = scales.state == TOO_WIDE ? FF_EXTREME : status;
                surveyed = true;
                start = scales.state == SCALED ? 0 : start;
            }
        }
        if (scales.state == SCALED) {
            unscale_fields(results, lanes.longest, fields, scales);
        }
        for (int64_t k = 0; k < out.shape[0]; k++) {
            write_plane(strided(subarray(out, k)), lanes, results + k * pitch);
        }
    }
    return status;
}
