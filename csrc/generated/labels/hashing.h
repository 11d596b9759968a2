// Generated from fastfit/kernels/labels/hashing.py by csrc/translate.py. Do not edit.
// Group labels to small integer codes, through a hash table.

// ends[:] = the least and the greatest of the values.
//
// values: (n,) int32 or int64, n >= 1. ends: (2,) int64.
INLINE void integer_range_case(ff_array values, ff_array ends) {
    Pointer start = row_mixed(values, 0);
    int64_t low = integer_at(start, 0);
    int64_t high = low;
    for (int64_t i = 0; i < values.shape[0]; i++) {
        low = min_int(low, integer_at(start, i));
        high = max_int(high, integer_at(start, i));
    }
    AT1(int64_t, ends, 0) = low;
    AT1(int64_t, ends, 1) = high;
}

// The same, compiled once for each of these cases.
static void integer_range(ff_array values, ff_array ends) {
    if (values.itemsize == 8) {
        values.itemsize = 8;
        integer_range_case(values, ends);
    } else {
        values.itemsize = 4;
        integer_range_case(values, ends);
    }
}

// out[i] = table[codes[i] - offset], or table[-1] where that index is out of range.
//
// codes: (n,) int32 or int64. table: (at least 1,) int32. out: (n,) int32; may be `codes`.
INLINE void renumber_case(ff_array codes, int64_t offset, ff_array table_, ff_array out) {
    Pointer old = row_mixed(codes, 0);
    int32_t *entries = (int32_t *)row(table_, 0);
    int32_t *new = (int32_t *)row(out, 0);
    for (int64_t i = 0; i < codes.shape[0]; i++) {
        new[i] = (int64_t)entries[min_uint64(group_of(integer_at(old, i), offset),
                (uint64_t)(table_.shape[0] - 1))];
    }
}

// The same, compiled once for each of these cases.
static void renumber(ff_array codes, int64_t offset, ff_array table_, ff_array out) {
    if (codes.itemsize == 8) {
        codes.itemsize = 8;
        renumber_case(codes, offset, table_, out);
    } else {
        codes.itemsize = 4;
        renumber_case(codes, offset, table_, out);
    }
}

// 2**64 over the golden ratio
#define GOLDEN UINT64_C(0x9e3779b97f4a7c15)

#define UINT32 INT64_C(0xffffffff)

// 32 bits. `most` is 8, 16 or 32 for a width above half of that, and else the width. A constant
// there unrolls the loops. The last words of a key may overlap those before.
INLINE int64_t hash(uint8_t *key, int64_t width, int64_t most, uint64_t seed) {
    uint64_t state = seed * GOLDEN;
    if (most == 8) {
        return lanes_signed(folded_product(word_at(key, 0) ^ state, GOLDEN)) & UINT32;
    }
    for (int64_t at = 0; at < most - 16; at += 16) {
        state = folded_product(word_at(key, at) ^ seed, word_at(key, at + 8) ^ state);
    }
    uint64_t first = word_at(key, most > 16 ? width - 16 : 0);
    return lanes_signed(folded_product(first ^ seed, word_at(key, width - 8) ^ state)) & UINT32;
}

INLINE uint64_t differ(uint8_t *a, uint8_t *b, int64_t first, int64_t second) {
    return (word_at(a, first) ^ word_at(b, first)) | (word_at(a, second) ^ word_at(b, second));
}

INLINE bool hashing_equal(uint8_t *a, uint8_t *b, int64_t width, int64_t most) {
    for (int64_t at = 0; at < most - 16; at += 16) {
        if (differ(a, b, at, at + 8) != 0) {
            return false;
        }
    }
    return !(differ(a, b, most > 16 ? width - 16 : 0, width - 8) != 0);
}

// A key lies in the first free slot from `hash & last` on. The slot holds the other bits of
// the hash, and in place of those the code plus 1.
typedef struct {
    uint8_t *known;
    int64_t room;
    int64_t *used;
    int32_t *slots;
    int64_t last;
    uint64_t seed;
} Table;

INLINE Table table(ff_array known, ff_array used, ff_array slots, int64_t seed) {
    uint64_t mixed = (uint64_t)seed * GOLDEN + GOLDEN;
    return (Table){(uint8_t *)row(known, 0), known.shape[0], (int64_t *)row(used, 0), (int32_t
            *)row(slots, 0), slots.shape[0] - 1, mixed};
}

