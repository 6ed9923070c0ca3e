// Reads and permutes whose rows depend on data, by the method of an inspector and an executor (Saltz and others, 1991):
//
//     forget_ghosts(site);                     // as soon as a value that decides the rows is made anew
//     if (!recall_ghosts(site))
//         do inspect(); while (settle_ghosts(site));
//     ghosts = fetch_ghosts(block);
//     ... is_own(row) ? block[row - first] : ghosts[want(row)] ...
//
// Where the ghosts lie close together, the exchange lends a window instead: addresses for the whole array, with memory
// only behind this rank's rows and its ghosts. A second copy of the kernel reads that with no test and no look-up.
// A GPU has no windows, and its own forms of `want` and `fetch_ghosts` (device_ghosts.c).
#include "lib/blocks/splitter.h"

// What sets the list of an old READ or PERMUTE apart from others.
static GhostList list_key(Splitter *s, const Node *node) {
    if (node->op == OP_PERMUTE)
        return (GhostList){s->shares[node->id].cuts};
    Values shape = copy_of(&s->r, operand(node, 0))->shape;
    return (GhostList){s->cuts[operand(node, 0)->id], values_slice(shape, 1, s->survey->listed_axes[node->id] - 1)};
}

static int find_list(Splitter *s, const Node *node) {
    GhostList key = list_key(s, node);
    EACH (list, s->piece->ghosting.lists)
        if (list.array_cuts == key.array_cuts && values_equal(list.sizes, key.sizes))
            return list_at;
    return -1;
}

const GhostList *list_for(Splitter *s, const Node *node) {
    return &s->piece->ghosting.lists.items[find_list(s, node)];
}

static const Ghosts *ghosts_for(Splitter *s, const Node *read) {
    const Ghosting *g = &s->piece->ghosting;
    EACH (ghosts, g->arrays)
        if (ghosts.array == operand(read, 0) && ghosts.list == find_list(s, read))
            return &g->arrays.items[ghosts_at];
    return NULL;
}

static GhostList new_list(Splitter *s, GhostList list) {
    Builder *b = &s->r.b;
    list.cuts = list.array_cuts;
    if (list.sizes.count) {
        Value *cut = cut_at(s, list.array_cuts, begin_cuts(s));
        list.cuts = end_by_rank(s, VALUES(ir_binary(b, OP_MUL, cut, ir_product(b, list.sizes)))).items[0];
    }
    list.first = first_row(s, list.cuts);
    list.rows = row_count(s, list.cuts);
    list.length = total_rows(s, list.cuts);
    return list;
}

// Arrays with the same cuts share a list.
static void add_to_lists(Splitter *s, Ghosting *g, const Node *node) {
    if (node->op == OP_PERMUTE)
        s->shares[node->id].cuts = target_cuts(s, node);
    if (find_list(s, node) < 0)
        PUSH(s->r.b.arena, g->lists, new_list(s, list_key(s, node)));
    if (node->op == OP_READ && !ghosts_for(s, node))
        PUSH(s->r.b.arena, g->arrays, ((Ghosts){operand(node, 0), find_list(s, node)}));
}

// ---- How long a list lasts ----

typedef struct Ancestry {
    Splitter *s;
    bool *seen; // by value
    Values pending;
    Values positions; // of the array parameters whose elements matter
    bool is_lasting;  // nothing else does, but shapes and scalar arguments
} Ancestry;

static void trace(Ancestry *a, Value *value) {
    Builder *b = &a->s->r.b;
    const Node *maker = value->node ? value->node : value->region->owner;
    bool measures_parameter = made_by(value, OP_DIM) && !left_of(value)->node && !left_of(value)->region->owner;
    if (!maker && value->rank)
        PUSH(b->arena, a->positions, ir_index(b, value->position));
    if (!maker || measures_parameter)
        return;
    maker = is_sink(maker) ? maker->parent->owner : maker;
    Weight weight = weigh_node(maker);
    a->is_lasting &= !weight.externs && !weight.calls;
    Values used = free_values(&a->s->finder, maker);
    EACH (earlier, used) {
        if (!a->seen[earlier->id])
            PUSH(b->arena, a->pending, earlier);
        a->seen[earlier->id] = true;
    }
}

static void forget_when_deciders_change(Splitter *s, const Ghosting *g) {
    Builder *b = &s->r.b;
    Values deciders = intake_of(s)->deciders;
    Ancestry a = {s, NEW_ARRAY(b->arena, bool, s->survey->function->value_count),
                  values_join(b->arena, deciders, NO_VALUES), .is_lasting = !weigh_node(s->piece->kernel).calls};
    while (a.pending.count)
        trace(&a, a.pending.items[--a.pending.count]);
    Region *region = leave_loops(s, copies_of(&s->r, deciders));
    for (const Region *around = b->region; around->owner; around = around->parent)
        a.is_lasting &= !is_loop(around->owner);
    exchange_like(s, s->exchange->forget_ghosts,
                  values_join(b->arena, VALUES(g->site, ir_bool(b, a.is_lasting)), a.positions), NO_VALUES);
    ir_resume(b, region);
}

