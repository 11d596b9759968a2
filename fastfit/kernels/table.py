"""The table of kernels. Generated from their source by csrc/translate.py. Do not edit."""

from collections.abc import Callable
from typing import TYPE_CHECKING

HOMES = {
    "finish_pairs": "fastfit.kernels.correlation.finishing",
    "rerank_pairs": "fastfit.kernels.correlation.ranking",
    "keep_strongest": "fastfit.kernels.correlation.ranking",
    "sum_pairs": "fastfit.kernels.correlation.summing",
    "fit_laws": "fastfit.kernels.curves.laws",
    "step_curves": "fastfit.kernels.curves.models",
    "integer_range": "fastfit.kernels.labels.hashing",
    "renumber": "fastfit.kernels.labels.hashing",
    "number_keys": "fastfit.kernels.labels.hashing",
    "number_text": "fastfit.kernels.labels.hashing",
    "sort_rows": "fastfit.kernels.labels.sorting",
    "discriminate": "fastfit.kernels.linalg.discriminants",
    "fit_members": "fastfit.kernels.linalg.fitting",
    "tsqr_update": "fastfit.kernels.linalg.householder",
    "correct_models": "fastfit.kernels.linalg.iterative_refinement",
    "to_powers": "fastfit.kernels.linalg.iterative_refinement",
    "are_definite": "fastfit.kernels.linalg.jacobi",
    "decompose": "fastfit.kernels.linalg.jacobi",
    "orient": "fastfit.kernels.linalg.jacobi",
    "ldl_solve": "fastfit.kernels.linalg.least_squares",
    "sum_residuals": "fastfit.kernels.linalg.least_squares",
    "largest_places": "fastfit.kernels.linalg.posteriors",
    "softmax": "fastfit.kernels.linalg.posteriors",
    "project": "fastfit.kernels.linalg.projection",
    "project_groups": "fastfit.kernels.linalg.projection",
    "sum_scores": "fastfit.kernels.linalg.scores",
    "fold_along": "fastfit.kernels.pairs.batches",
    "fold_across": "fastfit.kernels.pairs.batches",
    "merge_lines": "fastfit.kernels.pairs.batches",
    "sum_groups": "fastfit.kernels.pairs.groups",
    "finalize_groups": "fastfit.kernels.pairs.groups",
    "fit_terms": "fastfit.kernels.pairs.growth",
    "fold_series": "fastfit.kernels.pairs.series",
    "student_tails": "fastfit.kernels.pairs.student",
    "fill_normals": "fastfit.kernels.random.normals",
    "draw_normals": "fastfit.kernels.random.normals",
    "resample_pairs": "fastfit.kernels.random.resampling",
    "resample_middles": "fastfit.kernels.random.resampling",
    "draw_values": "fastfit.kernels.random.resampling",
    "score_fits": "fastfit.kernels.random.scores",
    "shuffle_products": "fastfit.kernels.random.shuffling",
    "shuffle_values": "fastfit.kernels.random.shuffling",
    "count_tails": "fastfit.kernels.random.tails",
    "count_within": "fastfit.kernels.rolling.cutting",
    "split_runs": "fastfit.kernels.rolling.cutting",
    "roll_fits": "fastfit.kernels.rolling.fits",
    "sum_runs": "fastfit.kernels.rolling.fits",
    "join_runs": "fastfit.kernels.rolling.fits",
    "roll": "fastfit.kernels.rolling.windows",
    "work_length": "fastfit.kernels.routines.factor",
    "factor_add": "fastfit.kernels.routines.factor",
    "factor_merge": "fastfit.kernels.routines.factor",
    "moments_add": "fastfit.kernels.routines.moments",
    "moments_merge": "fastfit.kernels.routines.moments",
    "moments_line": "fastfit.kernels.routines.moments",
    "factor_ols": "fastfit.kernels.routines.solutions",
    "factor_pca": "fastfit.kernels.routines.solutions",
    "scatter": "fastfit.kernels.scatter.accumulate",
    "arrange_rows": "fastfit.kernels.scatter.arranging",
    "cross_products": "fastfit.kernels.scatter.cross_products",
    "merge_means": "fastfit.kernels.scatter.merging",
    "scatter_per_lane": "fastfit.kernels.scatter.short",
    "wide_products": "fastfit.kernels.scatter.wide",
    "scatter_within": "fastfit.kernels.scatter.within",
}

