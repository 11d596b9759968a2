"""Correlation matrices, their strongest pairs, and the false discovery rate."""
