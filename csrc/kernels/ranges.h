/* Keep the squares of a plane's values within the range of float64. */

#define LEAST_ORDINARY 0x1p-150
#define MOST_ORDINARY 0x1p150
#define MOST_SQUARES 0x1p300
#define TABLE_ROWS ((1 << FF_SLOPE) - 2) /* all but the count and the derived ones */

INLINE int is_always_ordinary(const ff_array *array) { return array->kind == FF_SIGNED || array->itemsize == 4; }

/* Each lane's extreme magnitudes among the finite values other than 0. */
typedef struct {
    vec smallest, largest;
} plane_range;

INLINE plane_range range_of_plane(const double *plane, ptrdiff_t steps) {
    plane_range r = {splat(INFINITY), splat(0)};
    for (ptrdiff_t i = 0; i < steps; i++) {
        vec size = magnitude(load(plane + i * LANES));
        r.smallest = where(less(size, r.smallest) & less(splat(0), size), size, r.smallest);
        r.largest = where(less(r.largest, size) & less(size, splat(INFINITY)), size, r.largest);
    }
    return r;
}

/* Whether all values are ordinary once multiplied by half^2. */
INLINE int is_ordinary_range(plane_range r, vec half) {
    return !lane_bits(less(r.smallest * half * half, splat(LEAST_ORDINARY)) |
                      less(splat(MOST_ORDINARY), r.largest * half * half));
}

/* The power of two whose square, which may be out of range, brings a size into 2^-50 to 2^128. */
INLINE vec half_scale(vec size) {
    vec half = splat(1);
    for (int k = 0; k < 8; k++) {
        vec scaled = size * half * half;
        half *= where(less(splat(0x1p128), scaled), splat(0x1p-64), splat(1));
        half *= where(less(splat(0), scaled) & less(scaled, splat(1)), splat(0x1p64), splat(1));
    }
    return half;
}

INLINE void scale_plane(double *plane, ptrdiff_t steps, vec half) {
    for (ptrdiff_t i = 0; i < steps; i++) store(plane + i * LANES, load(plane + i * LANES) * half * half);
}

typedef struct {
    enum { AS_GIVEN, SCALED, TOO_WIDE } state;
    vec x, y; /* if scaled: the planes have been multiplied by the squares of these */
} plane_scales;

/* How far the scales of x and y may lie apart for these fields; 0 if they cannot be scaled. A slope
 * and its error must stay well within range, since p-values and other units are derived from them. */
INLINE double widest_ratio(int64_t fields) {
    if (fields & TABLE_ROWS) return 0;
    return fields & (1 << FF_SLOPE | 1 << FF_STDERR) ? 0x1p256 : INFINITY;
}

/* Look at the planes of x and y, which follow each other. Scale them if that may be done and helps. */
static plane_scales survey_planes(double *planes, ptrdiff_t steps, double widest) {
    plane_range x = range_of_plane(planes, steps), y = range_of_plane(planes + steps * LANES, steps);
    if (is_ordinary_range(x, splat(1)) && is_ordinary_range(y, splat(1))) return (plane_scales){.state = AS_GIVEN};
    plane_scales scales = {SCALED, half_scale(x.largest), half_scale(y.largest)};
    mask apart = less(widest * scales.x, scales.y) | less(widest * scales.y, scales.x);
    if (lane_bits(apart) || !is_ordinary_range(x, scales.x) || !is_ordinary_range(y, scales.y))
        return (plane_scales){.state = TOO_WIDE};
    scale_plane(planes, steps, scales.x), scale_plane(planes + steps * LANES, steps, scales.y);
    return scales;
}

/* Give the planes of results, none of which is a sum, the units of the data. */
static void unscale_fields(double *results, ptrdiff_t steps, int64_t fields, plane_scales scales) {
    for (int k = 0; k <= FF_STDERR; k++) {
        if (!(fields >> k & 1)) continue;
        if (k == FF_SLOPE || k == FF_STDERR) scale_plane(results, steps, scales.x / scales.y);
        if (k == FF_INTERCEPT) scale_plane(results, steps, 1.0 / scales.y);
        results += steps * LANES;
    }
}

/* Whether a plane of integers may have been rounded. */
INLINE int has_long_steps(const ff_array *array, const double *plane, ptrdiff_t steps) {
    mask found = first_lanes(0);
    if (array->kind == FF_SIGNED && array->itemsize == 8)
        for (ptrdiff_t i = 0; i < steps; i++) found |= at_most(splat(0x1p53), magnitude(load(plane + i * LANES)));
    return lane_bits(found) != 0;
}
