"""The CPU time that Linux's control groups allow this process, as in a container."""

import math
from collections.abc import Iterator
from functools import cache


@cache
def cpu_quota(root: str = "") -> int | None:
    """The CPUs' worth of time, rounded up: the least quota of our group and of those above it."""
    quotas = []
    for folder in _groups(root):
        # Version 2 writes "max" for no limit, and version 1 writes -1.
        words = _read(f"{folder}/cpu.max").split() or [
            _read(f"{folder}/cpu.cfs_{name}_us").strip() for name in ("quota", "period")
        ]
        if all(word.isdecimal() for word in words):
            quotas.append(math.ceil(int(words[0]) / int(words[1])))
    return min(quotas, default=None)


def _groups(root: str) -> Iterator[str]:
    """The folders from the top of the CPU controller's tree down to our group.

    A container may see only its own group, mounted as the top; the deeper folders are then absent.
    """
    for line in _read(f"{root}/proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            top = f"{root}/sys/fs/cgroup{'/cpu' if controllers else ''}"
            steps = path.rstrip("/").split("/")
            yield from (top + "/".join(steps[: depth + 1]) for depth in range(len(steps)))


def _read(path: str) -> str:
    try:
        with open(path, errors="surrogateescape") as file:  # noqa: PTH123 (pathlib imports slowly)
            return file.read()
    except OSError:
        return ""
