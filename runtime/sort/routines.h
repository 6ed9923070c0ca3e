// The sort's inner loops. They are written once, in keys.h, network.h and instance.h, and compiled for each
// instruction set and for words of 32 and 64 bits.
//
// A *key* is an unsigned number that orders as its element does. What gets sorted are *words*: the keys themselves
// when sorting values, and keys with positions packed below them when sorting positions.
#ifndef PLICA_SORT_ROUTINES_H
#define PLICA_SORT_ROUTINES_H

#include "plica.h"

#include <stdalign.h>
#include <stdbool.h>

// The keys of data[order[first + i]], or of data[first + i] without an `order`, for i below `count`.
typedef struct Keys {
    const void *data;
    plica_type type;
    const int64_t *order;
    int64_t first, count;
} Keys;

// Bounds, both included.
typedef struct KeySpan {
    uint64_t least, most;
} KeySpan;

// word = (key - base) >> dropped_bits << position_bits | position
typedef struct Packing {
    uint64_t base;
    int dropped_bits, position_bits;
} Packing;

// bucket = ((word - base) >> shift) * scale >> SCALE_BITS, which allows any number of buckets
enum { SCALE_BITS = 20 };
typedef struct Digit {
    uint64_t base;
    int shift, buckets;
    uint32_t scale;
    const uint16_t *listed; // unless this is NULL, it has each word's bucket, and only `buckets` counts beside it
} Digit;

static inline uint32_t digit_bucket(Digit digit, uint64_t word) {
    return (uint32_t)((word - digit.base) >> digit.shift) * digit.scale >> SCALE_BITS;
}

// In a segment of the words' range, bucket = first + (((word - start) >> shift) * scale >> RULE_SCALE_BITS)
enum { SEGMENT_LEVELS = 5, SEGMENTS = 1 << SEGMENT_LEVELS };
enum { RULE_SCALE_BITS = 14, RULE_FIRST_AT = 6, RULE_SCALE_AT = 17 };
typedef struct SegmentRule {
    int first, shift;
    uint32_t scale;
} SegmentRule;

static inline uint32_t make_rule(SegmentRule rule) {
    return (uint32_t)rule.shift | (uint32_t)rule.first << RULE_FIRST_AT | rule.scale << RULE_SCALE_AT;
}

#define RULE_SHIFT(rule) ((rule) % (1 << RULE_FIRST_AT))
#define RULE_FIRST(rule) ((rule) % (1 << RULE_SCALE_AT) >> RULE_FIRST_AT)
#define RULE_SCALE(rule) ((rule) >> RULE_SCALE_AT)

static inline SegmentRule read_rule(uint32_t rule) {
    return (SegmentRule){(int)RULE_FIRST(rule), (int)RULE_SHIFT(rule), RULE_SCALE(rule)};
}

typedef struct Splitters {
    alignas(64) char tree[SEGMENTS * sizeof(uint64_t)]; // from index 1, the word before each segment but the first
    uint32_t rules[SEGMENTS];
    int count;
} Splitters;

typedef struct SelectionCounts {
    int64_t below, count;
} SelectionCounts;

typedef struct SortRoutines {
    int word_size;
    int few, best; // the most words that sort_few() takes, and the number that it takes least time over for each

    // For the types whose keys are words of this size. Types under 32 bits have keys of 32.
    KeySpan (*span)(const Keys *keys);
    // Says whether it met a -0 or a NaN, whose bits decode() cannot bring back.
    bool (*encode)(const Keys *keys, void *words);
    void (*decode)(plica_type type, const void *words, int64_t count, void *values);
    void (*pack)(const Keys *keys, Packing packing, uint64_t *words);
    void (*narrow)(const Keys *keys, uint64_t base, uint8_t *bytes);

    void (*unpack)(int position_bits, const void *words, int64_t count, int64_t *positions);
    // A stable counting sort. Writes where each bucket starts, and then `count`, to `starts`. Meanwhile, since it
    // leaves the memory bus idle, it fetches `count` words' worth of `upcoming`, which may point anywhere.
    // With no `to`, it only counts.
    void (*distribute)(Digit digit, const void *from, int64_t count, void *to, uint32_t *starts, const void *upcoming);
    // Writes each word's bucket, and then up to 64 more.
    void (*classify)(const Splitters *splitters, const void *from, int64_t count, uint16_t *buckets);
    // Writes each word's bucket by a digit that has no list.
    void (*list_buckets)(Digit digit, const void *from, int64_t count, uint16_t *buckets);
    // to[i] = from[positions[i]], for any elements of a word's size.
    void (*gather)(const void *from, const int64_t *positions, int64_t count, void *to);
    // Copies the words within `bounds`, in order, and counts those below. May write a vector's worth past them.
    SelectionCounts (*select)(KeySpan bounds, const void *from, int64_t count, void *to);
    // encode() and select() in one. Sets `lost_bits` if encode() would say so.
    SelectionCounts (*sift)(const Keys *keys, KeySpan bounds, void *to, bool *lost_bits);
    // `to` may be `from`.
    void (*sort_few)(const void *from, int64_t count, void *to);
    // Whether no word is less than the one before.
    bool (*ascends)(const void *words, int64_t count);
    // Of words that ascend.
    void (*merge)(const void *first, int64_t first_count, const void *second, int64_t second_count, void *to);
} SortRoutines;

typedef struct InstructionSet {
    const SortRoutines *narrow, *wide;
} InstructionSet;

extern const SortRoutines sort_portable_32, sort_portable_64, sort_avx2_32, sort_avx2_64, sort_avx512_32,
    sort_avx512_64;

// Those that this processor runs, the fastest last. Returns how many there are.
enum { MAX_INSTRUCTION_SETS = 3 };
int sort_instruction_sets(InstructionSet sets[MAX_INSTRUCTION_SETS]);

#if WORD_SIZE == 4
typedef uint32_t Word;
#elif WORD_SIZE == 8
typedef uint64_t Word;
#endif

#endif
