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
#include "lib/analysis/small.h"
#include "lib/analysis/trips.h"
#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

// Tracing a loop's state takes quadratic time.
enum { MOST_LOOP_NODES = 400, MOST_PLACES = 16 };

typedef struct Promotion {
    int field;
    Values index;
} Promotion;

typedef struct Promoter {
    Rewriter r;
    Values *elements; // by value, for a version of an array in the loop: what each place holds, if it is that array's

    const Node *loop; // the one in hand, or NULL
    const StateField *fields;
    LIST(Promotion) places;
    Values unchanged; // by field: its initial array, if only the places in it are written; or NULL
} Promoter;

// ---- Which elements ----

static bool is_always_in_bounds(const Value *array, Values index) {
    EACH (coordinate, index)
        if (!is_in_bounds(coordinate, array->shape.items[coordinate_at]))
            return false;
    return true;
}

// Whether the PERMUTE is all of a statement that overwrites the same element in every trip. That element is read before
// the loop, so a statement that some trips skip must need no check.
static bool writes_fixed_element(const Node *loop, const Node *permute) {
    bool is_in_every_trip = permute->parent->parent == loop->body;
    bool can_be_read = is_in_every_trip || is_always_in_bounds(permute->results.items[0], permute_index(permute));
    return are_invariant(permute_index(permute), loop->body) && can_be_read;
}

// Whether each access is surely of that element, by a single read or write, or surely not of it.
static bool stands_apart(const Node *loop, const StateField *field, Values index) {
    EACH (access, field->accesses) {
        bool is_single =
            access.node->op == OP_READ || (is_single_write(access.node) && access.node->results.count == 1);
        if (values_equal(access.index, index) ? !is_single : may_meet(loop, access.index, index))
            return false;
    }
    return true;
}

static int find_place(const Promoter *p, int field, Values index) {
    EACH (place, p->places)
        if (place.field == field && values_equal(place.index, index))
            return place_at;
    return -1;
}

static void find_places(Promoter *p, const Node *loop) {
    p->fields = trace_state(p->r.b.arena, loop);
    p->places.count = 0;
    for (int field = 0; field < loop->results.count; field++)
        EACH (access, p->fields[field].accesses) {
            bool is_fixed = access.node->op == OP_PERMUTE && writes_fixed_element(loop, access.node);
            bool is_new = p->places.count < MOST_PLACES && find_place(p, field, access.index) < 0;
            if (!p->fields[field].is_opaque && is_fixed && is_new &&
                stands_apart(loop, &p->fields[field], access.index))
                PUSH(p->r.b.arena, p->places, ((Promotion){field, access.index}));
        }
}

// ---- Within the loop ----

// The place that this READ or PERMUTE accesses, or -1.
static int accessed_place(const Promoter *p, const Node *node) {
    EACH (place, p->places)
        EACH (access, p->fields[place.field].accesses)
            if (access.node == node && values_equal(access.index, place.index))
                return place_at;
    return -1;
}

// What the places hold in these versions of their arrays.
static Values elements_of(const Promoter *p, Values versions) {
    Values all = {0};
    EACH (version, versions)
        EACH (element, p->elements[version->id])
            if (element)
                PUSH(p->r.b.arena, all, element);
    return all;
}

// Gives `versions` the elements that elements_of() would list for `models`.
static void set_elements(Promoter *p, Values versions, Values models, Values all) {
    int taken = 0;
    EACH (version, versions) {
        Values own = values_join(p->r.b.arena, p->elements[models.items[version_at]->id], NO_VALUES);
        EACH (element, own)
            own.items[element_at] = element ? all.items[taken++] : NULL;
        p->elements[version->id] = own;
    }
}

// An array that the loop no longer changes is read from outside it.
static void set_versions(Promoter *p, Values versions, Values copies) {
    set_copies(&p->r, versions, copies);
    EACH (version, versions)
        EACH (element, p->elements[version->id]) {
            Value *array = element ? p->unchanged.items[p->places.items[element_at].field] : NULL;
            if (array)
                set_copies(&p->r, VALUES(version), VALUES(array));
        }
}

static Values copy_with_elements(Promoter *p, const Region *region) {
    EACH (node, region->nodes)
        rewrite_node(&p->r, node);
    Values yields = copies_of(&p->r, region->yields);
    return values_join(p->r.b.arena, yields, elements_of(p, region->yields));
}

static void copy_branch(Promoter *p, const Node *node) {
    Builder *b = &p->r.b;
    Node *branch = ir_begin_if(b, copy_of(&p->r, operand(node, 0)));
    Values yes = copy_with_elements(p, node->body);
    ir_else(b, branch);
    Values results = ir_end_if(b, branch, yes, copy_with_elements(p, node->otherwise));
    set_elements(p, node->results, node->body->yields, values_from(results, node->results.count));
    set_versions(p, node->results, results);
}

// A statement that writes a promoted element leaves the array as it is.
static void copy_statement(Promoter *p, const Node *kernel) {
    Rewriter *r = &p->r;
    int place = kernel->body->nodes.count == 1 ? accessed_place(p, kernel->body->nodes.items[0]) : -1;
    if (place < 0)
        copy_node(r, kernel);
    EACH (permute, kernel->body->nodes) {
        if (permute->op != OP_PERMUTE)
            continue;
        set_elements(p, permute->results, permute_targets(permute), elements_of(p, permute_targets(permute)));
        if (place < 0)
            continue;
        p->elements[permute->results.items[0]->id].items[place] = copy_of(r, operand(permute, 0));
        set_copies(r, permute->results, copies_of(r, permute_targets(permute)));
    }
}

