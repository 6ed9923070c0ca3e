// The queue between a permute's body, which runs in vectors, and its updates, which go one by one:
//
//     for (each vector) queue[length:] = (index, value)[keep];
//     for (each entry of the queue) target[index] = combine(target[index], value);
//
// A short queue on the stack drops the lanes that are not kept without a branch, and gives the processor every address
// early, so that it need not guess which updates meet. A queue that holds a whole tile lets another thread drain it.
#include "jit/cpu/permute/permute.h"

// The operands of the updates that a PERMUTE has yet to make.
typedef struct UpdateQueue {
    Updater updater;
    Variable length;
    LLVMValueRef *columns; // by operand; NULL for one that is the same for all
    bool holds_tile;       // it is the worker's, and P2 drains it; otherwise it is on the stack, and drained when full
} UpdateQueue;

static LLVMValueRef tile_queue(const Emitter *e) {
    return load_pointer(e, e->worker, offsetof(Worker, queue));
}

static LLVMValueRef new_column(const UpdateQueue *queue, const Value *value, int number) {
    const Sweep *s = queue->updater.s;
    Emitter *e = s->e;
    uint64_t room = (uint64_t)s->nest->buffer_length + MOST_LANES;
    if (!queue->holds_tile)
        return stack_room(e, LLVMArrayType2(memory_type(e, before_widening(value)->type), room));
    Term offset = with(e, OP_MUL, load_integer(e, e->frame, offsetof(Frame, column_bytes)), number);
    return nth_element(e, PLICA_U8, tile_queue(e), with(e, OP_ADD, offset, QUEUE_HEADER).ref);
}

// `kept` is NULL if all the lanes are, and with `is_prefix` has the first few.
static void append_to_column(Emitter *e, LLVMValueRef end, Term term, LLVMValueRef kept, bool is_prefix) {
    if (e->lanes == 1) {
        LLVMBuildStore(e->builder, to_memory(e, term.type, term.ref), end);
        return;
    }
    LLVMValueRef vector = to_memory(e, term.type, vector_of(e, term));
    if (is_prefix)
        store_vector(e, term.type, end, vector, kept);
    else
        store_compressed(e, term.type, end, vector, kept, true);
}

static void enqueue(Emitter *e, const Carrier *carrier) {
    const UpdateQueue *queue = carrier->state;
    const Node *permute = carrier->sink;
    Term keep = kept_lanes(e, &queue->updater), length = get(e, queue->length);
    bool keeps_all = is_known(keep, true);
    LLVMValueRef kept = keeps_all || e->lanes == 1 ? e->mask : mask_where(e, keep);
    EACH (result, permute->results)
        if (keeps_all && !queue->holds_tile)
            prefetch_lanes(e, address_of(e, e->views[result->id], terms_of(e, permute_index(permute))));
    EACH (value, permute->operands) {
        if (!queue->columns[value_at])
            continue;
        Term term = term_of(e, before_widening(value));
        append_to_column(e, nth_element(e, term.type, queue->columns[value_at], length.ref), term, kept, keeps_all);
    }
    Term added = kept ? count_lanes(e, kept) : integer(e, e->lanes);
    set(e, queue->length, binary(e, OP_ADD, length, e->lanes == 1 ? cast_term(e, PLICA_I64, keep) : added));
}

// By operand: `count` entries of its column, or NULL.
static Term **take_entries(Emitter *e, const UpdateQueue *queue, Term first, int count) {
    const Node *permute = queue->updater.permute;
    Term **taken = NEW_ARRAY(e->arena, Term *, permute->operands.count);
    EACH (value, permute->operands) {
        Spilled column = {varying(before_widening(value)->type, NULL), queue->columns[value_at]};
        taken[value_at] = column.buffer ? take_apart(e, column, first, count) : NULL;
    }
    return taken;
}

static Update queued_update(Emitter *e, const UpdateQueue *queue, Term *const *taken, int entry) {
    const Node *permute = queue->updater.permute;
    EACH (value, permute->operands)
        if (taken[value_at])
            e->terms[value->id] = cast_term(e, value->type, taken[value_at][entry]);
    return find_update(e, permute);
}

// Where lanes are dropped, their places are not fetched as they are queued.
static void prefetch_queued(Emitter *e, const UpdateQueue *queue, Term first, int count) {
    enum { ENTRIES_AHEAD = 32 };
    const Node *permute = queue->updater.permute;
    bool was_fetched =
        !queue->holds_tile && queue->updater.strategy != STRATEGY_OWNED && is_integer(sink_keep(permute), true);
    if (was_fetched || count == 1 || !e->views[permute->results.items[0]->id]->distant)
        return;
    Term last = with(e, OP_SUB, get(e, queue->length), count);
    Term ahead = binary(e, OP_MIN, with(e, OP_ADD, first, ENTRIES_AHEAD), last);
    Term **taken = take_entries(e, queue, ahead, count);
    for (int entry = 0; entry < count; entry++) {
        Update update = queued_update(e, queue, taken, entry);
        for (int field = 0; field < update.width; field++)
            prefetch(e, update.targets[field].base);
    }
}

static void drain_range(Emitter *e, const UpdateQueue *queue, Term begin, Term end, int unrolled) {
    Loop loop = loop_begin(e, begin, end, unrolled);
    prefetch_queued(e, queue, loop.index, unrolled);
    Term **taken = take_entries(e, queue, loop.index, unrolled);
    for (int entry = 0; entry < unrolled; entry++)
        update_one(e, queued_update(e, queue, taken, entry), queue->updater.strategy);
    loop_end(e, loop);
}

static void drain_queue(Emitter *e, const Carrier *carrier) {
    const UpdateQueue *queue = carrier->state;
    Term length = get(e, queue->length), done = integer(e, 0);
    if (queue->updater.s->nest->unrolls_updates) {
        done = with(e, OP_AND, length, -UNROLLED_UPDATES);
        drain_range(e, queue, integer(e, 0), done, UNROLLED_UPDATES);
    }
    drain_range(e, queue, done, length, 1);
    set(e, queue->length, integer(e, 0));
}

Carrier *new_queue(const Updater *updater) {
    static const SinkMethod method = {enqueue, drain_queue};
    Emitter *e = updater->s->e;
    const Node *permute = updater->permute;
    UpdateQueue *queue = NEW(e->arena, UpdateQueue);
    *queue =
        (UpdateQueue){*updater, variable(e, integer(e, 0), false),
                      NEW_ARRAY(e->arena, LLVMValueRef, permute->operands.count), updater->strategy == STRATEGY_QUEUED};
    int columns = 0;
    EACH (value, permute->operands)
        if (is_queued_operand(permute, value_at))
            queue->columns[value_at] = new_column(queue, value, columns++);
    Carrier *carrier = NEW(e->arena, Carrier);
    *carrier = (Carrier){permute, .method = &method, .state = queue,
                         .block_length = queue->holds_tile ? 0 : updater->s->nest->buffer_length};
    return carrier;
}

void close_tile_queue(Emitter *e, const Carrier *queue) {
    LLVMBuildStore(e->builder, get(e, ((UpdateQueue *)queue->state)->length).ref, tile_queue(e));
}

void drain_tile_queue(const Sweep *s) {
    const Carrier *queue = new_permute_carrier(s, s->kernel->permute);
    set(s->e, ((UpdateQueue *)queue->state)->length, load_integer(s->e, tile_queue(s->e), 0));
    drain_queue(s->e, queue);
}
