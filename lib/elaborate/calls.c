// Applying functions, which inlines them, and finding the values of global names.
#include "lib/elaborate/axes.h"
#include "lib/elaborate/complex.h"
#include "lib/elaborate/jumps.h"

#include <string.h>

void enter_frame(Elaborator *e, Activation *frame, const Definition *definition) {
    spend(e, definition->slot_count + definition->parameters.count);
    *frame = (Activation){definition, NEW_ARRAY(e->arena, Object *, definition->slot_count), e->frame, e->b->site,
                          e->b->caller};
    if (definition->name && !definition->in_prelude && definition->kind != DEFINES_TYPE)
        e->b->caller =
            arena_copy(e->arena, &(Caller){definition->name->text, e->b->site, e->b->caller}, sizeof(Caller));
    e->frame = frame;
}

void leave_frame(Elaborator *e) {
    e->b->site = e->frame->call;
    e->b->caller = e->frame->outer_caller;
    e->frame = e->frame->caller;
}

Object *make_closure(Elaborator *e, const Definition *lambda) {
    spend(e, lambda->captures.count);
    Object **captured = NEW_ARRAY(e->arena, Object *, lambda->captures.count);
    EACH (capture, lambda->captures)
        captured[capture_at] = e->frame->slots[capture.from];
    return new_object(e, (Object){OBJECT_CLOSURE, .definition = lambda, .captured = captured});
}

const char *name_callee(Elaborator *e, const char *name) {
    const char *outer = e->callee;
    if (!e->frame || !e->frame->definition->in_prelude)
        e->callee = name;
    return outer;
}

// ---- Functions written in Plica ----

static void count_inlining(Elaborator *e, const Definition *definition, int change) {
    e->inlined += definition->in_prelude ? 0 : change;
    if (e->inlined > MAX_NESTING)
        fail_with(e, PLICA_ERROR_LIMIT, "every call is inlined, so only a constant can end a recursion",
                  "calls are nested more than %d deep", MAX_NESTING);
}

// `finals` is as for apply_marked(), or NULL.
static Object *run_definition(Elaborator *e, const Definition *definition, Object **captured, Objects arguments,
                              Object **finals) {
    Activation frame;
    count_inlining(e, definition, 1);
    enter_frame(e, &frame, definition);
    EACH (capture, definition->captures)
        frame.slots[capture.to] = captured[capture_at];
    Objects bound = bind_parameters(e, arguments, false);
    Object *result = definition->kind == DEFINES_EXTERN ? call_extern(e, bound) : evaluate_body(e);
    if (finals)
        *finals = variables_of(e, definition->inouts);
    leave_frame(e);
    count_inlining(e, definition, -1);
    return result;
}

static const Definition *overload_for(Elaborator *e, const Object *closure, int count) {
    const Definition *definition = closure->definition;
    for (; definition && definition->parameters.count != count; definition = definition->overload)
        spend(e, 1);
    return definition;
}

static Object *apply_closure(Elaborator *e, const Object *closure, Objects arguments, Syntaxes marks, Object **finals) {
    const Definition *definition = overload_for(e, closure, arguments.count);
    require_marks(e, definition, marks);
    const char *outer = name_callee(e, definition->name ? definition->name->text : e->callee);
    Object *result = run_definition(e, definition, closure->captured, arguments, finals);
    e->callee = outer;
    return result;
}

// ---- Any function ----

static Object *apply_builtin(Elaborator *e, const Builtin *builtin, Objects arguments) {
    const char *outer = name_callee(e, builtin->name);
    BuiltinCall call = {arguments.items, arguments.count, builtin->variant, builtin->state};
    Object *result = builtin->combines ? combine_in_working_type(e, builtin, call) : builtin->run(e, call);
    e->callee = outer;
    return result;
}

static bool takes(Elaborator *e, const Object *function, int count) {
    if (function->kind == OBJECT_CLOSURE)
        return overload_for(e, function, count);
    return count >= function->builtin->fewest && count <= function->builtin->most;
}

// "2", "1 or 2", "3 or more".
static const char *counts_taken(Elaborator *e, const Object *function) {
    if (function->kind == OBJECT_BUILTIN) {
        int fewest = function->builtin->fewest, most = function->builtin->most;
        return phrase(e, fewest == most ? "%d" : most == ANY_COUNT ? "%d or more" : "%d or %d", fewest, most);
    }
    const char *text = NULL;
    for (const Definition *definition = function->definition; definition; definition = definition->overload)
        text = phrase(e, "%s%s%d", text ? text : "", text ? " or " : "", definition->parameters.count);
    return text;
}

