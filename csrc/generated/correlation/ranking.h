// Generated from fastfit/kernels/correlation/ranking.py by csrc/translate.py. Do not edit.
// Spearman's r over the rows that a pair shares, and each column's strongest partners.

// A rank rounded down, which keeps different ranks apart; 0 for a gap.
INLINE int64_t level(Pointer ranks, int64_t r) {
    Vec rank = splat(real_at(ranks, r) + 0.0);
    // without a branch
    return (int64_t)first_value(where(less(splat(0.0), rank), rank, splat(0.0)));
}

// Turn the counts of the levels 1 to n into their mean ranks, less the mean of all.
//
// counts[0] is the number of rows that are left out. Clears the counts, and returns the squares.
INLINE double centred_ranks(int64_t *counts, int64_t n, double *ranks) {
    // 2 (rows so far) - (all rows)
    int64_t twice = counts[0] - n;
    double squares = 0.0;
    ranks[0] = 0.0;
    counts[0] = 0;
    for (int64_t level_ = 1; level_ < n + 1; level_++) {
        int64_t count = counts[level_];
        double rank = 0.5 * (double)(twice + count);
        ranks[level_] = rank;
        counts[level_] = 0;
        squares += (double)count * (rank * rank);
        twice += 2 * count;
    }
    return squares;
}

// out (3, pairs) = R, SHARED and SPREAD of the ranks that x[first] and y[second] have within
// their common rows. Counting the rows at each rank takes the place of sorting.
//
// x (p, n), y (q, n): ranks from 1, ties averaged, and NaN for a gap; with contiguous rows.
// counts: 2 n + 2 zeros. scratch: as long.
INLINE void rerank_pairs_case(ff_array x, ff_array y, ff_array firsts, ff_array seconds, ff_array
        out, ff_array counts, ff_array scratch) {
    int64_t n = x.shape[1];
    int64_t *x_counts = (int64_t *)row(counts, 0);
    double *x_ranks = (double *)row(scratch, 0);
    int64_t *y_counts = x_counts + (n + 1);
    double *y_ranks = x_ranks + (n + 1);
    for (int64_t pair = 0; pair < firsts.shape[0]; pair++) {
        Pointer a = row_mixed(x, AT1(int64_t, firsts, pair));
        Pointer b = row_mixed(y, AT1(int64_t, seconds, pair));
        int64_t shared = 0;
        double products = 0.0;
        for (int64_t r = 0; r < n; r++) {
            int64_t i = level(a, r);
            int64_t j = level(b, r);
            int64_t both = (int64_t)(min_int(i, j) > 0);
            x_counts[i] += both;
            y_counts[j] += both;
            shared += both;
        }
        int64_t t1_ = n - shared;
        x_counts[0] = t1_;
        y_counts[0] = t1_;
        double x_squares = centred_ranks(x_counts, n, x_ranks);
        double y_squares = centred_ranks(y_counts, n, y_ranks);
        double spread = sqrt(x_squares * y_squares);
        for (int64_t r = 0; r < n; r++) {
            products += x_ranks[level(a, r)] * y_ranks[level(b, r)];
        }
        AT2(double, out, FF_R, pair) = spread > 0.0 ? max_float(-1.0, min_float(products / spread,
                1.0)) : (double)NAN;
        double t2_ = spread / (double)(shared - 1);
        AT2(double, out, FF_SHARED, pair) = (double)shared;
        AT2(double, out, FF_SPREAD, pair) = t2_;
    }
}

// The same, compiled once for each of these cases.
static void rerank_pairs(ff_array x, ff_array y, ff_array firsts, ff_array seconds, ff_array out,
        ff_array counts, ff_array scratch) {
    if (x.itemsize == 8 && y.itemsize == 8) {
        x.itemsize = 8;
        y.itemsize = 8;
        rerank_pairs_case(x, y, firsts, seconds, out, counts, scratch);
    } else if (x.itemsize == 4 && y.itemsize == 4) {
        x.itemsize = 4;
        y.itemsize = 4;
        rerank_pairs_case(x, y, firsts, seconds, out, counts, scratch);
    } else {
        rerank_pairs_case(x, y, firsts, seconds, out, counts, scratch);
    }
}

INLINE bool is_weaker(double r, double partner, double other_r, double other_partner) {
    return fabs(r) < fabs(other_r) || (fabs(r) == fabs(other_r) && partner > other_partner);
}

// Put a partner in place of the weakest, which is the root of a binary heap.
INLINE void offer(ff_array heaps, ff_array floors, int64_t owner, double r, double n, double
        partner) {
    double *rs = inner_row(heaps, 0, owner);
    double *ns = inner_row(heaps, 1, owner);
    double *partners = inner_row(heaps, 2, owner);
    int64_t k = heaps.shape[2];
    int64_t at = 0;
    if (!(fabs(r) >= AT1(double, floors, owner) && is_weaker(rs[0], partners[0], r, partner))) {
        return;
    }
    while (2 * at + 1 < k) {
        int64_t child = 2 * at + 1;
        if (child + 1 < k) {
            child += is_weaker(rs[child + 1], partners[child + 1], rs[child], partners[child]);
        }
        if (!is_weaker(rs[child], partners[child], r, partner)) {
            break;
        }
        double t1_ = ns[child];
        double t2_ = partners[child];
        rs[at] = rs[child];
        ns[at] = t1_;
        partners[at] = t2_;
        at = child;
    }
    rs[at] = r;
    ns[at] = n;
    partners[at] = partner;
    AT1(double, floors, owner) = max_float(AT1(double, floors, owner), fabs(rs[0]));
}

// Offer a tile of a matrix, from row `top` and column `left` on, to the heaps of its rows.
//
// r: with contiguous rows. If `mutual`, only pairs above the diagonal count, for both members.
// heaps: (3, p, k), the r, n and number of each partner; 0, 0 and infinity where there is none.
// floors: (p,), the least |r| that a heap takes. Of equal partners the first is the stronger.
static void keep_strongest(ff_array r, ff_array n, int64_t top, int64_t left, bool mutual, ff_array
        heaps, ff_array floors) {
    for (int64_t i = 0; i < r.shape[0]; i++) {
        int64_t j = mutual ? max_int(top + i + 1 - left, 0) : 0;
        while (j < r.shape[1]) {
            int64_t count = min_int(LANES, r.shape[1] - j);
            Vec sizes = magnitude(load_first((double *)row(r, i), j, count));
            Mask strong = at_most(splat(AT1(double, floors, top + i)), sizes);
            if (mutual) {
                strong |= at_most(load_first((double *)row(floors, 0), left + j, count), sizes);
            }
            int64_t lanes = lane_bits(strong);
            for (int64_t c = j; c < (lanes != 0 ? j + count : j); c++) {
                if (((lanes >> (c - j)) & 1) != 0) {
                    offer(heaps, floors, top + i, AT2(double, r, i, c), AT2(double, n, i, c),
                            (double)(left + c));
                    if (mutual) {
                        offer(heaps, floors, left + c, AT2(double, r, i, c), AT2(double, n, i, c),
                                (double)(top + i));
                    }
                }
            }
            j += LANES;
        }
    }
}