// The code of a key, which is added if it is new; -1 if it finds no room.
INLINE int64_t code(uint8_t *key, int64_t width, int64_t most, Table table_) {
    uint8_t *known = table_.known;
    int64_t room = table_.room;
    int64_t *used = table_.used;
    int32_t *slots = table_.slots;
    int64_t last = table_.last;
    uint64_t seed = table_.seed;
    int64_t hashed = hash(key, width, most, seed);
    int64_t slot = hashed & last;
    while ((int64_t)slots[slot] != 0) {
        int64_t held = (int64_t)slots[slot] & UINT32;
        int64_t code_ = (held & last) - 1;
        if ((held ^ hashed) <= last && hashing_equal(key, known + code_ * width, width, most)) {
            return code_;
        }
        slot = (slot + 1) & last;
    }
    int64_t code_ = used[0];
    if (code_ == room) {
        return -1;
    }
    copy_bytes(known + code_ * width, key, width);
    used[0] = code_ + 1;
    slots[slot] = (hashed & ~last) | (code_ + 1);
    return code_;
}

// The likely codes of keys in a large table, without a jump, so that cache misses overlap.
INLINE void guess(uint8_t *keys, int64_t stride, int64_t count, int64_t width, int64_t most, Table
        table_, int32_t *out) {
    uint8_t *known = table_.known;
    int64_t *used = table_.used;
    int32_t *slots = table_.slots;
    int64_t last = table_.last;
    uint64_t seed = table_.seed;
    int64_t highest = (used[0] - 1) & UINT32;
    for (int64_t i = 0; i < count; i++) {
        int64_t t1_ = hash(keys + i * stride, width, most, seed);
        out[i] = t1_;
        int64_t hashed = t1_;
        prefetch(slots, hashed & last);
    }
    for (int64_t i = 0; i < count; i++) {
        int64_t hashed = (int64_t)out[i];
        int64_t tag = (int64_t)out[i] & ~last;
        int64_t first = (((int64_t)slots[hashed & last] ^ tag) - 1) & UINT32;
        int64_t second = (((int64_t)slots[(hashed + 1) & last] ^ tag) - 1) & UINT32;
        int64_t t2_ = min_int(min_int(first, second), highest);
        out[i] = t2_;
        int64_t code_ = t2_;
        prefetch(known, code_ * width);
    }
}

// keys that are prepared and looked up at a time
#define HASHING_BLOCK 128

// keys of a table in which they seldom collide or miss the cache
#define CACHED 4096

// Up to _BLOCK keys, and the address and stride of the rows that they were made from.
typedef struct {
    uint8_t *keys;
    int64_t stride;
    int64_t length;
    int32_t *codes;
    int64_t source;
    int64_t step;
} Keys;

// Number up to _BLOCK keys. Meanwhile fetch the source of later keys.
INLINE int64_t number_block(Keys block, int64_t width, int64_t most, Table table_) {
    uint8_t *keys = block.keys;
    int64_t stride = block.stride;
    int64_t count = block.length;
    int32_t *codes = block.codes;
    int64_t source = block.source;
    int64_t step = block.step;
    uint8_t *known = table_.known;
    int64_t *used = table_.used;
    int32_t *slots = table_.slots;
    int64_t last = table_.last;
    uint64_t seed = table_.seed;
    uint8_t *ahead = bytes_at(source + 2 * HASHING_BLOCK * step);
    bool large = used[0] > CACHED;
    int64_t i = 0;
    if (large) {
        guess(keys, stride, count, width, most, table_, codes);
    }
    while (i < count) {
        while (large && i < count) {
            prefetch(ahead, i * step);
            if (!hashing_equal(keys + i * stride, known + (int64_t)codes[i] * width, width, most)) {
                break;
            }
            i += 1;
        }
        while (!large && i < count) {
            prefetch(ahead, i * step);
            uint8_t *key = keys + i * stride;
            int64_t code_ = ((int64_t)slots[hash(key, width, most, seed) & last] & last) - 1;
            if (code_ < 0 || !hashing_equal(key, known + code_ * width, width, most)) {
                break;
            }
            codes[i] = code_;
            i += 1;
        }
        if (i < count) {
            codes[i] = code(keys + i * stride, width, most, table_);
            if ((int64_t)codes[i] < 0) {
                return i;
            }
            i += 1;
        }
    }
    return count;
}

