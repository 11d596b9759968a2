// Generated from fastfit/kernels by csrc/translate.py. Do not edit.
// Every kernel, at the vector width of the file that includes this one.
#include "constants.h"
#include "simd/shuffles.h"
#include "simd/lanes.h"
#include "correlation/finishing.h"
#include "correlation/ranking.h"
#include "linalg/tiles.h"
#include "scatter/gathering.h"
#include "simd/double_double.h"
#include "scatter/panels.h"
#include "correlation/summing.h"
#include "curves/triangles.h"
#include "curves/marquardt.h"
#include "curves/models.h"
#include "simd/elementary.h"
#include "curves/laws.h"
#include "labels/hashing.h"
#include "labels/sorting.h"
#include "linalg/jacobi.h"
#include "linalg/discriminants.h"
#include "linalg/iterative_refinement.h"
#include "scatter/columns.h"
#include "linalg/least_squares.h"
#include "scatter/cross_products.h"
#include "scatter/per_lane.h"
#include "linalg/fitting.h"
#include "linalg/householder.h"
#include "linalg/posteriors.h"
#include "linalg/projection.h"
#include "linalg/scores.h"
#include "pairs/line.h"
#include "pairs/sums.h"
#include "pairs/batches.h"
#include "pairs/groups.h"
#include "pairs/growth.h"
#include "pairs/series.h"
#include "pairs/student.h"
#include "random/generator.h"
#include "random/normals.h"
#include "random/resampling.h"
#include "random/scores.h"
#include "random/shuffling.h"
#include "random/tails.h"
#include "rolling/ranges.h"
#include "rolling/runs.h"
#include "rolling/steps.h"
#include "rolling/blocks.h"
#include "rolling/cutting.h"
#include "rolling/factor.h"
#include "rolling/fits.h"
#include "rolling/windows.h"
#include "routines/units.h"
#include "routines/factor.h"
#include "routines/moments.h"
#include "routines/solutions.h"
#include "scatter/accumulate.h"
#include "scatter/arranging.h"
#include "scatter/merging.h"
#include "scatter/short.h"
#include "scatter/wide.h"
#include "scatter/within.h"

static int64_t finish_pairs_entry(const ff_array *x_totals, const ff_array *y_totals, const ff_array
        *products, const ff_array *of_x, const ff_array *of_y, int64_t same, double least, const
        ff_array *out, const ff_array *mirror) {
    return finish_pairs(*x_totals, *y_totals, *products, *of_x, *of_y, same, least, *out, *mirror);
}

static void rerank_pairs_entry(const ff_array *x, const ff_array *y, const ff_array *firsts, const
        ff_array *seconds, const ff_array *out, const ff_array *counts, const ff_array *scratch) {
    rerank_pairs(*x, *y, *firsts, *seconds, *out, *counts, *scratch);
}

static void keep_strongest_entry(const ff_array *r, const ff_array *n, int64_t top, int64_t left,
        int64_t mutual, const ff_array *heaps, const ff_array *floors) {
    keep_strongest(*r, *n, top, left, mutual, *heaps, *floors);
}

static void sum_pairs_entry(const ff_array *x, const ff_array *y, const ff_array *weights, const
        ff_array *x_shifts, const ff_array *y_shifts, int64_t same, const ff_array *x_totals, const
        ff_array *y_totals, const ff_array *products, const ff_array *of_x, const ff_array *of_y,
        const ff_array *scratch) {
    sum_pairs(*x, *y, *weights, *x_shifts, *y_shifts, same, *x_totals, *y_totals, *products, *of_x,
            *of_y, *scratch);
}

static void fit_laws_entry(const ff_array *u, const ff_array *y, const ff_array *roots, int64_t
        has_offset, const ff_array *out) {
    fit_laws(*u, *y, *roots, has_offset, *out);
}

static int64_t step_curves_entry(const ff_array *values, const ff_array *curves, const ff_array *y,
        const ff_array *roots, const ff_array *bounds, const ff_array *searches, const ff_array
        *trials, const ff_array *scratch) {
    return step_curves(*values, *curves, *y, *roots, *bounds, *searches, *trials, *scratch);
}

static void integer_range_entry(const ff_array *values, const ff_array *ends) {
    integer_range(*values, *ends);
}

