"""Factor betas, risk premia and residuals of a panel of stocks with gaps.

Pass the number of stocks and of days, such as `3000 2500`, for a larger panel.
"""

import sys

import numpy as np

import fastfit as ff

stocks, days = map(int, sys.argv[1:] or (200, 1500))
rng = np.random.default_rng(0)
factors = rng.normal([0.1, 0.05, 0], 1, (days, 3))  # daily returns in percent
true_betas = rng.normal([1, 0, 0], 0.6, (stocks, 3))
returns = factors @ true_betas.T + rng.normal(size=(days, stocks))
returns[rng.random(returns.shape) < 0.05] = np.nan

# Each (days, stocks, 3): from the last year, and from all the past with a half-life of a quarter.
yearly = ff.rolling_ols(factors, returns, 250, min_count=200, axis=0)["coef"]
recent = ff.rolling_ols(factors, returns, halflife=63, min_count=200, axis=0)["coef"]

# Fama and MacBeth: regress each day's returns on the betas of the day before, and average.
betas, later = yearly[249:-1], returns[250:]
daily = ff.ols(betas, later, nan_policy="omit")
premia = ff.ols(np.ones((len(later), 1)), daily.coef, axis=0, intercept=False, cov_type="HAC")
residuals = daily.residuals(betas, later)

print("premia:           ", premia.coef[:, 0].round(3))
print("Newey-West errors:", premia.stderr[:, 0].round(3))
print(f"residual volatility: {np.nanstd(residuals):.2f}% a day")
assert np.std(yearly[-1] - true_betas) < 0.08
assert np.std(recent[-1] - true_betas) < 0.09
assert np.allclose(premia.coef[:, 0], factors[250:].mean(axis=0), atol=0.02)
assert np.allclose(premia.stderr, len(later) ** -0.5, rtol=0.2)
assert abs(np.nanstd(residuals) - 1) < 0.03
