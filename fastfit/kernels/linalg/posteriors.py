"""From logits to classes and probabilities, one row per vector lane."""

import math

from fastfit.kernels.constants import SOFTMAX_ROWS
from fastfit.kernels.simd.compiling import kernel
from fastfit.kernels.simd.elementary import vector_exp
from fastfit.kernels.simd.lanes import first_cache_line, whole_vectors
from fastfit.kernels.simd.memory import (
    advance,
    load,
    load_lanes,
    moved,
    row,
    stack,
    store,
    store_lanes,
)
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Float1D, Float3D, Int2D
from fastfit.kernels.simd.vector import ordered, splat, where


@kernel
def largest_places(logits: Float3D, places: Int2D) -> None:
    """places, int64 (b, n): the first largest of each row (b, n, g), or -1 for a row of NaN."""
    n, step, found = logits.shape[1], logits.strides[1], stack(LANES)
    for member in range(logits.shape[0]):
        for first in range(0, n, LANES):
            source = moved(row(logits, member), first * step)
            most = load_lanes(source, step, n - first)
            place = where(ordered(most, most), 0.0, -1.0)
            for c in range(1, logits.shape[2]):
                logit = load_lanes(advance(source, c), step, n - first)
                place, most = where(most < logit, c, place), where(most < logit, logit, most)
            store(found, 0, place)
            for lane in range(LANES):
                if first + lane < n:
                    row(places, member)[first + lane] = int(found[lane])


@kernel
def softmax(logits: Float3D, scratch: Float1D) -> None:
    """Each row of (b, n, g) becomes exp(row) / sum(exp(row)), with 0 below exp(-700)."""
    n, classes, step = logits.shape[1], logits.shape[2], logits.strides[1]
    odds, size = first_cache_line(scratch), classes * LANES
    for member in range(logits.shape[0]):
        for start in range(0, n, SOFTMAX_ROWS):
            vectors = whole_vectors(min(n - start, SOFTMAX_ROWS))
            for v in range(vectors):
                first, gaps, most = start + v * LANES, advance(odds, v * size), splat(-math.inf)
                own = moved(row(logits, member), first * step)
                for c in range(classes):
                    logit = load_lanes(advance(own, c), step, n - first)
                    most = where(most < logit, logit, most)
                    store(gaps, c * LANES, logit)
                for c in range(classes):
                    store(gaps, c * LANES, load(gaps, c * LANES) - most)
            for at in range(vectors * classes):
                gap = load(odds, at * LANES)
                store(odds, at * LANES, where(gap < -700.0, 0.0, vector_exp(gap)))
            for v in range(vectors):
                first, source, added = start + v * LANES, advance(odds, v * size), splat(0.0)
                for c in range(classes):
                    added += load(source, c * LANES)
                own, share = moved(row(logits, member), first * step), 1.0 / added
                for c in range(classes):
                    store_lanes(advance(own, c), step, load(source, c * LANES) * share, n - first)
