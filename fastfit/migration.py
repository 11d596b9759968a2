"""Opens the pickles of fastfit 0.2.0, whose format is version 1.

They name each class by the module that it had then, and hold its private attributes. This is the
only module that knows those. It is imported only when such a pickle is read.
"""

import inspect
from collections.abc import Callable
from typing import Any

from fastfit.pickles import Fields
from fastfit.results import without_private_caches
from fastfit.states.moments import Moments
from fastfit.states.pairs import FitOptions, PairState
from fastfit.states.scatter_matrices import STREAM_RESOLUTION, resolves
from fastfit.states.scatter_state import ScatterState
from fastfit.typing import Axis


def _record(build: Callable[..., object]) -> type:
    """Stands for a named tuple: pickle hands the items to its `__new__`."""
    return type("Record", (), {"__new__": lambda _, *items: build(*items)})


def _moments(
    options: FitOptions, axis: Axis, state: PairState | None, columns: dict[str, str] | None
) -> Moments:
    moments = Moments(axis=axis)
    moments._options, moments.columns = options, columns
    moments._state = PairState.empty() if state is None else state.copy()
    return moments


# Names that are gone, and what stands for each.
MOVED: dict[str, object] = {
    "fastfit.states.coordinates.Recipe": _record(lambda *items: FitOptions(*items[:4])),
    "fastfit.states.lines.Lines": PairState,
    "fastfit.states.lines.Summary": _record(lambda state, groups: state._replace(groups=groups)),
    "fastfit.states.moments._restored": _moments,
    "fastfit.states.scatter_sums.Sums": ScatterState,
}


def upgraded(thing: Any, fields: Fields) -> Fields:
    """The attributes that a state, result or estimator has today, from those that it had."""
    if "_lines" in fields:
        fields["_state"] = fields.pop("_lines")._replace(groups=fields.pop("groups", None))
    if "_sums" in fields:
        fields["_state"] = fields.pop("_sums")
    if hasattr(thing, "get_params"):  # options that are newer have their defaults
        options = inspect.signature(type(thing)).parameters.values()
        fields = {one.name: one.default for one in options if one.default is not one.empty} | fields
    if hasattr(thing, "_limit") and "_fitted" in fields:
        fields["_limit"] = _limit_of_pca(fields)
    return without_private_caches(type(thing), fields)


def _limit_of_pca(fields: Fields) -> tuple[float, bool] | None:
    """`PCA.fit` may have kept sums that resolve no more components than it was asked for."""
    scatter = fields["_fitted"].state
    if scatter is None or (state := scatter._contents.state).factored:
        return None
    is_resolved = resolves(state.matrices, STREAM_RESOLUTION)
    return None if is_resolved else (fields["n_components"], fields["standardize"])
