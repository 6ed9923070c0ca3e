// Arrays of records, where each lane has a record of its own: a short vector or a small matrix, whose members are
// adjacent. The records may be anywhere. A few members at a time are moved by one load or store for each lane, and
// transposed in registers:
//
//     lane 0: a0 b0     lane 1: a1 b1     lane 2: a2 b2     lane 3: a3 b3
//     loaded:     (a0 b0 a2 b2), (a1 b1 a3 b3)
//     transposed: (a0 a1 a2 a3), (b0 b1 b2 b3)
#include "jit/emit/address.h"

#include "jit/emit/pacing.h"
#include "lib/base/numbers.h"

enum { SHORT_GROUP_BYTES = 16, MOST_GROUPED = LINE / 4 };

// How many members move together. Long records take whole registers, which leaves LLVM far fewer accesses to order.
static int group_length(const Emitter *e, Type type, int64_t members) {
    int length = (members * type_size(type) >= LINE ? vector_bytes(e) : SHORT_GROUP_BYTES) / type_size(type);
    while (length > members || length > e->lanes)
        length /= 2;
    return length;
}

int adjacent_members(const View *view, const Value *array, int axes) {
    int64_t members = 1;
    for (int back = 1; back <= axes; back++) {
        const Value *size = array->shape.items[array->rank - back];
        bool is_packed = is_known(uniform(PLICA_I64, view->strides[view->rank - back]), members);
        if (!is_packed || constant_of(size).i < 1 || constant_of(size).i > INT16_MAX)
            break;
        members *= constant_of(size).i;
    }
    return view->per_lane || type_size(view->type) < 4 ? 1 : (int)members;
}

bool are_records_packed(const View *view, int axes, int members) {
    return axes < view->rank && is_known(uniform(PLICA_I64, view->strides[view->rank - 1 - axes]), members);
}

// Swaps the squares of side `side` that lie off the diagonal, and gives the lower or the upper of the two vectors.
static LLVMValueRef swap_squares(const Emitter *e, LLVMValueRef lower, LLVMValueRef upper, int side, bool gives_upper) {
    int order[MOST_LANES];
    for (int lane = 0; lane < e->lanes; lane++)
        order[lane] = (lane & ~side) + (lane & side ? e->lanes : 0) + (gives_upper ? side : 0);
    return shuffle(e, lower, upper, e->lanes, order);
}

// Vector number `wanted`, once each square of `count` neighbouring lanes of `count` vectors has been transposed.
static LLVMValueRef transposed_vector(const Emitter *e, const LLVMValueRef *vectors, int count, int wanted) {
    if (count == 1)
        return vectors[0];
    int half = count / 2;
    return swap_squares(e, transposed_vector(e, vectors, half, wanted),
                        transposed_vector(e, vectors + half, half, wanted), half, wanted & half);
}

static LLVMValueRef lane_of_vector(const Emitter *e, LLVMValueRef vector, int lane) {
    return LLVMBuildExtractElement(e->builder, vector, int32(e, lane), "");
}

// Unlike nth_address(), this takes no room on the stack, so LLVM finds each address once for all the members.
static LLVMValueRef record_address(Emitter *e, Address first, int lane) {
    if (first.offsets.varying)
        first.base = address_past(e, first, lane_of_vector(e, first.offsets.ref, lane));
    return address_past(e, first, LLVMBuildMul(e->builder, first.stride, integer(e, lane).ref, ""));
}

// The lanes go through long records side by side, in an order that no hardware prefetcher follows. So the first member
// in each line of the cache fetches that line of the next lanes' records.
static void prefetch_next_records(Emitter *e, Address first, int member, int members) {
    int size = type_size(first.view->type);
    bool starts_line = member * size % LINE == 0, are_long = members * size >= LINE;
    if (!starts_line || !are_long || first.offsets.varying || !take_shortcut(e, SWITCH_PREFETCH))
        return;
    bool are_packed = is_known(uniform(PLICA_I64, first.stride), members);
    if (are_packed && pace_prefetches(e, first.view, record_address(e, first, e->lanes), e->lanes * members * size))
        return;
    for (int lane = 0; lane < e->lanes; lane++)
        prefetch(e,
                 nth_element(e, first.view->type, record_address(e, first, e->lanes + lane), integer(e, member).ref));
}

// ---- Loads ----

// The coordinate of the first active lane.
static Term active_coordinate(Emitter *e, Term coordinate) {
    LLVMValueRef lane = first_lane(e, e->mask).ref;
    return uniform(PLICA_I64, LLVMBuildExtractElement(e->builder, vector_of(e, coordinate), lane, ""));
}

