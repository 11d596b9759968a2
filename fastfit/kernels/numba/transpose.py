"""Turn a square of LANES vectors, so that lane j of vector i becomes lane i of vector j."""

from typing import Any

from llvmlite import ir

from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.vector import INT32


def emit_transposed(builder: Any, vectors: list[Any]) -> list[Any]:
    """Emit the turned square. Each stage swaps one bit of the lane with that of the vector."""
    tile, indices = list(vectors), ir.VectorType(INT32, LANES)
    for bit in (1 << stage for stage in range(LANES.bit_length() - 1)):
        low = [LANES + lane - bit if lane & bit else lane for lane in range(LANES)]
        for k in (k for k in range(LANES) if not k & bit):
            pair = tile[k], tile[k + bit]
            tile[k] = builder.shuffle_vector(*pair, indices(low))
            tile[k + bit] = builder.shuffle_vector(*pair, indices([at + bit for at in low]))
    return tile
