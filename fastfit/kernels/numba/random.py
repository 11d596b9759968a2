"""Kernels for random."""
