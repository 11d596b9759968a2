/* Kernels for labels. fastfit/kernels/numba/labels.py is the twin of this file. */

#define KEY_GOLDEN UINT64_C(0x9E3779B97F4A7C15) /* 2**64 over the golden ratio */

static void int64_range(const int64_t *values, ptrdiff_t count, int64_t *ends) {
    int64_t low = values[0], high = low;
    for (ptrdiff_t i = 0; i < count; i++) {
        low = values[i] < low ? values[i] : low;
        high = values[i] > high ? values[i] : high;
    }
    ends[0] = low, ends[1] = high;
}

static void int32_range(const int32_t *values, ptrdiff_t count, int64_t *ends) {
    int32_t low = values[0], high = low;
    for (ptrdiff_t i = 0; i < count; i++) {
        low = values[i] < low ? values[i] : low;
        high = values[i] > high ? values[i] : high;
    }
    ends[0] = low, ends[1] = high;
}

static void integer_range(const ff_array *values, const ff_array *ends) {
    if (values->itemsize == 4) int32_range(values->data, values->shape[0], ends->data);
    else int64_range(values->data, values->shape[0], ends->data);
}

INLINE uint64_t key_word(const unsigned char *key, ptrdiff_t at) {
    uint64_t word;
    memcpy(&word, key + at, sizeof word);
    return word;
}

INLINE uint64_t key_mixed(uint64_t state, uint64_t word) {
    uint64_t product = (state + word) * KEY_GOLDEN;
    return product ^ (product >> 32);
}

/* 32 bits. The last word of a key overlaps the one before, unless 8 divides the width. */
INLINE uint64_t key_hash(const unsigned char *key, ptrdiff_t width, int64_t seed) {
    uint64_t state = (uint64_t)seed;
    for (ptrdiff_t at = 0; at < width - 8; at += 8) state = key_mixed(state, key_word(key, at));
    return (key_mixed(state, key_word(key, width - 8)) * KEY_GOLDEN) >> 32;
}

INLINE int keys_equal(const unsigned char *a, const unsigned char *b, ptrdiff_t width) {
    for (ptrdiff_t at = 0; at < width - 8; at += 8)
        if (key_word(a, at) != key_word(b, at)) return 0;
    return key_word(a, width - 8) == key_word(b, width - 8);
}

/* A slot holds a code plus 1, or 0; a key lies in the first free slot from its hash on. */
INLINE int64_t number_keys_of_width(const ff_array *keys, ptrdiff_t width, const ff_array *known,
                                    int64_t *used, const ff_array *slots, int64_t seed,
                                    int32_t *codes) {
    unsigned char *stored = known->data;
    int32_t *table = slots->data;
    uint64_t last = (uint64_t)slots->shape[0] - 1;
    const ff_array rows = *keys; /* a copy, which no store below can change */
    for (ptrdiff_t i = 0; i < rows.shape[0]; i++) {
        const unsigned char *key = row(&rows, i);
        uint64_t slot = key_hash(key, width, seed) & last;
        while (table[slot] && !keys_equal(key, stored + (table[slot] - 1) * width, width))
            slot = (slot + 1) & last;
        if (!table[slot]) {
            if (*used == known->shape[0]) return i;
            memcpy(stored + *used * width, key, (size_t)width);
            table[slot] = (int32_t)++*used;
        }
        codes[i] = table[slot] - 1;
    }
    return rows.shape[0];
}

static int64_t number_keys(const ff_array *keys, const ff_array *known, const ff_array *used,
                           const ff_array *slots, int64_t seed, const ff_array *codes) {
    if (keys->shape[1] == 8) /* compiled without the loops over words */
        return number_keys_of_width(keys, 8, known, used->data, slots, seed, codes->data);
    return number_keys_of_width(keys, keys->shape[1], known, used->data, slots, seed, codes->data);
}

static void pad_text(const ff_array *text, const ff_array *lengths, const ff_array *filler,
                     const ff_array *keys) {
    const unsigned char *start = text->data, *fill = filler->data;
    const int32_t *length = lengths->data;
    uint64_t *key = keys->data;
    ptrdiff_t count = keys->shape[0], width = 8 * keys->shape[1];
    for (ptrdiff_t i = 0; i < count; start += length[i++])
        for (ptrdiff_t at = 0; at < width; at += 8)
            *key++ = key_word(start, at) | key_word(fill, width - length[i] + at);
}
