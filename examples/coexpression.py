"""From expression counts to the pairs of genes that move together, at a false discovery rate of 1%.

The data are simulated: 2,000 genes in 120 samples, with three planted modules of 15 genes.
"""

import numpy as np
import pandas as pd

import fastfit as ff

rng = np.random.default_rng(0)
samples, genes = 120, 2000
module = np.where(np.arange(genes) < 45, np.arange(genes) // 15, -1)
activity = rng.normal(size=(samples, 3))[:, module] * (module >= 0)
depth = rng.uniform(0.5, 2, (samples, 1))  # of sequencing
rates = depth * np.exp(
    rng.normal(5, 1, genes) + 0.5 * activity + rng.normal(0, 0.4, activity.shape)
)
counts = pd.DataFrame(rng.poisson(rates), columns=[f"gene{k}" for k in range(genes)])

# Without counts per million, the depth alone would make every pair correlate.
expression = np.log2(1 + 1e6 * counts.div(counts.sum(axis=1), axis=0))
expression = expression.mask(rng.random(expression.shape) < 0.03)  # failed measurements

pairs = ff.corr(expression, nan_policy="omit", min_count=30).to_frame()
significant = pairs[pairs.qvalue < 0.01].sort_values("pvalue")
first, second = (
    module[counts.columns.get_indexer(significant[side])] for side in ("row", "column")
)
planted = np.count_nonzero((first == second) & (first >= 0))
print(f"{len(significant)} significant pairs of {len(pairs):,}; {planted} of the 315 planted ones")
print(significant.head().to_string(index=False))

# With too many genes for a matrix, ask for each one's best partners.
partners = ff.top_corr(expression, k=3, nan_policy="omit", min_count=30).to_frame()
print("partners of gene0:", *partners.column[partners.row == "gene0"])
