// The kernels that belong to no plan: a sort's, a maths function of one value, and a copy between any strides:
//
//     for (i = this thread; i < elements; i += all threads)
//         to[index of i] = from[index of i];
#include "jit/gpu/sorting.h"

static void emit_copy(Emitter *e, Type type) {
    Term elements = load_integer(e, e->frame, offsetof(Copying, elements)), to = integer(e, 0), from = to;
    Loop loop = stride_begin(e, team_number(e, TEAM_THREAD), elements, team_count(e, TEAM_THREAD));
    Variable rest = variable(e, loop.index, false), coordinate = variable(e, to, false);
    for (int axis = MAX_RANK - 1; axis >= 0; axis--) {
        Branch used = if_begin(e, with(e, OP_GT, load_integer(e, e->frame, offsetof(Copying, rank)), axis));
        Term position = get(e, rest);
        set(e, coordinate, axis ? split_off(e, &position, frame_entry(e, offsetof(Copying, shape), axis)) : position);
        set(e, rest, position);
        if_end(e, used);
        to = binary(e, OP_ADD, to,
                    binary(e, OP_MUL, get(e, coordinate), frame_entry(e, offsetof(Copying, to_strides), axis)));
        from = binary(e, OP_ADD, from,
                      binary(e, OP_MUL, get(e, coordinate), frame_entry(e, offsetof(Copying, from_strides), axis)));
    }
    Term element = load_at(e, row_at(e, type, load_pointer(e, e->frame, offsetof(Copying, from))), from);
    store_at(e, row_at(e, type, load_pointer(e, e->frame, offsetof(Copying, to))), to, element);
    loop_end(e, loop);
}

static void sum_or_sort(Emitter *e, Routine routine) {
    Branch is_long = if_begin(e, with(e, OP_GT, PASS_INTEGER(e, tiles), 1));
    sum_counts(e);
    if_else(e, &is_long);
    sort_short_rows(e, routine);
    if_end(e, is_long);
}

static void emit_maths_call(Emitter *e, Op op, Type type) {
    Term operands[3] = {0}, first = integer(e, 0);
    for (int at = 0; at < operators[op].arity; at++) {
        LLVMValueRef operand = member_address(e, e->frame, offsetof(MathsCall, operands) + sizeof(Scalar) * (size_t)at);
        operands[at] = load_at(e, row_at(e, type, operand), first);
    }
    store_at(e, row_at(e, type, load_pointer(e, e->frame, offsetof(MathsCall, result))), first,
             emit_operation(e, op, type, operands));
}

static void emit_routine_phase(Emitter *e, Routine routine, Phase phase) {
    if (routine.task >= TASK_MATHS)
        emit_maths_call(e, (Op)(routine.task - TASK_MATHS), routine.type);
    else if (routine.task == TASK_COPY)
        emit_copy(e, routine.type);
    else
        (phase == PHASE_MAIN ? move_keys : phase == PHASE_REDUCE ? count_digits : sum_or_sort)(e, routine);
}

unsigned emit_gpu_routine(Arena *arena, LLVMModuleRef module, LLVMBuilderRef builder, Routine routine,
                          const char *const *names) {
    Emitter e = {arena, .isa = ISA_PTX, .platform = &gpu_platform, .module = module, .builder = builder, .lanes = 1};
    bool sorts = routine.task == TASK_SORT || routine.task == TASK_ARGSORT;
    size_t bytes = sorts ? sizeof(SortPass) : routine.task == TASK_COPY ? sizeof(Copying) : sizeof(MathsCall);
    int count = sorts ? PHASE_COUNT : 1;
    for (int phase = 0; phase < count; phase++) {
        begin_entry(&e, names[phase], &bytes, 1);
        e.frame = LLVMGetParam(function_of(&e), 0);
        emit_routine_phase(&e, routine, (Phase)phase);
        LLVMBuildRetVoid(builder);
    }
    return (1U << count) - 1;
}
