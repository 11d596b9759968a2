/* The grid score, one normal density per lane. */

/* From one point to the next, a normal density changes by a ratio that itself shrinks by a
 * constant factor. `centre` and `step` are in deviations. */
INLINE vec walked_distance(vec centre, vec step, vec peak, const double *truth, ptrdiff_t points) {
    vec above = 0.5 * step - centre, below = 0.5 * step + centre, shrink = vector_exp(-step * step);
    vec up = peak * vector_exp(-0.5 * above * above), up_ratio = vector_exp(step * (centre - step));
    vec down = peak * vector_exp(-0.5 * below * below), down_ratio = vector_exp(-step * (centre + step));
    vec sum = splat(0);
    for (ptrdiff_t k = 0; k < points; k++) {
        sum += magnitude(up - truth[k]) + magnitude(down - truth[k]);
        up *= up_ratio, up_ratio *= shrink;
        down *= down_ratio, down_ratio *= shrink;
    }
    return sum;
}

/* The same with an exponential per point. */
INLINE vec direct_distance(vec centre, vec step, vec peak, const double *truth, ptrdiff_t points) {
    vec sum = splat(0);
    for (ptrdiff_t k = -points; k < points; k++) {
        vec z = (k + 0.5) * step - centre;
        sum += magnitude(peak * vector_exp(-0.5 * z * z) - truth[k < 0 ? -1 - k : k]);
    }
    return sum;
}

static void grid_distances(const ff_array *means, const ff_array *deviations, const ff_array *truth,
                           double step, const ff_array *out) {
    ptrdiff_t count = out->shape[0], points = truth->shape[0];
    for (ptrdiff_t at = 0; at < count; at += LANES) {
        vec deviation = load_first((const double *)deviations->data + at, count - at);
        vec inverse = 1 / where(first_lanes(count - at), deviation, splat(1));
        vec centre = load_first((const double *)means->data + at, count - at) * inverse;
        vec pace = step * inverse, peak = 0.3989422804014327 * inverse;
        vec sum = walked_distance(centre, pace, peak, truth->data, points);
        /* A narrow density underflows in the middle of the grid, where the walk starts. */
        mask narrow = less(splat(25), magnitude(centre) + pace);
        if (lane_bits(narrow))
            sum = where(narrow, direct_distance(centre, pace, peak, truth->data, points), sum);
        store_first((double *)out->data + at, sum, count - at);
    }
}
