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

INLINE void philox_store(uint32_t *front, uint32_t *back, ptrdiff_t at, philox_counter done) {
    store_bits(front + at, (done.a & LOW_WORD) | (done.b << 32));
    store_bits(back + at, (done.c & LOW_WORD) | (done.d << 32));
}

/* Encrypt `count` vectors of counters (position, stream, repeat), whose position advances by `step`
 * and whose repeat by `hop`. Words 0 and 1 go to `front` and words 2 and 3 to `back`, as 64 bits a
 * lane, one vector every `stride` words. */
INLINE void philox_walk(uint32_t *front, uint32_t *back, ptrdiff_t stride, ptrdiff_t count, uint64_t key,
                        bitvec position, uint64_t step, uint64_t stream, bitvec repeat, uint64_t hop) {
    ptrdiff_t k = 0;
    for (; k + 4 <= count; k += 4) { /* a round waits for the one before, so four take turns */
        philox_counter four[4];
        for (int i = 0; i < 4; i++, position += step, repeat += hop) four[i] = philox_start(position, stream, repeat);
        ALL_ROUNDS for (uint64_t turn = 0; turn < 10; turn++)
            for (int i = 0; i < 4; i++) four[i] = philox_round(four[i], key, turn);
        for (int i = 0; i < 4; i++) philox_store(front, back, (k + i) * stride, four[i]);
    }
    for (; k < count; k++, position += step, repeat += hop) {
        philox_counter one = philox_start(position, stream, repeat);
        ALL_ROUNDS for (uint64_t turn = 0; turn < 10; turn++) one = philox_round(one, key, turn);
        philox_store(front, back, k * stride, one);
    }
}

/* Vectors side by side, all of the same repeats. */
INLINE void philox_fill(uint32_t *front, uint32_t *back, ptrdiff_t count, uint64_t key,
                        bitvec position, uint64_t step, uint64_t stream, bitvec repeat) {
    philox_walk(front, back, 2 * LANES, count, key, position, step, stream, repeat, 0);
}

/* Words come in multiples of 32, so that every vector width draws the same. */
INLINE ptrdiff_t words_for(ptrdiff_t wanted) { return (wanted + 31) / 32 * 32; }

/* At least `wanted` words. */
static void philox_words(uint32_t *words, ptrdiff_t wanted, uint64_t key, uint64_t position,
                         uint64_t stream, uint64_t repeat) {
    ptrdiff_t counters = words_for(wanted) / 4;
    philox_fill(words, words + 2 * counters, counters / LANES, key, counting_from(position), LANES,
                stream, splat_bits(repeat));
}

/* The first words of several repeats, one after the other, where each wants too few to keep the
 * generator busy. Returns of how many repeats: 1, or a multiple of 4. */
static ptrdiff_t philox_openings(uint32_t *words, ptrdiff_t wanted, uint64_t key, uint64_t stream,
                                 uint64_t repeat) {
    ptrdiff_t each = words_for(wanted), repeats = wanted ? PHILOX_BATCH / each * 4 : 0;
    if (!repeats) return philox_words(words, wanted, key, 0, stream, repeat), 1;
    for (ptrdiff_t at = 0; at < each / 4; at += LANES)
        philox_walk(words + 2 * at, words + 2 * at + each / 2, each, repeats, key, counting_from(at), 0,
                    stream, splat_bits(repeat), 1);
    return repeats;
}

static void philox(int64_t key, int64_t position, int64_t stream, int64_t repeat, const ff_array *out) {
    philox_words(out->data, out->shape[0], key, position, stream, repeat);
}
