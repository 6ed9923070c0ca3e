// The sort's routines for AVX2. network.h says what each of these operations does.
#include "runtime/sort/routines.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define ROUTINE static __attribute__((target("avx2,bmi2")))
#define INLINE ROUTINE inline __attribute__((always_inline))

typedef __m256i Vector;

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

#include "runtime/sort/instance.h"
#endif
