"""Non-linear least squares: of any model in `fitting`, and of the growth laws in `laws`."""
