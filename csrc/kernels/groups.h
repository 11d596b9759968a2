/* Pairs to lines, for series that lie mixed under labels. */

#define CACHED_GROUPS 4096 /* the sums of more groups are prefetched */
#define TALLIED_GROUPS 1024 /* the sums of no more groups are tallied on the stack */
#define TALLIED_ROWS 65536  /* rows that one tally adds up: its rounding grows with them */
#define STRETCH 512        /* rows between two looks for a run of one group */
#define SHORTEST_RUN 16
#define SOON 24 /* rows between the prefetch of a group and its use */

typedef struct {
    pair_run pairs;
    const void *codes;
    ptrdiff_t code_size, length;
    int64_t offset, skip_nan;
    double *sums;
    uint64_t groups;
    double *tally; /* for each group the sums of u, v, u u and v v; after all those, of 1 and u v */
} group_input;

INLINE uint64_t group_at(group_input in, ptrdiff_t i) {
    int64_t code = in.code_size == 4 ? ((const int32_t *)in.codes)[i] : ((const int64_t *)in.codes)[i];
    return (uint64_t)code - (uint64_t)in.offset;
}

INLINE void add_to_group(group_input in, ptrdiff_t i, int aiming, int tilted) {
    pair_run p = in.pairs;
    double *s = in.sums + group_at(in, i) * FF_SUM_FIELDS;
    double x = real_at(p.x, p.x_size, i), y = real_at(p.y, p.y_size, i);
    double w = p.w ? real_at(p.w, p.w_size, i) : 1;
    int kept = is_kept(x, y, w, in.skip_nan);
    if (aiming && !(s[FF_SUM_1] > 0)) s[FF_AIM_X] = kept ? x : NAN, s[FF_AIM_Y] = y;
    if (!kept) return;
    double u = x - s[FF_AIM_X], v = y - s[FF_AIM_Y];
    if (tilted) v -= s[FF_AIM_TILT] * u;
    if (p.w) s[FF_SUM_W] += w;
    s[FF_SUM_1] += 1;
    s[FF_SUM_U] += w * u;
    s[FF_SUM_V] += w * v;
    s[FF_SUM_UU] += w * u * u;
    s[FF_SUM_UV] += w * u * v;
    s[FF_SUM_VV] += w * v * v;
}

INLINE void prefetch_rows(group_input in, ptrdiff_t i) {
    prefetch_at(in.codes, i + AHEAD, in.code_size);
    prefetch_at(in.pairs.x, i + AHEAD, in.pairs.x_size);
    prefetch_at(in.pairs.y, i + AHEAD, in.pairs.y_size);
}

INLINE void prefetch_group(group_input in, ptrdiff_t i) {
    prefetch_at(in.sums, group_at(in, i) * FF_SUM_FIELDS, sizeof(double));
    prefetch_at(in.sums, group_at(in, i) * FF_SUM_FIELDS + FF_SUM_VV, sizeof(double));
}

#if LANES >= 4
/* For doubles without weights: two aligned additions take the place of six. */
INLINE void tally_pair(group_input in, ptrdiff_t i, int aiming, int tilted, int skip_nan) {
    const double *x = (const double *)in.pairs.x + i, *y = (const double *)in.pairs.y + i;
    uint64_t group = group_at(in, i), count;
    if (__builtin_expect(group >= in.groups, 0)) return;
    const double *s = in.sums + group * FF_SUM_FIELDS;
    memcpy(&count, s + FF_SUM_1, sizeof count);
    if (__builtin_expect(!count || (skip_nan && isunordered(*x, *y)), 0)) {
        add_to_group(in, i, aiming, tilted);
        return;
    }
    const __m256d one = _mm256_set1_pd(1);
    __m128d point = _mm_loadu_pd(s);
    __m256d d = _mm256_blend_pd(_mm256_set1_pd(*x), _mm256_set1_pd(*y), 10) - _mm256_set_m128d(point, point);
    __m256d turned = _mm256_fnmadd_pd(_mm256_set1_pd(s[FF_AIM_TILT]), _mm256_movedup_pd(d), d);
    if (tilted) d = _mm256_blend_pd(d, turned, 10); /* u, v, u, v */
    double *four = in.tally + 4 * group, *two = in.tally + 4 * TALLIED_GROUPS + 2 * group;
    _mm256_store_pd(four, _mm256_fmadd_pd(d, _mm256_blend_pd(d, one, 3), _mm256_load_pd(four)));
    __m128d uv = _mm256_castpd256_pd128(d), ones = _mm256_castpd256_pd128(one);
    _mm_store_pd(two, _mm_fmadd_pd(_mm_blend_pd(uv, ones, 1), _mm_unpacklo_pd(ones, uv), _mm_load_pd(two)));
}

