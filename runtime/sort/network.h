// A bitonic sorting network on up to 16 vectors, unrolled so that they stay in registers. Part of instance.h.
//
// Every comparison moves the greater word up. So vectors that would hold only padding never change, and are left out.

enum { LANES = sizeof(Vector) / sizeof(Word), MAX_VECTORS = 16, MAX_LEVELS = 4 };

// Of what lanes_less() gives.
INLINE int count_bits(unsigned lanes) {
    return LANES == 1 ? (int)lanes : __builtin_popcount(lanes);
}

// Orders each pair of lanes whose numbers differ by `flip`, of which `upper` is the top bit.
INLINE void compare_lanes(Vector *vectors, int count, int flip, int upper) {
    UNROLLED for (int i = 0; i < count; i++) vectors[i] = order_lanes(vectors[i], swap_lanes(vectors[i], flip), upper);
}

// Sorts bitonic runs of `run` lanes.
INLINE void merge_lanes(Vector *vectors, int count, int run) {
    UNROLLED for (int level = MAX_LEVELS - 1; level >= 0; level--) if (1 << level < run)
        compare_lanes(vectors, count, 1 << level, 1 << level);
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

// Sorts bitonic runs of `run` vectors, in each lane.
INLINE void merge_down(Vector *vectors, int count, int run) {
    UNROLLED for (int level = MAX_LEVELS - 1; level >= 0; level--) if (1 << level < run)
        compare_vectors(vectors, count, 1 << level, false);
}

// Merges a sorted run of `run` vectors with the rest, which are sorted too and no more.
INLINE void merge_vectors(Vector *vectors, int count, int run) {
    compare_vectors(vectors, count, 2 * run - 1, true);
    merge_down(vectors, count, run);
    merge_lanes(vectors, count, LANES);
}

// ---- Blocks, whose number of vectors is a power of two ----

// Orders each word with its mirror image, within runs of twice `upper` columns.
INLINE void compare_columns(Vector *vectors, int count, int upper) {
    UNROLLED for (int i = 0; 2 * i < count; i++) {
        Vector one = vectors[i], other = swap_lanes(vectors[count - 1 - i], 2 * upper - 1);
        Vector ordered = order_lanes(one, other, upper);
        vectors[count - 1 - i] = swap_lanes(one ^ other ^ ordered, 2 * upper - 1);
        vectors[i] = ordered;
    }
}

INLINE void columns_to_rows(Vector *vectors, int count) {
    UNROLLED for (int level = 0; level < MAX_LEVELS; level++) if (1 << level < count) {
        Vector zipped[MAX_VECTORS];
        UNROLLED for (int i = 0; i < count; i++) zipped[i] = zip_lanes(vectors[i / 2], vectors[(count + i) / 2], i % 2);
        UNROLLED for (int i = 0; i < count; i++) vectors[i] = zipped[i];
    }
}

// A step between vectors costs a third of one between lanes. Most steps compare near neighbours, so until the end the
// order runs down each lane's column.
INLINE void sort_block(Vector *vectors, int count) {
    UNROLLED for (int level = 0; level < MAX_LEVELS; level++) if (1 << level < count) {
        compare_vectors(vectors, count, (2 << level) - 1, false);
        merge_down(vectors, count, 1 << level);
    }
    UNROLLED for (int level = 0; level < MAX_LEVELS; level++) if (1 << level < LANES) {
        compare_columns(vectors, count, 1 << level);
        merge_lanes(vectors, count, 1 << level);
        merge_down(vectors, count, count);
    }
    columns_to_rows(vectors, count);
}

// ---- One block or two ----

// The first `whole` of the `count` vectors are known to be full.
INLINE void sort_vectors(const Word *from, int64_t words, Word *to, int whole, int count) {
    Vector vectors[MAX_VECTORS];
    UNROLLED for (int i = 0; i < count; i++) vectors[i] =
        load_vector(from + i * LANES, i < whole ? LANES : words - i * LANES);
    int block = 1 << (31 - __builtin_clz(count));
    sort_block(vectors, block);
    if (count > block) {
        sort_block(vectors + block, count - block);
        merge_vectors(vectors, count, block);
    }
    UNROLLED for (int i = 0; i < count; i++)
        store_vector(to + i * LANES, i < whole ? LANES : words - i * LANES, vectors[i]);
}

// Few sizes, so that the code fits the instruction cache and the branch is often guessed.
ROUTINE void sort_few(const void *from, int64_t count, void *to) {
    if (count <= LANES)
        sort_vectors(from, count, to, 0, 1);
    else if (count <= 2 * LANES)
        sort_vectors(from, count, to, 1, 2);
    else if (count <= 4 * LANES)
        sort_vectors(from, count, to, 2, 4);
    else if (count <= 8 * LANES)
        sort_vectors(from, count, to, 4, 8);
    else if (count <= 10 * LANES && (int)BEST_VECTORS < MAX_VECTORS)
        sort_vectors(from, count, to, 8, 10);
    else
        sort_vectors(from, count, to, 8, MAX_VECTORS);
}

// ---- Merging ----

enum { MERGED_VECTORS = 4, MERGED_WORDS = MERGED_VECTORS * LANES };

// Fetching this many words ahead keeps the memory busy while the network is.
enum { MERGE_AHEAD = 768 };

// The lesser of each word and its mirror image in the other run are the next words, and are bitonic. Only their count
// is needed to go on, so the steps overlap. Returns how many came from the second run.
INLINE int64_t merge_step(const Word *first, int64_t first_count, const Word *second, int64_t second_count, Word *to,
                          int64_t count) {
    Vector vectors[MERGED_VECTORS];
    int64_t taken = 0;
    UNROLLED for (int i = 0; i < MERGED_VECTORS; i++) {
        int mirror = (MERGED_VECTORS - 1 - i) * LANES;
        Vector one = load_vector(first + i * LANES, first_count - i * LANES);
        Vector other = swap_lanes(load_vector(second + mirror, second_count - mirror), LANES - 1);
        taken += count_bits(lanes_less(other, one));
        vectors[i] = lesser(one, other);
    }
    merge_down(vectors, MERGED_VECTORS, MERGED_VECTORS);
    merge_lanes(vectors, MERGED_VECTORS, LANES);
    UNROLLED for (int i = 0; i < MERGED_VECTORS; i++) store_vector(to + i * LANES, count - i * LANES, vectors[i]);
    return taken;
}

ROUTINE void merge_words(const void *first, int64_t first_count, const void *second, int64_t second_count, void *to) {
    for (int64_t done = 0, from_second = 0, count = first_count + second_count; done < count; done += MERGED_WORDS) {
        int64_t from_first = smaller(done - from_second, first_count);
        const Word *one = (const Word *)first + from_first, *other = (const Word *)second + from_second;
        int64_t left = smaller(first_count - from_first, MERGED_WORDS);
        int64_t right = smaller(second_count - from_second, MERGED_WORDS);
        for (int line = 0; line < MERGED_WORDS; line += 64 / WORD_SIZE) {
            __builtin_prefetch(one + MERGE_AHEAD + line);
            __builtin_prefetch(other + MERGE_AHEAD + line);
            __builtin_prefetch((Word *)to + done + MERGE_AHEAD + line, 1);
        }
        if (smaller(left, right) == MERGED_WORDS)
            from_second += merge_step(one, MERGED_WORDS, other, MERGED_WORDS, (Word *)to + done, MERGED_WORDS);
        else
            from_second += merge_step(one, left, other, right, (Word *)to + done, smaller(count - done, MERGED_WORDS));
    }
}
