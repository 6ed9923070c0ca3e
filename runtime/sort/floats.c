#include "runtime/sort/floats.h"

#include <string.h>

typedef enum FloatClass { NEGATIVE, ZERO, POSITIVE, NOT_A_NUMBER, CLASS_COUNT } FloatClass;

static inline FloatClass classify(const char *element, int size) {
    uint64_t bits = size == 4 ? (uint64_t)*(const uint32_t *)element << 32 : *(const uint64_t *)element;
    uint64_t magnitude = bits << 1, infinity = size == 4 ? UINT64_C(0xff) << 56 : UINT64_C(0x7ff) << 53;
    return magnitude > infinity ? NOT_A_NUMBER : magnitude == 0 ? ZERO : (FloatClass)(POSITIVE - 2 * (bits >> 63));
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

void restore_floats(const Stretch *pieces, int count) {
    const Sorting *sorting = pieces->sorter->sorting;
    Places wanted = sorting->wanted ? *sorting->wanted : (Places){0, sorting->length};
    int size = pieces->sorter->output_size;
    Places next[CLASS_COUNT] = {0};
    bool has_any = false;
    for (FloatClass class = ZERO; class < CLASS_COUNT; class += NOT_A_NUMBER - ZERO) {
        next[class] = (Places){find_class(pieces, wanted, class), find_class(pieces, wanted, class + 1)};
        bool is_present = next[class].first < next[class].end;
        if (is_present && wanted.first && next[class].first == wanted.first)
            next[class].first = count_before_class(pieces, class);
        has_any |= is_present;
    }
    for (const Stretch *piece = pieces; has_any && piece < pieces + count; piece++)
        for (int64_t i = 0; i < piece->keys.count; i++) {
            const char *element = (const char *)piece->keys.data + i * size;
            Places *places = &next[classify(element, size)];
            if (places->first < places->end)
                memcpy(pieces->output + places->first++ * size, element, size);
        }
}
