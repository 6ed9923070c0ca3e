// A permute on one block, in the way that the survey chose:
//
//     PASS_NOTHING   straight into the block, dropping what belongs to other blocks
//     PASS_PARTIAL   into identities that are then combined; in a stream, into what the last chunk left
//     PASS_STRIPES   in a stream, into what the last chunk left of each stripe
//     PASS_OUTCOME   in full on every rank, of which the last has its way
//     PASS_UPDATES   each rank lists its updates, and applies those that it is sent. A whole target is cut meanwhile
//
// If the order of the updates does not matter and the inspector has listed their rows, a rank updates its own rows at
// once. It combines the rest into a row for each ghost, and those go to their holders, who take them in rank order.
#include "lib/blocks/splitter.h"

static bool has_cut_target(const Splitter *s, const Node *permute) {
    return is_cut(s->survey, permute->results.items[0]);
}

Value *target_cuts(Splitter *s, const Node *permute) {
    const Value *target = permute_targets(permute).items[0];
    if (!has_cut_target(s, permute))
        return even_cuts(s, length_of(copy_of(&s->r, target)));
    return s->piece->cuts && passage_of(s, permute) == PASS_NOTHING ? s->piece->cuts : cuts_to_suit(s, target);
}

static Values target_blocks(Splitter *s, const Node *permute) {
    Values blocks = {0};
    BlockShare *share = &s->shares[permute->id];
    share->cuts = share->cuts ? share->cuts : target_cuts(s, permute);
    EACH (target, permute_targets(permute)) {
        Value *block = block_of(s, target, share->cuts);
        PUSH(s->r.b.arena, blocks, block);
    }
    return blocks;
}

static Values choose_targets(Splitter *s, const Node *permute) {
    Passage passage = s->survey->passages[permute->id];
    if (has_cut_target(s, permute) || passage == PASS_UPDATES)
        return target_blocks(s, permute);
    Values targets = copies_of(&s->r, permute_targets(permute));
    if (passage == PASS_STRIPES)
        return take_carry(s, empty_stripes(s, permute)).fields;
    if (passage != PASS_PARTIAL)
        return targets;
    return s->survey->streams ? take_carry(s, targets).fields
                              : filled(s, identities(s, permute), targets.items[0]->shape);
}

// The blocks, and after them a row of identities for each ghost.
static Values with_ghosts(Splitter *s, const Node *permute, Values blocks) {
    Builder *b = &s->r.b;
    const GhostList *list = list_for(s, permute);
    Value *rows = ir_binary(b, OP_ADD, list->rows, list->count);
    Node *kernel = ir_begin_kernel(b, replaced(s, blocks.items[0]->shape, 0, rows), NULL);
    Node *branch = ir_begin_if(b, ir_binary(b, OP_LT, kernel->body->parameters.items[0], list->rows));
    Values own = read_each(s, blocks, kernel->body->parameters);
    return end_storing(b, kernel, ir_end_if(b, branch, own, identities(s, permute)));
}

static Values some_rows(Splitter *s, Values arrays, Value *first, Value *count) {
    Builder *b = &s->r.b;
    Node *kernel = ir_begin_kernel(b, replaced(s, arrays.items[0]->shape, 0, count), NULL);
    Values index = kernel->body->parameters;
    index = replaced(s, index, 0, ir_binary(b, OP_ADD, index.items[0], first));
    return end_storing(b, kernel, read_each(s, arrays, index));
}

void begin_permute(Splitter *s, const Node *permute) {
    Values targets = choose_targets(s, permute);
    s->shares[permute->id].targets = fetch_of(s, permute) == FETCH_GHOSTS ? with_ghosts(s, permute, targets) : targets;
}

// One update, as it passes between ranks after its `keep`: the index, and then the values.
static Values update_of(Splitter *s, const Node *permute) {
    return copies_of(&s->r, values_join(s->r.b.arena, permute_index(permute), sink_values(permute)));
}

static void apply_update(Splitter *s, const Node *permute, Value *keep, Values update) {
    Builder *b = &s->r.b;
    BlockShare *share = &s->shares[permute->id];
    Value *target = share->targets.items[0];
    Values index = values_slice(update, 0, target->rank), values = values_from(update, target->rank);
    if (share->cuts)
        index = replaced(s, index, 0, ir_binary(b, OP_SUB, index.items[0], first_row(s, share->cuts)));
    if (share->cuts && !s->piece->cuts)
        keep = ir_binary(b, OP_AND, keep, ir_binary(b, OP_INSIDE, index.items[0], length_of(target)));
    guard_index(s, target, index, keep);
    Region *combine = copy_operator(&s->r, permute, values);
    share->outputs = ir_permute(b, values, share->targets, keep, index, combine, permute->traits);
}

// Updates arrive in the order of their ranks. Where that is not their own order, each brings its stripe's number last.
static bool numbers_updates(const Splitter *s, const Node *permute) {
    return needs_stripes(permute, s->piece->reach.axis);
}

static Values list_update(Splitter *s, const Node *permute, Value *keep) {
    Builder *b = &s->r.b;
    Values listed = values_join(b->arena, VALUES(keep), update_of(s, permute));
    if (numbers_updates(s, permute))
        listed = values_join(b->arena, listed, VALUES(stripe_number(s)));
    return ir_store(b, listed, NO_VALUES, (Traits){0});
}

