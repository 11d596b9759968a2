// Generated from fastfit/kernels/pairs/groups.py by csrc/translate.py. Do not edit.
// Pairs to lines, for series that lie mixed under labels.

INLINE void add_pair(Pairs pairs, int64_t i, double *s, bool choosing, bool sloped) {
    Pointer xs = pairs.x;
    Pointer ys = pairs.y;
    Pointer ws = pairs.w;
    bool weighted = pairs.weighted;
    bool skip_nan = pairs.skip_nan;
    double x = real_at(xs, i);
    double y = real_at(ys, i);
    double w = weighted ? real_at(ws, i) : 1.0;
    bool kept = is_kept(x, y, w, skip_nan);
    if (choosing && s[FF_SUM_1] == 0.0) {
        s[FF_SHIFT_X] = kept ? x : (double)NAN;
        s[FF_SHIFT_Y] = y;
    }
    if (!kept) {
        return;
    }
    double u = x - s[FF_SHIFT_X];
    double v = y - s[FF_SHIFT_Y];
    if (sloped) {
        v -= s[FF_SHIFT_SLOPE] * u;
    }
    if (weighted) {
        s[FF_SUM_W] += w;
    }
    s[FF_SUM_1] += 1.0;
    s[FF_SUM_U] += w * u;
    s[FF_SUM_V] += w * v;
    s[FF_SUM_UU] += w * u * u;
    s[FF_SUM_UV] += w * u * v;
    s[FF_SUM_VV] += w * v * v;
}

INLINE void prefetch_rows(Pairs pairs, Pointer codes, int64_t i) {
    prefetch_mixed(codes, i + BATCHES_AHEAD);
    prefetch_mixed(pairs.x, i + BATCHES_AHEAD);
    prefetch_mixed(pairs.y, i + BATCHES_AHEAD);
}

// rows between two looks for a run of one group
#define STRETCH 512

// four sums of each group, then two more
#define FOURS 4096

// Pair i is added to the sums of group codes[i] - offset, if that is below `size`.
typedef struct {
    Pointer codes;
    int64_t offset;
    double *sums;
    uint64_t size;
} Groups;

// For pairs without weights. `plain` means level shifts, and no NaN to skip.
INLINE void tally_stretch_case(Pairs given, Groups groups, double *tally, int64_t start, bool
        choosing, bool plain) {
    Pairs pairs = (Pairs){given.x, given.y, given.w, false, given.skip_nan};
    for (int64_t first = start; first < start + STRETCH; first += 4) {
        prefetch_rows(pairs, groups.codes, first);
        UNROLLED for (int64_t k = 0; k < 4; k++) {
            int64_t i = first + k;
            uint64_t place = group_of(integer_at(groups.codes, i), groups.offset);
            if (place >= groups.size) {
                continue;
            }
            int64_t group = lanes_signed(place);
            double x = real_at(pairs.x, i);
            double y = real_at(pairs.y, i);
            double *s = groups.sums + group * FF_SUM_FIELDS;
            if (!(word_at(s, FF_SUM_1) != 0) || (!plain && (x != x || y != y))) {
                add_pair(pairs, i, s, choosing, !plain);
            } else {
                double *four = tally + 4 * group;
                double *two = tally + (FOURS + 2 * group);
                tally_pair(x, y, s, !plain, four, two);
            }
        }
    }
}

