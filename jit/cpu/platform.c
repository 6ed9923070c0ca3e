// A CPU's kernel fails by returning a status, and calls the runtime's services for memory, sorting and printing.
#include "jit/cpu/sweep.h"

static void leave(Emitter *e, int status) {
    LLVMBuildRet(e->builder, int32(e, status));
}

static void poll(Emitter *e) {
    LLVMValueRef address = member_address(e, e->frame, offsetof(Frame, stop));
    LLVMValueRef stop = LLVMBuildLoad2(e->builder, memory_type(e, PLICA_I32), address, "");
    LLVMSetOrdering(stop, LLVMAtomicOrderingMonotonic);
    return_end(e, rarely_begin(e, uniform(PLICA_BOOL, LLVMBuildIsNotNull(e->builder, stop, ""))), KERNEL_OK);
}

void require_service(Emitter *e, size_t service, int failure, LLVMValueRef *arguments, int count) {
    LLVMValueRef address = load_pointer(e, e->frame, offsetof(Frame, services) + service);
    Term done = uniform(PLICA_I32, call_address(e, address, scalar_type(e, PLICA_I32), arguments, count));
    return_end(e, rarely_begin(e, with(e, OP_EQ, done, 0)), failure);
}

static void sort_by_service(Emitter *e, const Node *node) {
    const View *first = e->views[operand(node, 0)->id];
    const View *sorted = e->views[node->results.items[0]->id];
    Values arrays = sort_arrays(node);
    LLVMValueRef fields = stack_room(e, LLVMArrayType2(pointer_type(e), 2 * (uint64_t)arrays.count));
    EACH (field, arrays) {
        size_t offset = 2 * sizeof(Word) * (size_t)field_at;
        LLVMBuildStore(e->builder, e->views[field->id]->data, member_address(e, fields, offset));
        LLVMBuildStore(e->builder, integer(e, field->type).ref, member_address(e, fields, offset + sizeof(Word)));
    }
    Term rows = integer(e, 1), count = integer(e, node->op == OP_SORT ? 0 : arrays.count);
    Term length = first->sizes[first->rank - 1];
    const Term *bounds =
        node->traits.partial ? terms_of(e, values_from(node->operands, arrays.count)) : (Term[]){integer(e, 0), length};
    for (int axis = 0; axis < first->rank - 1; axis++)
        rows = binary(e, OP_MUL, rows, first->sizes[axis]);
    require_service(
        e, offsetof(Services, sort), KERNEL_OUT_OF_MEMORY,
        REFS(e->frame, fields, count.ref, rows.ref, length.ref, bounds[0].ref, bounds[1].ref, sorted->data));
}

static void grow(Emitter *e, LLVMValueRef slot, Term bytes) {
    require_service(e, offsetof(Services, grow), KERNEL_OUT_OF_MEMORY, REFS(e->frame, slot, bytes.ref));
}

static void print_lane(Emitter *e, const Node *node, const Spilled *operands, Term lane) {
    for (int at = 0; at < node->operands.count; at++)
        show_operand(e, at, lane_of(e, operands[at], lane));
    LLVMValueRef address = load_pointer(e, e->frame, offsetof(Frame, services) + offsetof(Services, print));
    LLVMValueRef shown = member_address(e, e->worker, offsetof(Worker, shown));
    call_address(e, address, LLVMVoidTypeInContext(context_of(e)),
                 REFS(e->frame, integer(e, e->root->facts[node->id].check).ref, shown));
}

static void print(Emitter *e, const Node *node) {
    Spilled *operands = NEW_ARRAY(e->arena, Spilled, node->operands.count);
    EACH (value, node->operands)
        operands[value_at] = spill(e, term_of(e, value));
    if (e->lanes == 1) {
        print_lane(e, node, operands, integer(e, 0));
        return;
    }
    LaneLoop loop = lanes_begin(e, e->mask);
    print_lane(e, node, operands, loop.lane);
    lanes_end(e, loop);
}

const Platform cpu_platform = {emit_inner_kernel, leave, poll, grow, sort_by_service, print};
