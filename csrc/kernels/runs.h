/* One run of positions per lane, copied between arrays and planes.
 * A plane holds one vector per step, so that the lanes walk along their runs together. */
#include "transpose.h"

enum { RUN_START, RUN_LENGTH, RUN_HISTORY };

typedef struct {
    ptrdiff_t series[LANES], start[LANES], length[LANES], history[LANES];
    ptrdiff_t longest, deepest;
    int abreast; /* whether they are one run of successive series */
} lane_runs;

/* The items from `first` on. Lanes past the last item repeat it. */
INLINE void take_runs(lane_runs *lanes, const ff_array *runs, ptrdiff_t series, ptrdiff_t first) {
    first = least(first, runs->shape[0] * series - 1);
    ptrdiff_t r = first / series, s = first % series;
    lanes->abreast = s + LANES <= series;
    lanes->longest = lanes->deepest = 0;
    for (int lane = 0; lane < LANES; lane++) {
        const int64_t *run = row(runs, r);
        lanes->series[lane] = s;
        lanes->start[lane] = (ptrdiff_t)run[RUN_START];
        lanes->length[lane] = (ptrdiff_t)run[RUN_LENGTH];
        lanes->history[lane] = (ptrdiff_t)run[RUN_HISTORY];
        if (lanes->length[lane] > lanes->longest) lanes->longest = lanes->length[lane];
        if (lanes->history[lane] > lanes->deepest) lanes->deepest = lanes->history[lane];
        if (s + 1 < series)
            s++;
        else if (r + 1 < runs->shape[0])
            r++, s = 0;
    }
}

/* array[index] of an array with three axes. */
INLINE ff_array layer_of(const ff_array *array, ptrdiff_t index) {
    return (ff_array){row(array, index), array->itemsize, {array->shape[1], array->shape[2]},
                      {array->strides[1], array->strides[2]}, array->kind};
}

/* The distance in bytes to the position `shift` after the start of a lane's run. */
INLINE ptrdiff_t run_offset(const ff_array *array, const lane_runs *lanes, int lane, ptrdiff_t shift) {
    return lanes->series[lane] * array->strides[0] + (lanes->start[lane] + shift) * array->strides[1];
}

/* Whether the values of one step lie side by side. */
INLINE int lies_across(const ff_array *array, const lane_runs *lanes) {
    return lanes->abreast && array->strides[0] == array->itemsize;
}

/* How many steps of every lane can be copied as whole vectors. */
INLINE ptrdiff_t shared_steps(const ff_array *array, const lane_runs *lanes, const ptrdiff_t *counts) {
    ptrdiff_t shared = counts[0];
    for (int lane = 1; lane < LANES; lane++) shared = least(shared, counts[lane]);
    return lies_across(array, lanes) || (array->strides[1] == array->itemsize && shared >= LANES) ? shared : 0;
}

INLINE double run_value(const char *from, ptrdiff_t itemsize, int whole) {
    if (!whole) return real_at(from, itemsize, 0);
    return itemsize == 4 ? *(const int32_t *)from : (double)*(const int64_t *)from;
}

INLINE vec run_values(const char *from, ptrdiff_t itemsize, int whole) {
    if (!whole) return load_real(from, itemsize, 0);
    vec values = splat(0);
    for (int lane = 0; lane < LANES; lane++) LANE(values, lane) = run_value(from + lane * itemsize, itemsize, 1);
    return values;
}

