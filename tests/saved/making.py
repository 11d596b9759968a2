"""One of each thing that users save, and what they ask of it afterwards.

`python tests/saved/making.py FOLDER`, run with a release, writes that release's file: each thing
as it is saved, with its answers.
"""

import copy
import lzma
import pickle
import sys
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import fastfit as ff
from fastfit import complexity
from fastfit.sklearn import PCA, LinearDiscriminantAnalysis, LinearRegression


def values(*shape):
    """Irregular values from 1 to 5, which are the same on every machine."""
    k = np.arange(np.prod(shape)).reshape(shape) + sum(shape)
    return 1 + k**3 * 7919 % 1021 / 256


X, BATCH, WIDE, Y = values(24, 3), values(2, 24, 3), values(6, 40), values(24, 2)
x, w, y = values(24), values(25)[1:], values(24) + values(26)[2:]
CLASSES = np.arange(24) % 3
TEXT = np.array(["north", "süd", "west"])[CLASSES]
LONG_TEXT = np.array(["a\0", "b" * 999, "c"], object)[CLASSES]
DAYS = np.datetime64("2024-01-01") + np.arange(24)
CLOCK = 17 * 10**17 + np.arange(24) ** 2
GAPS = np.where(np.arange(24) == 5, np.nan, y)
FRAME = pd.DataFrame(X, columns=["a", "größe", "c"])
COLLINEAR = np.column_stack([X[:, :2], X[:, 0] + X[:, 2] / 2**20])
EXTREME = X * [2.0**700, 1, 2.0**-700]
DISTANT = X + np.outer(CLASSES == 2, [1e15, 0, 0])
SIZES = 4.0 ** np.arange(3, 9)


class Case(NamedTuple):
    make: Callable
    rows: object = None  # to predict or transform
    add: Callable | None = None  # gives a state or an estimator more rows


def fit(function, first, *args, **options):
    return Case(partial(function, first, *args, **options), first)


def state(empty, *args, **options):
    def add(state):
        return state.update(*args, **options)

    return Case(lambda: add(copy.copy(empty)), add=add)


def of_state(function, case, rows, *args):
    return Case(lambda: function(case.make(), *args), rows)


def estimator(new, method, X, y=None, **options):
    def make():
        return getattr(copy.copy(new), method)(X, y, **options) if method else new

    return Case(make, X, lambda fitted: fitted.partial_fit(X[::-1], y, **options))


def timings(times, sizes=SIZES, **options):
    return complexity.Timings(sizes, times[:, None] * (1 + values(6, 3) / 99), **options)


STATES = {
    "Moments": state(ff.Moments(), x, y),
    "Moments with weights and gaps": state(ff.Moments(nan_policy="omit"), x, GAPS, weights=w),
    "Moments of a batch": state(ff.Moments(axis=1), x, BATCH),
    "Moments over all axes": state(ff.Moments(axis=None), X, X[::-1]),
    "Moments by number": state(ff.Moments(), x, y, by=CLASSES),
    "Moments by text": state(ff.Moments(log="xy"), x, y, by=TEXT),
    "Moments by long text": state(ff.Moments(), x, y, by=LONG_TEXT),
    "Moments by date": state(ff.Moments(), x, y, by=DAYS[CLASSES]),
    "Moments of logarithms": state(ff.Moments(log="y", nonpositive="omit"), x, y - 4),
    "Moments of dates": state(ff.Moments(time_unit="D"), DAYS, y),
    "Moments of durations": state(ff.Moments(time_unit="h"), DAYS - DAYS[0], y),
    "Moments of long integers": state(ff.Moments(), CLOCK, y),
    "Moments of extremes": state(ff.Moments(), x * 2.0**700, y * 2.0**600, weights=w / 2.0**800),
    "Scatter": state(ff.Scatter(), X),
    "Scatter with weights": state(ff.Scatter(), X, weights=w, frequencies=CLASSES + 1),
    "Scatter with gaps": state(ff.Scatter(nan_policy="omit"), np.column_stack([X, GAPS])),
    "Scatter of a frame": state(ff.Scatter(), FRAME, by=TEXT),
    "Scatter by long text": state(ff.Scatter(), X, by=LONG_TEXT),
    "Scatter of a batch": state(ff.Scatter(), BATCH, by=CLASSES),
    "Scatter factored": state(ff.Scatter(), COLLINEAR),
    "Scatter factored by group": state(ff.Scatter(), COLLINEAR, by=CLASSES),
    "Scatter of extremes": state(ff.Scatter(), EXTREME),
    "Scatter of long integers": state(ff.Scatter(), np.column_stack([CLOCK, CLASSES])),
    "Scatter of wide data": state(ff.Scatter(), WIDE[:, :12]),
}
STATES["Moments without rows"] = Case(lambda: ff.Moments(log="y"), add=STATES["Moments"].add)
STATES["Scatter without rows"] = Case(ff.Scatter, add=STATES["Scatter"].add)

