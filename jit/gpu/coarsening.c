// Thread coarsening: a thread runs the body for several elements at once, each with terms of its own.
#include "jit/gpu/traversal.h"

Term *own_terms(Emitter *e) {
    return arena_copy(e->arena, e->terms, (size_t)e->root->function->value_count * sizeof(Term));
}

bool borrow_result(Emitter *e, const Node *node, const Term *other) {
    if (!is_scalar_op(node->op) && node->op != OP_READ && node->op != OP_CHECK)
        return false;
    EACH (value, node->operands)
        if (!value->rank && !is_constant(value) && e->terms[value->id].ref != other[value->id].ref)
            return false;
    EACH (result, node->results)
        e->terms[result->id] = other[result->id];
    return true;
}

// These borders take a long division, which most elements can do without.
void emit_direct_node(Emitter *e, const Node *node) {
    if ((node->op != OP_WRAP && node->op != OP_MIRROR) || e->assumed[node->id]) {
        emit_node(e, node);
        return;
    }
    Term wanted = term_of(e, operand(node, 0)), size = term_of(e, operand(node, 1));
    Variable index = variable(e, wanted, false);
    Branch outside = rarely_begin(e, unary(e, OP_NOT, binary(e, OP_INSIDE, wanted, size)));
    set(e, index, binary(e, node->op, wanted, size));
    if_end(e, outside);
    bind_terms(e, node->results, (Term[]){get(e, index)});
}
