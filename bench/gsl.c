/* A line with its errors from C, beside GSL's gsl_fit_linear. It needs libgsl-dev:
 *     cmake -S csrc -B build && cmake --build build -j
 *     cc -O2 bench/gsl.c -Ibuild/include build/libfastfit.a -lgsl -lm -o build/gsl && build/gsl */
#include <gsl/gsl_fit.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "fastfit.h"

enum { MOST = 10000000, ROUNDS = 9 };

static int agree(double a, double b) { return fabs(a - b) <= 1e-9 * fabs(b); }

int main(void) {
    double *x = malloc(MOST * sizeof *x), *y = malloc(MOST * sizeof *y);
    for (size_t i = 0; i < MOST; i++) x[i] = drand48(), y[i] = 1 + 2 * x[i] + drand48();
    puts("    points  fastfit (us)    GSL (us)  ratio");
    for (size_t n = 10; n <= MOST; n *= 100) {
        double ours = INFINITY, theirs = INFINITY, intercept, slope, c00, c01, c11, rss;
        size_t calls = 1 + 2000000 / n;
        ff_line fit;
        for (int round = 0; round < ROUNDS; round++) { /* the least CPU time counts */
            clock_t start = clock();
            for (size_t k = 0; k < calls; k++) ff_linregress(x, 1, y, 1, n, &fit);
            clock_t middle = clock();
            for (size_t k = 0; k < calls; k++)
                gsl_fit_linear(x, 1, y, 1, n, &intercept, &slope, &c00, &c01, &c11, &rss);
            theirs = fmin(theirs, clock() - middle), ours = fmin(ours, middle - start);
        }
        if (!(agree(fit.slope, slope) && agree(fit.intercept, intercept) &&
              agree(fit.slope_stderr, sqrt(c11)) && agree(fit.intercept_stderr, sqrt(c00))))
            return puts("the answers differ"), 1;
        double tick = 1e6 / CLOCKS_PER_SEC / calls;
        printf("%10zu %13.2f %11.2f %6.1f\n", n, ours * tick, theirs * tick, theirs / ours);
    }
    return 0;
}
