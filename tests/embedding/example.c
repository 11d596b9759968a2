#include <stdio.h>

#include "fastfit.h"

int main(void) {
    double x[] = {1e9, 1e9 + 1, 1e9 + 2, 1e9 + 3, 1e9 + 4}, y[] = {1, 3, 2, 5, 4};
    ff_line fit;
    int code = ff_linregress(x, 1, y, 1, 5, &fit);
    if (code)
        puts(ff_strerror(code));
    else
        printf("slope %.4f +- %.4f, p %.4f\n", fit.slope, fit.slope_stderr, fit.pvalue);
    return code;
}