INLINE void tally_stretch(group_input in, ptrdiff_t start, int aiming, int tilted, int skip_nan) {
    for (ptrdiff_t i = start; i < start + STRETCH; i += 4) {
        prefetch_rows(in, i);
        tally_pair(in, i, aiming, tilted, skip_nan);
        tally_pair(in, i + 1, aiming, tilted, skip_nan);
        tally_pair(in, i + 2, aiming, tilted, skip_nan);
        tally_pair(in, i + 3, aiming, tilted, skip_nan);
    }
}
#endif

INLINE void add_to_groups(group_input in, ptrdiff_t start, ptrdiff_t stop, int aiming, int tilted) {
#if LANES >= 4
    if (in.tally && stop - start == STRETCH) {
        if (in.skip_nan)
            tally_stretch(in, start, aiming, tilted, 1);
        else
            tally_stretch(in, start, aiming, tilted, 0);
        return;
    }
#endif
    int large = in.groups > CACHED_GROUPS, shared = 0;
    for (ptrdiff_t i = start; large && i < least(start + 8, stop); i++)
        shared |= group_at(in, i) >= in.groups;
    if (!shared) {
        ptrdiff_t prefetched = large ? in.length - SOON : 0;
        for (ptrdiff_t i = start; i < stop; i++) {
            if (!(i & 7)) prefetch_rows(in, i);
            if (i < prefetched) prefetch_group(in, i + SOON);
            if (group_at(in, i) < in.groups) add_to_group(in, i, aiming, tilted);
        }
        return;
    }
    /* Threads share out this table, so many rows are another's. List ours without a branch. */
    ptrdiff_t rows[STRETCH], count = 0;
    for (ptrdiff_t i = start; i < stop; i++) {
        rows[count] = i;
        count += group_at(in, i) < in.groups;
    }
    for (ptrdiff_t k = -SOON; k < count; k++) {
        if (k + SOON < count) prefetch_group(in, rows[k + SOON]), prefetch_rows(in, rows[k + SOON]);
        if (k >= 0) add_to_group(in, rows[k], aiming, tilted);
    }
}

/* Where the rows from `start` on stop being of one group, or `stop`. */
INLINE ptrdiff_t end_of_run(group_input in, ptrdiff_t start, ptrdiff_t stop) {
    uint64_t group = group_at(in, start);
    ptrdiff_t i = start;
    for (; i + SHORTEST_RUN <= stop; i += SHORTEST_RUN) {
        uint64_t differences = 0;
        prefetch_at(in.codes, i + AHEAD, in.code_size);
        prefetch_at(in.codes, i + AHEAD + 8, in.code_size);
        for (int k = 0; k < SHORTEST_RUN; k++) differences |= group_at(in, i + k) ^ group;
        if (differences) break;
    }
    while (i < stop && group_at(in, i) == group) i++;
    return i;
}

INLINE void add_run(group_input in, ptrdiff_t start, ptrdiff_t stop, int aiming) {
    double table[TABLE], *s = in.sums + group_at(in, start) * FF_SUM_FIELDS;
    aiming = aiming && !(s[FF_SUM_1] > 0);
    if (aiming) s[FF_AIM_X] = NAN;
    for (int k = 0; k < FF_SUM_1; k++) table[k * LANES] = s[k];
    sum_run(&in.pairs, in.skip_nan, start, stop, aiming, table);
    for (int k = 0; k < FF_SUM_FIELDS; k++) s[k] = table[k * LANES] + (k < FF_SUM_1 ? 0 : s[k]);
}

