// Blocks and bindings. A variable is only a slot that receives new objects.
#include "lib/elaborate/elaborator.h"

void require_fields(Elaborator *e, const Syntax *pattern, const Object *value) {
    spend(e, pattern->children.count);
    if (is_tuple(value) && !value->zipped && value->fields.count == pattern->children.count)
        return;
    locate(e, pattern);
    REJECT(e, value->zipped ? "split an array of tuples with unzip" : NULL, "this pattern has %d fields, but gets %s",
           pattern->children.count, describe(e, value));
}

void bind_pattern(Elaborator *e, const Syntax *pattern, Object *value) {
    if (pattern->kind == SYNTAX_TUPLE)
        require_fields(e, pattern, value);
    EACH (field, pattern->children)
        bind_pattern(e, field, value->fields.items[field_at]);
    if (pattern->kind == SYNTAX_NAME)
        e->frame->slots[pattern->slot] = value;
}

Object *as_variable(Elaborator *e, Object *value) {
    Object *settled = settle(e, value);
    return rebuild(e, settled, values_of(e, settled));
}

static void run_binding(Elaborator *e, const Syntax *binding) {
    Object *value = match_declared(e, evaluate(e, child(binding, 2)), child(binding, 1), "the value");
    bind_pattern(e, child(binding, 0), binding->kind == SYNTAX_VAR ? as_variable(e, value) : value);
}

// A call that changes its arguments may give something more, which can be left.
static void run_effect(Elaborator *e, const Syntax *call) {
    if (evaluate(e, call)->kind != OBJECT_NOTHING && !has_inout_arguments(last_child(call)))
        REJECT(e, "drop the `;` to make it the block's value, or name it with `let`",
               "an expression is not a statement");
}

static void run_statement(Elaborator *e, const Syntax *statement) {
    locate(e, statement);
    descend(e);
    switch (statement->kind) {
    case SYNTAX_LET:
    case SYNTAX_VAR: run_binding(e, statement); break;
    case SYNTAX_ASSIGN: run_assignment(e, statement); break;
    case SYNTAX_EFFECT: run_effect(e, child(statement, 0)); break;
    case SYNTAX_FOR: run_for(e, statement); break;
    case SYNTAX_WHILE: run_while(e, statement); break;
    case SYNTAX_JUMP: run_jump(e, statement);
    case SYNTAX_ASSERT: run_assert(e, statement); break;
    default: evaluate_if(e, statement);
    }
    ascend(e);
}

Object *evaluate_block(Elaborator *e, const Syntax *block) {
    for (int position = 0; position < block->children.count - 1; position++)
        run_statement(e, child(block, position));
    return last_child(block) ? evaluate(e, last_child(block)) : nothing(e);
}
