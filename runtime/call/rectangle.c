// Vectors of 16 bytes are enough to keep up with the caches here, and every supported processor has them.
#include "runtime/call/rectangle.h"

#include "lib/base/numbers.h"

#include <stdlib.h>
#include <string.h>

enum {
    VECTOR = 16,        // bytes
    MOST_STEP = 4,      // elements; beyond it, picking them out of whole vectors gains little
    LEAST_VECTORS = 16, // to repay planning that
};

// pick(bytes, places) gives zero for a place that is NOWHERE. INTERLEAVE() zips the low or the high halves.
enum { NOWHERE = 0x80 };
#if defined(__x86_64__)
#include <tmmintrin.h>
#define PICKS __attribute__((target("ssse3")))
typedef __m128i Bytes;
#define pick _mm_shuffle_epi8
#define INTERLEAVE(bits, a, b, high) ((high) ? _mm_unpackhi_epi##bits(a, b) : _mm_unpacklo_epi##bits(a, b))
#else
#include <arm_neon.h>
#define PICKS
typedef uint8x16_t Bytes;
#define pick vqtbl1q_u8
#define ZIP(half, bits, a, b) (Bytes) vzip##half##q_u##bits((LANES_##bits)(a), (LANES_##bits)(b))
#define LANES_8 uint8x16_t
#define LANES_16 uint16x8_t
#define LANES_32 uint32x4_t
#define LANES_64 uint64x2_t
#define INTERLEAVE(bits, a, b, high) ((high) ? ZIP(2, bits, a, b) : ZIP(1, bits, a, b))
#endif

// So that each caller's constants shape the loops.
#define SPECIALISED static inline __attribute__((always_inline))

SPECIALISED Bytes interleave(Bytes a, Bytes b, bool high, int size) {
    return size == 1   ? INTERLEAVE(8, a, b, high)
           : size == 2 ? INTERLEAVE(16, a, b, high)
           : size == 4 ? INTERLEAVE(32, a, b, high)
                       : INTERLEAVE(64, a, b, high);
}

static inline Bytes load(const void *from) {
    Bytes bytes;
    memcpy(&bytes, from, VECTOR);
    return bytes;
}

// ---- One element at a time ----

SPECIALISED void copy_elements(Rectangle r, char *to, const char *from, Type type) {
    for (int64_t row = 0; row < r.rows; row++, to += r.to.row, from += r.from.row)
#pragma GCC unroll 4
        for (int64_t at = 0; at < r.length; at++)
            if (type == PLICA_BOOL)
                to[at * r.to.element] = (char)(from[at * r.from.element] != 0);
            else
                memcpy(to + at * r.to.element, from + at * r.from.element, (size_t)type_size(type));
}

// ---- From columns to rows ----

// Each round zips the upper half of the rows with the lower.
SPECIALISED void transpose_square(const Rectangle *r, char *to, const char *from, int size) {
    int side = VECTOR / size;
    Bytes rows[VECTOR], zipped[VECTOR];
#pragma GCC unroll 16
    for (int at = 0; at < side; at++)
        rows[at] = load(from + at * r->from.element);
#pragma GCC unroll 4
    for (int round = 1; round < side; round *= 2) {
#pragma GCC unroll 16
        for (int at = 0; at < side; at++)
            zipped[at] = interleave(rows[at / 2], rows[at / 2 + side / 2], at % 2, size);
#pragma GCC unroll 16
        for (int at = 0; at < side; at++)
            rows[at] = zipped[at];
    }
#pragma GCC unroll 16
    for (int at = 0; at < side; at++)
        memcpy(to + at * r->to.row, &rows[at], VECTOR);
}

// The last square each way overlaps the one before.
SPECIALISED void transpose(Rectangle r, char *to, const char *from, int size) {
    int side = VECTOR / size;
    for (int64_t top = 0; top < r.rows; top += side)
        for (int64_t left = 0; left < r.length; left += side) {
            int64_t row = smaller(top, r.rows - side), at = smaller(left, r.length - side);
            transpose_square(&r, to + row * r.to.row + at * size, from + row * size + at * r.from.element, size);
        }
}

// ---- From elements a short step apart ----

// A vector of elements that lie `step` bytes apart comes from `count` vectors, which begin `start` bytes from its
// first.
typedef struct Picking {
    int64_t start;
    int count;
    unsigned char places[MOST_STEP][VECTOR];
} Picking;

