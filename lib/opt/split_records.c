// A map whose elements are small arrays is no function from index to scalar, so it cannot be fused into its readers.
// Where those only sweep over its records, it is made to store an array for each member instead:
//
//     let q = map(x, |v| [v, v * v]);          ->      let (q0, q1) = unzip(map(x, |v| (v, v * v)));
//     generate(n, |i| f(q[i]))                         generate(n, |i| f([q0[i], q1[i]]))
#include "lib/opt/passes.h"

#include "lib/analysis/cost.h"
#include "lib/analysis/sinks.h"
#include "lib/analysis/small.h"
#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

// If the map is not fused after all, each member is a stream through memory.
enum { MOST_MEMBERS = 9 };

typedef struct RecordSplitter {
    Rewriter r;
    int *other_uses; // by array: those that are not reads of a member or of a record
    Values *members; // by array: the new array for each member, once it is split
    Value **records; // by read of a whole record: the LITERAL of its members
    bool has_candidates;
} RecordSplitter;

// None unless `array` is stored a small array at a time.
static Values record_shape(const Value *array) {
    if (!made_by(array, OP_STORE) || array->node->traits.kept || array->node->traits.in_place)
        return NO_VALUES;
    Values inner = store_inner_sizes(array->node);
    int volume = small_volume(inner);
    return volume && volume <= MOST_MEMBERS && inner.count < array->rank ? inner : NO_VALUES;
}

static Values outer_index(const Node *read) {
    return values_slice(read_index(read), 0, operand(read, 0)->rank - record_shape(operand(read, 0)).count);
}

static Values member_index(const Node *read) {
    return values_from(read_index(read), outer_index(read).count);
}

// ---- Reads ----

static bool reads_one_member(const Node *read) {
    EACH (coordinate, member_index(read))
        if (!is_constant(coordinate) ||
            constant_of(coordinate).u >= constant_of(record_shape(operand(read, 0)).items[coordinate_at]).u)
            return false;
    return true;
}

// Whether it stands in a map over the record, before which all the members can as well be read.
static bool reads_whole_record(const Node *read) {
    const Node *map = read->parent->owner;
    if (!map || map->op != OP_KERNEL || !values_equal(member_index(read), map->body->parameters))
        return false;
    EACH (coordinate, outer_index(read))
        if (is_within(coordinate, map->body))
            return false;
    bool has_same_shape = values_equal(kernel_sizes(map), record_shape(operand(read, 0)));
    return has_same_shape && !is_within(operand(read, 0), map->body) && is_plain_map(map) &&
           !weigh_region(map->body).checks;
}

// A record that is looked up by data is best kept together, in one line of the cache.
static bool is_swept(const Node *read) {
    EACH (coordinate, outer_index(read))
        if (!counter_limit(coordinate))
            return false;
    return true;
}

static void note_read(const Node *node, void *state) {
    RecordSplitter *s = state;
    if (node->op == OP_READ && record_shape(operand(node, 0)).count && is_swept(node))
        s->other_uses[operand(node, 0)->id] -= reads_one_member(node) || reads_whole_record(node);
}

// ---- The rewrite ----

static bool can_split(const RecordSplitter *s, const Node *store) {
    EACH (array, store->results)
        if (!record_shape(array).count || s->other_uses[array->id])
            return false;
    return true;
}

static bool split_store(RecordSplitter *s, const Node *store) {
    if (!can_split(s, store) || !may_apply(&s->r, SWITCH_SPLIT_RECORDS))
        return false;
    Builder *b = &s->r.b;
    Values shape = copies_of(&s->r, store_inner_sizes(store));
    EACH (array, store->results) {
        Values members = {0};
        for (int position = 0; position < small_volume(shape); position++)
            PUSH(b->arena, members,
                 ir_read(b, copy_of(&s->r, operand(store, array_at)),
                         ir_unflatten_index(b, ir_index(b, position), shape)));
        s->members[array->id] = ir_store(b, members, NO_VALUES, (Traits){0});
    }
    return true;
}

static bool is_split(const RecordSplitter *s, const Node *read) {
    return read->op == OP_READ && s->members[operand(read, 0)->id].count;
}

static void read_records_before(RecordSplitter *s, const Node *map) {
    EACH (read, map->body->nodes) {
        if (!is_split(s, read) || reads_one_member(read))
            continue;
        Values members = {0}, index = copies_of(&s->r, outer_index(read));
        EACH (array, s->members[operand(read, 0)->id])
            PUSH(s->r.b.arena, members, ir_read(&s->r.b, array, index));
        s->records[read->id] = ir_literal(&s->r.b, members);
    }
}

static void read_member(RecordSplitter *s, const Node *read) {
    Rewriter *r = &s->r;
    const Value *array = operand(read, 0);
    Value *position = ir_flatten_index(&r->b, copies_of(r, member_index(read)), copies_of(r, record_shape(array)));
    Value *member = reads_one_member(read) ? ir_read(&r->b, s->members[array->id].items[constant_of(position).i],
                                                     copies_of(r, outer_index(read)))
                                           : ir_read(&r->b, s->records[read->id], VALUES(position));
    set_copies(r, read->results, VALUES(member));
}

static bool split_node(Rewriter *r, const Node *node) {
    RecordSplitter *s = (RecordSplitter *)r;
    if (node->op == OP_KERNEL)
        read_records_before(s, node);
    if (is_split(s, node))
        read_member(s, node);
    return node->op == OP_STORE ? split_store(s, node) : is_split(s, node);
}

static void note_splittable(const Node *node, void *state) {
    RecordSplitter *s = state;
    s->has_candidates |= node->op == OP_STORE && can_split(s, node);
}

Function *split_records(Arena *arena, Function *function) {
    RecordSplitter s = {.r.hook = split_node,
                        .other_uses = count_all_uses(arena, function),
                        .members = NEW_ARRAY(arena, Values, function->value_count),
                        .records = NEW_ARRAY(arena, Value *, function->node_count)};
    walk_region(function->body, note_read, &s);
    walk_region(function->body, note_splittable, &s);
    return s.has_candidates && is_enabled(function->switches, SWITCH_SPLIT_RECORDS) ? rewrite(&s.r, arena, function)
                                                                                    : NULL;
}