if TYPE_CHECKING:
    import fastfit.kernels.correlation.finishing
    import fastfit.kernels.correlation.ranking
    import fastfit.kernels.correlation.summing
    import fastfit.kernels.curves.laws
    import fastfit.kernels.curves.models
    import fastfit.kernels.labels.hashing
    import fastfit.kernels.labels.sorting
    import fastfit.kernels.linalg.discriminants
    import fastfit.kernels.linalg.fitting
    import fastfit.kernels.linalg.householder
    import fastfit.kernels.linalg.iterative_refinement
    import fastfit.kernels.linalg.jacobi
    import fastfit.kernels.linalg.least_squares
    import fastfit.kernels.linalg.posteriors
    import fastfit.kernels.linalg.projection
    import fastfit.kernels.linalg.scores
    import fastfit.kernels.pairs.batches
    import fastfit.kernels.pairs.groups
    import fastfit.kernels.pairs.growth
    import fastfit.kernels.pairs.series
    import fastfit.kernels.pairs.student
    import fastfit.kernels.random.normals
    import fastfit.kernels.random.resampling
    import fastfit.kernels.random.scores
    import fastfit.kernels.random.shuffling
    import fastfit.kernels.random.tails
    import fastfit.kernels.rolling.cutting
    import fastfit.kernels.rolling.fits
    import fastfit.kernels.rolling.windows
    import fastfit.kernels.routines.factor
    import fastfit.kernels.routines.moments
    import fastfit.kernels.routines.solutions
    import fastfit.kernels.scatter.accumulate
    import fastfit.kernels.scatter.arranging
    import fastfit.kernels.scatter.cross_products
    import fastfit.kernels.scatter.merging
    import fastfit.kernels.scatter.short
    import fastfit.kernels.scatter.wide
    import fastfit.kernels.scatter.within