RESULTS = {
    "line": fit(ff.linregress, x, y),
    "line, one-sided and weighted": fit(ff.linregress, x, y, "less", weights=w),
    "line through 0": fit(ff.linregress, x, y, intercept=False),
    "line of dates": fit(ff.linregress, DAYS, y, time_unit="D"),
    "line of long integers": fit(ff.linregress, CLOCK, y),
    "line of extremes": fit(ff.linregress, x * 2.0**700, y * 2.0**600),
    "lines of a batch": fit(ff.linregress, x, BATCH, axis=1),
    "lines that keep their axis": fit(ff.linregress, x, Y, keepdims=True),
    "lines by group": fit(ff.linregress, x, GAPS, by=TEXT, nan_policy="omit"),
    "line of a state": of_state(ff.linregress, STATES["Moments of dates"], DAYS),
    "r": fit(ff.pearsonr, x, y, alternative="greater"),
    "r by group": fit(ff.pearsonr, x, y, by=CLASSES),
    "exponential": fit(ff.expfit, x, y, base=10),
    "exponential of dates": fit(ff.expfit, DAYS, y, time_unit="D", method="nls"),
    "exponentials by nls": fit(ff.expfit, x, Y, method="nls"),
    "power": fit(ff.powerfit, x, y, weights=w),
    "power of close values": fit(ff.powerfit, x + 2.0**40, y),
    "powers by group and nls": fit(ff.powerfit, x, y, by=TEXT, method="nls"),
    "ols": fit(ff.ols, X, y),
    "ols of a frame": fit(ff.ols, FRAME, y, weights=w, intercept=False),
    "ols of a batch": fit(ff.ols, BATCH, GAPS, nan_policy="omit"),
    "ols of several targets": fit(ff.ols, X, Y.T),
    "ols nearly collinear": fit(ff.ols, COLLINEAR, y),
    "ols of extremes": fit(ff.ols, EXTREME, y),
    "ols by group": of_state(ff.ols, STATES["Scatter of a frame"], FRAME[["größe", "a"]], "c"),
    "polynomial": fit(ff.polyreg, x, y, 3, weights=w),
    "polynomial of dates": fit(ff.polyreg, DAYS, y, 2, time_unit="D"),
    "polynomials of a batch": fit(ff.polyreg, x, Y.T, 2),
    "pca": fit(ff.pca, X),
    "pca of a frame": fit(ff.pca, FRAME, 2, standardize=True, whiten=True),
    "pca of a batch": fit(ff.pca, BATCH, 0.9, frequencies=CLASSES, nan_policy="omit"),
    "pca nearly collinear": fit(ff.pca, COLLINEAR),
    "pca of extremes": fit(ff.pca, X * 2.0**700, whiten=True),
    "pca of standardized extremes": fit(ff.pca, EXTREME, standardize=True),
    "pca of wide data": fit(ff.pca, WIDE, 3),
    "pca by group": of_state(ff.pca, STATES["Scatter of a frame"], FRAME),
    "lda": fit(ff.lda, X, CLASSES),
    "lda of two classes": fit(ff.lda, X, CLASSES > 0, priors=[0.25, 0.75], ddof=0),
    "lda of a frame": fit(ff.lda, FRAME, TEXT, 1, shrinkage="oas"),
    "lda of a batch": fit(ff.lda, BATCH, CLASSES, nan_policy="propagate"),
    "lda of extremes": fit(ff.lda, EXTREME, CLASSES),
    "lda with a distant class": fit(ff.lda, DISTANT, CLASSES),
    "lda of wide data": fit(ff.lda, WIDE, CLASSES[:6], shrinkage=0.5),
    "lda of a state": of_state(ff.lda, STATES["Scatter of a frame"], FRAME),
    "study": fit(ff.bias_variance, [3, 9], 5, rng=0),
    "study without scores": fit(ff.bias_variance, [3, 9], 5, metric="ks", keep=False, rng=0),
    "simulation": fit(
        ff.simulate, {"mean": np.mean}, np.random.Generator.random, [3, 5], 9, truth=0.5, rng=0
    ),
    "bootstrap": fit(ff.bootstrap, x, y, n_resamples=39, rng=0),
    "permutation": fit(ff.permutation_test, x, y, n_resamples=19, rng=0),
    "exact permutation": fit(ff.permutation_test, x[:4], y[:4]),
    "timings": fit(timings, SIZES**2, dropped=[10**6], parameter="rows"),
    "ragged timings": fit(complexity.Timings, [0.5, 2], [[1.0], [2.0, 3.0]]),
    "growth": Case(lambda: complexity.fit(timings(SIZES**2)), SIZES),
    "growth by a free power": Case(lambda: complexity.fit(timings(SIZES**1.5), case="best"), SIZES),
    "no growth": Case(lambda: complexity.fit(timings(np.ones(6))), SIZES),
    "exponential growth": Case(lambda: complexity.fit(timings(SIZES**3, np.log2(SIZES))), x),
    "comparison": Case(lambda: complexity.compare(timings(SIZES**2), timings(999 * SIZES))),
}

