// Counts bytes into bins, for the permutes that only add a constant to a small target.
#ifndef PLICA_TALLY_TALLY_H
#define PLICA_TALLY_TALLY_H

#include "lib/base/tray.h"

#include <stdalign.h>
#include <stdint.h>

// What the caller will read next. Counting would otherwise leave the memory bus idle.
typedef struct Stream {
    const char *next;
    int64_t element_size;
} Stream;

// Fetches that many elements, which fill whole cache lines, to the second cache.
static inline __attribute__((always_inline)) void fetch_elements(Stream *stream, int64_t count) {
    enum { LINE = 64 };
    for (int64_t line = 0; line < stream->element_size; line++)
#pragma GCC unroll 8
        for (int64_t done = 0; done < count; done += LINE, stream->next += LINE)
            __builtin_prefetch(stream->next, 0, 2);
}

// Adds to each of `counts` how often its number is in the tray, which holds none that is not below `bins`. The tray has
// TALLY_ROOM bytes, of which those from `length` on may be overwritten; `length` is at most LONGEST_TALLY.
typedef void TallyRoutine(uint8_t *tray, int64_t length, uint64_t *counts, int64_t bins, Stream upcoming);

TallyRoutine tally_portable, tally_avx2, tally_avx512;

// Those that this processor runs, the fastest last. Returns how many there are.
enum { MOST_TALLY_ROUTINES = 3 };
int tally_routines(TallyRoutine *routines[MOST_TALLY_ROUTINES]);

// The service: adds `addend` for each byte, to a packed target of integers. The last two make a Stream.
void tally_tray(uint8_t *tray, int64_t length, void *target, int64_t bins, int64_t type, uint64_t addend,
                const char *next, int64_t element_size);

#endif
