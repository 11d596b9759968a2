"""Kernels for labels."""
