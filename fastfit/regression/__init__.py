"""Least squares and correlation: each function finishes a state."""
