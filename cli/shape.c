#include "cli/shape.h"

#include "cli/array.h"
#include "cli/report.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool is_shape(const char *word) {
    size_t name = strspn(word, "abcdefghijklmnopqrstuvwxyz0123456789");
    return isalpha((unsigned char)*word) && word[name] == '[' && !strpbrk(word, "/.");
}

// shape = "[" size { "," size } "]"
static bool parse_sizes(const char *cursor, plica_array *array) {
    do {
        cursor += 1 + strspn(cursor + 1, " ");
        if (!isdigit((unsigned char)*cursor) || array->rank == PLICA_MAX_RANK)
            return false;
        char *end;
        errno = 0;
        array->shape[array->rank++] = strtoll(cursor, &end, 10);
        cursor = end + strspn(end, " ");
    } while (!errno && *cursor == ',');
    return !errno && strcmp(cursor, "]") == 0;
}

static bool fits_in_memory(const plica_array *array) {
    double bytes = (double)plica_type_size(array->type);
    for (int axis = 0; axis < array->rank; axis++)
        bytes *= (double)array->shape[axis];
    return bytes <= (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
}

// Integers stay zero, which is an index into any array that has elements. Each argument goes on with one sequence, so
// that no two are equal.
static void fill(const plica_array *array) {
    static unsigned short state[3] = {1, 2, 3};
    enum { FLOAT_STEPS = 1 << 24 }; // so that an f32 is exact, and never rounds up to 1
    uint64_t count = kind_of(array->type) == FLOATING || array->type == PLICA_BOOL ? element_count(array) : 0;
    for (uint64_t at = 0; at < count; at++) {
        double value = erand48(state);
        if (array->type == PLICA_F64)
            ((double *)array->data)[at] = value;
        else if (array->type == PLICA_F32)
            ((float *)array->data)[at] = (float)(int32_t)(value * FLOAT_STEPS) / FLOAT_STEPS;
        else
            ((bool *)array->data)[at] = value < 0.5;
    }
}

bool shape_parse(const char *text, const plica_parameter *parameter, plica_array *array) {
    const char *type = plica_type_name(parameter->type), *bracket = strchr(text, '[');
    *array = (plica_array){.type = parameter->type};
    if (!parameter->rank)
        return fail("%s: %s: a scalar needs a value, not the shape '%s'", parameter->name, parameter->text, text);
    if (!parse_sizes(bracket, array))
        return fail("%s: %s: '%s' is no shape; write whole numbers between commas, as in %s[1000, 3]", parameter->name,
                    parameter->text, text, type);
    if (strlen(type) != (size_t)(bracket - text) || strncmp(text, type, strlen(type)) != 0 ||
        array->rank != parameter->rank)
        return fail("%s: %s: expected a shape of %s with %d size%s, but found '%s'", parameter->name, parameter->text,
                    type, parameter->rank, parameter->rank == 1 ? "" : "s", text);
    if (!fits_in_memory(array))
        return fail("%s: %s: %s is larger than this machine's memory", parameter->name, parameter->text, text);
    array->data = allocate(element_count(array), plica_type_size(array->type));
    fill(array);
    return true;
}
