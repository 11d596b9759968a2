// Generated from fastfit/kernels/linalg/tiles.py by csrc/translate.py. Do not edit.
// Matrix products in register tiles of LANES rows by a few vectors.

// Memory to fetch evenly during the products: COUNT spans of 1024 bytes from START on, which lie GAP
// bytes apart or at OFFSETS. Each row of a block of products moves on by PACE bytes.
#define START 0

// Memory to fetch evenly during the products: COUNT spans of 1024 bytes from START on, which lie GAP
// bytes apart or at OFFSETS. Each row of a block of products moves on by PACE bytes.
#define COUNT 1

// Memory to fetch evenly during the products: COUNT spans of 1024 bytes from START on, which lie GAP
// bytes apart or at OFFSETS. Each row of a block of products moves on by PACE bytes.
#define GAP 2

// Memory to fetch evenly during the products: COUNT spans of 1024 bytes from START on, which lie GAP
// bytes apart or at OFFSETS. Each row of a block of products moves on by PACE bytes.
#define OFFSETS 5

// Memory to fetch evenly during the products: COUNT spans of 1024 bytes from START on, which lie GAP
// bytes apart or at OFFSETS. Each row of a block of products moves on by PACE bytes.
#define PACE 3

// Memory to fetch evenly during the products: COUNT spans of 1024 bytes from START on, which lie GAP
// bytes apart or at OFFSETS. Each row of a block of products moves on by PACE bytes.
#define DONE 4

// Fill SPAN_FIELDS integers. `offsets` is an address, or 0.
INLINE void set_spans(int64_t *spans, int64_t start, int64_t count, int64_t gap, int64_t offsets,
        int64_t pace) {
    spans[START] = start;
    spans[COUNT] = count;
    spans[GAP] = gap;
    spans[OFFSETS] = offsets;
    spans[PACE] = min_int(pace, 64);
    spans[DONE] = 0;
}

// Where so many rows start to fetch, if each moves on by `pace` bytes.
INLINE uint8_t *take_span(int64_t *spans, int64_t pace, int64_t rows) {
    int64_t done = spans[DONE];
    int64_t span = spans[DONE] >> 10;
    spans[DONE] += rows * pace;
    if (span >= spans[COUNT]) {
        return bytes_at(spans[START]);
    }
    uint8_t *offsets = bytes_at(spans[OFFSETS]);
    int64_t offset = spans[OFFSETS] != 0 ? lanes_signed(word_at(offsets, 8 * span)) : span *
            spans[GAP];
    return bytes_at(spans[START] + offset + (done & 1023));
}

// the widest tile that fits the registers
#define TILE_VECTORS (LANES > 2 ? 3 : 6)

#define TILE (TILE_VECTORS * SQUARE)

// out[i * pitch + v * LANES + lane] += the sum over r < depth of
// a[r * a_step + i * a_gap] * b[r * LANES + v * b_gap + lane], for i < LANES and v < width.
//
// `width` is a constant, so that the sums stay in registers.
INLINE void add_tile(int64_t width, double *a, int64_t a_step, int64_t a_gap, double *b, int64_t
        b_gap, int64_t depth, double *out, int64_t pitch, int64_t *spans) {
    _Alignas(8 * LANES) double stack1_[TILE];
    double *sums = stack1_;
    int64_t pace = min_int(width * spans[PACE], 64);
    UNROLLED for (int64_t v = 0; v < width; v++) {
        UNROLLED for (int64_t i = 0; i < LANES; i++) {
            store(sums, v * SQUARE + i * LANES, splat(0.0));
        }
    }
    for (int64_t first = 0; first < depth; first += 16) {
        int64_t rows = min_int(depth - first, 16);
        uint8_t *ahead = take_span(spans, pace, rows);
        for (int64_t r = first; r < first + rows; r++) {
            prefetch(ahead, (r - first) * pace);
            UNROLLED for (int64_t i = 0; i < LANES; i++) {
                Vec left = splat(a[r * a_step + i * a_gap]);
                UNROLLED for (int64_t v = 0; v < width; v++) {
                    int64_t at = v * SQUARE + i * LANES;
                    Vec right = load(b, r * LANES + v * b_gap);
                    store(sums, at, multiply_add(left, right, load(sums, at)));
                }
            }
        }
    }
    UNROLLED for (int64_t i = 0; i < LANES; i++) {
        UNROLLED for (int64_t v = 0; v < width; v++) {
            double *to = out + (i * pitch + v * LANES);
            store(to, 0, load(to, 0) + load(sums, v * SQUARE + i * LANES));
        }
    }
}

// A tile of any width.
INLINE void add_tiles(int64_t width, double *a, int64_t a_step, int64_t a_gap, double *b, int64_t
        b_gap, int64_t depth, double *out, int64_t pitch, int64_t *spans) {
    int64_t v = 0;
    while (v < width) {
        double *right = b + v * b_gap;
        double *to = out + v * LANES;
        if (width - v >= TILE_VECTORS) {
            add_tile(TILE_VECTORS, a, a_step, a_gap, right, b_gap, depth, to, pitch, spans);
            v += TILE_VECTORS;
        } else if (width - v >= 2) {
            add_tile(2, a, a_step, a_gap, right, b_gap, depth, to, pitch, spans);
            v += 2;
        } else {
            add_tile(1, a, a_step, a_gap, right, b_gap, depth, to, pitch, spans);
            v += 1;
        }
    }
}

// Memory to fetch evenly during the products: COUNT spans of 1024 bytes from START on, which lie GAP
// bytes apart or at OFFSETS. Each row of a block of products moves on by PACE bytes.
#define SPAN_FIELDS 6
