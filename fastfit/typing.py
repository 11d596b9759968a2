"""The types of fastfit's arguments and of its results' fields."""

from collections.abc import Sized
from datetime import timedelta
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Exponents: TypeAlias = NDArray[np.int32]  # of powers of two
Flags: TypeAlias = NDArray[np.bool_]

# What a user may pass: an array, a list, or a column or table of a frame library.
Data: TypeAlias = ArrayLike | Sized

# A field of a result is a scalar for one fit, and an array for a batch.
Field: TypeAlias = np.float64 | Floats
Count: TypeAlias = np.int64 | Integers

Axis: TypeAlias = int | tuple[int, ...] | None
Alternative: TypeAlias = Literal["two-sided", "less", "greater"]
NanPolicy: TypeAlias = Literal["propagate", "omit", "raise"]
CovType: TypeAlias = Literal["classical", "HC0", "HC1", "HC2", "HC3", "HAC", "cluster"]
IntervalKind: TypeAlias = Literal["mean", "observation"]
Nonpositive: TypeAlias = Literal["raise", "omit"]
Duration: TypeAlias = str | timedelta | np.timedelta64
TimeUnit: TypeAlias = Literal["Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "as"]