/* Fill the steps from 0 on or, going `back`, those before 0. Step 0 lies `shift` after a run's start. */
INLINE void read_steps(const ff_array *array, ptrdiff_t itemsize, int whole, const lane_runs *lanes,
                       ptrdiff_t shift, int back, double *plane) {
    const char *data = array->data;
    const ptrdiff_t *counts = back ? lanes->history : lanes->length, stride = array->strides[1];
    const ptrdiff_t shared = shared_steps(array, lanes, counts), first = back ? -shared : 0, last = first + shared;
    ptrdiff_t offsets[LANES];
    for (int lane = 0; lane < LANES; lane++) offsets[lane] = run_offset(array, lanes, lane, shift);
    if (lies_across(array, lanes))
        for (ptrdiff_t i = first; i < last; i++)
            store(plane + i * LANES, run_values(data + (offsets[0] + i * stride), itemsize, whole));
    else
        for (ptrdiff_t next = first; next < last; next += LANES) {
            ptrdiff_t i = least(next, last - LANES); /* the last tile overlaps the one before */
            vec tile[LANES];
            for (int lane = 0; lane < LANES; lane++)
                tile[lane] = run_values(data + (offsets[lane] + i * itemsize), itemsize, whole);
            transpose_tile(tile);
            for (int k = 0; k < LANES; k++) store(plane + (i + k) * LANES, tile[k]);
        }
    for (ptrdiff_t i = back ? -lanes->deepest : last, stop = back ? first : lanes->longest; i < stop; i++)
        store(plane + i * LANES, splat(NAN));
    for (int lane = 0; lane < LANES; lane++)
        for (ptrdiff_t i = back ? -counts[lane] : last, stop = back ? first : counts[lane]; i < stop; i++)
            plane[i * LANES + lane] = run_value(data + (offsets[lane] + i * stride), itemsize, whole);
}

/* Copy the runs, `lead` rows on, and before them the history that ends `lag` rows earlier.
 * A lane that is shorter than others is filled up with NaN. */
static void read_plane(const ff_array *array, const lane_runs *lanes, ptrdiff_t lead, ptrdiff_t lag,
                       double *plane) {
    for (int back = 0; back < 2; back++) {
        ptrdiff_t shift = lead - back * lag;
        if (array->kind == FF_SIGNED && array->itemsize == 4)
            read_steps(array, 4, 1, lanes, shift, back, plane);
        else if (array->kind == FF_SIGNED)
            read_steps(array, 8, 1, lanes, shift, back, plane);
        else if (array->itemsize == 4)
            read_steps(array, 4, 0, lanes, shift, back, plane);
        else
            read_steps(array, 8, 0, lanes, shift, back, plane);
    }
}

/* The last lane goes first: one that repeats an item has no core, and must not have the last word. */
static void write_plane(const ff_array *array, const lane_runs *lanes, const double *plane) {
    char *data = array->data;
    const ptrdiff_t stride = array->strides[1], shared = shared_steps(array, lanes, lanes->length);
    ptrdiff_t offsets[LANES];
    for (int lane = 0; lane < LANES; lane++) offsets[lane] = run_offset(array, lanes, lane, 0);
    if (lies_across(array, lanes))
        for (ptrdiff_t i = 0; i < shared; i++)
            store((double *)(data + (offsets[0] + i * stride)), load(plane + i * LANES));
    else
        for (ptrdiff_t next = 0; next < shared; next += LANES) {
            ptrdiff_t i = least(next, shared - LANES);
            vec tile[LANES];
            for (int k = 0; k < LANES; k++) tile[k] = load(plane + (i + k) * LANES);
            transpose_tile(tile);
            for (int lane = LANES - 1; lane >= 0; lane--) store((double *)(data + offsets[lane]) + i, tile[lane]);
        }
    for (int lane = LANES - 1; lane >= 0; lane--)
        for (ptrdiff_t i = shared, stop = lanes->length[lane]; i < stop; i++)
            *(double *)(data + (offsets[lane] + i * stride)) = plane[i * LANES + lane];
}

/* The memory of some runs. At each step one lane, in turn, asks for a cache line. */
typedef struct {
    uintptr_t start, per_step, per_lane;
} fetch_plan;

INLINE fetch_plan plan_fetches(const ff_array *array, const lane_runs *lanes, ptrdiff_t shift) {
    int across = lies_across(array, lanes); /* then only the last lane's cache line can be new */
    uintptr_t start = (uintptr_t)array->data + (uintptr_t)run_offset(array, lanes, across ? LANES - 1 : 0, shift);
    if (!lanes->abreast) return (fetch_plan){start, (uintptr_t)(LANES * array->itemsize), 0}; /* most often in a row */
    return (fetch_plan){start, (uintptr_t)array->strides[1], across ? 0 : (uintptr_t)array->strides[0]};
}

INLINE void fetch_step(fetch_plan plan, ptrdiff_t step) {
    uintptr_t steps = (uintptr_t)step;
    prefetch((const void *)(plan.start + steps * plan.per_step + steps % LANES * plan.per_lane));
}
