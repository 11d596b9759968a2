"""Sums that grow chunk by chunk, merge, and are saved."""