// ---- Listing and fetching ----

static Value *recall_lists(Splitter *s, Ghosting *g) {
    Builder *b = &s->r.b;
    Values arguments = VALUES(g->site, s->piece->cuts ? s->piece->cuts : g->lists.items[0].cuts);
    Values examples = VALUES(ir_bool(b, false), EXAMPLE(PLICA_U64, NO_VALUES));
    EACH (list, g->lists) {
        arguments = values_join(b->arena, arguments, VALUES(list.cuts));
        examples = values_join(b->arena, examples, VALUES(s->rank));
    }
    Values results = exchange_like(s, s->exchange->recall_ghosts, arguments, examples);
    g->want = results.items[1];
    EACH (handle, values_from(results, 2))
        g->lists.items[handle_at].handle = handle;
    return results.items[0];
}

static void lend_list(Splitter *s, GhostList *list) {
    Builder *b = &s->r.b;
    Value *served = EXAMPLE(PLICA_I64, VALUES(list->served)), *by_run = EXAMPLE(PLICA_I64, VALUES(list->runs));
    Values lent = exchange_like(s, s->exchange->lend_list, VALUES(list->handle, ir_bool(b, s->survey->on_device)),
                                VALUES(served, by_run, by_run, by_run, s->rank, s->rank));
    ((Binding *)lent.items[0]->node->traits.binding)->lends = true;
    list->served_rows = lent.items[0];
    list->run_firsts = lent.items[1];
    list->run_ends = lent.items[2];
    list->run_places = lent.items[3];
    list->notes = lent.items[4];
    list->notes_size = lent.items[5];
}

// Returns whether this rank's ghosts suit windows.
static Value *count_ghosts(Splitter *s, Ghosting *g) {
    Builder *b = &s->r.b;
    Values examples = VALUES(ir_bool(b, false));
    while (examples.count <= 3 * g->lists.count)
        examples = values_join(b->arena, examples, VALUES(s->rank));
    Values results = exchange_like(s, s->exchange->count_ghosts, VALUES(g->site), examples);
    for (int at = 0; at < g->lists.count; at++) {
        GhostList *list = &g->lists.items[at];
        list->count = results.items[1 + 3 * at];
        list->served = results.items[2 + 3 * at];
        list->runs = results.items[3 + 3 * at];
        if (s->survey->on_device)
            lend_list(s, list);
    }
    return results.items[0];
}

static Values trade_ghosts(Splitter *s, const GhostList *list, bool returns, Values fields) {
    return exchange_values(s, s->exchange->trade_ghosts, VALUES(list->handle, ir_bool(&s->r.b, returns)), fields,
                           with_rows(s, fields, returns ? list->served : list->count));
}

// `number` sets the array apart from the others of its site.
static Value *borrow_ghosts(Splitter *s, const GhostList *list, int number, Value *block, Value *as_windows) {
    Builder *b = &s->r.b;
    Values shape = replaced(s, block->shape, 0, ir_select(b, as_windows, total_rows(s, list->array_cuts), list->count));
    EACH (size, list->sizes)
        shape.items[1 + size_at] = ir_select(b, as_windows, size, ir_index(b, 1));
    Values arguments = VALUES(list->handle, ir_index(b, number), as_windows, block, ir_index(b, 1 + list->sizes.count));
    Value *rows = exchange_like(s, s->exchange->fetch_ghosts, arguments, VALUES(EXAMPLE(block->type, shape))).items[0];
    ((Binding *)rows->node->traits.binding)->lends = true;
    return rows;
}

static void fetch_ghosts(Splitter *s, Ghosting *g, Value *as_windows) {
    for (int at = 0; at < g->arrays.count; at++) {
        Ghosts *ghosts = &g->arrays.items[at];
        const GhostList *list = &g->lists.items[ghosts->list];
        Value *block = copy_of(&s->r, ghosts->array);
        ghosts->rows = s->survey->on_device ? trade_ghosts(s, list, false, VALUES(pack_served(s, list, block))).items[0]
                                            : borrow_ghosts(s, list, at, block, as_windows);
        ghosts->first_row = first_row(s, list->array_cuts);
    }
}

