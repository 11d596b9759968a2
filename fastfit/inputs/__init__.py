"""What users pass, as checked arrays."""
