"""What the estimators share: checked input, a state, and a result solved on demand."""

import copy
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from fastfit.inputs.rows import Table
from fastfit.inputs.tables import as_table
from fastfit.states.scatter import Scatter
from fastfit.states.scatter_reading import source_of


class Fitted:
    """The rows seen so far. Solving waits for the first question, so that updates stay cheap."""

    def __init__(self, state: Scatter | None, solve: Callable[[], Any] | None) -> None:
        self.state, self._solve = state, solve

    @cached_property
    def result(self) -> Any:
        assert self._solve is not None
        result, self._solve = self._solve(), None  # lets go of wide data
        return result


def field(read: Callable[[Any], Any]) -> Any:
    """A fitted attribute, as read(result)."""
    return property(lambda estimator: read(estimator._result))


class Streaming(BaseEstimator):  # type: ignore[misc]
    _fitted: Fitted

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    @property
    def _result(self) -> Any:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._fitted.result

    def _checked(self, X: Any, reset: bool = False) -> Any:
        """X by scikit-learn's rules. Frames and arrays of numbers are not copied or scanned."""
        numbers = type(X) is np.ndarray and X.dtype.kind in "fiub" and X.ndim == 2 and X.size > 0
        unnamed = not (reset or hasattr(self, "feature_names_in_"))
        if numbers and unnamed and X.shape[1] == self.n_features_in_:
            return X
        as_it_is = numbers or isinstance(X, np.ma.MaskedArray) or hasattr(X, "columns")
        return validate_data(
            self, X, reset=reset, skip_check_array=as_it_is, ensure_all_finite=False
        )

    def _table(self, X: Any, y: Any, sample_weight: Any, reset: bool) -> Table:
        if reset and self.__sklearn_is_fitted__():
            del self._fitted
        X = self._checked(X, reset)
        if sample_weight is not None:
            sample_weight = check_array(sample_weight, ensure_2d=False, input_name="sample_weight")
        # scikit-learn has compared the columns' names, and goes by position when they are not text.
        table = as_table(X, frequencies=sample_weight, by=y, by_title="y")._replace(names=None)
        if table.batch:
            raise ValueError(f"X must have rows and columns only, but has shape {X.shape}")
        return table

    def _updated(self, table: Table) -> Scatter:
        """A new state of the rows so far and these."""
        return self._state()._update(source_of(table), pooled=table.labels is not None)

    def _state(self) -> Scatter:
        """A copy of the state of the rows so far."""
        state = self._fitted.state if self.__sklearn_is_fitted__() else Scatter()
        if state is None:
            raise ValueError(
                "fit keeps no state for data with more columns than rows: to add rows later, "
                "start with partial_fit"
            )
        return copy.copy(state)


class Projection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Streaming):  # type: ignore[misc]
    def _solved(self, fitted: Fitted, table: Table | None = None) -> None:
        """End `fit`: solve now, so that a fault is raised here."""
        if table and table.n == 1 and table.frequencies is None:
            raise ValueError(f"{type(self).__name__} needs more than 1 sample, but X has one row")
        if table and table.frequencies is not None and not table.frequencies.values.any():
            raise ValueError("sample_weight is zero for every row: give some row a weight")
        _ = fitted.result
        self._fitted = fitted

    def transform(self, X: Any) -> Any:
        """The scores (n, k) of the rows of X."""
        return self._result.transform(self._checked(X))