// A ghost's row counts as if the block went on.
static void update_with_ghosts(Splitter *s, const Node *permute, Value *keep) {
    Builder *b = &s->r.b;
    const GhostList *list = list_for(s, permute);
    Values update = update_of(s, permute);
    Value *row = update.items[0], *is_own = is_own_row(s, list, row);
    Value *place = fetched_place(s, list, row, ir_binary(b, OP_AND, keep, ir_unary(b, OP_NOT, is_own)));
    update.items[0] =
        ir_select(b, is_own, row, ir_binary(b, OP_ADD, ir_binary(b, OP_ADD, list->first, list->rows), place));
    apply_update(s, permute, keep, update);
}

static void apply_ghosts(Splitter *s, const Node *permute) {
    Builder *b = &s->r.b;
    BlockShare *share = &s->shares[permute->id];
    const GhostList *list = list_for(s, permute);
    Values received = return_ghosts(s, permute, some_rows(s, share->outputs, list->rows, list->count));
    share->targets = some_rows(s, share->outputs, ir_index(b, 0), list->rows);
    Node *kernel = ir_begin_kernel(b, received.items[1]->shape, NULL);
    Values place = kernel->body->parameters;
    Values index = replaced(s, place, 0, ir_read(b, received.items[0], values_slice(place, 0, 1)));
    apply_update(s, permute, ir_bool(b, true),
                 values_join(b->arena, index, read_each(s, values_from(received, 1), place)));
    values_last(share->outputs)->node->traits.distinct = false; // several ranks may send their share of one row
    ir_end_kernel(b, kernel);
}

void split_permute(Splitter *s, const Node *permute) {
    BlockShare *share = &s->shares[permute->id];
    Value *keep = copy_of(&s->r, sink_keep(permute));
    if (fetch_of(s, permute) == FETCH_GHOSTS)
        update_with_ghosts(s, permute, keep);
    else if (passage_of(s, permute) == PASS_UPDATES)
        share->outputs = list_update(s, permute, keep);
    else if (passage_of(s, permute) == PASS_STRIPES)
        share->outputs = permute_into_stripes(s, permute, keep, copies_of(&s->r, permute_index(permute)),
                                              copies_of(&s->r, sink_values(permute)));
    else
        apply_update(s, permute, keep, update_of(s, permute));
}

static Values trade_updates(Splitter *s, const BlockShare *share) {
    Builder *b = &s->r.b;
    if (s->survey->on_device && s->exchange->trade_runs)
        return trade_by_sorting(s, share->cuts, share->outputs.items[0], values_from(share->outputs, 1));
    Values sent = values_join(b->arena, VALUES(share->cuts), share->outputs);
    Values count = exchange_like(s, s->exchange->send_updates, sent, VALUES(s->rank));
    Node *step = begin_exchange(s, s->exchange->receive_updates, NO_VALUES);
    EACH (field, values_from(share->outputs, 1))
        ir_extern_result(b, step, field->type, count);
    ir_end_extern(b, step);
    return step->results;
}

static void apply_received(Splitter *s, const Node *permute) {
    Builder *b = &s->r.b;
    Values received = trade_updates(s, &s->shares[permute->id]);
    Value *order = NULL;
    if (numbers_updates(s, permute)) {
        order = ir_argsort(b, VALUES(values_last(received)));
        received = values_slice(received, 0, received.count - 1);
    }
    Node *kernel = ir_begin_kernel(b, received.items[0]->shape, NULL);
    Value *position = order ? ir_read(b, order, kernel->body->parameters) : kernel->body->parameters.items[0];
    apply_update(s, permute, ir_bool(b, true), read_each(s, received, VALUES(position)));
    ir_end_kernel(b, kernel);
}

static Values combine_targets(Splitter *s, const Node *permute) {
    Partial own = {ir_bool(&s->r.b, true), s->shares[permute->id].outputs};
    if (!s->survey->streams)
        return operate(s, permute, copies_of(&s->r, permute_targets(permute)), combine_all(s, permute, own).fields);
    leave_carry(s, own);
    return passage_of(s, permute) == PASS_STRIPES ? apply_stripes(s, permute, own.fields) : own.fields;
}

void end_permute(Splitter *s, const Node *permute) {
    BlockShare *share = &s->shares[permute->id];
    Passage passage = s->survey->passages[permute->id];
    if (passage == PASS_UPDATES)
        (fetch_of(s, permute) == FETCH_GHOSTS ? apply_ghosts : apply_received)(s, permute);
    if (passage == PASS_OUTCOME)
        share->outputs = exchange_values(s, s->exchange->broadcast, NO_VALUES, share->outputs, share->outputs);
    bool is_share = passage == PASS_PARTIAL || passage == PASS_STRIPES;
    set_copies(&s->r, permute->results, is_share ? combine_targets(s, permute) : share->outputs);
    EACH (result, permute->results) {
        if (has_cut_target(s, permute))
            set_cuts(s, result, share->cuts);
        else if (share->cuts)
            s->r.copies[result->id] = join_blocks(s, share->outputs.items[result_at], share->cuts);
    }
}
