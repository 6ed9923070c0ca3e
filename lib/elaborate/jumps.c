#include "lib/elaborate/jumps.h"

#include <setjmp.h>

typedef struct OpenBranch {
    Node *branch;
    bool body_jumps; // or else its `otherwise` does
    Outcome jump;
} OpenBranch;

typedef struct JumpScope {
    Slots variables; // from outside, that it may rebind
    LIST(OpenBranch) open;
    Outcome outcome; // of the code in the innermost open branch
    jmp_buf end;     // a jump may stand in the middle of an expression, whose rest is then not built
    struct JumpScope *outer;
} JumpScope;

Object *variables_of(Elaborator *e, Slots slots) {
    Objects variables = {0};
    EACH (slot, slots)
        PUSH(e->arena, variables, e->frame->slots[slot]);
    return make_tuple(e, variables, false);
}

void set_variables(Elaborator *e, Slots slots, const Object *variables) {
    EACH (slot, slots)
        e->frame->slots[slot] = variables->fields.items[slot_at];
}

Outcome outcome_of(Elaborator *e, Slots variables, Object *value) {
    Value *no = ir_bool(e->b, false);
    return (Outcome){value, variables_of(e, variables), no, no, no};
}

// ---- Placeholders ----

static bool is_in_sight(const Elaborator *e, const Value *value) {
    return !value->region || region_encloses(value->region, e->b->region);
}

// The scalar itself, or the array's own sizes, spare the branch a choice.
static Value *placeholder_value(Elaborator *e, Value *like) {
    if (!like->rank)
        return is_in_sight(e, like) ? like : ir_constant(e->b, like->type, (Scalar){0});
    Values sizes = {0};
    EACH (size, like->shape) {
        // A size may have left the branch or the loop in which it was checked.
        bool is_sound = is_constant(size) || made_by(size, OP_DIM);
        PUSH(e->arena, sizes, is_sound && is_in_sight(e, size) ? size : ir_index(e->b, 0));
    }
    return ir_blank(e->b, like->type, sizes);
}

static Object *placeholder_leaf(Elaborator *e, Object *leaf, void *unused) {
    (void)unused;
    return is_leaf(leaf) ? rebuild(e, leaf, VALUES(placeholder_value(e, value_of(e, leaf)))) : leaf;
}

Object *placeholder_like(Elaborator *e, Object *like) {
    return map_leaves(e, like, placeholder_leaf, NULL);
}

// ---- Joining ----

// Gives one side of a branch a placeholder for what only the other has.
static void complete_pair(Elaborator *e, const Node *branch, Object **yes, Object **no) {
    if (!*yes == !*no)
        return;
    ir_resume(e->b, *yes ? branch->otherwise : branch->body);
    if (*yes)
        *no = placeholder_like(e, *yes);
    else
        *yes = placeholder_like(e, *no);
}

static bool is_something(const Object *object) {
    return object && object->kind != OBJECT_NOTHING;
}

static void require_like_results(Elaborator *e, Object *first, Object *second) {
    if (is_function(first) || is_function(second))
        REJECT(e, "put the `if` inside the function", "only a constant can choose between functions");
    if (!meet(e, first, second) || !ranks_agree(e, first, second))
        REJECT(e, "each `return` and the function's end need one type and rank",
               "the function gives %s in one place and %s in another", describe(e, first), describe(e, second));
}

// All of an outcome that has to pass through a branch, as one tuple.
static Object *pack_outcome(Elaborator *e, Outcome outcome) {
    Objects parts = {0};
    PUSH(e->arena, parts, outcome.variables);
    EACH (flag, VALUES(outcome.jumped, outcome.stopped, outcome.returned))
        PUSH(e->arena, parts, typed(e, flag));
    EACH (part, OBJECTS(outcome.value, outcome.result))
        if (is_something(part))
            PUSH(e->arena, parts, part);
    return make_tuple(e, parts, false);
}

static Outcome unpack_outcome(const Object *packed, Outcome like) {
    Object **next = packed->fields.items;
    like.variables = *next++;
    like.jumped = (*next++)->value;
    like.stopped = (*next++)->value;
    like.returned = (*next++)->value;
    like.value = is_something(like.value) ? *next++ : like.value;
    like.result = is_something(like.result) ? *next : like.result;
    return like;
}

Outcome join_outcomes(Elaborator *e, Node *branch, Outcome yes, Outcome no) {
    complete_pair(e, branch, &yes.value, &no.value);
    complete_pair(e, branch, &yes.result, &no.result);
    if (is_something(yes.value) || is_something(no.value))
        branch_form(e, yes.value, no.value); // so that a mismatch is reported without the variables
    if (is_something(yes.result) || is_something(no.result))
        require_like_results(e, yes.result, no.result);
    return unpack_outcome(end_branch(e, branch, pack_outcome(e, yes), pack_outcome(e, no)), yes);
}

// ---- Scopes ----

typedef Object *Evaluation(Elaborator *e, const Syntax *code);

