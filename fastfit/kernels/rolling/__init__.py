"""Fits of trailing windows."""
