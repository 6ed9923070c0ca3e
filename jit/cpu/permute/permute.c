// Permutes and scatters. The indices and values are computed in vectors, and then, unless they cannot collide:
//
//     for (each active lane)
//         target[index] = combine(target[index], value);     plainly, atomically or under a lock
//
// Computed indices go through queue.c first.
#include "jit/cpu/permute/permute.h"

#include "lib/base/numbers.h"

// An operator that fails keeps its lock, so those who wait watch the stop flag.
static void update_under_lock(Emitter *e, Update update) {
    Term hash = lock_number(e, update.targets[0]);
    LLVMValueRef locks = load_pointer(e, e->frame, offsetof(Frame, locks));
    LLVMValueRef lock = LLVMBuildGEP2(e->builder, memory_type(e, PLICA_U8), locks, &hash.ref, 1, "");
    Cycle wait = cycle_begin(e);
    LLVMValueRef taken =
        LLVMBuildAtomicRMW(e->builder, LLVMAtomicRMWBinOpXchg, lock, constant(e, PLICA_U8, (Scalar){.u = 1}).ref,
                           LLVMAtomicOrderingAcquire, false);
    continue_if(e, with(e, OP_NE, uniform(PLICA_U8, taken), 0), wait.exit);
    poll_stop(e);
    cycle_end(e, wait);
    update_plainly(e, update);
    LLVMSetOrdering(LLVMBuildStore(e->builder, constant(e, PLICA_U8, (Scalar){0}).ref, lock),
                    LLVMAtomicOrderingRelease);
}

// ---- Lane by lane ----

// Storing the old values again would make each update of a place wait for the one before. A loser is stored on the
// stack instead, which needs no branch.
static void store_if_winner(Emitter *e, Update update) {
    const Region *combine = update.permute->body;
    const Node *choice = combine->yields.items[0]->node;
    Term *old = NEW_ARRAY(e->arena, Term, update.width);
    for (int field = 0; field < update.width; field++)
        old[field] = emit_load(e, update.targets[field]);
    emit_combine(e, combine, old, update.values, truth(e, true));
    Term wins = term_of(e, operand(choice, 0));
    if (operand(choice, 1) == combine->parameters.items[0])
        wins = unary(e, OP_NOT, wins);
    for (int field = 0; field < update.width; field++) {
        Address target = update.targets[field];
        LLVMValueRef spare = stack_room(e, memory_type(e, update.values[field].type));
        target.base = LLVMBuildSelect(e->builder, wins.ref, target.base, spare, "");
        emit_store(e, target, update.values[field]);
    }
}

void update_one(Emitter *e, Update update, Strategy strategy) {
    bool selects = e->lanes == 1 && update.permute->body && only_selects(update.permute->body);
    if (strategy == STRATEGY_ATOMIC)
        update_atomically(e, update);
    else if (strategy == STRATEGY_LOCKED)
        update_under_lock(e, update);
    else if (selects && take_shortcut(e, SWITCH_STORE_WINNERS))
        store_if_winner(e, update);
    else
        update_plainly(e, update);
}

static Updater new_updater(const Sweep *s, const Node *permute) {
    Emitter *e = s->e;
    Updater updater = {s, permute, is_outermost(s) ? e->schedule->strategy : STRATEGY_SERIAL};
    if (updater.strategy == STRATEGY_OWNED) {
        updater.first_owned = load_integer(e, e->worker, offsetof(Worker, first_owned));
        updater.owned_count = load_integer(e, e->worker, offsetof(Worker, owned_count));
    }
    return updater;
}

// Keeps LLVM from splitting the load of a vector that is only taken apart.
static Term kept_whole(Emitter *e, Term vector) {
    Type bits = integer_as_wide(vector.type);
    return reinterpret(e, vector.type, binary(e, OP_OR, reinterpret(e, bits, vector), cast_term(e, bits, e->zero)));
}

