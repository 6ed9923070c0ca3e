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

typedef struct Parser {
    const char *path;
    char *cursor; // in a copy of the dictionary, which strings are cut out of
    NpyHeader *header;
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

static bool parse_dtype(Parser *parser) {
    if (accept(parser, "["))
        return fail("%s: unsupported dtype (a structured array); save each field to a file of its own", parser->path);
    const char *text = accept_string(parser);
    if (!text)
        return malformed(parser, "a dtype");
    Dtype dtype = dtype_parse(text);
    parser->header->big_endian = dtype.big_endian;
    parser->header->array.type = dtype.type;
    return dtype.type || fail("%s: unsupported dtype '%.20s' (%s); use bool, an integer type, float16 to float64, "
                              "complex64 or complex128",
                              parser->path, text, dtype.description);
}

static bool parse_order(Parser *parser) {
    parser->has_order = true;
    parser->header->fortran_order = accept(parser, "True");
    return parser->header->fortran_order || accept(parser, "False") || malformed(parser, "True or False");
}

static bool parse_size(Parser *parser) {
    plica_array *array = &parser->header->array;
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

static bool parse_shape(Parser *parser) {
    parser->has_shape = true;
    parser->header->array.rank = 0;
    return accept(parser, "(") ? parse_items(parser, parse_size, ")") : malformed(parser, "a shape");
}

static bool parse_entry(Parser *parser) {
    const char *key = accept_string(parser);
    if (!key || !accept(parser, ":"))
        return malformed(parser, "a key and a colon");
    if (strcmp(key, "descr") == 0)
        return parse_dtype(parser);
    if (strcmp(key, "fortran_order") == 0)
        return parse_order(parser);
    return strcmp(key, "shape") == 0 ? parse_shape(parser) : malformed(parser, "descr, fortran_order or shape");
}

static bool is_complete(const Parser *parser) {
    return (parser->header->array.type && parser->has_order && parser->has_shape) ||
           malformed(parser, "all of descr, fortran_order and shape");
}

static bool parse_dictionary(const char *path, const char *bytes, size_t length, NpyHeader *header) {
    char *text = memcpy(allocate(length + 1, 1), bytes, length);
    Parser parser = {path, text, header};
    bool parsed = accept(&parser, "{") ? parse_items(&parser, parse_entry, "}") && is_complete(&parser)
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

bool npy_header_parse(const char *path, const char *bytes, size_t size, NpyHeader *header) {
    if (!check_magic_and_version(path, bytes, size))
        return false;
    size_t start = LENGTH_OFFSET + (bytes[MAGIC_SIZE] == 1 ? sizeof(uint16_t) : sizeof(uint32_t)), length = 0;
    if (size >= start)
        memcpy(&length, bytes + LENGTH_OFFSET, start - LENGTH_OFFSET);
    *header = (NpyHeader){.size = start + length};
    return size >= header->size ? parse_dictionary(path, bytes + start, length, header) : truncated(path, size);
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
