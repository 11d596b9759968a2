"""The hot loops. Importing this package, or its `constants`, does not load Numba."""
