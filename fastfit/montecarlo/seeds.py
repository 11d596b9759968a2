"""From the user's `rng` to the key that all of a call's randomness follows from."""

from typing import Any

import numpy as np


def draw_key(rng: Any) -> int:
    """A signed 64-bit key. A Generator advances; a seed acts as `default_rng(seed)`."""
    try:
        generator = np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"rng must be a seed of at least 0, a NumPy Generator or None, not {rng!r}"
        ) from None
    return int(generator.integers(-(2**63), 2**63))
