// `print` and `assert`. Each value in a message becomes scalars, and a part of a format as in lib/ir/message.h.
#include "lib/elaborate/elaborator.h"

#include <string.h>

typedef struct Message {
    LIST(char) format;
    Values shown;
} Message;

static void add_marks(Elaborator *e, Message *m, const char *marks) {
    for (; *marks; marks++)
        PUSH(e->arena, m->format, *marks);
}

static void add_operand(Elaborator *e, Message *m, Value *value) {
    if (m->shown.count == MOST_TEXT_WORDS)
        fail_with(e, PLICA_ERROR_LIMIT, "show fewer at a time; the ends of an array take about 12",
                  "a message cannot show more than %d numbers", MOST_TEXT_WORDS);
    PUSH(e->arena, m->shown, value);
}

// ---- Values ----

static void add_value(Elaborator *e, Message *m, Object *object);

static void add_fields(Elaborator *e, Message *m, const Object *tuple) {
    const Structure *structure = tuple->structure;
    add_marks(e, m, structure ? structure->name : "");
    EACH (field, tuple->fields) {
        add_marks(e, m, field_at ? ", " : "(");
        add_marks(e, m, structure ? phrase(e, "%s: ", structure->fields.items[field_at]) : "");
        add_value(e, m, field);
    }
    add_marks(e, m, ")");
}

// The fields of the `ends` first elements and then of the last. A shorter array fills the places from the first.
static Values read_ends(Elaborator *e, Object *array, int ends) {
    Builder *b = e->b;
    Value *count = ir_product(b, shape_of(array)), *zero = ir_index(b, 0);
    Value *last = ir_binary(b, OP_SUB, count, ir_index(b, 1));
    Value *skipped = ir_binary(b, OP_MAX, ir_binary(b, OP_SUB, count, ir_index(b, 2 * (int64_t)ends)), zero);
    Values fields = {0}, zeros = {0};
    Node *branch = ir_begin_if(b, all_nonempty(e, shape_of(array)));
    for (int place = 0; place < 2 * ends; place++) {
        Value *position = ir_binary(b, OP_ADD, ir_index(b, place), place < ends ? zero : skipped);
        Values index = ir_unflatten_index(b, ir_binary(b, OP_MIN, position, last), shape_of(array));
        fields = values_join(e->arena, fields, values_of(e, read_element(e, array, index)));
    }
    ir_else(b, branch);
    EACH (field, fields)
        PUSH(e->arena, zeros, ir_constant(b, field->type, (Scalar){0}));
    return ir_end_if(b, branch, fields, zeros);
}

// Wider elements are shown in smaller numbers.
static void add_array(Elaborator *e, Message *m, Object *array) {
    int width = leaves_of(e, array).count, ends = width == 1 ? 5 : width <= 3 ? 3 : 1;
    Values fields = read_ends(e, array, ends);
    add_marks(e, m, phrase(e, "{<%d%d", rank_of(array), ends));
    EACH (size, shape_of(array))
        add_operand(e, m, size);
    add_value(e, m, rebuild_scalars(e, array, fields));
    EACH (field, values_from(fields, width))
        add_operand(e, m, field);
    add_marks(e, m, "{>");
}

// An array whose elements hold arrays is shown a field at a time.
static void add_value(Elaborator *e, Message *m, Object *object) {
    if (is_array(object) && !holds_arrays(object)) {
        add_array(e, m, object);
    } else if (is_tuple(object)) {
        add_fields(e, m, object);
    } else if (is_complex(object)) {
        add_marks(e, m, "{}{+}j");
        EACH (part, values_of(e, object))
            add_operand(e, m, part);
    } else if (is_leaf(object)) {
        add_marks(e, m, "{}");
        add_operand(e, m, value_of(e, object));
    } else {
        REJECT(e, window_hint(object), "a message can show numbers, bools, tuples and arrays, not %s",
               describe(e, object));
    }
}

// ---- Text ----

// Adds the text before the next {}, and returns what follows that; or NULL at the end.
static const char *add_text(Elaborator *e, Message *m, const char *text) {
    for (; *text; text++) {
        if (text[0] == '{' && text[1] == '}')
            return text + 2;
        add_marks(e, m, *text == '{' ? "{{" : (char[]){*text, '\0'});
        text += (*text == '{' || *text == '}') && text[1] == text[0];
    }
    return NULL;
}

static Message compose(Elaborator *e, const char *text, Objects values) {
    Message m = {0};
    int holes = 0;
    spend(e, (int64_t)strlen(text) / 8);
    for (; (text = add_text(e, &m, text)); holes++)
        if (holes < values.count)
            add_value(e, &m, settle(e, values.items[holes]));
    if (holes != values.count)
        REJECT(e, "write {} for each value, with nothing inside; {{ and }} are plain braces",
               "the text has %d {}, but is given %d value%s", holes, values.count, values.count == 1 ? "" : "s");
    PUSH(e->arena, m.format, '\0');
    return m;
}

// ---- Statements ----

static bool is_in_operator(const Region *region) {
    for (; region->parent; region = region->parent)
        if (!region->owner || is_collective(region->owner))
            return true;
    return false;
}

// Without a text, the values have spaces between them.
static Object *run_print(Elaborator *e, BuiltinCall call) {
    bool has_text = call.arguments[0]->kind == OBJECT_STRING;
    const char *text = has_text ? call.arguments[0]->text : "{}";
    for (int more = 1; !has_text && more < call.count; more++)
        text = phrase(e, "%s {}", text);
    if (is_in_operator(e->b->region))
        REJECT(e, "print the elements in a `map`, or use `accumulate`",
               "an operator cannot print, since it is applied in no fixed way");
    Message m = compose(e, text, arguments_of(call, has_text, call.count - has_text));
    if (!e->is_muted)
        print_element(e, (Fault){.format = m.format.items}, m.shown);
    return nothing(e);
}

const Builtin message_builtins[] = {{"print", 1, ANY_COUNT, run_print}, {0}};

// The values are worked out only if the assertion fails. A text without any has no marks.
void run_assert(Elaborator *e, const Syntax *assertion) {
    Value *holds = condition_of(e, evaluate(e, child(assertion, 0)));
    const Object *text = assertion->children.count > 1 ? evaluate(e, child(assertion, 1)) : NULL;
    if (text && text->kind != OBJECT_STRING)
        REJECT(e, NULL, "an assertion's message must be a string, not %s", describe(e, text));
    if (assertion->children.count <= 2) {
        Fault fault = {PLICA_ERROR_ASSERT, text ? "assertion failed: " : "assertion failed", text ? text->text : NULL};
        check_element(e, holds, fault, NO_VALUES);
        return;
    }
    Node *branch = ir_begin_if(e->b, ir_unary(e->b, OP_NOT, holds));
    Message m = compose(e, text->text, evaluate_each(e, children_from(assertion, 2)));
    check_element(e, holds, (Fault){PLICA_ERROR_ASSERT, phrase(e, "assertion failed: %s", m.format.items)}, m.shown);
    ir_else(e->b, branch);
    ir_end_if(e->b, branch, NO_VALUES, NO_VALUES);
}
