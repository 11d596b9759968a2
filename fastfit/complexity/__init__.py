"""Empirical run-time analysis: measure, name the growth law, and gate on it."""

from fastfit.complexity.comparison import Comparison, compare
from fastfit.complexity.functions import measure
from fastfit.complexity.gate import assert_at_most
from fastfit.complexity.loading import load
from fastfit.complexity.timings import Timings
from fastfit.complexity.verdict import Growth, fit

__all__ = ["Comparison", "Growth", "Timings", "assert_at_most", "compare", "fit", "load", "measure"]
