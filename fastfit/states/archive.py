"""The file format of saved states: an .npz of plain arrays, with a kind and a version."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

FORMAT_VERSION = 1

FilePath = str | os.PathLike[str]


def write_state(path: FilePath, kind: str, arrays: Mapping[str, Any]) -> None:
    """Write the arrays that are not None, whole or not at all, under exactly this name."""
    from fastfit.atomic import replacing

    present = {name: np.asarray(value) for name, value in arrays.items() if value is not None}
    # zipfile passes over entries of a damaged directory, and an absent array has a meaning.
    header: dict[str, Any] = {
        "fastfit_state": kind,
        "version": FORMAT_VERSION,
        "contents": sorted(present),
    }
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, **header, **present)


def read_state(path: FilePath) -> tuple[str, dict[str, np.ndarray]]:
    """The kind of a saved state, and its arrays."""
    with open(path, "rb") as file:  # noqa: PTH123 (pathlib is slow to import)
        try:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
        except MemoryError:
            raise
        except Exception as error:  # zipfile, zlib and NumPy each have their own
            raise ValueError(f"{path} is not a saved fastfit state, or is damaged") from error
    try:
        kind, version = str(arrays.pop("fastfit_state")), int(arrays.pop("version"))
    except (KeyError, TypeError, ValueError):
        raise ValueError(f"{path} is an archive, but not a saved fastfit state") from None
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this fastfit reads up to "
            f"{FORMAT_VERSION}: upgrade fastfit"
        )
    if arrays.pop("contents", np.array(None)).tolist() != sorted(arrays):
        raise ValueError(f"{path} is damaged: some of its arrays are missing")
    return kind, arrays