CALLED int64_t number_rows(Keys block, int64_t width, Table table_) {
    if (width == 8) {
        return number_block(block, 8, 8, table_);
    }
    if (width <= 16) {
        return number_block(block, width, 16, table_);
    }
    if (width <= 32) {
        return number_block(block, width, 32, table_);
    }
    return number_block(block, width, width, table_);
}

#define KEY_BYTES 8192

// Number keys in the order of their first appearance, through a hash table.
//
// codes[i] becomes the row of `known` that equals keys[i]; a new key is appended to `known`.
// Returns how many keys were numbered: all, or those before the first that found no room.
// A table serves any number of calls with one seed, and the codes do not depend on the seed.
//
// keys: (n, width), width >= 8, at any alignment. Or (n, 4 width), contiguous and with a width of
//     WIDEST_KEY at most: the bytes of uint32 letters, each of which gives a byte of the key. The
//     kernel then also stops at, or somewhat before, the first row with a letter above 0xFF.
// known: (room, width) uint8, contiguous, room >= 1.
// used: (1,) int64, how many rows of `known` are filled; 0 for a new table.
// slots: (2**k,) int32, room < 2**k <= 2**32; zeros for a new table.
// codes: (at least n,) int32.
static int64_t number_keys(ff_array keys, ff_array known, ff_array used, ff_array slots, int64_t
        seed, ff_array codes) {
    _Alignas(8 * LANES) uint8_t stack1_[KEY_BYTES];
    Table table_ = table(known, used, slots, seed);
    int64_t done = 0;
    int64_t step = keys.strides[0];
    int64_t width = known.shape[1];
    uint8_t *narrowed = stack1_;
    for (int64_t first = 0; first < keys.shape[0]; first += HASHING_BLOCK) {
        int64_t count = min_int(HASHING_BLOCK, keys.shape[0] - first);
        uint8_t *source = (uint8_t *)row(keys, first);
        uint8_t *start = source;
        int64_t stride = step;
        if (keys.shape[1] > width) {
            start = narrowed;
            stride = width;
            uint32_t *letters = as_words(source);
            int64_t bits = 0;
            for (int64_t k = 0; k < count * width; k++) {
                bits |= (int64_t)letters[k];
                narrowed[k] = (int64_t)letters[k];
            }
            if (bits > 255) {
                break;
            }
        }
        Keys block = (Keys){start, stride, count, (int32_t *)row(codes, first), address(source),
                step};
        done += number_rows(block, width, table_);
        if (done < first + count) {
            break;
        }
    }
    return done;
}

// Up to _BLOCK of Arrow's records, and the place for their keys.
typedef struct {
    Pointer records;
    int64_t length;
    int64_t *buffers;
    uint8_t *filler;
    uint8_t *last;
    uint8_t *keys;
} Texts;

// Copy rows of text to keys filled up with 0xFF, until one is too long; returns how many.
INLINE int64_t pad_block(Texts block, bool views, uint8_t *nulls, int64_t width) {
    Pointer records = block.records;
    int64_t count = block.length;
    int64_t *buffers = block.buffers;
    uint8_t *filler = block.filler;
    uint8_t *last = block.last;
    uint8_t *keys = block.keys;
    int64_t own = buffers[0];
    int64_t own_size = buffers[1];
    for (int64_t i = 0; i < count; i++) {
        Pointer record = advance_mixed(records, views ? 4 * i : i);
        int64_t start = views ? integer_at(record, 3) : integer_at(record, 0);
        int64_t length = views ? integer_at(record, 0) : integer_at(record, 1) - start;
        // its record may hold anything
        if (address(nulls) != 0 && (int64_t)nulls[i] != 0) {
            length = 0;
        }
        if (length > width) {
            return i;
        }
        int64_t place = own + start;
        int64_t room = own_size - start;
        // without a jump, as lengths vary
        if (views) {
            int64_t outside = -((int64_t)(length > 12));
            int64_t inside = address_mixed(record) + 4 - own;
            int64_t *buffer = buffers + 2 * ((integer_at(record, 2) + 1) & outside);
            start = inside ^ ((inside ^ start) & outside);
            place = buffer[0] + start;
            room = buffer[1] - start;
        }
        uint8_t *text = bytes_at(place);
        prefetch(text, 4096);
        // whole words would pass the end
        if (room < width) {
            copy_bytes(last, text, length);
            text = last;
        }
        // a known end: unrolled, and quick to compile
        UNROLLED for (int64_t at = 0; at < FF_WIDEST_KEY; at += 8) {
            if (at >= width) {
                break;
            }
            set_word(keys, i * width + at, word_at(text, at) | word_at(filler, at - length));
        }
    }
    return count;
}