LDA = LinearDiscriminantAnalysis
ESTIMATORS = {
    "PCA unfitted": estimator(PCA(2, whiten=True), None, X),
    "PCA fitted": estimator(PCA(2), "fit", X),
    "PCA of a frame": estimator(PCA(standardize=True, whiten=True), "fit", FRAME, sample_weight=w),
    "PCA nearly collinear": estimator(PCA(1), "fit", COLLINEAR),
    "PCA of wide data": estimator(PCA(2), "fit", WIDE),
    "PCA partly fitted": estimator(PCA(2, whiten=True), "partial_fit", X),
    "PCA after one row": Case(lambda: PCA(2).partial_fit(X[:1]), X, lambda e: e.partial_fit(X)),
    "LDA unfitted": estimator(LDA(1, shrinkage=0.25), None, X, CLASSES),
    "LDA fitted": estimator(LDA(), "fit", X, CLASSES),
    "LDA of a frame": estimator(LDA(priors=[0.5, 0.5], shrinkage="oas"), "fit", FRAME, CLASSES > 0),
    "LDA with a distant class": estimator(LDA(), "fit", DISTANT, CLASSES),
    "LDA of wide data": estimator(LDA(shrinkage=0.5), "fit", WIDE, CLASSES[:6]),
    "LDA partly fitted": estimator(LDA(1), "partial_fit", X, TEXT, sample_weight=w),
    "LDA with an absent class": estimator(LDA(), "partial_fit", X, CLASSES, classes=[0, 1, 2, 3]),
    "regression unfitted": estimator(LinearRegression(fit_intercept=False), None, X, y),
    "regression fitted": estimator(LinearRegression(), "fit", X, y),
    "regression of a frame": estimator(LinearRegression(), "fit", FRAME, Y, sample_weight=w),
    "regression collinear": estimator(LinearRegression(), "fit", X[:, [0, 0, 1]], y),
    "regression of wide data": estimator(LinearRegression(), "fit", WIDE, y[:6]),
    "regression partly fitted": estimator(LinearRegression(), "partial_fit", X, Y),
}
CASES = STATES | RESULTS | ESTIMATORS

