// Generated from fastfit/kernels/linalg/householder.py by csrc/translate.py. Do not edit.
// The triangular factor of sums of products, found without squaring.

INLINE Vec column_times_strip(double *column, double *strip, int64_t depth) {
    Vec a = splat(0.0);
    Vec b = a;
    Vec c = a;
    Vec d = a;
    for (int64_t quad = 0; quad < (depth >> 2); quad++) {
        int64_t at = 4 * quad * LANES;
        a = multiply_add(splat(column[at]), load(strip, at), a);
        b = multiply_add(splat(column[at + LANES]), load(strip, at + LANES), b);
        c = multiply_add(splat(column[at + 2 * LANES]), load(strip, at + 2 * LANES), c);
        d = multiply_add(splat(column[at + 3 * LANES]), load(strip, at + 3 * LANES), d);
    }
    for (int64_t r = depth & -4; r < depth; r++) {
        a = multiply_add(splat(column[r * LANES]), load(strip, r * LANES), a);
    }
    return a + b + (c + d);
}

typedef struct {
    double *_0;
    double *_1;
    double *_2;
} Tuple_float64_pointer_x3;

// Reflect the first `count` columns of a strip into the diagonal block `top`.
//
// The columns stay in the strip as the reflections' tails; `dots` are their products.
INLINE void reflect_strip(double *strip, int64_t count, int64_t depth, double *top, int64_t pitch,
        Tuple_float64_pointer_x3 found, uint8_t *ahead) {
    double *heads = found._0;
    double *scales = found._1;
    double *dots = found._2;
    for (int64_t j = 0; j < count; j++) {
        double *own = top + j * pitch;
        double *column = strip + j;
        for (int64_t line = 0; line < FF_PANEL_ROWS / 8; line++) {
            prefetch(ahead, 8 * j * FF_PANEL_ROWS + 64 * line);
        }
        store(dots, j * LANES, column_times_strip(column, strip, depth));
        double square = dots[j * LANES + j];
        double old = own[j];
        double t1_ = 0.0;
        heads[j] = t1_;
        scales[j] = t1_;
        if (square <= 0x1p-120 * old * old + 0x1p-700) {
            continue;
        }
        double length = sqrt(old * old + square);
        double head = -square / (old + length);
        heads[j] = head;
        scales[j] = 1.0 / (length * head);
        Vec step = multiply_add(splat(head), load(own, 0), load(dots, j * LANES)) * scales[j];
        step = where(first_lanes(j + 1), splat(0.0), step);
        store(own, 0, multiply_add(splat(head), step, load(own, 0)));
        own[j] = length;
        for (int64_t r = 0; r < (j + 1 < count ? depth : 0); r++) {
            store(strip, r * LANES, multiply_add(splat(column[r * LANES]), step, load(strip, r *
                    LANES)));
        }
    }
}

#define TILE_ROW (TILE_VECTORS * LANES)

// Apply those of one strip to `width` others, and to the rows `top` of the factor above them.
//
// `width` is a constant, so that the steps stay in registers.
INLINE void apply_reflections(int64_t width, double *tails, Tuple_float64_pointer_x3 found, double
        *strips, int64_t depth, double *top, int64_t pitch, int64_t *idle) {
    _Alignas(8 * LANES) double stack1_[TILE];
    _Alignas(8 * LANES) double stack2_[TILE_ROW];
    double *heads = found._0;
    double *scales = found._1;
    double *dots = found._2;
    double *steps = stack1_;
    int64_t across = width * LANES;
    clear(steps, across);
    add_tile(width, tails, LANES, 1, strips, STRIP, depth, steps, across, idle);
    for (int64_t j = 0; j < LANES; j++) {
        UNROLLED for (int64_t v = 0; v < width; v++) {
            double *to = top + (j * pitch + v * LANES);
            double *own = steps + v * LANES;
            Vec step = multiply_add(splat(heads[j]), load(to, 0), load(own, j * across));
            for (int64_t i = 0; i < j; i++) {
                step = multiply_add(splat(dots[j * LANES + i]), load(own, i * across), step);
            }
            store(own, j * across, step * scales[j]);
            store(to, 0, multiply_add(splat(heads[j]), step * scales[j], load(to, 0)));
        }
    }
    double *values = stack2_;
    for (int64_t r = 0; r < depth; r++) {
        UNROLLED for (int64_t v = 0; v < width; v++) {
            store(values, v * LANES, load(strips, v * STRIP + r * LANES));
        }
        UNROLLED for (int64_t j = 0; j < LANES; j++) {
            Vec tail = splat(tails[r * LANES + j]);
            UNROLLED for (int64_t v = 0; v < width; v++) {
                Vec step = load(steps, j * across + v * LANES);
                store(values, v * LANES, multiply_add(tail, step, load(values, v * LANES)));
            }
        }
        UNROLLED for (int64_t v = 0; v < width; v++) {
            store(strips, v * STRIP + r * LANES, load(values, v * LANES));
        }
    }
}

