// Packs a block of a factor: computes each of its values once, and lays them out as register tiles will read them.
//
//     left[row][depth]  or  left[depth][row]          whichever the lanes of the packing run along last
//     right[column / lanes][depth][column % lanes]    by way of staging[column][depth], if they run along the depth
//
// The last vector of a line is stored whole. What spills over falls into padding, or where a later line will be stored.
#include "jit/cpu/contraction/contraction.h"

#include "lib/base/numbers.h"

Term load_whole(Emitter *e, Type type, LLVMValueRef address) {
    return varying(type, from_memory(e, type, load_vector(e, type, address, NULL)));
}

void store_whole(Emitter *e, LLVMValueRef address, Term value) {
    store_vector(e, value.type, address, to_memory(e, value.type, vector_of(e, value)), NULL);
}

void clear_elements(Emitter *e, Type type, LLVMValueRef first, Term count, int lanes) {
    Loop loop = loop_begin(e, integer(e, 0), count, lanes);
    LaneScope outer = enter_lanes(e, lanes);
    store_whole(e, nth_element(e, type, first, loop.index.ref), constant(e, type, (Scalar){0}));
    leave_lanes(e, outer);
    loop_end(e, loop);
}

// ---- Their memory ----

// Packing along the rows takes enough of them to use whole cache lines. Along the depth it takes one tile's worth,
// which is then still in the first cache.
int64_t group_rows(const ContractionSchedule *schedule) {
    return schedule->along_depth[LEFT_HAND] ? schedule->rows : 8 * schedule->rows;
}

// A transposition fills whole squares.
static int64_t padded_depth(const ContractionSchedule *schedule) {
    return round_up(schedule->block_depth, SQUARE_SIDE);
}

static Panels lay_out_along_depth(const Product *p, Values values) {
    return (Panels){values, .member_stride = padded_depth(p->schedule) + SQUARE_SIDE, .depth_stride = 1};
}

static int64_t group_elements(const Product *p) {
    const Panels *left = &p->panels[LEFT_HAND];
    return p->schedule->along_depth[LEFT_HAND] ? group_rows(p->schedule) * left->member_stride
                                               : p->schedule->block_depth * left->depth_stride;
}

void allocate_panels(Product *p, int slot, Term groups) {
    Emitter *e = p->e;
    const ContractionSchedule *schedule = p->schedule;
    Values left = p->reduction->factors[LEFT_HAND].values, right = p->reduction->factors[RIGHT_HAND].values;
    left = schedule->left_in_place ? NO_VALUES : left;
    Panels along_rows = {left, .member_stride = 1, .depth_stride = group_rows(schedule) + schedule->lanes};
    p->panels[LEFT_HAND] = schedule->along_depth[LEFT_HAND] ? lay_out_along_depth(p, left) : along_rows;
    // The odd stride spreads the vectors of one depth over the sets of the cache.
    p->panels[RIGHT_HAND] =
        (Panels){right, .member_stride = padded_depth(schedule) + 1, .depth_stride = schedule->lanes};
    p->staging = lay_out_along_depth(p, schedule->along_depth[RIGHT_HAND] ? right : NO_VALUES);

    Term columns = with(e, OP_MIN, round_up_term(e, p->columns.size, tile_columns(schedule)), schedule->block_columns);
    Panels *all[] = {&p->panels[LEFT_HAND], &p->panels[RIGHT_HAND], &p->staging};
    Term elements[] = {with(e, OP_MUL, groups, group_elements(p)), with(e, OP_MUL, columns, all[1]->member_stride),
                       integer(e, schedule->lanes * p->staging.member_stride)};
    Term bytes = integer(e, 0);
    LIST(Term) offsets = {0};
    for (int at = 0; at < COUNT_OF(all); at++)
        EACH (value, all[at]->values) {
            PUSH(e->arena, offsets, bytes);
            Term own = with(e, OP_MUL, elements[at], type_size(value->type));
            bytes = binary(e, OP_ADD, bytes, round_up_term(e, own, PANEL_ALIGNMENT));
        }
    LLVMValueRef memory = reserve_local(e, slot, bytes);
    for (int at = 0, next = 0; at < COUNT_OF(all); at++) {
        all[at]->data = NEW_ARRAY(e->arena, LLVMValueRef, all[at]->values.count);
        for (int value = 0; value < all[at]->values.count; value++)
            all[at]->data[value] = nth_element(e, PLICA_U8, memory, offsets.items[next++].ref);
    }
}

LLVMValueRef panel_address(Emitter *e, const Panels *panels, int value, Term member, Term depth) {
    Type type = panels->values.items[value]->type;
    LLVMValueRef first = nth_element(e, type, panels->data[value], with(e, OP_MUL, depth, panels->depth_stride).ref);
    return nth_element(e, type, first, with(e, OP_MUL, member, panels->member_stride).ref);
}