static bool promote_access(Promoter *p, const Node *node) {
    int place = node->op == OP_READ ? accessed_place(p, node) : -1;
    if (place >= 0)
        set_copies(&p->r, node->results, VALUES(p->elements[operand(node, 0)->id].items[place]));
    else if (node->op == OP_KERNEL)
        copy_statement(p, node);
    else if (node->op == OP_IF)
        copy_branch(p, node);
    else
        return false;
    return true;
}

// ---- The loop ----

// A check that every trip makes alike.
static bool is_alike_check(const Node *loop, const Node *node) {
    return node->op == OP_CHECK && are_invariant(node->operands, loop->body);
}

// Whether a fixed index may be in range only because a slice that changes is, as in y[p:end][0].
static bool checks_changing_slices(const Node *loop) {
    EACH (node, loop->body->nodes)
        if (node->op == OP_CHECK && !is_alike_check(loop, node) && !made_by(operand(node, 0), OP_INSIDE))
            return true;
    return false;
}

// If there is no such element, the first trip will fail.
static Value *first_element(Promoter *p, const Node *loop, Value *array, Values index) {
    Builder *b = &p->r.b;
    return checks_changing_slices(loop) ? read_if_inside(b, array, index) : ir_read(b, array, index);
}

// Whether the promoted elements may be read and written back even if there are no trips.
static bool is_harmless_without_trips(const Promoter *p, const Node *loop) {
    bool is_harmless = true;
    EACH (node, loop->body->nodes)
        is_harmless &= !is_alike_check(loop, node);
    EACH (place, p->places)
        is_harmless &= is_always_in_bounds(loop_initial(loop).items[place.field], place.index);
    return is_harmless;
}

static Value *write_element(Builder *b, Value *array, Values index, Value *element) {
    Node *kernel = ir_begin_kernel(b, NO_VALUES, NULL);
    Values results =
        ir_permute(b, VALUES(element), VALUES(array), ir_bool(b, true), index, NULL, (Traits){.distinct = true});
    ir_end_kernel(b, kernel);
    return results.items[0];
}

static bool writes_only_places(const Promoter *p, int field) {
    EACH (access, p->fields[field].accesses)
        if (access.node->op == OP_PERMUTE && find_place(p, field, access.index) < 0)
            return false;
    return true;
}

// The places are in the order of their fields, and their elements follow the rest of the state.
static Node *begin_promoted(Promoter *p, const Node *loop, Values operands) {
    Builder *b = &p->r.b;
    Values arrays = values_from(operands, 1), firsts = {0};
    EACH (place, p->places)
        PUSH(b->arena, firsts, first_element(p, loop, arrays.items[place.field], copies_of(&p->r, place.index)));
    Node *copy = ir_begin_loop(b, operands.items[0], arrays, p->r.fixed_axes[loop->id]);
    p->unchanged = NO_VALUES;
    EACH (state, loop_state(loop)) {
        Values own = {0};
        bool has_places = false;
        EACH (place, p->places) {
            has_places |= place.field == state_at;
            PUSH(b->arena, own, place.field == state_at ? ir_add_state(b, copy, firsts.items[place_at]) : NULL);
        }
        p->elements[state->id] = own;
        PUSH(b->arena, p->unchanged, has_places && writes_only_places(p, state_at) ? arrays.items[state_at] : NULL);
    }
    set_versions(p, loop->body->parameters, copy->body->parameters);
    return copy;
}

static Values copy_promoted(Promoter *p, const Node *loop, Values operands) {
    Rewriter *r = &p->r;
    Builder *b = &r->b;
    EACH (node, loop->body->nodes)
        if (is_alike_check(loop, node))
            copy_node(r, node);
    Node *copy = begin_promoted(p, loop, operands);
    p->loop = loop;
    Values last = ir_end_loop(b, copy, copy_with_elements(p, loop->body)), results = {0};
    p->loop = NULL;
    EACH (array, p->unchanged)
        PUSH(b->arena, results, array ? array : last.items[array_at]);
    EACH (place, p->places) {
        Value **array = &results.items[place.field];
        *array = write_element(b, *array, copies_of(r, place.index), last.items[results.count + place_at]);
    }
    return results;
}

static bool promote_node(Rewriter *r, const Node *node) {
    Promoter *p = (Promoter *)r;
    if (p->loop)
        return promote_access(p, node);
    if (node->traits.prints) // the element's check would fail ahead of the first trip's lines
        return false;
    if (carries_large_array(node))
        return false;
    Weight weight = node->op == OP_FOR ? weigh_node(node) : (Weight){0};
    if (!weight.updates || weight.loops > 1 || weight.sweeps || weight.externs || weight.nodes > MOST_LOOP_NODES)
        return false;
    find_places(p, node);
    if (!p->places.count || !may_apply(r, SWITCH_PROMOTE_ELEMENTS))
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
    Promoter p = {{.hook = promote_node}, NEW_ARRAY(arena, Values, function->value_count)};
    return rewrite(&p.r, arena, function);
}
