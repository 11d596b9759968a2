"""Kernels for windows."""
