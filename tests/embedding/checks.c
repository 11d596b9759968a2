/* Every function of fastfit.h, on data whose answers are known. It prints what fails. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fastfit.h"

static int failures;
#define CHECK(truth) ((truth) ? 0 : (failures++, printf("line %d: %s\n", __LINE__, #truth)))
#define NEAR(value, right) CHECK(fabs((value) - (right)) <= 1e-12 * fabs(1. * (right)))

/* Over each 4 rows, these three have the mean 0 and are orthogonal. */
static double a(size_t i) { return i & 1 ? 1 : -1; }
static double b(size_t i) { return i & 2 ? 1 : -1; }
static double noise(size_t i) { return a(i) * b(i); }

/* Exactly as long as needed, so that a sanitizer sees any read beyond. */
static double *rows_of(size_t n, double offset, double unit) {
    double *rows = malloc(3 * n * sizeof *rows);
    for (size_t i = 0; i < n; i++) {
        rows[3 * i] = unit * (offset + a(i));
        rows[3 * i + 1] = unit * 2 * b(i);
        rows[3 * i + 2] = unit * (5 + 3 * a(i) + 4 * b(i) + noise(i));
    }
    return rows;
}

static void check_line(ff_line fit, size_t n, double offset, double unit) {
    NEAR(fit.slope, 3);
    NEAR(fit.intercept, unit * (5 - 3 * offset));
    NEAR(fit.rvalue, 3 / sqrt(26));
    NEAR(fit.r2, 9. / 26);
    NEAR(fit.slope_stderr, sqrt(17. / (n - 2)));
    NEAR(fit.intercept_stderr, unit * sqrt(17. / (n - 2) * (1 + offset * offset)));
    NEAR(fit.residual_std, unit * sqrt(17. * n / (n - 2)));
    if (n == 4) NEAR(fit.pvalue, 1 - fit.rvalue);
    CHECK(fit.n == n);
}

static void check_model(ff_model fit, size_t n, double offset, double unit) {
    NEAR(fit.coef[0], 3);
    NEAR(fit.coef[1], 2);
    NEAR(fit.coef_stderr[1], 0.5 / sqrt(n - 3));
    NEAR(fit.intercept, unit * (5 - 3 * offset));
    NEAR(fit.intercept_stderr, unit * sqrt((1 + offset * offset) / (n - 3)));
    NEAR(fit.r2, 25. / 26);
    NEAR(fit.residual_std, unit * sqrt(1. * n / (n - 3)));
    if (n == 4) NEAR(fit.pvalue[0], atan(1. / 3) / atan(1) / 2);
    CHECK(fit.n == n);
}

static void check_answers(size_t n, double offset, double unit) {
    double *rows = rows_of(n, offset, unit), *rest = rows + 3 * 3;
    ff_line line;
    CHECK(!ff_linregress(rows, 3, rows + 2, 3, n, &line));
    check_line(line, n, offset, unit);

    ff_moments pairs, more;
    CHECK(!ff_moments_init(&pairs) && !ff_moments_init(&more));
    for (int i = 0; i < 3; i++) CHECK(!ff_moments_add(&pairs, rows + 3 * i, 1, rows + 3 * i + 2, 1, 1));
    CHECK(!ff_moments_add(&more, rest, 3, rest + 2, 3, n - 3));
    CHECK(!ff_moments_merge(&pairs, &more) && !ff_moments_line(&pairs, &line));
    check_line(line, n, offset, unit);

    double coef[2], errors[2], pvalue[2];
    ff_model model = {.coef = coef, .coef_stderr = errors, .pvalue = pvalue};
    CHECK(!ff_ols(rows, 3, 1, rows + 2, 3, n, 2, &model));
    check_model(model, n, offset, unit);

    ff_scatter state, other;
    CHECK(!ff_scatter_init(&state, 3));
    CHECK(!ff_scatter_init(&other, 3));
    CHECK(!ff_scatter_add(&state, rows, 3, 1, 3) && !ff_scatter_add(&other, rest, 3, 1, n - 3));
    CHECK(!ff_scatter_merge(&state, &other) && !ff_scatter_ols(&state, &model));
    check_model(model, n, offset, unit);
    CHECK(!ff_scatter_merge(&state, &state) && !ff_scatter_ols(&state, &model));
    check_model(model, 2 * n, offset, unit);
    ff_scatter_free(&state);
    ff_scatter_free(&other);

    double axis[2], share, length, mean[2];
    ff_components found = {.components = axis, .explained_variance_ratio = &share,
                           .singular_values = &length, .mean = mean};
    CHECK(!ff_pca(rows, 3, 1, n, 2, 1, &found) && found.n == n && fabs(axis[0]) < 1e-12);
    NEAR(axis[1], 1);
    NEAR(share, 0.8);
    NEAR(length, 2 * unit * sqrt(n));
    NEAR(mean[0], unit * offset);
    free(rows);
}

