// The queue between a permute's body, which runs in vectors, and its updates, which go one by one:
//
//     for (each vector) queue[length:] = (index, value)[keep];
//     for (each entry of the queue) target[index] = combine(target[index], value);
//
// A short queue on the stack drops the lanes that are not kept without a branch, and gives the processor every address
// early, so that it need not guess which updates meet. A queue that holds a whole tile lets another thread drain it.
#include "jit/cpu/permute/permute.h"

static LLVMValueRef tile_queue(const Emitter *e) {
    return load_pointer(e, e->worker, offsetof(Worker, queue));
}

static LLVMValueRef new_column(const Sweep *s, const Value *value, int number) {
    Emitter *e = s->e;
    uint64_t room = (uint64_t)s->nest->buffer_length + MOST_LANES;
    if (!s->queue->holds_tile)
        return stack_room(e, LLVMArrayType2(memory_type(e, before_widening(value)->type), room));
    Term offset = with(e, OP_MUL, load_integer(e, e->frame, offsetof(Frame, column_bytes)), number);
    return nth_element(e, PLICA_U8, tile_queue(e), with(e, OP_ADD, offset, QUEUE_HEADER).ref);
}

void prepare_queue(Sweep *s) {
    Emitter *e = s->e;
    const Node *permute = s->kernel->permute;
    bool holds_tile = strategy_of(s) == STRATEGY_QUEUED;
    if (!holds_tile && (!permute || !s->nest->buffer_length))
        return;
    Queue *queue = s->queue = NEW(e->arena, Queue);
    queue->holds_tile = holds_tile;
    queue->length = variable(e, integer(e, 0), false);
    queue->columns = NEW_ARRAY(e->arena, LLVMValueRef, permute->operands.count);
    int columns = 0;
    EACH (value, permute->operands)
        if (is_queued_operand(permute, value_at))
            queue->columns[value_at] = new_column(s, value, columns++);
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

void enqueue(Sweep *s, const Node *permute) {
    Emitter *e = s->e;
    Term keep = kept_lanes(s, permute), length = get(e, s->queue->length);
    bool keeps_all = is_known(keep, true);
    LLVMValueRef kept = keeps_all || e->lanes == 1 ? e->mask : mask_where(e, keep);
    EACH (result, permute->results)
        if (keeps_all && !s->queue->holds_tile)
            prefetch_lanes(e, address_of(e, e->views[result->id], terms_of(e, permute_index(permute))));
    EACH (value, permute->operands) {
        if (!s->queue->columns[value_at])
            continue;
        Term term = term_of(e, before_widening(value));
        append_to_column(e, nth_element(e, term.type, s->queue->columns[value_at], length.ref), term, kept, keeps_all);
    }
    Term added = kept ? count_lanes(e, kept) : integer(e, e->lanes);
    set(e, s->queue->length, binary(e, OP_ADD, length, e->lanes == 1 ? cast_term(e, PLICA_I64, keep) : added));
}

// By operand: `count` entries of its column, or NULL.
static Term **take_entries(Sweep *s, Term first, int count) {
    const Node *permute = s->kernel->permute;
    Term **taken = NEW_ARRAY(s->e->arena, Term *, permute->operands.count);
    EACH (value, permute->operands) {
        Spilled column = {varying(before_widening(value)->type, NULL), s->queue->columns[value_at]};
        taken[value_at] = column.buffer ? take_apart(s->e, column, first, count) : NULL;
    }
    return taken;
}

static Update queued_update(Sweep *s, Term *const *taken, int entry) {
    const Node *permute = s->kernel->permute;
    EACH (value, permute->operands)
        if (taken[value_at])
            s->e->terms[value->id] = cast_term(s->e, value->type, taken[value_at][entry]);
    return find_update(s->e, permute);
}

// Where lanes are dropped, their places are not fetched as they are queued.
static void prefetch_queued(Sweep *s, Term first, int count) {
    enum { ENTRIES_AHEAD = 32 };
    Emitter *e = s->e;
    const Node *permute = s->kernel->permute;
    bool was_fetched =
        !s->queue->holds_tile && strategy_of(s) != STRATEGY_OWNED && is_integer(sink_keep(permute), true);
    if (was_fetched || count == 1 || !e->views[permute->results.items[0]->id]->distant)
        return;
    Term last = with(e, OP_SUB, get(e, s->queue->length), count);
    Term ahead = binary(e, OP_MIN, with(e, OP_ADD, first, ENTRIES_AHEAD), last);
    Term **taken = take_entries(s, ahead, count);
    for (int entry = 0; entry < count; entry++) {
        Update update = queued_update(s, taken, entry);
        for (int field = 0; field < update.width; field++)
            prefetch(e, update.targets[field].base);
    }
}

static void drain_range(Sweep *s, Term begin, Term end, int unrolled) {
    Loop loop = loop_begin(s->e, begin, end, unrolled);
    prefetch_queued(s, loop.index, unrolled);
    Term **taken = take_entries(s, loop.index, unrolled);
    for (int entry = 0; entry < unrolled; entry++)
        update_one(s->e, queued_update(s, taken, entry), strategy_of(s));
    loop_end(s->e, loop);
}

void drain_queue(Sweep *s) {
    Emitter *e = s->e;
    Term length = get(e, s->queue->length), done = integer(e, 0);
    if (s->nest->unrolls_updates) {
        done = with(e, OP_AND, length, -UNROLLED_UPDATES);
        drain_range(s, integer(e, 0), done, UNROLLED_UPDATES);
    }
    drain_range(s, done, length, 1);
    set(e, s->queue->length, integer(e, 0));
}

void close_queue(Sweep *s) {
    if (s->queue && s->queue->holds_tile)
        LLVMBuildStore(s->e->builder, get(s->e, s->queue->length).ref, tile_queue(s->e));
}

void drain_tile_queue(Sweep *s) {
    prepare_queue(s);
    set(s->e, s->queue->length, load_integer(s->e, tile_queue(s->e), 0));
    drain_queue(s);
}
