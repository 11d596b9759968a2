/* A run is cut into blocks of one window's length; each window is then a suffix of one block plus
 * a prefix of the next (van Herk, 1992). Pairs are only ever added. Sums around the block's first
 * pair are tried first; lines take over where they lose digits. */

/* One block of windows. Window i is the steps start + 1 - span + i to start + i, as far as they exist. */
typedef struct {
    ptrdiff_t start, steps, span;
    ptrdiff_t shortest; /* the windows before this one begin where it does, with the history */
    int64_t fields;
    double min_count, *suffixes, *results;
    ptrdiff_t pitch;
    const fetch_plan *plans; /* of the first field, of x and y, and the history of x and y */
    int lagged;
} window_block;

/* The place of window i's suffix. Those past the block's last window share one. */
INLINE double *suffix_of(window_block b, ptrdiff_t i) {
    return b.suffixes + least(i < b.shortest ? b.shortest : i, b.steps) * LINE_SUMS * LANES;
}

INLINE void fetch_coming(window_block b, ptrdiff_t i) {
    for (int k = 0; k < 3; k++) fetch_step(b.plans[k], b.start + i);
    if (b.lagged)
        for (int k = 3; k < 5; k++) fetch_step(b.plans[k], b.start + i);
}

static void roll_lines_of_block(window_block b, pair_planes p, const line *core) {
    line l = core ? *core : no_line();
    for (ptrdiff_t i = b.span - 1; i > b.shortest; i--) {
        keep_line(suffix_of(b, i), l);
        l = line_with_step(l, p, b.start - b.span + i);
    }
    keep_line(suffix_of(b, 0), l);
    l = no_line();
    for (ptrdiff_t i = 0; i < b.steps; i++) {
        fetch_coming(b, i);
        l = line_with_step(l, p, b.start + i);
        put_line(kept_line(suffix_of(b, i)), l, splat(b.min_count), b.fields,
                 b.results + (b.start + i) * LANES, b.pitch);
    }
}

/* Returns whether the sums were good enough and, unless the planes have been surveyed, in range. */
INLINE int roll_sums_of_block(window_block b, pair_planes p, const line *core, int surveyed) {
    anchor a = first_pairs(p, b.start, b.start + b.steps);
    if (!surveyed && !is_ordinary_anchor(a)) return 0;
    pair_sums s = core ? sums_of_line(*core, a) : no_sums();
    for (ptrdiff_t i = b.span - 1; i > b.shortest; i--) {
        keep_sums(suffix_of(b, i), s);
        s = sums_with_step(s, a, p, b.start - b.span + i);
    }
    keep_sums(suffix_of(b, 0), s);
    vec squares = s.uu + s.vv;
    s = no_sums();
    mask rough = first_lanes(0);
    for (ptrdiff_t i = 0; i < b.steps; i++) {
        fetch_coming(b, i);
        s = sums_with_step(s, a, p, b.start + i);
        rough |= put_sums(suffix_of(b, i), s, a, splat(b.min_count), b.fields,
                          b.results + (b.start + i) * LANES, b.pitch);
    }
    return !lane_bits(rough | ~less(squares + s.uu + s.vv, splat(surveyed ? INFINITY : MOST_SQUARES)));
}

/* r alone is so little work that testing for the other fields would show. */
INLINE int roll_sums(window_block b, pair_planes p, const line *core, int surveyed) {
    if (p.x_low || b.fields != 1 << FF_RVALUE) return roll_sums_of_block(b, p, core, surveyed);
    b.fields = 1 << FF_RVALUE, p.x_low = NULL;
    return roll_sums_of_block(b, p, core, surveyed);
}