/* Column by column, at widths around those of the vectors and of a panel. */
static void check_width(size_t p) {
    size_t n = 2 * p + 3;
    double *X = malloc(n * p * sizeof *X), *y = calloc(n, sizeof *y), *out = malloc(p * sizeof *out);
    for (size_t k = 0; k < n * p; k++) y[k % n] += (k / n + 1) * (X[k] = rand() % 1000);
    ff_model model = {.coef = out};
    CHECK(!ff_ols(X, 1, n, y, 1, n, p, &model) && model.residual_std == 0);
    for (size_t j = 0; j < p; j++) CHECK(out[j] == j + 1);
    ff_components found = {.explained_variance_ratio = out};
    CHECK(!ff_pca(X, 1, n, n, p, p, &found));
    double whole = 0;
    for (size_t j = 0; j < p; j++) whole += out[j];
    NEAR(whole, 1);
    free(X), free(y), free(out);
}

static void check_errors(void) {
    double x[] = {1, 2, 3, 5}, gap[] = {1, NAN, 3, 4}, flat[] = {1, 1, 1, 1};
    double tiny[] = {1e-300, 2e-300, 4e-300}, huge[] = {1e300, 2e300, 3e300};
    ff_line line;
    ff_model model = {0};
    ff_components found = {0};
    ff_scatter one, two;
    CHECK(!ff_linregress(x, 1, gap, 1, 4, &line) && isnan(line.slope) && isnan(line.pvalue));
    CHECK(!ff_linregress(NULL, 1, NULL, 1, 0, &line) && isnan(line.slope) && line.n == 0);
    CHECK(ff_linregress(x, 1, NULL, 1, 4, &line) == FF_NULL_POINTER);
    CHECK(ff_linregress(x, 1, x, 1, 4, NULL) == FF_NULL_POINTER);
    CHECK(ff_linregress(x, 0, x, 1, 4, &line) == FF_BAD_SIZE);
    CHECK(ff_linregress(x, 1, x, (size_t)-1, 4, &line) == FF_BAD_SIZE);
    CHECK(ff_linregress(x, 1, x, 1, (size_t)-1, &line) == FF_BAD_SIZE);
    CHECK(ff_moments_init(NULL) == FF_NULL_POINTER && ff_moments_merge(NULL, NULL) == FF_NULL_POINTER);
    CHECK(ff_ols(x, 1, 1, gap, 1, 4, 1, &model) == FF_NOT_FINITE);
    CHECK(ff_ols(flat, 1, 1, x, 1, 4, 1, &model) == FF_COLLINEAR);
    CHECK(ff_ols(x, 2, 1, x, 1, 2, 2, &model) == FF_TOO_FEW_ROWS);
    CHECK(ff_ols(tiny, 1, 1, huge, 1, 3, 1, &model) == FF_OUT_OF_RANGE);
    CHECK(ff_ols(x, 1, 1, x, 1, 4, 0, &model) == FF_BAD_SIZE && model.n == 0);
    CHECK(ff_pca(x, 2, 1, 2, 2, 3, &found) == FF_BAD_SIZE);
    CHECK(ff_pca(x, 4, 1, 1, 4, 1, &found) == FF_TOO_FEW_ROWS);
    CHECK(ff_pca(gap, 2, 1, 2, 2, 1, &found) == FF_NOT_FINITE && found.n == 0);
    CHECK(ff_scatter_init(&one, (size_t)-1) == FF_BAD_SIZE);
    CHECK(!ff_scatter_init(&one, 1));
    CHECK(!ff_scatter_init(&two, 2));
    CHECK(ff_scatter_merge(&one, &two) == FF_BAD_SIZE && ff_scatter_ols(&one, &model) == FF_BAD_SIZE);
    ff_scatter_free(&one), ff_scatter_free(&two), ff_scatter_free(&two);
    CHECK(ff_scatter_add(&one, x, 1, 1, 4) == FF_NULL_POINTER);
    for (int code = FF_OK; code <= FF_NO_MEMORY; code++)
        CHECK(strcmp(ff_strerror(code), ff_strerror(-1)));
}

int main(void) {
    for (size_t n = 4; n < 6000; n = 3 * n + 8) {
        check_answers(n, 1e12, 1);
        check_answers(n, 7, 0x1p900);
        check_answers(n, 7, 0x1p-900);
    }
    for (size_t p = 1; p < 18; p++) check_width(p);
    check_width(131);
    check_errors();
    return failures != 0;
}
