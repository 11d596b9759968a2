"""Kernels for matrices."""
