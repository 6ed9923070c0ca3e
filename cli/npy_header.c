#include "cli/npy_header.h"

#include "cli/array.h"
#include "cli/dtype.h"
#include "cli/report.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const char MAGIC[] = "\x93NUMPY";
enum { MAGIC_SIZE = sizeof MAGIC - 1, LENGTH_OFFSET = MAGIC_SIZE + 2, ALIGNMENT = 64 };

// ---- Reading ----

// What a dtype says of the field that is wanted, or of itself if it has no fields.
typedef struct Layout {
    int64_t size; // of the whole dtype
    bool has_field;
    Dtype dtype;
    int64_t offset;
    plica_array axes; // the rank, shape and strides that the field has within it
} Layout;

enum { MOST_NESTED_DTYPES = 32 };

typedef struct Parser {
    const char *path, *field;
    char *cursor; // in a copy of the dictionary, which strings are cut out of
    NpyHeader *header;
    plica_array *shaped; // whose shape is being read
    Layout layout;
    int depth;
    bool has_order, has_shape;
} Parser;

static bool malformed(const Parser *parser, const char *expected) {
    return fail("%s: malformed .npy header: expected %s", parser->path, expected);
}

static bool accept(Parser *parser, const char *text) {
    parser->cursor += strspn(parser->cursor, " \t\r\n");
    bool found = strncmp(parser->cursor, text, strlen(text)) == 0;
    parser->cursor += found ? strlen(text) : 0;
    return found;
}

// NULL if no string comes next.
static const char *accept_string(Parser *parser) {
    accept(parser, "u"); // as Python 2 wrote Unicode strings
    if (!accept(parser, "'") && !accept(parser, "\""))
        return NULL;
    char *text = parser->cursor, *end = strchr(text, text[-1]);
    if (!end)
        return NULL;
    *end = '\0';
    parser->cursor = end + 1;
    return text;
}

static bool parse_order(Parser *parser) {
    parser->has_order = true;
    parser->header->fortran_order = accept(parser, "True");
    return parser->header->fortran_order || accept(parser, "False") || malformed(parser, "True or False");
}

static bool parse_size(Parser *parser) {
    plica_array *array = parser->shaped;
    if (!isdigit((unsigned char)*parser->cursor))
        return malformed(parser, "a size");
    if (array->rank == PLICA_MAX_RANK)
        return fail("%s: the array has more than %d axes", parser->path, PLICA_MAX_RANK);
    errno = 0;
    array->shape[array->rank++] = strtoll(parser->cursor, &parser->cursor, 10);
    accept(parser, "L"); // as Python 2 wrote long integers
    return errno == 0 || malformed(parser, "a size that fits in 64 bits");
}

// items = [ item { "," item } [ "," ] ] closer
static bool parse_items(Parser *parser, bool (*parse_item)(Parser *), const char *closer) {
    while (!accept(parser, closer)) {
        if (!parse_item(parser))
            return false;
        if (!accept(parser, ",") && *parser->cursor != *closer)
            return malformed(parser, "a comma");
    }
    return true;
}

static bool parse_shape(Parser *parser, plica_array *array) {
    parser->shaped = array;
    array->rank = 0;
    return accept(parser, "(") ? parse_items(parser, parse_size, ")") : malformed(parser, "a shape");
}

// Puts the axes of `outer` before those of the layout, and counts them in its size. Empty ones are counted last, so
// that every stride is known to fit.
static bool add_outer_axes(const Parser *parser, Layout *layout, const plica_array *outer, bool fortran_order) {
    plica_array axes = *outer;
    if (outer->rank + layout->axes.rank > PLICA_MAX_RANK)
        return fail("%s: the array has more than %d axes", parser->path, PLICA_MAX_RANK);
    for (int step = 0; step < outer->rank; step++) {
        int axis = fortran_order ? step : outer->rank - 1 - step;
        axes.strides[axis] = layout->size;
        if (outer->shape[axis] && __builtin_mul_overflow(layout->size, outer->shape[axis], &layout->size))
            return fail("%s: the header's shape is larger than any file", parser->path);
    }
    for (int axis = 0; axis < layout->axes.rank; axis++, axes.rank++) {
        axes.shape[axes.rank] = layout->axes.shape[axis];
        axes.strides[axes.rank] = layout->axes.strides[axis];
    }
    layout->size = element_count(outer) ? layout->size : 0;
    layout->axes = axes;
    return true;
}

