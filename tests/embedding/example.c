/* Fit a line with fastfit's kernels and no Python:
 *     cc -std=c11 -O2 -Icsrc csrc/[a-z]*.c tests/embedding/example.c -lm */
#include <stdio.h>

#include "fastfit.h"

int main(void) {
    enum { PAIRS = 5 };
    double x[PAIRS] = {1e9, 1e9 + 1, 1e9 + 2, 1e9 + 3, 1e9 + 4};
    float y[PAIRS] = {1, 3, 2, 5, 4};
    ff_array xs = {x, sizeof *x, {1, PAIRS}, {sizeof x, sizeof *x}, FF_REAL};
    ff_array ys = {y, sizeof *y, {1, PAIRS}, {sizeof y, sizeof *y}, FF_REAL};

    /* ff_variant(0) is the fastest; a program would use that one alone. */
    for (int rank = 0; ff_variant(rank); rank++) {
        double line[FF_LINE_FIELDS] = {0};
        ff_array table = {line, 8, {FF_LINE_FIELDS, 1}, {8, 8}, FF_REAL};
        ff_variant(rank)->fold_along(&xs, &ys, NULL, 0, &table);
        printf("%s: slope %.12f, r %.12f\n", ff_variant(rank)->name, line[FF_SLOPE], line[FF_RVALUE]);
    }
    return 0;
}
