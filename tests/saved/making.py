"""One of each thing that users pickle, and what they read off it.

`python tests/saved/making.py FILE` writes them, with their answers, as the installed version does.
"""

import pickle
import sys
from pathlib import Path

import numpy as np

import fastfit as ff
from fastfit import complexity, sklearn

X = np.sin(np.arange(36.0) ** 2).reshape(12, 3) + 2
x, y, classes = X[:, 0], X[:, 1], np.arange(12) % 3
SIZES = 4.0 ** np.arange(3, 9)


def made():
    timings = complexity.Timings(SIZES, SIZES**2 * (1 + x[:6] / 50))
    return {
        "line": ff.linregress(x, y),
        "lines by group": ff.linregress(x, y, by=classes),
        "r": ff.pearsonr(x, y),
        "exponential": ff.expfit(x, y, method="nls"),
        "power": ff.powerfit(x, y),
        "ols": ff.ols(X, classes),
        "polynomial": ff.polyreg(x, y, 2),
        "pca": ff.pca(X, 2, standardize=True, whiten=True),
        "lda": ff.lda(X, classes),
        "moments": ff.Moments().update(x, y, by=classes),
        "scatter": ff.Scatter().update(X),
        "PCA": sklearn.PCA(2).fit(X),
        "LDA": sklearn.LinearDiscriminantAnalysis().fit(X, classes),
        "LinearRegression": sklearn.LinearRegression().fit(X, classes),
        "study": ff.bias_variance([3, 9], 5, rng=0),
        "simulation": ff.simulate({"mean": np.mean}, np.random.Generator.random, [3], 9, truth=0.5),
        "bootstrap": ff.bootstrap(x, y, n_resamples=19, method="percentile", rng=0),
        "permutation": ff.permutation_test(x, y, n_resamples=19, rng=0),
        "timings": timings,
        "growth": complexity.fit(timings),
    }


def answers(name, thing):
    found = thing.to_dict() if hasattr(thing, "to_dict") else {}
    data = X if name.lower() in ("ols", "pca", "lda", "linearregression") else x[:3]
    for method in ("predict", "predict_proba", "decision_function", "transform"):
        if hasattr(thing, method):
            found[method] = getattr(thing, method)(data)
    if hasattr(thing, "partial_fit"):
        found["refitted"] = vars(thing.partial_fit(X[::2], classes[::2])).get("coef_")
    if hasattr(thing, "update"):
        more = thing.update(X) if name == "scatter" else thing.update(x, y, by=classes)
        found["matrix"] = more.matrix
    return found


if __name__ == "__main__":
    saved = {name: (pickle.dumps(thing), answers(name, thing)) for name, thing in made().items()}
    Path(sys.argv[1]).write_bytes(pickle.dumps(saved))
