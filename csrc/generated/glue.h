// Generated from fastfit/kernels by csrc/translate.py. Do not edit.
// What cffi calls: the kernels, on the addresses of NumPy's arrays (see arrays.h).

static int64_t finish_pairs(const ff_kernels *variant, uintptr_t x_totals, uintptr_t y_totals,
        uintptr_t products, uintptr_t of_x, uintptr_t of_y, int64_t same, double least, uintptr_t
        out, uintptr_t mirror) {
    return variant->finish_pairs(described(x_totals, &(ff_array){0}), described(y_totals,
            &(ff_array){0}), described(products, &(ff_array){0}), described(of_x, &(ff_array){0}),
            described(of_y, &(ff_array){0}), same, least, described(out, &(ff_array){0}),
            described(mirror, &(ff_array){0}));
}

static void rerank_pairs(const ff_kernels *variant, uintptr_t x, uintptr_t y, uintptr_t firsts,
        uintptr_t seconds, uintptr_t out, uintptr_t counts, uintptr_t scratch) {
    variant->rerank_pairs(described(x, &(ff_array){0}), described(y, &(ff_array){0}),
            described(firsts, &(ff_array){0}), described(seconds, &(ff_array){0}), described(out,
            &(ff_array){0}), described(counts, &(ff_array){0}), described(scratch, &(ff_array){0}));
}

static void keep_strongest(const ff_kernels *variant, uintptr_t r, uintptr_t n, int64_t top, int64_t
        left, int64_t mutual, uintptr_t heaps, uintptr_t floors) {
    variant->keep_strongest(described(r, &(ff_array){0}), described(n, &(ff_array){0}), top, left,
            mutual, described(heaps, &(ff_array){0}), described(floors, &(ff_array){0}));
}

static void sum_pairs(const ff_kernels *variant, uintptr_t x, uintptr_t y, uintptr_t weights,
        uintptr_t x_shifts, uintptr_t y_shifts, int64_t same, uintptr_t x_totals, uintptr_t
        y_totals, uintptr_t products, uintptr_t of_x, uintptr_t of_y, uintptr_t scratch) {
    variant->sum_pairs(described(x, &(ff_array){0}), described(y, &(ff_array){0}),
            described(weights, &(ff_array){0}), described(x_shifts, &(ff_array){0}),
            described(y_shifts, &(ff_array){0}), same, described(x_totals, &(ff_array){0}),
            described(y_totals, &(ff_array){0}), described(products, &(ff_array){0}),
            described(of_x, &(ff_array){0}), described(of_y, &(ff_array){0}), described(scratch,
            &(ff_array){0}));
}

static void fit_laws(const ff_kernels *variant, uintptr_t u, uintptr_t y, uintptr_t roots, int64_t
        has_offset, uintptr_t out) {
    variant->fit_laws(described(u, &(ff_array){0}), described(y, &(ff_array){0}), described(roots,
            &(ff_array){0}), has_offset, described(out, &(ff_array){0}));
}

static int64_t step_curves(const ff_kernels *variant, uintptr_t values, uintptr_t curves, uintptr_t
        y, uintptr_t roots, uintptr_t bounds, uintptr_t searches, uintptr_t trials, uintptr_t
        scratch) {
    return variant->step_curves(described(values, &(ff_array){0}), described(curves,
            &(ff_array){0}), described(y, &(ff_array){0}), described(roots, &(ff_array){0}),
            described(bounds, &(ff_array){0}), described(searches, &(ff_array){0}),
            described(trials, &(ff_array){0}), described(scratch, &(ff_array){0}));
}

static void integer_range(const ff_kernels *variant, uintptr_t values, uintptr_t ends) {
    variant->integer_range(described(values, &(ff_array){0}), described(ends, &(ff_array){0}));
}

