// Defines INSTANCE, the routines for one instruction set and one WORD_SIZE. The instruction set's header includes it,
// after defining Vector, BEST_VECTORS (the largest block that the registers hold) and these:
//   load_vector(from, count)   the first `count` words, and the greatest word in the other lanes
//   store_vector(to, count, v) the first `count` lanes; for both, `count` may be negative or too large
//   lesser(a, b), greater(a, b)
//   swap_lanes(v, flip)        lane i gets lane i ^ flip
//   order_lanes(a, b, upper)   the greater in the lanes whose number has the bit `upper`, and the lesser in the rest
//   zip_lanes(a, b, high)      the lower or the higher halves of both, a lane from each in turn
//   broadcast(word)
//   lanes_less(a, b)           a bit for each lane where a < b
//   store_lanes(to, lanes, v)  the lanes with a bit, side by side, and then anything up to a whole vector
// If it can look up SEGMENTS entries in registers, it also defines HAS_LOOK_UP, Words (unsigned lanes) and these:
//   look_up(table, places)       of 16 words, by the lowest four bits of each place
//   look_up_rules(rules, places) of SEGMENTS rules, likewise
//   choose_above(a, b, yes, no)  `yes` in the lanes where a > b, and `no` in the rest

// At -O2, GCC vectorises only loops whose length it knows.
#if defined(__OPTIMIZE__) && !defined(__clang__)
#pragma GCC optimize("vect-cost-model=dynamic")
#endif

#define UNROLLED _Pragma("GCC unroll 16")

#include "lib/base/numbers.h"
#include "lib/scalar/scalar.h"
#include "runtime/sort/classify.h"
#include "runtime/sort/keys.h"
#include "runtime/sort/network.h"
#include "runtime/tally/tally.h"

#include <string.h>

INLINE uint32_t bucket_of(Digit digit, Word word) {
    return (uint32_t)((word - (Word)digit.base) >> digit.shift) * digit.scale >> SCALE_BITS;
}

// Counts the word or, given `to`, also places it.
INLINE void advance(uint32_t bucket, Word word, uint32_t *restrict cursors, Word *restrict to, bool places) {
    uint32_t place = cursors[bucket]++;
    if (places)
        to[place] = word;
}

enum { LINE = 64 / sizeof(Word), BATCH = 256 };

// In words that are nearly in order, each step of a cursor would wait for the one before.
INLINE void advance_line(const uint16_t *buckets, const Word *restrict from, uint32_t *restrict cursors,
                         Word *restrict to, bool places) {
    if (__builtin_expect(memcmp(buckets, buckets + 1, (LINE - 1) * sizeof *buckets) != 0, true)) {
        UNROLLED for (int i = 0; i < LINE; i++) advance(buckets[i], from[i], cursors, to, places);
        return;
    }
    if (places)
        memcpy(to + cursors[*buckets], from, LINE * sizeof(Word));
    cursors[*buckets] += LINE;
}

// The buckets are found first, in vectors.
INLINE void sweep_batch(Digit digit, const uint16_t *listed, const Word *restrict from, int64_t lines,
                        uint32_t *restrict cursors, Word *restrict to, bool places, const Word *fetched) {
    uint16_t found[BATCH];
    for (int64_t i = 0; i < (listed ? 0 : lines * LINE); i++)
        found[i] = (uint16_t)bucket_of(digit, from[i]);
    for (int64_t line = 0; line < lines * LINE; line += LINE) {
        if (places)
            __builtin_prefetch(fetched + line, 0, 2);
        else
            __builtin_prefetch(fetched + line, 1);
        advance_line((listed ? listed : found) + line, from + line, cursors, to, places);
    }
}

INLINE void sweep(Digit digit, const Word *restrict from, int64_t count, uint32_t *restrict cursors, Word *restrict to,
                  bool places, const Word *fetched) {
    for (int64_t done = 0; done < count; done += BATCH)
        sweep_batch(digit, digit.listed ? digit.listed + done : NULL, from + done, smaller(count - done, BATCH) / LINE,
                    cursors, to, places, fetched + done);
    for (int64_t done = count - count % LINE; done < count; done++)
        advance(digit.listed ? digit.listed[done] : bucket_of(digit, from[done]), from[done], cursors, to, places);
}

// Only for narrow words: wide ones need the time of a slower count to fetch their destination.
INLINE void tally_words(Digit digit, const Word *restrict from, int64_t count, uint32_t *counts, const Word *fetched) {
    alignas(64) uint8_t tray[TALLY_ROOM];
    for (int64_t done = 0; done < count; done += TALLY_LENGTH) {
        int64_t length = smaller(count - done, TALLY_LENGTH);
        for (int64_t i = 0; i < length; i++)
            tray[i] = (uint8_t)bucket_of(digit, from[done + i]);
        tally_tray(tray, length, counts, digit.buckets, PLICA_U32, 1, (const char *)(fetched + done), sizeof(Word));
    }
}

INLINE void counts_to_starts(uint32_t *counts, int buckets) {
    for (uint32_t bucket = 0, start = 0; bucket < (uint32_t)buckets; bucket++) {
        uint32_t count = counts[bucket];
        counts[bucket] = start;
        start += count;
    }
}

