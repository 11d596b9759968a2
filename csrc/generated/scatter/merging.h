// Generated from fastfit/kernels/scatter/merging.py by csrc/translate.py. Do not edit.
// The means of two states of rows, merged as those of panels are.

// Move `means` of the weights `before` to those with `others`, of the weights `added`.
//
// means, others: (m, 2 p), high and then low parts. links: (m, p), out. Rows are contiguous.
static void merge_means(ff_array before, ff_array added, ff_array means, ff_array others, ff_array
        links) {
    int64_t p = links.shape[1];
    for (int64_t k = 0; k < before.shape[0]; k++) {
        Joint join = joint(AT1(double, added, k), AT1(double, before, k));
        double *own = (double *)row(means, k);
        double *other = (double *)row(others, k);
        for (int64_t j = 0; j < p; j += LANES) {
            Vec high = load_first(other, j, p - j);
            Vec low = load_first(other, p + j, p - j);
            Vec link = splat(0.0);
            if (AT1(double, added, k) > 0.0) {
                link = move_means(join, high, low, own + j, own + (p + j), p - j);
            }
            store_first((double *)row(links, k), j, link, p - j);
        }
    }
}