static void renumber(const ff_kernels *variant, uintptr_t codes, int64_t offset, uintptr_t table,
        uintptr_t out) {
    variant->renumber(described(codes, &(ff_array){0}), offset, described(table, &(ff_array){0}),
            described(out, &(ff_array){0}));
}

static int64_t number_keys(const ff_kernels *variant, uintptr_t keys, uintptr_t known, uintptr_t
        used, uintptr_t slots, int64_t seed, uintptr_t codes) {
    return variant->number_keys(described(keys, &(ff_array){0}), described(known, &(ff_array){0}),
            described(used, &(ff_array){0}), described(slots, &(ff_array){0}), seed,
            described(codes, &(ff_array){0}));
}

static int64_t number_text(const ff_kernels *variant, uintptr_t records, uintptr_t buffers,
        uintptr_t nulls, uintptr_t known, uintptr_t used, uintptr_t slots, int64_t seed, uintptr_t
        codes) {
    return variant->number_text(described(records, &(ff_array){0}), described(buffers,
            &(ff_array){0}), described(nulls, &(ff_array){0}), described(known, &(ff_array){0}),
            described(used, &(ff_array){0}), described(slots, &(ff_array){0}), seed,
            described(codes, &(ff_array){0}));
}

static void sort_rows(const ff_kernels *variant, uintptr_t codes, int64_t offset, int64_t gap,
        int64_t as_order, uintptr_t ends, uintptr_t out) {
    variant->sort_rows(described(codes, &(ff_array){0}), offset, gap, as_order, described(ends,
            &(ff_array){0}), described(out, &(ff_array){0}));
}

static int64_t discriminate(const ff_kernels *variant, uintptr_t counts, uintptr_t weights,
        uintptr_t means, uintptr_t matrices, double shrinkage, double ddof, uintptr_t priors,
        uintptr_t n, uintptr_t centres, uintptr_t axes, uintptr_t scores, uintptr_t lengths,
        uintptr_t scratch) {
    return variant->discriminate(described(counts, &(ff_array){0}), described(weights,
            &(ff_array){0}), described(means, &(ff_array){0}), described(matrices, &(ff_array){0}),
            shrinkage, ddof, described(priors, &(ff_array){0}), described(n, &(ff_array){0}),
            described(centres, &(ff_array){0}), described(axes, &(ff_array){0}), described(scores,
            &(ff_array){0}), described(lengths, &(ff_array){0}), described(scratch,
            &(ff_array){0}));
}

static int64_t fit_members(const ff_kernels *variant, uintptr_t x, uintptr_t y, uintptr_t weights,
        int64_t degree, int64_t intercept, uintptr_t records, uintptr_t factors, uintptr_t scratch)
        {
    return variant->fit_members(described(x, &(ff_array){0}), described(y, &(ff_array){0}),
            described(weights, &(ff_array){0}), degree, intercept, described(records,
            &(ff_array){0}), described(factors, &(ff_array){0}), described(scratch,
            &(ff_array){0}));
}

static void tsqr_update(const ff_kernels *variant, uintptr_t rows, uintptr_t factors, uintptr_t
        scratch) {
    variant->tsqr_update(described(rows, &(ff_array){0}), described(factors, &(ff_array){0}),
            described(scratch, &(ff_array){0}));
}

static int64_t correct_models(const ff_kernels *variant, uintptr_t sums, uintptr_t means, uintptr_t
        totals, uintptr_t inverses, int64_t factored, uintptr_t models, uintptr_t steps, uintptr_t
        scratch) {
    return variant->correct_models(described(sums, &(ff_array){0}), described(means,
            &(ff_array){0}), described(totals, &(ff_array){0}), described(inverses, &(ff_array){0}),
            factored, described(models, &(ff_array){0}), described(steps, &(ff_array){0}),
            described(scratch, &(ff_array){0}));
}