/* Move the tally to the sums. */
INLINE void empty_tally(group_input in) {
    for (uint64_t group = 0; group < in.groups; group++) {
        double *s = in.sums + group * FF_SUM_FIELDS;
        double *four = in.tally + 4 * group, *two = in.tally + 4 * TALLIED_GROUPS + 2 * group;
        s[FF_SUM_U] += four[0], s[FF_SUM_V] += four[1], s[FF_SUM_UU] += four[2], s[FF_SUM_VV] += four[3];
        s[FF_SUM_1] += two[0], s[FF_SUM_UV] += two[1];
        four[0] = four[1] = four[2] = four[3] = two[0] = two[1] = 0;
    }
}

static void sum_groups(const ff_array *x, const ff_array *y, const ff_array *weights,
                       int64_t skip_nan, const ff_array *codes, int64_t offset, int64_t pass,
                       const ff_array *sums) {
    group_input in = {run_of_row(x, y, weights, 0), codes->data, codes->itemsize, codes->shape[0],
                      offset, skip_nan, sums->data, (uint64_t)sums->shape[0], NULL};
    /* Constants give the usual cases a loop without their branches. */
    int usual = !weights && x->itemsize == 8 && y->itemsize == 8;
    group_input wide = in;
    wide.pairs = (pair_run){x->data, y->data, NULL, 8, 8, 0}, wide.code_size = 8;
    _Alignas(64) double tally[6 * TALLIED_GROUPS];
    if (usual && in.groups <= TALLIED_GROUPS && codes->shape[0] > 8 * sums->shape[0]) {
        wide.tally = memset(tally, 0, 4 * in.groups * sizeof(double));
        memset(tally + 4 * TALLIED_GROUPS, 0, 2 * in.groups * sizeof(double));
    }
    group_input narrow = wide;
    narrow.code_size = 4;
    for (ptrdiff_t start = 0, stop, emptied = 0, length = codes->shape[0]; start < length; start = stop) {
        if (wide.tally && start - emptied >= TALLIED_ROWS) empty_tally(wide), emptied = start;
        ptrdiff_t limit = least(start + BLOCK, length);
        stop = in.code_size == 8 ? end_of_run(wide, start, limit) : end_of_run(narrow, start, limit);
        if (stop - start >= SHORTEST_RUN) {
            if (group_at(in, start) < in.groups) add_run(in, start, stop, pass != FF_LATER_PASS);
            continue;
        }
        stop = least(start + STRETCH, length);
        if (!usual)
            add_to_groups(in, start, stop, pass != FF_LATER_PASS, 1);
        else if (pass == FF_FIRST_PASS && in.code_size == 8)
            add_to_groups(wide, start, stop, 1, 0);
        else if (pass == FF_FIRST_PASS)
            add_to_groups(narrow, start, stop, 1, 0);
        else if (in.code_size == 8)
            add_to_groups(wide, start, stop, pass != FF_LATER_PASS, 1);
        else
            add_to_groups(narrow, start, stop, pass != FF_LATER_PASS, 1);
    }
    if (wide.tally) empty_tally(wide);
}

static int64_t settle_groups(const ff_array *sums, const ff_array *lines) {
    int64_t verdict = 0;
    for (ptrdiff_t first = 0; first < sums->shape[0]; first += LANES) {
        ptrdiff_t count = least(LANES, sums->shape[0] - first);
        double table[TABLE] = {0}, *groups = row(sums, first);
        for (ptrdiff_t lane = 0; lane < count; lane++)
            for (int k = 0; k < FF_SUM_FIELDS; k++)
                table[k * LANES + lane] = groups[lane * FF_SUM_FIELDS + k];
        for (int k = 0; k < FF_SUM_FIELDS; k++) prefetch_at(groups, (uint64_t)(AHEAD + k * LANES), 8);
        unsigned unsettled;
        verdict |= store_line(lines, first, count, settle(table, &unsettled));
        if (!unsettled) continue;
        verdict |= FF_UNSETTLED;
        for (ptrdiff_t lane = 0; lane < count; lane++) {
            if (!(unsettled >> lane & 1)) continue;
            ((double *)row(lines, FF_COUNT))[first + lane] *= -1;
            for (int k = 0; k < FF_SUM_1; k++) groups[lane * FF_SUM_FIELDS + k] = table[k * LANES + lane];
        }
    }
    return verdict;
}