// The vectors run on past the last element, in the row's own direction.
static Picking plan_picking(int64_t step, int size) {
    Picking picking = {.count = (int)(llabs(step) / size)};
    picking.start = step > 0 ? 0 : size - picking.count * VECTOR;
    memset(picking.places, NOWHERE, sizeof picking.places);
    for (int byte = 0; byte < VECTOR; byte++) {
        int64_t place = byte / size * step + byte % size - picking.start;
        picking.places[place / VECTOR][byte] = (unsigned char)(place % VECTOR);
    }
    return picking;
}

PICKS SPECIALISED void pick_vectors(const Picking *picking, int count, Rectangle r, char *to, const char *from) {
    int64_t side = VECTOR / type_size(r.type), advance = r.from.element * side, vectors = r.length / side;
    Bytes places[MOST_STEP];
    memcpy(places, picking->places, sizeof places);
    for (int64_t row = 0; row < r.rows; row++, to += r.to.row, from += r.from.row)
        for (int64_t vector = 0; vector < vectors; vector++) {
            Bytes picked = {0};
#pragma GCC unroll 4
            for (int64_t part = 0; part < count; part++)
                picked |= pick(load(from + picking->start + vector * advance + part * VECTOR), places[part]);
            memcpy(to + vector * VECTOR, &picked, VECTOR);
        }
}

// Returns how many elements of each row it has copied. It leaves the last, so as to read nothing beyond it.
PICKS static int64_t pick_rows(Rectangle r, char *to, const char *from) {
    Picking picking = plan_picking(r.from.element, type_size(r.type));
    r.length = (r.length - 1) & -(VECTOR / type_size(r.type));
    switch (picking.count) {
    case 1: pick_vectors(&picking, 1, r, to, from); break;
    case 2: pick_vectors(&picking, 2, r, to, from); break;
    case 3: pick_vectors(&picking, 3, r, to, from); break;
    default: pick_vectors(&picking, MOST_STEP, r, to, from);
    }
    return r.length;
}

// ---- Choosing ----

// Into packed rows. Returns how many elements of each it has copied.
SPECIALISED int64_t copy_vectors(Rectangle r, char *to, const char *from, int size) {
    int64_t side = VECTOR / size, step = llabs(r.from.element) / size;
    if (r.from.element == size) {
        for (int64_t row = 0; row < r.rows; row++)
            memcpy(to + row * r.to.row, from + row * r.from.row, (size_t)(r.length * size));
        return r.length;
    }
    if (r.from.row == size && r.rows >= side && r.length >= side) {
        transpose(r, to, from, size);
        return r.length;
    }
    bool repays = side > 2 && r.length > side && r.rows * r.length >= LEAST_VECTORS * side;
    return repays && step > 0 && step <= MOST_STEP ? pick_rows(r, to, from) : 0;
}

// The host's true may be any nonzero byte. Blocks of a fixed length let the compiler use vectors.
static void settle_truths(char *truths, int64_t count) {
    int64_t at = 0;
    for (; at + VECTOR <= count; at += VECTOR)
        for (int byte = 0; byte < VECTOR; byte++)
            truths[at + byte] = (char)(truths[at + byte] != 0);
    for (; at < count; at++)
        truths[at] = (char)(truths[at] != 0);
}

SPECIALISED void copy_as(Type type, Rectangle r, char *to, const char *from) {
    int64_t done = r.to.element == type_size(type) ? copy_vectors(r, to, from, type_size(type)) : 0;
    for (int64_t row = 0; type == PLICA_BOOL && done && row < r.rows; row++)
        settle_truths(to + row * r.to.row, done);
    r.length -= done;
    if (r.length)
        copy_elements(r, to + done * r.to.element, from + done * r.from.element, type);
}

void copy_rectangle(const Rectangle *rectangle, char *to, const char *from) {
    switch (rectangle->type == PLICA_BOOL ? 0 : type_size(rectangle->type)) {
    case 0: copy_as(PLICA_BOOL, *rectangle, to, from); break;
    case 1: copy_as(PLICA_U8, *rectangle, to, from); break;
    case 2: copy_as(PLICA_U16, *rectangle, to, from); break;
    case 4: copy_as(PLICA_U32, *rectangle, to, from); break;
    default: copy_as(PLICA_U64, *rectangle, to, from);
    }
}
