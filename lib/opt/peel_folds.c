// Loop peeling for triangular recurrences. Each trip of such a loop folds over what the trips before it have written:
//
//     for j in 0..n { x[j] = (b[j] - dot(l[j, :j], x[:j])) / l[j, j]; }
//
// A vector cannot be loaded until the newest element in it has reached the cache, and its lanes must then be combined.
// So the newest few terms are taken last, as scalars, and the rest of the fold overlaps with the trips before. That
// rest is whole vectors, since a load waits even for the lanes that it masks off.
#include "lib/opt/passes.h"

#include "lib/analysis/box.h"
#include "lib/analysis/combiners.h"
#include "lib/analysis/cost.h"
#include "lib/analysis/overlap.h"
#include "lib/analysis/trips.h"
#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

enum { LEAST_PEELED = 2, VECTOR_BYTES = 64, MOST_TERM_NODES = 24, MOST_LOOP_NODES = 400 };

typedef enum End { NEITHER_END, FIRST_END, LAST_END } End;

// ---- Which folds ----

// The kernel's one sink, if that is a fold which may take its terms in any order; or NULL.
static const Node *lone_fold(const Node *kernel) {
    const Node *fold = NULL;
    EACH (node, kernel->body->nodes) {
        if (is_collective(node) && fold)
            return NULL;
        fold = is_collective(node) ? node : fold;
    }
    bool is_whole = fold && fold->op == OP_FOLD && !fold->results.items[0]->rank && sink_seeds(fold).count;
    return is_whole && is_known_operator(fold->body) ? fold : NULL;
}

// Whether the read, at that end of the kernel, is next to the element that `write` names.
static bool is_beside(const Node *kernel, End end, Values read, Values write) {
    const Value *counter = kernel->body->parameters.items[0];
    Affine last = plain_count(operand(kernel, 0));
    last.constant--;
    int moving = 0;
    EACH (coordinate, read) {
        Affine place = affine_of(coordinate, NULL), written = affine_of(write.items[coordinate_at], NULL);
        int at = find_summand(&place, counter);
        moving += at >= 0;
        place = at >= 0 ? affine_without(place, at) : place;
        if (at >= 0 && end == LAST_END && !add_affine(&place, 1, &last))
            return false;
        if (!is_near_zero(constant_difference(&place, &written), at >= 0))
            return false;
    }
    return moving == 1;
}

static End newest_end_of(const Node *kernel, const StateField *field) {
    EACH (read, field->accesses)
        EACH (write, field->accesses) {
            bool is_pair = read.node->op == OP_READ && read.node->parent == kernel->body &&
                           write.node->op == OP_PERMUTE && is_single_write(write.node);
            for (End end = FIRST_END; is_pair && end <= LAST_END; end++)
                if (is_beside(kernel, end, read.index, write.index))
                    return end;
        }
    return NEITHER_END;
}

// The FOR in whose body, or in a branch there, a light fold of serial code stands; or NULL.
static const Node *loop_of_fold(const Node *node) {
    if (node->op != OP_KERNEL || node->operands.count != 1 || kernel_sizes(node).count != 1 || node->traits.prints)
        return NULL;
    Weight weight = weigh_region(node->body);
    if (!is_serial_code(node->parent) || !is_straight_line(weight) || weight.nodes > MOST_TERM_NODES ||
        !lone_fold(node))
        return NULL;
    const Node *loop = node->parent->owner;
    while (loop->op == OP_IF)
        loop = loop->parent->owner;
    return loop->op == OP_FOR && weigh_node(loop).nodes <= MOST_LOOP_NODES ? loop : NULL;
}

static End newest_end(Arena *arena, const Node *node) {
    const Node *loop = loop_of_fold(node);
    const StateField *fields = loop ? trace_state(arena, loop) : NULL;
    End end = NEITHER_END;
    for (int field = 0; loop && !end && field < loop->results.count; field++)
        end = newest_end_of(node, &fields[field]);
    return end;
}

// ---- Peeling ----

static Values take_term(Rewriter *r, const Node *fold, Value *index, Values totals) {
    set_copies(r, fold->parent->parameters, VALUES(index));
    EACH (node, fold->parent->nodes)
        if (node != fold)
            rewrite_node(r, node);
    return copy_region(r, fold->body, values_join(r->b.arena, totals, copies_of(r, sink_values(fold))));
}

static bool peel_node(Rewriter *r, const Node *node) {
    Builder *b = &r->b;
    End end = newest_end(b->arena, node);
    if (!end || !may_apply(r, SWITCH_PEEL_FOLDS))
        return false;
    const Node *fold = lone_fold(node);
    Value *size = copy_of(r, operand(node, 0));
    int64_t lanes = VECTOR_BYTES / larger(type_size(fold->results.items[0]->type), sizeof(float));
    Value *most = ir_with(b, OP_AND, ir_with(b, OP_MAX, ir_with(b, OP_SUB, size, LEAST_PEELED), 0), -lanes);
    Value *peeled = ir_binary(b, OP_SUB, size, most);
    Node *older = ir_begin_kernel(b, VALUES(most), NULL);
    older->traits.was_loop = node->traits.was_loop;
    Value *index = older->body->parameters.items[0];
    copy_region(r, node->body, VALUES(end == FIRST_END ? ir_binary(b, OP_ADD, index, peeled) : index));
    ir_end_kernel(b, older);

    Node *newer = ir_begin_for(b, peeled, copies_of(r, fold->results));
    Value *trip = newer->body->parameters.items[0];
    index =
        end == FIRST_END ? ir_binary(b, OP_SUB, ir_with(b, OP_SUB, peeled, 1), trip) : ir_binary(b, OP_ADD, trip, most);
    set_copies(r, fold->results, ir_end_loop(b, newer, take_term(r, fold, index, loop_state(newer))));
    return true;
}

static bool is_candidate(const Node *node) {
    return loop_of_fold(node);
}

Function *peel_folds(Arena *arena, Function *function) {
    return any_node(function->body, is_candidate) ? rewrite(&(Rewriter){.hook = peel_node}, arena, function) : NULL;
}
