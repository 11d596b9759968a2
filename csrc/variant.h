/* One variant: every kernel, written once, at the vector width LANES of the including file. */
#include "vector.h"

#include "kernels/labels.h"
#include "kernels/pairs.h"
#include "kernels/random.h"

/* These build on the above, in this order. */
#include "kernels/matrices.h"
#include "kernels/series.h"
#include "kernels/student.h"
#include "kernels/windows.h"
#include "kernels/curves.h"
#include "kernels/growth.h"
#include "kernels/fitting.h"

const ff_kernels VARIANT = {
    .name = VARIANT_NAME,
    .fold_along = fold_along,
    .fold_across = fold_across,
    .sum_groups = sum_groups,
    .settle_groups = settle_groups,
    .merge_lines = merge_lines,
    .fold_series = fold_series,
    .student_tails = student_tails,
    .linearise = linearise,
    .descend = descend,
    .fit_terms = fit_terms,
    .roll = roll,
    .sum_runs = sum_runs,
    .roll_lines = roll_lines,
    .sort_rows = sort_rows,
    .place_rows = place_rows,
    .correct_models = correct_models,
    .to_powers = to_powers,
    .fit_members = fit_members,
    .sum_products = sum_products,
    .eliminate = eliminate,
    .orthogonalise = orthogonalise,
    .sum_residuals = sum_residuals,
    .integer_range = integer_range,
    .number_keys = number_keys,
    .number_letters = number_letters,
    .number_text = number_text,
    .renumber = renumber,
    .scatter = scatter,
    .decompose = decompose,
    .largest_eigenpairs = largest_eigenpairs,
    .orient = orient,
    .project = project,
    .scatter_within = scatter_within,
    .absorb = absorb,
    .resolves = resolves,
    .discriminate = discriminate,
    .largest_places = largest_places,
    .softmax = softmax,
    .wide_products = wide_products,
    .extend_basis = extend_basis,
    .scatter_short = scatter_short,
    .triangulate = triangulate,
    .philox = philox,
    .draw_normals = draw_normals,
    .fill_normals = fill_normals,
    .mix_seed = mix_seed,
    .score_fits = score_fits,
    .expect_scores = expect_scores,
    .resample_pairs = resample_pairs,
    .shuffle_products = shuffle_products,
    .count_tails = count_tails,
    .largest_magnitude = largest_magnitude,
    .rescale_values = rescale_values,
    .centre_pairs = centre_pairs,
    .leave_each_out = leave_each_out,
    .tally_values = tally_values,
};
