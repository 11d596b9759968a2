/* The triangular factor of sums of products, found without squaring. */

/* The sum over the rows of a panel's column times a strip. */
INLINE vec column_times_strip(const double *column, const double *strip, ptrdiff_t depth) {
    vec sums[4] = {splat(0), splat(0), splat(0), splat(0)};
    ptrdiff_t r = 0;
    for (; r + 4 <= depth; r += 4)
        WHOLE_LOOP for (int i = 0; i < 4; i++)
            sums[i] = multiply_add(splat(column[(r + i) * LANES]), load(strip + (r + i) * LANES),
                                   sums[i]);
    for (; r < depth; r++)
        sums[0] = multiply_add(splat(column[r * LANES]), load(strip + r * LANES), sums[0]);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* The Householder reflections of one strip's columns, which stay in the strip as their tails. */
typedef struct {
    double heads[LANES], scales[LANES];
    double dots[LANES * LANES]; /* of each tail with those before */
} reflections;

/* Reflect the first `count` columns of a strip into the diagonal block `top`, which stays positive.
 */
INLINE void reflect_strip(double *strip, ptrdiff_t count, ptrdiff_t depth, double *top,
                          ptrdiff_t pitch, reflections *found, uintptr_t ahead) {
    memset(found, 0, sizeof *found);
    for (ptrdiff_t j = 0; j < count; j++, top += pitch) {
        for (int line = 0; line < PANEL_ROWS / 8; line++, ahead += 64)
            prefetch((const void *)ahead);
        vec dots = column_times_strip(strip + j, strip, depth);
        store(found->dots + j * LANES, dots);
        double square = found->dots[j * LANES + j], old = top[j];
        if (square <= 0x1p-120 * old * old + 0x1p-700) continue;
        double length = sqrt(old * old + square), head = -square / (old + length);
        found->heads[j] = head, found->scales[j] = 1 / (length * head);
        vec step = multiply_add(splat(head), load(top), dots) * found->scales[j];
        step = where(first_lanes(j + 1), splat(0), step);
        store(top, multiply_add(splat(head), step, load(top)));
        top[j] = length;
        if (j + 1 < count)
            for (ptrdiff_t r = 0; r < depth; r++)
                store(strip + r * LANES,
                      multiply_add(splat(strip[r * LANES + j]), step, load(strip + r * LANES)));
    }
}

/* factor = the R of QR([factor; panel]). The reflections of a strip reach the later strips all at
 * once (Golub and Van Loan, Matrix Computations, section 5.1). */
static void reflect_panel(double *panel, ptrdiff_t p, ptrdiff_t depth, double *factor,
                          uintptr_t ahead) {
    ptrdiff_t strips = whole_vectors(p), pitch = strips * LANES;
    reflections found;
    spans idle = no_spans(panel);
    for (ptrdiff_t own = 0; own < strips; own++) {
        double *tails = panel + own * PANEL_STRIP, *top = factor + own * LANES * pitch;
        reflect_strip(tails, least(LANES, p - own * LANES), depth, top + own * LANES, pitch, &found,
                      ahead + (uintptr_t)(own * LANES * PANEL_ROWS * 8));
        for (ptrdiff_t s = own + 1; s < strips; s++) {
            double *strip = panel + s * PANEL_STRIP, dots[LANES * LANES] = {0};
            vec steps[LANES];
            add_tile(1, tails, LANES, 1, strip, 0, depth, dots, LANES, &idle);
            WHOLE_LOOP for (int j = 0; j < LANES; j++) {
                double *to = top + j * pitch + s * LANES;
                vec step = multiply_add(splat(found.heads[j]), load(to), load(dots + j * LANES));
                WHOLE_LOOP for (int i = 0; i < j; i++)
                    step = multiply_add(splat(found.dots[j * LANES + i]), steps[i], step);
                steps[j] = step * found.scales[j];
                store(to, multiply_add(splat(found.heads[j]), steps[j], load(to)));
            }
            for (ptrdiff_t r = 0; r < depth; r++) {
                vec value = load(strip + r * LANES);
                WHOLE_LOOP for (int j = 0; j < LANES; j++)
                    value = multiply_add(splat(tails[r * LANES + j]), steps[j], value);
                store(strip + r * LANES, value);
            }
        }
    }
}

static void triangulate(const ff_array *rows, const ff_array *factors, const ff_array *scratch) {
    ptrdiff_t n = rows->shape[1], p = rows->shape[2], pitch = whole_vectors(p) * LANES;
    double *panel = first_cache_line(scratch), *factor = panel + pitch * PANEL_COLUMN;
    memset(factor, 0, sizeof(double) * (size_t)(pitch * pitch));
    for (ptrdiff_t member = 0; member < rows->shape[0]; member++) {
        for (ptrdiff_t first = 0; first < n; first += PANEL_ROWS) {
            ptrdiff_t count = least(PANEL_ROWS, n - first);
            for (ptrdiff_t r = 0; r < count; r++)
                for (ptrdiff_t j = 0; j < p; j += LANES)
                    store(panel + j / LANES * PANEL_STRIP + r * LANES,
                          load_first((double *)inner_row(rows, member, first + r) + j, p - j));
            reflect_panel(panel, p, count, factor, (uintptr_t)panel);
        }
        emit_matrix(factor, p, 1, row(factors, member), factors->strides[1]);
    }
}
