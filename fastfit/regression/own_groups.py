"""The rules for finding each value's own fit in `predict` and `residuals`."""

from collections.abc import Sequence

import numpy as np

from fastfit.inputs.frames import column_names, is_table
from fastfit.memory import reserve

_OWN_GROUP = "pass by=, a label for each row, to give each row the fit of its own group"


def check_by(by: object, groups: np.ndarray | None, needed: bool) -> None:
    if by is not None and groups is None:
        raise ValueError("by= picks each row's group, but this fit has no groups: leave it out")
    if by is None and groups is not None and needed:
        raise ValueError(f"this fit has groups: {_OWN_GROUP}")


def check_all_groups(shape: tuple[int, ...]) -> None:
    """Without `by`, every group answers at every row. An interval needs room for two."""
    reserve(shape, "every group's fit at every row", _OWN_GROUP, copies=2)


def answer_shape(
    shapes: Sequence[tuple[int, ...]], fits: tuple[int, ...], groups: np.ndarray | None = None
) -> tuple[int, ...]:
    """Of the answers of all `fits` at an x and any y, which have been laid out beside them."""
    try:
        shape = np.broadcast_shapes(*shapes, fits)
    except ValueError:
        given = " and ".join(map("{} has shape {}".format, "xy", shapes))
        raise ValueError(
            f"{given}, and the fits {fits}: they must broadcast, or x must be 1-D"
        ) from None
    if groups is not None:
        check_all_groups(shape)
    return shape


def check_members(frame: object, members: tuple[str, ...] | None, title: str) -> None:
    """The columns of a frame of series pair up with the fits by position."""
    names = tuple(map(str, column_names(frame))) if members and is_table(frame) else ()
    if members and names != members and set(names) == set(members):
        raise ValueError(
            f"{title} has the columns of the fit in another order: select them in the order of "
            "the fit, or pass .to_numpy() to pair them by position"
        )
