// Serial loops of array statements, which compile_loops.c has made in two forms. The walker takes the compiled form if
// the steps are small on the whole. That form runs on the caller's thread, and comes back here with any step that turns
// out to be large, to have it launched on every core.
//
// Both choices go by sizes alone, since a launch groups a sum otherwise than a loop in place does.
#include "runtime/cpu/launch.h"

#include "runtime/call/trace.h"

#include <math.h>

Surroundings surroundings_of(const Call *call, const Kernel *kernel) {
    Surroundings around = {kernel->node->body, call->scalars};
    EACH (argument, kernel->arguments)
        if (argument.role == ROLE_INPUT)
            around.largest_array = fmax(around.largest_array, (double)array_elements(array_of(call, argument.value)));
    return around;
}

// NULL if the region's work has been found to be needless.
static const Node *find_node(const Region *region, Op op) {
    EACH (node, region->nodes)
        if (node->op == op)
            return node;
    return NULL;
}

// A step whose size changes is scheduled afresh each time, and its data moves between the cores. Time tiles take many
// steps to a launch.
static int64_t least_walked_cost(const Call *call, const Node *branch, Workload workload) {
    const Tuning *tuning = call->engine->tuning;
    const Node *loop = find_node(branch->body, OP_FOR);
    if (loop && call->plan->steps[loop->id].pipeline)
        return tuning->tiled_step_cost;
    // Ragged loops do much work for each element that moves.
    return workload.has_varying_sizes && !workload.has_ragged_loops ? tuning->varying_step_cost
                                                                    : tuning->walked_step_cost;
}

bool has_large_steps(const Call *call, const Node *branch) {
    const Node *nest = find_node(branch->otherwise, OP_KERNEL);
    if (!nest)
        return false;
    const Kernel *kernel = kernel_of(call->plan, nest);
    int64_t sizes[MAX_RANK];
    integers_of(call, kernel_sizes(nest), sizes);
    // The independent trips of a loop fill the cores by themselves, if there are enough.
    if (volume(kernel_sizes(nest).count, sizes) >= call->engine->tuning->few_elements)
        return false;
    Surroundings around = surroundings_of(call, kernel);
    Workload workload = region_workload(&around, kernel->node->body);
    if (workload.copy_instructions > workload.steps * (double)call->engine->tuning->copying_step_cost)
        return true;
    return mean_step_cost(workload) >= (double)least_walked_cost(call, branch, workload);
}

// ---- The schedule ----

// Counters at the ends of their ranges make a step larger than the typical one, though seldom by more than this.
enum { MOST_GROWTH = 16 };

// The least number of elements for which the step is launched, or INT64_MAX if it never is.
static int64_t launch_threshold(const Launch *launch, const Surroundings *around, const Kernel *step) {
    double least_cost = (double)tuning_of(launch)->shared_step_cost, elements = 1;
    double cost = typical_workload(around, step->node).instructions;
    EACH (size, kernel_sizes(step->node))
        elements *= fmax(1, typical_size(around, size, around->largest_array));
    // Only the code that runs a filter learns the length of its result.
    if (cost * MOST_GROWTH < least_cost || step->skeleton == SKELETON_COMPACT)
        return INT64_MAX;
    return INT64_C(1) << (int)fmin(fmax(1, ceil(log2(least_cost * elements / cost))), 62);
}

void schedule_shared_steps(const Launch *launch) {
    const Kernel *root = launch->kernel;
    Surroundings around = surroundings_of(launch->call, root);
    for (int at = 1; at <= root->nested; at++) {
        const Kernel *step = root->nests.items[at];
        if (!kernel_sizes(step->node).count)
            continue;
        bool shares = is_enabled(switches_of(launch->call), SWITCH_SHARE_STEPS);
        launch->frame->launched_from[at] = shares ? launch_threshold(launch, &around, step) : INT64_MAX;
        launch->schedule->nests[at].may_launch = launch->frame->launched_from[at] < INT64_MAX;
        at += step->nested;
    }
}

// ---- Launching a step ----

// The step's arrays are in the nest's scratch or in its arguments, so their registers only borrow them. Those registers
// may hold the nest's own arguments, and are put back afterwards.
static void lend_arguments(const Launch *step, const Word *words, Array *saved) {
    EACH (argument, step->kernel->arguments) {
        const Word *own = &words[argument.word];
        if (argument.role == ROLE_SCALAR)
            *register_of(step->call, argument.value) = scalar_load(argument.value->type, own);
        if (!argument.rank || argument.role == ROLE_PARTIAL)
            continue;
        Array *array = array_of(step->call, argument.value);
        saved[argument_at] = *array;
        array->data = own->address;
        array->buffer = NULL;
        for (int axis = 0; axis < argument.rank; axis++) {
            array->strides[axis] = own[1 + axis].integer;
            array->shape[axis] = own[1 + argument.rank + axis].integer;
        }
    }
}

static void take_back_arguments(const Launch *step, Word *words, const Array *saved) {
    EACH (argument, step->kernel->arguments) {
        if (argument.role == ROLE_OUTPUT && !argument.rank)
            words[argument.word].scalar = *register_of(step->call, argument.value);
        if (!argument.rank || argument.role == ROLE_PARTIAL)
            continue;
        release_array(array_of(step->call, argument.value)); // the launch may have packed it
        *array_of(step->call, argument.value) = saved[argument_at];
    }
}

// The nest is running as worker 0, which will take part in the step too.
static plica_status run_beside_nest(const Launch *nest, Launch *step) {
    Call *call = step->call;
    Worker *worker = &cpu_call(call)->workers[0];
    Slot *nest_slots = worker->slots;
    trace_pause(cpu_launch(nest)->activities, 0);
    worker->slots = cpu_call(call)->step_slots;
    step->has_outputs = true;
    plica_status status = launch_on_cpu(step);
    step->has_outputs = false;
    worker->slots = nest_slots;
    trace_resume(cpu_launch(nest)->activities, 0);
    return status;
}

int32_t launch_step(const Frame *frame, int64_t nest, Word *words) {
    Launch *launch = frame->context;
    Call *call = launch->call;
    Launch *step = call->launches[launch->kernel->number + nest];
    Array *saved = cpu_launch(step)->held;
    take_switch(switches_of(call), SWITCH_SHARE_STEPS);
    lend_arguments(step, words, saved);
    cpu_call(call)->step_status = run_beside_nest(launch, step);
    take_back_arguments(step, words, saved);
    return !cpu_call(call)->step_status;
}
