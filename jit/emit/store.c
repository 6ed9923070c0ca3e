// Stores: plain, streamed, interleaved or lane by lane, by how the index moves.
#include "jit/emit/address.h"

#include <math.h>
#include <stdlib.h>

static void store_element(const Emitter *e, LLVMValueRef pointer, Term value) {
    LLVMBuildStore(e->builder, to_memory(e, value.type, value.ref), pointer);
}

static LLVMValueRef store_streaming(const Emitter *e, LLVMValueRef pointer, LLVMValueRef vector) {
    LLVMValueRef store = LLVMBuildStore(e->builder, vector, pointer);
    LLVMSetAlignment(store, STREAM_ALIGNMENT);
    set_metadata(e, store, "nontemporal", REFS(int32(e, 1)));
    return store;
}

// LLVM would merge a narrowing conversion with a part of the store, and then not stream that part. A cache line that
// gets both kinds of store is very slow.
static LLVMValueRef kept_apart(Emitter *e, Type type, LLVMValueRef vector) {
    if (type_in(type, FLOATS) || type_size(type) == sizeof(int64_t))
        return vector;
    LLVMValueRef zero = LLVMBuildTrunc(e->builder, e->zero.ref, memory_type(e, type), "");
    return LLVMBuildOr(e->builder, vector, splat(e, zero, e->lanes), "");
}

static void copy_bytes(Emitter *e, LLVMValueRef to, LLVMValueRef from, Term begin, Term end) {
    LLVMBuildMemCpy(e->builder, nth_element(e, PLICA_U8, to, begin.ref), 1, nth_element(e, PLICA_U8, from, begin.ref),
                    1, binary(e, OP_SUB, end, begin).ref);
}

// Only whole cache lines are streamed.
void copy_elements_to(Emitter *e, Type type, LLVMValueRef to, LLVMValueRef from, Term count, bool streams) {
    Term bytes = with(e, OP_MUL, count, type_size(type));
    Term place = uniform(PLICA_I64, LLVMBuildPtrToInt(e->builder, to, scalar_type(e, PLICA_I64), ""));
    Term head = streams ? binary(e, OP_MIN, bytes, with(e, OP_AND, unary(e, OP_NEG, place), LINE - 1)) : bytes;
    copy_bytes(e, to, from, integer(e, 0), head);
    if (!streams)
        return;
    Term tail = binary(e, OP_ADD, head, with(e, OP_AND, binary(e, OP_SUB, bytes, head), -LINE));
    Loop lines = loop_begin(e, head, tail, LINE);
    LaneScope outer = enter_lanes(e, LINE);
    LLVMValueRef line = load_vector(e, PLICA_U8, nth_element(e, PLICA_U8, from, lines.index.ref), NULL);
    leave_lanes(e, outer);
    LLVMSetAlignment(store_streaming(e, nth_element(e, PLICA_U8, to, lines.index.ref), line), LINE);
    loop_end(e, lines);
    copy_bytes(e, to, from, tail, bytes);
}

// Stores evenly spaced elements, as into one field of an array of structs, by one masked store for each register's
// worth of memory.
static void store_spaced(Emitter *e, Address address, int stride, Term value) {
    LLVMValueRef vector = to_memory(e, value.type, vector_of(e, value));
    int lanes = e->lanes, width = lanes / register_count(e, value.type), order[MOST_LANES];
    LaneScope outer = enter_lanes(e, width);
    for (int first = 0; first < lanes * stride; first += width) {
        int source = first / stride / width * width;
        uint64_t places = 0;
        for (int place = 0; place < width; place++) {
            order[place] = (first + place) / stride - source;
            places |= (uint64_t)((first + place) % stride == 0) << place;
        }
        store_vector(e, value.type, address_past(e, address, integer(e, first).ref),
                     shuffle(e, pick_lanes(e, vector, NULL, width, source, 1), NULL, width, order),
                     fixed_mask(e, places));
    }
    leave_lanes(e, outer);
}

