"""Least squares over blocks: one pass for the fit, and another for robust errors."""

from copy import copy
from functools import reduce
from typing import Any

import dask.array as da
import numpy as np
from dask.delayed import Delayed, delayed

from fastfit.dask.blocks import Task, boxed
from fastfit.dask.merging import delayed_state, delayed_sum
from fastfit.dask.passes import blocks_after
from fastfit.inputs.arguments import table_source
from fastfit.regression.multiple import ols
from fastfit.regression.multiple.sandwich import Sandwich
from fastfit.regression.multiple.scores import Errors
from fastfit.states.scatter import Scatter
from fastfit.typing import NanPolicy


def delayed_fit(boxes: da.Array, intercept: bool, policy: NanPolicy, errors: Errors) -> Delayed:
    """Each of the `boxes` holds the arguments of some rows, by name."""
    states = boxes.map_blocks(Task(_summed), policy, meta=boxes._meta)
    state = delayed_state(states)
    fit: Delayed = delayed(ols)(state, -1, intercept=intercept)
    if errors.cov_type == "classical":
        return fit
    empty = delayed(Sandwich)(fit, *errors)
    again, scored = blocks_after(boxes, empty), delayed(Task(_scored))
    if errors.cov_type == "HAC":  # in the order of the rows
        return delayed(Sandwich.result)(reduce(scored, again, empty))  # type: ignore[no-any-return]
    return delayed(Sandwich.result)(delayed_sum([scored(empty, box) for box in again]))  # type: ignore[no-any-return]


def _summed(box: np.ndarray, policy: NanPolicy) -> np.ndarray:
    data: dict[str, Any] = {name: part for name, part in box.item().items() if name != "cluster"}
    source = table_source(**data, nan_policy=policy)
    state = Scatter(nan_policy=policy)._update(source)
    state.label = source.origin.key
    return boxed(state, box.ndim)


def _scored(state: Sandwich, box: np.ndarray) -> Sandwich:
    return copy(state).update(**box.item())
