/* Some rows of a fit, copied column by column, so that each lane holds one row. */
#ifndef FF_COLUMNS_H
#define FF_COLUMNS_H
#include "line.h"
#include "transpose.h"

/* A double-double per lane (Dekker, 1971). The low parts are not renormalised along the way, as in
 * the dot product of Ogita, Rump and Oishi (2005). */
typedef struct {
    vec high, low;
} doubled;

INLINE doubled doubled_sum(doubled a, doubled b) {
    vec high = a.high + b.high;
    return (doubled){high, a.low + (b.low + sum_error(a.high, b.high, high))};
}

/* a * b + c, rounded once on any CPU. */
INLINE vec rounded_once(vec a, vec b, vec c) {
#if LANES > 2
    return multiply_add(a, b, c);
#else
    for (int lane = 0; lane < LANES; lane++)
        LANE(c, lane) = fma(LANE(a, lane), LANE(b, lane), LANE(c, lane));
    return c;
#endif
}

INLINE doubled exact_product(vec a, vec b) { return (doubled){a * b, rounded_once(a, b, -(a * b))}; }

INLINE doubled doubled_product(doubled a, doubled b) {
    doubled highs = exact_product(a.high, b.high);
    return (doubled){highs.high, multiply_add(a.low, b.high, multiply_add(a.high, b.low, highs.low))};
}

INLINE doubled exact_sum(vec a, vec b) { return (doubled){a + b, sum_error(a, b, a + b)}; }

INLINE doubled load_doubled(const double *from) { return (doubled){load(from), load(from + LANES)}; }

INLINE void store_doubled(double *to, doubled value) {
    store(to, value.high);
    store(to + LANES, value.low);
}

INLINE double leading_value(vec values) { return LANE(values, 0); }

/* The value in each lane's row, `stride` bytes per row. Lanes past `count` are arbitrary. */
INLINE vec load_rows(const char *from, ptrdiff_t itemsize, ptrdiff_t stride, ptrdiff_t count) {
    return stride == itemsize ? load_real_first(from, itemsize, 0, count)
                              : load_lanes(from, itemsize, stride, count);
}

/* Copy `count` rows of p columns, `down` and `across` bytes apart, to columns `pitch` apart. */
INLINE void copy_to_columns(const char *from, ptrdiff_t itemsize, ptrdiff_t down, ptrdiff_t across,
                            ptrdiff_t count, ptrdiff_t p, double *to, ptrdiff_t pitch) {
    if (across == itemsize && down != itemsize && p > 1) {
        for (ptrdiff_t r = 0; r < count; r += LANES)
            for (ptrdiff_t j = 0; j < p; j += LANES) {
                vec tile[LANES];
                if (r + LANES <= count && j + LANES <= p) {
                    WHOLE_LOOP for (int i = 0; i < LANES; i++)
                        tile[i] = load_real(from + (r + i) * down, itemsize, j);
                    transpose_tile(tile);
                    WHOLE_LOOP for (int i = 0; i < LANES; i++) store(to + (j + i) * pitch + r, tile[i]);
                    continue;
                }
                WHOLE_LOOP for (int i = 0; i < LANES; i++)
                    tile[i] =
                        load_real_first(from + least(r + i, count - 1) * down, itemsize, j, p - j);
                transpose_tile(tile);
                WHOLE_LOOP for (int i = 0; i < LANES; i++)
                    if (j + i < p) store(to + (j + i) * pitch + r, tile[i]);
            }
        return;
    }
    for (ptrdiff_t j = 0; j < p; j++, from += across, to += pitch) {
        ptrdiff_t r = 0;
        for (; down == itemsize && r + LANES <= count; r += LANES) {
            if (p == 1) prefetch((const void *)((uintptr_t)from + (uintptr_t)((r + 256) * itemsize)));
            store(to + r, load_real(from, itemsize, r));
        }
        for (; r < count; r += LANES)
            store(to + r, load_rows(from + r * down, itemsize, down, count - r));
    }
}

/* The same, compiled once for each item size. */
static void load_columns(const char *from, ptrdiff_t itemsize, ptrdiff_t down, ptrdiff_t across,
                         ptrdiff_t count, ptrdiff_t p, double *to, ptrdiff_t pitch) {
    if (itemsize == 4)
        copy_to_columns(from, 4, down, across, count, p, to, pitch);
    else
        copy_to_columns(from, 8, down, across, count, p, to, pitch);
}

#endif
