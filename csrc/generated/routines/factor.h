// Generated from fastfit/kernels/routines/factor.py by csrc/translate.py. Do not edit.
// A running state of rows: their means, and a triangular R whose R'R is their scatter.
//
// The state is (FACTOR + p, p), with the rows ROWS to FACTOR of `constants`. Each panel is centred on
// its own mean, linked to the rows before it, and reflected into R, so nothing is squared. The work is
// done on a copy in whole vectors, so a state that refuses some rows stays as it was.

// Of the scratch to add or merge rows of p columns, or also to solve their state.
static int64_t work_length(int64_t p, bool solving) {
    int64_t width = (p + 7) & -8;
    return width * ((solving ? 18 : 1) * width + 3 * COLUMN) + 64;
}

typedef struct {
    double *state;
    int64_t pitch;
    double *panel;
    double *block;
} Work;

CALLED Work opened(ff_array state, ff_array scratch) {
    int64_t p = state.shape[1];
    double *copy = first_cache_line(scratch);
    int64_t pitch = whole_vectors(p) * LANES;
    clear(copy, (FF_FACTOR + pitch + COLUMN) * whole_vectors(p));
    for (int64_t i = 0; i < FF_FACTOR + p; i++) {
        for (int64_t j = 0; j < p; j += LANES) {
            store(copy, i * pitch + j, load_first((double *)row(state, i), j, p - j));
        }
    }
    double *panel = copy + (FF_FACTOR + pitch) * pitch;
    return (Work){copy, pitch, panel, panel + COLUMN * pitch};
}

CALLED void close(Work work, double added, ff_array state) {
    work.state[FF_ROWS] += added;
    for (int64_t i = 0; i < state.shape[0]; i++) {
        for (int64_t j = 0; j < state.shape[1]; j++) {
            ((double *)row(state, i))[j] = work.state[i * work.pitch + j];
        }
    }
}

// Bring the strip from column j on into units of `least` or more, and give them.
INLINE Vec widen_units(Work work, int64_t p, int64_t j, Vec least) {
    Vec old = load(work.state, FF_UNITS * work.pitch + j);
    Vec units = where(less(old, least), least, old);
    store(work.state, FF_UNITS * work.pitch + j, units);
    for (int64_t i = FF_HIGHS, i_end_ = lane_bits(less(old, least)) != 0 ? FF_FACTOR + p : 0; i <
            i_end_; i++) {
        store(work.state, i * work.pitch + j, load(work.state, i * work.pitch + j) * (old / units));
    }
    return units;
}

// Move a strip's means toward those of `count` more rows. Gives the row that links them.
INLINE Vec link(Work work, int64_t j, double count, double before, Vec high, Vec low) {
    double *means = work.state + (FF_HIGHS * work.pitch + j);
    return move_means(joint(count, before), high, low, means, means + work.pitch, LANES);
}

// Some rows of x and y, side by side.
CALLED void copy_block(ff_array x, ff_array y, int64_t first, int64_t count, double *block, int64_t
        pitch) {
    for (int64_t r = 0; r < count; r++) {
        for (int64_t j = 0; j < x.shape[1]; j++) {
            block[r * pitch + j] = real_at(moved_mixed(row_mixed(x, first + r), j * x.strides[1]),
                    0);
        }
        if (is_given(y)) {
            block[r * pitch + x.shape[1]] = real_at(row_mixed(y, first + r), 0);
        }
    }
}

// The statuses of routines. fastfit.h has them under the same numbers.
#define NOT_FINITE 1

// Add the rows of x, with y as a last column. Gives 0 or NOT_FINITE.
static int64_t factor_add(ff_array state, ff_array x, ff_array y, ff_array scratch) {
    int64_t p = state.shape[1];
    Work work = opened(state, scratch);
    for (int64_t first = 0; first < x.shape[0]; first += FF_PANEL_ROWS) {
        int64_t count = min_int(FF_PANEL_ROWS, x.shape[0] - first);
        copy_block(x, y, first, count, work.block, work.pitch);
        for (int64_t s = 0, s_end_ = whole_vectors(p); s < s_end_; s++) {
            int64_t j = s * LANES;
            double *strip = work.panel + s * STRIP;
            Vec peak = splat(0.0);
            Vec poison = peak;
            Vec drift = peak;
            for (int64_t r = 0; r < count; r++) {
                Vec value = load_first(work.block, r * work.pitch + j, p - j);
                store(strip, r * LANES, value);
                peak = where(less(peak, magnitude(value)), magnitude(value), peak);
                poison += (value - value);
            }
            if (lane_bits(unequal(poison, splat(0.0))) != 0) {
                return NOT_FINITE;
            }
            Vec scale = 1.0 / widen_units(work, p, j, unit_of(peak));
            Vec origin = load(strip, 0) * scale;
            for (int64_t r = 0; r < count; r++) {
                drift += (load(strip, r * LANES) * scale - origin);
            }
            Tuple_Vec_x2 t1_ = two_sum(origin, drift / (double)count);
            Vec high = t1_._0;
            Vec low = t1_._1;
            for (int64_t r = 0; r < count; r++) {
                store(strip, r * LANES, load(strip, r * LANES) * scale - high - low);
            }
            Vec link_ = link(work, j, (double)count, work.state[FF_ROWS] + (double)first, high,
                    low);
            store(strip, count * LANES, link_);
        }
        double *factor = work.state + FF_FACTOR * work.pitch;
        reflect(work.panel, p, count + 1, factor, address(factor));
    }
    close(work, (double)x.shape[0], state);
    return 0;
}

// Add the rows of another state: those of its R stand for them.
static void factor_merge(ff_array state, ff_array other, ff_array scratch) {
    int64_t p = state.shape[1];
    double added = ((double *)row(other, FF_ROWS))[0];
    Work work = opened(state, scratch);
    for (int64_t first = 0; first < (added != 0 ? p : 0); first += FF_PANEL_ROWS) {
        int64_t count = min_int(FF_PANEL_ROWS, p - first);
        for (int64_t s = 0, s_end_ = whole_vectors(p); s < s_end_; s++) {
            int64_t j = s * LANES;
            double *strip = work.panel + s * STRIP;
            Vec link_ = splat(0.0);
            Vec units = unit_of(load_first((double *)row(other, FF_UNITS), j, p - j));
            Vec scale = units / widen_units(work, p, j, units);
            for (int64_t r = 0; r < count; r++) {
                Vec values = load_first((double *)row(other, FF_FACTOR + first + r), j, p - j);
                store(strip, r * LANES, values * scale);
            }
            if (first == 0) {
                Vec high = load_first((double *)row(other, FF_HIGHS), j, p - j) * scale;
                Vec low = load_first((double *)row(other, FF_LOWS), j, p - j) * scale;
                link_ = link(work, j, added, work.state[FF_ROWS], high, low);
            }
            store(strip, count * LANES, link_);
        }
        double *factor = work.state + FF_FACTOR * work.pitch;
        reflect(work.panel, p, count + 1, factor, address(factor));
    }
    close(work, added, state);
}

// The statuses of routines. fastfit.h has them under the same numbers.
#define OUT_OF_RANGE 4

// The statuses of routines. fastfit.h has them under the same numbers.
#define TOO_FEW_ROWS 2

// The statuses of routines. fastfit.h has them under the same numbers.
#define COLLINEAR 3