static void to_powers(const ff_kernels *variant, uintptr_t series, uintptr_t maps, uintptr_t means,
        uintptr_t totals, uintptr_t inverses, uintptr_t steps, uintptr_t scratch) {
    variant->to_powers(described(series, &(ff_array){0}), described(maps, &(ff_array){0}),
            described(means, &(ff_array){0}), described(totals, &(ff_array){0}), described(inverses,
            &(ff_array){0}), described(steps, &(ff_array){0}), described(scratch, &(ff_array){0}));
}

static int64_t are_definite(const ff_kernels *variant, uintptr_t matrices, double share, uintptr_t
        scratch) {
    return variant->are_definite(described(matrices, &(ff_array){0}), share, described(scratch,
            &(ff_array){0}));
}

static void decompose(const ff_kernels *variant, uintptr_t matrices, int64_t factored, uintptr_t
        values, uintptr_t vectors, uintptr_t scratch) {
    variant->decompose(described(matrices, &(ff_array){0}), factored, described(values,
            &(ff_array){0}), described(vectors, &(ff_array){0}), described(scratch,
            &(ff_array){0}));
}

static void orient(const ff_kernels *variant, uintptr_t vectors) {
    variant->orient(described(vectors, &(ff_array){0}));
}

static int64_t ldl_solve(const ff_kernels *variant, uintptr_t matrices, int64_t factored, uintptr_t
        totals, uintptr_t means, uintptr_t steps, uintptr_t inverses, uintptr_t scratch) {
    return variant->ldl_solve(described(matrices, &(ff_array){0}), factored, described(totals,
            &(ff_array){0}), described(means, &(ff_array){0}), described(steps, &(ff_array){0}),
            described(inverses, &(ff_array){0}), described(scratch, &(ff_array){0}));
}

static void sum_residuals(const ff_kernels *variant, uintptr_t x, uintptr_t y, uintptr_t weights,
        uintptr_t starts, uintptr_t centres, uintptr_t scales, uintptr_t models, uintptr_t sums,
        uintptr_t scratch) {
    variant->sum_residuals(described(x, &(ff_array){0}), described(y, &(ff_array){0}),
            described(weights, &(ff_array){0}), described(starts, &(ff_array){0}),
            described(centres, &(ff_array){0}), described(scales, &(ff_array){0}), described(models,
            &(ff_array){0}), described(sums, &(ff_array){0}), described(scratch, &(ff_array){0}));
}

static void largest_places(const ff_kernels *variant, uintptr_t logits, uintptr_t places) {
    variant->largest_places(described(logits, &(ff_array){0}), described(places, &(ff_array){0}));
}

static void softmax(const ff_kernels *variant, uintptr_t logits, uintptr_t scratch) {
    variant->softmax(described(logits, &(ff_array){0}), described(scratch, &(ff_array){0}));
}

static int64_t project(const ff_kernels *variant, uintptr_t x, uintptr_t y, uintptr_t centres,
        uintptr_t axes, uintptr_t offsets, uintptr_t out, uintptr_t scratch) {
    return variant->project(described(x, &(ff_array){0}), described(y, &(ff_array){0}),
            described(centres, &(ff_array){0}), described(axes, &(ff_array){0}), described(offsets,
            &(ff_array){0}), described(out, &(ff_array){0}), described(scratch, &(ff_array){0}));
}

static int64_t project_groups(const ff_kernels *variant, uintptr_t x, uintptr_t y, uintptr_t places,
        uintptr_t centres, uintptr_t axes, uintptr_t offsets, uintptr_t out) {
    return variant->project_groups(described(x, &(ff_array){0}), described(y, &(ff_array){0}),
            described(places, &(ff_array){0}), described(centres, &(ff_array){0}), described(axes,
            &(ff_array){0}), described(offsets, &(ff_array){0}), described(out, &(ff_array){0}));
}

