// Each 64-bit lane takes 8 bytes, for 8 bins, so a vector has 64 bins for 8 bytes or 16 bins for 32. For more bins, the
// bytes are first parted by their top two bits.
#include "runtime/tally/tally.h"

#if defined(__x86_64__)
#include "lib/base/numbers.h"

#include <immintrin.h>
#include <string.h>

#define TARGET __attribute__((target("avx512f,avx512bw,avx512vbmi,avx512vbmi2,avx512bitalg,gfni,bmi2,popcnt")))
#define INLINE static inline TARGET __attribute__((always_inline))

enum { FEW_BINS = 16, PART_BINS = 64, PARTS = MOST_TALLIED_BINS / PART_BINS, VECTOR_BITS = 512 };

typedef __m512i Vector;
typedef int64_t Window; // FEW_BINS or PART_BINS

// A byte picks the 8 bits of its lane's constant from that place on, modulo 64. Only the lane's own 8 bins find its
// bit.
INLINE Vector rows_at(const uint8_t *bytes, int64_t vector, Window window) {
    const uint8_t *first = bytes + vector * (VECTOR_BITS / window);
    Vector groups =
        window == FEW_BINS ? _mm512_setr_epi64(0, 0, 0, 0, 1, 1, 1, 1) : _mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7);
    Vector bins = window == FEW_BINS ? _mm512_broadcast_i64x4(_mm256_loadu_si256((const __m256i *)first))
                                     : _mm512_broadcastq_epi64(_mm_loadl_epi64((const __m128i *)first));
    return _mm512_multishift_epi64_epi8(bins, _mm512_set1_epi64(0x80) << 8 * groups);
}

// The carries are found from the new sum, so that each instruction overwrites an operand that has just died.
INLINE Vector add_carrying(Vector *sum, Vector a, Vector b) {
    enum { ODD_NUMBER_SET = 0x96, FIRST_TWO_UNLESS_THIRD = 0xd4 };
    Vector old = *sum;
    *sum = _mm512_ternarylogic_epi64(a, b, old, ODD_NUMBER_SET);
    return _mm512_ternarylogic_epi64(b, old, *sum, FIRST_TWO_UNLESS_THIRD);
}

#include "runtime/tally/adders.h"

// Transposes each lane's square of bits, and so gives a byte for each of its bins.
INLINE Vector count_bits(Vector rows) {
    return _mm512_popcnt_epi8(_mm512_gf2p8affine_epi64_epi8(_mm512_set1_epi64(0x0102040810204080), rows, 0));
}

INLINE Vector count_rest(const Adders *adders) {
    Vector sums = count_bits(adders->bits[TREE_LEVELS - 1]);
#pragma GCC unroll 4
    for (int level = TREE_LEVELS - 2; level >= 0; level--)
        sums = _mm512_add_epi8(_mm512_add_epi8(sums, sums), count_bits(adders->bits[level]));
    return _mm512_add_epi8(sums, count_bits(adders->other_ones));
}

INLINE void add_widened(Vector halves[2], Vector bytes, unsigned shift) {
    Vector low = _mm512_cvtepu8_epi16(_mm512_castsi512_si256(bytes));
    Vector high = _mm512_cvtepu8_epi16(_mm512_extracti64x4_epi64(bytes, 1));
    halves[0] = _mm512_add_epi16(halves[0], _mm512_slli_epi16(low, shift));
    halves[1] = _mm512_add_epi16(halves[1], _mm512_slli_epi16(high, shift));
}

INLINE void deliver(const Vector halves[2], uint64_t *counts, int64_t bins, Window window) {
    uint64_t present = _bzhi_u64(UINT64_MAX, (unsigned)smaller(bins, window));
#pragma GCC unroll 8
    for (int64_t lane = 0; lane < 8; lane++) {
        int64_t first = lane * window / PART_BINS * 8;
        Vector sums = _mm512_cvtepu16_epi64(_mm_loadu_si128((const __m128i *)halves + lane));
        __mmask8 wanted = (__mmask8)(present >> first);
        if (wanted == 0xff)
            _mm512_storeu_si512(counts + first, _mm512_loadu_si512(counts + first) + sums);
        else if (wanted)
            _mm512_mask_storeu_epi64(counts + first, wanted, _mm512_maskz_loadu_epi64(wanted, counts + first) + sums);
    }
}

