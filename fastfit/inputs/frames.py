"""Columns and tables of data-frame libraries."""

from typing import Any

from fastfit.inputs.columns import Column


def frame_column(value: Any, name: str) -> Column | None:
    """A frame library's column, or None for anything else."""
    return None