static void sum_scores(const ff_kernels *variant, uintptr_t x, uintptr_t y, uintptr_t weights,
        uintptr_t starts, uintptr_t means, uintptr_t transforms, uintptr_t levels, int64_t power,
        uintptr_t lags, uintptr_t rings, uintptr_t clusters, uintptr_t counts, uintptr_t sums,
        uintptr_t scratch) {
    variant->sum_scores(described(x, &(ff_array){0}), described(y, &(ff_array){0}),
            described(weights, &(ff_array){0}), described(starts, &(ff_array){0}), described(means,
            &(ff_array){0}), described(transforms, &(ff_array){0}), described(levels,
            &(ff_array){0}), power, described(lags, &(ff_array){0}), described(rings,
            &(ff_array){0}), described(clusters, &(ff_array){0}), described(counts, &(ff_array){0}),
            described(sums, &(ff_array){0}), described(scratch, &(ff_array){0}));
}

static int64_t fold_along(const ff_kernels *variant, uintptr_t x, uintptr_t y, uintptr_t weights,
        int64_t skip_nan, uintptr_t lines) {
    return variant->fold_along(described(x, &(ff_array){0}), described(y, &(ff_array){0}),
            described(weights, &(ff_array){0}), skip_nan, described(lines, &(ff_array){0}));
}

static int64_t fold_across(const ff_kernels *variant, uintptr_t x, uintptr_t y, uintptr_t weights,
        int64_t skip_nan, uintptr_t lines) {
    return variant->fold_across(described(x, &(ff_array){0}), described(y, &(ff_array){0}),
            described(weights, &(ff_array){0}), skip_nan, described(lines, &(ff_array){0}));
}

static void merge_lines(const ff_kernels *variant, uintptr_t lines, uintptr_t others) {
    variant->merge_lines(described(lines, &(ff_array){0}), described(others, &(ff_array){0}));
}

static void sum_groups(const ff_kernels *variant, uintptr_t x, uintptr_t y, uintptr_t weights,
        int64_t skip_nan, uintptr_t codes, int64_t offset, int64_t which_pass, uintptr_t sums) {
    variant->sum_groups(described(x, &(ff_array){0}), described(y, &(ff_array){0}),
            described(weights, &(ff_array){0}), skip_nan, described(codes, &(ff_array){0}), offset,
            which_pass, described(sums, &(ff_array){0}));
}

static int64_t finalize_groups(const ff_kernels *variant, uintptr_t sums, uintptr_t lines) {
    return variant->finalize_groups(described(sums, &(ff_array){0}), described(lines,
            &(ff_array){0}));
}

static void fit_terms(const ff_kernels *variant, uintptr_t times, uintptr_t terms, double noise,
        double floor, uintptr_t fits, uintptr_t scratch) {
    variant->fit_terms(described(times, &(ff_array){0}), described(terms, &(ff_array){0}), noise,
            floor, described(fits, &(ff_array){0}), described(scratch, &(ff_array){0}));
}

static int64_t fold_series(const ff_kernels *variant, uintptr_t x, uintptr_t y, uintptr_t weights,
        int64_t options, uintptr_t line) {
    return variant->fold_series(described(x, &(ff_array){0}), described(y, &(ff_array){0}),
            described(weights, &(ff_array){0}), options, described(line, &(ff_array){0}));
}

static void student_tails(const ff_kernels *variant, uintptr_t t, uintptr_t dof, int64_t side,
        uintptr_t tails) {
    variant->student_tails(described(t, &(ff_array){0}), described(dof, &(ff_array){0}), side,
            described(tails, &(ff_array){0}));
}

static void fill_normals(const ff_kernels *variant, int64_t key, uintptr_t out) {
    variant->fill_normals(key, described(out, &(ff_array){0}));
}

static void draw_normals(const ff_kernels *variant, int64_t key, uintptr_t sizes, int64_t first,
        int64_t start, int64_t stop, uintptr_t out) {
    variant->draw_normals(key, described(sizes, &(ff_array){0}), first, start, stop, described(out,
            &(ff_array){0}));
}