// The same, compiled once for each of these cases.
static void tally_stretch(Pairs given, Groups groups, double *tally, int64_t start, bool choosing,
        bool plain) {
    if (given.x.itemsize == 8 && given.y.itemsize == 8 && groups.codes.itemsize == 8 && plain ==
            false) {
        given.x.itemsize = 8;
        given.y.itemsize = 8;
        groups.codes.itemsize = 8;
        plain = false;
        tally_stretch_case(given, groups, tally, start, choosing, plain);
    } else if (given.x.itemsize == 8 && given.y.itemsize == 8 && groups.codes.itemsize == 8 && plain
            == true) {
        given.x.itemsize = 8;
        given.y.itemsize = 8;
        groups.codes.itemsize = 8;
        plain = true;
        tally_stretch_case(given, groups, tally, start, choosing, plain);
    } else if (given.x.itemsize == 8 && given.y.itemsize == 8 && groups.codes.itemsize == 4 && plain
            == false) {
        given.x.itemsize = 8;
        given.y.itemsize = 8;
        groups.codes.itemsize = 4;
        plain = false;
        tally_stretch_case(given, groups, tally, start, choosing, plain);
    } else if (given.x.itemsize == 8 && given.y.itemsize == 8 && groups.codes.itemsize == 4 && plain
            == true) {
        given.x.itemsize = 8;
        given.y.itemsize = 8;
        groups.codes.itemsize = 4;
        plain = true;
        tally_stretch_case(given, groups, tally, start, choosing, plain);
    } else if (given.x.itemsize == 4 && given.y.itemsize == 4 && groups.codes.itemsize == 8 && plain
            == false) {
        given.x.itemsize = 4;
        given.y.itemsize = 4;
        groups.codes.itemsize = 8;
        plain = false;
        tally_stretch_case(given, groups, tally, start, choosing, plain);
    } else if (given.x.itemsize == 4 && given.y.itemsize == 4 && groups.codes.itemsize == 8 && plain
            == true) {
        given.x.itemsize = 4;
        given.y.itemsize = 4;
        groups.codes.itemsize = 8;
        plain = true;
        tally_stretch_case(given, groups, tally, start, choosing, plain);
    } else if (given.x.itemsize == 4 && given.y.itemsize == 4 && groups.codes.itemsize == 4 && plain
            == false) {
        given.x.itemsize = 4;
        given.y.itemsize = 4;
        groups.codes.itemsize = 4;
        plain = false;
        tally_stretch_case(given, groups, tally, start, choosing, plain);
    } else if (given.x.itemsize == 4 && given.y.itemsize == 4 && groups.codes.itemsize == 4 && plain
            == true) {
        given.x.itemsize = 4;
        given.y.itemsize = 4;
        groups.codes.itemsize = 4;
        plain = true;
        tally_stretch_case(given, groups, tally, start, choosing, plain);
    } else if (groups.codes.itemsize == 8 && plain == false) {
        groups.codes.itemsize = 8;
        plain = false;
        tally_stretch_case(given, groups, tally, start, choosing, plain);
    } else if (groups.codes.itemsize == 8 && plain == true) {
        groups.codes.itemsize = 8;
        plain = true;
        tally_stretch_case(given, groups, tally, start, choosing, plain);
    } else if (groups.codes.itemsize == 4 && plain == false) {
        groups.codes.itemsize = 4;
        plain = false;
        tally_stretch_case(given, groups, tally, start, choosing, plain);
    } else {
        groups.codes.itemsize = 4;
        plain = true;
        tally_stretch_case(given, groups, tally, start, choosing, plain);
    }
}

INLINE void prefetch_group(Groups groups, int64_t i) {
    int64_t start = lanes_signed(group_of(integer_at(groups.codes, i), groups.offset) *
            (uint64_t)FF_SUM_FIELDS);
    prefetch(groups.sums, start);
    prefetch(groups.sums + FF_SUM_VV, start);
}

// rows between the prefetch of a group and its use
#define GROUPS_SOON 24

INLINE void add_to_groups_case(Pairs pairs, Groups groups, int64_t start, int64_t stop, int64_t
        prefetched, bool choosing, bool sloped) {
    for (int64_t i = start; i < stop; i++) {
        if (!((i & 7) != 0)) {
            prefetch_rows(pairs, groups.codes, i);
        }
        if (i < prefetched) {
            prefetch_group(groups, i + GROUPS_SOON);
        }
        uint64_t group = group_of(integer_at(groups.codes, i), groups.offset);
        if (group < groups.size) {
            add_pair(pairs, i, groups.sums + lanes_signed(group) * FF_SUM_FIELDS, choosing, sloped);
        }
    }
}

