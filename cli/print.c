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

static bool reads_back(const char *text, double value, Type type) {
    return read_real(type, text, NULL) == value;
}

// At a power of two the gap above is twice the gap below, so the next decimal up may read back when the nearest does
// not. After a 9 that decimal is a shorter one, which was tried before.
static bool next_up_reads_back(char *text, double value, Type type) {
    char *last = strchr(text, 'e') - 1;
    return ++*last <= '9' && reads_back(text, value, type);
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
static int format_shortest(char text[FLOAT_ROOM], double value, Type type) {
    bool single = type == PLICA_F32, is_normal = type != PLICA_F16 && fabs(value) >= (single ? FLT_MIN : DBL_MIN);
    int sure_digits = single ? FLT_DIG : DBL_DIG;
    for (int decimals = is_normal ? sure_digits - 1 : 0;; decimals++) {
        snprintf(text, FLOAT_ROOM, "%.*e", decimals, value);
        if (reads_back(text, value, type) || next_up_reads_back(text, value, type))
            return drop_final_zeros(text, decimals);
    }
}

static void print_finite(double value, Type type) {
    char text[FLOAT_ROOM];
    int decimals = format_shortest(text, value, type);
    int exponent = atoi(strchr(text, 'e') + 1);
    if (exponent < -4 || exponent >= 16)
        fputs(text, stdout);
    else
        printf("%.*f", decimals > exponent ? decimals - exponent : 0, strtod(text, NULL));
}

static void print_float(double value, Type type) {
    if (isfinite(value))
        print_finite(value, type);
    else
        fputs(isnan(value) ? "nan" : value < 0 ? "-inf" : "inf", stdout);
}

static double real_at(const plica_array *array, int64_t index) {
    if (array->type == PLICA_F16)
        return half_to_double(((const uint16_t *)array->data)[index]);
    return part_type(array->type) == PLICA_F32 ? ((const float *)array->data)[index]
                                               : ((const double *)array->data)[index];
}

static void print_complex(double real, double imaginary, Type type) {
    print_float(real, type);
    putchar(signbit(imaginary) && !isnan(imaginary) ? '-' : '+');
    print_float(fabs(imaginary), type);
    putchar('j');
}

static void print_integer(const plica_array *array, int64_t index) {
    size_t size = plica_type_size(array->type), spare_bits = 64 - 8 * size;
    uint64_t bits = 0;
    memcpy(&bits, (const char *)array->data + index * size, size);
    if (kind_of(array->type) == SIGNED)
        printf("%" PRId64, (int64_t)(bits << spare_bits) >> spare_bits);
    else
        printf("%" PRIu64, bits);
}

static void print_element(const plica_array *array, int64_t index) {
    switch (kind_of(array->type)) {
    case BOOLEAN: fputs(((const char *)array->data)[index] ? "true" : "false", stdout); break;
    case FLOATING: print_float(real_at(array, index), array->type); break;
    case COMPLEX:
        print_complex(real_at(array, 2 * index), real_at(array, 2 * index + 1), part_type(array->type));
        break;
    default: print_integer(array, index);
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