static void store_each(Emitter *e, Address address, Term value) {
    if (!e->mask && !address.offsets.varying) {
        LLVMValueRef vector = to_memory(e, value.type, vector_of(e, value));
        for (int lane = 0; lane < e->lanes; lane++)
            LLVMBuildStore(e->builder, LLVMBuildExtractElement(e->builder, vector, int32(e, lane), ""),
                           nth_address(e, address, lane));
        return;
    }
    Spilled offsets = spill(e, address_offsets(e, address)), values = spill(e, value);
    LaneLoop loop = lanes_begin(e, e->mask);
    store_element(e, address_past(e, address, lane_of(e, offsets, loop.lane).ref), lane_of(e, values, loop.lane));
    lanes_end(e, loop);
}

bool are_adjacent_rows(Address first, int length) {
    const View *view = first.view;
    return length > 1 && lane_stride(first) == length && has_unit_stride(view, view->rank - 1);
}

// Register number `piece` of the rows that one register's worth of lanes have.
static LLVMValueRef interleave(const Emitter *e, const LLVMValueRef *members, int length, int piece) {
    int lanes = (int)LLVMGetVectorSize(LLVMTypeOf(members[0])), order[MOST_LANES];
    LLVMValueRef result = members[0];
    for (int member = 0; member < length; member++) {
        for (int lane = 0, at = piece * lanes; lane < lanes; lane++, at++)
            order[lane] = at % length == member ? lanes + at / length : lane;
        result = shuffle(e, result, members[member], lanes, order);
    }
    return result;
}

static void store_all_members(Emitter *e, Address first, const Term *members, bool streams) {
    Type type = first.view->type;
    int length = lane_stride(first), width = e->lanes / register_count(e, type);
    for (int lane = 0; lane < e->lanes; lane += width) {
        LLVMValueRef registers[MOST_FIXED_SIZE];
        for (int member = 0; member < length; member++)
            registers[member] = pick_lanes(e, to_memory(e, type, vector_of(e, members[member])), NULL, width, lane, 1);
        for (int piece = 0; piece < length; piece++) {
            LLVMValueRef place =
                address_past(e, first, integer(e, (int64_t)lane * length + (int64_t)piece * width).ref);
            if (streams && width * type_size(type) >= STREAM_ALIGNMENT)
                store_streaming(e, place, interleave(e, registers, length, piece));
            else
                store_vector(e, type, place, interleave(e, registers, length, piece), NULL);
        }
    }
}

// If there are fewer rows than lanes, all are stored on the stack, and the wanted ones are copied from there.
void store_members(Emitter *e, Address first, const Term *members, Term rows) {
    if (is_known(rows, e->lanes)) {
        store_all_members(e, first, members, first.view->streams);
        return;
    }
    Type type = first.view->type;
    int length = lane_stride(first);
    Address spare = first;
    spare.base = stack_room(e, LLVMArrayType2(memory_type(e, type), (uint64_t)e->lanes * length));
    store_all_members(e, spare, members, false);
    copy_first_lanes(e, type, first.base, spare.base, with(e, OP_MUL, rows, length), e->lanes << ilogb(length));
}

void emit_store(Emitter *e, Address address, Term value) {
    int stride = lane_stride(address);
    if (stride == 0 && is_uniform(value)) {
        store_element(e, address.base, value);
        return;
    }
    bool is_short_stride = stride > 1 && stride <= MOST_FIXED_STRIDE;
    bool has_several_in_register = is_short_stride && 2 * stride * type_size(value.type) < vector_bytes(e);
    if (has_several_in_register && !e->mask && has_mask_registers(e)) {
        View fetched = *address.view; // the processor's own prefetcher ignores masked stores
        fetched.prefetches = true;
        prefetch_ahead(e, (Address){address.base, address.stride, address.offsets, &fetched}, stride);
        store_spaced(e, address, stride, value);
        return;
    }
    if (abs(stride) != 1) {
        store_each(e, address, value);
        return;
    }
    LLVMValueRef vector = to_memory(e, value.type, vector_of(e, value));
    if (stride < 0)
        store_vector(e, value.type, nth_address(e, address, e->lanes - 1), reverse_lanes(e, vector),
                     reverse_lanes(e, e->mask));
    else if (address.view->streams && !e->mask && e->lanes * type_size(value.type) >= STREAM_ALIGNMENT)
        LLVMSetAlignment(store_streaming(e, address.base, kept_apart(e, value.type, vector)),
                         address.view->is_shifted ? (unsigned)type_size(value.type) : STREAM_ALIGNMENT);
    else
        store_vector(e, value.type, address.base, vector, e->mask);
}