static const char *count_hint(const char *name, int count) {
    if (count == 1 && (!strcmp(name, "min") || !strcmp(name, "max")))
        return "over an array's elements, use minimum(a) or maximum(a)";
    return !strcmp(name, "stencil") ? "each array needs a boundary, as in stencil(a, CLAMP, f)" : NULL;
}

static _Noreturn void reject_count(Elaborator *e, const Object *function, int count) {
    const char *name = function->kind == OBJECT_BUILTIN ? function->builtin->name
                       : function->definition->name     ? function->definition->name->text
                                                        : NULL;
    const char *subject = name ? phrase(e, "`%s`", name) : "the lambda";
    const char *counts = counts_taken(e, function);
    REJECT(e, function->kind == OBJECT_BUILTIN ? count_hint(name, count) : NULL,
           "%s takes %s argument%s, but is given %d", subject, counts, counts[0] == '1' && !counts[1] ? "" : "s",
           count);
}

Object *apply_marked(Elaborator *e, Object *function, Objects arguments, Syntaxes marks, Object **finals) {
    if (!is_function(function))
        REJECT(e, is_array(function) ? "an array is indexed with [...]" : NULL, "expected a function, not %s",
               describe(e, function));
    if (marks.count && function->kind == OBJECT_BUILTIN)
        REJECT(e, "assign its result, as in a = f(a);", "`%s` has no inout parameter", function->builtin->name);
    const Object *only = arguments.count == 1 && !marks.count ? arguments.items[0] : NULL;
    if (only && is_tuple(only) && !only->zipped && !takes(e, function, 1))
        arguments = only->fields;
    if (!marks.count && needs_axes_moved(function, arguments))
        return apply_along_axes(e, function, arguments);
    if (!takes(e, function, arguments.count))
        reject_count(e, function, arguments.count);
    descend(e);
    Object *result = function->kind == OBJECT_BUILTIN ? apply_builtin(e, function->builtin, arguments)
                                                      : apply_closure(e, function, arguments, marks, finals);
    ascend(e);
    return result;
}

Object *apply(Elaborator *e, Object *function, Objects arguments) {
    return apply_marked(e, function, arguments, (Syntaxes){0}, NULL);
}

bool compiles(Elaborator *e, void (*attempt)(void *state), void *state) {
    Elaborator before = *e;
    Region *region = e->b->region;
    Site site = e->b->site;
    const Caller *caller = e->b->caller;
    plica_status status = arena_try(e->arena, attempt, state);
    if (status && status != PLICA_ERROR_COMPILE)
        arena_fail(e->arena, status);
    before.steps = e->steps;
    before.axes = e->axes;
    e->b->caller = caller;
    *e = before;
    ir_resume(e->b, region);
    e->b->site = site;
    return !status;
}

// ---- Globals ----

// A `const` is built once for each export that uses it, at the top level, where every use can see it.
static void build_constant(Elaborator *e, Global *global) {
    Region *here = e->b->region;
    for (const Activation *frame = e->frame; frame; frame = frame->caller)
        if (frame->definition == global->definition)
            REJECT(e, NULL, "`%s` is defined in terms of itself", global->definition->name->text);
    ir_resume(e->b, e->b->function->body);
    global->object = run_definition(e, global->definition, NULL, (Objects){0}, NULL);
    global->valid_in = e->b->function;
    ir_resume(e->b, here);
}

Object *global_value(Elaborator *e, Global *global) {
    const Definition *definition = global->definition;
    if (definition && definition->kind != DEFINES_CONSTANT && !global->object)
        global->object = definition->kind == DEFINES_TYPE ? constructor_of(e, definition->result->structure)
                                                          : make_closure(e, definition);
    else if (definition && definition->kind == DEFINES_CONSTANT && global->valid_in != e->b->function)
        build_constant(e, global);
    return global->object;
}

Object *prelude_value(Elaborator *e, const char *name) {
    Global *global = library_global(e->symbols, symbols_intern(e->symbols, name, strlen(name)));
    resolve_names(e->symbols, (Definitions){0});
    return global_value(e, global);
}

Object *apply_prelude(Elaborator *e, const char *name, Objects arguments) {
    return run_definition(e, overload_for(e, prelude_value(e, name), arguments.count), NULL, arguments, NULL);
}
