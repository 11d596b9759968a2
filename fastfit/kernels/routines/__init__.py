"""Whole statistics for `fastfit.jit` and fastfit.h, where no Python is at hand to take care.

Each routine scales, repeats and refines for itself, and gives a status if the data allow no answer.
Its door checks shapes and finds the memory. Data may have any strides. A state of zeros is empty.
"""
