/* Kernels for labels. fastfit/kernels/numba/labels.py is the twin of this file. */

#define KEY_GOLDEN UINT64_C(0x9E3779B97F4A7C15) /* 2**64 over the golden ratio */
#define KEY_BLOCK 128   /* keys that are prepared and looked up at a time */
#define KEY_WIDEST 64   /* bytes of a key that is prepared */
#define KEYS_CACHED 4096 /* of a table in which keys seldom collide or miss the cache */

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

INLINE void renumber_of_size(const void *codes, ptrdiff_t itemsize, ptrdiff_t count,
                             uint64_t offset, const int32_t *table, uint64_t size, int32_t *out) {
    for (ptrdiff_t i = 0; i < count; i++) {
        int64_t code = itemsize == 4 ? ((const int32_t *)codes)[i] : ((const int64_t *)codes)[i];
        uint64_t index = (uint64_t)code - offset;
        out[i] = table[index < size ? index : size];
    }
}

static void renumber(const ff_array *codes, int64_t offset, const ff_array *table,
                     const ff_array *out) {
    ptrdiff_t count = codes->shape[0];
    uint64_t first = (uint64_t)offset, size = (uint64_t)table->shape[0] - 1;
    if (codes->itemsize == 4)
        renumber_of_size(codes->data, 4, count, first, table->data, size, out->data);
    else renumber_of_size(codes->data, 8, count, first, table->data, size, out->data);
}

INLINE uint64_t key_word(const unsigned char *key, ptrdiff_t at) {
    uint64_t word;
    memcpy(&word, key + at, sizeof word);
    return word;
}

/* The two halves of the product, one on the other. */
INLINE uint64_t key_folded(uint64_t a, uint64_t b) {
#if defined(FF_VECTORS) && defined(__SIZEOF_INT128__)
    return (a * b) ^ __extension__(uint64_t)((unsigned __int128)a * b >> 64);
#else
    uint64_t a_high = a >> 32, b_high = b >> 32; /* the upper half lacks only its carries */
    uint64_t middle = (a_high * (uint32_t)b >> 32) + (b_high * (uint32_t)a >> 32);
    return (a * b) ^ (a_high * b_high + middle);
#endif
}

/* `most` is 8, 16 or 32 for a width above half of that, and else the width. A constant there
 * unrolls the loops. The last words of a key may overlap those before. */
INLINE uint32_t key_hash(const unsigned char *key, ptrdiff_t width, ptrdiff_t most, uint64_t seed) {
    uint64_t state = seed * KEY_GOLDEN;
    if (most == 8) return (uint32_t)key_folded(key_word(key, 0) ^ state, KEY_GOLDEN);
    for (ptrdiff_t at = 0; at < most - 16; at += 16)
        state = key_folded(key_word(key, at) ^ seed, key_word(key, at + 8) ^ state);
    return (uint32_t)key_folded(key_word(key, most > 16 ? width - 16 : 0) ^ seed,
                                key_word(key, width - 8) ^ state);
}

INLINE uint64_t words_differ(const unsigned char *a, const unsigned char *b, ptrdiff_t at) {
    return key_word(a, at) ^ key_word(b, at);
}

INLINE int keys_equal(const unsigned char *a, const unsigned char *b, ptrdiff_t width,
                      ptrdiff_t most) {
    for (ptrdiff_t at = 0; at < most - 16; at += 16)
        if (words_differ(a, b, at) | words_differ(a, b, at + 8)) return 0;
    return !(words_differ(a, b, most > 16 ? width - 16 : 0) | words_differ(a, b, width - 8));
}

/* A key lies in the first free slot from `hash & last` on. The slot holds the other bits of the
 * hash, and in place of those the code plus 1. */
typedef struct {
    unsigned char *known;
    int64_t room, *used;
    uint32_t *slots, last;
    uint64_t seed;
} key_table;

INLINE key_table key_table_of(const ff_array *known, const ff_array *used, const ff_array *slots,
                              int64_t seed) {
    uint32_t last = (uint32_t)(slots->shape[0] - 1);
    return (key_table){known->data, known->shape[0], used->data,
                       slots->data, last,            (uint64_t)seed * KEY_GOLDEN + KEY_GOLDEN};
}