OF_NOTHING = (
    *("confidence_interval", "cov", "corr", "ungrouped", "__iter__", "get_params"),
    *("get_covariance", "get_precision", "get_feature_names_out"),
)
OF_ROWS = (
    *("predict", "predict_interval", "predict_proba", "predict_log_proba", "decision_function"),
    *("transform", "score_samples"),
)


def fields(thing):
    """The names of its public fields."""
    names = {*dir(type(thing)), *vars(thing)}
    names -= {"columns"} if isinstance(thing, ff.Moments) else set()  # the command line's own
    return sorted(n for n in names if n[0] != "_" and not callable(getattr(type(thing), n, None)))


def answer(value):
    """As NumPy's and Python's own types, which every release can unpickle."""
    if isinstance(value, ff.Moments | ff.Scatter):
        return {name: getattr(value, name) for name in ("n", "groups", "mean", "matrix")}
    if hasattr(value, "to_dict"):
        value = value.to_dict()
    if isinstance(value, Mapping):
        return {name: answer(one) for name, one in value.items()}
    if isinstance(value, tuple | list) or hasattr(value, "__next__"):
        return dict(enumerate(map(answer, value)))
    return value


def questions(thing, case):
    """Calls by name, none of which changes the thing."""
    asked = {name: partial(getattr, thing, name) for name in fields(thing)}
    for names, arguments in ((OF_NOTHING, ()), (OF_ROWS, (case.rows,))):
        for name in names:
            if callable(getattr(type(thing), name, None)):
                asked[f"{name}()"] = partial(getattr(thing, name), *arguments)
    if hasattr(thing, "to_dict"):
        asked["to_dict()"] = thing.to_dict
    if hasattr(thing, "inverse_transform"):
        asked["inverse_transform()"] = lambda: thing.inverse_transform(thing.transform(case.rows))
    if isinstance(thing, ff.Moments):
        asked["fit"] = partial(
            {None: ff.linregress, "y": ff.expfit}.get(thing.log, ff.powerfit), thing
        )
    if isinstance(thing, ff.Scatter):
        asked["deviations"] = lambda: np.sqrt(ff.pca(thing).explained_variance)
        asked["ols"] = lambda: ff.ols(thing, 0).coef
        asked["lda"] = lambda: ff.lda(thing).eigenvalues
    return asked


def stages(thing, case):
    """The thing itself, and what can be made of it, by name."""
    made = {"as saved": thing}
    if isinstance(thing, ff.Moments | ff.Scatter):
        new = case.add(case.make())
        made |= {"updated": case.add(copy.deepcopy(thing)), "merged": thing + new + thing}
    elif case.add and case.rows is not WIDE:  # of which a fit keeps no state
        made["refitted"] = case.add(copy.deepcopy(thing))
    return made


def record(case):
    """The ways in which the thing is saved, and its answers at each stage."""
    thing, answers = case.make(), {}
    saved = {"pickle": pickle.dumps(thing)}
    for stage, one in stages(thing, case).items():
        for name, ask in questions(one, case).items():
            try:
                answers.setdefault(stage, {})[name] = answer(ask())
            except (ValueError, AttributeError) as error:  # it does not apply, or not yet
                print(f"  {stage}, no {name}: {str(error)[:60]}")
    if (used := pickle.dumps(thing)) != saved["pickle"]:
        saved["pickle after use"] = used
    if hasattr(thing, "save"):
        with tempfile.TemporaryDirectory() as folder:
            thing.save(path := Path(folder, "file"))
            saved["csv" if isinstance(thing, complexity.Timings) else "npz"] = path.read_bytes()
    return saved, answers


if __name__ == "__main__":
    records = {}
    for name, case in CASES.items():
        print(name)
        records[name] = record(case)
    Path(sys.argv[1], f"{ff.__version__}.xz").write_bytes(lzma.compress(pickle.dumps(records)))
