// A counted loop of one stencil, run several steps to a sweep so that each row comes from memory once for them all.
// Here are its buffers and each step's arguments, and in bands.c the sweep itself.
#include "runtime/cpu/wave.h"

#include <string.h>

// A smaller array gains nothing; nor does one below a wave, with no neighbours to read.
enum { LEAST_BYTES = 64 * 1024 };

// The kernel's results hold the even steps, and the loop's the odd ones. Its state is what the first step reads.
static const Value *holder(const Node *loop, int field, int64_t step) {
    if (step >= 0 && leader_of(loop, field) >= 0)
        return holder(loop, leader_of(loop, field), step - 1);
    Values holders = step < 0 ? loop_state(loop) : step % 2 ? loop->results : loop->body->yields;
    return holders.items[field];
}

// The scalars that stand before the kernel follow from the counter alone, so they can be found ahead of the sweep.
static plica_status run_scalars(Call *call, const Node *loop, int64_t step) {
    call->scalars[loop->body->parameters.items[0]->id].i = step;
    return run_nodes(call, (Nodes){loop->body->nodes.items, loop->body->nodes.count - 1});
}

static void find_arguments(const Wave *wave, Word *words, int64_t step) {
    const Node *loop = wave->loop;
    Call *call = wave->launch->call;
    memcpy(words, wave->launch->frame->words, argument_bytes(wave->launch));
    EACH (argument, wave->launch->kernel->arguments) {
        bool writes = argument.role == ROLE_OUTPUT;
        int field = values_find_origin(writes ? loop->body->yields : loop_state(loop), argument.value);
        if (field >= 0)
            words[argument.word].address = array_of(call, holder(loop, field, step - !writes))->data;
        else if (argument.role == ROLE_SCALAR)
            words[argument.word].scalar = *register_of(call, argument.value);
    }
}

static plica_status run_sweep(Wave *wave) {
    Launch *launch = wave->launch;
    for (int64_t step = 0; step < wave->steps; step++) {
        plica_status status = run_scalars(launch->call, wave->loop, wave->first_step + step);
        if (status)
            return status;
        find_arguments(wave, arguments_at(wave, step), wave->first_step + step);
    }
    sweep_wave(wave);
    return is_stopped(launch) ? end_launch(launch) : PLICA_OK;
}

static bool is_worth_waves(const Call *call, const Node *loop, int64_t count) {
    int reach = call->plan->steps[loop->id].reaches[0];
    if (reach < 0 || count < 2)
        return false;
    EACH (state, loop->results) {
        const Array *array = array_of(call, state);
        const Destination *destination =
            call->plan->destinations[state->id] >= 0 ? &call->destinations[call->plan->destinations[state->id]] : NULL;
        if (!is_packed(array) || array_bytes(array) < (reach ? LEAST_BYTES : WAVE_BYTES) ||
            array->shape[0] < 8 * larger(reach, 1) ||
            (destination && !destination->open && !is_packed(&destination->array)))
            return false;
    }
    return true;
}

// The odd steps go over the first state if nothing else needs it, unless the last of them is due in a result.
static plica_status allocate_odd_steps(Call *call, const Node *loop) {
    plica_status status = PLICA_OK;
    EACH (result, loop->results) {
        if (leader_of(loop, result_at) >= 0)
            continue;
        const Array *first = array_of(call, holder(loop, result_at, -1));
        reshape_register(call, result, first->shape);
        if (is_unshared(first) && !free_destination(call, result))
            share_array(array_of(call, result), first);
        else if (!status)
            status = allocate_array(call, result, first->shape, true);
    }
    return status;
}

static plica_status run_steps(Wave *wave, int64_t count) {
    Call *call = wave->launch->call;
    size_t frames = frame_bytes(wave->launch) * (size_t)call->worker_count;
    if (!reserve_slot(call->engine->pool, &cpu_call(call)->spare,
                      (int64_t)(frames + MOST_STEPS * argument_bytes(wave->launch))))
        return out_of_memory(call, "a stencil's frames");
    wave->frames = cpu_call(call)->spare.data;
    wave->arguments = (Word *)(wave->frames + frames);
    copy_frames(wave);
    int64_t steps = divide_up(count, divide_up(count, shape_wave(wave)));
    plica_status status = PLICA_OK;
    for (; wave->first_step < count && !status; wave->first_step += wave->steps) {
        wave->steps = smaller(steps, count - wave->first_step);
        status = run_sweep(wave);
    }
    return status ? status : end_launch(wave->launch);
}

// The fields that lag go first, while their leaders' results still hold the odd steps.
static void take_last_step(const Call *call, const Node *loop, int64_t step) {
    for (int lagging = 1; lagging >= 0; lagging--)
        EACH (result, loop->results)
            if ((leader_of(loop, result_at) >= 0) == lagging)
                share_array(array_of(call, result), array_of(call, holder(loop, result_at, step)));
}

plica_status run_in_waves(Call *call, const Node *loop, int64_t count, bool *ran) {
    *ran = is_worth_waves(call, loop, count);
    if (!*ran)
        return PLICA_OK;
    assign_values(call, loop_state(loop), loop->results);
    release_arrays(call, loop->results);
    Launch *launch =
        call->launches[kernel_of(call->plan, loop->body->nodes.items[loop->body->nodes.count - 1])->number];
    Wave wave = {launch, loop, .reach = larger(call->plan->steps[loop->id].reaches[0], 1)};
    plica_status status = run_scalars(call, loop, 0);
    status = status ? status : begin_launch(launch, false);
    status = status ? status : find_cpu_code(launch, false);
    status = status ? status : allocate_odd_steps(call, loop);
    status = status ? status : run_steps(&wave, count);
    take_last_step(call, loop, count - 1);
    release_arrays(call, loop->body->yields);
    release_arrays(call, loop_state(loop));
    return status;
}