static void renumber_entry(const ff_array *codes, int64_t offset, const ff_array *table, const
        ff_array *out) {
    renumber(*codes, offset, *table, *out);
}

static int64_t number_keys_entry(const ff_array *keys, const ff_array *known, const ff_array *used,
        const ff_array *slots, int64_t seed, const ff_array *codes) {
    return number_keys(*keys, *known, *used, *slots, seed, *codes);
}

static int64_t number_text_entry(const ff_array *records, const ff_array *buffers, const ff_array
        *nulls, const ff_array *known, const ff_array *used, const ff_array *slots, int64_t seed,
        const ff_array *codes) {
    return number_text(*records, *buffers, optional(nulls), *known, *used, *slots, seed, *codes);
}

static void sort_rows_entry(const ff_array *codes, int64_t offset, int64_t gap, int64_t as_order,
        const ff_array *ends, const ff_array *out) {
    sort_rows(*codes, offset, gap, as_order, *ends, *out);
}

static int64_t discriminate_entry(const ff_array *counts, const ff_array *weights, const ff_array
        *means, const ff_array *matrices, double shrinkage, double ddof, const ff_array *priors,
        const ff_array *n, const ff_array *centres, const ff_array *axes, const ff_array *scores,
        const ff_array *lengths, const ff_array *scratch) {
    return discriminate(*counts, *weights, *means, *matrices, shrinkage, ddof, *priors, *n,
            *centres, *axes, *scores, *lengths, *scratch);
}

static int64_t fit_members_entry(const ff_array *x, const ff_array *y, const ff_array *weights,
        int64_t degree, int64_t intercept, const ff_array *records, const ff_array *factors, const
        ff_array *scratch) {
    return fit_members(*x, *y, optional(weights), degree, intercept, *records, optional(factors),
            *scratch);
}

static void tsqr_update_entry(const ff_array *rows, const ff_array *factors, const ff_array
        *scratch) {
    tsqr_update(*rows, *factors, *scratch);
}

static int64_t correct_models_entry(const ff_array *sums, const ff_array *means, const ff_array
        *totals, const ff_array *inverses, int64_t factored, const ff_array *models, const ff_array
        *steps, const ff_array *scratch) {
    return correct_models(*sums, *means, *totals, *inverses, factored, *models, *steps, *scratch);
}

static void to_powers_entry(const ff_array *series, const ff_array *maps, const ff_array *means,
        const ff_array *totals, const ff_array *inverses, const ff_array *steps, const ff_array
        *scratch) {
    to_powers(*series, *maps, *means, *totals, *inverses, *steps, *scratch);
}

static int64_t are_definite_entry(const ff_array *matrices, double share, const ff_array *scratch) {
    return are_definite(*matrices, share, *scratch);
}

static void decompose_entry(const ff_array *matrices, int64_t factored, const ff_array *values,
        const ff_array *vectors, const ff_array *scratch) {
    decompose(*matrices, factored, *values, *vectors, *scratch);
}

static void orient_entry(const ff_array *vectors) {
    orient(*vectors);
}

static int64_t ldl_solve_entry(const ff_array *matrices, int64_t factored, const ff_array *totals,
        const ff_array *means, const ff_array *steps, const ff_array *inverses, const ff_array
        *scratch) {
    return ldl_solve(*matrices, factored, *totals, *means, *steps, optional(inverses), *scratch);
}

static void sum_residuals_entry(const ff_array *x, const ff_array *y, const ff_array *weights, const
        ff_array *starts, const ff_array *centres, const ff_array *scales, const ff_array *models,
        const ff_array *sums, const ff_array *scratch) {
    sum_residuals(*x, *y, optional(weights), optional(starts), *centres, optional(scales), *models,
            *sums, *scratch);
}

static void largest_places_entry(const ff_array *logits, const ff_array *places) {
    largest_places(*logits, *places);
}

static void softmax_entry(const ff_array *logits, const ff_array *scratch) {
    softmax(*logits, *scratch);
}

static int64_t projection_project_entry(const ff_array *x, const ff_array *y, const ff_array
        *centres, const ff_array *axes, const ff_array *offsets, const ff_array *out, const ff_array
        *scratch) {
    return projection_project(*x, *y, *centres, *axes, *offsets, *out, *scratch);
}

