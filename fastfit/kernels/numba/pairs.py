"""Kernels for pairs."""
