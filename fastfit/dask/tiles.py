"""Put the states of a batch's tiles side by side. No sum changes."""

from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np

from fastfit.states.lines import Lines
from fastfit.states.plans import Summary


def assembled(tiles: np.ndarray, summed: tuple[int, ...]) -> Any:
    """The state of the whole batch, from an array of states that has length 1 along `summed`."""
    tiles = tiles.squeeze(summed)
    state = copy(tiles.flat[0])
    if tiles.size > 1:
        scaled = any(tile._lines.exponents is not None for tile in tiles.flat)
        table = _joined(tiles, lambda tile: tile._lines.table)
        exponents = _joined(tiles, lambda tile: tile._lines.all_exponents()) if scaled else None
        state._summary = Summary(Lines(np.ascontiguousarray(table), exponents))
    return state


def _joined(tiles: np.ndarray, part: Callable[[Any], np.ndarray]) -> np.ndarray:
    return np.block(np.frompyfunc(part, 1, 1)(tiles).tolist())