// The number of loads limits the speed of a run of updates. So floats are taken out of a vector, and 32-bit integers
// are loaded in pairs.
Term *take_apart(Emitter *e, Spilled spilled, Term first, int count) {
    Term *each = NEW_ARRAY(e->arena, Term, count), term = spilled.term;
    Type type = term.narrower ? term.narrower->type : term.type;
    bool floats = term.varying && count > 1 && type_in(type, FLOATS);
    bool pairs = term.varying && count > 1 && !floats && type_size(type) == 4;
    LLVMValueRef start = floats || pairs ? nth_element(e, type, spilled.buffer, first.ref) : NULL;
    LaneScope outer = enter_lanes(e, count);
    LLVMValueRef vector = floats ? kept_whole(e, varying(type, load_vector(e, type, start, NULL))).ref : NULL;
    leave_lanes(e, outer);
    for (int at = 0; at < count; at++)
        if (floats)
            each[at] = uniform(type, LLVMBuildExtractElement(e->builder, vector, int32(e, at), ""));
        else if (!pairs)
            each[at] = lane_of(e, spilled, with(e, OP_ADD, first, at));
        else
            each[at] = cast_term(e, term.type,
                                 load_half(e, type, nth_element(e, PLICA_U64, start, integer(e, at / 2).ref), at % 2));
    return each;
}

// Updates `count` lanes from `first`. The columns are each field's offsets, and then each one's values.
static void update_lanes(Emitter *e, Update all, Strategy strategy, const Spilled *columns, Term first, int count) {
    Term **taken = NEW_ARRAY(e->arena, Term *, 2 * all.width);
    for (int column = 0; column < 2 * all.width; column++)
        taken[column] = take_apart(e, columns[column], first, count);
    Update one = {all.permute, all.width, NEW_ARRAY(e->arena, Address, all.width),
                  NEW_ARRAY(e->arena, Term, all.width)};
    for (int lane = 0; lane < count; lane++) {
        for (int field = 0; field < one.width; field++) {
            one.targets[field] = lane_address(e, all.targets[field], taken[field][lane]);
            one.values[field] = taken[one.width + field][lane];
        }
        update_one(e, one, strategy);
    }
}

static void update_each_lane(const Sweep *s, Update update, Strategy strategy) {
    Emitter *e = s->e;
    Spilled *columns = NEW_ARRAY(e->arena, Spilled, 2 * update.width);
    for (int field = 0; field < update.width; field++) {
        prefetch_scattered(e, update.targets[field]);
        columns[field] = spill(e, address_offsets(e, update.targets[field]));
        columns[update.width + field] = spill(e, update.values[field]);
    }
    int count = e->lanes;
    if (count == 1 || (!e->mask && s->nest->unrolls_updates)) {
        LaneScope outer = enter_lanes(e, 1);
        for (int first = 0; first < count; first += UNROLLED_UPDATES)
            update_lanes(e, update, strategy, columns, integer(e, first), (int)smaller(count, UNROLLED_UPDATES));
        leave_lanes(e, outer);
        return;
    }
    LaneLoop loop = lanes_begin(e, e->mask);
    update_lanes(e, update, strategy, columns, loop.lane, 1);
    lanes_end(e, loop);
}

// ---- Either way ----

static bool lanes_are_apart(Update update) {
    bool contiguous = true;
    for (int field = 0; field < update.width; field++)
        contiguous &= is_contiguous(update.targets[field]);
    return contiguous || update.permute->traits.distinct;
}

typedef struct OperatorCaptures {
    const Emitter *e;
    const Region *combine;
    bool vary;
} OperatorCaptures;

static void note_varying(OperatorCaptures *captures, Values values) {
    EACH (value, values)
        if (!is_constant(value) && !is_within(value, captures->combine))
            captures->vary |= value->rank || !is_uniform(term_of(captures->e, value));
}

static void note_captures(const Node *node, void *captures) {
    note_varying(captures, node->operands);
    note_varying(captures, node->body ? node->body->yields : NO_VALUES);
    note_varying(captures, node->otherwise ? node->otherwise->yields : NO_VALUES);
}

// Whether the operator uses what may differ between the lanes of an outer kernel. It must then run in those lanes, and
// can, since each has a target of its own.
static bool operator_needs_lanes(const Sweep *s, const Node *permute) {
    if (!permute->body || s->lane_axis != NO_LANES || s->e->lanes == 1)
        return false;
    OperatorCaptures captures = {s->e, permute->body};
    walk_region(permute->body, note_captures, &captures);
    note_varying(&captures, permute->body->yields);
    return captures.vary;
}

