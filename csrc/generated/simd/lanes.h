// Generated from fastfit/kernels/simd/lanes.py by csrc/translate.py. Do not edit.
// Addresses in arrays, and vectors whose lanes lie apart.

// The pointer to the start of array[i, j].
INLINE double *inner_row(ff_array array, int64_t i, int64_t j) {
    return (double *)moved((double *)row(array, i), j * array.strides[1]);
}

// array[first + lane].flat[index], where each member lies in one piece.
INLINE Vec of_members(ff_array array, int64_t first, int64_t index_) {
    return load_lanes((double *)row(array, first) + index_, array.strides[0], array.shape[0] -
            first);
}

INLINE void to_members(ff_array array, int64_t first, int64_t index_, Vec value) {
    store_lanes((double *)row(array, first) + index_, array.strides[0], value, array.shape[0] -
            first);
}

INLINE void clear(double *start, int64_t vectors) {
    for (int64_t v = 0; v < vectors; v++) {
        store(start, v * LANES, splat(0.0));
    }
}

INLINE int64_t whole_vectors(int64_t length) {
    return floor_divide(length + LANES - 1, LANES);
}

INLINE double *first_cache_line(ff_array scratch) {
    double *start = (double *)row(scratch, 0);
    return (double *)moved(start, -address(start) & 63);
}

#define SQUARE (LANES * LANES)

// Write a square of LANES vectors transposed, with zeros for the vectors past `count`.
INLINE void store_turned(double *to, double *square, int64_t count) {
    _Alignas(8 * LANES) double stack1_[SQUARE];
    double *tile = stack1_;
    UNROLLED for (int64_t k = 0; k < LANES; k++) {
        store(tile, k * LANES, load(square, k * LANES));
    }
    transpose(tile);
    UNROLLED for (int64_t k = 0; k < LANES; k++) {
        store(to, k * LANES, where(first_lanes(count), load(tile, k * LANES), splat(0.0)));
    }
}

INLINE int64_t lanes_signed(uint64_t word) {
    return (int64_t)word;
}

// code - offset, which wraps around, so that one comparison tells whether it is in range.
INLINE uint64_t group_of(int64_t code, int64_t offset) {
    return (uint64_t)code - (uint64_t)offset;
}
