#include "lib/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// A long line is shown only this far to each side of the caret.
enum { CONTEXT_BYTES = 100 };

// A fixed buffer, so that running out of memory can be reported too.
static _Thread_local char message[MESSAGE_CAPACITY];

const char *error_message(void) {
    return message;
}

static void append_list(const char *format, va_list arguments) {
    size_t used = strlen(message);
    vsnprintf(message + used, sizeof message - used, format, arguments);
}

void error_append(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append_list(format, arguments);
    va_end(arguments);
}

plica_status error_set(plica_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return status;
}

const char *source_start(const Source *source) {
    bool has_byte_order_mark = !strncmp(source->text, "\xef\xbb\xbf", 3);
    return source->text + (has_byte_order_mark ? 3 : 0);
}

int site_line(Site site) {
    int line = 1;
    for (const char *byte = site.source->text; byte < site.source->text + site.offset; byte++)
        line += ends_line(byte[0]) && !(byte[0] == '\r' && byte[1] == '\n');
    return line;
}

LineName line_name(Site site) {
    LineName name;
    snprintf(name.text, sizeof name.text, site.source->number ? "line %d of %s" : "line %d", site_line(site),
             basename(site.source->name));
    return name;
}

static bool continues_character(char byte) {
    return (byte & 0xc0) == 0x80;
}

static const char *line_start(Site site) {
    const char *start = site.source->text + site.offset, *first = source_start(site.source);
    while (start > first && !ends_line(start[-1]))
        start--;
    return start;
}

static int site_column(Site site) {
    int column = 1;
    for (const char *byte = line_start(site); byte < site.source->text + site.offset; byte++)
        column += !continues_character(*byte);
    return column;
}

static void append_line_and_caret(Site site) {
    const char *caret = site.source->text + site.offset;
    const char *start = line_start(site);
    const char *end = caret + strcspn(caret, "\r\n");
    while (caret - start > CONTEXT_BYTES || (start < caret && continues_character(*start)))
        start++;
    while (end - caret > CONTEXT_BYTES || (end > caret && continues_character(*end)))
        end--;
    error_append("\n%.*s\n", (int)(end - start), start);
    for (const char *byte = start; byte < caret; byte++)
        if (!continues_character(*byte))
            error_append("%c", *byte == '\t' ? '\t' : ' ');
    error_append("^");
}

plica_status error_at(plica_status status, Site site, const char *hint, const char *format, ...) {
    message[0] = '\0';
    if (site.source)
        error_append("%s:%d:%d: ", site.source->name, site_line(site), site_column(site));
    va_list arguments;
    va_start(arguments, format);
    append_list(format, arguments);
    va_end(arguments);
    if (site.source)
        append_line_and_caret(site);
    if (hint)
        error_append(" %s", hint);
    return status;
}
