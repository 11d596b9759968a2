// Generated from fastfit/kernels/correlation/finishing.py by csrc/translate.py. Do not edit.
// From the sums of pairs to r, a square of LANES by LANES pairs at a time.

typedef struct {
    Vec _0;
    Vec _1;
} Tuple_Vec_x2;

// sum(w d) / sqrt(sum w), and 1 / sqrt(the centred squares): -1 if those cannot be trusted.
INLINE Tuple_Vec_x2 centred(double *sums, int64_t apart, int64_t mass, Vec reach) {
    Vec weight = load(sums, mass * apart);
    Vec second = load(sums, FF_SECOND * apart);
    Vec offset = load(sums, FF_FIRST * apart) / root(weight);
    Vec squares = second - offset * offset;
    Mask doubtful = (less(MOST_SHIFT * squares, second) | equal(reach, splat((double)INFINITY))) |
            equal(weight, splat((double)INFINITY));
    return (Tuple_Vec_x2){offset, where(doubtful, splat(-1.0), 1.0 / root(squares))};
}

// The square that comes soon after lies so many bytes ahead.
INLINE void store_square(double *square, ff_array out, int64_t field, int64_t i, int64_t j, int64_t
        ahead) {
    for (int64_t k = 0; k < min_int(LANES, out.shape[1] - i); k++) {
        double *to = inner_row(out, field, i + k) + j;
        prefetch((double *)moved(to, ahead), LANES - 1);
        store_first(to, 0, load(square, k * LANES), out.shape[2] - j);
    }
}

#define SQUARES (3 * SQUARE)

// pairs: the squares lie in too many rows for the CPU to foresee them
#define AHEAD 16

