#include "lib/ir/message.h"

#include <string.h>

enum { LINE_CAPACITY = 3072, CALLERS_AT_EACH_END = 6 };

typedef struct Composer {
    Values values;
    const Scalar *shown;
    int next; // of those
    size_t length;
    char text[LINE_CAPACITY]; // what does not fit is left out, and there is always room for a newline
} Composer;

static void add_letters(Composer *c, const char *letters, size_t count) {
    size_t room = sizeof c->text - 2 - c->length;
    count = count < room ? count : room;
    memcpy(c->text + c->length, letters, count);
    c->text[c->length += count] = '\0';
}

static void add_text(Composer *c, const char *text) {
    add_letters(c, text, strlen(text));
}

static void add_integer(Composer *c, int64_t integer) {
    add_text(c, scalar_text(PLICA_I64, (Scalar){.i = integer}).text);
}

static void add_scalar(Composer *c, bool is_signed) {
    if (c->next == c->values.count)
        return;
    ScalarText number = scalar_text(c->values.items[c->next]->type, c->shown[c->next]);
    add_text(c, is_signed && number.text[0] != '-' ? "+" : "");
    add_text(c, number.text);
    c->next++;
}

// ---- Arrays ----

static const char *add_formatted(Composer *c, const char *format);

// A bracket for each axis along which `position`, in row-major order, starts a new row.
static void add_brackets(Composer *c, const char *bracket, const Scalar *sizes, int rank, int64_t position) {
    for (int axis = rank - 1; axis >= 0 && position % sizes[axis].i == 0; position /= sizes[axis--].i)
        add_text(c, bracket);
}

static void add_shape(Composer *c, const Scalar *sizes, int rank) {
    for (int axis = 0; axis < rank; axis++) {
        add_text(c, axis ? ", " : " of shape [");
        add_integer(c, sizes[axis].i);
    }
    add_text(c, "]");
}

// `format` is at the array's two digits. Returns what follows the array.
static const char *add_array(Composer *c, const char *format) {
    int rank = format[0] - '0', ends = format[1] - '0';
    const Scalar *sizes = &c->shown[c->next];
    const char *rest = format;
    uint64_t product = 1; // the other sizes of an empty array may have any product
    for (int axis = 0; axis < rank; axis++)
        product *= c->shown[c->next++].u;
    int64_t count = (int64_t)product, skipped = count > 2 * (int64_t)ends ? count - 2 * (int64_t)ends : 0;
    for (int place = 0; place < 2 * ends; place++) {
        size_t before = c->length;
        int64_t position = place < ends ? place : place + skipped;
        add_text(c, place == ends && skipped ? ", ..., " : place ? ", " : "");
        if (position < count)
            add_brackets(c, "[", sizes, rank, position);
        rest = add_formatted(c, format + 2);
        if (position < count)
            add_brackets(c, "]", sizes, rank, position + 1);
        else
            c->text[c->length = before] = '\0';
    }
    add_text(c, count ? "" : "[]");
    if (skipped || (!count && rank > 1))
        add_shape(c, sizes, rank);
    return rest;
}

// Goes as far as the end of the format, or of an array's element, and returns what follows.
static const char *add_formatted(Composer *c, const char *format) {
    for (const char *mark; (mark = strchr(format, '{'));) {
        add_letters(c, format, (size_t)(mark - format));
        format = mark + (mark[1] == '+' ? 3 : 2);
        if (mark[1] == '>')
            return format;
        if (mark[1] == '<')
            format = add_array(c, format);
        else if (mark[1] == '{')
            add_text(c, "{");
        else
            add_scalar(c, mark[1] == '+');
    }
    add_text(c, format);
    return "";
}

// ---- The element ----

// A launch that has joined two axes counts along the second alone, which then carries into the first.
static void add_element(Composer *c, const Fault *fault) {
    int64_t words[MOST_ELEMENT_WORDS];
    for (int at = 0; at < fault->element_words; at++)
        words[at] = c->shown[c->values.count - fault->element_words + at].i;
    for (int at = fault->element_words - 1; at > 0; at -= 2)
        if (words[at - 1] > 0) {
            words[at - 2] += words[at] / words[at - 1];
            words[at] %= words[at - 1];
        }
    const char *rest = fault->element;
    for (int at = 0; at < fault->element_words; at += 2) {
        const char *mark = strchr(rest, '{');
        add_letters(c, rest, (size_t)(mark - rest));
        add_integer(c, words[at]);
        rest = mark + 2;
    }
    add_text(c, rest);
}

// ---- Faults and lines ----

static const char *fault_hint(const Node *check, const Scalar *shown) {
    EACH (value, values_from(check->operands, 1))
        if (type_in(value->type, SIGNED) && scalar_convert(value->type, PLICA_I64, shown[value_at]).i < 0)
            return check->traits.fault->hint;
    return NULL;
}

static void append_callers(const Caller *innermost) {
    int count = 0, place = 0;
    for (const Caller *caller = innermost; caller && caller->outer; caller = caller->outer)
        count++;
    for (const Caller *caller = innermost; place < count; caller = caller->outer, place++) {
        if (place < CALLERS_AT_EACH_END || place >= count - CALLERS_AT_EACH_END)
            error_append("\nin `%s`, called on %s by `%s`", caller->name, line_name(caller->call).text,
                         caller->outer->name);
        else if (place == CALLERS_AT_EACH_END)
            error_append("\n... %d more", count - 2 * CALLERS_AT_EACH_END);
    }
}

plica_status report_fault(const Node *check, const Scalar *shown) {
    const Fault *fault = check->traits.fault;
    Composer c = {values_from(check->operands, 1), shown};
    add_formatted(&c, fault->format);
    add_text(&c, fault->text ? fault->text : "");
    if (fault->element) {
        add_text(&c, " (computing element ");
        add_element(&c, fault);
        add_text(&c, ")");
    }
    error_at(fault->status, check->site, fault_hint(check, shown), "%s", c.text);
    append_callers(fault->caller);
    return fault->status;
}

void report_line(const Node *print, const Scalar *shown, int lambda_lines, const Binding *printer) {
    const Fault *message = print->traits.fault;
    Composer c = {print->operands, shown};
    if (message->element) {
        add_element(&c, message);
        add_text(&c, " ");
    }
    add_formatted(&c, message->format);
    if (message->element && lambda_lines == MOST_LAMBDA_LINES - 1)
        add_text(&c, " (lambdas print no more in this call)");
    if (printer) {
        printer->print(printer->user, c.text);
        return;
    }
    c.text[c.length++] = '\n'; // one write keeps the lines of several threads apart
    fwrite(c.text, 1, c.length, stderr);
}
