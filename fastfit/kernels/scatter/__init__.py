"""Means and centred sums of products, for a batch of b members with n rows and p columns."""
