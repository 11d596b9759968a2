/* Stable counting sorts of rows by their group. */

INLINE uint64_t group_of_row(ff_array codes, int64_t offset, ptrdiff_t i) {
    int64_t code = codes.itemsize == 4 ? ((const int32_t *)codes.data)[i] : ((const int64_t *)codes.data)[i];
    return (uint64_t)code - (uint64_t)offset;
}

static void sort_rows(const ff_array *codes, int64_t offset, const ff_array *bounds,
                      const ff_array *order) {
    const ff_array labels = *codes, sorted = *order;
    const uint64_t groups = (uint64_t)bounds->shape[0] - 2;
    int64_t *next = (int64_t *)bounds->data + 1; /* next[g] ends as the start of group g + 1 */
    for (ptrdiff_t i = 0; i < labels.shape[0]; i++) {
        uint64_t group = group_of_row(labels, offset, i);
        if (group < groups) next[group + 1]++;
    }
    for (uint64_t group = 0; group < groups; group++) next[group + 1] += next[group];
    for (ptrdiff_t i = 0; i < labels.shape[0]; i++) {
        uint64_t group = group_of_row(labels, offset, i);
        if (group >= groups) continue;
        if (sorted.itemsize == 4)
            ((int32_t *)sorted.data)[next[group]++] = (int32_t)i;
        else
            ((int64_t *)sorted.data)[next[group]++] = i;
    }
}

static void place_rows(const ff_array *codes, int64_t offset, int64_t gap, const ff_array *ends,
                       const ff_array *places) {
    const ff_array labels = *codes;
    const uint64_t groups = (uint64_t)ends->shape[0];
    int64_t *next = ends->data, *place = places->data, used = 0;
    for (ptrdiff_t i = 0; i < labels.shape[0]; i++) {
        uint64_t group = group_of_row(labels, offset, i);
        if (group < groups) next[group]++;
    }
    for (uint64_t group = 0; group < groups; group++) {
        int64_t count = next[group];
        next[group] = used + gap, used += gap + count;
    }
    for (ptrdiff_t i = 0; i < labels.shape[0]; i++) {
        uint64_t group = group_of_row(labels, offset, i);
        place[i] = group < groups ? next[group]++ : used;
    }
}