static void resample_pairs(const ff_kernels *variant, int64_t key, int64_t stream, int64_t first,
        uintptr_t pairs, uintptr_t counts, uintptr_t sums) {
    variant->resample_pairs(key, stream, first, described(pairs, &(ff_array){0}), described(counts,
            &(ff_array){0}), described(sums, &(ff_array){0}));
}

static void resample_middles(const ff_kernels *variant, int64_t key, int64_t first, uintptr_t
        blocks, uintptr_t ends, uintptr_t order, uintptr_t counts, uintptr_t out) {
    variant->resample_middles(key, first, described(blocks, &(ff_array){0}), described(ends,
            &(ff_array){0}), described(order, &(ff_array){0}), described(counts, &(ff_array){0}),
            described(out, &(ff_array){0}));
}

static void draw_values(const ff_kernels *variant, int64_t key, int64_t stream, int64_t first,
        uintptr_t values, uintptr_t ends, uintptr_t out) {
    variant->draw_values(key, stream, first, described(values, &(ff_array){0}), described(ends,
            &(ff_array){0}), described(out, &(ff_array){0}));
}

static void score_fits(const ff_kernels *variant, int64_t metric, uintptr_t sizes, double guess,
        double unit, uintptr_t scores) {
    variant->score_fits(metric, described(sizes, &(ff_array){0}), guess, unit, described(scores,
            &(ff_array){0}));
}

static void shuffle_products(const ff_kernels *variant, int64_t key, int64_t stream, int64_t first,
        uintptr_t x, uintptr_t pool, uintptr_t out) {
    variant->shuffle_products(key, stream, first, described(x, &(ff_array){0}), described(pool,
            &(ff_array){0}), described(out, &(ff_array){0}));
}

static void shuffle_values(const ff_kernels *variant, int64_t key, int64_t stream, int64_t first,
        uintptr_t pool, uintptr_t out) {
    variant->shuffle_values(key, stream, first, described(pool, &(ff_array){0}), described(out,
            &(ff_array){0}));
}

static void count_tails(const ff_kernels *variant, uintptr_t values, uintptr_t bounds, double sign,
        uintptr_t tails, uintptr_t largest) {
    variant->count_tails(described(values, &(ff_array){0}), described(bounds, &(ff_array){0}), sign,
            described(tails, &(ff_array){0}), described(largest, &(ff_array){0}));
}

static void count_within(const ff_kernels *variant, uintptr_t times, uintptr_t order, uintptr_t
        bounds, int64_t start, int64_t step, double duration, int64_t ticks, uintptr_t counts) {
    variant->count_within(described(times, &(ff_array){0}), described(order, &(ff_array){0}),
            described(bounds, &(ff_array){0}), start, step, duration, ticks, described(counts,
            &(ff_array){0}));
}

static int64_t split_runs(const ff_kernels *variant, uintptr_t runs, uintptr_t ages, int64_t window,
        uintptr_t counts, int64_t whole, uintptr_t parts, uintptr_t depths) {
    return variant->split_runs(described(runs, &(ff_array){0}), described(ages, &(ff_array){0}),
            window, described(counts, &(ff_array){0}), whole, described(parts, &(ff_array){0}),
            described(depths, &(ff_array){0}));
}

static int64_t roll_fits(const ff_kernels *variant, uintptr_t x, uintptr_t y, uintptr_t lows,
        uintptr_t decays, double decay, int64_t intercept, uintptr_t parts, uintptr_t depths,
        uintptr_t cores, int64_t min_count, int64_t fields, double flat_error, uintptr_t precisions,
        uintptr_t out, uintptr_t scratch) {
    return variant->roll_fits(described(x, &(ff_array){0}), described(y, &(ff_array){0}),
            described(lows, &(ff_array){0}), described(decays, &(ff_array){0}), decay, intercept,
            described(parts, &(ff_array){0}), described(depths, &(ff_array){0}), described(cores,
            &(ff_array){0}), min_count, fields, flat_error, described(precisions, &(ff_array){0}),
            described(out, &(ff_array){0}), described(scratch, &(ff_array){0}));
}

