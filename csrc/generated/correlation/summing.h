// Generated from fastfit/kernels/correlation/summing.py by csrc/translate.py. Do not edit.
// The sums of every pair of columns over the rows that both have.
//
// With zeros for gaps, one matrix product gives the sums of products. A column's other sums depend on
// its partner: they are its totals less the few rows that the partner lacks. Where those are many, or
// hold most of the totals, the partner's own rows are summed instead, so little ever cancels.

// rows that are read side by side, where each lies in one piece
#define STREAMS 16

typedef struct {
    int64_t rows;
    bool given;
    double *weights;
    double *roots;
} Weighting;

// Some rows of some columns, in strips one vector wide that lie `pitch` values apart.
typedef struct {
    double *weighed;
    double *deviations;
    double *totals;
    int64_t columns;
    int64_t pitch;
} Panel;

// Fill the panel with the rows from `start` on, and add its totals to `totals`.
INLINE void pack_case(ff_array x, int64_t start, ff_array shifts, Weighting w, bool gappy, Panel
        panel_, ff_array totals) {
    Vec d = {0};
    int64_t across = x.strides[1];
    int64_t strips = whole_vectors(x.shape[1]);
    int64_t band = across == x.itemsize ? STREAMS : w.rows;
    clear(panel_.totals, FF_COLUMN_TOTALS * strips);
    int64_t top = 0;
    while (top < w.rows) {
        for (int64_t s = 0; s < strips; s++) {
            int64_t count = x.shape[1] - s * LANES;
            int64_t at = s * panel_.pitch;
            Vec shift = load_first((double *)row(shifts, 0), s * LANES, count);
            Vec first = splat(0.0);
            Vec second = first;
            Vec present = first;
            Vec mass = first;
            Vec reach = first;
            for (int64_t r = top; r < min_int(top + band, w.rows); r++) {
                Pointer source = moved_mixed(row_mixed(x, start + r), s * LANES * across);
                if (across == x.itemsize) {
                    prefetch_mixed(moved_mixed(source, STREAMS * x.strides[0]), 0);
                    d = load_first_real(source, 0, count) - shift;
                } else {
                    d = load_lanes_real(source, across, count) - shift;
                }
                Mask kept = less(splat(0.0), splat(w.weights[r]));
                if (gappy) {
                    store(panel_.deviations, at + r * LANES, where(kept, d, splat((double)NAN)));
                    kept &= ordered(d, d);
                }
                d = where(kept, d, splat(0.0));
                Vec z = d * w.roots[r];
                store(panel_.weighed, at + r * LANES, z);
                first = multiply_add(z, splat(w.roots[r]), first);
                second = multiply_add(z, z, second);
                present += where(kept, splat(1.0), splat(0.0));
                mass += where(kept, splat(w.weights[r]), splat(0.0));
                reach += where(less(magnitude(z), splat(SMALLEST)) & unequal(d, splat(0.0)),
                        splat(LARGEST), magnitude(z));
            }
            double *own = panel_.totals + s * FF_COLUMN_TOTALS * LANES;
            store(own, FF_FIRST * LANES, load(own, FF_FIRST * LANES) + first);
            store(own, FF_SECOND * LANES, load(own, FF_SECOND * LANES) + second);
            store(own, FF_PRESENT * LANES, load(own, FF_PRESENT * LANES) + present);
            store(own, FF_MASS * LANES, load(own, FF_MASS * LANES) + mass);
            store(own, FF_REACH * LANES, load(own, FF_REACH * LANES) + reach);
        }
        top += band;
    }
    for (int64_t s = 0; s < strips; s++) {
        for (int64_t field = 0; field < FF_COLUMN_TOTALS; field++) {
            Vec added = load(panel_.totals, (s * FF_COLUMN_TOTALS + field) * LANES);
            if (field == FF_REACH) {
                added = where(at_most(splat(LARGEST), added), splat((double)INFINITY), added);
            }
            store((double *)row(totals, field), s * LANES, load((double *)row(totals, field), s *
                    LANES) + added);
        }
    }
}

// The same, compiled once for each of these cases.
static void pack(ff_array x, int64_t start, ff_array shifts, Weighting w, bool gappy, Panel panel_,
        ff_array totals) {
    if (x.itemsize == 8 && gappy == false) {
        x.itemsize = 8;
        gappy = false;
        pack_case(x, start, shifts, w, gappy, panel_, totals);
    } else if (x.itemsize == 8 && gappy == true) {
        x.itemsize = 8;
        gappy = true;
        pack_case(x, start, shifts, w, gappy, panel_, totals);
    } else if (x.itemsize == 4 && gappy == false) {
        x.itemsize = 4;
        gappy = false;
        pack_case(x, start, shifts, w, gappy, panel_, totals);
    } else {
        x.itemsize = 4;
        gappy = true;
        pack_case(x, start, shifts, w, gappy, panel_, totals);
    }
}

// strips of the right factor that stay in the L2 cache
#define BLOCK (240 / LANES)

