"""Group labels: their codes, and rows sorted by them."""
