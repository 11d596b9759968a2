// Generated from fastfit/kernels/labels/sorting.py by csrc/translate.py. Do not edit.
// Stable counting sorts of rows by their group.

// Sort row numbers by their group codes[i] - offset, keeping the order within groups.
//
// codes: (n,) int32 or int64. A row whose group is not below len(bounds) - 2 is left out.
// bounds: int64, zeros. Group g then has the rows order[bounds[g] : bounds[g + 1]].
// order: (n,) int32 or int64.
INLINE void sort_rows_case(ff_array codes, int64_t offset, ff_array bounds, ff_array order) {
    Pointer labels = row_mixed(codes, 0);
    Pointer rows = row_mixed(order, 0);
    int64_t groups = bounds.shape[0] - 2;
    // places[g] ends as the start of group g + 1
    int64_t *places = (int64_t *)row(bounds, 1);
    for (int64_t i = 0; i < codes.shape[0]; i++) {
        int64_t group = lanes_signed(group_of(integer_at(labels, i), offset));
        if ((uint64_t)group < (uint64_t)groups) {
            places[group + 1] += 1;
        }
    }
    for (int64_t group = 0; group < groups; group++) {
        places[group + 1] += places[group];
    }
    for (int64_t i = 0; i < codes.shape[0]; i++) {
        int64_t group = lanes_signed(group_of(integer_at(labels, i), offset));
        if ((uint64_t)group < (uint64_t)groups) {
            set_integer(rows, places[group], i);
            places[group] += 1;
        }
    }
}

// The same, compiled once for each of these cases.
static void sort_rows(ff_array codes, int64_t offset, ff_array bounds, ff_array order) {
    if (codes.itemsize == 8 && order.itemsize == 8) {
        codes.itemsize = 8;
        order.itemsize = 8;
        sort_rows_case(codes, offset, bounds, order);
    } else if (codes.itemsize == 8 && order.itemsize == 4) {
        codes.itemsize = 8;
        order.itemsize = 4;
        sort_rows_case(codes, offset, bounds, order);
    } else if (codes.itemsize == 4 && order.itemsize == 8) {
        codes.itemsize = 4;
        order.itemsize = 8;
        sort_rows_case(codes, offset, bounds, order);
    } else {
        codes.itemsize = 4;
        order.itemsize = 4;
        sort_rows_case(codes, offset, bounds, order);
    }
}

// Find where each row goes in the same sort, with `gap` free places before each group.
//
// ends: int64 (groups >= 1,), zeros. It gets the place after each group's last row.
// places: int64 (n,). A row outside the groups gets ends[-1].
INLINE void place_rows_case(ff_array codes, int64_t offset, int64_t gap, ff_array ends, ff_array
        places) {
    Pointer labels = row_mixed(codes, 0);
    int64_t *nexts = (int64_t *)row(ends, 0);
    int64_t *to = (int64_t *)row(places, 0);
    int64_t groups = ends.shape[0];
    int64_t used = 0;
    for (int64_t i = 0; i < codes.shape[0]; i++) {
        int64_t group = lanes_signed(group_of(integer_at(labels, i), offset));
        if ((uint64_t)group < (uint64_t)groups) {
            nexts[group] += 1;
        }
    }
    for (int64_t group = 0; group < groups; group++) {
        int64_t t1_ = used + gap + nexts[group];
        nexts[group] = used + gap;
        used = t1_;
    }
    for (int64_t i = 0; i < codes.shape[0]; i++) {
        int64_t group = lanes_signed(group_of(integer_at(labels, i), offset));
        int64_t place = used;
        if ((uint64_t)group < (uint64_t)groups) {
            place = nexts[group];
            nexts[group] = place + 1;
        }
        to[i] = place;
    }
}

// The same, compiled once for each of these cases.
static void place_rows(ff_array codes, int64_t offset, int64_t gap, ff_array ends, ff_array places)
        {
    if (codes.itemsize == 8) {
        codes.itemsize = 8;
        place_rows_case(codes, offset, gap, ends, places);
    } else {
        codes.itemsize = 4;
        place_rows_case(codes, offset, gap, ends, places);
    }
}
