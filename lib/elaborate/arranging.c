// What stack() and pad() need beyond the language: any number of arguments, and a stencil's boundary outside a stencil.
#include "lib/elaborate/library.h"

typedef struct Stack {
    Object *items; // along the first axis
    int axis;
} Stack;

static Object *stacked_element(Elaborator *e, Values index, const void *state) {
    const Stack *stack = state;
    return read_element(e, stack->items, with_moved(e, index, stack->axis, 0));
}

// (a, b, ..., [axis]), where the arrays may also come as one tuple or one array.
static Object *run_stack(Elaborator *e, BuiltinCall call) {
    const Object *along = call.count > 1 && last_argument(call)->kind == OBJECT_AXIS ? last_argument(call) : NULL;
    Objects items = arguments_of(call, 0, call.count - (along != NULL));
    Object *first = items.items[0];
    if (items.count == 1 && is_tuple(first) && !first->zipped)
        items = first->fields;
    Stack stack = {items.count == 1 ? require_array(e, first) : stack_items(e, items)};
    stack.axis = along ? axis_of(e, along, rank_of(stack.items)) : 0;
    return stack.axis ? tabulate(e, with_moved(e, shape_of(stack.items), 0, stack.axis), stacked_element, &stack)
                      : stack.items;
}

// Whether it is CLAMP, MIRROR or WRAP.
static Object *run_is_mode(Elaborator *e, BuiltinCall call) {
    return typed_constant(e, ir_bool(e->b, call.arguments[0]->kind == OBJECT_MODE));
}

// (mode, i, n) gives the index below n that the mode reads in place of i.
static Object *run_bring_inside(Elaborator *e, BuiltinCall call) {
    Value *index = index_of(e, call.arguments[1], "an index"), *size = index_of(e, call.arguments[2], "a size");
    return typed(e, ir_binary(e->b, call.arguments[0]->mode, index, size));
}

const Builtin arranging_builtins[] = {
    {"stack", 1, ANY_COUNT, run_stack},
    {"_is_mode", 1, 1, run_is_mode},
    {"_bring_inside", 3, 3, run_bring_inside},
    {0},
};
