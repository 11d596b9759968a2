// Generated from fastfit/kernels/random/generator.py by csrc/translate.py. Do not edit.
// Philox4x32-10, one counter per lane.
//
// Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
//
// Randomness is a pure function of a 64-bit `key` (passed as a signed integer) and the counter
// (position, stream, low and high word of the repeat). Every vector width draws the same.

// Four words. The high half of a lane holds leftovers, which no product reads.
typedef struct {
    Bits a;
    Bits b;
    Bits c;
    Bits d;
} Counter;

INLINE Counter generator_round(Counter counter_, int64_t key, int64_t turn) {
    Bits a = counter_.a;
    Bits b = counter_.b;
    Bits c = counter_.c;
    Bits d = counter_.d;
    Bits from_a = widening_product(a, splat_bits(INT64_C(0xd2511f53)));
    Bits from_c = widening_product(c, splat_bits(INT64_C(0xcd9e8d57)));
    a = (from_c >> (uint64_t)32) ^ (b ^ (splat_bits(key) + (uint64_t)(turn * INT64_C(0x9e3779b9))));
    c = (from_a >> (uint64_t)32) ^ (d ^ (splat_bits(key >> 32) + (uint64_t)(turn *
            INT64_C(0xbb67ae85))));
    return (Counter){a, from_c, c, from_a};
}

typedef struct {
    Counter _0;
    Counter _1;
    Counter _2;
    Counter _3;
} Tuple_Counter_x4;

// A round waits for the one before, so four vectors take turns.
INLINE Tuple_Counter_x4 each(Tuple_Counter_x4 four, int64_t key, int64_t turn) {
    Counter a = four._0;
    Counter b = four._1;
    Counter c = four._2;
    Counter d = four._3;
    return (Tuple_Counter_x4){generator_round(a, key, turn), generator_round(b, key, turn),
            generator_round(c, key, turn), generator_round(d, key, turn)};
}

// Spelt out, as LLVM would not unroll the loop for AVX2.
INLINE Tuple_Counter_x4 five_rounds(Tuple_Counter_x4 four, int64_t key, int64_t turn) {
    four = each(each(four, key, turn), key, turn + 1);
    return each(each(each(four, key, turn + 2), key, turn + 3), key, turn + 4);
}

#define LOW_WORD INT64_C(0xffffffff)

INLINE void store_words(double *front, double *back, int64_t at, Counter counter_) {
    Bits a = counter_.a;
    Bits b = counter_.b;
    Bits c = counter_.c;
    Bits d = counter_.d;
    store(front, at, from_bits((a & (uint64_t)LOW_WORD) | (b << (uint64_t)32)));
    store(back, at, from_bits((c & (uint64_t)LOW_WORD) | (d << (uint64_t)32)));
}

// From one vector of counters to the next, the position moves by `step` and the repeat by
// `hop`.
typedef struct {
    Bits position;
    int64_t step;
    int64_t stream;
    Bits repeat;
    int64_t hop;
} Walk;

INLINE Counter counter(Walk walk, int64_t k) {
    Bits position = walk.position;
    int64_t step = walk.step;
    int64_t stream = walk.stream;
    Bits repeat = walk.repeat;
    int64_t hop = walk.hop;
    repeat += (uint64_t)(k * hop);
    return (Counter){position + (uint64_t)(k * step), splat_bits(stream), repeat, repeat >>
            (uint64_t)32};
}

// Encrypt `count` vectors of counters (position, stream, repeat).
//
// Words 0 and 1 go to `front` and words 2 and 3 to `back`, as 64 bits a lane, one vector every
// `stride` doubles.
INLINE void encrypt(double *front, double *back, int64_t stride, int64_t count, int64_t key, Walk
        walk) {
    for (int64_t k = 0; k < count - 3; k += 4) {
        Tuple_Counter_x4 four = (Tuple_Counter_x4){counter(walk, k), counter(walk, k + 1),
                counter(walk, k + 2), counter(walk, k + 3)};
        four = five_rounds(five_rounds(four, key, 0), key, 5);
        UNROLLED for (int64_t way = 0; way < 4; way++) {
            store_words(front, back, (k + way) * stride, (Counter[]){four._0, four._1, four._2,
                    four._3}[way]);
        }
    }
    for (int64_t k = count - floor_modulo(count, 4); k < count; k++) {
        Counter one = counter(walk, k);
        UNROLLED for (int64_t turn = 0; turn < 10; turn++) {
            one = generator_round(one, key, turn);
        }
        store_words(front, back, k * stride, one);
    }
}

// Vectors side by side, all of the same repeats.
CALLED void philox_fill(double *front, double *back, int64_t count, int64_t key, Bits position,
        int64_t step, int64_t stream, Bits repeat) {
    encrypt(front, back, LANES, count, key, (Walk){position, step, stream, repeat, 0});
}

// Words come in multiples of 32, so that every vector width draws the same.
INLINE int64_t words_for(int64_t wanted) {
    return floor_divide(wanted + 31, 32) * 32;
}

// At least `wanted` words.
INLINE void philox_words(double *space, int64_t wanted, int64_t key, int64_t position, int64_t
        stream, int64_t repeat) {
    int64_t counters = floor_divide(words_for(wanted), 4);
    double *back = space + counters;
    Bits positions = counting_from(position);
    philox_fill(space, back, floor_divide(counters, LANES), key, positions, LANES, stream,
            splat_bits(repeat));
}

// counters per refill of a buffer
#define BATCH 256

// The first words of several repeats, one after the other, where each wants too few to keep
// the generator busy. Returns of how many repeats: 1, or a multiple of 4.
CALLED int64_t philox_openings(double *space, int64_t wanted, int64_t key, int64_t stream, int64_t
        repeat) {
    int64_t each_ = words_for(wanted);
    int64_t repeats = wanted != 0 ? floor_divide(BATCH, each_) * 4 : 0;
    if (!(repeats != 0)) {
        philox_words(space, wanted, key, 0, stream, repeat);
        return 1;
    }
    for (int64_t at = 0; at < floor_divide(each_, 4); at += LANES) {
        Walk walk = (Walk){counting_from(at), 0, stream, splat_bits(repeat), 1};
        encrypt(space + at, space + (at + floor_divide(each_, 4)), floor_divide(each_, 2), repeats,
                key, walk);
    }
    return repeats;
}

// their words, and the doubles that hold those
#define WORD_BATCH 1024

// their words, and the doubles that hold those
#define WORD_SPACE 512
