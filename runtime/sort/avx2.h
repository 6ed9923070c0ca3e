// The sort's routines for AVX2. instance.h says what each of these operations does.
#include "runtime/sort/routines.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define ROUTINE static __attribute__((target("avx2,bmi2,popcnt")))
#define INLINE ROUTINE inline __attribute__((always_inline))

typedef __m256i Vector;
enum { BEST_VECTORS = 8 };

// Lanes are moved and masked in parts of 32 bits, whatever their size.
enum { PARTS = WORD_SIZE / 4 };

INLINE Vector part_numbers(void) {
    return _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
}

INLINE Vector first_lanes(int64_t count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count * PARTS), part_numbers());
}

// Only signed 64-bit lanes can be compared, so in registers they have their top bit flipped.
INLINE Vector flip_signs(Vector vector) {
    return vector ^ _mm256_set1_epi64x(WORD_SIZE == 4 ? 0 : INT64_MIN);
}

INLINE Vector load_vector(const Word *from, int64_t count) {
    return flip_signs(_mm256_maskload_epi32((const int *)from, first_lanes(count)) | ~first_lanes(count));
}

// Masked stores are slow on some processors, so whole vectors avoid them.
INLINE void store_vector(Word *to, int64_t count, Vector vector) {
    if (count >= 8 / PARTS)
        _mm256_storeu_si256((Vector *)to, flip_signs(vector));
    else
        _mm256_maskstore_epi32((int *)to, first_lanes(count), flip_signs(vector));
}

INLINE Vector choose(Vector mask, Vector where_set, Vector elsewhere) {
    return elsewhere ^ ((where_set ^ elsewhere) & mask);
}

INLINE Vector lesser(Vector a, Vector b) {
    return WORD_SIZE == 4 ? _mm256_min_epu32(a, b) : choose(_mm256_cmpgt_epi64(a, b), b, a);
}

INLINE Vector greater(Vector a, Vector b) {
    return WORD_SIZE == 4 ? _mm256_max_epu32(a, b) : choose(_mm256_cmpgt_epi64(a, b), a, b);
}

INLINE Vector swap_lanes(Vector vector, int flip) {
    switch (flip * PARTS) { // shuffles within 128 bits are quicker
    case 1: return _mm256_shuffle_epi32(vector, _MM_SHUFFLE(2, 3, 0, 1));
    case 2: return _mm256_shuffle_epi32(vector, _MM_SHUFFLE(1, 0, 3, 2));
    case 3: return _mm256_shuffle_epi32(vector, _MM_SHUFFLE(0, 1, 2, 3));
    case 4: return _mm256_permute2x128_si256(vector, vector, 1);
    default: return _mm256_permutevar8x32_epi32(vector, part_numbers() ^ _mm256_set1_epi32(flip * PARTS));
    }
}

INLINE Vector order_lanes(Vector a, Vector b, int upper) {
    switch (upper * PARTS) {
    case 1: return _mm256_blend_epi32(lesser(a, b), greater(a, b), 0xaa);
    case 2: return _mm256_blend_epi32(lesser(a, b), greater(a, b), 0xcc);
    default: return _mm256_blend_epi32(lesser(a, b), greater(a, b), 0xf0);
    }
}

INLINE Vector zip_lanes(Vector a, Vector b, bool high) {
    Vector first = WORD_SIZE == 4 ? _mm256_unpacklo_epi32(a, b) : _mm256_unpacklo_epi64(a, b);
    Vector second = WORD_SIZE == 4 ? _mm256_unpackhi_epi32(a, b) : _mm256_unpackhi_epi64(a, b);
    return high ? _mm256_permute2x128_si256(first, second, 0x31) : _mm256_permute2x128_si256(first, second, 0x20);
}

INLINE Vector broadcast(Word word) {
    return flip_signs(_mm256_set1_epi64x((int64_t)(WORD_SIZE == 4 ? word * UINT64_C(0x100000001) : word)));
}

INLINE unsigned lanes_less(Vector a, Vector b) {
    if (WORD_SIZE == 8)
        return _mm256_movemask_pd((__m256d)_mm256_cmpgt_epi64(b, a));
    return _mm256_movemask_ps((__m256)_mm256_cmpeq_epi32(greater(a, b), a)) ^ 0xff;
}

// The parts' numbers are squeezed together as the digits of one integer, and then spread over the lanes.
INLINE void store_lanes(Word *to, unsigned lanes, Vector vector) {
    unsigned digits = WORD_SIZE == 4 ? _pdep_u32(lanes, 0x11111111) * 0xf : _pdep_u32(lanes, 0x01010101) * 0xff;
    Vector sources =
        _mm256_srlv_epi32(_mm256_set1_epi32((int)_pext_u32(0x76543210, digits)), _mm256_slli_epi32(part_numbers(), 2));
    store_vector(to, 8 / PARTS, _mm256_permutevar8x32_epi32(vector, sources));
}

#include "runtime/sort/instance.h"
#endif
