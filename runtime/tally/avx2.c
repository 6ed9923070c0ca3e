// Counts 16 bins in each pass over the tray. Both halves of a vector take the same 16 bytes, for 8 bins each.
#include "runtime/tally/tally.h"

#if defined(__x86_64__)
#include <immintrin.h>
#include <string.h>

#define TARGET __attribute__((target("avx2,popcnt")))
#define INLINE static inline TARGET __attribute__((always_inline))

enum { WINDOW_BINS = 16, MOST_PASSES = 4, VECTOR_ROWS = 16, STEP = 256 };

typedef __m256i Vector;
typedef Vector Window; // its first bin, in each byte

// Bins outside the window get their top bit set, for which the shuffle gives zero.
INLINE Vector rows_at(const uint8_t *bytes, int64_t vector, Window window) {
    const int64_t each_bit = (int64_t)0x8040201008040201;
    Vector bins = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)(bytes + vector * VECTOR_ROWS)));
    return _mm256_shuffle_epi8(_mm256_setr_epi64x(each_bit, 0, 0, each_bit),
                               _mm256_adds_epu8(bins ^ window, _mm256_set1_epi8(0x80 - WINDOW_BINS)));
}

INLINE Vector add_carrying(Vector *sum, Vector a, Vector b) {
    Vector carries = (a & b) | ((a ^ b) & *sum);
    *sum ^= a ^ b;
    return carries;
}

#include "runtime/tally/adders.h"

INLINE void count_bits(Vector rows, int weight, uint32_t sums[WINDOW_BINS]) {
#pragma GCC unroll 8
    for (int bit = 7; bit >= 0; bit--, rows = _mm256_add_epi8(rows, rows)) {
        uint32_t set = (uint32_t)_mm256_movemask_epi8(rows);
        sums[bit] += weight * __builtin_popcount(set & 0xffff);
        sums[8 + bit] += weight * __builtin_popcount(set >> 16);
    }
}

static TARGET void count_window(const uint8_t *tray, int64_t length, uint64_t *counts, int first, int64_t bins,
                                Stream upcoming) {
    uint32_t sums[WINDOW_BINS] = {0};
    Adders adders = {0};
    for (int64_t done = 0; done < length; done += STEP) {
        fetch_elements(&upcoming, STEP);
        count_bits(add_tree(&adders, tray + done, _mm256_set1_epi8((char)first)), TREE_VECTORS, sums);
    }
    count_bits(adders.other_ones, 1, sums);
#pragma GCC unroll 4
    for (int level = 0; level < TREE_LEVELS; level++)
        count_bits(adders.bits[level], 1 << level, sums);
    for (int bin = first; bin < bins && bin < first + WINDOW_BINS; bin++)
        counts[bin] += sums[bin - first];
}

TARGET void tally_avx2(uint8_t *tray, int64_t length, uint64_t *counts, int64_t bins, Stream upcoming) {
    if (bins > (int64_t)MOST_PASSES * WINDOW_BINS) {
        tally_portable(tray, length, counts, bins, upcoming);
        return;
    }
    length = pad_with_zeros(tray, length, STEP, counts);
    for (int first = 0; first < bins; first += WINDOW_BINS)
        count_window(tray, length, counts, first, bins, first ? (Stream){0} : upcoming);
}
#endif
