/* The hash behind NumPy's SeedSequence, which is O'Neill's seed_seq_fe with a pool of four words. */

INLINE uint32_t seed_hash(uint32_t word, uint32_t *constant, uint32_t factor) {
    word ^= *constant;
    word *= *constant *= factor;
    return word ^ word >> 16;
}

static void mix_seed(int64_t count, const ff_array *state) {
    uint32_t *words = state->data, pool[4], constant = 0x43B0D7E5;
    for (int k = 0; k < 4; k++) pool[k] = seed_hash(words[k], &constant, 0x931E8875);
    for (int64_t from = 0; from < 2 * count; from++)
        for (int to = 0; to < 4; to++) {
            if (to == from) continue;
            uint32_t hashed = seed_hash(from < 4 ? pool[from] : words[from], &constant, 0x931E8875);
            uint32_t mixed = 0xCA01F9DD * pool[to] - 0x4973F715 * hashed;
            pool[to] = mixed ^ mixed >> 16;
        }
    constant = 0x8B51F9DD;
    for (ptrdiff_t k = 0; k < 2 * state->shape[0]; k++) words[k] = seed_hash(pool[k % 4], &constant, 0x58F38DED);
}
