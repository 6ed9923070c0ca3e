#include "cli/print.h"

#include "cli/array.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_SHOWN_IN_FULL = 100, FLOAT_ROOM = 32 };

static bool reads_back(const char *text, double value, bool single) {
    return (single ? strtof(text, NULL) : strtod(text, NULL)) == value;
}

// At a power of two the gap above is twice the gap below, so the next decimal up may read back when the nearest does
// not. After a 9 that decimal is a shorter one, which was tried before.
static bool next_up_reads_back(char *text, double value, bool single) {
    char *last = strchr(text, 'e') - 1;
    return ++*last <= '9' && reads_back(text, value, single);
}

// Returns how many decimals are left. The point goes with the last of them.
static int drop_final_zeros(char *text, int decimals) {
    char *exponent = strchr(text, 'e'), *end = exponent;
    for (; decimals && end[-1] == '0'; decimals--)
        end--;
    memmove(end - (end[-1] == '.'), exponent, strlen(exponent) + 1);
    return decimals;
}

// Writes `value` in exponent form with the fewest digits that read back as it, and returns how many follow the point.
// Any decimal of DBL_DIG digits survives the trip through a normal double, so fewer need no trials of their own.
static int format_shortest(char text[FLOAT_ROOM], double value, bool single) {
    bool is_normal = fabs(value) >= (single ? FLT_MIN : DBL_MIN);
    int sure_digits = single ? FLT_DIG : DBL_DIG;
    for (int decimals = is_normal ? sure_digits - 1 : 0;; decimals++) {
        snprintf(text, FLOAT_ROOM, "%.*e", decimals, value);
        if (reads_back(text, value, single) || next_up_reads_back(text, value, single))
            return drop_final_zeros(text, decimals);
    }
}

static void print_finite(double value, bool single) {
    char text[FLOAT_ROOM];
    int decimals = format_shortest(text, value, single);
    int exponent = atoi(strchr(text, 'e') + 1);
    if (exponent < -4 || exponent >= 16)
        fputs(text, stdout);
    else
        printf("%.*f", decimals > exponent ? decimals - exponent : 0, strtod(text, NULL));
}

static void print_float(double value, bool single) {
    if (isfinite(value))
        print_finite(value, single);
    else
        fputs(isnan(value) ? "nan" : value < 0 ? "-inf" : "inf", stdout);
}

static void print_element(const plica_array *array, int64_t index) {
    size_t size = plica_type_size(array->type), spare_bits = 64 - 8 * size;
    union {
        uint64_t bits;
        float f32;
        double f64;
    } element = {0};
    memcpy(&element, (const char *)array->data + index * size, size);
    switch (kind_of(array->type)) {
    case BOOLEAN: fputs(element.bits ? "true" : "false", stdout); break;
    case SIGNED: printf("%" PRId64, (int64_t)(element.bits << spare_bits) >> spare_bits); break;
    case UNSIGNED: printf("%" PRIu64, element.bits); break;
    case FLOATING: print_float(size == sizeof(float) ? element.f32 : element.f64, size == sizeof(float)); break;
    }
}

// Prints the part at `index` among those of the axes before `axis`, keeping `edge` items at each end of an axis.
static void print_part(const plica_array *array, int axis, int64_t index, int64_t edge) {
    if (axis == array->rank) {
        print_element(array, index);
        return;
    }
    int64_t size = array->shape[axis];
    putchar('[');
    for (int64_t i = 0; i < size; i++) {
        bool skips = i == edge && size - edge > edge;
        fputs(skips ? ", ..., " : i ? ", " : "", stdout);
        i = skips ? size - edge : i;
        print_part(array, axis + 1, index * size + i, edge);
    }
    putchar(']');
}

static void print_shape(const plica_array *array) {
    printf("  (%s[", plica_type_name(array->type));
    for (int axis = 0; axis < array->rank; axis++)
        printf("%s%" PRId64, axis ? ", " : "", array->shape[axis]);
    fputs("])", stdout);
}

void print_array(const plica_array *array) {
    uint64_t count = element_count(array);
    bool abridged = count > MOST_SHOWN_IN_FULL && isatty(STDOUT_FILENO);
    if (count == 0)
        fputs("[]", stdout);
    else
        print_part(array, 0, 0, !abridged ? INT64_MAX : array->rank <= 2 ? 3 : 1);
    if (abridged || (count == 0 && array->rank > 1))
        print_shape(array);
    putchar('\n');
}