// The same, compiled once for each of these cases.
static void add_to_groups(Pairs pairs, Groups groups, int64_t start, int64_t stop, int64_t
        prefetched, bool choosing, bool sloped) {
    if (pairs.x.itemsize == 8 && pairs.y.itemsize == 8 && groups.codes.itemsize == 8 &&
            pairs.weighted == false) {
        pairs.x.itemsize = 8;
        pairs.y.itemsize = 8;
        groups.codes.itemsize = 8;
        pairs.weighted = false;
        add_to_groups_case(pairs, groups, start, stop, prefetched, choosing, sloped);
    } else if (pairs.x.itemsize == 8 && pairs.y.itemsize == 8 && groups.codes.itemsize == 8 &&
            pairs.weighted == true) {
        pairs.x.itemsize = 8;
        pairs.y.itemsize = 8;
        groups.codes.itemsize = 8;
        pairs.weighted = true;
        add_to_groups_case(pairs, groups, start, stop, prefetched, choosing, sloped);
    } else if (pairs.x.itemsize == 8 && pairs.y.itemsize == 8 && groups.codes.itemsize == 4 &&
            pairs.weighted == false) {
        pairs.x.itemsize = 8;
        pairs.y.itemsize = 8;
        groups.codes.itemsize = 4;
        pairs.weighted = false;
        add_to_groups_case(pairs, groups, start, stop, prefetched, choosing, sloped);
    } else if (pairs.x.itemsize == 8 && pairs.y.itemsize == 8 && groups.codes.itemsize == 4 &&
            pairs.weighted == true) {
        pairs.x.itemsize = 8;
        pairs.y.itemsize = 8;
        groups.codes.itemsize = 4;
        pairs.weighted = true;
        add_to_groups_case(pairs, groups, start, stop, prefetched, choosing, sloped);
    } else if (pairs.x.itemsize == 4 && pairs.y.itemsize == 4 && groups.codes.itemsize == 8 &&
            pairs.weighted == false) {
        pairs.x.itemsize = 4;
        pairs.y.itemsize = 4;
        groups.codes.itemsize = 8;
        pairs.weighted = false;
        add_to_groups_case(pairs, groups, start, stop, prefetched, choosing, sloped);
    } else if (pairs.x.itemsize == 4 && pairs.y.itemsize == 4 && groups.codes.itemsize == 8 &&
            pairs.weighted == true) {
        pairs.x.itemsize = 4;
        pairs.y.itemsize = 4;
        groups.codes.itemsize = 8;
        pairs.weighted = true;
        add_to_groups_case(pairs, groups, start, stop, prefetched, choosing, sloped);
    } else if (pairs.x.itemsize == 4 && pairs.y.itemsize == 4 && groups.codes.itemsize == 4 &&
            pairs.weighted == false) {
        pairs.x.itemsize = 4;
        pairs.y.itemsize = 4;
        groups.codes.itemsize = 4;
        pairs.weighted = false;
        add_to_groups_case(pairs, groups, start, stop, prefetched, choosing, sloped);
    } else if (pairs.x.itemsize == 4 && pairs.y.itemsize == 4 && groups.codes.itemsize == 4 &&
            pairs.weighted == true) {
        pairs.x.itemsize = 4;
        pairs.y.itemsize = 4;
        groups.codes.itemsize = 4;
        pairs.weighted = true;
        add_to_groups_case(pairs, groups, start, stop, prefetched, choosing, sloped);
    } else if (groups.codes.itemsize == 8 && pairs.weighted == false) {
        groups.codes.itemsize = 8;
        pairs.weighted = false;
        add_to_groups_case(pairs, groups, start, stop, prefetched, choosing, sloped);
    } else if (groups.codes.itemsize == 8 && pairs.weighted == true) {
        groups.codes.itemsize = 8;
        pairs.weighted = true;
        add_to_groups_case(pairs, groups, start, stop, prefetched, choosing, sloped);
    } else if (groups.codes.itemsize == 4 && pairs.weighted == false) {
        groups.codes.itemsize = 4;
        pairs.weighted = false;
        add_to_groups_case(pairs, groups, start, stop, prefetched, choosing, sloped);
    } else {
        groups.codes.itemsize = 4;
        pairs.weighted = true;
        add_to_groups_case(pairs, groups, start, stop, prefetched, choosing, sloped);
    }
}

// Threads share out this table, so many rows are another's. List ours without a branch.
INLINE void add_to_share_case(Pairs pairs, Groups groups, int64_t start, int64_t stop, bool
        choosing) {
    _Alignas(8 * LANES) int64_t stack1_[STRETCH];
    Pointer codes = groups.codes;
    int64_t offset = groups.offset;
    double *sums = groups.sums;
    uint64_t size = groups.size;
    int64_t *rows = stack1_;
    int64_t count = 0;
    for (int64_t i = start; i < stop; i++) {
        rows[count] = i;
        count += (group_of(integer_at(codes, i), offset) < size);
    }
    for (int64_t k = -GROUPS_SOON; k < count; k++) {
        if (k + GROUPS_SOON < count) {
            prefetch_group(groups, rows[k + GROUPS_SOON]);
            prefetch_rows(pairs, codes, rows[k + GROUPS_SOON]);
        }
        if (k >= 0) {
            double *s = sums + (integer_at(codes, rows[k]) - offset) * FF_SUM_FIELDS;
            add_pair(pairs, rows[k], s, choosing, true);
        }
    }
}

