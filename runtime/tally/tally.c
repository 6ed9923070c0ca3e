#include "runtime/tally/tally.h"

#include "lib/base/processor.h"

#include "lib/scalar/scalar.h"

enum {
    TABLES = 4, // so that equal neighbours do not wait for each other
    STEP = 64,
    FEW_BYTES = 128, // are counted sooner than any routine is set up
};

static void count_plainly(const uint8_t *tray, int64_t length, uint64_t *counts) {
    for (int64_t at = 0; at < length; at++)
        counts[tray[at]]++;
}

void tally_portable(uint8_t *tray, int64_t length, uint64_t *counts, int64_t bins, Stream upcoming) {
    int64_t done = 0;
    if (length >= TABLES * (FEW_BYTES + bins)) {
        uint32_t tables[TABLES][MOST_TALLIED_BINS] = {{0}};
        for (; done + STEP <= length; done += STEP) {
            fetch_elements(&upcoming, STEP);
#pragma GCC unroll 64
            for (int at = 0; at < STEP; at++)
                tables[at % TABLES][tray[done + at]]++;
        }
        for (int bin = 0; bin < bins; bin++)
            counts[bin] += tables[0][bin] + tables[1][bin] + tables[2][bin] + tables[3][bin];
    }
    count_plainly(tray + done, length - done, counts);
}

int tally_routines(TallyRoutine *routines[MOST_TALLY_ROUTINES]) {
    int count = 0;
    routines[count++] = tally_portable;
#if defined(__x86_64__)
    if (processor_has(EXTENSIONS_AVX2))
        routines[count++] = tally_avx2;
    if (processor_has(EXTENSIONS_AVX512_BYTES))
        routines[count++] = tally_avx512;
#endif
    return count;
}

static void count_quickly(uint8_t *tray, int64_t length, uint64_t *counts, int64_t bins, Stream upcoming) {
    TallyRoutine *routines[MOST_TALLY_ROUTINES];
    (length < FEW_BYTES + bins ? tally_portable : routines[tally_routines(routines) - 1])(tray, length, counts, bins,
                                                                                          upcoming);
}

static void add_to(Type type, void *target, int64_t bin, uint64_t amount) {
    switch (type_size(type)) {
    case 1: ((uint8_t *)target)[bin] += (uint8_t)amount; break;
    case 2: ((uint16_t *)target)[bin] += (uint16_t)amount; break;
    case 4: ((uint32_t *)target)[bin] += (uint32_t)amount; break;
    default: ((uint64_t *)target)[bin] += amount;
    }
}

static void add_counts(uint8_t *tray, int64_t length, void *target, int64_t bins, Type type, uint64_t addend,
                       Stream upcoming) {
    uint64_t counts[MOST_TALLIED_BINS] = {0};
    count_quickly(tray, length, counts, bins, upcoming);
    for (int bin = 0; bin < bins; bin++)
        add_to(type, target, bin, counts[bin] * addend);
}

void tally_tray(uint8_t *tray, int64_t length, void *target, int64_t bins, int64_t type, uint64_t addend,
                const char *next, int64_t element_size) {
    Stream upcoming = {next, element_size};
    if (type_size((Type)type) == sizeof(uint64_t) && addend == 1)
        count_quickly(tray, length, target, bins, upcoming);
    else if (length >= FEW_BYTES + bins)
        add_counts(tray, length, target, bins, (Type)type, addend, upcoming);
    else
        for (int64_t at = 0; at < length; at++)
            add_to((Type)type, target, tray[at], addend);
}
