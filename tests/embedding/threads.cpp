// fastfit.h from C++: threads fit at once, and their states merge into the fit of all rows.
#include <cmath>
#include <thread>
#include <vector>

#include "fastfit.h"

int main() {
    const size_t parts = 4, each = 5000, n = parts * each;
    std::vector<double> x(n), y(n), slopes(parts);
    for (size_t i = 0; i < n; i++) x[i] = 1e9 + i, y[i] = 2.0 * i + std::sin(i);

    std::vector<ff_moments> states(parts);
    std::vector<std::thread> threads;
    for (size_t k = 0; k < parts; k++)
        threads.emplace_back([&, k] {
            ff_moments_init(&states[k]);
            ff_moments_add(&states[k], &x[k * each], 1, &y[k * each], 1, each);
            ff_model model{};
            model.coef = &slopes[k];
            ff_ols(x.data(), 1, 1, y.data(), 1, n, 1, &model);
        });
    for (auto &thread : threads) thread.join();
    for (size_t k = 1; k < parts; k++) ff_moments_merge(&states[0], &states[k]);

    ff_line merged, whole;
    if (ff_moments_line(&states[0], &merged) || ff_linregress(x.data(), 1, y.data(), 1, n, &whole))
        return 1;
    for (double slope : slopes)
        if (slope != slopes[0] || !(std::fabs(slope - merged.slope) < 1e-14)) return 2;
    return merged.n == n && std::fabs(merged.slope_stderr / whole.slope_stderr - 1) < 1e-11 ? 0 : 3;
}
