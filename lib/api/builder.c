// The entry points of plica_build.h. Each step runs in an arena_try() of its own and callbacks run between steps, so
// that no failure jumps over the caller's frames.
#include "lib/api/program.h"

#include "lib/api/draft.h"
#include "lib/base/reserve.h"
#include "lib/elaborate/elaborate.h"
#include "runtime/call/backend.h"
#include "runtime/float_mode.h"

#include <stdlib.h>

struct plica_builder {
    plica_program *program; // whose arena holds the draft
    Draft *draft;
    int callbacks; // that are running
    plica_status status;
    char message[MESSAGE_CAPACITY]; // of the first error, since the caller may use the library before it finishes
};

typedef enum Action {
    BEGIN,
    PARAMETER,
    INOUT,
    ASSIGN,
    NUMBER,
    TEXT,
    NAME,
    APPLY,
    FIELD,
    OPEN_LAMBDA,
    CLOSE_LAMBDA,
    IF,
    FOR,
    WHILE,
    OPEN_PART,
    CLOSE_PART,
    JUMP,
    IMPORT,
    TYPE,
    STRUCT,
    EXPORT,
    EXTERN
} Action;

// One step, with whichever fields its action reads. `value`, or else `operands`, then receives what it made.
typedef struct Order {
    Action action;
    const char *name, *type, *file;
    const char *const *fields, *const *types;
    Number number;
    int integer;
    DraftOperands operands;
    plica_value *value, *low, *high, *whole;
    plica_builder *builder;
} Order;

static void carry_out(void *state) {
    Order *order = state;
    plica_program *program = order->builder->program;
    Draft *d = order->builder->draft;
    switch (order->action) {
    case BEGIN: order->builder->draft = draft_begin(&program->arena, &program->source); break;
    case PARAMETER: order->value = draft_parameter(d, order->name, order->type); break;
    case INOUT: order->value = draft_inout(d, order->name, order->type); break;
    case ASSIGN: draft_assign(d, order->name, order->value); break;
    case NUMBER: order->value = draft_number(d, order->number); break;
    case TEXT: order->value = draft_text(d, order->name); break;
    case NAME: order->value = draft_name(d, order->name); break;
    case APPLY: order->value = draft_apply(d, order->name, order->operands); break;
    case FIELD: order->value = draft_field(d, order->value, order->integer); break;
    case OPEN_LAMBDA: order->operands = draft_open_lambda(d, order->integer); break;
    case CLOSE_LAMBDA: order->value = draft_close_lambda(d, order->value); break;
    case IF: order->value = draft_if(d, order->value); break;
    case FOR: order->value = draft_for(d, order->low, order->high, order->value); break;
    case WHILE: order->value = draft_while(d, order->value); break;
    case OPEN_PART: order->operands = draft_open_part(d, order->whole); break;
    case CLOSE_PART: draft_close_part(d, order->whole, order->value); break;
    case JUMP: draft_jump(d, (uint8_t)order->integer, order->name, order->value); break;
    case IMPORT: draft_import(d, order->file, order->name); break;
    case TYPE: draft_type(d, order->name, order->type); break;
    case STRUCT: draft_struct(d, order->name, order->fields, order->types, order->integer); break;
    case EXPORT: draft_export(d, order->name, order->type, order->value); break;
    case EXTERN: draft_extern(d, order->name, order->type); break;
    }
}

static bool is_sound(const plica_builder *builder) {
    return builder && !builder->status;
}

static plica_status note_outcome(plica_builder *builder, plica_status status) {
    if (status && !builder->status) {
        builder->status = status;
        snprintf(builder->message, sizeof builder->message, "%s", error_message());
    }
    return status;
}

static plica_value *attempt(plica_builder *builder, Order *order) {
    if (!is_sound(builder))
        return NULL;
    order->builder = builder;
    FloatMode host = float_mode_enter();
    plica_status status = note_outcome(builder, arena_try(&builder->program->arena, carry_out, order));
    float_mode_leave(host);
    return status ? NULL : order->value;
}

plica_builder *plica_build_begin(void) {
    plica_builder *builder = allocate_zeroed(sizeof(plica_builder));
    if (!builder || !(builder->program = allocate_zeroed(sizeof(plica_program)))) {
        free(builder);
        return NULL;
    }
    attempt(builder, &(Order){BEGIN});
    return builder;
}

// ---- Values ----

plica_value *plica_build_parameter(plica_builder *builder, const char *name, const char *type) {
    return attempt(builder, &(Order){PARAMETER, name, type});
}

plica_value *plica_build_inout(plica_builder *builder, const char *name, const char *type) {
    return attempt(builder, &(Order){INOUT, name, type});
}

void plica_build_assign(plica_builder *builder, const char *name, plica_value *value) {
    attempt(builder, &(Order){ASSIGN, name, .value = value});
}

plica_value *plica_build_integer(plica_builder *builder, int64_t value) {
    return attempt(builder, &(Order){NUMBER, .number = {.integer = value}});
}

plica_value *plica_build_float(plica_builder *builder, double value) {
    return attempt(builder, &(Order){NUMBER, .number = {.is_float = true, .real = value}});
}

