/* Primitives on memory; fastfit/kernels/simd/memory.py explains each. */

/* ---- Pointers of one dtype ---- */

#define address(place) ((int64_t)(uintptr_t)(place))
#define as_floats(place) ((double *)(void *)(place))
#define as_words(place) ((uint32_t *)(void *)(place))
#define word_at(place, index) read_word((place) + (index))
#define set_word(place, index, word) memcpy((place) + (index), &(uint64_t){word}, 8)
#define copy_bytes(target, source, count) memcpy(target, source, (size_t)(count))
#define prefetch(place, index) fetch_line(place, index, sizeof *(place))

INLINE uint8_t *bytes_at(int64_t number) { return (uint8_t *)(uintptr_t)number; }
INLINE void *moved(void *place, int64_t offset) { return (char *)place + offset; }

INLINE uint64_t read_word(const void *from) {
    uint64_t word;
    memcpy(&word, from, sizeof word);
    return word;
}

/* The line need not exist, so its address is found in integers that may wrap around. */
INLINE void fetch_line(const void *place, uintptr_t index, uintptr_t itemsize) {
#ifdef FF_VECTORS
    __builtin_prefetch((const void *)((uintptr_t)place + index * itemsize));
#else
    (void)place, (void)index, (void)itemsize;
#endif
}

/* The body of load_lanes, for values of some type. */
#define LOAD_LANES(type, start)                                                             \
    Vec value = splat(0);                                                                   \
    EACH_LANE LANE(value, lane) =                                                           \
        (double)*(type *)moved(start, (lane ? min_int(lane, count - 1) : 0) * step);        \
    return value

INLINE Vec load_lanes(double *place, int64_t step, int64_t count) { LOAD_LANES(double, place); }

INLINE void store_lanes(double *place, int64_t step, Vec value, int64_t count) {
    EACH_LANE *(double *)moved(place, min_int(lane, count - 1) * step) = LANE(value, lane);
}

/* ---- Pointers that carry their dtype. In a specialised function, all tests of it fold away. ---- */

typedef struct {
    void *data;
    int64_t itemsize;
    int kind;
} Pointer;

#define MIXED(place, kind) ((Pointer){place, sizeof *(place), kind})

INLINE int64_t address_mixed(Pointer place) { return address(place.data); }
INLINE double *as_floats_mixed(Pointer place) { return place.data; }
INLINE Pointer as_reals_mixed(Pointer place) { return place; }
INLINE bool holds_integers_mixed(Pointer place) { return place.kind != FF_REAL; }

INLINE Pointer moved_mixed(Pointer place, int64_t offset) {
    return (Pointer){moved(place.data, offset), place.itemsize, place.kind};
}

INLINE Pointer advance_mixed(Pointer place, int64_t index) {
    return moved_mixed(place, index * place.itemsize);
}

INLINE void prefetch_mixed(Pointer place, int64_t index) {
    fetch_line(place.data, (uintptr_t)index, (uintptr_t)place.itemsize);
}

INLINE double real_at(Pointer place, int64_t index) {
    return place.itemsize == 4 ? ((float *)place.data)[index] : ((double *)place.data)[index];
}

INLINE int64_t integer_at(Pointer place, int64_t index) {
    return place.itemsize == 4 ? ((int32_t *)place.data)[index] : ((int64_t *)place.data)[index];
}

INLINE double number_at(Pointer place, int64_t index) {
    return place.kind == FF_REAL ? real_at(place, index) : (double)integer_at(place, index);
}

INLINE void set_integer(Pointer place, int64_t index, int64_t value) {
    if (place.itemsize == 4)
        ((int32_t *)place.data)[index] = (int32_t)value;
    else
        ((int64_t *)place.data)[index] = value;
}

INLINE Vec load_real(Pointer place, int64_t index) {
    return place.itemsize == 4 ? load_floats((float *)place.data + index) : load(place.data, index);
}

INLINE Vec load_first_real(Pointer place, int64_t index, int64_t count) {
    return place.itemsize == 4 ? load_floats_first((float *)place.data + index, count)
                               : load_first(place.data, index, count);
}

INLINE Vec load_number(Pointer place, int64_t index) {
    if (place.kind == FF_REAL) return load_real(place, index);
    Vec value = splat(0);
    EACH_LANE LANE(value, lane) = (double)integer_at(place, index + lane);
    return value;
}

INLINE Vec load_lanes_real(Pointer place, int64_t step, int64_t count) {
    if (place.itemsize == 8) return load_lanes(place.data, step, count);
    LOAD_LANES(float, place.data);
}

INLINE Vec load_lanes_number(Pointer place, int64_t step, int64_t count) {
    if (place.kind == FF_REAL) return load_lanes_real(place, step, count);
    if (place.itemsize == 8) { LOAD_LANES(int64_t, place.data); }
    LOAD_LANES(int32_t, place.data);
}

/* ---- Arrays. They go by value, so that no store can change them. None has the item size 0. ---- */

#define ABSENT ((ff_array){0})
#define AT1(type, array, i) (*(type *)row(array, i))
#define AT2(type, array, i, j) AT1(type, subarray(array, i), j)
#define AT3(type, array, i, j, k) AT2(type, subarray(array, i), j, k)

INLINE bool is_given(ff_array array) { return array.itemsize != 0; }
INLINE ff_array optional(const ff_array *array) { return array ? *array : ABSENT; }
INLINE ff_array either(ff_array array, ff_array other) { return is_given(array) ? array : other; }
INLINE ff_array if_given(ff_array array, ff_array other) { return is_given(array) ? other : ABSENT; }

#define row(array, index) moved((array).data, (index) * (array).strides[0])
#define row_mixed(array, index) ((Pointer){row(array, index), (array).itemsize, (array).kind})

INLINE ff_array subarray(ff_array a, int64_t index) {
    return (ff_array){row(a, index), a.itemsize, {a.shape[1], a.shape[2], a.shape[3]},
                      {a.strides[1], a.strides[2], a.strides[3]}, a.kind};
}

INLINE ff_array view(Pointer place, const int64_t shape[4], const int64_t steps[4]) {
    ff_array array = {.data = place.data, .itemsize = place.itemsize, .kind = place.kind};
    UNROLLED for (int axis = 0; axis < 4; axis++)
        array.shape[axis] = shape[axis], array.strides[axis] = steps[axis] * place.itemsize;
    return array;
}
