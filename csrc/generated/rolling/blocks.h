// Generated from fastfit/kernels/rolling/blocks.py by csrc/translate.py. Do not edit.
// The windows of one block.
//
// A run is cut into blocks of one window's length; each window is then a suffix of one block plus a
// prefix of the next (van Herk, 1992). Pairs are only ever added. Sums around the block's first
// pair are tried first; lines take over where they lose digits.

#define PART (FF_LINE_SUMS * LANES)

typedef struct {
    FetchPlan _0;
    FetchPlan _1;
    FetchPlan _2;
    FetchPlan _3;
    FetchPlan _4;
} Tuple_FetchPlan_x5;

// Window i is the steps start + 1 - span + i to start + i, as far as they exist.
typedef struct {
    int64_t start;
    int64_t steps;
    int64_t span;
    int64_t shortest;
    double min_count;
    double *suffixes;
    double *results;
    int64_t pitch;
    Tuple_FetchPlan_x5 plans;
    bool lagged;
    bool has_core;
} Block;

// The place of window i's suffix. Those past the block's last window share one.
INLINE double *suffix(Block b, int64_t i) {
    return b.suffixes + min_int(max_int(i, b.shortest), b.steps) * PART;
}

INLINE void fetch_coming(Block b, int64_t i) {
    UNROLLED for (int64_t k = 0; k < 3; k++) {
        fetch_step((FetchPlan[]){b.plans._0, b.plans._1, b.plans._2, b.plans._3, b.plans._4}[k],
                b.start + i);
    }
    if (b.lagged) {
        UNROLLED for (int64_t k = 3; k < 5; k++) {
            fetch_step((FetchPlan[]){b.plans._0, b.plans._1, b.plans._2, b.plans._3, b.plans._4}[k],
                    b.start + i);
        }
    }
}

CALLED void roll_lines_of_block(Block b, int64_t fields, Planes planes, Line line) {
    for (int64_t i = b.span - 1; i > b.shortest; i += -1) {
        keep_line(suffix(b, i), line);
        line = line_with_step(line, planes, b.start - b.span + i);
    }
    keep_line(suffix(b, 0), line);
    line = no_line();
    for (int64_t i = 0; i < b.steps; i++) {
        fetch_coming(b, i);
        line = line_with_step(line, planes, b.start + i);
        double *to = b.results + (b.start + i) * LANES;
        put_line(kept_line(suffix(b, i)), line, b.min_count, fields, to, b.pitch);
    }
}

INLINE bool roll_sums_of_block(Block b, int64_t fields, Planes planes, Line core, bool surveyed) {
    PointShift shift = first_pairs(planes, b.start, b.start + b.steps);
    if (!(surveyed || is_ordinary_shift(shift))) {
        return false;
    }
    Sums sums = b.has_core ? sums_of_line(core, shift) : no_sums();
    for (int64_t i = b.span - 1; i > b.shortest; i += -1) {
        keep_sums(suffix(b, i), sums);
        sums = sums_with_step(sums, shift, planes, b.start - b.span + i);
    }
    keep_sums(suffix(b, 0), sums);
    Vec squares = sums.uu + sums.vv;
    sums = no_sums();
    Mask rough = first_lanes(0);
    for (int64_t i = 0; i < b.steps; i++) {
        fetch_coming(b, i);
        sums = sums_with_step(sums, shift, planes, b.start + i);
        double *to = b.results + (b.start + i) * LANES;
        rough |= put_sums(suffix(b, i), sums, shift, b.min_count, fields, to, b.pitch);
    }
    Mask in_range = less(squares + sums.uu + sums.vv, splat(surveyed ? (double)INFINITY :
            MOST_SQUARES));
    return !(lane_bits(rough | ~in_range) != 0);
}

// Returns whether the sums were good enough and, unless the planes are surveyed, in range.
CALLED bool roll_sums(Block b, int64_t fields, Planes planes, Line core, bool surveyed) {
    // so little work that testing for the other fields would show
    if (fields == shift_left(1, FF_RVALUE)) {
        return roll_sums_of_block(b, shift_left(1, FF_RVALUE), planes, core, surveyed);
    }
    return roll_sums_of_block(b, fields, planes, core, surveyed);
}
