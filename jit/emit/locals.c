// Arrays inside a kernel, in the slots of its worker's scratch.
#include "jit/emit/body.h"

#include "lib/analysis/small.h"

static LLVMValueRef slot_address(const Emitter *e, int slot) {
    LLVMValueRef slots = load_pointer(e, e->worker, offsetof(Worker, slots));
    set_metadata(e, slots, "invariant.load", NULL, 0);
    return member_address(e, slots, (size_t)slot * sizeof(Slot));
}

// A product that overflows becomes a size that no allocation can have.
static Term checked_product(Emitter *e, Term x, Term y) {
    int64_t left, right, product;
    if (known_integer(x.ref, &left) && known_integer(y.ref, &right))
        return integer(e, __builtin_mul_overflow(left, right, &product) ? INT64_MAX : product);
    LLVMValueRef pair = call_simple(e, "llvm.smul.with.overflow", REFS(x.ref, y.ref));
    Term overflows = uniform(PLICA_BOOL, LLVMBuildExtractValue(e->builder, pair, 1, ""));
    return choose(e, overflows, integer(e, INT64_MAX),
                  uniform(PLICA_I64, LLVMBuildExtractValue(e->builder, pair, 0, "")));
}

// Lanes whose sizes differ all get room for the largest. Returns the bytes.
static Term lay_out(Emitter *e, View *view, const Value *array, const Term *sizes) {
    *view = (View){.type = array->type, .rank = array->rank, .flat = true, .per_lane = e->lanes > 1};
    Term elements = integer(e, e->lanes);
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        view->sizes[axis] = sizes[axis];
        view->strides[axis] = elements.ref;
        view->flat &= axis == 0 || is_uniform(sizes[axis]);
        elements = checked_product(e, elements, largest_lane(e, sizes[axis]));
    }
    return checked_product(e, elements, integer(e, type_size(array->type)));
}

LLVMValueRef reserve_local(Emitter *e, int slot, Term bytes) {
    LLVMValueRef address = slot_address(e, slot);
    Branch small = rarely_begin(e, binary(e, OP_GT, bytes, load_integer(e, address, offsetof(Slot, capacity))));
    e->platform->grow(e, address, bytes);
    if_end(e, small);
    return load_pointer(e, address, offsetof(Slot, data));
}

static View *bind_slot(Emitter *e, const Value *array, const Term *sizes, bool grows) {
    View *view = e->views[array->id] = NEW(e->arena, View);
    Term bytes = lay_out(e, view, array, sizes);
    int slot = e->root->slots[array->id];
    view->data = grows ? reserve_local(e, slot, bytes) : load_pointer(e, slot_address(e, slot), offsetof(Slot, data));
    return view;
}

View *allocate_local(Emitter *e, const Value *array, const Term *sizes) {
    return bind_slot(e, array, sizes, true);
}

View *view_slot(Emitter *e, const Value *array, const Term *sizes) {
    return bind_slot(e, array, sizes, false);
}

static void swap_slots(const Emitter *e, int one, int other) {
    LLVMTypeRef type = LLVMArrayType2(memory_type(e, PLICA_I64), sizeof(Slot) / sizeof(int64_t));
    LLVMValueRef first = slot_address(e, one), second = slot_address(e, other);
    LLVMValueRef held = LLVMBuildLoad2(e->builder, type, first, "");
    LLVMBuildStore(e->builder, LLVMBuildLoad2(e->builder, type, second, ""), first);
    LLVMBuildStore(e->builder, held, second);
}

void trade_slots(Emitter *e, Values from, Values to) {
    if (e->lanes > 1)
        take_shortcut(e, SWITCH_LOCKSTEP); // only to count it, since the plan has already asked
    int *places = NEW_ARRAY(e->arena, int, from.count);
    EACH (value, from)
        places[value_at] = value->rank ? e->root->slots[value->id] : NO_SLOT;
    EACH (value, to) {
        int here = places[value_at], wanted = e->root->slots[value->id];
        if (here == NO_SLOT || here == wanted)
            continue;
        swap_slots(e, here, wanted);
        for (int later = value_at + 1; later < from.count; later++)
            places[later] = places[later] == wanted ? here : places[later];
    }
}

static void fill_literal(Emitter *e, const Node *node) {
    const View *view = e->views[node->results.items[0]->id];
    EACH (element, node->operands)
        emit_store(e, address_of(e, view, (Term[]){integer(e, element_at)}), term_of(e, element));
}

void emit_literal(Emitter *e, const Node *node) {
    if (e->isa != ISA_PTX && is_only_reshaped(node))
        return;
    allocate_local(e, node->results.items[0], (Term[]){integer(e, node->operands.count)});
    if (e->platform->alone)
        e->platform->alone(e, node, fill_literal);
    else
        fill_literal(e, node);
}

void emit_sort(Emitter *e, const Node *node) {
    allocate_local(e, node->results.items[0], e->views[operand(node, 0)->id]->sizes);
    e->platform->sort(e, node);
}
