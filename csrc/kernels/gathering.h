/* Choose up to PANEL_ROWS rows and copy them into a panel, whatever their layout. */
#include "transpose.h"

#define PANEL_ROWS 128
#define PANEL_STRIP ((PANEL_ROWS + 1) * LANES)
#define PANEL_COLUMN (PANEL_ROWS + 8) /* the room for each column of a panel */

/* The rows of a panel. Rows of weight 0 pad them to a multiple of 4. */
typedef struct {
    _Alignas(64) double weights[PANEL_ROWS];
    double roots[PANEL_ROWS];
    ptrdiff_t numbers[PANEL_ROWS], count, heaviest;
    ptrdiff_t places[PANEL_ROWS]; /* 0, 1, 2, ... */
    double weight;
    int rising, in_sequence; /* the numbers rise; in steps of 1 */
    const int64_t *offsets;  /* in bytes, of columns that lie apart; else NULL */
} panel_rows;

INLINE void open_rows(panel_rows *rows, const ff_array *offsets) {
    rows->offsets = offsets ? offsets->data : NULL;
    for (ptrdiff_t r = 0; r < PANEL_ROWS; r++) rows->places[r] = r, rows->roots[r] = 1;
}

INLINE void close_rows(panel_rows *rows, ptrdiff_t count, int rising) {
    for (ptrdiff_t r = count; r % 4; r++) {
        rows->numbers[r] = rows->numbers[0];
        rows->weights[r] = rows->roots[r] = 0;
    }
    rows->count = count, rows->rising = rising;
    rows->in_sequence = rising && count && rows->numbers[count - 1] - rows->numbers[0] < count;
}

/* Choose the next rows of weight above 0; returns the position after them. */
INLINE ptrdiff_t choose_rows(panel_rows *rows, const ff_array *weights, ptrdiff_t member,
                             const ff_array *order, ptrdiff_t at, ptrdiff_t stop) {
    const int64_t *sorted = order->shape[0] ? order->data : NULL;
    ptrdiff_t count = 0;
    rows->heaviest = 0;
    if (weights->shape[0]) {
        const char *from = row(weights, member);
        for (ptrdiff_t step = weights->strides[1]; at < stop && count < PANEL_ROWS; at++) {
            ptrdiff_t number = sorted ? (ptrdiff_t)sorted[at] : at;
            uint64_t bits; /* compared as an integer, the next row need not wait for it */
            memcpy(&bits, from + number * step, 8);
            memcpy(rows->weights + count, &bits, 8);
            rows->numbers[count] = number;
            count += bits << 1 != 0;
        }
        vec sum = splat(0), most = sum, places = sum;
        for (ptrdiff_t r = 0; r < count; r += LANES) {
            vec weight = load_first(rows->weights + r, count - r);
            store(rows->roots + r, root(weight));
            places = where(less(most, weight), lane_numbers() + (double)r, places);
            most = where(less(most, weight), weight, most), sum += weight;
        }
        for (int lane = 0; lane < LANES && count; lane++)
            if (LANE(most, lane) > rows->weights[rows->heaviest])
                rows->heaviest = (ptrdiff_t)LANE(places, lane);
        rows->weight = total(sum);
    } else {
        count = least(stop - at, PANEL_ROWS);
        for (ptrdiff_t r = 0; r < count; r++) rows->numbers[r] = sorted ? sorted[at + r] : at + r;
        for (ptrdiff_t r = 0; r < count; r += LANES) {
            store(rows->weights + r, splat(1));
            store(rows->roots + r, splat(1));
        }
        rows->weight = (double)count;
        at += count;
    }
    close_rows(rows, count, !sorted);
    return at;
}

INLINE const char *column_start(const ff_array *x, ptrdiff_t member, ptrdiff_t j,
                                const int64_t *offsets) {
    ptrdiff_t offset = offsets ? (ptrdiff_t)offsets[j] : j * x->strides[2];
    return (const char *)((uintptr_t)row(x, member) + (uintptr_t)offset);
}

/* The memory of the next panel: in one piece, or in one for each column. */
INLINE spans next_rows(const ff_array *x, ptrdiff_t member, ptrdiff_t at, const panel_rows *rows,
                       ptrdiff_t strips) {
    ptrdiff_t step = x->strides[1], blocks = strips * (strips + 1) / 2;
    uintptr_t start = (uintptr_t)row(x, member) + (uintptr_t)(at * step);
    if (rows->rising && step == x->itemsize)
        return paced_spans(start, x->shape[2], x->strides[2], rows->offsets, 8 * x->shape[2],
                           blocks);
    if (rows->rising && step > 0 && step <= 64 + 2 * x->shape[2] * x->itemsize && !rows->offsets)
        return paced_spans(start, (rows->count * step + 1023) / 1024, 1024, NULL, step, blocks);
    return no_spans(rows);
}

/* Copy column j of x, with any strides, to column `place` of the panel. */
INLINE void gather_column(const ff_array *x, ptrdiff_t member, ptrdiff_t j, const panel_rows *rows,
                          double *panel, ptrdiff_t place) {
    const char *from = column_start(x, member, j, rows->offsets);
    double *to = panel + place / LANES * PANEL_STRIP + place % LANES;
    ptrdiff_t step = x->strides[1], itemsize = x->itemsize;
    for (ptrdiff_t r = 0; r < rows->count; r += 4) {
        prefetch(
            (const void *)((uintptr_t)from + (uintptr_t)((rows->numbers[r] + PANEL_ROWS) * step)));
        WHOLE_LOOP for (int i = 0; i < 4; i++)
            to[(r + i) * LANES] = real_at(from + rows->numbers[r + i] * step, itemsize, 0);
    }
}

