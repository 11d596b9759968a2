"""Time an executable."""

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

STDERR_SHOWN = 4000  # bytes, from the end


class CommandError(ValueError):
    """A command could not start, failed or ran out of time."""


def time_program(
    command: Sequence[str], n: int, seed: int, *, setup: Sequence[str] = (), timeout: float
) -> float:
    """Wall-clock seconds of one run of `command`, whose input is the output of `setup`.

    `{n}` and `{seed}` are replaced in the arguments of both. No shell is involved.
    """

    def filled(words: Sequence[str]) -> list[str]:
        return [word.replace("{n}", str(n)).replace("{seed}", str(seed)) for word in words]

    with tempfile.TemporaryFile() as instance:
        if setup:
            _run(filled(setup), subprocess.DEVNULL, instance, timeout)
            instance.seek(0)
        return _run(filled(command), instance, subprocess.DEVNULL, timeout)


def _run(words: list[str], stdin: IO[bytes] | int, stdout: IO[bytes] | int, limit: float) -> float:
    expired = threading.Event()
    with tempfile.TemporaryFile() as stderr:
        start = time.perf_counter()
        try:
            process = subprocess.Popen(
                words, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True
            )
        except OSError as error:
            hint = "; give each argument as a word of its own" if " " in words[0] else ""
            raise CommandError(f"cannot run {words[0]!r}: {error.strerror}{hint}") from None

        def expire() -> None:
            expired.set()
            _kill(process)

        # wait(timeout=...) polls, and would round the time up by as much as 50 ms.
        watchdog = threading.Timer(min(limit, threading.TIMEOUT_MAX), expire)
        try:
            watchdog.start()
            status = process.wait()
            elapsed = time.perf_counter() - start
        finally:
            watchdog.cancel()
            _kill(process)  # whatever it left running would disturb the next run
            process.wait()
        if status == 0:
            return elapsed
        stderr.seek(max(0, stderr.seek(0, os.SEEK_END) - STDERR_SHOWN))
        complaint = stderr.read().decode(errors="replace").strip()

    if expired.is_set():
        fate = f"ran past the timeout of {limit:g} s"
    elif status < 0:
        fate = f"was ended by signal {-status}"
    else:
        fate = f"failed with exit status {status}"
    raise CommandError(f"`{shlex.join(words)}` {fate}" + (f":\n{complaint}" if complaint else ""))


def _kill(process: "subprocess.Popen[bytes]") -> None:
    """End the process and, where the system has process groups, those that it started."""
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
