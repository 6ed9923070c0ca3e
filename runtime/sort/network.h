// A bitonic sorting network on up to 16 vectors, unrolled so that they stay in registers. Part of instance.h.
//
// Every comparison moves the greater word up. So vectors that would hold only padding never change, and are left out.

#define UNROLLED _Pragma("GCC unroll 16")

enum { LANES = sizeof(Vector) / sizeof(Word), MAX_VECTORS = 16, MAX_LEVELS = 4 };

// Orders each pair of lanes whose numbers differ by `flip`, of which `upper` is the top bit.
INLINE void compare_lanes(Vector *vectors, int count, int flip, int upper) {
    UNROLLED for (int i = 0; i < count; i++) vectors[i] = order_lanes(vectors[i], swap_lanes(vectors[i], flip), upper);
}

// Sorts bitonic runs of `run` lanes.
INLINE void merge_lanes(Vector *vectors, int count, int run) {
    UNROLLED for (int level = MAX_LEVELS - 1; level >= 0; level--) if (1 << level < run)
        compare_lanes(vectors, count, 1 << level, 1 << level);
}

INLINE void sort_lanes(Vector *vectors, int count) {
    UNROLLED for (int level = 0; level < MAX_LEVELS; level++) if (1 << level < LANES) {
        compare_lanes(vectors, count, (2 << level) - 1, 1 << level);
        merge_lanes(vectors, count, 1 << level);
    }
}

// Orders each pair of vectors whose numbers differ by `flip`. A mirrored pair's upper vector stays reversed, which
// does no harm: the later steps treat all lanes alike until merge_lanes(), and it is bitonic either way round.
INLINE void compare_vectors(Vector *vectors, int count, int flip, bool mirrored) {
    UNROLLED for (int i = 0; i < count; i++) if (i < (i ^ flip) && (i ^ flip) < count) {
        Vector low = vectors[i], high = mirrored ? swap_lanes(vectors[i ^ flip], LANES - 1) : vectors[i ^ flip];
        vectors[i] = lesser(low, high);
        vectors[i ^ flip] = greater(low, high);
    }
}

// Merges sorted runs of 2 to the `level` vectors in pairs.
INLINE void merge_vectors(Vector *vectors, int count, int level) {
    compare_vectors(vectors, count, (2 << level) - 1, true);
    UNROLLED for (int lower = MAX_LEVELS - 1; lower >= 0; lower--) if (lower < level)
        compare_vectors(vectors, count, 1 << lower, false);
    merge_lanes(vectors, count, LANES);
}

// The first `whole` of the `count` vectors are known to be full.
INLINE void sort_vectors(const Word *from, int64_t words, Word *to, int whole, int count) {
    Vector vectors[MAX_VECTORS];
    UNROLLED for (int i = 0; i < count; i++) vectors[i] =
        load_vector(from + i * LANES, i < whole ? LANES : words - i * LANES);
    sort_lanes(vectors, count);
    UNROLLED for (int level = 0; level < MAX_LEVELS; level++) if (1 << level < count)
        merge_vectors(vectors, count, level);
    UNROLLED for (int i = 0; i < count; i++)
        store_vector(to + i * LANES, i < whole ? LANES : words - i * LANES, vectors[i]);
}

// Few sizes, so that the code fits the instruction cache and the branch is often guessed.
ROUTINE void sort_few(const void *from, int64_t count, void *to) {
    if (count <= LANES)
        sort_vectors(from, count, to, 0, 1);
    else if (count <= 2 * LANES)
        sort_vectors(from, count, to, 1, 2);
    else if (count <= 3 * LANES)
        sort_vectors(from, count, to, 2, 3);
    else if (count <= 5 * LANES)
        sort_vectors(from, count, to, 3, 5);
    else if (count <= 8 * LANES)
        sort_vectors(from, count, to, 5, 8);
    else if (count <= 10 * LANES)
        sort_vectors(from, count, to, 8, 10);
    else
        sort_vectors(from, count, to, 10, MAX_VECTORS);
}