Panels group_panels(const Product *p, Term group) {
    Panels panels = p->panels[LEFT_HAND];
    panels.data = NEW_ARRAY(p->e->arena, LLVMValueRef, panels.values.count);
    Term offset = with(p->e, OP_MUL, group, group_elements(p));
    EACH (value, panels.values)
        panels.data[value_at] = nth_element(p->e, value->type, p->panels[LEFT_HAND].data[value_at], offset.ref);
    return panels;
}

// ---- Packing ----

typedef struct Packer {
    Emitter *e;
    const Factor *factor;
    const Panels *panels;
    bool along_depth;
    Term across; // the offset of the member or the depth that the lanes do not run along
} Packer;

static void pack_vector(void *state, Term offset) {
    const Packer *packer = state;
    Emitter *e = packer->e;
    Term member = packer->along_depth ? packer->across : offset, depth = packer->along_depth ? offset : packer->across;
    EACH (node, packer->factor->nodes)
        emit_node(e, node);
    EACH (value, packer->panels->values)
        store_whole(e, panel_address(e, packer->panels, value_at, member, depth), term_of(e, value));
}

static void pack(const Product *p, Hand hand, const Panels *panels, const Interval *members, const Interval *depth) {
    Emitter *e = p->e;
    Packer packer = {e, &p->reduction->factors[hand], panels, p->schedule->along_depth[hand]};
    AxisLine depth_line = lines_begin(e, depth), member_line = lines_begin(e, members);
    AxisLine across = packer.along_depth ? member_line : depth_line;
    Loop loop = elements_begin(e, across);
    packer.across = binary(e, OP_ADD, across.offset, loop.index);
    visit_vectors(e, packer.along_depth ? depth_line : member_line, p->schedule->lanes, pack_vector, &packer);
    loop_end(e, loop);
    lines_end(e, member_line);
    lines_end(e, depth_line);
}

// The members past the end are computed with but never used. Whatever the memory held could be subnormal numbers, which
// some processors take a hundred times as long over.
void pack_rows(const Product *p, Panels panels, const Interval *rows, const Interval *depth) {
    Emitter *e = p->e;
    pack(p, LEFT_HAND, &panels, rows, depth);
    Term count = interval_length(e, rows);
    Loop row = loop_begin(e, count, round_up_term(e, count, p->schedule->rows), 1);
    Loop term = loop_begin(e, integer(e, 0), interval_length(e, depth), 1);
    EACH (value, panels.values)
        LLVMBuildStore(e->builder, LLVMConstNull(memory_type(e, value->type)),
                       panel_address(e, &panels, value_at, row.index, term.index));
    loop_end(e, term);
    loop_end(e, row);
}

static void pack_transposed(const Product *p, const Interval *columns, const Interval *depth) {
    Emitter *e = p->e;
    int lanes = p->schedule->lanes;
    const Panels *staging = &p->staging;
    Branch ragged = if_begin(e, binary(e, OP_NE, p->columns.pitch, p->columns.extents[p->columns.count - 1]));
    EACH (value, staging->values)
        clear_elements(e, value->type, staging->data[value_at], integer(e, lanes * staging->member_stride), lanes);
    if_end(e, ragged);

    Loop loop = loop_begin(e, columns->first, columns->end, lanes);
    Interval vector = interval_of(e, columns->axes, loop.index, with(e, OP_ADD, loop.index, lanes));
    pack(p, RIGHT_HAND, staging, &vector, depth);
    Term member = binary(e, OP_SUB, loop.index, columns->first);
    LaneScope outer = enter_lanes(e, lanes);
    EACH (value, staging->values) {
        Address rows = {staging->data[value_at], integer(e, staging->member_stride).ref,
                        .view = &(View){.type = value->type}};
        LLVMValueRef panel = panel_address(e, &p->panels[RIGHT_HAND], value_at, member, integer(e, 0));
        move_squares(e, rows, panel, interval_length(e, depth), false);
    }
    leave_lanes(e, outer);
    loop_end(e, loop);
}

void pack_columns(const Product *p, const Interval *columns, const Interval *depth) {
    Emitter *e = p->e;
    const Panels *panels = &p->panels[RIGHT_HAND];
    int lanes = p->schedule->lanes;
    if (p->schedule->along_depth[RIGHT_HAND])
        pack_transposed(p, columns, depth);
    else
        pack(p, RIGHT_HAND, panels, columns, depth);
    Term count = interval_length(e, columns);
    Loop column = loop_begin(e, count, round_up_term(e, count, tile_columns(p->schedule)), lanes);
    EACH (value, panels->values)
        clear_elements(e, value->type, panel_address(e, panels, value_at, column.index, integer(e, 0)),
                       with(e, OP_MUL, interval_length(e, depth), lanes), lanes);
    loop_end(e, column);
}
