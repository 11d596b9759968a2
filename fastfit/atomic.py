"""Write a file, or several, whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path

_waiting: ContextVar[ExitStack] = ContextVar("waiting")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A scratch path with the same suffixes, which takes the place of `path` on success."""
    with ExitStack() as stack:
        scratch = stack.enter_context(_standing_in(path))
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        if (waiting := _waiting.get(None)) is not None:
            waiting.push(stack.pop_all())


@contextmanager
def together() -> Iterator[None]:
    """Files that `replacing` writes in this block take their places only if all of it succeeds."""
    with ExitStack() as stack:
        stack.callback(_waiting.reset, _waiting.set(stack))
        yield


@contextmanager
def _standing_in(path: str | os.PathLike[str]) -> Iterator[Path]:
    target = destination(path)
    scratch = target.with_name(f".{os.urandom(6).hex()}-{target.name}")
    try:
        scratch.touch()
        if target.exists():
            shutil.copymode(target, scratch)  # a private file stays private
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def destination(path: str | os.PathLike[str]) -> Path:
    """The file that `path` leads to, through any links, if it can be written."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: the folder {target.parent} does not exist")
    if Path(path).exists() and not target.is_file():
        raise OSError(f"cannot write {path}: it is not a regular file")
    for each in (target, target.parent):
        if each.exists() and not os.access(each, os.W_OK):
            raise PermissionError(f"cannot write {path}: {each} is read-only")
    return target
