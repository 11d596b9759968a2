"""One regression with a categorical column and clustered errors, and wages that it predicts."""

import numpy as np
import pandas as pd

import fastfit as ff

rng = np.random.default_rng(0)
firm = rng.integers(40, size=2000)
workers = pd.DataFrame(
    {
        "schooling": rng.integers(8, 19, len(firm)),
        "sector": np.array(["farming", "industry", "services"])[firm % 3],
    }
)
shared = rng.normal(0, 2, 40)[firm]  # workers of one firm are not independent
wage = 3 + 1.5 * workers["schooling"] + 4 * (firm % 3) + shared + rng.normal(0, 3, len(firm))

fit = ff.ols(workers, wage, cov_type="cluster", cluster=firm)
print(fit)

new = pd.DataFrame({"schooling": [10, 16], "sector": ["farming", "services"]})
low, high = fit.predict_interval(new, kind="observation")
print(new.assign(wage=fit.predict(new), low=low, high=high).round(1))
