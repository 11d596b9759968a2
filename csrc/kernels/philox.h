/* Philox4x32-10, one counter per lane.
 * Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011). */

#if LANES == 1
typedef uint64_t bitvec;
#else
typedef uint64_t bitvec __attribute__((vector_size(8 * LANES)));
#endif

#define LOW_WORD UINT64_C(0xFFFFFFFF)
enum { PHILOX_BATCH = 256 }; /* counters per refill of a buffer */

INLINE bitvec splat_bits(uint64_t value) { return value + (bitvec){0}; }

INLINE bitvec load_bits(const void *from) {
    bitvec value;
    memcpy(&value, from, sizeof value);
    return value;
}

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

/* The low 32 bits of each lane, times a 32-bit factor. */
INLINE bitvec widening_product(bitvec a, uint32_t factor) {
#if LANES == 8
    return (bitvec)_mm512_mul_epu32((__m512i)a, (__m512i)splat_bits(factor));
#elif LANES == 4
    return (bitvec)_mm256_mul_epu32((__m256i)a, (__m256i)splat_bits(factor));
#elif LANES == 2 && defined(FF_X86)
    return (bitvec)_mm_mul_epu32((__m128i)a, (__m128i)splat_bits(factor));
#elif LANES == 2 && defined(FF_NEON)
    return (bitvec)vmull_n_u32(vmovn_u64((uint64x2_t)a), factor);
#else
    return (a & LOW_WORD) * factor;
#endif
}

/* Encrypt `count` vectors of counters (position, stream, repeat), the position advancing by
 * `step`. Words 0 and 1 of each go to `front`, words 2 and 3 to `back`, as 64 bits a lane. */
INLINE void philox_fill(uint32_t *front, uint32_t *back, ptrdiff_t count, uint64_t key,
                        bitvec position, uint64_t step, uint64_t stream, bitvec repeat) {
    for (ptrdiff_t k = 0; k < count; k++, position += step) {
        /* The high half of a lane holds leftovers, which no product reads. */
        bitvec a = position, b = splat_bits(stream), c = repeat, d = repeat >> 32;
        for (uint64_t turn = 0; turn < 10; turn++) {
            bitvec from_a = widening_product(a, 0xD2511F53), from_c = widening_product(c, 0xCD9E8D57);
            a = (from_c >> 32) ^ (b ^ (key + turn * 0x9E3779B9));
            c = (from_a >> 32) ^ (d ^ ((key >> 32) + turn * 0xBB67AE85));
            b = from_c, d = from_a;
        }
        a = (a & LOW_WORD) | (b << 32), c = (c & LOW_WORD) | (d << 32);
        memcpy(front + 2 * LANES * k, &a, sizeof a);
        memcpy(back + 2 * LANES * k, &c, sizeof c);
    }
}

/* At least `wanted` words, the same at every vector width. Returns the counters used up. */
INLINE ptrdiff_t philox_words(uint32_t *words, ptrdiff_t wanted, uint64_t key, uint64_t position,
                              uint64_t stream, uint64_t repeat) {
    ptrdiff_t counters = (wanted + 31) / 32 * 8;
    philox_fill(words, words + 2 * counters, counters / LANES, key, counting_from(position), LANES,
                stream, splat_bits(repeat));
    return counters;
}

static void philox(int64_t key, int64_t position, int64_t stream, int64_t repeat, const ff_array *out) {
    philox_words(out->data, out->shape[0], key, position, stream, repeat);
}
