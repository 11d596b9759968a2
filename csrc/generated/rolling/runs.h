// Generated from fastfit/kernels/rolling/runs.py by csrc/translate.py. Do not edit.
// One run of positions per lane, copied between arrays and planes.
//
// A plane holds one vector per step, so that the lanes walk along their runs together.

// Read the vectors at source[starts[k]], and write their transpose to target[places[k]].
INLINE void copy_turned(Pointer source, int64_t *starts, double *target, int64_t *places) {
    _Alignas(8 * LANES) double stack1_[SQUARE];
    double *tile = stack1_;
    UNROLLED for (int64_t k = 0; k < LANES; k++) {
        store(tile, k * LANES, load_number(source, starts[k]));
    }
    transpose(tile);
    UNROLLED for (int64_t k = LANES - 1; k > -1; k += -1) {
        store(target, places[k], load(tile, k * LANES));
    }
}

// An array of (series, positions), with its strides in values.
typedef struct {
    Pointer data;
    int64_t across;
    int64_t along;
} Strided;

INLINE Strided strided(ff_array array) {
    int64_t size = array.itemsize;
    return (Strided){row_mixed(array, 0), floor_divide(array.strides[0], size),
            floor_divide(array.strides[1], size)};
}

typedef struct {
    int64_t *series;
    int64_t *start;
    int64_t *length;
    int64_t *history;
    int64_t longest;
    int64_t deepest;
    bool adjacent;
} LaneRuns;

// The items from `first` on, kept in `table`. Lanes past the last item repeat it.
INLINE LaneRuns take_runs(int64_t *table, ff_array runs, int64_t series, int64_t first) {
    int64_t item = min_int(first, runs.shape[0] * series - 1);
    int64_t r = floor_divide(item, series);
    int64_t s = floor_modulo(item, series);
    bool adjacent = s + LANES <= series;
    int64_t *start = table + LANES;
    int64_t *length = table + 2 * LANES;
    int64_t *history = table + 3 * LANES;
    int64_t longest = 0;
    int64_t deepest = longest;
    for (int64_t lane = 0; lane < LANES; lane++) {
        int64_t *run = (int64_t *)row(runs, r);
        int64_t t1_ = run[FF_START];
        table[lane] = s;
        start[lane] = t1_;
        int64_t t2_ = run[FF_HISTORY];
        length[lane] = run[FF_LENGTH];
        history[lane] = t2_;
        longest = max_int(longest, run[FF_LENGTH]);
        deepest = max_int(deepest, run[FF_HISTORY]);
        if (s + 1 < series) {
            s += 1;
        } else if (r + 1 < runs.shape[0]) {
            r += 1;
            s = 0;
        }
    }
    return (LaneRuns){table, start, length, history, longest, deepest, adjacent};
}

// The index of the position `shift` after the start of a lane's run.
INLINE int64_t offset(Strided array, LaneRuns lanes, int64_t lane, int64_t shift) {
    return lanes.series[lane] * array.across + (lanes.start[lane] + shift) * array.along;
}

// Whether the values of one step lie side by side.
INLINE bool lies_across(Strided array, LaneRuns lanes) {
    return lanes.adjacent && array.across == 1;
}

// Fill in where the lanes start and where a tile's steps lie in a plane.
//
// Gives how many steps of every lane can be copied as whole vectors.
INLINE int64_t laid_out(Strided array, LaneRuns lanes, int64_t shift, int64_t *counts, int64_t
        *offsets, int64_t *steps) {
    int64_t shared = counts[0];
    for (int64_t lane = 0; lane < LANES; lane++) {
        offsets[lane] = offset(array, lanes, lane, shift);
        steps[lane] = lane * LANES;
        shared = min_int(shared, counts[lane]);
    }
    return lies_across(array, lanes) || (array.along == 1 && shared >= LANES) ? shared : 0;
}