// An inactive lane takes an active one's record. Element 0 would not do, since a strip's buffer need not hold it.
static Address address_for_all_lanes(Emitter *e, const View *view, const Term *index) {
    Term safe[MAX_RANK];
    for (int axis = 0; axis < view->rank; axis++) {
        safe[axis] = index[axis];
        if (e->mask && !is_uniform(index[axis]))
            safe[axis] = choose(e, varying(PLICA_BOOL, e->mask), index[axis], active_coordinate(e, index[axis]));
    }
    return address_of(e, view, safe);
}

// Every member of a group makes the same loads, so LLVM keeps one set.
Term load_from_records(Emitter *e, const View *view, const Term *index, const Term *shared, int member, int members) {
    Address first = shift_address(e, address_for_all_lanes(e, view, index), shared);
    int length = group_length(e, view->type, members), lanes = e->lanes;
    int start = (int)smaller(member / length * length, members - length);
    prefetch_next_records(e, address_of(e, view, index), member, members);
    LLVMValueRef vectors[MOST_GROUPED], groups[MOST_LANES];
    for (int vector = 0; vector < length; vector++) {
        for (int lane = vector; lane < lanes; lane += length) {
            LLVMValueRef source = nth_element(e, view->type, record_address(e, first, lane), integer(e, start).ref);
            LaneScope outer = enter_lanes(e, length);
            groups[lane / length] = load_vector(e, view->type, source, NULL);
            leave_lanes(e, outer);
            if (view->constant)
                set_metadata(e, groups[lane / length], "invariant.load", NULL, 0);
        }
        vectors[vector] = concatenate(e, groups, lanes / length);
    }
    return varying(view->type, transposed_vector(e, vectors, length, member - start));
}

// ---- Stores ----

static void store_group(Emitter *e, const LLVMValueRef *places, const Term *members, int start, int length) {
    Type type = members[0].type;
    LLVMValueRef vectors[MOST_GROUPED], transposed[MOST_GROUPED];
    for (int vector = 0; vector < length; vector++)
        vectors[vector] = vector_of(e, members[start + vector]);
    for (int vector = 0; vector < length; vector++)
        transposed[vector] = transposed_vector(e, vectors, length, vector);
    int lanes = e->lanes;
    LaneScope outer = enter_lanes(e, length);
    for (int lane = 0; lane < lanes; lane++)
        store_vector(e, type, nth_element(e, type, places[lane], integer(e, start).ref),
                     pick_lanes(e, transposed[lane % length], NULL, length, lane - lane % length, 1), NULL);
    leave_lanes(e, outer);
}

// An inactive lane stores its record on the stack.
static void store_each_record(Emitter *e, Address first, const Term *members, int count) {
    Type type = first.view->type;
    LLVMValueRef places[MOST_LANES];
    LLVMValueRef spare = e->mask ? stack_room(e, LLVMArrayType2(memory_type(e, type), (uint64_t)count)) : NULL;
    for (int lane = 0; lane < e->lanes; lane++) {
        places[lane] = record_address(e, first, lane);
        if (e->mask)
            places[lane] = LLVMBuildSelect(e->builder, lane_of_vector(e, e->mask, lane), places[lane], spare, "");
    }
    int length = group_length(e, type, count);
    for (int start = 0; start < count; start += length) {
        if (!first.view->staged)
            prefetch_next_records(e, first, start, count);
        store_group(e, places, members, (int)smaller(start, count - length), length);
    }
}

// The lanes' records are put together on the stack, so that each line of the cache is streamed whole.
static void stream_records(Emitter *e, Address first, const Term *members, int count) {
    View view = *first.view;
    view.streams = false;
    view.staged = true;
    Address staged = first;
    staged.view = &view;
    staged.base = stack_room(e, LLVMArrayType2(memory_type(e, view.type), (uint64_t)e->lanes * count));
    store_records(e, staged, members, count);
    copy_elements_to(e, view.type, first.base, staged.base, integer(e, (int64_t)e->lanes * count), true);
}

// A long body has only a masked copy, in which nearly every vector is still full.
void store_records(Emitter *e, Address first, const Term *members, int count) {
    bool are_packed = !first.offsets.varying && is_known(uniform(PLICA_I64, first.stride), count);
    if (!e->mask && first.view->streams && count > 2 && are_packed) {
        stream_records(e, first, members, count);
        return;
    }
    if (!e->mask && are_adjacent_rows(first, count)) {
        store_members(e, first, members, integer(e, e->lanes));
        return;
    }
    if (!e->mask || !e->schedule->nests[0].only_masked) {
        store_each_record(e, first, members, count);
        return;
    }
    Branch full = if_begin(e, every_lane(e, e->mask));
    LaneScope outer = enter_mask(e, NULL);
    store_records(e, first, members, count);
    leave_lanes(e, outer);
    if_else(e, &full);
    store_each_record(e, first, members, count);
    if_end(e, full);
}
