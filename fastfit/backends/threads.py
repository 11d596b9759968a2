"""The one thread pool. Tasks depend on the input's shape alone, and results come back in their
order, so an answer has the same bits for any number of threads."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import copy_context
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Generic, TypeVar

from fastfit.backends.settings import thread_count

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

Item = TypeVar("Item")
Value = TypeVar("Value")

_POOL_NAME = "fastfit"


def split(length: int, longest: int, multiple: int = 1) -> list[slice]:
    """Nearly equal slices of about `longest` at most, which start at multiples of `multiple`.

    A few slices come as a power of two, so that they share out evenly among threads.
    """
    if length <= longest:
        return [slice(0, length)]
    count = -(-length // longest)
    if count < 16:
        count = 1 << (count - 1).bit_length()
    starts = {length * k // count // multiple * multiple for k in range(count)}
    return [slice(*ends) for ends in pairwise([*sorted(starts), length])]


def parallel_map(task: Callable[[Item], Value], items: Sequence[Item]) -> list[Value]:
    """[task(item) for item in items], on the calling thread and the pool's."""
    results: list[Value] = []
    parallel_feed(task, items, results.append)
    return results


def parallel_fold(
    accumulate: Callable[[Item], Value],
    chunks: Sequence[Item],
    merge: Callable[[Value, Value], Value],
) -> Value:
    """Merge the chunks' states from left to right, holding only a few per thread at a time."""
    merged: list[Value] = []

    def consume(state: Value) -> None:
        merged.append(merge(merged.pop(), state) if merged else state)

    parallel_feed(accumulate, chunks, consume)
    return merged[0]


def parallel_feed(
    task: Callable[[Item], Value], items: Sequence[Item], consume: Callable[[Value], object]
) -> None:
    """consume(task(item)) for each item: the tasks in parallel, `consume` one by one, in order.

    An error or Ctrl-C waits only for the running tasks, so keep each well under a second.
    """
    threads = min(thread_count(), len(items)) if len(items) > 1 else 1
    if threads == 1:
        for item in items:
            consume(task(item))
    else:
        _Job(task, items, consume, threads).run()


class _Job(Generic[Item, Value]):
    """Threads take the next item as they come free; whoever closes a gap consumes the results."""

    def __init__(
        self,
        task: Callable[[Item], Value],
        items: Sequence[Item],
        consume: Callable[[Value], object],
        threads: int,
    ) -> None:
        self.task, self.items, self.consume, self.threads = task, items, consume, threads
        self.changed = threading.Condition()
        self.taken = self.consumed = 0
        self.waiting: dict[int, Value] = {}
        self.errors: dict[int, BaseException] = {}
        self.stopped = False

    def run(self) -> None:
        helpers: list[Future[None]] = []
        try:
            with suppress(RuntimeError):  # no threads at interpreter exit: the caller works alone
                for _ in range(self.threads - 1):
                    helpers.append(_pool().submit(copy_context().run, self.work))
            self.work()
        finally:
            self.stop()
            for helper in helpers:
                if not helper.cancel():  # one that never started is not waited for
                    helper.result()
        if self.errors:
            raise self.errors[min(self.errors)]  # the one that a single thread would have met

    def work(self) -> None:
        while (index := self.take()) is not None:
            try:
                self.deliver(index, self.task(self.items[index]))
            except BaseException as error:
                self.errors[index if isinstance(error, Exception) else -1] = error
                self.stop()

    def take(self) -> int | None:
        with self.changed:
            while not self.stopped and self.taken < len(self.items):
                if self.taken - self.consumed < 2 * self.threads:
                    self.taken += 1
                    return self.taken - 1
                self.changed.wait()
        return None

    def deliver(self, index: int, value: Value) -> None:
        with self.changed:
            self.waiting[index] = value
            due = index == self.consumed
        while due:
            self.consume(self.waiting.pop(self.consumed))
            with self.changed:
                self.consumed += 1
                due = self.consumed in self.waiting
                self.changed.notify_all()

    def stop(self) -> None:
        with self.changed:
            self.stopped = True
            self.changed.notify_all()


@cache
def _pool() -> "ThreadPoolExecutor":
    from concurrent.futures import ThreadPoolExecutor

    _watch_forks()
    return ThreadPoolExecutor(max(os.cpu_count() or 1, 8), _POOL_NAME)  # threads start on demand


@cache
def _watch_forks() -> None:
    # Registered after concurrent.futures' own hook, so that it runs before that takes its lock.
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_drop_pool, after_in_child=_pool.cache_clear)


def _drop_pool() -> None:
    """End the threads: a child would not have them, and Python warns of a fork beside them."""
    if _pool.cache_info().currsize:
        pool = _pool()
        _pool.cache_clear()
        pool.shutdown(wait=not threading.current_thread().name.startswith(_POOL_NAME))