static int64_t project_groups_entry(const ff_array *x, const ff_array *y, const ff_array *places,
        const ff_array *centres, const ff_array *axes, const ff_array *offsets, const ff_array *out)
        {
    return project_groups(*x, *y, *places, *centres, *axes, *offsets, *out);
}

static void sum_scores_entry(const ff_array *x, const ff_array *y, const ff_array *weights, const
        ff_array *starts, const ff_array *means, const ff_array *transforms, const ff_array *levels,
        int64_t power, const ff_array *lags, const ff_array *rings, const ff_array *clusters, const
        ff_array *counts, const ff_array *sums, const ff_array *scratch) {
    sum_scores(*x, *y, optional(weights), optional(starts), *means, *transforms, *levels, power,
            *lags, *rings, optional(clusters), *counts, *sums, *scratch);
}

static int64_t fold_along_entry(const ff_array *x, const ff_array *y, const ff_array *weights,
        int64_t skip_nan, const ff_array *lines) {
    return fold_along(*x, *y, optional(weights), skip_nan, *lines);
}

static int64_t fold_across_entry(const ff_array *x, const ff_array *y, const ff_array *weights,
        int64_t skip_nan, const ff_array *lines) {
    return fold_across(*x, *y, optional(weights), skip_nan, *lines);
}

static void merge_lines_entry(const ff_array *lines, const ff_array *others) {
    merge_lines(*lines, *others);
}

static void sum_groups_entry(const ff_array *x, const ff_array *y, const ff_array *weights, int64_t
        skip_nan, const ff_array *codes, int64_t offset, int64_t which_pass, const ff_array *sums) {
    sum_groups(*x, *y, optional(weights), skip_nan, *codes, offset, which_pass, *sums);
}

static int64_t finalize_groups_entry(const ff_array *sums, const ff_array *lines) {
    return finalize_groups(*sums, *lines);
}

static void fit_terms_entry(const ff_array *times, const ff_array *terms, double noise, double
        floor, const ff_array *fits, const ff_array *scratch) {
    fit_terms(*times, *terms, noise, floor, *fits, *scratch);
}

static int64_t fold_series_entry(const ff_array *x, const ff_array *y, const ff_array *weights,
        int64_t options, const ff_array *line) {
    return fold_series(*x, *y, optional(weights), options, *line);
}

static void student_tails_entry(const ff_array *t, const ff_array *dof, int64_t side, const ff_array
        *tails) {
    student_tails(*t, *dof, side, *tails);
}

static void fill_normals_entry(int64_t key, const ff_array *out) {
    fill_normals(key, *out);
}

static void draw_normals_entry(int64_t key, const ff_array *sizes, int64_t first, int64_t start,
        int64_t stop, const ff_array *out) {
    draw_normals(key, *sizes, first, start, stop, *out);
}

static void resample_pairs_entry(int64_t key, int64_t stream, int64_t first, const ff_array *pairs,
        const ff_array *counts, const ff_array *sums) {
    resample_pairs(key, stream, first, *pairs, *counts, *sums);
}

static void resample_middles_entry(int64_t key, int64_t first, const ff_array *blocks, const
        ff_array *ends, const ff_array *order, const ff_array *counts, const ff_array *out) {
    resample_middles(key, first, *blocks, *ends, *order, *counts, *out);
}

static void draw_values_entry(int64_t key, int64_t stream, int64_t first, const ff_array *values,
        const ff_array *ends, const ff_array *out) {
    draw_values(key, stream, first, *values, *ends, *out);
}

static void score_fits_entry(int64_t metric, const ff_array *sizes, double guess, double unit, const
        ff_array *scores) {
    score_fits(metric, *sizes, guess, unit, *scores);
}

static void shuffle_products_entry(int64_t key, int64_t stream, int64_t first, const ff_array *x,
        const ff_array *pool, const ff_array *out) {
    shuffle_products(key, stream, first, *x, *pool, *out);
}

static void shuffle_values_entry(int64_t key, int64_t stream, int64_t first, const ff_array *pool,
        const ff_array *out) {
    shuffle_values(key, stream, first, *pool, *out);
}

