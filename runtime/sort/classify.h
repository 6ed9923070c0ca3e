// Finds the buckets of words by their splitters. Part of instance.h.
#include <string.h>

#ifndef HAS_LOOK_UP
typedef Word Words __attribute__((vector_size(sizeof(Word))));

INLINE Words look_up(const Word *table, Words places) {
    return (Words){table[places[0]]};
}

INLINE Words look_up_rules(const uint32_t *rules, Words places) {
    return (Words){rules[places[0]]};
}

INLINE Words choose_above(Words a, Words b, Words yes, Words no) {
    Words is_above = {-(Word)(a[0] > b[0])};
    return (yes & is_above) | (no & ~is_above);
}
#endif

// A search is one long chain, so several go side by side.
enum { SEARCHED_LANES = sizeof(Words) / sizeof(Word), SEARCHES = 4, CLASSIFIED = SEARCHES * SEARCHED_LANES };

typedef uint16_t Buckets __attribute__((vector_size(SEARCHED_LANES * sizeof(uint16_t))));

INLINE void classify_step(const Splitters *splitters, const Word *from, uint16_t *to) {
    Words words[SEARCHES], segments[SEARCHES], before[SEARCHES]; // the word before the segment
    UNROLLED for (int i = 0; i < SEARCHES; i++) {
        memcpy(&words[i], from + i * SEARCHED_LANES, sizeof(Words));
        segments[i] = (Words){0};
        before[i] = ~segments[i];
    }
    UNROLLED for (int level = 0; level < SEGMENT_LEVELS; level++) UNROLLED for (int i = 0; i < SEARCHES; i++) {
        Words splitter = look_up((const Word *)splitters->tree + (1 << level), segments[i]);
        before[i] = choose_above(words[i], splitter, splitter, before[i]);
        segments[i] = choose_above(words[i], splitter, 2 * segments[i] + 1, 2 * segments[i]);
    }
    UNROLLED for (int i = 0; i < SEARCHES; i++) {
        Words rule = look_up_rules(splitters->rules, segments[i]), offset = (words[i] + ~before[i]) >> RULE_SHIFT(rule);
        Words within = offset * RULE_SCALE(rule) >> RULE_SCALE_BITS;
        Buckets buckets = __builtin_convertvector(RULE_FIRST(rule) + within, Buckets);
        memcpy(to + i * SEARCHED_LANES, &buckets, sizeof buckets);
    }
}

ROUTINE void classify(const Splitters *restrict splitters, const void *from, int64_t count,
                      uint16_t *restrict buckets) {
    int64_t whole = count - count % CLASSIFIED;
    for (int64_t done = 0; done < whole; done += CLASSIFIED)
        classify_step(splitters, (const Word *)from + done, buckets + done);
    Word rest[CLASSIFIED] = {0};
    memcpy(rest, (const Word *)from + whole, (count - whole) * sizeof(Word));
    classify_step(splitters, rest, buckets + whole);
}
