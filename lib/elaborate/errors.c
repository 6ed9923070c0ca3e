// How elaboration fails, and the limits that keep it quick and within its stack.
#include "lib/elaborate/elaborator.h"

#include <stdarg.h>
#include <string.h>

enum {
    MAX_STEPS = 10000000,
    LETTERS_PER_STEP = 32,

    // Nesting and inlining each have a limit, but would multiply. These bound their product: the first for this stage's
    // stack, and the second for the stages that walk the IR.
    MAX_DEPTH = 12 * MAX_NESTING,
    MAX_REGION_DEPTH = 3 * MAX_NESTING,
};

// A generic function may be wrong only for what one caller gave it, so the message names that call.
static const char *calling_context(Elaborator *e) {
    const Activation *frame = e->frame;
    while (frame && (frame->definition->in_prelude || !frame->definition->name))
        frame = frame->caller;
    if (!frame || !frame->caller || frame->definition->kind == DEFINES_CONSTANT)
        return "";
    return arena_format(e->arena, " (in `%s`, called on %s)", frame->definition->name->text,
                        line_name(frame->call).text);
}

void fail_with(Elaborator *e, plica_status status, const char *hint, const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    arena_fail(e->arena, error_at(status, e->b->site, hint, "%s%s", message, calling_context(e)));
}

const char *phrase(Elaborator *e, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_format_list(e->arena, format, arguments);
    va_end(arguments);
    spend(e, (int64_t)strlen(text) / LETTERS_PER_STEP);
    return text;
}

void reject_argument(Elaborator *e, const char *hint, const char *wanted, const Object *given) {
    REJECT(e, hint, "`%s` needs %s, not %s", e->callee, wanted, describe(e, given));
}

void check_argument(Elaborator *e, Value *holds, const char *format, Values shown) {
    if (!is_integer(holds, true))
        check_element(e, holds, (Fault){PLICA_ERROR_SHAPE, phrase(e, "`%s` %s", e->callee, format)}, shown);
}

const char *shape_format(Elaborator *e, int rank) {
    return phrase(e, "[%.*s]", 4 * rank - 2, "{}, {}, {}, {}, {}, {}, {}, {}");
}

void spend(Elaborator *e, int64_t steps) {
    if (steps > MAX_STEPS - e->steps)
        fail_with(e, PLICA_ERROR_LIMIT, "every call is inlined; a loop is not",
                  "the program takes more than %d steps to elaborate", MAX_STEPS);
    e->steps += (int)steps;
}

void descend(Elaborator *e) {
    spend(e, 1);
    if (++e->depth > MAX_DEPTH || e->b->region->depth > MAX_REGION_DEPTH)
        fail_with(e, PLICA_ERROR_LIMIT, NULL, "the program is nested too deeply once its calls are inlined");
    if (e->earlier_nodes + e->b->function->node_count > MAX_NODES)
        fail_with(e, PLICA_ERROR_LIMIT, "compile some of them apart",
                  "together the exports grow past %d operations once their calls are inlined", MAX_NODES);
}

void ascend(Elaborator *e) {
    e->depth--;
}