// products += x' y; if `upper`, only in the squares on and above the diagonal.
CALLED void summing_add_products(Panel x, Panel y, int64_t rows, bool upper, ff_array products) {
    _Alignas(8 * LANES) int64_t stack1_[SPAN_FIELDS];
    int64_t *idle = stack1_;
    int64_t pitch = products.strides[0] >> 3;
    int64_t strips = whole_vectors(y.columns);
    set_spans(idle, address(x.totals), 0, 0, 0, 0);
    for (int64_t block = 0; block < strips; block += BLOCK) {
        int64_t stop = min_int(block + BLOCK, strips);
        for (int64_t s = 0, s_end_ = upper ? stop : whole_vectors(x.columns); s < s_end_; s++) {
            int64_t first = upper ? max_int(block, s) : block;
            double *left = x.weighed + s * x.pitch;
            double *right = y.weighed + first * y.pitch;
            double *to = (double *)row(products, s * LANES) + first * LANES;
            add_tiles(stop - first, left, LANES, 1, right, y.pitch, rows, to, pitch, idle);
        }
    }
}

// How many rows are gaps in the column, or how many are not; and then their numbers.
INLINE void list_rows(Panel panel_, int64_t column, int64_t rows, bool gaps, int64_t *listed) {
    double *own = panel_.deviations + (floor_divide(column, LANES) * panel_.pitch +
            floor_modulo(column, LANES));
    int64_t count = 1;
    for (int64_t r = 0; r < rows; r++) {
        listed[count] = r;
        count += ((own[r * LANES] != own[r * LANES]) == gaps);
    }
    listed[0] = count - 1;
}

// strips that go down a list of rows together
#define GROUP 3

#define GROUP_SUMS (4 * GROUP * LANES)

// of the totals, after subtracting
#define LEAST_LEFT 0.125

// Add the sums of `width` strips over the listed rows or, for `gaps`, over all the others.
//
// Returns False, with nothing added, if that would cancel. The first two arguments are constants.
INLINE bool add_listed(int64_t width, bool weighted, Panel y, int64_t s, int64_t *listed, bool gaps,
        double *weights, double *out, int64_t apart) {
    _Alignas(8 * LANES) double stack1_[GROUP_SUMS];
    double *sums = stack1_;
    double *strips = y.deviations + s * y.pitch;
    UNROLLED for (int64_t k = 0; k < 4 * width; k++) {
        store(sums, k * LANES, splat(0.0));
    }
    for (int64_t k = 0, k_end_ = listed[0]; k < k_end_; k++) {
        int64_t r = listed[k + 1];
        UNROLLED for (int64_t v = 0; v < width; v++) {
            double *own = sums + 4 * v * LANES;
            Vec d = load(strips, v * y.pitch + r * LANES);
            Mask kept = ordered(d, d);
            Vec wd = weighted ? d * weights[r] : d;
            Vec old = load(own, FF_FIRST * LANES);
            store(own, FF_FIRST * LANES, where(kept, old + wd, old));
            old = load(own, FF_SECOND * LANES);
            store(own, FF_SECOND * LANES, where(kept, multiply_add(wd, d, old), old));
            old = load(own, FF_PRESENT * LANES);
            store(own, FF_PRESENT * LANES, where(kept, old + 1.0, old));
            if (weighted) {
                old = load(own, FF_MASS * LANES);
                store(own, FF_MASS * LANES, where(kept, old + weights[r], old));
            }
        }
    }
    if (gaps) {
        int64_t lost = 0;
        UNROLLED for (int64_t v = 0; v < width; v++) {
            UNROLLED for (int64_t field = 0; field < 4; field++) {
                Vec whole = load(y.totals, ((s + v) * FF_COLUMN_TOTALS + field) * LANES);
                Vec left = whole - load(sums, (4 * v + field) * LANES);
                store(sums, (4 * v + field) * LANES, left);
                if (field == FF_SECOND || (field == FF_MASS && weighted)) {
                    lost |= lane_bits(less(left, LEAST_LEFT * whole));
                }
            }
        }
        if (lost != 0) {
            return false;
        }
    }
    UNROLLED for (int64_t field = 0; field < 4; field++) {
        if (field != FF_MASS || weighted) {
            UNROLLED for (int64_t v = 0; v < width; v++) {
                int64_t at = field * apart + (s + v) * LANES;
                store(out, at, load(out, at) + load(sums, (4 * v + field) * LANES));
            }
        }
    }
    return true;
}

INLINE bool add_group(Panel y, int64_t s, bool is_whole, int64_t *listed, bool gaps, Weighting w,
        double *out, int64_t apart) {
    if (is_whole && !w.given) {
        return add_listed(GROUP, false, y, s, listed, gaps, w.weights, out, apart);
    }
    if (is_whole) {
        return add_listed(GROUP, true, y, s, listed, gaps, w.weights, out, apart);
    }
    if (!w.given) {
        return add_listed(1, false, y, s, listed, gaps, w.weights, out, apart);
    }
    return add_listed(1, true, y, s, listed, gaps, w.weights, out, apart);
}

INLINE bool has_few_gaps(Panel panel_, int64_t column, int64_t rows) {
    double present = panel_.totals[(floor_divide(column, LANES) * FF_COLUMN_TOTALS + FF_PRESENT) *
            LANES + floor_modulo(column, LANES)];
    return 2.0 * present > (double)rows;
}

