"""Lines of trailing windows."""