static void count_tails_entry(const ff_array *values, const ff_array *bounds, double sign, const
        ff_array *tails, const ff_array *largest) {
    count_tails(*values, *bounds, sign, *tails, *largest);
}

static void count_within_entry(const ff_array *times, const ff_array *order, const ff_array *bounds,
        int64_t start, int64_t step, double duration, int64_t ticks, const ff_array *counts) {
    count_within(*times, optional(order), *bounds, start, step, duration, ticks, *counts);
}

static int64_t split_runs_entry(const ff_array *runs, const ff_array *ages, int64_t window, const
        ff_array *counts, int64_t whole, const ff_array *parts, const ff_array *depths) {
    return split_runs(*runs, *ages, window, optional(counts), whole, *parts, *depths);
}

static int64_t roll_fits_entry(const ff_array *x, const ff_array *y, const ff_array *lows, const
        ff_array *decays, double decay, int64_t intercept, const ff_array *parts, const ff_array
        *depths, const ff_array *cores, int64_t min_count, int64_t fields, double flat_error, const
        ff_array *precisions, const ff_array *out, const ff_array *scratch) {
    return roll_fits(*x, *y, optional(lows), optional(decays), decay, intercept, *parts, *depths,
            optional(cores), min_count, fields, flat_error, *precisions, *out, *scratch);
}

static int64_t sum_runs_entry(const ff_array *x, const ff_array *y, const ff_array *lows, const
        ff_array *decays, double decay, int64_t intercept, const ff_array *runs, const ff_array
        *factors, const ff_array *scratch) {
    return sum_runs(*x, *y, optional(lows), optional(decays), decay, intercept, *runs, *factors,
            *scratch);
}

static void join_runs_entry(const ff_array *tree, int64_t q, int64_t intercept, const ff_array
        *firsts, const ff_array *stops, const ff_array *factors, const ff_array *scratch) {
    join_runs(*tree, q, intercept, *firsts, *stops, *factors, *scratch);
}

static int64_t roll_entry(const ff_array *x, const ff_array *y, const ff_array *lows, const ff_array
        *runs, int64_t span, int64_t lag, const ff_array *cores, int64_t min_count, int64_t fields,
        const ff_array *out, const ff_array *scratch) {
    return roll(*x, *y, optional(lows), *runs, span, lag, optional(cores), min_count, fields, *out,
            *scratch);
}

static int64_t work_length_entry(int64_t p, int64_t solving) {
    return work_length(p, solving);
}

static int64_t factor_add_entry(const ff_array *state, const ff_array *x, const ff_array *y, const
        ff_array *scratch) {
    return factor_add(*state, *x, optional(y), *scratch);
}

static void factor_merge_entry(const ff_array *state, const ff_array *other, const ff_array
        *scratch) {
    factor_merge(*state, *other, *scratch);
}

static void moments_add_entry(const ff_array *state, const ff_array *x, const ff_array *y, double
        x0, double y0) {
    moments_add(*state, *x, *y, x0, y0);
}

static void moments_merge_entry(const ff_array *state, const ff_array *other) {
    moments_merge(*state, *other);
}

static void moments_line_entry(const ff_array *state, const ff_array *out) {
    moments_line(*state, *out);
}

static int64_t factor_ols_entry(const ff_array *state, const ff_array *x, const ff_array *y, const
        ff_array *terms, const ff_array *quality, const ff_array *scratch) {
    return factor_ols(*state, *x, *y, *terms, *quality, *scratch);
}

static int64_t factor_pca_entry(const ff_array *state, const ff_array *fields, const ff_array
        *components, const ff_array *scratch) {
    return factor_pca(*state, *fields, *components, *scratch);
}

static int64_t scatter_entry(const ff_array *x, const ff_array *y, const ff_array *weights, const
        ff_array *starts, int64_t mode, const ff_array *totals, const ff_array *means, const
        ff_array *matrices, const ff_array *scratch, const ff_array *offsets) {
    return scatter(*x, *y, *weights, *starts, mode, *totals, *means, *matrices, *scratch,
            optional(offsets));
}

static void arrange_rows_entry(const ff_array *x, const ff_array *y, const ff_array *weights, const
        ff_array *offsets, const ff_array *places, const ff_array *out) {
    arrange_rows(*x, *y, *weights, optional(offsets), *places, *out);
}