// The same, compiled once for each of these cases.
static void add_to_share(Pairs pairs, Groups groups, int64_t start, int64_t stop, bool choosing) {
    if (pairs.x.itemsize == 8 && pairs.y.itemsize == 8 && groups.codes.itemsize == 8) {
        pairs.x.itemsize = 8;
        pairs.y.itemsize = 8;
        groups.codes.itemsize = 8;
        add_to_share_case(pairs, groups, start, stop, choosing);
    } else if (pairs.x.itemsize == 8 && pairs.y.itemsize == 8 && groups.codes.itemsize == 4) {
        pairs.x.itemsize = 8;
        pairs.y.itemsize = 8;
        groups.codes.itemsize = 4;
        add_to_share_case(pairs, groups, start, stop, choosing);
    } else if (pairs.x.itemsize == 4 && pairs.y.itemsize == 4 && groups.codes.itemsize == 8) {
        pairs.x.itemsize = 4;
        pairs.y.itemsize = 4;
        groups.codes.itemsize = 8;
        add_to_share_case(pairs, groups, start, stop, choosing);
    } else if (pairs.x.itemsize == 4 && pairs.y.itemsize == 4 && groups.codes.itemsize == 4) {
        pairs.x.itemsize = 4;
        pairs.y.itemsize = 4;
        groups.codes.itemsize = 4;
        add_to_share_case(pairs, groups, start, stop, choosing);
    } else if (groups.codes.itemsize == 8) {
        groups.codes.itemsize = 8;
        add_to_share_case(pairs, groups, start, stop, choosing);
    } else {
        groups.codes.itemsize = 4;
        add_to_share_case(pairs, groups, start, stop, choosing);
    }
}

#define SHORTEST_RUN 16

// Where the rows from `start` on stop being of one group, or `stop`.
INLINE int64_t end_of_run_case(Pointer codes, int64_t start, int64_t stop) {
    int64_t code = integer_at(codes, start);
    int64_t i = start;
    while (i + SHORTEST_RUN <= stop) {
        int64_t differences = 0;
        prefetch_mixed(codes, i + BATCHES_AHEAD);
        prefetch_mixed(codes, i + BATCHES_AHEAD + 8);
        for (int64_t k = 0; k < SHORTEST_RUN; k++) {
            differences |= (integer_at(codes, i + k) ^ code);
        }
        if (differences != 0) {
            break;
        }
        i += SHORTEST_RUN;
    }
    while (i < stop && integer_at(codes, i) == code) {
        i += 1;
    }
    return i;
}

// The same, compiled once for each of these cases.
static int64_t end_of_run(Pointer codes, int64_t start, int64_t stop) {
    if (codes.itemsize == 8) {
        codes.itemsize = 8;
        return end_of_run_case(codes, start, stop);
    } else {
        codes.itemsize = 4;
        return end_of_run_case(codes, start, stop);
    }
}

INLINE void add_run(Pairs pairs, int64_t start, int64_t stop, double *s, bool choosing) {
    _Alignas(8 * LANES) double stack1_[TABLE];
    double *table = stack1_;
    choosing = choosing && s[FF_SUM_1] == 0.0;
    if (choosing) {
        s[FF_SHIFT_X] = (double)NAN;
    }
    for (int64_t k = 0; k < FF_SUM_1; k++) {
        table[k * LANES] = s[k];
    }
    sum_long_run(pairs, start, stop, choosing, table);
    for (int64_t k = 0; k < FF_SUM_FIELDS; k++) {
        s[k] = table[k * LANES] + (k < FF_SUM_1 ? 0.0 : s[k]);
    }
}

// Move the tally to the sums.
INLINE void empty_tally(double *fours, double *twos, ff_array sums) {
    for (int64_t group = 0; group < sums.shape[0]; group++) {
        double *s = (double *)row(sums, group);
        double *four = fours + 4 * group;
        double *two = twos + 2 * group;
        s[FF_SUM_U] += four[0];
        s[FF_SUM_V] += four[1];
        s[FF_SUM_UU] += four[2];
        s[FF_SUM_VV] += four[3];
        s[FF_SUM_1] += two[0];
        s[FF_SUM_UV] += two[1];
        double t1_ = 0.0;
        four[0] = t1_;
        four[1] = t1_;
        four[2] = t1_;
        four[3] = t1_;
        two[0] = t1_;
        two[1] = t1_;
    }
}

// four sums of each group, then two more
#define TALLY 6144

// the sums of no more groups are tallied on the stack
#define TALLIED_GROUPS 1024

// the sums of more groups are prefetched
#define CACHED_GROUPS 4096

// rows that one tally adds up: its rounding grows with them
#define TALLIED_ROWS 65536