// factor = the R of QR([factor; panel]), by Householder reflections, a strip at a time.
CALLED void reflect(double *panel, int64_t p, int64_t depth, double *factor, int64_t ahead) {
    _Alignas(8 * LANES) double stack1_[LANES];
    _Alignas(8 * LANES) double stack2_[LANES];
    _Alignas(8 * LANES) double stack3_[SQUARE];
    _Alignas(8 * LANES) int64_t stack4_[SPAN_FIELDS];
    int64_t strips = whole_vectors(p);
    int64_t pitch = whole_vectors(p) * LANES;
    double *heads = stack1_;
    double *scales = stack2_;
    double *dots = stack3_;
    Tuple_float64_pointer_x3 found = (Tuple_float64_pointer_x3){heads, scales, dots};
    int64_t *idle = stack4_;
    clear(heads, 1);
    clear(scales, 1);
    set_spans(idle, address(panel), 0, 0, 0, 0);
    for (int64_t own = 0; own < strips; own++) {
        double *tails = panel + own * STRIP;
        double *top = factor + own * LANES * pitch;
        int64_t count = min_int(LANES, p - own * LANES);
        uint8_t *wanted = bytes_at(ahead + 8 * own * LANES * FF_PANEL_ROWS);
        reflect_strip(tails, count, depth, top + own * LANES, pitch, found, wanted);
        int64_t s = own + 1;
        while (s < strips) {
            double *strip = panel + s * STRIP;
            double *beside = top + s * LANES;
            if (strips - s >= TILE_VECTORS) {
                apply_reflections(TILE_VECTORS, tails, found, strip, depth, beside, pitch, idle);
                s += TILE_VECTORS;
            } else {
                apply_reflections(1, tails, found, strip, depth, beside, pitch, idle);
                s += 1;
            }
        }
    }
}

// factors (b, p, p): upper triangular, with R'R = rows' rows for (b, n, p) in RANGE.
static void tsqr_update(ff_array rows, ff_array factors, ff_array scratch) {
    int64_t n = rows.shape[1];
    int64_t p = rows.shape[2];
    int64_t strips = whole_vectors(rows.shape[2]);
    double *panel = first_cache_line(scratch);
    double *factor = panel + strips * LANES * COLUMN;
    clear(factor, strips * strips * LANES);
    for (int64_t member = 0; member < rows.shape[0]; member++) {
        for (int64_t first = 0; first < n; first += FF_PANEL_ROWS) {
            int64_t count = min_int(FF_PANEL_ROWS, n - first);
            for (int64_t r = 0; r < count; r++) {
                double *source = (double *)moved((double *)row(rows, member), (first + r) *
                        rows.strides[1]);
                for (int64_t s = 0; s < strips; s++) {
                    store(panel, s * STRIP + r * LANES, load_first(source, s * LANES, p - s *
                            LANES));
                }
            }
            reflect(panel, p, count, factor, address(panel));
        }
        emit(factor, p, true, (double *)row(factors, member), factors.strides[1]);
    }
}
