"""The state of straight-line fits, and the pass that makes it from pairs (x, y)."""

from fastfit.states.pairs.accumulate import accumulate, plain_pair
from fastfit.states.pairs.coordinates import FitOptions
from fastfit.states.pairs.state import PairState

__all__ = ["FitOptions", "PairState", "accumulate", "plain_pair"]
