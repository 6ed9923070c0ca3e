// Scalar promotion: an element that every trip of a loop updates is kept in a scalar meanwhile.
//
//     for k in 0..n { c[i, j] += a[i, k] * b[k, j]; }
//
//     if n > 0 { var total = c[i, j]; for k in 0..n { total += a[i, k] * b[k, j]; } c[i, j] = total; }
//
// No trip then waits for the last one's store, and a loop that finds an extreme or a count can become a fold.
#include "lib/opt/passes.h"

#include "lib/analysis/box.h"
#include "lib/analysis/cost.h"
#include "lib/analysis/overlap.h"
#include "lib/analysis/trips.h"
#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

// Tracing a loop's state takes quadratic time.
enum { MOST_LOOP_NODES = 400 };

typedef struct Promoter {
    Rewriter r;
    const Node *loop; // the one in hand, or NULL
    const StateField *fields;
    Values *places; // by field: the index of the element that is promoted, if one is
} Promoter;

// Whether the PERMUTE is all of a statement that every trip makes, and overwrites the same element in each.
static bool writes_fixed_element(const Node *loop, const Node *permute) {
    const Node *kernel = permute->parent->owner;
    EACH (coordinate, permute_index(permute))
        if (!is_invariant(coordinate, loop->body))
            return false;
    return is_single_write(permute) && permute->results.count == 1 && kernel->parent == loop->body;
}

// The index of the only element of the array that the loop updates, if each read is surely of it or surely not.
static Values promoted_place(const Node *loop, const StateField *field) {
    Values place = NO_VALUES;
    EACH (access, field->accesses) {
        if (access.node->op != OP_PERMUTE)
            continue;
        if (field->is_opaque || !writes_fixed_element(loop, access.node) ||
            (place.count && !values_equal(place, access.index)))
            return NO_VALUES;
        place = access.index;
    }
    EACH (access, field->accesses)
        if (place.count && !values_equal(access.index, place) && may_meet(loop, access.index, place))
            return NO_VALUES;
    return place;
}

// Within the loop, each version of the array stands for its promoted element.
static bool promote_access(Promoter *p, const Node *node) {
    Rewriter *r = &p->r;
    const Node *permute = node->op == OP_KERNEL && node->body->nodes.count == 1 ? node->body->nodes.items[0] : NULL;
    EACH (initial, loop_initial(p->loop)) {
        Values place = p->places[initial_at];
        for (int at = 0; place.count && at < p->fields[initial_at].accesses.count; at++) {
            StateAccess access = p->fields[initial_at].accesses.items[at];
            if (access.node == permute && permute->op == OP_PERMUTE)
                set_copies(r, permute->results, copies_of(r, sink_values(permute)));
            else if (access.node == node && values_equal(access.index, place))
                set_copies(r, node->results, VALUES(copy_of(r, operand(node, 0))));
            else if (access.node == node)
                set_copies(r, node->results, VALUES(ir_read(&r->b, copy_of(r, initial), copies_of(r, access.index))));
            else
                continue;
            return true;
        }
    }
    return false;
}

// A check that every trip makes alike. Those of the promoted elements' indices are among them.
static bool is_alike_check(const Node *loop, const Node *node) {
    return node->op == OP_CHECK && are_invariant(node->operands, loop->body);
}

// Whether the promoted elements may be read and written back even if there are no trips.
static bool is_harmless_without_trips(const Promoter *p, const Node *loop) {
    bool is_harmless = true;
    EACH (node, loop->body->nodes)
        is_harmless &= !is_alike_check(loop, node);
    EACH (array, loop_initial(loop))
        EACH (coordinate, p->places[array_at])
            is_harmless &= is_in_bounds(coordinate, array->shape.items[coordinate_at]);
    return is_harmless;
}

static Values copy_promoted(Promoter *p, const Node *loop, Values operands) {
    Rewriter *r = &p->r;
    Builder *b = &r->b;
    EACH (node, loop->body->nodes)
        if (is_alike_check(loop, node))
            copy_node(r, node);
    Values arrays = values_from(operands, 1), scalars = values_join(b->arena, operands, NO_VALUES);
    EACH (array, arrays)
        if (p->places[array_at].count)
            scalars.items[1 + array_at] = ir_read(b, array, copies_of(r, p->places[array_at]));
    p->loop = loop;
    copy_node_with(r, loop, scalars);
    p->loop = NULL;
    Values results = copies_of(r, loop->results);
    EACH (array, arrays) {
        if (!p->places[array_at].count)
            continue;
        Node *kernel = ir_begin_kernel(b, NO_VALUES, NULL);
        results.items[array_at] = ir_permute(b, VALUES(results.items[array_at]), VALUES(array), ir_bool(b, true),
                                             copies_of(r, p->places[array_at]), NULL, (Traits){.distinct = true})
                                      .items[0];
        ir_end_kernel(b, kernel);
    }
    return results;
}

static bool promote_node(Rewriter *r, const Node *node) {
    Promoter *p = (Promoter *)r;
    if (p->loop)
        return promote_access(p, node);
    if (node->traits.prints) // the element's check would fail ahead of the first trip's lines
        return false;
    Weight weight = node->op == OP_FOR ? weigh_node(node) : (Weight){0};
    if (!weight.updates || weight.loops > 1 || weight.sweeps || weight.externs || weight.nodes > MOST_LOOP_NODES)
        return false;
    p->fields = trace_state(r->b.arena, node);
    p->places = NEW_ARRAY(r->b.arena, Values, node->results.count);
    bool promotes = false;
    for (int field = 0; field < node->results.count; field++) {
        p->places[field] = promoted_place(node, &p->fields[field]);
        promotes |= p->places[field].count > 0;
    }
    if (!promotes || !may_apply(r, SWITCH_PROMOTE_ELEMENTS))
        return false;
    Values operands = copies_of(r, node->operands);
    if (is_harmless_without_trips(p, node)) {
        set_copies(r, node->results, copy_promoted(p, node, operands));
        return true;
    }
    Node *branch = ir_begin_if(&r->b, ir_binary(&r->b, OP_GT, operands.items[0], ir_index(&r->b, 0)));
    Values results = copy_promoted(p, node, operands);
    set_copies(r, node->results, ir_end_if(&r->b, branch, results, values_from(operands, 1)));
    return true;
}

Function *promote_elements(Arena *arena, Function *function) {
    Promoter p = {{.hook = promote_node}};
    return rewrite(&p.r, arena, function);
}
