/* One variant: every kernel, written once, at the vector width LANES of the including file. */
#include "vector.h"

#include "kernels/labels.h"
#include "kernels/matrices.h"
#include "kernels/pairs.h"
#include "kernels/random.h"
#include "kernels/windows.h"

#include "kernels/fitting.h" /* builds on the matrix kernels */

const ff_kernels VARIANT = {
    .name = VARIANT_NAME,
    .fold_along = fold_along,
    .fold_across = fold_across,
    .sum_groups = sum_groups,
    .settle_groups = settle_groups,
    .merge_lines = merge_lines,
    .roll = roll,
    .sum_runs = sum_runs,
    .roll_lines = roll_lines,
    .sort_rows = sort_rows,
    .correct_models = correct_models,
    .to_powers = to_powers,
    .fit_rows = fit_rows,
    .eliminate = eliminate,
    .sum_residuals = sum_residuals,
    .integer_range = integer_range,
    .number_keys = number_keys,
    .pad_text = pad_text,
    .scatter = scatter,
    .decompose = decompose,
    .largest_eigenpairs = largest_eigenpairs,
    .orient = orient,
    .project = project,
    .philox = philox,
    .draw_normals = draw_normals,
    .grid_distances = grid_distances,
    .resample_pairs = resample_pairs,
    .shuffle_products = shuffle_products,
};
