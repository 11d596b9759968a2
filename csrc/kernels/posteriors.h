/* From logits to classes and probabilities, one row per vector lane. */

static void largest_places(const ff_array *logits, const ff_array *places) {
    ptrdiff_t n = logits->shape[1], step = logits->strides[1];
    for (ptrdiff_t member = 0; member < logits->shape[0]; member++)
        for (ptrdiff_t first = 0; first < n; first += LANES) {
            const double *from = inner_row(logits, member, first);
            vec most = load_lanes(from, 8, step, n - first);
            vec place = where(ordered(most, most), splat(0), splat(-1));
            for (ptrdiff_t c = 1; c < logits->shape[2]; c++) {
                vec logit = load_lanes(from + c, 8, step, n - first);
                place = where(less(most, logit), splat((double)c), place);
                most = where(less(most, logit), logit, most);
            }
            int64_t *to = (int64_t *)row(places, member) + first;
            for (int lane = 0; lane < LANES; lane++)
                if (first + lane < n) to[lane] = (int64_t)LANE(place, lane);
        }
}

#define SOFTMAX_ROWS 64 /* taken through each step together, so that their waits overlap */

static void softmax(const ff_array *logits, const ff_array *scratch) {
    ptrdiff_t n = logits->shape[1], classes = logits->shape[2], step = logits->strides[1];
    double *odds = first_cache_line(scratch);
    for (ptrdiff_t member = 0; member < logits->shape[0]; member++)
        for (ptrdiff_t start = 0; start < n; start += SOFTMAX_ROWS) {
            ptrdiff_t stop = least(n, start + SOFTMAX_ROWS);
            double *end = odds;
            for (ptrdiff_t first = start; first < stop; first += LANES, end += classes * LANES) {
                const double *own = inner_row(logits, member, first);
                vec most = splat(-INFINITY);
                for (ptrdiff_t c = 0; c < classes; c++) {
                    vec logit = load_lanes(own + c, 8, step, n - first);
                    most = where(less(most, logit), logit, most);
                    store(end + c * LANES, logit);
                }
                for (ptrdiff_t c = 0; c < classes; c++)
                    store(end + c * LANES, load(end + c * LANES) - most);
            }
            for (double *gap = odds; gap < end; gap += LANES)
                store(gap, where(less(load(gap), splat(-700)), splat(0), vector_exp(load(gap))));
            for (ptrdiff_t first = start; first < stop; first += LANES) {
                double *own = inner_row(logits, member, first),
                       *from = odds + (first - start) * classes;
                vec sum = splat(0);
                for (ptrdiff_t c = 0; c < classes; c++) sum += load(from + c * LANES);
                vec share = 1 / sum;
                for (ptrdiff_t c = 0; c < classes; c++)
                    store_lanes(own + c, step, load(from + c * LANES) * share, n - first);
            }
        }
}
