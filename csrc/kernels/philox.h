/* Philox4x32-10, one counter per lane.
 * Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011). */

#if LANES == 1
typedef uint64_t bitvec;
#else
typedef uint64_t bitvec __attribute__((vector_size(8 * LANES)));
#endif

#ifdef FF_VECTORS
#define ALL_ROUNDS _Pragma("GCC unroll 10")
#else
#define ALL_ROUNDS
#endif

#define LOW_WORD UINT64_C(0xFFFFFFFF)
enum { PHILOX_BATCH = 256 }; /* counters per refill of a buffer */

INLINE bitvec splat_bits(uint64_t value) { return value + (bitvec){0}; }

INLINE bitvec load_bits(const void *from) {
    bitvec value;
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE void store_bits(void *to, bitvec value) { memcpy(to, &value, sizeof value); }

INLINE bitvec bits_of(vec value) { return load_bits(&value); }

INLINE vec from_bits(bitvec bits) {
    vec value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* first, first + 1, ... */
INLINE bitvec counting_from(uint64_t first) {
    static const uint64_t numbers[8] = {0, 1, 2, 3, 4, 5, 6, 7};
    return load_bits(numbers) + first;
}

/* The products of the low 32 bits of each lane. */
INLINE bitvec widening_product(bitvec a, bitvec b) {
#if LANES == 8
    return (bitvec)_mm512_mul_epu32((__m512i)a, (__m512i)b);
#elif LANES == 4
    return (bitvec)_mm256_mul_epu32((__m256i)a, (__m256i)b);
#elif LANES == 2 && defined(FF_X86)
    return (bitvec)_mm_mul_epu32((__m128i)a, (__m128i)b);
#elif LANES == 2 && defined(FF_NEON)
    return (bitvec)vmull_u32(vmovn_u64((uint64x2_t)a), vmovn_u64((uint64x2_t)b));
#else
    return (a & LOW_WORD) * (b & LOW_WORD);
#endif
}

/* The four words of a counter. The high half of a lane holds leftovers, which no product reads. */
typedef struct {
    bitvec a, b, c, d;
} philox_counter;

INLINE philox_counter philox_start(bitvec position, uint64_t stream, bitvec repeat) {
    return (philox_counter){position, splat_bits(stream), repeat, repeat >> 32};
}

INLINE philox_counter philox_round(philox_counter old, uint64_t key, uint64_t turn) {
    bitvec from_a = widening_product(old.a, splat_bits(0xD2511F53));
    bitvec from_c = widening_product(old.c, splat_bits(0xCD9E8D57));
    return (philox_counter){(from_c >> 32) ^ (old.b ^ (key + turn * 0x9E3779B9)), from_c,
                            (from_a >> 32) ^ (old.d ^ ((key >> 32) + turn * 0xBB67AE85)), from_a};
}

INLINE void philox_store(uint32_t *front, uint32_t *back, ptrdiff_t k, philox_counter done) {
    store_bits(front + 2 * LANES * k, (done.a & LOW_WORD) | (done.b << 32));
    store_bits(back + 2 * LANES * k, (done.c & LOW_WORD) | (done.d << 32));
}

/* Encrypt `count` vectors of counters (position, stream, repeat), the position advancing by
 * `step`. Words 0 and 1 of each go to `front`, words 2 and 3 to `back`, as 64 bits a lane. */
INLINE void philox_fill(uint32_t *front, uint32_t *back, ptrdiff_t count, uint64_t key,
                        bitvec position, uint64_t step, uint64_t stream, bitvec repeat) {
    ptrdiff_t k = 0;
    for (; k + 4 <= count; k += 4) { /* a round waits for the one before, so four take turns */
        philox_counter four[4];
        for (int i = 0; i < 4; i++, position += step) four[i] = philox_start(position, stream, repeat);
        ALL_ROUNDS for (uint64_t turn = 0; turn < 10; turn++)
            for (int i = 0; i < 4; i++) four[i] = philox_round(four[i], key, turn);
        for (int i = 0; i < 4; i++) philox_store(front, back, k + i, four[i]);
    }
    for (; k < count; k++, position += step) {
        philox_counter one = philox_start(position, stream, repeat);
        ALL_ROUNDS for (uint64_t turn = 0; turn < 10; turn++) one = philox_round(one, key, turn);
        philox_store(front, back, k, one);
    }
}

/* Words come in multiples of 32, so that every vector width draws the same. */
INLINE ptrdiff_t words_for(ptrdiff_t wanted) { return (wanted + 31) / 32 * 32; }

/* At least `wanted` words. Returns the counters used up. */
INLINE ptrdiff_t philox_words(uint32_t *words, ptrdiff_t wanted, uint64_t key, uint64_t position,
                              uint64_t stream, uint64_t repeat) {
    ptrdiff_t counters = words_for(wanted) / 4;
    philox_fill(words, words + 2 * counters, counters / LANES, key, counting_from(position), LANES,
                stream, splat_bits(repeat));
    return counters;
}

static void philox(int64_t key, int64_t position, int64_t stream, int64_t repeat, const ff_array *out) {
    philox_words(out->data, out->shape[0], key, position, stream, repeat);
}