/* The code of a key, which is added if it is new; -1 if it finds no room. */
static int64_t key_code(const unsigned char *key, ptrdiff_t width, const key_table *table) {
    uint32_t hash = key_hash(key, width, width, table->seed);
    uint32_t last = table->last, slot = hash & last;
    for (uint32_t held; (held = table->slots[slot]); slot = (slot + 1) & last) {
        int64_t code = (int64_t)(held & last) - 1;
        if ((held ^ hash) <= last && keys_equal(key, table->known + code * width, width, width))
            return code;
    }
    if (*table->used == table->room) return -1;
    memcpy(table->known + *table->used * width, key, (size_t)width);
    table->slots[slot] = (hash & ~last) | (uint32_t)++*table->used;
    return *table->used - 1;
}

/* The likely codes of keys in a large table, without a jump, so that cache misses overlap. */
INLINE void guess_codes(const unsigned char *keys, ptrdiff_t stride, ptrdiff_t count,
                        ptrdiff_t width, ptrdiff_t most, key_table table, uint32_t *guesses) {
    uint32_t highest = (uint32_t)*table.used - 1;
    for (ptrdiff_t i = 0; i < count; i++) {
        uint32_t hash = guesses[i] = key_hash(keys + i * stride, width, most, table.seed);
        prefetch(table.slots + (hash & table.last));
    }
    for (ptrdiff_t i = 0; i < count; i++) {
        uint32_t hash = guesses[i], tag = hash & ~table.last;
        uint32_t first = (table.slots[hash & table.last] ^ tag) - 1;
        uint32_t second = (table.slots[(hash + 1) & table.last] ^ tag) - 1;
        uint32_t code = first < second ? first : second;
        guesses[i] = code = code < highest ? code : highest;
        prefetch(table.known + code * width);
    }
}

/* Number up to KEY_BLOCK keys. Meanwhile fetch the rows at `ahead`, from which later keys come. */
INLINE ptrdiff_t number_block(const unsigned char *keys, ptrdiff_t stride, ptrdiff_t count,
                              ptrdiff_t width, ptrdiff_t most, const key_table *whole,
                              int32_t *codes, uintptr_t ahead, ptrdiff_t step) {
    const key_table table = *whole; /* a copy, which no store below can change */
    int large = *table.used > KEYS_CACHED;
    if (large) guess_codes(keys, stride, count, width, most, table, (uint32_t *)codes);
    for (ptrdiff_t i = 0; i < count; i++) {
        const unsigned char *key = keys + i * stride;
        for (; large && i < count; i++, key += stride, ahead += (uintptr_t)step) {
            prefetch((const void *)ahead);
            if (!keys_equal(key, table.known + codes[i] * width, width, most)) break;
        }
        for (; !large && i < count; i++, key += stride, ahead += (uintptr_t)step) {
            prefetch((const void *)ahead);
            uint32_t held = table.slots[key_hash(key, width, most, table.seed) & table.last];
            int64_t code = (int64_t)(held & table.last) - 1;
            if (code < 0 || !keys_equal(key, table.known + code * width, width, most)) break;
            codes[i] = (int32_t)code;
        }
        if (i < count && (codes[i] = (int32_t)key_code(key, width, whole)) < 0) return i;
    }
    return count;
}

static ptrdiff_t number_rows(const unsigned char *keys, ptrdiff_t stride, ptrdiff_t count,
                             ptrdiff_t width, const key_table *table, int32_t *codes,
                             const void *source, ptrdiff_t step) {
    uintptr_t ahead = (uintptr_t)source + (uintptr_t)(2 * KEY_BLOCK * step);
    if (width == 8) return number_block(keys, stride, count, 8, 8, table, codes, ahead, step);
    if (width <= 16) return number_block(keys, stride, count, width, 16, table, codes, ahead, step);
    if (width <= 32) return number_block(keys, stride, count, width, 32, table, codes, ahead, step);
    return number_block(keys, stride, count, width, width, table, codes, ahead, step);
}

static int64_t number_keys(const ff_array *keys, const ff_array *known, const ff_array *used,
                           const ff_array *slots, int64_t seed, const ff_array *codes) {
    key_table table = key_table_of(known, used, slots, seed);
    ptrdiff_t done = 0, step = keys->strides[0];
    for (ptrdiff_t first = 0; done == first && first < keys->shape[0]; first += KEY_BLOCK)
        done += number_rows(row(keys, first), step, least(KEY_BLOCK, keys->shape[0] - first),
                            keys->shape[1], &table, (int32_t *)codes->data + first,
                            row(keys, first), step);
    return done;
}

