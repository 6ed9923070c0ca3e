// A kernel's arguments, which are words of the launch's frame.
#include "jit/skeleton/nest.h"

Emitter new_emitter(Arena *arena, LLVMModuleRef module, LLVMBuilderRef builder, Isa isa, const Kernel *kernel,
                    const Schedule *schedule) {
    int values = kernel->function->value_count;
    return (Emitter){.arena = arena,
                     .root = kernel,
                     .schedule = schedule,
                     .isa = isa,
                     .module = module,
                     .builder = builder,
                     .lanes = 1,
                     .terms = NEW_ARRAY(arena, Term, values),
                     .views = NEW_ARRAY(arena, View *, values),
                     .partials = NEW_ARRAY(arena, View *, values),
                     .guards = NEW_ARRAY(arena, const Node *, values),
                     .assumed = NEW_ARRAY(arena, Assumption, kernel->function->node_count)};
}

static size_t word_offset(int word) {
    return offsetof(Frame, words) + (size_t)word * sizeof(Word);
}

// The constant that the schedule has for a word, if it `is_fixed`, or else the frame's.
static Term load_word(const Emitter *e, int word, bool is_fixed, int64_t constant) {
    return is_fixed ? integer(e, constant) : load_integer(e, e->frame, word_offset(word));
}

static Term load_scalar(const Emitter *e, Argument argument, const ArgumentSchedule *fixed) {
    if (argument.is_size)
        return load_word(e, argument.word, fixed->sizes[0], fixed->sizes[0]);
    Type type = argument.value->type;
    LLVMValueRef address = member_address(e, e->frame, word_offset(argument.word));
    return uniform(type, from_memory(e, type, LLVMBuildLoad2(e->builder, memory_type(e, type), address, "")));
}

static bool is_target(const Kernel *kernel, const Value *array) {
    EACH (node, kernel->node->body->nodes)
        if (node->op == OP_PERMUTE && values_find(permute_targets(node), array) >= 0)
            return true;
    return false;
}

static View *load_view(Emitter *e, Argument argument, const ArgumentSchedule *fixed) {
    View *view = NEW(e->arena, View);
    *view = (View){
        .data = load_pointer(e, e->frame, word_offset(argument.word)), .rank = argument.rank, .flat = fixed->flat};
    view->distant = fixed->distant;
    view->type = argument_type(argument);
    view->argument = argument.role == ROLE_INPUT;
    view->prefetches = fixed->prefetches;
    view->constant = view->argument && !argument.in_step && !is_target(e->root, argument.value);
    for (int axis = 0; axis < argument.rank; axis++) {
        view->strides[axis] =
            load_word(e, argument.word + 1 + axis, has_fixed_stride(fixed, axis), fixed->strides[axis]).ref;
        view->sizes[axis] =
            load_word(e, argument.word + 1 + argument.rank + axis, fixed->sizes[axis], fixed->sizes[axis]);
    }
    if (fixed->table_entries)
        hold_table(e, view, fixed->table_entries);
    return view;
}

void load_arguments(Emitter *e) {
    EACH (argument, e->root->arguments) {
        int id = argument.value->id;
        const ArgumentSchedule *fixed = argument_schedule(e->schedule, argument_at);
        if (argument.role == ROLE_SCALAR)
            e->terms[id] = load_scalar(e, argument, fixed);
        else if (argument.role == ROLE_PARTIAL)
            e->partials[id] = load_view(e, argument, fixed);
        else
            e->views[id] = load_view(e, argument, fixed);
    }
}

Term frame_entry(const Emitter *e, size_t array, int axis) {
    return load_integer(e, e->frame, array + (size_t)axis * sizeof(int64_t));
}

Term block_count(const Emitter *e) {
    return load_integer(e, e->frame, offsetof(Frame, blocks));
}
