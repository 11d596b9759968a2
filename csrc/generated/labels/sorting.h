// Generated from fastfit/kernels/labels/sorting.py by csrc/translate.py. Do not edit.
// A stable counting sort of rows by their group.

// Sort rows by their group codes[i] - offset, with `gap` free places before each group.
//
// ends: (groups,), zeros. It gets the place after each group's last row.
// out: (n,), the place of each row; one outside the groups gets the place after all. Or, if
//     `as_order` and without a gap, the row at each place; one outside the groups is left out.
INLINE void sort_rows_case(ff_array codes, int64_t offset, int64_t gap, bool as_order, ff_array
        ends, ff_array out) {
    Pointer labels = row_mixed(codes, 0);
    int64_t *nexts = (int64_t *)row(ends, 0);
    Pointer to = row_mixed(out, 0);
    uint64_t groups = (uint64_t)ends.shape[0];
    int64_t used = 0;
    for (int64_t i = 0; i < codes.shape[0]; i++) {
        uint64_t group = group_of(integer_at(labels, i), offset);
        if (group < groups) {
            nexts[group] += 1;
        }
    }
    for (int64_t k = 0; k < ends.shape[0]; k++) {
        int64_t t1_ = used + gap + nexts[k];
        nexts[k] = used + gap;
        used = t1_;
    }
    for (int64_t i = 0; i < codes.shape[0]; i++) {
        uint64_t group = group_of(integer_at(labels, i), offset);
        int64_t place = used;
        if (group < groups) {
            place = nexts[group];
            nexts[group] = place + 1;
        }
        if (!as_order) {
            set_integer(to, i, place);
        } else if (place < used) {
            set_integer(to, place, i);
        }
    }
}

// The same, compiled once for each of these cases.
static void sort_rows(ff_array codes, int64_t offset, int64_t gap, bool as_order, ff_array ends,
        ff_array out) {
    if (codes.itemsize == 8 && out.itemsize == 8 && as_order == false) {
        codes.itemsize = 8;
        out.itemsize = 8;
        as_order = false;
        sort_rows_case(codes, offset, gap, as_order, ends, out);
    } else if (codes.itemsize == 8 && out.itemsize == 8 && as_order == true) {
        codes.itemsize = 8;
        out.itemsize = 8;
        as_order = true;
        sort_rows_case(codes, offset, gap, as_order, ends, out);
    } else if (codes.itemsize == 8 && out.itemsize == 4 && as_order == false) {
        codes.itemsize = 8;
        out.itemsize = 4;
        as_order = false;
        sort_rows_case(codes, offset, gap, as_order, ends, out);
    } else if (codes.itemsize == 8 && out.itemsize == 4 && as_order == true) {
        codes.itemsize = 8;
        out.itemsize = 4;
        as_order = true;
        sort_rows_case(codes, offset, gap, as_order, ends, out);
    } else if (codes.itemsize == 4 && out.itemsize == 8 && as_order == false) {
        codes.itemsize = 4;
        out.itemsize = 8;
        as_order = false;
        sort_rows_case(codes, offset, gap, as_order, ends, out);
    } else if (codes.itemsize == 4 && out.itemsize == 8 && as_order == true) {
        codes.itemsize = 4;
        out.itemsize = 8;
        as_order = true;
        sort_rows_case(codes, offset, gap, as_order, ends, out);
    } else if (codes.itemsize == 4 && out.itemsize == 4 && as_order == false) {
        codes.itemsize = 4;
        out.itemsize = 4;
        as_order = false;
        sort_rows_case(codes, offset, gap, as_order, ends, out);
    } else {
        codes.itemsize = 4;
        out.itemsize = 4;
        as_order = true;
        sort_rows_case(codes, offset, gap, as_order, ends, out);
    }
}
