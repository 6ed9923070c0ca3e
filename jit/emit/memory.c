// Addresses, loads and stores: a broadcast, a plain vector, shuffled vectors or a gather, by how the index moves.
#include "jit/emit/target.h"

#include <stdlib.h>

LLVMValueRef to_memory(const Emitter *e, Type type, LLVMValueRef value) {
    return type == PLICA_BOOL ? LLVMBuildZExt(e->builder, value, shaped_like(memory_type(e, type), value), "") : value;
}

LLVMValueRef from_memory(const Emitter *e, Type type, LLVMValueRef value) {
    return type == PLICA_BOOL ? LLVMBuildIsNotNull(e->builder, value, "") : value;
}

// ---- Addresses ----

static LLVMValueRef advance(const Emitter *e, Address address, LLVMValueRef elements) {
    return LLVMBuildGEP2(e->builder, memory_type(e, address.view->type), address.base, &elements, 1, "");
}

static void add_coordinate(Emitter *e, Address *address, Term coordinate, LLVMValueRef stride) {
    Term size = uniform(PLICA_I64, stride);
    if (coordinate.varying) {
        LLVMValueRef offsets = is_known(size, 1) ? coordinate.ref : binary(e, OP_MUL, coordinate, size).ref;
        address->offsets = address->offsets ? LLVMBuildAdd(e->builder, address->offsets, offsets, "") : offsets;
        return;
    }
    address->base = advance(e, *address, LLVMBuildMul(e->builder, coordinate.ref, stride, ""));
    if (coordinate.step)
        address->stride = LLVMBuildAdd(e->builder, address->stride, with(e, OP_MUL, size, coordinate.step).ref, "");
}

Address address_of(Emitter *e, const View *view, const Term *index) {
    Address address = {view->data, integer(e, view->per_lane).ref, NULL, view};
    for (int axis = 0; axis < view->rank; axis++)
        add_coordinate(e, &address, axis < view->fixed ? view->at[axis] : index[axis - view->fixed],
                       view->strides[axis]);
    return address;
}

// The constant distance between the elements of neighbouring lanes, or ANY_STRIDE.
static int fixed_stride(Address address) {
    int64_t stride;
    bool fixed = !address.offsets && known_integer(address.stride, &stride);
    return fixed && stride >= -MOST_FIXED_STRIDE && stride <= MOST_FIXED_STRIDE ? (int)stride : ANY_STRIDE;
}

bool is_contiguous(Address address) {
    return abs(fixed_stride(address)) == 1;
}

Term address_offsets(Emitter *e, Address address) {
    if (fixed_stride(address) == 0)
        return integer(e, 0);
    Term lanes = {integer(e, 0).ref, PLICA_I64, false, 1}, stride = uniform(PLICA_I64, address.stride);
    if (address.offsets && is_known(stride, 0))
        return varying(PLICA_I64, address.offsets);
    Term spaced = binary(e, OP_MUL, lanes, stride);
    return address.offsets ? binary(e, OP_ADD, spaced, varying(PLICA_I64, address.offsets)) : spaced;
}

Address lane_address(Emitter *e, Address address, Term offset) {
    return (Address){advance(e, address, offset.ref), integer(e, 0).ref, NULL, address.view};
}

