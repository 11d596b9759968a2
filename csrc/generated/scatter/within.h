// Generated from fastfit/kernels/scatter/within.py by csrc/translate.py. Do not edit.
// The scatter within groups, from rows in their own order. Each row moves the mean of its group,
// and adds the link between the two (Welford, 1962), so here too nothing cancels.

// Move each row's group mean, and replace the row by their gap: the link over its root.
INLINE void link_rows(double *panel, int64_t strips, int64_t count, int64_t *owners, double
        *weights, double *before, double *centres, double *roots) {
    _Alignas(8 * LANES) double stack1_[FF_PANEL_ROWS];
    double *pulls = stack1_;
    for (int64_t v = 0, v_end_ = whole_vectors(count); v < v_end_; v++) {
        int64_t r = v * LANES;
        Vec old = load_first(before, r, count - r);
        Vec weight = load_first(weights, r, count - r);
        Vec share = where(less(splat(0.0), weight), where(less(old, weight), old, weight) / (old +
                weight), splat(0.0));
        store(roots, r, root(share * where(less(old, weight), weight, old)));
        store(pulls, r, where(less(old, weight), -share, share));
    }
    for (int64_t r = 0; r < count; r++) {
        double *centre = centres + 2 * owners[r] * strips * LANES;
        double *own = panel + r * LANES;
        Vec pull = splat(pulls[r]);
        bool heavier = before[r] < weights[r];
        for (int64_t s = 0; s < strips; s++) {
            int64_t at = 2 * s * LANES;
            Vec value = load(own, s * STRIP);
            Vec high = load(centre, at);
            Vec low = load(centre, at + LANES);
            Vec gap = value - high - low;
            // the mean moves from that side
            if (heavier) {
                high = value;
                low = splat(0.0);
            }
            Vec step = multiply_add(gap, pull, low);
            store(centre, at, high + step);
            store(centre, at + LANES, step - (high + step - high));
            store(own, s * STRIP, gap);
        }
    }
}

// As `scatter` gives pooled products, but row i is in group codes[i] - offset.
//
// codes: int32 or int64 (n). A row whose group is not among the g is not read.
static int64_t scatter_within(ff_array x, ff_array weights, ff_array codes, int64_t offset, ff_array
        totals, ff_array means, ff_array matrices, ff_array scratch, ff_array offsets) {
    _Alignas(8 * LANES) int64_t stack1_[FF_PANEL_ROWS];
    _Alignas(8 * LANES) int64_t stack2_[FF_PANEL_ROWS];
    _Alignas(8 * LANES) double stack3_[FF_PANEL_ROWS];
    _Alignas(8 * LANES) double stack4_[FF_PANEL_ROWS];
    _Alignas(8 * LANES) double stack5_[FF_PANEL_ROWS];
    _Alignas(8 * LANES) int64_t stack6_[FF_PANEL_ROWS];
    _Alignas(8 * LANES) int64_t stack7_[SPAN_FIELDS];
    int64_t n = x.shape[1];
    int64_t groups = means.shape[1];
    int64_t p = means.shape[3];
    int64_t strips = whole_vectors(p);
    int64_t pitch = whole_vectors(p) * LANES;
    double *panel = first_cache_line(scratch);
    double *sums = panel + pitch * COLUMN;
    double *centres = panel + pitch * (COLUMN + pitch);
    int64_t *numbers = stack1_;
    int64_t *owners = stack2_;
    double *chosen = stack3_;
    double *before = stack4_;
    double *roots = stack5_;
    int64_t *places = stack6_;
    int64_t *spans = stack7_;
    count_up(places);
    int64_t outside = 0;
    clear(panel, strips * (COLUMN + pitch));
    for (int64_t member = 0; member < x.shape[0]; member++) {
        double *held = (double *)row(totals, member);
        int64_t at = 0;
        clear(centres, 2 * groups * strips);
        for (int64_t group = 0; group < groups; group++) {
            held[group] = 0.0;
        }
        while (at < n) {
            int64_t count = 0;
            while (at < n && count < FF_PANEL_ROWS) {
                int64_t group = lanes_signed(group_of(integer_at(row_mixed(codes, at), 0), offset));
                double own = weights.shape[0] != 0 ? ((double *)moved((double *)row(weights,
                        member), at * weights.strides[1]))[0] : 1.0;
                if ((0 <= group && group < groups) && own != 0.0) {
                    numbers[count] = at;
                    owners[count] = group;
                    chosen[count] = own;
                    before[count] = held[group];
                    held[group] += own;
                    count += 1;
                }
                at += 1;
            }
            if (count == 0) {
                break;
            }
            pad_rows(count, numbers, chosen, roots);
            bool in_sequence = numbers[count - 1] - numbers[0] < count;
            copy_strips(x, member, numbers, count, in_sequence, panel, offsets);
            link_rows(panel, strips, count, owners, chosen, before, centres, roots);
            plan_spans(x, member, at, count, offsets, strips, spans);
            outside |= add_products(panel, strips, count, places, roots, sums, spans);
        }
        for (int64_t group = 0; group < groups; group++) {
            double *highs = (double *)moved((double *)row(means, member), group * means.strides[1]);
            for (int64_t s = 0; s < strips; s++) {
                int64_t j = s * LANES;
                double *centre = centres + 2 * (group * pitch + s * LANES);
                store_first(highs, j, load(centre, 0), p - j);
                store_first(highs, p + j, load(centre, LANES), p - j);
            }
        }
        emit(sums, p, false, (double *)row(matrices, member), matrices.strides[2]);
    }
    return (int64_t)(outside == 0);
}
