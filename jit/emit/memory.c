// Addresses, loads and stores: a broadcast, a plain vector, shuffled vectors or a gather, by how the index moves.
#include "jit/emit/target.h"

#include <math.h>
#include <stdlib.h>

enum { LINE = 64 }; // bytes, in the cache

LLVMValueRef to_memory(const Emitter *e, Type type, LLVMValueRef value) {
    return type == PLICA_BOOL ? LLVMBuildZExt(e->builder, value, shaped_like(memory_type(e, type), value), "") : value;
}

LLVMValueRef from_memory(const Emitter *e, Type type, LLVMValueRef value) {
    return type == PLICA_BOOL ? LLVMBuildIsNotNull(e->builder, value, "") : value;
}

// ---- Addresses ----

static LLVMValueRef advance(const Emitter *e, Address address, LLVMValueRef elements) {
    return nth_element(e, address.view->type, address.base, elements);
}

static void add_coordinate(Emitter *e, Address *address, Term coordinate, LLVMValueRef stride) {
    Term size = uniform(PLICA_I64, stride);
    if (coordinate.varying) {
        Term offsets = is_known(size, 1) ? coordinate : binary(e, OP_MUL, coordinate, size);
        address->offsets = address->offsets.varying ? binary(e, OP_ADD, address->offsets, offsets) : offsets;
        return;
    }
    address->base = advance(e, *address, LLVMBuildMul(e->builder, coordinate.ref, stride, ""));
    if (coordinate.step)
        address->stride = LLVMBuildAdd(e->builder, address->stride, with(e, OP_MUL, size, coordinate.step).ref, "");
}

Address address_of(Emitter *e, const View *view, const Term *index) {
    Address address = {view->data, integer(e, view->per_lane).ref, .view = view};
    for (int axis = 0; axis < view->rank; axis++)
        add_coordinate(e, &address, axis < view->fixed ? view->at[axis] : index[axis - view->fixed],
                       view->strides[axis]);
    return address;
}

// The constant distance between the elements of neighbouring lanes, or ANY_STRIDE.
static int fixed_stride(Address address) {
    int64_t stride;
    bool fixed = !address.offsets.varying && known_integer(address.stride, &stride);
    return fixed && stride >= -MOST_FIXED_STRIDE && stride <= MOST_FIXED_STRIDE ? (int)stride : ANY_STRIDE;
}

bool is_contiguous(Address address) {
    return abs(fixed_stride(address)) == 1;
}

Term address_offsets(Emitter *e, Address address) {
    if (fixed_stride(address) == 0)
        return integer(e, 0);
    Term lanes = {integer(e, 0).ref, PLICA_I64, false, 1}, stride = uniform(PLICA_I64, address.stride);
    if (address.offsets.varying && is_known(stride, 0))
        return address.offsets;
    Term spaced = binary(e, OP_MUL, lanes, stride);
    return address.offsets.varying ? binary(e, OP_ADD, spaced, address.offsets) : spaced;
}

Address lane_address(Emitter *e, Address address, Term offset) {
    return (Address){advance(e, address, offset.ref), integer(e, 0).ref, .view = address.view};
}

static bool has_home(Term term) {
    return term.narrower ? term.narrower->home : term.home;
}

// Offsets, if there are any, must have a home.
static LLVMValueRef nth_address(Emitter *e, Address address, int lane) {
    if (address.offsets.varying)
        address.base = advance(e, address, lane_of(e, spill(e, address.offsets), integer(e, lane)).ref);
    return advance(e, address, LLVMBuildMul(e->builder, address.stride, integer(e, lane).ref, ""));
}

static LLVMValueRef reversed(const Emitter *e, LLVMValueRef vector) {
    return vector ? pick_lanes(e, vector, NULL, e->lanes, e->lanes - 1, -1) : NULL;
}

// ---- Loads ----

static LLVMValueRef load_element(const Emitter *e, const View *view, LLVMValueRef pointer) {
    LLVMValueRef load = LLVMBuildLoad2(e->builder, memory_type(e, view->type), pointer, "");
    if (view->constant)
        set_metadata(e, load, "invariant.load", NULL, 0);
    return load;
}

static LLVMValueRef load_constant_vector(Emitter *e, Address address, int64_t offset) {
    LLVMValueRef load = load_vector(e, address.view->type, advance(e, address, integer(e, offset).ref), NULL);
    if (address.view->constant)
        set_metadata(e, load, "invariant.load", NULL, 0);
    return load;
}