// Each bucket's cursor stops where the next bucket starts, so the cursors are kept one place along. `to` is fetched
// in order while counting; otherwise placing would wait for each of its lines in turn.
ROUTINE void distribute(Digit digit, const void *from, int64_t count, void *to, uint32_t *starts,
                        const void *upcoming) {
    memset(starts, 0, (digit.buckets + 1) * sizeof *starts);
    bool has_few_buckets = !digit.listed && digit.buckets <= MOST_TALLIED_BINS;
    if (WORD_SIZE == 4 && has_few_buckets && count >= 4 * (int64_t)BATCH)
        tally_words(digit, from, count, starts + 1, to ? to : from);
    else
        sweep(digit, from, count, starts + 1, NULL, false, to ? to : from);
    counts_to_starts(starts + 1, digit.buckets);
    if (to)
        sweep(digit, from, count, starts + 1, to, true, upcoming);
    else // as if placed
        memmove(starts, starts + 1, digit.buckets * sizeof *starts);
    starts[digit.buckets] = (uint32_t)count;
}

ROUTINE void list_buckets(Digit digit, const void *restrict from, int64_t count, uint16_t *restrict buckets) {
    for (int64_t i = 0; i < count; i++)
        buckets[i] = (uint16_t)bucket_of(digit, ((const Word *)from)[i]);
}

ROUTINE void gather(const void *restrict from, const int64_t *restrict positions, int64_t count, void *restrict to) {
    _Pragma("GCC unroll 8") for (int64_t i = 0; i < count; i++)((Word *)to)[i] = ((const Word *)from)[positions[i]];
}

INLINE void select_lanes(KeySpan bounds, Vector vector, int lanes, Word *to, SelectionCounts *selection) {
    unsigned present = (1u << lanes) - 1, below = lanes_less(vector, broadcast((Word)bounds.least)) & present;
    unsigned kept = present & ~below & ~lanes_less(broadcast((Word)bounds.most), vector);
    store_lanes(to + selection->count, kept, vector);
    selection->below += count_bits(below);
    selection->count += count_bits(kept);
}

ROUTINE SelectionCounts select_words(KeySpan bounds, const void *from, int64_t count, void *to) {
    const Word *words = from;
    SelectionCounts selection = {0};
    for (; count >= LANES; count -= LANES, words += LANES)
        select_lanes(bounds, load_vector(words, LANES), LANES, to, &selection);
    select_lanes(bounds, load_vector(words, count), (int)count, to, &selection);
    return selection;
}

enum { SIFTED = 4 * LANES, SIFT_AHEAD = 8192 };

// Where few are wanted, most steps only count.
INLINE void sift_step(KeySpan bounds, const Word *words, Word *to, SelectionCounts *selection) {
    Vector least = load_vector(words, LANES), most = least;
    UNROLLED for (int i = LANES; i < SIFTED; i += LANES) {
        least = lesser(least, load_vector(words + i, LANES));
        most = greater(most, load_vector(words + i, LANES));
    }
    if (count_bits(lanes_less(most, broadcast((Word)bounds.least))) == LANES)
        selection->below += SIFTED;
    else if (count_bits(lanes_less(broadcast((Word)bounds.most), least)) < LANES)
        UNROLLED for (int i = 0; i < SIFTED; i += LANES)
            select_lanes(bounds, load_vector(words + i, LANES), LANES, to, selection);
}

INLINE SelectionCounts sift_as(Type type, Keys keys, KeySpan bounds, Word *to, bool *lost_bits) {
    SelectionCounts selection = {0};
    Word words[SIFTED], lost[SIFTED] = {0};
    for (; keys.count >= SIFTED; keys.first += SIFTED, keys.count -= SIFTED) {
        for (int line = 0; line < SIFTED * type_size(type); line += 64)
            __builtin_prefetch((const char *)keys.data + keys.first * type_size(type) + SIFT_AHEAD + line);
        _Pragma("GCC unroll 4") for (int i = 0; i < SIFTED; i++) {
            Word bits = load_bits(type, keys.data, keys.first + i);
            words[i] = key_of(type, bits);
            lost[i] |= loses_bits(type, bits, words[i]);
        }
        sift_step(bounds, words, to, &selection);
    }
    *lost_bits |= encode_as(type, keys, words);
    for (int i = 0; i < SIFTED; i++)
        *lost_bits |= lost[i] != 0;
    SelectionCounts rest = select_words(bounds, words, keys.count, to + selection.count);
    return (SelectionCounts){selection.below + rest.below, selection.count + rest.count};
}

ROUTINE SelectionCounts sift(const Keys *keys, KeySpan bounds, void *to, bool *lost_bits) {
    WITH_TYPE(keys->type, return sift_as(TYPE, *keys, bounds, to, lost_bits));
}

ROUTINE bool ascends(const void *from, int64_t count) {
    const Word *words = from;
    unsigned falls = 0;
    for (; count > LANES; count -= LANES, words += LANES)
        falls |= lanes_less(load_vector(words + 1, LANES), load_vector(words, LANES));
    return !(falls | lanes_less(load_vector(words + 1, count - 1), load_vector(words, count - 1)));
}

const SortRoutines INSTANCE = {
    WORD_SIZE,  MAX_VECTORS *LANES, BEST_VECTORS *LANES, span,   encode,       decode, pack,     narrow,  unpack,
    distribute, classify,           list_buckets,        gather, select_words, sift,   sort_few, ascends, merge_words,
};
