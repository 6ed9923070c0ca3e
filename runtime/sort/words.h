// Sorts words on one thread: counting passes from the top digit down, until a bucket fits a sorting network.
#ifndef PLICA_SORT_WORDS_H
#define PLICA_SORT_WORDS_H

#include "lib/base/numbers.h"
#include "runtime/sort/routines.h"

enum { MAX_DIGIT_BITS = 11, MAX_BUCKETS = 1 << MAX_DIGIT_BITS, SMALLEST_LEAF = 10 };

typedef struct WordFormat {
    const SortRoutines *routines;
    // Words that differ only in this many low bits are in order already, and counting passes keep them so.
    int position_bits;
} WordFormat;

// Words, and as much spare room. They are to end up in `sorted`, which is one of the two or apart from both.
typedef struct Buffers {
    char *words, *spare, *sorted;
    const char *upcoming; // where they go after that: only a hint, for prefetching
} Buffers;

static inline int bit_width(uint64_t number) {
    return number ? 64 - __builtin_clzll(number) : 0;
}

static inline uint64_t word_at(WordFormat format, const char *words, int64_t index) {
    return format.routines->word_size == 4 ? ((const uint32_t *)words)[index] : ((const uint64_t *)words)[index];
}

static inline void set_word(WordFormat format, char *words, int64_t index, uint64_t word) {
    if (format.routines->word_size == 4)
        ((uint32_t *)words)[index] = (uint32_t)word;
    else
        ((uint64_t *)words)[index] = word;
}

static inline uint64_t greatest_word(WordFormat format) {
    return UINT64_MAX >> (64 - 8 * format.routines->word_size);
}

static inline Buffers buffers_from(WordFormat format, Buffers buffers, int64_t first) {
    int64_t bytes = first * format.routines->word_size;
    return (Buffers){buffers.words + bytes, buffers.spare + bytes, buffers.sorted + bytes, buffers.upcoming + bytes};
}

// The top digit of `count` words within `span`, for buckets of about `bucket_size` words if they spread evenly.
Digit choose_digit(WordFormat format, KeySpan span, int64_t count, int64_t bucket_size);

// Whether a pass on `digit` leaves nothing to sort.
static inline bool is_last_digit(WordFormat format, Digit digit) {
    return digit.shift == format.position_bits && digit.scale == 1 << SCALE_BITS;
}

// The bucket size to aim for in the last pass: chance seldom makes one larger than the network likes.
static inline int64_t leaf_size(WordFormat format) {
    return larger(format.routines->best * 7 / 8 - 8, SMALLEST_LEAF);
}

// These take under 2^32 words.
void sort_many(WordFormat format, Buffers buffers, int64_t count);
void sort_buckets(WordFormat format, Buffers buffers, const uint32_t *starts, int buckets);

// Inline, since copying the buffers for a call takes longer than sorting a short row.
static inline void sort_words(WordFormat format, Buffers buffers, int64_t count) {
    if (count <= format.routines->few)
        format.routines->sort_few(buffers.words, count, buffers.sorted);
    else
        sort_many(format, buffers, count);
}

#endif