// One register's worth, from whole vectors. The last of them is moved back, so that nothing past the end is read.
static LLVMValueRef load_spaced_register(Emitter *e, Address address, int stride, int member) {
    address.base = advance(e, address, integer(e, member).ref);
    int lanes = e->lanes, span = (lanes - 1) * stride + 1;
    LLVMValueRef result = NULL;
    for (int start = 0; start < span; start += lanes) {
        int first = start + lanes > span ? span - lanes : start, order[MOST_LANES];
        LLVMValueRef piece = load_constant_vector(e, address, first);
        for (int lane = 0; lane < lanes; lane++)
            order[lane] =
                lane * stride >= first && lane * stride < first + lanes ? lanes + lane * stride - first : lane;
        result = shuffle(e, result ? result : piece, piece, lanes, order);
    }
    return result;
}

typedef LLVMValueRef RegisterLoad(Emitter *e, Address address, int stride, int member);

static LLVMValueRef load_by_register(Emitter *e, Address address, int stride, int member, RegisterLoad *load) {
    int lanes = e->lanes, width = vector_bytes(e) / type_size(address.view->type);
    LLVMValueRef pieces[MOST_LANES];
    e->lanes = width < lanes ? width : lanes;
    int count = lanes / e->lanes;
    for (int piece = 0; piece < count; piece++) {
        pieces[piece] = load(e, address, stride, member);
        address.base = advance(e, address, integer(e, (int64_t)e->lanes * stride).ref);
    }
    e->lanes = lanes;
    return concatenate(e, pieces, count);
}

// Scalar loads at scalar addresses beat a hardware gather.
static LLVMValueRef load_each(Emitter *e, Address address) {
    LLVMValueRef vector = LLVMConstNull(LLVMVectorType(memory_type(e, address.view->type), (unsigned)e->lanes));
    for (int lane = 0; lane < e->lanes; lane++) {
        LLVMValueRef element = load_element(e, address.view, nth_address(e, address, lane));
        vector = LLVMBuildInsertElement(e->builder, vector, element, int32(e, lane), "");
    }
    return vector;
}

// The same for the active lanes, in little code, for rare cases.
static LLVMValueRef load_one_by_one(Emitter *e, Address address) {
    Type type = address.view->type;
    LLVMValueRef buffer = on_stack(e, LLVMConstNull(LLVMVectorType(memory_type(e, type), (unsigned)e->lanes)));
    LaneLoop loop = lanes_begin(e, e->mask);
    LLVMValueRef source = advance(e, address, LLVMBuildMul(e->builder, address.stride, loop.lane.ref, ""));
    LLVMBuildStore(e->builder, load_element(e, address.view, source), nth_element(e, type, buffer, loop.lane.ref));
    lanes_end(e, loop);
    return load_vector(e, type, buffer, NULL);
}

static void prefetch_ahead(Emitter *e, Address address, int stride) {
    if (!address.view->prefetches || e->mask || address.offsets.varying || abs(stride) > MOST_FIXED_STRIDE)
        return;
    address.base = advance(e, address, with(e, OP_MUL, e->ahead, stride < 0 ? -1 : 1).ref);
    for (int offset = 0; offset < e->lanes * abs(stride); offset += LINE / type_size(address.view->type))
        prefetch(e, advance(e, address, integer(e, stride < 0 ? -offset : offset).ref));
}

// Whether a whole vector from `start`, with that positive stride, lies between the first and the last byte of an array.
static Term lies_within(Emitter *e, const View *view, LLVMValueRef start, int stride) {
    Term ends[] = {integer(e, 0), integer(e, (1 - (int64_t)e->lanes) * stride)}, filled = truth(e, true);
    for (int axis = 0; axis < view->rank; axis++) {
        Term span = binary(e, OP_MUL, with(e, OP_SUB, view->sizes[axis], 1), uniform(PLICA_I64, view->strides[axis]));
        ends[0] = binary(e, OP_ADD, ends[0], with(e, OP_MIN, span, 0));
        ends[1] = binary(e, OP_ADD, ends[1], with(e, OP_MAX, span, 0));
        filled = binary(e, OP_AND, filled, with(e, OP_GT, view->sizes[axis], 0));
    }
    Term place = uniform(PLICA_I64, LLVMBuildPtrDiff2(e->builder, memory_type(e, view->type), start, view->data, ""));
    return binary(e, OP_AND, filled,
                  binary(e, OP_AND, binary(e, OP_GE, place, ends[0]), binary(e, OP_LE, place, ends[1])));
}

void prefetch_lanes(Emitter *e, Address address) {
    if (!address.view->distant || !address.offsets.varying || e->mask)
        return;
    Spilled offsets = spill(e, address_offsets(e, address));
    for (int lane = 0; lane < e->lanes; lane++)
        prefetch(e, advance(e, address, lane_of(e, offsets, integer(e, lane)).ref));
}

