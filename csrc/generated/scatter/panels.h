// Generated from fastfit/kernels/scatter/panels.py by csrc/translate.py. Do not edit.
// A panel: up to PANEL_ROWS rows, centred, in strips that are each one vector wide.
//
// A panel that outweighs the rows before it is centred on its own mean. One more row,
// sqrt(wa wb / (wa + wb)) (mean b - mean a), links it to them (Chan, Golub and LeVeque, 1979), so
// nothing cancels. Other panels are centred on the mean so far, which saves a pass. That mean is
// brought up to date before the weight has doubled, which takes off at most half of their products.

// How a panel of some weight joins the rows before it.
typedef struct {
    double weight;
    double before;
    double link;
    double pull;
} Joint;

INLINE Joint joint(double weight, double before) {
    double both = before + weight;
    double pull = (weight > before ? -before : weight) / both;
    return (Joint){weight, before, sqrt(before * (weight / both)), pull};
}

// Move `count` means toward the panel's high + low, from the heavier side. Returns the link.
INLINE Vec move_means(Joint join, Vec high, Vec low, double *highs, double *lows, int64_t count) {
    double weight = join.weight;
    double before = join.before;
    double link = join.link;
    double pull = join.pull;
    Vec gap = splat(0.0);
    if (before > 0.0) {
        Vec old_high = load_first(highs, 0, count);
        Vec old_low = load_first(lows, 0, count);
        gap = high - old_high + (low - old_low);
        Vec base = weight > before ? high : old_high;
        Vec step = (weight > before ? low : old_low) + gap * pull;
        high = base + step;
        low = sum_error(base, step, base + step);
    }
    store_first(highs, 0, high, count);
    store_first(lows, 0, low, count);
    return gap * link;
}

#define LARGEST 0x1p190

#define SMALLEST 0x1p-190

INLINE int64_t out_of_range(Vec size) {
    return lane_bits(~(less(size, splat(LARGEST)) & (less(splat(SMALLEST), size) | equal(size,
            splat(0.0)))));
}

// Row r of a strip has `width` values from start + numbers[r] * step bytes on.
typedef struct {
    double *start;
    int64_t *numbers;
    int64_t step;
    int64_t width;
} Source;

INLINE Vec strip_row(Source source, int64_t r) {
    return load_first((double *)moved(source.start, source.numbers[r] * source.step), 0,
            source.width);
}

typedef struct {
    int64_t length;
    int64_t heaviest;
    double weight;
    double *weights;
    double *roots;
} Rows;

// Its high and low parts.
INLINE Tuple_Vec_x2 strip_mean(Source source, Rows rows) {
    int64_t count = rows.length;
    int64_t heaviest = rows.heaviest;
    double weight = rows.weight;
    double *weights = rows.weights;
    Vec origin = strip_row(source, heaviest);
    Vec a = splat(0.0);
    Vec b = a;
    for (int64_t pair = 0; pair < ((count + 1) >> 1); pair++) {
        a = multiply_add(splat(weights[2 * pair]), strip_row(source, 2 * pair) - origin, a);
        b = multiply_add(splat(weights[2 * pair + 1]), strip_row(source, 2 * pair + 1) - origin, b);
    }
    Vec shift = (a + b) / weight;
    return (Tuple_Vec_x2){origin + shift, sum_error(origin, shift, origin + shift)};
}

#define TURNED (TURNS * LANES)

typedef struct {
    Vec _0;
    int64_t _1;
} Tuple_Vec_int;

