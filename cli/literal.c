#include "cli/literal.h"

#include "cli/array.h"
#include "cli/report.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct Parser {
    const plica_parameter *parameter;
    const char *cursor;
    plica_array *array;
    char *next_element;
    bool sized[PLICA_MAX_RANK]; // a list has ended on this axis, so later ones must match it
} Parser;

static int word_length(const Parser *parser) {
    return (int)strcspn(parser->cursor, ",[] \t\r\n");
}

static bool expected(const Parser *parser, const char *what) {
    const char *name = parser->parameter->name, *type = parser->parameter->text;
    if (!*parser->cursor)
        return fail("%s: %s: expected %s, but the argument ends", name, type, what);
    int length = word_length(parser);
    return fail("%s: %s: expected %s, but found '%.*s'", name, type, what, length ? length : 1, parser->cursor);
}

static bool does_not_fit(const Parser *parser) {
    const plica_parameter *parameter = parser->parameter;
    return fail("%s: %s: %.*s does not fit in %s", parameter->name, parameter->text, word_length(parser),
                parser->cursor, plica_type_name(parameter->type));
}

static void skip_space(Parser *parser) {
    while (isspace((unsigned char)*parser->cursor))
        parser->cursor++;
}

static bool accept(Parser *parser, char mark) {
    skip_space(parser);
    bool found = *parser->cursor == mark;
    parser->cursor += found;
    return found;
}

// Stores the element that the current word spells, and moves past the word.
static bool store(Parser *parser, const void *element) {
    parser->next_element = mempcpy(parser->next_element, element, plica_type_size(parser->array->type));
    parser->cursor += word_length(parser);
    return true;
}

static bool is_whole_word(const Parser *parser, const char *end) {
    return end > parser->cursor && end == parser->cursor + word_length(parser);
}

static bool word_is(const Parser *parser, const char *word) {
    return strncmp(parser->cursor, word, strlen(word)) == 0 && is_whole_word(parser, parser->cursor + strlen(word));
}

static bool parse_boolean(Parser *parser) {
    bool value = word_is(parser, "true");
    return value || word_is(parser, "false") ? store(parser, &value) : expected(parser, "true or false");
}

static uint64_t largest_magnitude(int32_t type, bool negative) {
    uint64_t all_ones = UINT64_MAX >> (64 - 8 * plica_type_size(type));
    if (kind_of(type) == SIGNED)
        return all_ones / 2 + negative;
    return negative ? 0 : all_ones;
}

static bool parse_integer(Parser *parser) {
    bool negative = *parser->cursor == '-';
    const char *digits = parser->cursor + (negative || *parser->cursor == '+');
    char *end;
    errno = 0;
    uint64_t magnitude = strtoull(digits, &end, strncasecmp(digits, "0x", 2) == 0 ? 16 : 10);
    if (!isdigit((unsigned char)*digits) || !is_whole_word(parser, end))
        return expected(parser, "an integer");
    if (errno == ERANGE || magnitude > largest_magnitude(parser->array->type, negative))
        return does_not_fit(parser);
    return store(parser, &(uint64_t){negative ? -magnitude : magnitude});
}

// Reads the real number at `*next`, if there is one, and moves past it. Gives false if it is too large for its type.
static bool read_part(Type type, const char **next, double *value) {
    char *end;
    *value = read_real(type, *next, &end);
    bool overflows = isinf(*value) && tolower((unsigned char)(*next)[strspn(*next, "+-")]) != 'i';
    *next = end;
    return !overflows;
}

static bool store_reals(Parser *parser, const double parts[2]) {
    switch (part_type(parser->array->type)) {
    case PLICA_F16: return store(parser, &(uint16_t){half_from_double(parts[0])});
    case PLICA_F32: return store(parser, (float[]){(float)parts[0], (float)parts[1]});
    default: return store(parser, parts);
    }
}

static bool parse_float(Parser *parser) {
    const char *end = parser->cursor;
    double parts[2] = {0};
    bool fits = read_part(parser->array->type, &end, parts);
    if (!is_whole_word(parser, end))
        return expected(parser, "a number");
    return fits ? store_reals(parser, parts) : does_not_fit(parser);
}

static bool is_imaginary_unit(char letter) {
    return letter == 'i' || letter == 'j';
}

// complex = real | real unit | real ( "+" | "-" ) real unit
static bool parse_complex(Parser *parser) {
    Type type = part_type(parser->array->type);
    const char *end = parser->cursor;
    double parts[2] = {0};
    bool fits = read_part(type, &end, parts), has_number = end > parser->cursor;
    if (has_number && is_imaginary_unit(*end)) {
        parts[1] = parts[0];
        parts[0] = 0;
        end++;
    } else if (has_number && (*end == '+' || *end == '-')) {
        fits &= read_part(type, &end, parts + 1);
        end = is_imaginary_unit(*end) ? end + 1 : parser->cursor;
    }
    if (!is_whole_word(parser, end))
        return expected(parser, "a complex number such as 1-2.5j");
    return fits ? store_reals(parser, parts) : does_not_fit(parser);
}

static bool parse_element(Parser *parser) {
    skip_space(parser);
    switch (kind_of(parser->array->type)) {
    case BOOLEAN: return parse_boolean(parser);
    case FLOATING: return parse_float(parser);
    case COMPLEX: return parse_complex(parser);
    default: return parse_integer(parser);
    }
}

static bool set_size(Parser *parser, int axis, int64_t size) {
    if (parser->sized[axis] && parser->array->shape[axis] != size)
        return fail("%s: %s: rows must be of one length, but %lld follows %lld", parser->parameter->name,
                    parser->parameter->text, (long long)size, (long long)parser->array->shape[axis]);
    parser->sized[axis] = true;
    parser->array->shape[axis] = size;
    return true;
}

// value = element | "[" [ value { "," value } [ "," ] ] "]"
static bool parse_value(Parser *parser, int axis) {
    if (axis == parser->array->rank)
        return parse_element(parser);
    if (!accept(parser, '['))
        return expected(parser, axis == 0 ? "'[' or a .npy file" : "'['");
    int64_t size = 0;
    for (; !accept(parser, ']'); size++) {
        if (!parse_value(parser, axis + 1))
            return false;
        if (!accept(parser, ',') && *parser->cursor != ']')
            return expected(parser, "',' or ']'");
    }
    return set_size(parser, axis, size);
}

static bool parse_end(Parser *parser) {
    skip_space(parser);
    return !*parser->cursor || expected(parser, "nothing more");
}

bool literal_parse(const char *text, const plica_parameter *parameter, plica_array *array) {
    void *room = allocate(strlen(text), plica_type_size(parameter->type)); // an element takes at least one character
    *array = (plica_array){.data = room, .type = parameter->type, .rank = parameter->rank};
    Parser parser = {parameter, text, array, room};
    if (parse_value(&parser, 0) && parse_end(&parser))
        return true;
    free(room);
    array->data = NULL;
    return false;
}