plica_value *plica_build_text(plica_builder *builder, const char *text) {
    return attempt(builder, &(Order){TEXT, text});
}

plica_value *plica_build_name(plica_builder *builder, const char *name) {
    return attempt(builder, &(Order){NAME, name});
}

plica_value *plica_build_apply(plica_builder *builder, const char *name, plica_value *const *arguments, int count) {
    return attempt(builder, &(Order){APPLY, name, .operands = {arguments, count}});
}

plica_value *plica_build_field(plica_builder *builder, plica_value *tuple, int field) {
    return attempt(builder, &(Order){FIELD, .integer = field, .value = tuple});
}

// ---- Callbacks ----

// Calls `body` with the arguments that `opening` makes.
static plica_value *call_back(plica_builder *builder, Order opening, plica_body *body, void *user) {
    attempt(builder, &opening);
    if (!is_sound(builder) || !body)
        return NULL;
    builder->callbacks++;
    plica_value *result = body(builder, opening.operands.items, user);
    builder->callbacks--;
    return result;
}

plica_value *plica_build_lambda(plica_builder *builder, int count, plica_body *body, void *user) {
    plica_value *result = call_back(builder, (Order){OPEN_LAMBDA, .integer = count}, body, user);
    return attempt(builder, &(Order){CLOSE_LAMBDA, .value = result});
}

// Gives `whole`, or NULL after an error.
static plica_value *add_part(plica_builder *builder, plica_value *whole, plica_body *body, void *user) {
    plica_value *result = call_back(builder, (Order){OPEN_PART, .whole = whole}, body, user);
    attempt(builder, &(Order){CLOSE_PART, .value = result, .whole = whole});
    return is_sound(builder) ? whole : NULL;
}

plica_value *plica_build_if(plica_builder *builder, plica_value *condition, plica_body *then, plica_body *otherwise,
                            void *user) {
    plica_value *branch = attempt(builder, &(Order){IF, .value = condition});
    return add_part(builder, add_part(builder, branch, then, user), otherwise, user);
}

plica_value *plica_build_for(plica_builder *builder, plica_value *low, plica_value *high, plica_value *state,
                             plica_body *body, void *user) {
    plica_value *loop = attempt(builder, &(Order){FOR, .value = state, .low = low, .high = high});
    loop = add_part(builder, loop, body, user);
    return state ? loop : NULL;
}

plica_value *plica_build_while(plica_builder *builder, plica_value *state, plica_body *test, plica_body *body,
                               void *user) {
    plica_value *loop = attempt(builder, &(Order){WHILE, .value = state});
    loop = add_part(builder, add_part(builder, loop, test, user), body, user);
    return state ? loop : NULL;
}

void plica_build_break(plica_builder *builder, plica_value *state) {
    attempt(builder, &(Order){JUMP, "break", .integer = JUMP_BREAK, .value = state});
}

void plica_build_continue(plica_builder *builder, plica_value *state) {
    attempt(builder, &(Order){JUMP, "continue", .integer = JUMP_CONTINUE, .value = state});
}

void plica_build_return(plica_builder *builder, plica_value *result) {
    attempt(builder, &(Order){JUMP, "return", .integer = JUMP_RETURN, .value = result});
}

// ---- Declarations ----

void plica_build_import(plica_builder *builder, const char *file, const char *name) {
    attempt(builder, &(Order){IMPORT, name, .file = file});
}

void plica_build_type(plica_builder *builder, const char *name, const char *type) {
    attempt(builder, &(Order){TYPE, name, type});
}

void plica_build_struct(plica_builder *builder, const char *name, const char *const *fields, const char *const *types,
                        int count) {
    attempt(builder, &(Order){STRUCT, name, .fields = fields, .types = types, .integer = count});
}

void plica_build_export(plica_builder *builder, const char *name, const char *type, plica_value *result) {
    attempt(builder, &(Order){EXPORT, name, type, .value = result});
}

void plica_build_extern(plica_builder *builder, const char *name, const char *type) {
    attempt(builder, &(Order){EXTERN, name, type});
}

static Functions elaborate_draft(plica_program *program, void *state) {
    const plica_builder *builder = state;
    if (builder->status)
        arena_fail(&program->arena, error_set(builder->status, "%s", builder->message));
    return elaborate_exports(draft_symbols(builder->draft), draft_end(builder->draft, program->context->path),
                             atomic_load(&program->context->bindings), program->context->engine.maths,
                             program->context->engine.backend->on_device);
}

plica_status plica_build_finish(plica_builder *builder, plica_context *context, plica_program **program) {
    plica_program *unwanted, **made = program ? program : &unwanted;
    *made = NULL;
    if (!builder)
        return error_set(PLICA_ERROR_MEMORY, "there was no memory for a builder");
    if (builder->callbacks)
        return note_outcome(builder, error_set(PLICA_ERROR_ARGUMENT, "plica_build_finish: called from a callback"));
    if (!program)
        note_outcome(builder, error_set(PLICA_ERROR_ARGUMENT, "plica_build_finish: `program` is NULL"));
    plica_status status = complete_program(builder->program, context, elaborate_draft, builder, made);
    free(builder);
    return status;
}
