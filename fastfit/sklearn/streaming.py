"""What the estimators share: checked input, a state, and a result solved on demand."""

import copy
from collections.abc import Callable
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from fastfit.inputs.arguments import table_source
from fastfit.inputs.columns import Column
from fastfit.inputs.source import Source
from fastfit.pickles import versioned
from fastfit.states.scatter import Scatter
from fastfit.typing import Data, Floats


@versioned
class Fitted:
    """The rows seen so far. Solving waits for the first question, so that updates stay cheap."""

    _fault = ""  # why there was no result when it was pickled

    def __init__(self, state: Scatter | None, solve: Callable[[], object] | None) -> None:
        self.state, self._solve = state, solve

    @cached_property
    def result(self) -> Any:
        if self._solve is None:
            raise ValueError(self._fault)
        result, self._solve = self._solve(), None  # lets go of wide data
        return result

    def __getstate__(self) -> dict[str, object]:
        """With the answer in place of the function that finds it."""
        try:
            return {"state": self.state, "_solve": None, "result": self.result}
        except ValueError as error:
            return {"state": self.state, "_solve": None, "_fault": str(error)}


def field(read: Callable[[Any], object]) -> Any:
    """A fitted attribute, as read(result)."""
    return property(lambda estimator: read(estimator._result))


@versioned
class Streaming(BaseEstimator):  # type: ignore[misc]
    _fitted: Fitted

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    @property
    def _result(self) -> Any:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        try:
            return self._fitted.result
        except ValueError as error:  # `hasattr` and scikit-learn's HTML need an AttributeError
            raise NotFittedError(*error.args) from None

    def _checked(self, X: Data, reset: bool = False) -> Data:
        """X by scikit-learn's rules. Frames and arrays of numbers are not copied or scanned."""
        as_it_is = isinstance(X, np.ma.MaskedArray) or hasattr(X, "columns")
        if type(X) is np.ndarray and X.dtype.kind in "fiub" and X.ndim == 2 and X.size > 0:
            as_it_is, unnamed = True, not (reset or hasattr(self, "feature_names_in_"))
            if unnamed and X.shape[1] == self.n_features_in_:
                return X
        checked: Data = validate_data(
            self, X, reset=reset, skip_check_array=as_it_is, ensure_all_finite=False
        )
        return checked

    def _source(self, X: Data, y: np.ndarray | None, weights: object, reset: bool) -> Source:
        """Rows go by position, as everywhere in scikit-learn: only X may still have an index."""
        if reset and self.__sklearn_is_fitted__():
            del self._fitted
        X, counts = self._checked(X, reset), None
        if isinstance(weights, Real):
            counts = np.broadcast_to(float(weights), np.shape(X)[:1])  # type: ignore[arg-type]
        elif weights is not None:
            weights = weights.filled(0) if isinstance(weights, np.ma.MaskedArray) else weights
            counts = check_array(weights, ensure_2d=False, input_name="sample_weight")
        source = table_source(X, frequencies=counts, by=y, by_title="y")
        if source.batch:
            raise ValueError(f"X must have rows and columns only, not batch axes {source.batch}")
        # scikit-learn has compared the columns' names, and goes by position when they are not text.
        return source._replace(names=None)

    def _updated(self, source: Source) -> Scatter:
        """A new state of the rows so far and these."""
        state = self._fitted.state if self.__sklearn_is_fitted__() else Scatter()
        if state is None:
            raise ValueError(
                "fit keeps no state for data with more columns than rows: to add rows later, "
                "start with partial_fit"
            )
        return copy.copy(state)._update(source, pooled=source.labels is not None)


class Projection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Streaming):  # type: ignore[misc]
    def _solved(self, fitted: Fitted, source: Source) -> None:
        """End `fit`: solve now, so that a fault is raised here."""
        if source.n == 1 and source.frequencies is None:
            raise ValueError(f"{type(self).__name__} needs more than 1 sample, but X has one row")
        if isinstance(source.frequencies, Column) and not source.frequencies.values.any():
            raise ValueError("sample_weight is zero for every row: give some row a weight")
        _ = fitted.result
        self._fitted = fitted

    def transform(self, X: Data) -> Floats:
        """The scores (n, k) of the rows of X."""
        scores: Floats = self._result.transform(self._checked(X))
        return scores