Term kept_lanes(Emitter *e, const Updater *updater) {
    const Node *permute = updater->permute;
    Term keep = term_of(e, sink_keep(permute));
    if (updater->strategy != STRATEGY_OWNED)
        return keep;
    const View *target = e->views[permute->results.items[0]->id];
    Term place = integer(e, 0);
    EACH (coordinate, permute_index(permute))
        place = binary(e, OP_ADD, binary(e, OP_MUL, place, target->sizes[coordinate_at]), term_of(e, coordinate));
    place = binary(e, OP_SUB, place, updater->first_owned);
    return binary(e, OP_AND, keep, binary(e, OP_INSIDE, place, updater->owned_count));
}

static void update_at_once(Emitter *e, const Carrier *carrier) {
    const Updater *updater = carrier->state;
    Term keep = kept_lanes(e, updater);
    LaneScope outer = enter_where(e, keep);
    Branch any = if_begin(e, keep.varying ? any_lane(e, e->mask) : keep);
    Update update = find_update(e, carrier->sink);
    bool in_lanes = lanes_are_apart(update) || operator_needs_lanes(updater->s, carrier->sink);
    if (in_lanes && !shares_places(updater->strategy))
        update_plainly(e, update);
    else
        update_each_lane(updater->s, update, updater->strategy);
    if_end(e, any);
    leave_lanes(e, outer);
}

Carrier *new_permute_carrier(const Sweep *s, const Node *permute) {
    static const SinkMethod method = {update_at_once};
    Updater updater = new_updater(s, permute);
    if (updater.strategy == STRATEGY_QUEUED || (s->kernel->permute && s->nest->buffer_length))
        return new_queue(&updater);
    Carrier *carrier = NEW(s->e->arena, Carrier);
    *carrier = (Carrier){permute, .method = &method, .state = arena_copy(s->e->arena, &updater, sizeof updater)};
    return carrier;
}

// ---- Merging private copies ----

static Address packed_address(Emitter *e, const View *view, LLVMValueRef data, Term position) {
    Address start = {data, .view = view}, address = lane_address(e, start, position);
    address.stride = integer(e, 1).ref;
    return address;
}

// result[i] = combine(result[i], copy[i]), for one copy and the tile's elements
static void merge_copy(Emitter *e, const Node *permute, LLVMValueRef copies, Term begin, Term end) {
    int width = permute->results.count, lanes = vector_bytes(e) / type_size(permute->results.items[0]->type);
    Update update = {permute, width, NEW_ARRAY(e->arena, Address, width), NEW_ARRAY(e->arena, Term, width)};
    Loop loop = loop_begin(e, begin, end, lanes);
    LaneScope outer =
        enter_elements(e, lanes, first_lanes(e, with(e, OP_MIN, binary(e, OP_SUB, end, loop.index), lanes), lanes));
    EACH (result, permute->results) {
        const View *view = e->views[result->id];
        LLVMValueRef copy = load_pointer(e, copies, (size_t)result_at * sizeof(void *));
        update.targets[result_at] = packed_address(e, view, view->data, loop.index);
        update.values[result_at] = emit_load(e, packed_address(e, view, copy, loop.index));
    }
    update_plainly(e, update);
    leave_lanes(e, outer);
    loop_end(e, loop);
}

void emit_merge(Sweep *s, Term tile) {
    Emitter *e = s->e;
    const Node *permute = s->kernel->permute;
    Term size = view_elements(e, e->views[permute->results.items[0]->id]), begin = with(e, OP_MUL, tile, MERGE_EXTENT);
    Loop others = loop_begin(e, integer(e, 0), load_integer(e, e->frame, offsetof(Frame, copy_count)), 1);
    LLVMValueRef all = load_pointer(e, e->frame, offsetof(Frame, copies));
    LLVMValueRef copies = load_pointer(e, nth_element(e, PLICA_U64, all, others.index.ref), 0);
    Branch took_part = if_begin(e, uniform(PLICA_BOOL, LLVMBuildIsNotNull(e->builder, copies, "")));
    merge_copy(e, permute, copies, begin, binary(e, OP_MIN, size, with(e, OP_ADD, begin, MERGE_EXTENT)));
    if_end(e, took_part);
    loop_end(e, others);
}