// Returns with the scope's outcome set, whether or not the code has come to its end.
static void run_until_jump(Elaborator *e, JumpScope *scope, Evaluation *evaluation, const Syntax *code) {
    if (!setjmp(scope->end))
        scope->outcome = outcome_of(e, scope->variables, evaluation(e, code));
}

static Outcome run_in_scope(Elaborator *e, Evaluation *evaluation, const Syntax *code, Slots variables) {
    JumpScope scope = {variables, .outer = e->frame->scope};
    Site site = e->b->site;
    int depth = e->depth;
    e->frame->scope = &scope;
    run_until_jump(e, &scope, evaluation, code);
    e->frame->scope = scope.outer;
    e->depth = depth;
    e->b->site = site;
    Outcome outcome = scope.outcome;
    EACH_REVERSED (open, scope.open)
        outcome = open.body_jumps ? join_outcomes(e, open.branch, open.jump, outcome)
                                  : join_outcomes(e, open.branch, outcome, open.jump);
    return outcome;
}

Outcome run_scope(Elaborator *e, const Syntax *code, Slots variables) {
    return code ? run_in_scope(e, evaluate, code, variables) : outcome_of(e, variables, nothing(e));
}

// ---- Going on ----

// The way out of the current scope for code that had this outcome, once it is known to have jumped.
static Outcome as_jump(Elaborator *e, Slots variables, Outcome outcome) {
    set_variables(e, variables, outcome.variables);
    Value *yes = ir_bool(e->b, true);
    return (Outcome){.variables = variables_of(e, e->frame->scope->variables),
                     .jumped = yes,
                     .stopped = outcome.stopped == outcome.jumped ? yes : outcome.stopped,
                     .returned = outcome.returned == outcome.jumped ? yes : outcome.returned,
                     .result = outcome.result};
}

static void leave_open(Elaborator *e, Node *branch, bool body_jumps, Outcome jump) {
    PUSH(e->arena, e->frame->scope->open, ((OpenBranch){branch, body_jumps, jump}));
    ir_resume(e->b, body_jumps ? branch->otherwise : branch->body);
}

static _Noreturn void leave_scope(Elaborator *e, Slots variables, Outcome outcome) {
    e->frame->scope->outcome = as_jump(e, variables, outcome);
    longjmp(e->frame->scope->end, 1);
}

Object *proceed(Elaborator *e, Slots variables, Outcome outcome) {
    if (!outcome.value)
        leave_scope(e, variables, outcome);
    if (!is_integer(outcome.jumped, false)) {
        Node *branch = ir_begin_if(e->b, outcome.jumped);
        ir_else(e->b, branch);
        leave_open(e, branch, true, as_jump(e, variables, outcome));
    }
    set_variables(e, variables, outcome.variables);
    return outcome.value;
}

Object *proceed_from_branch(Elaborator *e, Slots variables, Node *branch, Outcome yes, Outcome no) {
    if (!yes.value == !no.value)
        return proceed(e, variables, join_outcomes(e, branch, yes, no));
    leave_open(e, branch, !yes.value, as_jump(e, variables, yes.value ? no : yes));
    return proceed(e, variables, yes.value ? yes : no);
}

// ---- Jumps ----

// `result` is NULL unless the jump is a `return`.
static _Noreturn void take_jump(Elaborator *e, unsigned jump, Object *result) {
    Slots none = {0};
    leave_scope(e, none,
                (Outcome){NULL, variables_of(e, none), ir_bool(e->b, true), ir_bool(e->b, jump != JUMP_CONTINUE),
                          ir_bool(e->b, jump == JUMP_RETURN), result});
}

void run_jump(Elaborator *e, const Syntax *jump) {
    if (jump->jumps != JUMP_RETURN)
        take_jump(e, jump->jumps, NULL);
    const Syntax *value = child(jump, 0), *declared = e->frame->definition->result;
    if (!value && declared)
        REJECT(e, "write return x;", "this function has a result, so `return` needs a value");
    Object *result = value ? evaluate(e, value) : nothing(e);
    locate(e, value ? value : jump);
    take_jump(e, JUMP_RETURN, match_declared(e, result, declared, "the result"));
}

// After a `return`, the function's end counts as one more.
static Object *evaluate_result(Elaborator *e, const Syntax *body) {
    const Syntax *declared = e->frame->definition->result;
    Object *result = evaluate(e, body);
    if (declared)
        locate(e, last_child(body) ? last_child(body) : declared);
    result = match_declared(e, result, declared, "the result");
    if (e->frame->scope->open.count)
        take_jump(e, JUMP_RETURN, result);
    return result;
}

Object *evaluate_body(Elaborator *e) {
    const Definition *function = e->frame->definition;
    if (!function->in_prelude)
        e->b->site = function->site;
    Outcome outcome = run_in_scope(e, evaluate_result, function->body, function->inouts);
    set_variables(e, function->inouts, outcome.variables);
    return outcome.value ? outcome.value : outcome.result;
}
