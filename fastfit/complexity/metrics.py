"""What a benchmark measures, and the words for it."""

from typing import Literal, NamedTuple

Metric = Literal["time", "memory"]


class Words(NamedTuple):
    noun: str  # "the time grew 3-fold"
    unit: str  # the column in a CSV file, and the label of an axis
    symbol: str  # after a number, or in a table's header
    better: str  # "b is faster"
    worse: str
    bends: str  # what bends a growth law, besides noise


WORDS: dict[Metric, Words] = {
    "time": Words("time", "seconds", "s", "faster", "slower", "caches"),
    "memory": Words("peak memory", "bytes", "B", "smaller", "larger", "allocators"),
}