// What follows the first step of `field`, if that is this name or position; otherwise NULL.
static const char *rest_of_field(const char *field, const char *name, int position) {
    if (!field || !*name)
        return NULL;
    size_t length = strcspn(field, ".");
    bool matches = isdigit((unsigned char)*field) ? strtol(field, NULL, 10) == position
                                                  : strlen(name) == length && !strncmp(field, name, length);
    return matches ? field + length + (field[length] == '.') : NULL;
}

static bool parse_dtype(Parser *parser, const char *field, Layout *layout);

// member = "(" name "," dtype [ "," shape ] ")", where padding has an empty name
static bool parse_member(Parser *parser, const char *field, int *position, Layout *record) {
    const char *name = accept(parser, "(") ? accept_string(parser) : NULL;
    if (!name || !accept(parser, ","))
        return malformed(parser, "a field's name");
    Layout member;
    plica_array own = {0};
    if (!parse_dtype(parser, rest_of_field(field, name, *position), &member))
        return false;
    if ((accept(parser, ",") && !parse_shape(parser, &own)) || !add_outer_axes(parser, &member, &own, false))
        return false;
    *position += *name != '\0';
    int64_t start = record->size;
    if (member.has_field) {
        *record = member;
        record->offset += member.size ? start : -member.offset;
    }
    if (__builtin_add_overflow(start, member.size, &record->size))
        return fail("%s: the header's shape is larger than any file", parser->path);
    return accept(parser, ")") || malformed(parser, "the end of a field");
}

static bool parse_members(Parser *parser, const char *field, Layout *record) {
    if (++parser->depth > MOST_NESTED_DTYPES)
        return fail("%s: the dtype is nested more than %d deep", parser->path, MOST_NESTED_DTYPES);
    *record = (Layout){0};
    for (int position = 0; !accept(parser, "]"); accept(parser, ","))
        if (!parse_member(parser, field, &position, record))
            return false;
    parser->depth--;
    return true;
}

// dtype = string | "[" { member "," } "]". `field` is NULL if nothing in it is wanted, and empty if it is itself.
static bool parse_dtype(Parser *parser, const char *field, Layout *layout) {
    if (accept(parser, "["))
        return parse_members(parser, field, layout);
    const char *text = accept_string(parser);
    if (!text)
        return malformed(parser, "a dtype");
    Dtype dtype = dtype_parse(text);
    *layout = (Layout){dtype.size, field && !*field, dtype};
    return dtype.type || (dtype.size >= 0 && !layout->has_field) ||
           fail("%s: unsupported dtype '%.20s' (%s); use bool, an integer type, float16 to float64, complex64 or "
                "complex128",
                parser->path, text, dtype.description);
}

static bool parse_whole_dtype(Parser *parser) {
    bool is_structured = parser->header->is_structured = accept(parser, "[");
    if (is_structured && !parser->field)
        return fail("%s: this is a structured array, but its parameter is no struct or tuple", parser->path);
    if (!(is_structured ? parse_members(parser, parser->field, &parser->layout)
                        : parse_dtype(parser, "", &parser->layout)))
        return false;
    return parser->layout.has_field || fail("%s: its dtype has no field `%s` of numbers", parser->path, parser->field);
}

static bool parse_entry(Parser *parser) {
    const char *key = accept_string(parser);
    if (!key || !accept(parser, ":"))
        return malformed(parser, "a key and a colon");
    if (strcmp(key, "descr") == 0)
        return parse_whole_dtype(parser);
    if (strcmp(key, "fortran_order") == 0)
        return parse_order(parser);
    parser->has_shape = strcmp(key, "shape") == 0;
    return parser->has_shape ? parse_shape(parser, &parser->header->array)
                             : malformed(parser, "descr, fortran_order or shape");
}