static LLVMValueRef nth_address(Emitter *e, Address address, int lane) {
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

// One register's worth, from whole vectors. The last of them is moved back, so that nothing past the end is read.
static LLVMValueRef load_spaced_register(Emitter *e, Address address, int stride) {
    int lanes = e->lanes, span = (lanes - 1) * stride + 1;
    LLVMValueRef result = NULL;
    for (int start = 0; start < span; start += lanes) {
        int first = start + lanes > span ? span - lanes : start, order[MOST_LANES];
        LLVMValueRef piece = load_vector(e, address.view->type, advance(e, address, integer(e, first).ref), NULL);
        for (int lane = 0; lane < lanes; lane++)
            order[lane] =
                lane * stride >= first && lane * stride < first + lanes ? lanes + lane * stride - first : lane;
        result = shuffle(e, result ? result : piece, piece, lanes, order);
    }
    return result;
}

static LLVMValueRef load_spaced(Emitter *e, Address address, int stride) {
    int lanes = e->lanes, width = vector_bytes(e) / type_size(address.view->type);
    LLVMValueRef pieces[MOST_LANES];
    e->lanes = width < lanes ? width : lanes;
    int count = lanes / e->lanes;
    for (int piece = 0; piece < count; piece++) {
        pieces[piece] = load_spaced_register(e, address, stride);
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

static LLVMValueRef load_lanes(Emitter *e, Address address, int stride) {
    Type type = address.view->type;
    if (stride == 1)
        return load_vector(e, type, address.base, address.view->per_lane ? NULL : e->mask);
    if (stride == -1)
        return reversed(e, load_vector(e, type, nth_address(e, address, e->lanes - 1), reversed(e, e->mask)));
    if (e->mask || address.offsets)
        return gather(e, type, address.base, vector_of(e, address_offsets(e, address)));
    if (abs(stride) > MOST_FIXED_STRIDE || abs(stride) * type_size(type) > vector_bytes(e) / 2)
        return load_each(e, address);
    if (stride > 0)
        return load_spaced(e, address, stride);
    address.base = nth_address(e, address, e->lanes - 1);
    return reversed(e, load_spaced(e, address, -stride));
}

Term emit_load(Emitter *e, Address address) {
    Type type = address.view->type;
    int stride = fixed_stride(address);
    if (stride == 0)
        return uniform(type, from_memory(e, type, load_element(e, address.view, address.base)));
    return varying(type, from_memory(e, type, load_lanes(e, address, stride)));
}

// ---- Stores ----

static void store_element(const Emitter *e, LLVMValueRef pointer, Term value) {
    LLVMBuildStore(e->builder, to_memory(e, value.type, value.ref), pointer);
}

static void store_streaming(const Emitter *e, LLVMValueRef pointer, LLVMValueRef vector) {
    LLVMValueRef store = LLVMBuildStore(e->builder, vector, pointer);
    LLVMSetAlignment(store, STREAM_ALIGNMENT);
    set_metadata(e, store, "nontemporal", REFS(int32(e, 1)));
}

static void store_each(Emitter *e, Address address, Term value) {
    if (!e->mask && !address.offsets) {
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

void emit_store(Emitter *e, Address address, Term value) {
    int stride = fixed_stride(address);
    if (stride == 0 && is_uniform(value)) {
        store_element(e, address.base, value);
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

// ---- READ ----

// In a packed array, (p / n, p % n) on an axis of size n is just (0, p).
static void undo_unflattening(const Emitter *e, const Node *read, Term *index) {
    Values coordinates = read_index(read);
    const Value *before = coordinates.items[0];
    for (int axis = 1; axis < coordinates.count; axis++) {
        const Value *here = coordinates.items[axis];
        if (made_by(before, OP_QUOTIENT) && made_by(here, OP_REMAINDER) &&
            values_equal(before->node->operands, here->node->operands) &&
            operand(here->node, 1) == operand(read, 0)->shape.items[axis]) {
            here = operand(here->node, 0);
            index[axis - 1] = integer(e, 0);
            index[axis] = term_of(e, here);
        }
        before = here;
    }
}

// The axis along which lanes cross a border, if that is all that they do; or -1.
static int border_axis(const Emitter *e, const Node *read, const Term *index) {
    int found = -1;
    EACH (coordinate, read_index(read)) {
        if (is_uniform(index[coordinate_at]))
            continue;
        const Node *node = coordinate->node;
        if (found >= 0 || !node || !is_border_op(node->op) || !index[coordinate_at].varying ||
            !term_of(e, operand(node, 0)).step || !is_uniform(term_of(e, operand(node, 1))))
            return -1;
        found = coordinate_at;
    }
    return found;
}

// Loads the lanes that are inside as a vector, and the few that are not one by one.
static Term read_across_border(Emitter *e, const View *view, Term *index, int axis, const Node *border) {
    Term wanted = index[axis] = term_of(e, operand(border, 0)), size = term_of(e, operand(border, 1));
    Term inside = binary(e, OP_INSIDE, wanted, size);
    LLVMValueRef mask = e->mask, outside = mask_where(e, unary(e, OP_NOT, inside));
    e->mask = mask_where(e, inside);
    Variable result = variable(e, emit_load(e, address_of(e, view, index)), true);
    e->mask = mask;
    LaneLoop loop = lanes_begin(e, outside);
    index[axis] = binary(e, border->op, lane_of(e, spill(e, wanted), loop.lane), size);
    Term element = emit_load(e, address_of(e, view, index)), lane = cast_term(e, PLICA_I32, loop.lane);
    e->lanes = loop.lanes;
    Term lanes = varying(PLICA_I32, lane_numbers(LLVMTypeOf(lane.ref), e->lanes, 1));
    set(e, result, choose(e, binary(e, OP_EQ, lanes, lane), element, get(e, result)));
    lanes_end(e, loop);
    return get(e, result);
}

Term emit_read(Emitter *e, const Node *read) {
    const View *view = e->views[operand(read, 0)->id];
    Term *index = terms_of(e, read_index(read));
    if (view->packed)
        undo_unflattening(e, read, index);
    int axis = view->per_lane ? -1 : border_axis(e, read, index);
    if (axis >= 0) {
        const Node *border = read_index(read).items[axis]->node;
        Term stride = uniform(PLICA_I64, view->strides[axis]);
        if (is_known(stride, 1) && llabs(term_of(e, operand(border, 0)).step) == 1)
            return read_across_border(e, view, index, axis, border);
    }
    return emit_load(e, address_of(e, view, index));
}
