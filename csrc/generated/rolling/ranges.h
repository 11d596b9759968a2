// Generated from fastfit/kernels/rolling/ranges.py by csrc/translate.py. Do not edit.
// Keep the squares of a plane's values within the range of float64.

INLINE bool is_always_ordinary(ff_array array) {
    return holds_integers_mixed(row_mixed(array, 0)) || array.itemsize == 4;
}

// Each lane's extreme magnitudes among the finite values other than 0.
INLINE Tuple_Vec_x2 range_of_plane(double *plane, int64_t steps) {
    Vec smallest = splat((double)INFINITY);
    Vec largest = splat(0.0);
    for (int64_t i = 0; i < steps; i++) {
        Vec size = magnitude(load(plane, i * LANES));
        smallest = where(less(size, smallest) & less(splat(0.0), size), size, smallest);
        largest = where(less(largest, size) & less(size, splat((double)INFINITY)), size, largest);
    }
    return (Tuple_Vec_x2){smallest, largest};
}

#define LEAST 0x1p-150

#define MOST 0x1p150

// Those whose values are not all ordinary once multiplied by half**2.
INLINE int64_t extreme_lanes(Tuple_Vec_x2 ends, Vec half) {
    return lane_bits(less(ends._0 * half * half, splat(LEAST)) | less(splat(MOST), ends._1 * half *
            half));
}

INLINE Mask is_extreme(Vec values) {
    Vec size = magnitude(values);
    return (less(size, splat(LEAST)) & less(splat(0.0), size)) | (less(splat(MOST), size) &
            less(size, splat((double)INFINITY)));
}

// The power of two whose square, maybe out of range, brings a size into 2**-50 to 2**128.
INLINE Vec half_scale(Vec size) {
    Vec half = splat(1.0);
    for (int64_t _ = 0; _ < 8; _++) {
        Vec scaled = size * half * half;
        half *= where(less(splat(0x1p128), scaled), splat(0x1p-64), splat(1.0));
        half *= where(less(splat(0.0), scaled) & less(scaled, splat(1.0)), splat(0x1p64),
                splat(1.0));
    }
    return half;
}

INLINE void scale_plane(double *plane, int64_t steps, Vec half) {
    for (int64_t i = 0; i < steps; i++) {
        store(plane, i * LANES, load(plane, i * LANES) * half * half);
    }
}

// all but the count and the derived ones
#define TABLE_ROWS 510

// How far the scales of x and y may lie apart for these fields; 0 if they cannot be scaled.
//
// A slope and its error must stay well within range: p-values and other units derive from them.
INLINE double widest_ratio(int64_t fields) {
    if ((fields & TABLE_ROWS) != 0) {
        return 0.0;
    }
    return (fields & (shift_left(1, FF_SLOPE) | shift_left(1, FF_STDERR))) != 0 ? 0x1p256 :
            (double)INFINITY;
}

#define AS_GIVEN 0

typedef struct {
    int64_t state;
    Vec x;
    Vec y;
} Scales;

#define TOO_WIDE 2

#define SCALED 1

// Look at the adjoining planes of x and y. Scale them if that may be done and helps.
CALLED Scales survey_planes(double *planes, int64_t steps, double widest) {
    Vec one = splat(1.0);
    double *second = planes + steps * LANES;
    Tuple_Vec_x2 x = range_of_plane(planes, steps);
    Tuple_Vec_x2 y = range_of_plane(second, steps);
    if (!((extreme_lanes(x, one) | extreme_lanes(y, one)) != 0)) {
        return (Scales){AS_GIVEN, one, one};
    }
    Vec half_x = half_scale(x._1);
    Vec half_y = half_scale(y._1);
    Mask apart = less(widest * half_x, half_y) | less(widest * half_y, half_x);
    if (((lane_bits(apart) | extreme_lanes(x, half_x)) | extreme_lanes(y, half_y)) != 0) {
        return (Scales){TOO_WIDE, one, one};
    }
    scale_plane(planes, steps, half_x);
    scale_plane(second, steps, half_y);
    return (Scales){SCALED, half_x, half_y};
}

// Give the planes of results, none of which is a sum, the units of the data.
INLINE void unscale_fields(double *results, int64_t steps, int64_t fields, Scales scales) {
    for (int64_t k = 0; k < FF_STDERR + 1; k++) {
        if (((fields >> k) & 1) != 0) {
            if (((((shift_left(1, FF_SLOPE) | shift_left(1, FF_INTERCEPT)) | shift_left(1,
                    FF_STDERR)) >> k) & 1) != 0) {
                Vec half_x = k == FF_INTERCEPT ? splat(1.0) : scales.x;
                scale_plane(results, steps, half_x / scales.y);
            }
            results = results + steps * LANES;
        }
    }
}

// Whether a plane of integers may have been rounded.
INLINE bool has_long_steps(ff_array array, double *plane, int64_t steps) {
    Mask found = first_lanes(0);
    if (holds_integers_mixed(row_mixed(array, 0)) && array.itemsize == 8) {
        for (int64_t i = 0; i < steps; i++) {
            found |= at_most(splat(0x1p53), magnitude(load(plane, i * LANES)));
        }
    }
    return lane_bits(found) != 0;
}

#define MOST_SQUARES 0x1p300
