"""Products, factors, eigenproblems and least squares, for a batch of b members."""
