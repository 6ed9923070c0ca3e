// The sort's routines for any processor: a vector is one word, and the network is made of conditional moves.
#include "runtime/sort/routines.h"

#define ROUTINE static
#define INLINE static inline __attribute__((always_inline))

typedef Word Vector;
enum { BEST_VECTORS = 8 };

INLINE Vector load_vector(const Word *from, int64_t count) {
    return count > 0 ? *from : (Word)-1;
}

INLINE void store_vector(Word *to, int64_t count, Vector vector) {
    if (count > 0)
        *to = vector;
}

INLINE Vector lesser(Vector a, Vector b) {
    return a < b ? a : b;
}

INLINE Vector greater(Vector a, Vector b) {
    return a < b ? b : a;
}

INLINE Vector swap_lanes(Vector vector, int flip) {
    (void)flip;
    return vector;
}

INLINE Vector order_lanes(Vector a, Vector b, int upper) {
    (void)upper;
    return lesser(a, b);
}

INLINE Vector zip_lanes(Vector a, Vector b, bool high) {
    return high ? b : a;
}

INLINE Vector broadcast(Word word) {
    return word;
}

INLINE unsigned lanes_less(Vector a, Vector b) {
    return a < b;
}

INLINE void store_lanes(Word *to, unsigned lanes, Vector vector) {
    (void)lanes;
    *to = vector;
}

#include "runtime/sort/instance.h"
