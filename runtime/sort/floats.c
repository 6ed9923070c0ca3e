#include "runtime/sort/floats.h"

#include <string.h>

typedef enum FloatClass { NEGATIVE, ZERO, POSITIVE, NOT_A_NUMBER } FloatClass;

static inline FloatClass classify(const char *element, int size) {
    uint64_t bits = size == 4 ? (uint64_t)*(const uint32_t *)element << 32 : *(const uint64_t *)element;
    uint64_t magnitude = bits << 1, infinity = size == 4 ? UINT64_C(0xff) << 56 : UINT64_C(0x7ff) << 53;
    // Counts the classes that it lies beyond, since a branch would often be guessed wrong.
    int is_nan = magnitude > infinity, is_positive = (int64_t)bits > 0;
    return (FloatClass)(((magnitude == 0) | is_positive | is_nan) + (is_positive | is_nan) + is_nan);
}

// Where `class` starts among some places that are sorted.
static int64_t find_class(const Stretch *row, Places places, FloatClass class) {
    while (places.first < places.end) {
        int64_t middle = places.first + (places.end - places.first) / 2;
        if (classify(stretch_output_at(row, middle), row->sorter->output_size) < class)
            places.first = middle + 1;
        else
            places.end = middle;
    }
    return places.first;
}

// The same in the whole row, which need not be sorted.
static int64_t count_before_class(const Stretch *row, FloatClass class) {
    int size = row->sorter->output_size;
    int64_t count = 0;
    for (int64_t i = 0; i < row->keys.count; i++)
        count += classify((const char *)row->keys.data + i * size, size) < class;
    return count;
}

// Copies the elements of one class to the places from `*next` up to `end`.
static inline void restore_class(const Stretch *piece, FloatClass class, int size, int64_t *next, int64_t end) {
    int64_t place = *next;
    for (int64_t i = 0; i < piece->keys.count && place < end; i++) {
        const char *element = (const char *)piece->keys.data + i * size;
        memcpy(piece->output + place * size, element, size);
        place += classify(element, size) == class;
    }
    *next = place;
}

void restore_floats(const Stretch *pieces, int count) {
    const Sorting *sorting = pieces->sorter->sorting;
    Places wanted = sorting->wanted ? *sorting->wanted : (Places){0, sorting->length};
    for (FloatClass class = ZERO; class <= NOT_A_NUMBER; class += NOT_A_NUMBER - ZERO) {
        int64_t next = find_class(pieces, wanted, class), end = find_class(pieces, wanted, class + 1);
        if (next < end && next == wanted.first && next > 0)
            next = count_before_class(pieces, class);
        for (const Stretch *piece = pieces; piece < pieces + count; piece++)
            if (piece->sorter->output_size == 4)
                restore_class(piece, class, 4, &next, end);
            else
                restore_class(piece, class, 8, &next, end);
    }
}