static void list_ghosts(Splitter *s, Ghosting *g) {
    Builder *b = &s->r.b;
    bool is_chained = intake_of(s)->is_chained;
    Node *loop = ir_begin_while(b, NO_VALUES);
    if (is_chained || s->survey->on_device)
        count_ghosts(s, g);
    if (is_chained)
        fetch_ghosts(s, g, ir_bool(b, false));
    Values arguments = VALUES(g->site, ir_bool(b, is_chained), inspect_piece(s));
    ir_test(b, exchange_like(s, s->exchange->settle_ghosts, arguments, VALUES(ir_bool(b, false))).items[0]);
    ir_end_loop(b, loop, NO_VALUES);
}

void find_ghosts(Splitter *s) {
    Builder *b = &s->r.b;
    Ghosting *g = &s->piece->ghosting;
    if (!intake_of(s)->listed.count)
        return;
    g->site = ir_index(b, s->site_count++);
    EACH (node, intake_of(s)->listed)
        add_to_lists(s, g, node);
    forget_when_deciders_change(s, g);
    Node *branch = ir_begin_if(b, recall_lists(s, g));
    ir_else(b, branch);
    list_ghosts(s, g);
    ir_end_if(b, branch, NO_VALUES, NO_VALUES);
    Value *as_windows = count_ghosts(s, g);
    fetch_ghosts(s, g, as_windows);
    g->has_windows = g->arrays.count && !s->survey->on_device ? as_windows : NULL;
}

Values return_ghosts(Splitter *s, const Node *permute, Values ghosts) {
    GhostList list = *list_for(s, permute);
    if (!s->survey->on_device)
        lend_list(s, &list);
    return values_join(s->r.b.arena, VALUES(list.served_rows), trade_ghosts(s, &list, true, ghosts));
}

// ---- In a kernel ----

Value *ghost_number(Splitter *s, const GhostList *list, Values index) {
    Builder *b = &s->r.b;
    Value *number = index.items[0];
    EACH (size, list->sizes) // no LINEAR, since the inspector may have coordinates that are out of range
        number = ir_binary(b, OP_ADD, ir_binary(b, OP_MUL, number, size), index.items[1 + size_at]);
    return number;
}

Value *is_own_row(Splitter *s, const GhostList *list, Value *row) {
    Builder *b = &s->r.b;
    return ir_binary(b, OP_INSIDE, ir_binary(b, OP_SUB, row, list->first), list->rows);
}

// On a CPU this also notes a row that is missing.
static Value *ghost_place(Splitter *s, const GhostList *list, Value *row, Value *wanted) {
    Builder *b = &s->r.b;
    Node *branch = ir_begin_if(b, wanted);
    Value *place = s->survey->on_device ? search_runs(s, list, row)
                                        : ir_call(b, PLICA_I64, VALUES(s->piece->ghosting.want, list->handle, row));
    return ir_end_if(b, branch, VALUES(place), VALUES(ir_index(b, 0))).items[0];
}

Value *want_ghost(Splitter *s, const GhostList *list, Value *row, Value *wanted) {
    Builder *b = &s->r.b;
    Value *place = ghost_place(s, list, row, wanted);
    if (!s->survey->on_device)
        return place;
    Node *branch = ir_begin_if(b, ir_with(b, OP_LT, place, 0));
    return ir_end_if(b, branch, VALUES(note_row(s, list, row)), VALUES(place)).items[0];
}

Value *fetched_place(Splitter *s, const GhostList *list, Value *row, Value *wanted) {
    Builder *b = &s->r.b;
    Value *place = ghost_place(s, list, row, wanted);
    ir_check(b, ir_binary(b, OP_GE, place, ir_index(b, 0)),
             (Fault){PLICA_ERROR_ARGUMENT, "this comes to new ghosts, though its indices were to be unchanged"},
             NO_VALUES);
    return place;
}

Value *read_with_ghosts(Splitter *s, const Node *read, Values index) {
    Builder *b = &s->r.b;
    const Ghosts *ghosts = ghosts_for(s, read);
    if (s->piece->ghosting.reads_windows)
        return ir_read(b, ghosts->rows, index);
    const GhostList *list = list_for(s, read);
    Value *number = ghost_number(s, list, index);
    Node *branch = ir_begin_if(b, is_own_row(s, list, number));
    Value *own = read_excerpt(s, (Excerpt){copy_of(&s->r, operand(read, 0)), VALUES(ghosts->first_row)}, index);
    ir_else(b, branch);
    index = replaced(s, index, 0, fetched_place(s, list, number, ir_bool(b, true)));
    for (int axis = 1; axis <= list->sizes.count; axis++)
        index.items[axis] = ir_index(b, 0);
    return ir_end_if(b, branch, VALUES(own), VALUES(ir_read(b, ghosts->rows, index))).items[0];
}
