"""Powers of two against overflow and underflow."""

import math

import numpy as np

from fastfit.states import scale


def test_peaks_pass_over_what_is_skipped_or_not_finite():
    values = np.array([[1.0, -3.0, 1e300], [np.nan, -np.inf, 2.0], [np.nan, 0.0, 0.0]])
    assert scale.peaks(values).tolist() == [1e300, 2, 0]
    assert scale.peaks(values, np.array([True, True, False])).tolist() == [3, 0, 0]
    found = scale.group_peaks(np.array([5.0, -7, 9, 8]), None, np.array([2, 2, -1, 0]), 3)
    assert found.tolist() == [8, 0, 7]


def test_only_extreme_sizes_get_a_scale_and_it_is_exact():
    assert scale.choose_scale(np.array([0, 1e-50, 1e50, np.nan, np.inf])) is None
    sizes = np.array([5e-324, 1e-200, 3, 1.7e308])
    exponents = scale.choose_scale(sizes)
    tame = scale.scaled(sizes, exponents)
    assert tame[2] == 3
    assert all(0.5 <= size < 1 for size in tame[[0, 1, 3]])
    assert scale.unscaled(tame, exponents).tolist() == sizes.tolist()


def test_the_common_scale_is_that_of_the_larger_side():
    old = np.array([-900, -900, 900, 900], np.int32)
    common = scale.common_scale(
        (np.array([0.5, 0.5, 0.5, 0]), old), (np.array([0.0, 4, 4, 0]), None)
    )
    assert common.tolist() == [-900, 0, 900, 0]
    assert scale.difference(old, common).tolist() == [0, -900, 0, 900]


def test_lengths_of_columns_whose_squares_are_out_of_range():
    values = np.array([[3e300, 3e-300, 3], [4e300, -4e-300, 4]])
    expected = [math.hypot(*column) for column in values.T]
    np.testing.assert_allclose(scale.column_lengths(values), expected, rtol=1e-15)