// The bytes have been padded. It fetches an element for every `share` of them.
INLINE void count_window(const uint8_t *bytes, int64_t length, uint64_t *counts, int64_t bins, Window window,
                         Stream *upcoming, int64_t share) {
    enum { MOST_STEPS = UINT8_MAX / 8 };
    int64_t step = TREE_VECTORS * (VECTOR_BITS / window);
    Stream stream = *upcoming;
    Adders adders = {0};
    Vector halves[2] = {0};
    for (int64_t done = 0; done < length;) {
        Vector carries = {0};
        for (int64_t end = smaller(length, done + MOST_STEPS * step); done < end; done += step) {
            fetch_elements(&stream, step / share);
            carries = _mm512_add_epi8(carries, count_bits(add_tree(&adders, bytes + done, window)));
        }
        add_widened(halves, carries, TREE_LEVELS);
    }
    add_widened(halves, count_rest(&adders), 0);
    deliver(halves, counts, bins, window);
    *upcoming = stream;
}

INLINE int64_t pad_for(Window window, uint8_t *bytes, int64_t length, uint64_t *counts) {
    return pad_with_zeros(bytes, length, TREE_VECTORS * (VECTOR_BITS / window), counts);
}

static TARGET void count_part(const uint8_t *bytes, int64_t length, uint64_t *counts, int64_t bins, Stream *upcoming) {
    count_window(bytes, length, counts, bins, PART_BINS, upcoming, 2);
}

INLINE void part_vector(Vector bytes, __mmask64 present, uint8_t *ends[PARTS], int parts) {
    Vector tops = bytes & _mm512_set1_epi8(-PART_BINS);
#pragma GCC unroll 4
    for (int part = 0; part < parts; part++) {
        __mmask64 own = _mm512_mask_cmpeq_epi8_mask(present, tops, _mm512_set1_epi8((char)(part * PART_BINS)));
        _mm512_storeu_si512(ends[part], _mm512_maskz_compress_epi8(own, bytes));
        ends[part] += __builtin_popcountll(own);
    }
}

INLINE void part_tray(const uint8_t *tray, int64_t length, uint8_t *ends[PARTS], int parts, Stream *upcoming) {
    int64_t done = 0, size = sizeof(Vector);
    for (; done + 2 * size <= length; done += 2 * size) {
        fetch_elements(upcoming, size);
        part_vector(_mm512_loadu_si512(tray + done), UINT64_MAX, ends, parts);
        part_vector(_mm512_loadu_si512(tray + done + size), UINT64_MAX, ends, parts);
    }
    for (; done < length; done += size)
        part_vector(_mm512_loadu_si512(tray + done), _bzhi_u64(UINT64_MAX, (unsigned)(length - done)), ends, parts);
}

static TARGET void count_in_parts(const uint8_t *tray, int64_t length, uint64_t *counts, int64_t bins,
                                  Stream upcoming) {
    alignas(Vector) uint8_t parts[PARTS][TALLY_ROOM];
    uint8_t *ends[PARTS] = {parts[0], parts[1], parts[2], parts[3]};
    if (bins <= 2 * (int64_t)PART_BINS)
        part_tray(tray, length, ends, 2, &upcoming);
    else
        part_tray(tray, length, ends, PARTS, &upcoming);
#pragma GCC unroll 4
    for (int64_t part = 0; part < PARTS; part++) {
        int64_t first = part * PART_BINS, kept = ends[part] - parts[part];
        if (kept)
            count_part(parts[part], pad_for(PART_BINS, parts[part], kept, counts + first), counts + first, bins - first,
                       &upcoming);
    }
}

TARGET void tally_avx512(uint8_t *tray, int64_t length, uint64_t *counts, int64_t bins, Stream upcoming) {
    if (bins <= FEW_BINS)
        count_window(tray, pad_for(FEW_BINS, tray, length, counts), counts, bins, FEW_BINS, &upcoming, 1);
    else if (bins <= PART_BINS)
        count_window(tray, pad_for(PART_BINS, tray, length, counts), counts, bins, PART_BINS, &upcoming, 1);
    else
        count_in_parts(tray, length, counts, bins, upcoming);
}
#endif