static void cross_products_entry(const ff_array *x, const ff_array *ys, const ff_array *weights,
        const ff_array *interval, const ff_array *mixes, const ff_array *sums, const ff_array
        *scratch) {
    cross_products(*x, *ys, optional(weights), optional(interval), optional(mixes), *sums,
            *scratch);
}

static void merge_means_entry(const ff_array *before, const ff_array *added, const ff_array *means,
        const ff_array *others, const ff_array *links) {
    merge_means(*before, *added, *means, *others, *links);
}

static int64_t scatter_per_lane_entry(const ff_array *x, const ff_array *means, const ff_array
        *matrices, const ff_array *scratch) {
    return scatter_per_lane(*x, *means, *matrices, *scratch);
}

static int64_t wide_products_entry(const ff_array *x, const ff_array *weights, const ff_array
        *mixes, const ff_array *means, const ff_array *lengths, const ff_array *out, const ff_array
        *scratch) {
    return wide_products(*x, *weights, optional(mixes), *means, optional(lengths), *out, *scratch);
}

static int64_t scatter_within_entry(const ff_array *x, const ff_array *weights, const ff_array
        *codes, int64_t offset, const ff_array *totals, const ff_array *means, const ff_array
        *matrices, const ff_array *scratch, const ff_array *offsets) {
    return scatter_within(*x, *weights, *codes, offset, *totals, *means, *matrices, *scratch,
            optional(offsets));
}

const ff_kernels VARIANT = {
    .name = VARIANT_NAME,
    .finish_pairs = finish_pairs_entry,
    .rerank_pairs = rerank_pairs_entry,
    .keep_strongest = keep_strongest_entry,
    .sum_pairs = sum_pairs_entry,
    .fit_laws = fit_laws_entry,
    .step_curves = step_curves_entry,
    .integer_range = integer_range_entry,
    .renumber = renumber_entry,
    .number_keys = number_keys_entry,
    .number_text = number_text_entry,
    .sort_rows = sort_rows_entry,
    .discriminate = discriminate_entry,
    .fit_members = fit_members_entry,
    .tsqr_update = tsqr_update_entry,
    .correct_models = correct_models_entry,
    .to_powers = to_powers_entry,
    .are_definite = are_definite_entry,
    .decompose = decompose_entry,
    .orient = orient_entry,
    .ldl_solve = ldl_solve_entry,
    .sum_residuals = sum_residuals_entry,
    .largest_places = largest_places_entry,
    .softmax = softmax_entry,
    .project = projection_project_entry,
    .project_groups = project_groups_entry,
    .sum_scores = sum_scores_entry,
    .fold_along = fold_along_entry,
    .fold_across = fold_across_entry,
    .merge_lines = merge_lines_entry,
    .sum_groups = sum_groups_entry,
    .finalize_groups = finalize_groups_entry,
    .fit_terms = fit_terms_entry,
    .fold_series = fold_series_entry,
    .student_tails = student_tails_entry,
    .fill_normals = fill_normals_entry,
    .draw_normals = draw_normals_entry,
    .resample_pairs = resample_pairs_entry,
    .resample_middles = resample_middles_entry,
    .draw_values = draw_values_entry,
    .score_fits = score_fits_entry,
    .shuffle_products = shuffle_products_entry,
    .shuffle_values = shuffle_values_entry,
    .count_tails = count_tails_entry,
    .count_within = count_within_entry,
    .split_runs = split_runs_entry,
    .roll_fits = roll_fits_entry,
    .sum_runs = sum_runs_entry,
    .join_runs = join_runs_entry,
    .roll = roll_entry,
    .work_length = work_length_entry,
    .factor_add = factor_add_entry,
    .factor_merge = factor_merge_entry,
    .moments_add = moments_add_entry,
    .moments_merge = moments_merge_entry,
    .moments_line = moments_line_entry,
    .factor_ols = factor_ols_entry,
    .factor_pca = factor_pca_entry,
    .scatter = scatter_entry,
    .arrange_rows = arrange_rows_entry,
    .cross_products = cross_products_entry,
    .merge_means = merge_means_entry,
    .scatter_per_lane = scatter_per_lane_entry,
    .wide_products = wide_products_entry,
    .scatter_within = scatter_within_entry,
};