class Kernels:
    """One backend. The contract of a kernel is its signature and docstring."""

    def __init__(self, simd: str, bound: Callable[[str], object]) -> None:
        self.simd = simd
        vars(self).update({name: bound(name) for name in HOMES})

    if TYPE_CHECKING:
        finish_pairs = staticmethod(fastfit.kernels.correlation.finishing.finish_pairs)
        rerank_pairs = staticmethod(fastfit.kernels.correlation.ranking.rerank_pairs)
        keep_strongest = staticmethod(fastfit.kernels.correlation.ranking.keep_strongest)
        sum_pairs = staticmethod(fastfit.kernels.correlation.summing.sum_pairs)
        fit_laws = staticmethod(fastfit.kernels.curves.laws.fit_laws)
        step_curves = staticmethod(fastfit.kernels.curves.models.step_curves)
        integer_range = staticmethod(fastfit.kernels.labels.hashing.integer_range)
        renumber = staticmethod(fastfit.kernels.labels.hashing.renumber)
        number_keys = staticmethod(fastfit.kernels.labels.hashing.number_keys)
        number_text = staticmethod(fastfit.kernels.labels.hashing.number_text)
        sort_rows = staticmethod(fastfit.kernels.labels.sorting.sort_rows)
        discriminate = staticmethod(fastfit.kernels.linalg.discriminants.discriminate)
        fit_members = staticmethod(fastfit.kernels.linalg.fitting.fit_members)
        tsqr_update = staticmethod(fastfit.kernels.linalg.householder.tsqr_update)
        correct_models = staticmethod(fastfit.kernels.linalg.iterative_refinement.correct_models)
        to_powers = staticmethod(fastfit.kernels.linalg.iterative_refinement.to_powers)
        are_definite = staticmethod(fastfit.kernels.linalg.jacobi.are_definite)
        decompose = staticmethod(fastfit.kernels.linalg.jacobi.decompose)
        orient = staticmethod(fastfit.kernels.linalg.jacobi.orient)
        ldl_solve = staticmethod(fastfit.kernels.linalg.least_squares.ldl_solve)
        sum_residuals = staticmethod(fastfit.kernels.linalg.least_squares.sum_residuals)
        largest_places = staticmethod(fastfit.kernels.linalg.posteriors.largest_places)
        softmax = staticmethod(fastfit.kernels.linalg.posteriors.softmax)
        project = staticmethod(fastfit.kernels.linalg.projection.project)
        project_groups = staticmethod(fastfit.kernels.linalg.projection.project_groups)
        sum_scores = staticmethod(fastfit.kernels.linalg.scores.sum_scores)
        fold_along = staticmethod(fastfit.kernels.pairs.batches.fold_along)
        fold_across = staticmethod(fastfit.kernels.pairs.batches.fold_across)
        merge_lines = staticmethod(fastfit.kernels.pairs.batches.merge_lines)
        sum_groups = staticmethod(fastfit.kernels.pairs.groups.sum_groups)
        finalize_groups = staticmethod(fastfit.kernels.pairs.groups.finalize_groups)
        fit_terms = staticmethod(fastfit.kernels.pairs.growth.fit_terms)
        fold_series = staticmethod(fastfit.kernels.pairs.series.fold_series)
        student_tails = staticmethod(fastfit.kernels.pairs.student.student_tails)
        fill_normals = staticmethod(fastfit.kernels.random.normals.fill_normals)
        draw_normals = staticmethod(fastfit.kernels.random.normals.draw_normals)
        resample_pairs = staticmethod(fastfit.kernels.random.resampling.resample_pairs)
        resample_middles = staticmethod(fastfit.kernels.random.resampling.resample_middles)
        draw_values = staticmethod(fastfit.kernels.random.resampling.draw_values)
        score_fits = staticmethod(fastfit.kernels.random.scores.score_fits)
        shuffle_products = staticmethod(fastfit.kernels.random.shuffling.shuffle_products)
        shuffle_values = staticmethod(fastfit.kernels.random.shuffling.shuffle_values)
        count_tails = staticmethod(fastfit.kernels.random.tails.count_tails)
        count_within = staticmethod(fastfit.kernels.rolling.cutting.count_within)
        split_runs = staticmethod(fastfit.kernels.rolling.cutting.split_runs)
        roll_fits = staticmethod(fastfit.kernels.rolling.fits.roll_fits)
        sum_runs = staticmethod(fastfit.kernels.rolling.fits.sum_runs)
        join_runs = staticmethod(fastfit.kernels.rolling.fits.join_runs)
        roll = staticmethod(fastfit.kernels.rolling.windows.roll)
        work_length = staticmethod(fastfit.kernels.routines.factor.work_length)
        factor_add = staticmethod(fastfit.kernels.routines.factor.factor_add)
        factor_merge = staticmethod(fastfit.kernels.routines.factor.factor_merge)
        moments_add = staticmethod(fastfit.kernels.routines.moments.moments_add)
        moments_merge = staticmethod(fastfit.kernels.routines.moments.moments_merge)
        moments_line = staticmethod(fastfit.kernels.routines.moments.moments_line)
        factor_ols = staticmethod(fastfit.kernels.routines.solutions.factor_ols)
        factor_pca = staticmethod(fastfit.kernels.routines.solutions.factor_pca)
        scatter = staticmethod(fastfit.kernels.scatter.accumulate.scatter)
        arrange_rows = staticmethod(fastfit.kernels.scatter.arranging.arrange_rows)
        cross_products = staticmethod(fastfit.kernels.scatter.cross_products.cross_products)
        merge_means = staticmethod(fastfit.kernels.scatter.merging.merge_means)
        scatter_per_lane = staticmethod(fastfit.kernels.scatter.short.scatter_per_lane)
        wide_products = staticmethod(fastfit.kernels.scatter.wide.wide_products)
        scatter_within = staticmethod(fastfit.kernels.scatter.within.scatter_within)