// strip[r] = ((row r - high) - low) * roots[r], and then the link.
//
// Adds their products to `block`, unless `pitch` is 0. Returns the weighted sum of the deviations,
// and flags those out of range.
INLINE Tuple_Vec_int centre_strip(Source source, int64_t count, double *roots, Vec high, Vec low,
        Vec link, double *strip, double *block, int64_t pitch, int64_t *spans) {
    _Alignas(8 * LANES) double stack1_[TURNED];
    _Alignas(8 * LANES) double stack2_[TURNED];
    double *even = stack1_;
    double *odd = stack2_;
    int64_t pace = spans[PACE];
    UNROLLED for (int64_t k = 0; k < TURNS; k++) {
        store(even, k * LANES, splat(0.0));
        store(odd, k * LANES, splat(0.0));
    }
    add_turned_products(even, LANES, link, link);
    Vec first_sum = splat(0.0);
    Vec second_sum = splat(0.0);
    Vec reach = magnitude(link);
    for (int64_t chunk = 0; chunk < ((count + 15) >> 4); chunk++) {
        int64_t some = min_int(count - 16 * chunk, 16);
        uint8_t *ahead = take_span(spans, pace, some);
        for (int64_t pair = 0; pair < ((some + 1) >> 1); pair++) {
            int64_t r = 16 * chunk + 2 * pair;
            prefetch(ahead, 2 * pair * pace);
            prefetch(ahead, (2 * pair + 1) * pace);
            Vec first_root = splat(roots[r]);
            Vec second_root = splat(roots[r + 1]);
            Vec first = (strip_row(source, r) - high - low) * first_root;
            Vec second = (strip_row(source, r + 1) - high - low) * second_root;
            store(strip, r * LANES, first);
            store(strip, (r + 1) * LANES, second);
            first_sum = multiply_add(first, first_root, first_sum);
            second_sum = multiply_add(second, second_root, second_sum);
            reach += (magnitude(first) + magnitude(second));
            add_turned_products(even, LANES, first, first);
            add_turned_products(odd, LANES, second, second);
        }
    }
    store(strip, count * LANES, link);
    if (pitch != 0) {
        UNROLLED for (int64_t k = 0; k < TURNS; k++) {
            Vec added = load(even, k * LANES) + load(odd, k * LANES);
            store(block, k * pitch, load(block, k * pitch) + added);
        }
    }
    return (Tuple_Vec_int){first_sum + second_sum, out_of_range(reach)};
}

// sums += panel' panel, in the blocks above the diagonal.
CALLED void add_outer_blocks(double *panel, int64_t strips, int64_t depth, double *sums, int64_t
        *spans) {
    int64_t pitch = strips * LANES;
    for (int64_t stop = strips; stop > 1; stop += -TILE_VECTORS) {
        for (int64_t s = 0; s < stop - 1; s++) {
            int64_t first = max_int(s + 1, stop - TILE_VECTORS);
            double *left = panel + s * STRIP;
            double *right = panel + first * STRIP;
            double *to = sums + (s * pitch + first) * LANES;
            add_tiles(stop - first, left, LANES, 1, right, STRIP, depth, to, pitch, spans);
        }
    }
}

// sums += panel' panel, for rows that only need their roots. Flags those out of range.
CALLED int64_t add_products(double *panel, int64_t strips, int64_t count, int64_t *places, double
        *roots, double *sums, int64_t *spans) {
    int64_t pitch = strips * LANES;
    Vec zero = splat(0.0);
    int64_t outside = 0;
    for (int64_t s = 0; s < strips; s++) {
        double *strip = panel + s * STRIP;
        double *block = sums + s * LANES * (pitch + 1);
        store(strip, count * LANES, zero);
        Source source = (Source){strip, places, 8 * LANES, LANES};
        Tuple_Vec_int t1_ = centre_strip(source, count, roots, zero, zero, zero, strip, block,
                pitch, spans);
        int64_t flags = t1_._1;
        outside |= flags;
    }
    add_outer_blocks(panel, strips, count, sums, spans);
    return outside;
}

// Write the upper triangle of `sums` out, mirrored unless it is a factor, and clear it.
CALLED void emit(double *sums, int64_t p, bool factored, double *out, int64_t step) {
    int64_t strips = whole_vectors(p);
    int64_t pitch = whole_vectors(p) * LANES;
    // in bands, which stay in the cache
    for (int64_t first = 0; first < p; first += LANES) {
        double *band = sums + first * pitch;
        for (int64_t j = first; j < p; j++) {
            for (int64_t i = first; i < min_int(first + LANES, j + 1); i++) {
                int64_t at = (i - first) * pitch + j;
                int64_t k = j - i;
                if (!factored && j < first + LANES) {
                    at = k < TURNS ? k * pitch + i : (LANES - k) * pitch + j;
                }
                ((double *)moved(out, j * step))[i] = factored ? 0.0 : band[at];
                ((double *)moved(out, i * step))[j] = band[at];
            }
        }
    }
    clear(sums, max_int(p, pitch - LANES + TURNS) * strips);
}
