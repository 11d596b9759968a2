"""Read the time, or the peak memory, of one run of an executable."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

from fastfit.complexity.metrics import Metric

STDERR_SHOWN = 4000  # bytes, from the end
RSS_UNIT = 1 if sys.platform == "darwin" else 1024  # bytes

# A process's peak starts at the size of the one that it was forked from, which here holds NumPy.
# So sh, which is small, forks the program without reading its words. Then sh becomes Python ($0),
# which inherits the account of its children.
LAUNCHER = """(exec "$@") >/dev/null && exec "$0" -I -S -c '
import resource; print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)'"""


def read_program(
    command: Sequence[str],
    n: int,
    seed: int,
    *,
    setup: Sequence[str] = (),
    timeout: float,
    metric: Metric = "time",
) -> float:
    """Wall-clock seconds, or peak resident bytes, of `command`, whose input is `setup`'s output.

    `{n}` and `{seed}` are replaced in the arguments of both. No shell interprets them.
    """

    def filled(words: Sequence[str]) -> list[str]:
        return [word.replace("{n}", str(n)).replace("{seed}", str(seed)) for word in words]

    if metric == "memory" and os.name != "posix":
        raise ValueError("a program's peak memory can be read only on Unix: use WSL")
    with tempfile.TemporaryFile() as instance:
        if setup:
            _run(filled(setup), subprocess.DEVNULL, instance, timeout)
            instance.seek(0)
        return _run(filled(command), instance, subprocess.DEVNULL, timeout, metric)


def _run(
    words: list[str],
    stdin: IO[bytes] | int,
    stdout: IO[bytes] | int,
    limit: float,
    metric: Metric = "time",
) -> float:
    launched = words
    if metric == "memory":
        launched, stdout = ["/bin/sh", "-c", LAUNCHER, sys.executable, *words], subprocess.PIPE
    with tempfile.TemporaryFile() as stderr:
        start = time.perf_counter()
        try:
            process = subprocess.Popen(
                launched, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True
            )
        except OSError as error:
            hint = "; give each argument as a word of its own" if " " in words[0] else ""
            raise ValueError(f"cannot run {words[0]!r}: {error.strerror}{hint}") from None
        # wait(timeout=...) polls, and would round the time up by as much as 50 ms.
        watchdog = threading.Timer(min(limit, threading.TIMEOUT_MAX), _kill, [process])
        try:
            watchdog.start()
            status = process.wait()
            elapsed = time.perf_counter() - start
        finally:
            watchdog.cancel()
            _kill(process)  # whatever it left running would disturb the next run
            report, _ = process.communicate()
        if status == 0:
            return int(report) * RSS_UNIT if metric == "memory" else elapsed
        stderr.seek(max(0, stderr.seek(0, os.SEEK_END) - STDERR_SHOWN))
        complaint = stderr.read().decode(errors="replace").strip()

    if elapsed >= limit:
        fate = f"ran past the timeout of {limit:g} s"
    elif status < 0:
        fate = f"was ended by signal {-status}"
    else:
        fate = f"failed with exit status {status}"
    raise ValueError(f"`{shlex.join(words)}` {fate}" + (f":\n{complaint}" if complaint else ""))


def _kill(process: "subprocess.Popen[bytes]") -> None:
    """End the process and, where the system has process groups, those that it started."""
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