// Copy the runs, `lead` rows on, and before them the history that ends `lag` rows earlier.
//
// A lane that is shorter than others is filled up with NaN.
INLINE void read_plane_case(Strided array, LaneRuns lanes, int64_t lead, int64_t lag, double *plane)
        {
    _Alignas(8 * LANES) int64_t stack1_[LANES];
    _Alignas(8 * LANES) int64_t stack2_[LANES];
    int64_t *offsets = stack1_;
    int64_t *steps = stack2_;
    for (int64_t back = 0; back < (int64_t)1 + (lanes.deepest > 0); back++) {
        int64_t *counts = back != 0 ? lanes.history : lanes.length;
        int64_t shared = laid_out(array, lanes, lead - back * lag, counts, offsets, steps);
        int64_t first = -back * shared;
        int64_t last = first + shared;
        if (lies_across(array, lanes)) {
            Pointer start = advance_mixed(array.data, offsets[0]);
            for (int64_t i = first; i < last; i++) {
                store(plane, i * LANES, load_number(start, i * array.along));
            }
        } else {
            for (int64_t step = first; step < last; step += LANES) {
                // the last tile overlaps the one before
                int64_t i = min_int(step, last - LANES);
                copy_turned(advance_mixed(array.data, i), offsets, plane + i * LANES, steps);
            }
        }
        for (int64_t i = back != 0 ? -lanes.deepest : last; i < (back != 0 ? first : lanes.longest);
                i++) {
            store(plane, i * LANES, splat((double)NAN));
        }
        for (int64_t lane = 0; lane < LANES; lane++) {
            Pointer start = advance_mixed(array.data, offsets[lane]);
            double *to = plane + lane;
            for (int64_t i = back != 0 ? -counts[lane] : last, i_end_ = back != 0 ? first :
                    counts[lane]; i < i_end_; i++) {
                to[i * LANES] = number_at(start, i * array.along);
            }
        }
    }
}

// The same, compiled once for each of these cases.
static void read_plane(Strided array, LaneRuns lanes, int64_t lead, int64_t lag, double *plane) {
    if (array.data.kind == FF_REAL && array.data.itemsize == 8) {
        array.data.kind = FF_REAL;
        array.data.itemsize = 8;
        read_plane_case(array, lanes, lead, lag, plane);
    } else if (array.data.kind == FF_REAL && array.data.itemsize == 4) {
        array.data.kind = FF_REAL;
        array.data.itemsize = 4;
        read_plane_case(array, lanes, lead, lag, plane);
    } else if (array.data.kind == FF_SIGNED && array.data.itemsize == 8) {
        array.data.kind = FF_SIGNED;
        array.data.itemsize = 8;
        read_plane_case(array, lanes, lead, lag, plane);
    } else {
        array.data.kind = FF_SIGNED;
        array.data.itemsize = 4;
        read_plane_case(array, lanes, lead, lag, plane);
    }
}

// The last lane goes first: one that repeats an item has no core, and must be overwritten.
CALLED void write_plane(Strided array, LaneRuns lanes, double *plane) {
    _Alignas(8 * LANES) int64_t stack1_[LANES];
    _Alignas(8 * LANES) int64_t stack2_[LANES];
    int64_t *offsets = stack1_;
    int64_t *steps = stack2_;
    double *out = as_floats_mixed(array.data);
    int64_t shared = laid_out(array, lanes, 0, lanes.length, offsets, steps);
    if (lies_across(array, lanes)) {
        double *start = out + offsets[0];
        for (int64_t i = 0; i < shared; i++) {
            store(start, i * array.along, load(plane, i * LANES));
        }
    } else {
        for (int64_t step = 0; step < shared; step += LANES) {
            int64_t i = min_int(step, shared - LANES);
            copy_turned(MIXED(plane + i * LANES, FF_REAL), steps, out + i, offsets);
        }
    }
    for (int64_t lane = LANES - 1; lane > -1; lane += -1) {
        double *start = out + offsets[lane];
        for (int64_t i = shared, i_end_ = lanes.length[lane]; i < i_end_; i++) {
            start[i * array.along] = plane[i * LANES + lane];
        }
    }
}

// The memory of some runs. At each step one lane, in turn, asks for a cache line.
typedef struct {
    uint8_t *start;
    int64_t per_step;
    int64_t per_lane;
} FetchPlan;

INLINE FetchPlan plan_fetches(Strided array, LaneRuns lanes, int64_t shift) {
    // then only the last lane's cache line can be new
    bool across = lies_across(array, lanes);
    Pointer start = advance_mixed(array.data, offset(array, lanes, across ? LANES - 1 : 0, shift));
    int64_t size = address_mixed(advance_mixed(start, 1)) - address_mixed(start);
    // most often in a row
    if (!lanes.adjacent) {
        return (FetchPlan){bytes_at(address_mixed(start)), LANES * size, 0};
    }
    return (FetchPlan){bytes_at(address_mixed(start)), array.along * size, across ? 0 : array.across
            * size};
}

INLINE void fetch_step(FetchPlan plan, int64_t step) {
    prefetch(plan.start, step * plan.per_step + (step & (LANES - 1)) * plan.per_lane);
}

#define LANE_TABLE (4 * LANES)
