"""Robust errors for rows that come in chunks: a second pass, after the fit of a `Scatter`."""

import copy
from typing import Self

import numpy as np

from fastfit.inputs.alignment import check_aligned
from fastfit.inputs.arguments import table_source
from fastfit.inputs.indicators import Levels
from fastfit.inputs.labels import Labels
from fastfit.inputs.labels.keys import key_columns
from fastfit.regression.multiple.design import Design
from fastfit.regression.multiple.results import OLSFit
from fastfit.regression.multiple.scores import Errors, Scores
from fastfit.states.scatter_pass import kernels_for
from fastfit.typing import CovType, Data


class Sandwich:
    """The scores of the rows of one table, for errors of a `cov_type` other than "classical".

    Chunks may come, and states may merge, in any order; but for "HAC" all chunks must pass through
    one state, in the order of their rows.
    """

    def __init__(self, fit: OLSFit, cov_type: CovType, lags: int | None = None) -> None:
        self._fit, self._errors, model = fit, Errors(cov_type, lags).checked(), fit._whitening
        if cov_type == "classical":
            raise ValueError("classical errors need no second pass: the fit has them")
        self._errors.check_rows(model.counts.max(initial=0))
        self._scores = Scores(model.picked(slice(None)), self._errors, fit.groups)

    def update(
        self, X: Data, y: Data, *, weights: Data | None = None, by: Data | None = None,
        cluster: Data | None = None,
    ) -> Self:  # fmt: skip
        """Add rows, given as to `ols`, and return this state. After an error it is as it was."""
        source, _ = self._fit._rows(X, y, by, weights)
        labels = cluster_labels(
            self._errors, cluster, X, y, weights, by, self._fit._axis, self._fit._levels
        )
        if source.batch or self._fit._members:
            raise ValueError("a second pass in chunks takes one table, not a batch")
        if source.n and len(self._scores.counts):
            design = Design(source, True, kernels_for(source))
            self._scores = self._scores.copy().update(design, labels)
        return self

    def __add__(self, other: "Sandwich") -> "Sandwich":
        if self._errors.cov_type == "HAC":
            raise TypeError("HAC errors depend on the order of the rows: update one state with all")
        is_same = np.array_equal(self._fit._records, other._fit._records, equal_nan=True)
        if self._errors != other._errors or not is_same:
            raise ValueError("cannot merge the scores of different fits or kinds of errors")
        both = copy.copy(self)
        both._scores = self._scores.copy().merge(other._scores)
        return both

    def result(self) -> OLSFit:
        """The fit with these errors."""
        met, fitted = self._scores.counts, self._scores.model.counts
        if not np.array_equal(met, fitted):
            raise ValueError(
                f"the second pass has met {met.sum():.0f} rows where the fit has "
                f"{fitted.sum():.0f}: give it the same rows, weights and groups"
            )
        return self._fit._with_errors(self._errors.cov_type, *self._scores.finalize())


def cluster_labels(
    errors: Errors, cluster: Data | None, X: Data, y: Data, weights: Data | None, by: Data | None,
    axis: int, levels: Levels | None,
) -> Labels | None:  # fmt: skip
    """The clusters of the rows, whose labels must agree with those of the other arguments."""
    if (cluster is None) == (errors.cov_type == "cluster"):
        raise ValueError(
            "cov_type='cluster' and cluster=, a label for each row, go together: pass both"
        )
    if cluster is None:
        return None
    if len(key_columns(cluster, "cluster") or ()) > 1:
        raise ValueError("cluster must be one column: errors are not clustered in several ways")
    check_aligned({"by": (by, 0), "cluster": (cluster, 0)})
    return table_source(
        X, y, weights=weights, by=cluster, nan_policy="omit", by_title="cluster", axis=axis,
        levels=levels,
    ).labels  # fmt: skip
