// Generated from fastfit/kernels/linalg/posteriors.py by csrc/translate.py. Do not edit.
// From logits to classes and probabilities, one row per vector lane.

// places, int64 (b, n): the first largest of each row (b, n, g), or -1 for a row of NaN.
static void largest_places(ff_array logits, ff_array places) {
    _Alignas(8 * LANES) double stack1_[LANES];
    int64_t n = logits.shape[1];
    int64_t step = logits.strides[1];
    double *found = stack1_;
    for (int64_t member = 0; member < logits.shape[0]; member++) {
        for (int64_t first = 0; first < n; first += LANES) {
            double *source = (double *)moved((double *)row(logits, member), first * step);
            Vec most = load_lanes(source, step, n - first);
            Vec place = where(ordered(most, most), splat(0.0), splat(-1.0));
            for (int64_t c = 1; c < logits.shape[2]; c++) {
                Vec logit = load_lanes(source + c, step, n - first);
                place = where(less(most, logit), splat((double)c), place);
                most = where(less(most, logit), logit, most);
            }
            store(found, 0, place);
            for (int64_t lane = 0; lane < LANES; lane++) {
                if (first + lane < n) {
                    ((int64_t *)row(places, member))[first + lane] = (int64_t)found[lane];
                }
            }
        }
    }
}

// Each row of (b, n, g) becomes exp(row) / sum(exp(row)), with 0 below exp(-700).
static void softmax(ff_array logits, ff_array scratch) {
    int64_t n = logits.shape[1];
    int64_t classes = logits.shape[2];
    int64_t step = logits.strides[1];
    double *odds = first_cache_line(scratch);
    int64_t size = classes * LANES;
    for (int64_t member = 0; member < logits.shape[0]; member++) {
        for (int64_t start = 0; start < n; start += FF_SOFTMAX_ROWS) {
            int64_t vectors = whole_vectors(min_int(n - start, FF_SOFTMAX_ROWS));
            for (int64_t v = 0; v < vectors; v++) {
                int64_t first = start + v * LANES;
                double *gaps = odds + v * size;
                Vec most = splat(-((double)INFINITY));
                double *own = (double *)moved((double *)row(logits, member), first * step);
                for (int64_t c = 0; c < classes; c++) {
                    Vec logit = load_lanes(own + c, step, n - first);
                    most = where(less(most, logit), logit, most);
                    store(gaps, c * LANES, logit);
                }
                for (int64_t c = 0; c < classes; c++) {
                    store(gaps, c * LANES, load(gaps, c * LANES) - most);
                }
            }
            for (int64_t at = 0; at < vectors * classes; at++) {
                Vec gap = load(odds, at * LANES);
                store(odds, at * LANES, where(less(gap, splat(-700.0)), splat(0.0),
                        vector_exp(gap)));
            }
            for (int64_t v = 0; v < vectors; v++) {
                int64_t first = start + v * LANES;
                double *source = odds + v * size;
                Vec added = splat(0.0);
                for (int64_t c = 0; c < classes; c++) {
                    added += load(source, c * LANES);
                }
                double *own = (double *)moved((double *)row(logits, member), first * step);
                Vec share = 1.0 / added;
                for (int64_t c = 0; c < classes; c++) {
                    store_lanes(own + c, step, load(source, c * LANES) * share, n - first);
                }
            }
        }
    }
}
