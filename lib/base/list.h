// Growable arrays in an arena. Zero is an empty list; a list is passed by value once it is complete.
#ifndef PLICA_BASE_LIST_H
#define PLICA_BASE_LIST_H

#include "lib/base/arena.h"

#define LIST(type)           \
    struct {                 \
        type *items;         \
        int count, capacity; \
    }

// `item` is evaluated after the list has grown, and must not itself push to `list`.
#define PUSH(arena, list, item)                                                                              \
    ((list).items = list_reserve(arena, (list).items, (list).count, &(list).capacity, sizeof *(list).items), \
     (list).items[(list).count] = (item), (void)(list).count++)

// EACH (value, values) { ... }
#define EACH(item, list)                                                                           \
    for (int item##_at = 0, item##_once = 1; item##_once && item##_at < (list).count; item##_at++) \
        for (__typeof__(*(list).items) item = (item##_once = 0, (list).items[item##_at]); !item##_once; item##_once = 1)

#define EACH_REVERSED(item, list)                                                                       \
    for (int item##_at = (list).count - 1, item##_once = 1; item##_once && item##_at >= 0; item##_at--) \
        for (__typeof__(*(list).items) item = (item##_once = 0, (list).items[item##_at]); !item##_once; item##_once = 1)

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

// `items`, or a larger copy, with room for one more.
void *list_reserve(Arena *arena, void *items, int count, int *capacity, size_t item_bytes)
    __attribute__((returns_nonnull));

#endif
