"""Monte Carlo: the generator, and what is summed as it is drawn."""