static int64_t number_letters(const ff_array *letters, const ff_array *known, const ff_array *used,
                              const ff_array *slots, int64_t seed, const ff_array *codes) {
    key_table table = key_table_of(known, used, slots, seed);
    unsigned char keys[KEY_BLOCK * KEY_WIDEST];
    ptrdiff_t done = 0, width = letters->shape[1];
    for (ptrdiff_t first = 0; done == first && first < letters->shape[0]; first += KEY_BLOCK) {
        ptrdiff_t count = least(KEY_BLOCK, letters->shape[0] - first);
        const uint32_t *wide = row(letters, first);
        uint32_t bits = 0;
        for (ptrdiff_t k = 0; k < count * width; k++)
            bits |= wide[k], keys[k] = (unsigned char)wide[k];
        if (bits > 0xFF) break;
        done += number_rows(keys, width, count, width, &table, (int32_t *)codes->data + first, wide,
                            4 * width);
    }
    return done;
}

/* Copy rows of text to keys filled up with 0xFF, until one is too long; returns how many. */
INLINE ptrdiff_t pad_block(const unsigned char *records, ptrdiff_t size, ptrdiff_t count,
                           const int64_t *buffers, const unsigned char *nulls, ptrdiff_t width,
                           const unsigned char *filler, unsigned char *restrict keys) {
    const int64_t own = buffers[0], own_size = buffers[1];
    unsigned char last[KEY_WIDEST] = {0};
    for (ptrdiff_t i = 0; i < count; i++, records += size, keys += width) {
        const int32_t *narrow = (const void *)records;
        const int64_t *wide = (const void *)records;
        int64_t start = size == 8 ? wide[0] : narrow[size == 4 ? 0 : 3];
        int64_t length = size == 8 ? wide[1] - start : size == 4 ? narrow[1] - start : narrow[0];
        if (nulls && nulls[i]) length = 0; /* its record may hold anything */
        if (length > width) return i;
        int64_t address = own + start, room = own_size - start;
        if (size == 16) { /* without a jump, as lengths vary */
            int64_t outside = -(int64_t)(length > 12);
            int64_t inside = (int64_t)(uintptr_t)(narrow + 1) - own;
            const int64_t *buffer = buffers + 2 * ((narrow[2] + INT64_C(1)) & outside);
            start = inside ^ ((inside ^ start) & outside);
            address = buffer[0] + start, room = buffer[1] - start;
        }
        const unsigned char *text = (const unsigned char *)(uintptr_t)address;
        prefetch((const void *)(uintptr_t)(address + 4096));
        if (room < width) { /* whole words would pass the end */
            if (length) memcpy(last, text, (size_t)length);
            text = last;
        }
        for (ptrdiff_t at = 0; at < width; at += 8) {
            uint64_t word = key_word(text, at) | key_word(filler - length, at);
            memcpy(keys + at, &word, sizeof word);
        }
    }
    return count;
}

INLINE ptrdiff_t pad_rows(const unsigned char *records, ptrdiff_t size, ptrdiff_t count,
                          const int64_t *buffers, const unsigned char *nulls, ptrdiff_t width,
                          const unsigned char *filler, unsigned char *restrict keys) {
    if (width == 8 && !nulls)
        return pad_block(records, size, count, buffers, NULL, 8, filler, keys);
    if (width == 16 && !nulls)
        return pad_block(records, size, count, buffers, NULL, 16, filler, keys);
    return pad_block(records, size, count, buffers, nulls, width, filler, keys);
}

static int64_t number_text(const ff_array *records, const ff_array *buffers, const ff_array *nulls,
                           const ff_array *known, const ff_array *used, const ff_array *slots,
                           int64_t seed, const ff_array *codes) {
    key_table table = key_table_of(known, used, slots, seed);
    unsigned char keys[KEY_BLOCK * KEY_WIDEST], fill[2 * KEY_WIDEST] = {0};
    const unsigned char *filler = memset(fill + KEY_WIDEST, 0xFF, KEY_WIDEST);
    ptrdiff_t done = 0, width = known->shape[1], size = records->itemsize * records->shape[1];
    for (ptrdiff_t first = 0; done == first && first < codes->shape[0]; first += KEY_BLOCK) {
        ptrdiff_t count = least(KEY_BLOCK, codes->shape[0] - first);
        const unsigned char *from = row(records, first), *gaps = nulls ? row(nulls, first) : NULL;
        const int64_t *bytes = buffers->data;
        count = size == 4   ? pad_rows(from, 4, count, bytes, gaps, width, filler, keys)
                : size == 8 ? pad_rows(from, 8, count, bytes, gaps, width, filler, keys)
                            : pad_rows(from, 16, count, bytes, gaps, width, filler, keys);
        done += number_rows(keys, width, count, width, &table,
                            (int32_t *)codes->data + first, from, size);
    }
    return done;
}