// Add pair i to sums[codes[i] - offset], if there is such a row.
//
// Inputs are real and 1-D, `codes` is int32 or int64, and `sums` is contiguous, (groups,
// SUM_FIELDS). The first pass starts from zeros and shifts a group by its first pair; a group
// whose pairs were all skipped has NaN in SHIFT_X. A later pass keeps all shifts. A resumed pass
// goes on from sums that were final, and shifts only the groups that have no pair yet. SUM_W
// stays 0 without weights.
static void sum_groups(ff_array x, ff_array y, ff_array weights, bool skip_nan, ff_array codes,
        int64_t offset, int64_t which_pass, ff_array sums) {
    _Alignas(8 * LANES) double stack1_[TALLY];
    Pairs pairs = (Pairs){row_mixed(x, 0), row_mixed(y, 0), row_mixed(either(weights, x), 0),
            is_given(weights), skip_nan};
    Pointer labels = row_mixed(codes, 0);
    int64_t length = codes.shape[0];
    bool choosing = which_pass != FF_LATER_PASS;
    Groups groups = (Groups){labels, offset, (double *)row(sums, 0), (uint64_t)sums.shape[0]};
    int64_t start = 0;
    int64_t emptied = 0;
    double *tally = stack1_;
    bool sloped = which_pass != FF_FIRST_PASS;
    bool tallied = !is_given(weights) && sums.shape[0] <= TALLIED_GROUPS && length > 8 *
            sums.shape[0];
    for (int64_t k = 0; k < (tallied ? 4 * sums.shape[0] : 0); k++) {
        double t1_ = 0.0;
        tally[k] = t1_;
        tally[FOURS + (k >> 1)] = t1_;
    }
    while (start < length) {
        int64_t stop = end_of_run(labels, start, min_int(start + BATCHES_BLOCK, length));
        if (stop - start >= SHORTEST_RUN) {
            if (group_of(integer_at(labels, start), offset) < groups.size) {
                add_run(pairs, start, stop, (double *)row(sums, integer_at(labels, start) - offset),
                        choosing);
            }
        } else {
            stop = min_int(start + STRETCH, length);
            bool large = sums.shape[0] > CACHED_GROUPS;
            bool shared = false;
            for (int64_t i = start; i < (large ? min_int(start + 8, stop) : start); i++) {
                shared |= (group_of(integer_at(labels, i), offset) >= groups.size);
            }
            if (shared) {
                add_to_share(pairs, groups, start, stop, choosing);
            } else if (!tallied || stop - start < STRETCH) {
                int64_t prefetched = large ? length - GROUPS_SOON : 0;
                add_to_groups(pairs, groups, start, stop, prefetched, choosing, sloped);
            } else if (sloped || skip_nan) {
                tally_stretch(pairs, groups, tally, start, choosing, false);
            } else {
                tally_stretch(pairs, groups, tally, start, true, true);
            }
        }
        start = stop;
        if (tallied && (start - emptied >= TALLIED_ROWS || start == length)) {
            empty_tally(tally, tally + FOURS, sums);
            emptied = start;
        }
    }
}

// Overwrite `lines` from `sums`, and give the status.
//
// An UNSETTLED group gets a new shift, and its COUNT is negative until it has settled.
static int64_t finalize_groups(ff_array sums, ff_array lines) {
    _Alignas(8 * LANES) double stack1_[TABLE];
    double *table = stack1_;
    int64_t status = 0;
    for (int64_t first = 0; first < sums.shape[0]; first += LANES) {
        int64_t count = min_int(LANES, sums.shape[0] - first);
        double *groups = (double *)row(sums, first);
        clear(table, FF_SUM_FIELDS);
        for (int64_t lane = 0; lane < count; lane++) {
            for (int64_t k = 0; k < FF_SUM_FIELDS; k++) {
                table[k * LANES + lane] = groups[lane * FF_SUM_FIELDS + k];
            }
        }
        for (int64_t k = 0; k < FF_SUM_FIELDS; k++) {
            prefetch(groups, BATCHES_AHEAD + k * LANES);
        }
        Tuple_Line_int t1_ = sums_finalize(table);
        Line line = t1_._0;
        int64_t unsettled = t1_._1;
        status |= store_line(lines, first, count, line);
        if (unsettled != 0) {
            status |= FF_UNSETTLED;
            for (int64_t lane = 0; lane < count; lane++) {
                if (((unsettled >> lane) & 1) != 0) {
                    ((double *)row(lines, FF_COUNT))[first + lane] *= -1.0;
                    for (int64_t k = 0; k < FF_SUM_1; k++) {
                        groups[lane * FF_SUM_FIELDS + k] = table[k * LANES + lane];
                    }
                }
            }
        }
    }
    return status;
}