/* Copy row by row. */
INLINE void copy_panel_rows(const ff_array *x, ptrdiff_t itemsize, ptrdiff_t member,
                            const panel_rows *rows, double *panel) {
    const char *start = row(x, member);
    ptrdiff_t step = x->strides[1], across = x->strides[2], last = (x->shape[2] - 1) / LANES;
    ptrdiff_t rest = x->shape[2] - last * LANES, count = (rows->count + 3) & -4;
    for (ptrdiff_t r = 0; r < count; r++, panel += LANES) {
        const char *from = start + rows->numbers[r] * step;
        if (across == itemsize) {
            for (ptrdiff_t s = 0; s < last; s++)
                store(panel + s * PANEL_STRIP, load_real(from, itemsize, s * LANES));
            store(panel + last * PANEL_STRIP, load_real_first(from, itemsize, last * LANES, rest));
            continue;
        }
        for (ptrdiff_t s = 0; s < last; s++, from += LANES * across)
            store(panel + s * PANEL_STRIP, load_lanes(from, itemsize, across, LANES));
        store(panel + last * PANEL_STRIP,
              only(first_lanes(rest), load_lanes(from, itemsize, across, rest)));
    }
}

/* Copy runs of each column, turning a square at a time. */
INLINE void turn_panel_columns(const ff_array *x, ptrdiff_t itemsize, ptrdiff_t member,
                               const panel_rows *rows, double *panel) {
    ptrdiff_t p = x->shape[2], count = rows->count, first = rows->numbers[0];
    for (ptrdiff_t j = 0; j < p; j += LANES, panel += PANEL_STRIP) {
        const char *columns[LANES];
        mask kept = first_lanes(p - j);
        for (int lane = 0; lane < LANES; lane++)
            columns[lane] = column_start(x, member, least(j + lane, p - 1), rows->offsets);
        for (ptrdiff_t r = 0; r < ((count + 3) & -4); r += LANES) {
            vec tile[LANES];
            ptrdiff_t from = least(r, count);
            WHOLE_LOOP for (int i = 0; i < LANES; i++)
                tile[i] = load_real_first(columns[i], itemsize, first + from, count - from);
            transpose_tile(tile);
            WHOLE_LOOP for (int i = 0; i < LANES; i++)
                store(panel + (r + i) * LANES, only(kept, tile[i]));
        }
    }
}

/* Copy the rows of x into strips; the last one is filled up with zeros. */
static void copy_strips(const ff_array *x, ptrdiff_t member, const panel_rows *rows,
                        double *panel) {
    if (x->strides[1] == x->itemsize && rows->in_sequence)
        x->itemsize == 4 ? turn_panel_columns(x, 4, member, rows, panel)
                         : turn_panel_columns(x, 8, member, rows, panel);
    else if (!rows->offsets)
        x->itemsize == 4 ? copy_panel_rows(x, 4, member, rows, panel)
                         : copy_panel_rows(x, 8, member, rows, panel);
    else
        for (ptrdiff_t j = 0; j < x->shape[2]; j++) gather_column(x, member, j, rows, panel, j);
}

/* The values of lanes that hold the bits of int64: the two halves go into the low bits of 2^52 and
 * of 2^84, the upper one with its sign bit flipped. */
INLINE vec from_integers(vec bits) {
    vec high = from_bits((bits_of(bits) >> 32) ^ UINT64_C(0x4530000080000000));
    vec low = from_bits((bits_of(bits) & UINT64_C(0xFFFFFFFF)) | UINT64_C(0x4330000000000000));
    return (high - (0x1p84 + 0x1p63 + 0x1p52)) + low;
}

/* Take the rows with a NaN out of a panel in strips, whose rows all have the weight 1. */
INLINE void omit_rows(panel_rows *rows, ptrdiff_t strips, double *panel) {
    ptrdiff_t count = rows->count, missing[PANEL_ROWS], found = 0;
    for (ptrdiff_t r = 0; r < count; r++) {
        const double *own = panel + r * LANES;
        mask whole = ordered(load(own), load(own + (strips - 1) * PANEL_STRIP));
        for (ptrdiff_t s = 1; s < strips - 1; s += 2)
            whole &= ordered(load(own + s * PANEL_STRIP), load(own + (s + 1) * PANEL_STRIP));
        missing[found] = r;
        found += lane_bits((mask)~whole) != 0;
    }
    while (found--) { /* the last row takes its place */
        count--;
        for (double *strip = panel; strip < panel + strips * PANEL_STRIP; strip += PANEL_STRIP)
            store(strip + missing[found] * LANES, load(strip + count * LANES));
    }
    for (ptrdiff_t r = count; r % 4; r++)
        for (ptrdiff_t s = 0; s < strips; s++) store(panel + s * PANEL_STRIP + r * LANES, splat(0));
    close_rows(rows, count, rows->rising);
    rows->weight = (double)count;
}