static bool is_complete(const Parser *parser) {
    return (parser->layout.has_field && parser->has_order && parser->has_shape) ||
           malformed(parser, "all of descr, fortran_order and shape");
}

static bool describe_array(Parser *parser) {
    NpyHeader *header = parser->header;
    Layout *layout = &parser->layout;
    header->file_rank = header->array.rank;
    header->item_size = layout->size;
    header->offset = layout->offset;
    header->big_endian = layout->dtype.big_endian;
    if (!add_outer_axes(parser, layout, &header->array, header->fortran_order))
        return false;
    header->array = layout->axes;
    header->array.type = layout->dtype.type;
    header->data_size = (size_t)layout->size;
    return true;
}

static bool parse_dictionary(const char *path, const char *field, const char *bytes, size_t length, NpyHeader *header) {
    char *text = memcpy(allocate(length + 1, 1), bytes, length);
    Parser parser = {path, field, text, header};
    bool parsed = accept(&parser, "{")
                      ? parse_items(&parser, parse_entry, "}") && is_complete(&parser) && describe_array(&parser)
                      : malformed(&parser, "a dictionary");
    free(text);
    return parsed;
}

static bool truncated(const char *path, size_t size) {
    return fail("%s: truncated: the file ends inside its header, after %zu bytes", path, size);
}

static bool check_magic_and_version(const char *path, const char *bytes, size_t size) {
    if (size >= 2 && memcmp(bytes, "PK", 2) == 0)
        return fail("%s: this is a zip or .npz archive; extract a .npy file from it", path);
    if (memcmp(bytes, MAGIC, size < MAGIC_SIZE ? size : MAGIC_SIZE) != 0)
        return fail("%s: not a .npy file", path);
    if (size < LENGTH_OFFSET)
        return truncated(path, size);
    unsigned char major = bytes[MAGIC_SIZE], minor = bytes[MAGIC_SIZE + 1];
    return (major >= 1 && major <= 3 && minor == 0) || fail("%s: unsupported .npy version %d.%d", path, major, minor);
}

bool npy_header_parse(const char *path, const char *field, const char *bytes, size_t size, NpyHeader *header) {
    if (!check_magic_and_version(path, bytes, size))
        return false;
    size_t start = LENGTH_OFFSET + (bytes[MAGIC_SIZE] == 1 ? sizeof(uint16_t) : sizeof(uint32_t)), length = 0;
    if (size >= start)
        memcpy(&length, bytes + LENGTH_OFFSET, start - LENGTH_OFFSET);
    *header = (NpyHeader){.size = start + length};
    return size >= header->size ? parse_dictionary(path, field, bytes + start, length, header) : truncated(path, size);
}

// ---- Writing ----

enum { DICTIONARY_ROOM = 64 + PLICA_MAX_RANK * sizeof "9223372036854775807, " };

static int format_dictionary(char text[DICTIONARY_ROOM], const plica_array *array) {
    size_t size = plica_type_size(array->type);
    int length = sprintf(text, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (", size == 1 ? '|' : '<',
                         kind_of(array->type), size);
    for (int axis = 0; axis < array->rank; axis++)
        length += sprintf(text + length, "%s%lld", axis ? ", " : "", (long long)array->shape[axis]);
    return length + sprintf(text + length, "%s), }", array->rank == 1 ? "," : "");
}

// Version 1.0, which every reader knows. Spaces and a newline pad it so that the elements are aligned.
// As in NumPy, its size does not depend on the first axis, so that it can be rewritten once rows have been added.
void npy_header_write(FILE *file, const plica_array *array) {
    char text[DICTIONARY_ROOM];
    int start = LENGTH_OFFSET + sizeof(uint16_t);
    plica_array longest = *array;
    longest.shape[0] = INT64_MAX;
    int length = ((start + format_dictionary(text, &longest)) / ALIGNMENT + 1) * ALIGNMENT - start;
    format_dictionary(text, array);
    fprintf(file, "%s%c%c%c%c%-*s\n", MAGIC, 1, 0, length & 0xff, length >> 8, length - 1, text);
}