#define LISTS 6688

// columns whose lists are made at a time
#define LISTED 32

// columns between the prefetch of their shared sums and their turn
#define SOON 4

// shared[:, i, j] += the sums of column j of y over the rows that column i of x has.
CALLED void add_shared(Panel x, Panel y, Weighting w, ff_array shared) {
    _Alignas(8 * LANES) int64_t stack1_[LISTS];
    _Alignas(8 * LANES) int64_t stack2_[LISTS];
    int64_t *lists = stack1_;
    int64_t *spare = stack2_;
    int64_t strips = whole_vectors(y.columns);
    for (int64_t first = 0; first < x.columns; first += LISTED) {
        int64_t stop = min_int(first + LISTED, x.columns);
        int64_t s = 0;
        for (int64_t i = first; i < stop; i++) {
            int64_t *listed = lists + (i - first) * (FF_PAIR_ROWS + 1);
            list_rows(x, i, w.rows, has_few_gaps(x, i, w.rows), listed);
            // the list of its own rows is not made yet
            spare[(i - first) * (FF_PAIR_ROWS + 1)] = -1;
        }
        while (s < strips) {
            bool is_whole = s + GROUP <= strips;
            for (int64_t i = first; i < stop; i++) {
                int64_t at = (i - first) * (FF_PAIR_ROWS + 1);
                double *out = inner_row(shared, 0, i);
                int64_t *listed = lists + at;
                bool gaps = has_few_gaps(x, i, w.rows);
                double *coming = inner_row(shared, 0, i + SOON) + s * LANES;
                UNROLLED for (int64_t field = 0; field < FF_MASS; field++) {
                    UNROLLED for (int64_t line = 0; line < (GROUP * LANES + 7) / 8; line++) {
                        prefetch((double *)moved(coming, field * shared.strides[0]), 8 * line);
                    }
                }
                while (!add_group(y, s, is_whole, listed, gaps, w, out, shared.strides[0] >> 3)) {
                    listed = spare + at;
                    gaps = false;
                    if (listed[0] < 0) {
                        list_rows(x, i, w.rows, false, listed);
                    }
                }
            }
            s += (is_whole ? GROUP : 1);
        }
    }
}

INLINE Panel panel(double *room, int64_t columns, int64_t rows, bool gappy) {
    int64_t strips = whole_vectors(columns);
    int64_t pitch = (min_int(rows, FF_PAIR_ROWS) + 1) * LANES;
    double *totals = room + (gappy ? 2 : 1) * strips * pitch;
    return (Panel){room, room + strips * pitch, totals, columns, pitch};
}

// Add up the deviations d of x (n, p) and y (n, q), with free strides, from their shifts.
//
// weights: (n,) or, for none, (0,). Weight 0 skips a row. The sums are padded and contiguous:
// x_totals (COLUMN_TOTALS, p), y_totals (COLUMN_TOTALS, q): of each column over its own rows.
// products (p, q): of w d d.
// of_x (fields, q, p), of_y (fields, p, q): FIRST to PRESENT, or with weights to MASS, of the
//     columns in the last axis, over the rows of their partners. With no fields, NaN is no gap.
//
// If x is the `same` as y, its totals and of_x are not touched, nor the lower squares of products.
static void sum_pairs(ff_array x, ff_array y, ff_array weights, ff_array x_shifts, ff_array
        y_shifts, bool same, ff_array x_totals, ff_array y_totals, ff_array products, ff_array of_x,
        ff_array of_y, ff_array scratch) {
    _Alignas(8 * LANES) double stack1_[FF_PAIR_ROWS];
    _Alignas(8 * LANES) double stack2_[FF_PAIR_ROWS];
    int64_t n = x.shape[0];
    bool gappy = of_y.shape[0] > 0;
    bool given = weights.shape[0] > 0;
    Panel left = panel(first_cache_line(scratch), y.shape[1], n, gappy);
    Panel right = left;
    if (!same) {
        double *room = right.totals + whole_vectors(y.shape[1]) * FF_COLUMN_TOTALS * LANES;
        left = panel(room, x.shape[1], n, gappy);
    }
    double *factors = stack1_;
    double *roots = stack2_;
    for (int64_t start = 0; start < n; start += FF_PAIR_ROWS) {
        Weighting w = (Weighting){min_int(FF_PAIR_ROWS, n - start), given, factors, roots};
        for (int64_t r = 0; r < (given || start == 0 ? w.rows : 0); r++) {
            factors[r] = given ? AT1(double, weights, start + r) : 1.0;
            roots[r] = sqrt(factors[r]);
        }
        pack(y, start, y_shifts, w, gappy, right, y_totals);
        if (!same) {
            pack(x, start, x_shifts, w, gappy, left, x_totals);
        }
        summing_add_products(left, right, w.rows, same, products);
        if (gappy) {
            add_shared(left, right, w, of_y);
        }
        if (gappy && !same) {
            add_shared(right, left, w, of_x);
        }
    }
}
