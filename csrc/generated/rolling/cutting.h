// Generated from fastfit/kernels/rolling/cutting.py by csrc/translate.py. Do not edit.
// Where windows start, and the runs that follow from that.

INLINE int64_t row_at(ff_array order, int64_t position) {
    return !is_given(order) ? position : integer_at(row_mixed(order, position), 0);
}

INLINE bool has_left(ff_array times, int64_t then, int64_t now, double duration, int64_t ticks) {
    if (ticks != 0) {
        return word_at((int64_t *)row(times, now), 0) - word_at((int64_t *)row(times, then), 0) >=
                (uint64_t)ticks;
    }
    return as_floats((int64_t *)row(times, now))[0] - as_floats((int64_t *)row(times, then))[0] >=
            duration;
}

// Count the rows of the window that ends at every `step`-th position from `start` on.
//
// times: integers, whose windows last `ticks`; if that is 0, the bits of floats, for `duration`.
// order: the row at each position, if that is another.
// bounds: the positions at which groups start, from that of `start` on, and then their end.
static void count_within(ff_array times, ff_array order, ff_array bounds, int64_t start, int64_t
        step, double duration, int64_t ticks, ff_array counts) {
    int64_t first_ = AT1(int64_t, bounds, 0);
    int64_t beyond = start;
    int64_t group = 0;
    while (first_ < beyond) {
        int64_t middle = (first_ + beyond) >> 1;
        if (has_left(times, row_at(order, middle), row_at(order, start), duration, ticks)) {
            first_ = middle + 1;
        } else {
            beyond = middle;
        }
    }
    for (int64_t k = 0; k < counts.shape[0]; k++) {
        int64_t i = start + k * step;
        while (AT1(int64_t, bounds, group) <= i) {
            first_ = max_int(first_, AT1(int64_t, bounds, group));
            group += 1;
        }
        int64_t now = row_at(order, i);
        while (first_ < i && has_left(times, row_at(order, first_), now, duration, ticks)) {
            first_ += 1;
        }
        AT1(int64_t, counts, k) = i - first_ + 1;
    }
}

// The position at which a window starts, in a group that starts at `origin`.
INLINE int64_t first(ff_array counts, int64_t window, int64_t origin, int64_t position) {
    return max_int(origin, position + 1 - (!is_given(counts) ? window : AT1(int64_t, counts,
            position)));
}

// Split runs into parts, whose windows each begin in the part's history, and count these.
//
// runs: from position 0 on. `ages` tells how many rows of its group come before each.
// window, counts: the rows in a window; for each position, if they differ.
// whole: the length of a whole run, or 0 for no cores. A part's core is its LAG rows before it:
//     the whole runs that all its windows hold.
// parts: (enough, 4). Where too many rows leave the window for one history, the next part
//     starts at the same position, and holds good only past the end of the former.
// depths: (positions,), how many rows of its history each window holds, if there is any.
static int64_t split_runs(ff_array runs, ff_array ages, int64_t window, ff_array counts, int64_t
        whole, ff_array parts, ff_array depths) {
    int64_t found = 0;
    for (int64_t r = 0; r < runs.shape[0]; r++) {
        int64_t start = AT2(int64_t, runs, r, FF_START);
        int64_t i = start;
        int64_t origin = start - AT1(int64_t, ages, r);
        int64_t end = start + AT2(int64_t, runs, r, FF_LENGTH);
        while (i < end) {
            int64_t oldest = first(counts, window, origin, i);
            start = oldest > start ? i : start;
            int64_t limit = whole != 0 ? min_int(start, oldest + whole) : start;
            int64_t stop = i + 1;
            int64_t beyond = end;
            // bisect for the first window that starts past the limit
            while (stop < beyond) {
                int64_t middle = (stop + beyond) >> 1;
                if (first(counts, window, origin, middle) > limit) {
                    beyond = middle;
                } else {
                    stop = middle + 1;
                }
            }
            int64_t shared = start - first(counts, window, origin, stop - 1);
            int64_t lag = whole != 0 ? floor_divide(shared, whole) * whole : 0;
            int64_t *part = (int64_t *)row(parts, found);
            part[FF_START] = start;
            part[FF_LENGTH] = stop - start;
            part[FF_HISTORY] = start - lag - oldest;
            part[FF_LAG] = lag;
            if (oldest < start - lag) {
                for (int64_t k = i; k < stop; k++) {
                    AT1(int64_t, depths, k) = start - lag - first(counts, window, origin, k);
                }
            }
            found += 1;
            i = stop;
        }
    }
    return found;
}
