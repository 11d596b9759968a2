/* One run of positions per lane, copied between arrays and planes.
 * A plane holds one vector per step, so that the lanes walk along their runs together. */

enum { RUN_START, RUN_LENGTH, RUN_HISTORY };

typedef struct {
    ptrdiff_t series[LANES], start[LANES], length[LANES], history[LANES];
    ptrdiff_t longest, deepest;
    ptrdiff_t abreast; /* the number of items if they are one run of successive series, else 0 */
} lane_runs;

/* The items from `first` on. Lanes past the last item repeat it. */
INLINE void take_runs(lane_runs *lanes, const ff_array *runs, ptrdiff_t series, ptrdiff_t first) {
    first = least(first, runs->shape[0] * series - 1);
    ptrdiff_t r = first / series, s = first % series, count = least(LANES, runs->shape[0] * series - first);
    lanes->abreast = s + count <= series ? count : 0;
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
                      {array->strides[1], array->strides[2]}};
}

/* The distance in bytes to the position `shift` after the start of a lane's run. */
INLINE ptrdiff_t run_offset(const ff_array *array, const lane_runs *lanes, int lane, ptrdiff_t shift) {
    return lanes->series[lane] * array->strides[0] + (lanes->start[lane] + shift) * array->strides[1];
}

INLINE void read_steps(const char *data, ptrdiff_t itemsize, const ptrdiff_t *offsets,
                       ptrdiff_t stride, ptrdiff_t steps, double *plane, ptrdiff_t direction) {
    for (ptrdiff_t i = 0; i < steps; i++) {
        vec values = splat(0);
        for (int lane = 0; lane < LANES; lane++)
            LANE(values, lane) = real_at(data + (offsets[lane] + i * stride), itemsize, 0);
        store(plane + i * direction * LANES, values);
    }
}

/* Fill `steps` vectors of a plane from `shift` on, forward (direction 1) or backward (-1).
 * A lane has counts[lane] values, and NaN after them. */
static void read_plane(const ff_array *array, const lane_runs *lanes, ptrdiff_t shift,
                       ptrdiff_t direction, const ptrdiff_t *counts, ptrdiff_t steps, double *plane) {
    const char *data = array->data;
    ptrdiff_t offsets[LANES], stride = direction * array->strides[1], shared = steps;
    for (int lane = 0; lane < LANES; lane++) {
        offsets[lane] = run_offset(array, lanes, lane, shift);
        shared = least(shared, counts[lane]);
    }
    if (lanes->abreast && array->strides[0] == array->itemsize)
        for (ptrdiff_t i = 0; i < shared; i++)
            store(plane + i * direction * LANES,
                  load_real_first(data + (offsets[0] + i * stride), array->itemsize, 0, lanes->abreast));
    else if (array->itemsize == 4)
        read_steps(data, 4, offsets, stride, shared, plane, direction);
    else
        read_steps(data, 8, offsets, stride, shared, plane, direction);
    for (ptrdiff_t i = shared; i < steps; i++)
        for (int lane = 0; lane < LANES; lane++)
            plane[i * direction * LANES + lane] =
                i < counts[lane] ? real_at(data + (offsets[lane] + i * stride), array->itemsize, 0) : NAN;
}

/* The last lane goes first: one that repeats an item has no core, and must not have the last word. */
static void write_plane(const ff_array *array, const lane_runs *lanes, const double *plane) {
    char *data = array->data;
    ptrdiff_t offsets[LANES], stride = array->strides[1], shared = lanes->longest;
    for (int lane = 0; lane < LANES; lane++) {
        offsets[lane] = run_offset(array, lanes, lane, 0);
        shared = least(shared, lanes->length[lane]);
    }
    const ptrdiff_t abreast = array->strides[0] == 8 ? lanes->abreast : 0;
    for (ptrdiff_t i = 0; i < shared; i++)
        if (abreast)
            store_first((double *)(data + (offsets[0] + i * stride)), load(plane + i * LANES), abreast);
        else
            for (int lane = LANES - 1; lane >= 0; lane--)
                *(double *)(data + (offsets[lane] + i * stride)) = plane[i * LANES + lane];
    for (int lane = LANES - 1; lane >= 0; lane--)
        for (ptrdiff_t i = shared; i < lanes->length[lane]; i++)
            *(double *)(data + (offsets[lane] + i * stride)) = plane[i * LANES + lane];
}

/* Where the coming runs of x and y lie, and their history if that is apart from them. */
typedef struct {
    uintptr_t starts[LANES][2], strides[2], lags[2];
} fetch_plan;

INLINE fetch_plan plan_fetches(const ff_array *x, const ff_array *y, const lane_runs *lanes,
                               ptrdiff_t lead, ptrdiff_t lag) {
    fetch_plan plan;
    for (int k = 0; k < 2; k++) {
        const ff_array *array = k ? y : x;
        plan.strides[k] = (uintptr_t)array->strides[1];
        plan.lags[k] = lag ? (uintptr_t)(lag + lanes->longest) * plan.strides[k] : 0;
        for (int lane = 0; lane < LANES; lane++)
            plan.starts[lane][k] = (uintptr_t)array->data + (uintptr_t)run_offset(array, lanes, lane, lead);
    }
    return plan;
}

/* Called at every step, this fetches the runs: each lane in turn asks for its cache line. */
INLINE void fetch_step(const fetch_plan *plan, ptrdiff_t step) {
    for (int k = 0; k < 2; k++) {
        uintptr_t place = plan->starts[step & (LANES - 1)][k] + (uintptr_t)step * plan->strides[k];
        prefetch((const void *)place);
        prefetch((const void *)(place - plan->lags[k]));
    }
}
