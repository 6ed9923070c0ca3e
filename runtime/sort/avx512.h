// The sort's routines for AVX-512. instance.h says what each of these operations does.
#include "runtime/sort/routines.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define ROUTINE static __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,bmi2,popcnt,prfchw")))
#define INLINE ROUTINE inline __attribute__((always_inline))

typedef __m512i Vector;
enum { BEST_VECTORS = 16 };

// Lanes are moved and masked in parts of 32 bits, whatever their size.
enum { PARTS = WORD_SIZE / 4 };

// With no branch, for a count of up to 15 vectors.
INLINE __mmask16 first_lanes(int64_t count) {
    if (__builtin_constant_p(count) && count >= 16 / PARTS)
        return 0xffff;
    return _bzhi_u32(0xffff, (count & ~(count >> 63)) * PARTS);
}

// Compilers make a known vector of ones from a register's old value, and so wait for the sort before to end.
INLINE Vector load_vector(const Word *from, int64_t count) {
    int ones = -1;
    __asm__("" : "+r"(ones));
    return _mm512_mask_loadu_epi32(_mm512_set1_epi32(ones), first_lanes(count), from);
}

INLINE void store_vector(Word *to, int64_t count, Vector vector) {
    _mm512_mask_storeu_epi32(to, first_lanes(count), vector);
}

INLINE Vector lesser(Vector a, Vector b) {
    return WORD_SIZE == 4 ? _mm512_min_epu32(a, b) : _mm512_min_epu64(a, b);
}

INLINE Vector greater(Vector a, Vector b) {
    return WORD_SIZE == 4 ? _mm512_max_epu32(a, b) : _mm512_max_epu64(a, b);
}

INLINE Vector swap_lanes(Vector vector, int flip) {
    Vector parts = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    switch (flip * PARTS) { // shuffles within 128 bits are quicker
    case 1: return _mm512_shuffle_epi32(vector, _MM_PERM_CDAB);
    case 2: return _mm512_shuffle_epi32(vector, _MM_PERM_BADC);
    case 3: return _mm512_shuffle_epi32(vector, _MM_PERM_ABCD);
    default: return _mm512_permutexvar_epi32(parts ^ _mm512_set1_epi32(flip * PARTS), vector);
    }
}

INLINE Vector order_lanes(Vector a, Vector b, int upper) {
    __mmask16 lanes = upper == 1 ? 0xaaaa : upper == 2 ? 0xcccc : upper == 4 ? 0xf0f0 : 0xff00;
    return WORD_SIZE == 4 ? _mm512_mask_max_epu32(lesser(a, b), lanes, a, b)
                          : _mm512_mask_max_epu64(lesser(a, b), (__mmask8)lanes, a, b);
}

INLINE Vector zip_lanes(Vector a, Vector b, bool high) {
    Vector parts = WORD_SIZE == 4 ? _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23)
                                  : _mm512_setr_epi32(0, 1, 16, 17, 2, 3, 18, 19, 4, 5, 20, 21, 6, 7, 22, 23);
    return _mm512_permutex2var_epi32(a, parts | _mm512_set1_epi32(8 * high), b);
}

INLINE Vector broadcast(Word word) {
    return WORD_SIZE == 4 ? _mm512_set1_epi32((int)word) : _mm512_set1_epi64((int64_t)word);
}

INLINE unsigned lanes_less(Vector a, Vector b) {
    return WORD_SIZE == 4 ? _mm512_cmplt_epu32_mask(a, b) : _mm512_cmplt_epu64_mask(a, b);
}

// Compressing straight to memory is slow on some processors.
INLINE void store_lanes(Word *to, unsigned lanes, Vector vector) {
    _mm512_storeu_si512(to, WORD_SIZE == 4 ? _mm512_mask_compress_epi32(vector, lanes, vector)
                                           : _mm512_mask_compress_epi64(vector, lanes, vector));
}

#define HAS_LOOK_UP
typedef Word Words __attribute__((vector_size(64)));

INLINE Words look_up(const Word *table, Words places) {
    if (WORD_SIZE == 4)
        return (Words)_mm512_permutexvar_epi32((Vector)places, _mm512_loadu_si512(table));
    return (Words)_mm512_permutex2var_epi64(_mm512_loadu_si512(table), (Vector)places, _mm512_loadu_si512(table + 8));
}

INLINE Words look_up_rules(const uint32_t *rules, Words places) {
    return (Words)_mm512_maskz_permutex2var_epi32(WORD_SIZE == 4 ? 0xffff : 0x5555, _mm512_loadu_si512(rules),
                                                  (Vector)places, _mm512_loadu_si512(rules + 16));
}

INLINE Words choose_above(Words a, Words b, Words yes, Words no) {
    unsigned lanes = lanes_less((Vector)b, (Vector)a);
    return (Words)(WORD_SIZE == 4 ? _mm512_mask_mov_epi32((Vector)no, lanes, (Vector)yes)
                                  : _mm512_mask_mov_epi64((Vector)no, lanes, (Vector)yes));
}

#include "runtime/sort/instance.h"
#endif
