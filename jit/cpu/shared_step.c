// A step of a serial nest that may be large enough for every core:
//
//     if (the step has enough elements) { words = its arguments; launch_step(words); } else { its loops; }
#include "jit/cpu/sweep.h"

#include "lib/analysis/small.h"

static void put_word(const Emitter *e, LLVMValueRef words, int word, LLVMValueRef value) {
    LLVMBuildStore(e->builder, value, member_address(e, words, (size_t)word * sizeof(Word)));
}

static void put_argument(const Emitter *e, LLVMValueRef words, int word, const Value *value) {
    if (!value->rank) {
        put_word(e, words, word, to_memory(e, value->type, term_of(e, value).ref));
        return;
    }
    const View *view = e->views[value->id];
    put_word(e, words, word, view->data);
    for (int axis = 0; axis < value->rank; axis++) {
        put_word(e, words, word + 1 + axis, view->strides[axis]);
        put_word(e, words, word + 1 + value->rank + axis, view->sizes[axis].ref);
    }
}

// The words are laid out as the step's own frame has them: its free values, and then its results.
static void launch_step(Emitter *e, const Kernel *step, Values results, const Variable *scalars) {
    FreeFinder finder = free_finder(e->arena, step->function);
    Values free = free_values(&finder, step->node), arguments = values_join(e->arena, free, results);
    int *places = NEW_ARRAY(e->arena, int, arguments.count + 1);
    EACH (value, arguments)
        places[value_at + 1] = places[value_at] + 1 + 2 * value->rank;
    LLVMValueRef words = stack_room(e, LLVMArrayType2(pointer_type(e), (uint64_t)places[arguments.count]));
    EACH (value, arguments)
        if (value->rank || value_at < free.count)
            put_argument(e, words, places[value_at], value);
    Term nest = integer(e, step->number - e->root->number);
    require_service(e, offsetof(Services, launch_step), KERNEL_STEP_FAILED, REFS(e->frame, nest.ref, words));
    EACH (result, results) {
        if (result->rank)
            continue;
        LLVMValueRef word = member_address(e, words, (size_t)places[free.count + result_at] * sizeof(Word));
        LLVMValueRef loaded = LLVMBuildLoad2(e->builder, memory_type(e, result->type), word, "");
        set(e, scalars[result_at], uniform(result->type, from_memory(e, result->type, loaded)));
    }
}

void emit_inner_kernel(Emitter *e, const Node *node) {
    const Kernel *step = inner_kernel(e->root, node);
    int nest = step->number - e->root->number;
    bind_sink_results(e, step);
    if (!e->schedule->nests[nest].may_launch || reshaped_literal(node)) {
        emit_nested(e, node);
        return;
    }
    Values results = results_of(e->arena, node);
    Variable *scalars = NEW_ARRAY(e->arena, Variable, results.count);
    EACH (result, results)
        if (!result->rank)
            scalars[result_at] = variable(e, constant(e, result->type, (Scalar){0}), false);
    Term elements = integer(e, 1);
    EACH (size, kernel_sizes(node))
        elements = binary(e, OP_MUL, elements, term_of(e, size));

    LLVMValueRef thresholds = load_pointer(e, e->frame, offsetof(Frame, launched_from));
    Branch small = if_begin(e, binary(e, OP_LT, elements, load_integer(e, thresholds, nest * sizeof(int64_t))));
    emit_nested(e, node);
    EACH (result, results)
        if (!result->rank)
            set(e, scalars[result_at], term_of(e, result));
    if_else(e, &small);
    launch_step(e, step, results, scalars);
    if_end(e, small);
    EACH (result, results)
        if (!result->rank)
            e->terms[result->id] = get(e, scalars[result_at]);
}
