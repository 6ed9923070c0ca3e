// Defines INSTANCE, the routines for one instruction set and one WORD_SIZE. The instruction set's header includes it.

// At -O2, GCC vectorises only loops whose length it knows.
#if defined(__OPTIMIZE__) && !defined(__clang__)
#pragma GCC optimize("vect-cost-model=dynamic")
#endif

#include "lib/ir/scalar.h"
#include "runtime/sort/keys.h"
#include "runtime/sort/network.h"

#include <string.h>

INLINE Word bucket_of(Digit digit, Word word) {
    return (word - (Word)digit.base) >> digit.shift;
}

// Counts the words or, given `to`, also places them.
INLINE void advance(Digit digit, Word word, uint32_t *restrict cursors, Word *restrict to, bool places) {
    uint32_t place = cursors[bucket_of(digit, word)]++;
    if (places)
        to[place] = word;
}

INLINE void sweep(Digit digit, const Word *restrict from, int64_t count, uint32_t *restrict cursors, Word *restrict to,
                  bool places, const Word *fetched) {
    enum { LINE = 64 / sizeof(Word) };
    int64_t done = 0;
    for (; done + LINE <= count; done += LINE) {
        if (places)
            __builtin_prefetch(fetched + done, 0, 2);
        else
            __builtin_prefetch(fetched + done, 1);
        UNROLLED for (int i = 0; i < LINE; i++) advance(digit, from[done + i], cursors, to, places);
    }
    for (; done < count; done++)
        advance(digit, from[done], cursors, to, places);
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
    sweep(digit, from, count, starts + 1, NULL, false, to);
    counts_to_starts(starts + 1, digit.buckets);
    sweep(digit, from, count, starts + 1, to, true, upcoming);
}

const SortRoutines INSTANCE = {WORD_SIZE, MAX_VECTORS *LANES, span, encode, decode, pack, unpack, distribute, sort_few};