static int64_t sum_runs(const ff_kernels *variant, uintptr_t x, uintptr_t y, uintptr_t lows,
        uintptr_t decays, double decay, int64_t intercept, uintptr_t runs, uintptr_t factors,
        uintptr_t scratch) {
    return variant->sum_runs(described(x, &(ff_array){0}), described(y, &(ff_array){0}),
            described(lows, &(ff_array){0}), described(decays, &(ff_array){0}), decay, intercept,
            described(runs, &(ff_array){0}), described(factors, &(ff_array){0}), described(scratch,
            &(ff_array){0}));
}

static void join_runs(const ff_kernels *variant, uintptr_t tree, int64_t q, int64_t intercept,
        uintptr_t firsts, uintptr_t stops, uintptr_t factors, uintptr_t scratch) {
    variant->join_runs(described(tree, &(ff_array){0}), q, intercept, described(firsts,
            &(ff_array){0}), described(stops, &(ff_array){0}), described(factors, &(ff_array){0}),
            described(scratch, &(ff_array){0}));
}

static int64_t roll(const ff_kernels *variant, uintptr_t x, uintptr_t y, uintptr_t lows, uintptr_t
        runs, int64_t span, int64_t lag, uintptr_t cores, int64_t min_count, int64_t fields,
        uintptr_t out, uintptr_t scratch) {
    return variant->roll(described(x, &(ff_array){0}), described(y, &(ff_array){0}), described(lows,
            &(ff_array){0}), described(runs, &(ff_array){0}), span, lag, described(cores,
            &(ff_array){0}), min_count, fields, described(out, &(ff_array){0}), described(scratch,
            &(ff_array){0}));
}

static int64_t work_length(const ff_kernels *variant, int64_t p, int64_t solving) {
    return variant->work_length(p, solving);
}

static int64_t factor_add(const ff_kernels *variant, uintptr_t state, uintptr_t x, uintptr_t y,
        uintptr_t scratch) {
    return variant->factor_add(described(state, &(ff_array){0}), described(x, &(ff_array){0}),
            described(y, &(ff_array){0}), described(scratch, &(ff_array){0}));
}

static void factor_merge(const ff_kernels *variant, uintptr_t state, uintptr_t other, uintptr_t
        scratch) {
    variant->factor_merge(described(state, &(ff_array){0}), described(other, &(ff_array){0}),
            described(scratch, &(ff_array){0}));
}

static void moments_add(const ff_kernels *variant, uintptr_t state, uintptr_t x, uintptr_t y, double
        x0, double y0) {
    variant->moments_add(described(state, &(ff_array){0}), described(x, &(ff_array){0}),
            described(y, &(ff_array){0}), x0, y0);
}

static void moments_merge(const ff_kernels *variant, uintptr_t state, uintptr_t other) {
    variant->moments_merge(described(state, &(ff_array){0}), described(other, &(ff_array){0}));
}

static void moments_line(const ff_kernels *variant, uintptr_t state, uintptr_t out) {
    variant->moments_line(described(state, &(ff_array){0}), described(out, &(ff_array){0}));
}

static int64_t factor_ols(const ff_kernels *variant, uintptr_t state, uintptr_t x, uintptr_t y,
        uintptr_t terms, uintptr_t quality, uintptr_t scratch) {
    return variant->factor_ols(described(state, &(ff_array){0}), described(x, &(ff_array){0}),
            described(y, &(ff_array){0}), described(terms, &(ff_array){0}), described(quality,
            &(ff_array){0}), described(scratch, &(ff_array){0}));
}

