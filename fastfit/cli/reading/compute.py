"""pyarrow.compute on first need: it takes 20 ms to import, and clean Parquet does without it."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("__"):  # the import system asks for __path__
        raise AttributeError(name)
    return getattr(import_module("pyarrow.compute"), name)
