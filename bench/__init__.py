"""Benchmarks of fastfit beside its peers."""
