// Copies a rectangle of elements that fits the cache, on this thread.
#ifndef PLICA_CALL_RECTANGLE_H
#define PLICA_CALL_RECTANGLE_H

#include "lib/scalar/scalar.h"

// Where its rows and their elements lie, in bytes.
typedef struct Spacing {
    int64_t row, element;
} Spacing;

typedef struct Rectangle {
    Type type;
    int64_t rows, length;
    Spacing to, from;
} Rectangle;

// It may read the bytes between a row's elements, and writes only elements. Any true bool becomes 1.
void copy_rectangle(const Rectangle *rectangle, char *to, const char *from);

#endif