void prefetch_scattered(Emitter *e, Address address) {
    if (!address.view->distant || !address.offsets.varying || !has_home(address.offsets))
        return;
    Term narrower = address.offsets.narrower ? *address.offsets.narrower : address.offsets;
    LLVMValueRef later = nth_element(e, narrower.type, narrower.home, integer(e, INDICES_AHEAD).ref);
    narrower.home =
        LLVMBuildSelect(e->builder, lies_within(e, narrower.source, later, 1).ref, later, narrower.home, "");
    address.offsets.narrower = &narrower;
    prefetch_lanes(e, address);
}

static LLVMValueRef load_lanes(Emitter *e, Address address, int stride) {
    Type type = address.view->type;
    if (stride == 1)
        return load_vector(e, type, address.base, address.view->per_lane ? NULL : e->mask);
    if (stride == -1)
        return reversed(e, load_vector(e, type, nth_address(e, address, e->lanes - 1), reversed(e, e->mask)));
    if (e->mask || (address.offsets.varying && !has_home(address.offsets)))
        return gather(e, type, address.base, vector_of(e, address_offsets(e, address)));
    if (abs(stride) > MOST_FIXED_STRIDE || abs(stride) * type_size(type) > vector_bytes(e) / 2)
        return load_each(e, address);
    if (stride > 0)
        return load_by_register(e, address, stride, 0, load_spaced_register);
    address.base = nth_address(e, address, e->lanes - 1);
    return reversed(e, load_by_register(e, address, -stride, 0, load_spaced_register));
}

bool loads_under_any_mask(const View *view, int64_t stride) {
    return llabs(stride) == 1 ||
           (stride && llabs(stride) <= MOST_FIXED_STRIDE && type_size(view->type) < 4 && view->argument);
}

// Where masks are slow, inactive lanes may as well take the array's other elements.
static LLVMValueRef load_active_lanes(Emitter *e, Address address, int stride) {
    Type type = address.view->type, stored = type == PLICA_BOOL ? PLICA_U8 : type;
    bool slow = abs(stride) == 1 ? !masks_natively(e, type) : loads_under_any_mask(address.view, stride);
    LLVMValueRef mask = e->mask;
    if (!mask || !slow || !address.view->argument)
        return load_lanes(e, address, stride);
    Variable loaded = variable(e, constant(e, stored, (Scalar){0}), true);
    LLVMValueRef lowest = nth_address(e, address, stride < 0 ? e->lanes - 1 : 0);
    Branch within = if_begin(e, lies_within(e, address.view, lowest, abs(stride)));
    e->mask = NULL;
    set(e, loaded, varying(stored, load_lanes(e, address, stride)));
    e->mask = mask;
    if_else(e, &within);
    set(e, loaded, varying(stored, load_one_by_one(e, address)));
    if_end(e, within);
    return get(e, loaded).ref;
}

Term emit_load(Emitter *e, Address address) {
    Type type = address.view->type;
    int stride = fixed_stride(address);
    if (stride == 0)
        return uniform(type, from_memory(e, type, load_element(e, address.view, address.base)));
    Term loaded = varying(type, from_memory(e, type, load_active_lanes(e, address, stride)));
    if (address.view->argument && !e->mask && stride == 1)
        loaded.home = address.base, loaded.source = address.view;
    prefetch_ahead(e, address, stride);
    prefetch_scattered(e, address);
    return loaded;
}

// Every member's loads are the same, so LLVM keeps one set. In rows of odd length a member is in a different lane of
// each vector, and blends, which are cheaper than shuffles, bring it into one.
static LLVMValueRef load_member_register(Emitter *e, Address first, int length, int member) {
    int lanes = e->lanes, order[MOST_LANES];
    LLVMValueRef result = NULL;
    for (int piece = 0; piece < length; piece++) {
        LLVMValueRef next = load_constant_vector(e, first, (int64_t)piece * lanes);
        uint64_t places = 0;
        for (int lane = 0; lane < lanes; lane++) {
            int at = lane * length + member;
            order[lane] = at / lanes == piece ? lanes + at % lanes : lane;
            places |= (uint64_t)(at / lanes == piece) << at % lanes;
        }
        result = length % 2 == 0 ? shuffle(e, result ? result : next, next, lanes, order)
                 : result        ? LLVMBuildSelect(e->builder, fixed_mask(e, places), next, result, "")
                                 : next;
    }
    for (int lane = 0; lane < lanes; lane++)
        order[lane] = length % 2 ? (lane * length + member) % lanes : lane;
    return shuffle(e, result, NULL, lanes, order);
}

Term load_member(Emitter *e, Address first, int member) {
    Type type = first.view->type;
    if (member == 0)
        prefetch_ahead(e, first, fixed_stride(first));
    return varying(type,
                   from_memory(e, type, load_by_register(e, first, fixed_stride(first), member, load_member_register)));
}