INLINE int64_t hashing_pad_rows_case(Texts block, bool views, uint8_t *nulls, int64_t width) {
    if (width == 8) {
        return pad_block(block, views, nulls, 8);
    }
    if (width == 16) {
        return pad_block(block, views, nulls, 16);
    }
    return pad_block(block, views, nulls, width);
}

// The same, compiled once for each of these cases.
static int64_t hashing_pad_rows(Texts block, bool views, uint8_t *nulls, int64_t width) {
    if (block.records.itemsize == 8 && views == false) {
        block.records.itemsize = 8;
        views = false;
        return hashing_pad_rows_case(block, views, nulls, width);
    } else if (block.records.itemsize == 8 && views == true) {
        block.records.itemsize = 8;
        views = true;
        return hashing_pad_rows_case(block, views, nulls, width);
    } else if (block.records.itemsize == 4 && views == false) {
        block.records.itemsize = 4;
        views = false;
        return hashing_pad_rows_case(block, views, nulls, width);
    } else {
        block.records.itemsize = 4;
        views = true;
        return hashing_pad_rows_case(block, views, nulls, width);
    }
}

#define FILLER_BYTES 128

// As number_keys, for text in one of Arrow's layouts. A key is a text filled up with 0xFF.
//
// Also stops at the first text that is longer than the keys. A null counts as an empty text.
//
// records: contiguous; (n + 1, 1) int32 or int64, offsets into the first buffer; or (n, 4)
//     int32, views: a length, then up to 12 bytes, or else a prefix, a buffer and an offset.
// buffers: (at least 1, 2) int64, contiguous, the address and size of each buffer of text.
//     Before those of views comes the buffer in which the views themselves lie.
// nulls: (n,) uint8, contiguous, not 0 for a null.
// known: (room, width) uint8, width a multiple of 8 up to WIDEST_KEY.
// codes: (n,) int32.
static int64_t number_text(ff_array records, ff_array buffers, ff_array nulls, ff_array known,
        ff_array used, ff_array slots, int64_t seed, ff_array codes) {
    _Alignas(8 * LANES) uint8_t stack1_[KEY_BYTES];
    _Alignas(8 * LANES) uint8_t stack2_[FF_WIDEST_KEY];
    _Alignas(8 * LANES) uint8_t stack3_[FILLER_BYTES];
    Table table_ = table(known, used, slots, seed);
    int64_t done = 0;
    int64_t width = known.shape[1];
    uint8_t *keys = stack1_;
    uint8_t *last = stack2_;
    uint8_t *filler = stack3_ + FF_WIDEST_KEY;
    for (int64_t at = 0; at < FF_WIDEST_KEY; at += 8) {
        set_word(filler, at - FF_WIDEST_KEY, (uint64_t)0);
        set_word(filler, at, ~((uint64_t)0));
        set_word(last, at, (uint64_t)0);
    }
    int64_t size = records.itemsize * records.shape[1];
    for (int64_t first = 0; first < codes.shape[0]; first += HASHING_BLOCK) {
        int64_t whole = min_int(HASHING_BLOCK, codes.shape[0] - first);
        Pointer source = row_mixed(records, first);
        uint8_t *gaps = !is_given(nulls) ? bytes_at(0) : (uint8_t *)row(either(nulls, known), 0) +
                first;
        Texts text = (Texts){source, whole, (int64_t *)row(buffers, 0), filler, last, keys};
        int64_t count = hashing_pad_rows(text, records.itemsize == 4 && size == 16, gaps, width);
        Keys block = (Keys){keys, width, count, (int32_t *)row(codes, first), address_mixed(source),
                size};
        done += number_rows(block, width, table_);
        if (done < first + whole) {
            break;
        }
    }
    return done;
}
