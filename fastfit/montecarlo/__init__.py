"""Simulation studies, and error bars that assume no normality."""

from fastfit.montecarlo.estimators import simulate
from fastfit.montecarlo.intervals import bootstrap
from fastfit.montecarlo.quadrature import crossover
from fastfit.montecarlo.shuffles import permutation_test
from fastfit.montecarlo.study import bias_variance

__all__ = ["bias_variance", "bootstrap", "crossover", "permutation_test", "simulate"]
