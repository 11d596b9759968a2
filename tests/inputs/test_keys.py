"""Several keys in `by`."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import fastfit as ff

pytestmark = pytest.mark.usefixtures("backend")
KEYS = ["shop", "year", "day"]


def sales(n):
    rng = np.random.default_rng(n)
    return pd.DataFrame(
        {
            "shop": rng.choice(np.array(["süd", "north", "b\0", None]), n),
            "year": rng.choice([1999, 10**12, -4], n),
            "day": np.datetime64("2024-01-01", "ms") + rng.integers(0, 2, n).astype("m8[D]"),
            "x": rng.normal(size=n),
            "y": rng.normal(size=n),
        }
    )


def slopes(frame):
    groups = frame.dropna().groupby(KEYS)
    return groups.apply(lambda rows: np.polyfit(rows.x, rows.y, 1)[0], include_groups=False)


FORMS = {
    "pandas": lambda keys: keys,
    "categoricals": lambda keys: keys.astype("category"),
    "tuple": lambda keys: tuple(keys[name] for name in keys),
    "Polars": pl.from_pandas,
    "Arrow": pa.Table.from_pandas,
    "records": lambda keys: keys.to_records(index=False),
}


@pytest.mark.parametrize("n", [500, 300_000])
@pytest.mark.parametrize("form", FORMS)
def test_each_combination_is_a_group(form, n):
    frame = sales(n)
    fit, expected = ff.linregress(frame.x, frame.y, by=FORMS[form](frame[KEYS])), slopes(frame)
    assert fit.groups.dtype.names == tuple(KEYS)
    assert fit.groups.tolist() == list(expected.index)
    assert_allclose(fit.slope, expected, rtol=1e-9)


def test_states_merge_and_are_saved_by_their_keys(tmp_path):
    frame = sales(400).sort_values(["year", "shop"])
    moments, scatter = ff.Moments(nan_policy="omit"), ff.Scatter(nan_policy="omit")
    for start in range(0, 400, 70):
        part = frame.iloc[start : start + 70]
        moments.update(part.x, part.y, by=part[KEYS]).save(tmp_path / "moments")
        scatter.update(part[["x", "y"]], by=part[KEYS]).save(tmp_path / "scatter")
        moments, scatter = ff.load(tmp_path / "moments"), ff.load(tmp_path / "scatter")
    assert moments.groups.tolist() == scatter.groups.tolist() == list(slopes(frame).index)
    assert_allclose(ff.linregress(moments).slope, slopes(frame))
    assert_allclose(ff.ols(scatter, "y").coef[:, 0], slopes(frame))
    for other in (frame[KEYS[::-1]], frame[KEYS[:2]], frame.shop):
        with pytest.raises(ValueError, match="same keys in the same order"):
            moments.update(frame.x, frame.y, by=other)


def test_keys_are_checked_like_any_labels():
    frame = sales(50)
    with pytest.raises(ValueError, match="key 'shop' of by has a missing label"):
        ff.linregress(frame.x, frame.y, by=frame[KEYS], nan_policy="raise")
    with pytest.raises(ValueError, match="align"):
        ff.linregress(frame.x, frame.y, by=(frame.shop, frame.year[::-1]))
    with pytest.raises(ValueError, match="key 'f1' of by must hold one label for each of 50"):
        ff.linregress(frame.x, frame.y, by=(frame.shop, [1, 2]))
    assert ff.linregress([1, 2, 3], [1, 2, 4], by=("a", "a", "b")).groups.tolist() == ["a", "b"]


def test_a_label_that_the_sample_missed_is_found():
    by = np.arange(600_000) % 7
    by[[5, 6, 599_998, 599_999]] = -3, -3, 9, 9
    fit = ff.linregress(np.arange(600_000), np.arange(600_000) * 2.0, by=by)
    assert fit.groups.tolist() == [-3, *range(7), 9]
    assert_allclose([fit.n.sum(), *fit.slope], [600_000, *[2] * 9])
