"""Work through a file's parts on several threads, with the outcome of reading them in order.

A part depends on those before it only through a Memory, which rarely changes. So it is started
early, with the memory as it is then. If that proves wrong, or the part fails, it is done again in
its turn, which also gives an error its row number.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from itertools import chain, islice, takewhile
from threading import Event
from typing import TypeVar

from fastfit import use
from fastfit.cli.reading.table import Cells, Memory, Part, Table

T = TypeVar("T")


def outcomes(
    work: Callable[[Iterator[Cells], Memory], T], table: Table, columns: Sequence[int], threads: int
) -> Generator[T, None, None]:
    """`work` of each part's cells, in order. On several threads it may change only its memory."""
    parts, memory = table.parts(columns), table.memory
    started: deque[tuple[Part, Memory, Future[tuple[T, Memory]]]] = deque()
    stopped = Event()

    def early(part: Part, guess: Memory) -> tuple[T, Memory]:
        after = replace(guess)
        with use(threads=1):
            return work(takewhile(lambda _: not stopped.is_set(), part(after)), after), after

    def settle() -> T:
        part, guess, future = started.popleft()
        if future.exception() or guess != memory:
            return work(part(memory), memory)
        outcome, after = future.result()
        vars(memory).update(vars(after), rows_done=memory.rows_done + after.rows_done)
        return outcome

    first = list(islice(parts, 2))
    parts = chain(first, parts)
    # The first block of text settles its spelling, so any that started beside it would be wrong.
    in_turn = None if threads == 1 or len(first) < 2 else int(table.has_small_parts)
    yield from (work(part(memory), memory) for part in islice(parts, in_turn))
    with ThreadPoolExecutor(threads) as pool:
        try:
            for part in parts:
                guess = replace(memory, unfinished="", bad_end="", rows_done=0)
                started.append((part, guess, pool.submit(copy_context().run, early, part, guess)))
                if len(started) > threads + 1:
                    yield settle()
            while started:
                yield settle()
        finally:
            stopped.set()
    if memory.bad_end:
        raise ValueError(memory.bad_end)
