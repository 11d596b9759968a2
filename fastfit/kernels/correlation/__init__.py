"""Sums over the rows that each pair of columns shares, and what is read off them."""