// ---- Stores ----

static void store_element(const Emitter *e, LLVMValueRef pointer, Term value) {
    LLVMBuildStore(e->builder, to_memory(e, value.type, value.ref), pointer);
}

static LLVMValueRef store_streaming(const Emitter *e, LLVMValueRef pointer, LLVMValueRef vector) {
    LLVMValueRef store = LLVMBuildStore(e->builder, vector, pointer);
    LLVMSetAlignment(store, STREAM_ALIGNMENT);
    set_metadata(e, store, "nontemporal", REFS(int32(e, 1)));
    return store;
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
    e->lanes = LINE;
    LLVMValueRef line = load_vector(e, PLICA_U8, nth_element(e, PLICA_U8, from, lines.index.ref), NULL);
    e->lanes = 1;
    LLVMSetAlignment(store_streaming(e, nth_element(e, PLICA_U8, to, lines.index.ref), line), LINE);
    loop_end(e, lines);
    copy_bytes(e, to, from, tail, bytes);
}

// As into one field of an array of structs: each register's worth of memory takes one masked store.
static void store_spaced(Emitter *e, Address address, int stride, Term value) {
    LLVMValueRef vector = to_memory(e, value.type, vector_of(e, value));
    int lanes = e->lanes, width = lanes / register_count(e, value.type), order[MOST_LANES];
    for (int first = 0; first < lanes * stride; first += width) {
        int source = first / stride / width * width;
        uint64_t places = 0;
        for (int place = 0; place < width; place++) {
            order[place] = (first + place) / stride - source;
            places |= (uint64_t)((first + place) % stride == 0) << place;
        }
        e->lanes = width;
        store_vector(e, value.type, advance(e, address, integer(e, first).ref),
                     shuffle(e, pick_lanes(e, vector, NULL, width, source, 1), NULL, width, order),
                     fixed_mask(e, places));
    }
    e->lanes = lanes;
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
    store_element(e, advance(e, address, lane_of(e, offsets, loop.lane).ref), lane_of(e, values, loop.lane));
    lanes_end(e, loop);
}

bool are_adjacent_rows(Address first, int length) {
    const View *view = first.view;
    return length > 1 && fixed_stride(first) == length &&
           is_known(uniform(PLICA_I64, view->strides[view->rank - 1]), 1);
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

static void store_all_members(Emitter *e, Address first, const Term *members) {
    Type type = first.view->type;
    int length = fixed_stride(first), width = e->lanes / register_count(e, type);
    for (int lane = 0; lane < e->lanes; lane += width) {
        LLVMValueRef registers[MOST_FIXED_SIZE];
        for (int member = 0; member < length; member++)
            registers[member] = pick_lanes(e, to_memory(e, type, vector_of(e, members[member])), NULL, width, lane, 1);
        for (int piece = 0; piece < length; piece++)
            store_vector(e, type, advance(e, first, integer(e, (int64_t)lane * length + (int64_t)piece * width).ref),
                         interleave(e, registers, length, piece), NULL);
    }
}

// Fewer rows than lanes go by way of the stack.
void store_members(Emitter *e, Address first, const Term *members, Term rows) {
    if (is_known(rows, e->lanes)) {
        store_all_members(e, first, members);
        return;
    }
    Type type = first.view->type;
    int length = fixed_stride(first);
    Address spare = first;
    spare.base = stack_room(e, LLVMArrayType2(memory_type(e, type), (uint64_t)e->lanes * length));
    store_all_members(e, spare, members);
    copy_first_lanes(e, type, first.base, spare.base, with(e, OP_MUL, rows, length), e->lanes << ilogb(length));
}

void emit_store(Emitter *e, Address address, Term value) {
    int stride = fixed_stride(address);
    if (stride == 0 && is_uniform(value)) {
        store_element(e, address.base, value);
        return;
    }
    if (!e->mask && has_mask_registers(e) && stride > 1 && stride <= MOST_FIXED_STRIDE &&
        2 * stride * type_size(value.type) < vector_bytes(e)) {
        store_spaced(e, address, stride, value);
        return;
    }
    if (abs(stride) != 1) {
        store_each(e, address, value);
        return;
    }
    LLVMValueRef vector = to_memory(e, value.type, vector_of(e, value));
    if (stride < 0)
        store_vector(e, value.type, nth_address(e, address, e->lanes - 1), reversed(e, vector), reversed(e, e->mask));
    else if (address.view->streams && !e->mask && e->lanes * type_size(value.type) >= STREAM_ALIGNMENT)
        store_streaming(e, address.base, vector);
    else
        store_vector(e, value.type, address.base, vector, e->mask);
}
