// An index that is made from a float and then checked. Saturating and checking take a dozen instructions a register,
// and one comparison of the floats' bits nearly always shows that neither is needed:
//
//     if (any lane of x is not in [+0, size))
//         index = saturate(x), check(index);
//     else
//         index = truncate(x);
#include "jit/cpu/sweep.h"

#include "lib/base/numbers.h"

enum { MOST_NODES = 4, EXACT_IN_ANY_FLOAT = 1 << 24 };

static bool feeds(const Node *node, Op op, const Node *next) {
    return node->op == op && operand(next, 0) == node->results.items[0];
}

static bool is_whole(const Node *cast) {
    return type_in(cast->results.items[0]->type, INTEGERS);
}

// If the nodes up to `last` are casts from a float to an index, an INSIDE and a CHECK: where they start. Otherwise -1.
static int run_start(Nodes nodes, int last) {
    Node *const *node = nodes.items + last;
    bool checks_range = last >= 2 && node[0]->op == OP_CHECK && feeds(node[-1], OP_INSIDE, node[0]);
    if (!checks_range || operand(node[-1], 1) == operand(node[-1], 0))
        return -1;
    for (int back = 2; back < MOST_NODES && back <= last && feeds(node[-back], OP_CAST, node[1 - back]); back++)
        if (type_in(operand(node[-back], 0)->type, FLOATS))
            return is_whole(node[-back]) ? last - back : -1;
    return -1;
}

// As integers, floats with a sign and NaNs are above every limit.
static Term any_beyond(Emitter *e, Term x, Term limit) {
    Type type = x.type == PLICA_F32 ? PLICA_U32 : PLICA_U64;
    Term bits = reinterpret(e, type, x);
    int narrowest = e->lanes / register_count(e, type);
    for (int lanes = e->lanes / 2; lanes >= narrowest; lanes /= 2) {
        LaneScope outer = enter_lanes(e, lanes);
        bits = binary(e, OP_MAX, lanes_from(e, bits, 0), lanes_from(e, bits, lanes));
        leave_lanes(e, outer);
    }
    LaneScope outer = enter_lanes(e, narrowest);
    Term any = any_lane(e, binary(e, OP_GE, bits, reinterpret(e, type, cast_term(e, x.type, limit))).ref);
    leave_lanes(e, outer);
    return any;
}

static void emit_run_of(Emitter *e, Node *const *first, Node *const *check) {
    const Value *whole = first[0]->results.items[0];
    Term x = term_of(e, operand(first[0], 0)), size = term_of(e, operand(check[-1], 1));
    int64_t most = type_size(whole->type) < 4 ? scalar_identity(OP_MIN, whole->type).i + 1 : EXACT_IN_ANY_FLOAT;
    Variable index = variable(e, constant(e, whole->type, (Scalar){0}), true);
    Branch doubt = rarely_begin(e, any_beyond(e, x, with(e, OP_MIN, size, most)));
    for (Node *const *node = first; node <= check; node++)
        emit_node(e, *node);
    set(e, index, term_of(e, whole));
    if_else(e, &doubt);
    LLVMValueRef cut = LLVMBuildFPToSI(e->builder, x.ref, shaped_like(scalar_type(e, PLICA_I32), x.ref), "");
    set(e, index, cast_term(e, whole->type, varying(PLICA_I32, cut)));
    if_end(e, doubt);
    e->terms[whole->id] = get(e, index);
    for (Node *const *node = first + 1; node < check - 1; node++)
        emit_node(e, *node);
    e->terms[check[-1]->results.items[0]->id] = truth(e, true);
}

bool emit_float_index(Emitter *e, Nodes nodes, int at) {
    if (e->lanes == 1 || e->mask)
        return false;
    for (int last = at; last < smaller(nodes.count, at + MOST_NODES); last++) {
        int first = run_start(nodes, last);
        if (first < 0 || first > at)
            continue;
        Term x = term_of(e, operand(nodes.items[first], 0)), size = term_of(e, operand(nodes.items[last - 1], 1));
        if (!x.varying || !is_uniform(size) || !take_shortcut(e, SWITCH_FLOAT_INDICES))
            continue;
        if (at == last)
            emit_run_of(e, nodes.items + first, nodes.items + last);
        return true;
    }
    return false;
}