static int64_t factor_pca(const ff_kernels *variant, uintptr_t state, uintptr_t fields, uintptr_t
        components, uintptr_t scratch) {
    return variant->factor_pca(described(state, &(ff_array){0}), described(fields, &(ff_array){0}),
            described(components, &(ff_array){0}), described(scratch, &(ff_array){0}));
}

static int64_t scatter(const ff_kernels *variant, uintptr_t x, uintptr_t y, uintptr_t weights,
        uintptr_t starts, int64_t mode, uintptr_t totals, uintptr_t means, uintptr_t matrices,
        uintptr_t scratch, uintptr_t offsets) {
    return variant->scatter(described(x, &(ff_array){0}), described(y, &(ff_array){0}),
            described(weights, &(ff_array){0}), described(starts, &(ff_array){0}), mode,
            described(totals, &(ff_array){0}), described(means, &(ff_array){0}), described(matrices,
            &(ff_array){0}), described(scratch, &(ff_array){0}), described(offsets,
            &(ff_array){0}));
}

static void arrange_rows(const ff_kernels *variant, uintptr_t x, uintptr_t y, uintptr_t weights,
        uintptr_t offsets, uintptr_t places, uintptr_t out) {
    variant->arrange_rows(described(x, &(ff_array){0}), described(y, &(ff_array){0}),
            described(weights, &(ff_array){0}), described(offsets, &(ff_array){0}),
            described(places, &(ff_array){0}), described(out, &(ff_array){0}));
}

static void cross_products(const ff_kernels *variant, uintptr_t x, uintptr_t ys, uintptr_t weights,
        uintptr_t interval, uintptr_t mixes, uintptr_t sums, uintptr_t scratch) {
    variant->cross_products(described(x, &(ff_array){0}), described(ys, &(ff_array){0}),
            described(weights, &(ff_array){0}), described(interval, &(ff_array){0}),
            described(mixes, &(ff_array){0}), described(sums, &(ff_array){0}), described(scratch,
            &(ff_array){0}));
}

static void merge_means(const ff_kernels *variant, uintptr_t before, uintptr_t added, uintptr_t
        means, uintptr_t others, uintptr_t links) {
    variant->merge_means(described(before, &(ff_array){0}), described(added, &(ff_array){0}),
            described(means, &(ff_array){0}), described(others, &(ff_array){0}), described(links,
            &(ff_array){0}));
}

static int64_t scatter_per_lane(const ff_kernels *variant, uintptr_t x, uintptr_t means, uintptr_t
        matrices, uintptr_t scratch) {
    return variant->scatter_per_lane(described(x, &(ff_array){0}), described(means, &(ff_array){0}),
            described(matrices, &(ff_array){0}), described(scratch, &(ff_array){0}));
}

static int64_t wide_products(const ff_kernels *variant, uintptr_t x, uintptr_t weights, uintptr_t
        mixes, uintptr_t means, uintptr_t lengths, uintptr_t out, uintptr_t scratch) {
    return variant->wide_products(described(x, &(ff_array){0}), described(weights, &(ff_array){0}),
            described(mixes, &(ff_array){0}), described(means, &(ff_array){0}), described(lengths,
            &(ff_array){0}), described(out, &(ff_array){0}), described(scratch, &(ff_array){0}));
}

static int64_t scatter_within(const ff_kernels *variant, uintptr_t x, uintptr_t weights, uintptr_t
        codes, int64_t offset, uintptr_t totals, uintptr_t means, uintptr_t matrices, uintptr_t
        scratch, uintptr_t offsets) {
    return variant->scatter_within(described(x, &(ff_array){0}), described(weights, &(ff_array){0}),
            described(codes, &(ff_array){0}), offset, described(totals, &(ff_array){0}),
            described(means, &(ff_array){0}), described(matrices, &(ff_array){0}),
            described(scratch, &(ff_array){0}), described(offsets, &(ff_array){0}));
}