INLINE int64_t finish_case(ff_array x_totals, ff_array y_totals, ff_array products, ff_array of_x,
        ff_array of_y, bool gappy, bool same, double least, ff_array out, ff_array mirror) {
    _Alignas(8 * LANES) double stack1_[SQUARE];
    _Alignas(8 * LANES) double stack2_[SQUARE];
    _Alignas(8 * LANES) double stack3_[SQUARES];
    _Alignas(8 * LANES) double stack4_[SQUARE];
    double *offsets = stack1_;
    double *units = stack2_;
    double *found = stack3_;
    double *turned = stack4_;
    int64_t doubts = 0;
    int64_t last = of_y.shape[0] - 1;
    int64_t apart = of_y.strides[0] >> 3;
    for (int64_t i = 0; i < out.shape[1]; i += LANES) {
        Vec x_reach = load((double *)row(x_totals, FF_REACH), i);
        Tuple_Vec_x2 t1_ = centred((double *)row(x_totals, 0) + i, x_totals.strides[0] >> 3,
                FF_MASS, x_reach);
        Vec a = t1_._0;
        Vec u = t1_._1;
        store(offsets, 0, a);
        store(units, 0, u);
        for (int64_t j = same ? i : 0; j < out.shape[2]; j += LANES) {
            Vec y_reach = load((double *)row(y_totals, FF_REACH), j);
            Vec n = load((double *)row(y_totals, FF_PRESENT), j);
            Tuple_Vec_x2 t2_ = centred((double *)row(y_totals, 0) + j, y_totals.strides[0] >> 3,
                    FF_MASS, y_reach);
            Vec b = t2_._0;
            Vec v = t2_._1;
            for (int64_t k = 0; k < (gappy ? LANES : 0); k++) {
                double *sums = inner_row(of_x, 0, j + k) + i;
                for (int64_t field = 0; field < last + 1; field++) {
                    prefetch((double *)moved(sums, AHEAD * of_x.strides[1]), field * apart + LANES -
                            1);
                }
                Tuple_Vec_x2 t3_ = centred(sums, apart, last, x_reach);
                a = t3_._0;
                u = t3_._1;
                store(offsets, k * LANES, a);
                store(units, k * LANES, u);
            }
            if (gappy) {
                store_turned(offsets, offsets, LANES);
                store_turned(units, units, LANES);
            }
            for (int64_t k = 0; k < min_int(LANES, out.shape[1] - i); k++) {
                a = splat(offsets[k]);
                u = splat(units[k]);
                Vec weight = n;
                if (gappy) {
                    a = load(offsets, k * LANES);
                    u = load(units, k * LANES);
                    double *sums = inner_row(of_y, 0, i + k) + j;
                    for (int64_t field = 0; field < last + 1; field++) {
                        prefetch(sums, field * apart + AHEAD);
                    }
                    Tuple_Vec_x2 t4_ = centred(sums, apart, last, y_reach);
                    b = t4_._0;
                    v = t4_._1;
                    n = load(sums, FF_PRESENT * apart);
                    weight = load(sums, last * apart);
                }
                prefetch((double *)row(products, i + k), j + AHEAD);
                Vec r = (load((double *)row(products, i + k), j) - a * b) * (u * v);
                if (same && i == j) {
                    r = where(first_lanes(k + 1) & less(splat(0.0), r), splat(1.0), r);
                }
                r = where(less(splat(1.0), r), splat(1.0), where(less(r, splat(-1.0)), splat(-1.0),
                        r));
                r = where(less(n, splat(least)), splat((double)NAN), where(less(u, splat(0.0)) |
                        less(v, splat(0.0)), splat(DOUBTFUL), r));
                doubts |= lane_bits(equal(r, splat(DOUBTFUL)) & first_lanes(out.shape[2] - j));
                store(found, FF_R * SQUARE + k * LANES, r);
                if (gappy) {
                    Vec spread = where(less(n, splat(least)), splat((double)NAN), n / (n - 1.0) / (u
                            * v) / weight);
                    store(found, FF_SHARED * SQUARE + k * LANES, n);
                    store(found, FF_SPREAD * SQUARE + k * LANES, spread);
                }
            }
            for (int64_t field = 0; field < out.shape[0]; field++) {
                double *square = found + field * SQUARE;
                if (mirror.shape[0] != 0) {
                    store_turned(turned, square, LANES);
                    if (same && i == j) {
                        UNROLLED for (int64_t k = 0; k < LANES; k++) {
                            Vec upper = load(square, k * LANES);
                            Vec lower = load(turned, k * LANES);
                            store(square, k * LANES, where(first_lanes(k), lower, upper));
                        }
                    } else {
                        store_square(turned, mirror, field, j, i, AHEAD * mirror.strides[1]);
                    }
                }
                store_square(square, out, field, i, j, AHEAD * 8);
            }
        }
    }
    return (int64_t)(doubts != 0);
}

// The same, compiled once for each of these cases.
static int64_t finish(ff_array x_totals, ff_array y_totals, ff_array products, ff_array of_x,
        ff_array of_y, bool gappy, bool same, double least, ff_array out, ff_array mirror) {
    if (gappy == false) {
        gappy = false;
        return finish_case(x_totals, y_totals, products, of_x, of_y, gappy, same, least, out,
                mirror);
    } else {
        gappy = true;
        return finish_case(x_totals, y_totals, products, of_x, of_y, gappy, same, least, out,
                mirror);
    }
}

// R of each pair from the sums of `sum_pairs` and, if those have gaps, SHARED and SPREAD.
//
// out: (1 or 3, p, q), with contiguous rows. r is NaN for fewer than `least` rows.
// mirror: gets the transposes, unless it has no fields. It is `out` if x is the `same` as y.
// Returns 1 if some r is DOUBTFUL.
static int64_t finish_pairs(ff_array x_totals, ff_array y_totals, ff_array products, ff_array of_x,
        ff_array of_y, bool same, double least, ff_array out, ff_array mirror) {
    bool gappy = of_y.shape[0] > 0;
    return finish(x_totals, y_totals, products, of_x, of_y, gappy, same, least, out, mirror);
}
