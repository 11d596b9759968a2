"""Pairs (x, y) to least-squares lines, and what is made of lines."""
