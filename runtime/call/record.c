// A recorder is a traced engine whose back end notes what a call does.
#include "runtime/call/record.h"

#include "lib/base/numbers.h"
#include "lib/base/reserve.h"
#include "lib/base/stack.h"
#include "runtime/sched/waiting.h"

#include <math.h>
#include <stdlib.h>

// ---- Records ----

static Record **records_at(Recorder *recorder, const Node *node) {
    return &recorder->by_node[node ? node->id : recorder->plan->function->node_count];
}

// Counts an event in the record that is like `wanted`. Returns NULL when out of memory.
static Record *count_event(Recorder *recorder, const Record *wanted, int64_t elements) {
    Record **siblings = records_at(recorder, wanted->node), *record = *siblings;
    while (record &&
           (record->kind != wanted->kind || record->schedule != wanted->schedule || record->order != wanted->order))
        record = record->sibling;
    if (!record) {
        size_t arrays = wanted->kernel ? (size_t)wanted->kernel->arguments.count : 1;
        record = allocate_zeroed(sizeof(Record) + sizeof(Array) * arrays);
        recorder->is_incomplete |= !record;
        if (!record)
            return NULL;
        *record = *wanted;
        record->sibling = *siblings;
        Site site = record->node ? record->node->site : (Site){0};
        record->line = site.source ? (int64_t)site.source->number * LINES_PER_FILE + site_line(site) : 0;
        record->fewest = elements;
        record->most = -1;
        *siblings = *recorder->end = record;
        recorder->end = &record->next;
    }
    record->count++;
    record->fewest = smaller(record->fewest, elements);
    return record;
}

static void clear_records(Recorder *recorder) {
    for (Record *record = recorder->records, *next; record; record = next) {
        next = record->next;
        *records_at(recorder, record->node) = NULL;
        free(record);
    }
    recorder->records = NULL;
    recorder->end = &recorder->records;
}

// For any event but a launch. `array` may be NULL.
static void record_event(Recorder *recorder, EventKind kind, const Node *node, const Array *array, double bytes,
                         int64_t nanoseconds) {
    int64_t elements = array ? array_elements(array) : 0;
    Record *record = count_event(recorder, &(Record){.kind = kind, .node = node}, elements);
    recorder->set_aside += nanoseconds;
    if (!record)
        return;
    record->nanoseconds += nanoseconds;
    record->bytes += bytes;
    if (array && elements > record->most)
        record->arrays[0] = *array;
    record->most = larger(record->most, elements);
}

// ---- Launches ----

static void note_sizes(Record *record, const Launch *launch) {
    record->joined = launch->joined;
    record->tiles = volume(launch->rank, launch->frame->counts);
    for (int axis = 0; axis < launch->rank; axis++) {
        record->sizes[axis] = launch->sizes[axis]->i;
        record->extents[axis] = smaller(launch->frame->extents[axis], launch->frame->sizes[axis]);
    }
    EACH (argument, launch->kernel->arguments)
        if (argument.rank && argument.role != ROLE_PARTIAL)
            record->arrays[argument_at] = *array_of(launch->call, argument.value);
}

static int64_t launch_elements(const Launch *launch) {
    int64_t sizes[MAX_RANK];
    integers_of(launch->call, kernel_sizes(launch->kernel->node), sizes);
    return volume(launch->rank, sizes);
}

static Record *count_launch(const Launch *launch, const char *order, const Kernel *first, int threads) {
    Record wanted = {.kind = EVENT_LAUNCH,
                     .node = step_of_kernel(launch->call->plan, launch->kernel),
                     .kernel = launch->kernel,
                     .schedule = launch->entry->schedule,
                     .order = order,
                     .first = first,
                     .in_nest = launch->has_outputs};
    int64_t elements = launch_elements(launch);
    Record *record = count_event(recorder_of(launch->call->engine), &wanted, elements);
    if (!record)
        return NULL;
    record->threads = (int)larger(record->threads, threads);
    if (elements > record->most)
        note_sizes(record, launch);
    record->most = larger(record->most, elements);
    return record;
}

// A kernel without loops of its own reaches one element with each access, so a row of a matrix counts as a row.
static double bytes_reached(const Launch *launch) {
    const Kernel *kernel = launch->kernel;
    if (has_own_loops(kernel) || is_segmented(kernel))
        return kernel_bytes(launch->call, kernel);
    double bytes = 0, elements = (double)launch_elements(launch);
    EACH (argument, kernel->arguments) {
        if (!argument.rank || argument.role == ROLE_PARTIAL)
            continue;
        const Array *array = array_of(launch->call, argument.value);
        double reached = values_find(kernel->accesses.whole, argument.value) >= 0 ? INFINITY : 0;
        EACH (access, kernel->accesses.list)
            if (access.array == argument.value)
                reached += access.node->op == OP_STORE && store_inner_sizes(access.node).count ? INFINITY : elements;
        bytes += fmin(reached, (double)array_elements(array)) * type_size(array->type);
    }
    return bytes;
}

// A CPU's permute copies its targets as part of its launch, which so has the time for that.
static void record_target_copies(Recorder *recorder, const Launch *launch) {
    const Node *permute = recorder->plain->copies_targets && !launch->has_outputs ? launch->kernel->permute : NULL;
    EACH (result, permute ? permute->results : NO_VALUES) {
        const Array *to = array_of(launch->call, result);
        if (to->data != array_of(launch->call, permute_targets(permute).items[result_at])->data)
            record_event(recorder, EVENT_COPY, step_of_kernel(recorder->plan, launch->kernel), to,
                         2 * (double)array_bytes(to), 0);
    }
}

// What it took to prepare a launch is part of its time. Launches that run side by side each have their own.
static int64_t charge_launch(Recorder *recorder, const Launch *launch, Activity total) {
    int64_t own = total.end - total.begin, since_mark = total.end - recorder->mark - recorder->set_aside;
    if (launch->has_outputs) {
        recorder->set_aside += own;
        return own;
    }
    recorder->mark = clock_nanoseconds();
    recorder->set_aside = 0;
    return larger(since_mark, is_compiled_nest(recorder->plan, launch->kernel) ? 0 : own);
}

void record_launch(const Call *call, const Kernel *kernel, Activity total, int threads) {
    Recorder *recorder = recorder_of(call->engine);
    const Launch *launch = call->launches[kernel->number];
    record_target_copies(recorder, launch);
    Record *record = count_launch(launch, NULL, NULL, threads);
    if (!record)
        return;
    record->bytes += bytes_reached(launch);
    record->nanoseconds += charge_launch(recorder, launch, total);
}

void record_stages(const Call *call, const Pipeline *pipeline, const char *order, Activity total, int threads,
                   double bytes) {
    const Kernel *first = pipeline->stages.items[0].kernel;
    EACH (stage, pipeline->stages) {
        const Launch *launch = call->launches[stage.kernel->number];
        Record *record = launch->entry ? count_launch(launch, order, first, threads) : NULL;
        if (!record || stage_at)
            continue;
        record->bytes += bytes;
        record->nanoseconds += charge_launch(recorder_of(call->engine), launch, total);
    }
}

plica_status find_recorded_code(Launch *launch) {
    Recorder *recorder = recorder_of(launch->call->engine);
    int64_t begin = clock_nanoseconds();
    plica_status status = find_entry(launch->call->executable, launch->kernel, launch->schedule, &launch->entry);
    int64_t nanoseconds = clock_nanoseconds() - begin;
    recorder->compiling_nanoseconds += nanoseconds;
    recorder->set_aside += nanoseconds;
    return status;
}

// ---- The back end ----

// Acquire: pairs with the release in leave().
static plica_status enter(Recorder *recorder) {
    if (!atomic_exchange_explicit(&recorder->busy, true, memory_order_acquire))
        return PLICA_OK;
    return error_set(PLICA_ERROR_ARGUMENT, "the recorder of `%s` is in use, and takes one call at a time",
                     recorder->plan->function->signature.name);
}

static plica_status leave(Recorder *recorder, plica_status status) {
    atomic_store_explicit(&recorder->busy, false, memory_order_release);
    return status;
}

static plica_status record_call(Call *call, const Request *request) {
    Recorder *recorder = recorder_of(call->engine);
    plica_status status = enter(recorder);
    if (status)
        return status;
    clear_records(recorder);
    recorder->has_call = true;
    recorder->is_incomplete = false;
    recorder->compiling_nanoseconds = recorder->set_aside = 0;
    int64_t begin = recorder->mark = clock_nanoseconds();
    recorder->status = recorder->plain->call(call, request);
    recorder->nanoseconds = clock_nanoseconds() - begin;
    return leave(recorder, recorder->status);
}

// The copies of its arguments have their own time, as do any launches that it had to wait for.
static plica_status record_extern(Call *call, const Node *node) {
    Recorder *recorder = recorder_of(call->engine);
    int64_t begin = clock_nanoseconds(), set_aside = recorder->set_aside;
    plica_status status = recorder->plain->run_step(call, node);
    int64_t since = recorder->mark > begin ? recorder->mark : begin - set_aside;
    record_event(recorder, EVENT_EXTERN, node, NULL, 0, clock_nanoseconds() - since - recorder->set_aside);
    return status;
}

static plica_status record_step(Call *call, const Node *node) {
    Recorder *recorder = recorder_of(call->engine);
    const Node *outer = recorder->step;
    recorder->step = node;
    plica_status status = node->op == OP_EXTERN ? record_extern(call, node) : recorder->plain->run_step(call, node);
    recorder->step = outer;
    return status;
}

static plica_status record_pipeline(Call *call, const Pipeline *pipeline, bool *ran) {
    Recorder *recorder = recorder_of(call->engine);
    const Node *outer = recorder->step;
    recorder->step = step_of_kernel(call->plan, pipeline->stages.items[0].kernel);
    plica_status status = recorder->plain->run_pipeline(call, pipeline, ran);
    recorder->step = outer;
    return status;
}

static plica_status record_sort(Call *call, const Node *node, const Array *fields) {
    Recorder *recorder = recorder_of(call->engine);
    int64_t begin = clock_nanoseconds() - recorder->set_aside;
    plica_status status = recorder->plain->sort(call, node, fields);
    double bytes = 0;
    EACH (result, node->results)
        bytes += (double)array_bytes(array_of(call, result));
    for (int field = 0; field < sort_arrays(node).count; field++)
        bytes += (double)array_bytes(&fields[field]);
    record_event(recorder, EVENT_SORT, node, fields, bytes,
                 larger(0, clock_nanoseconds() - begin - recorder->set_aside));
    return status;
}

// Handing a scalar over is no copy that a user would look for.
static plica_status record_copy(const Engine *engine, const Array *to, const Array *from) {
    Recorder *recorder = recorder_of(engine);
    int64_t begin = clock_nanoseconds();
    plica_status status = recorder->plain->copy(engine, to, from);
    if (from->rank)
        record_event(recorder, EVENT_COPY, recorder->step, from, 2 * (double)array_bytes(from),
                     clock_nanoseconds() - begin);
    return status;
}

// ---- The recorder ----

Recorder *recorder_create(const Engine *engine, const Plan *plan) {
    Recorder *recorder =
        allocate_zeroed(sizeof(Recorder) + sizeof(Record *) * (size_t)(plan->function->node_count + 1));
    if (!recorder)
        return NULL;
    recorder->plan = plan;
    recorder->plain = engine->records ? recorder_of(engine)->plain : engine->backend;
    recorder->backend = *recorder->plain;
    recorder->backend.call = record_call;
    recorder->backend.run_step = record_step;
    recorder->backend.run_pipeline = recorder->plain->run_pipeline ? record_pipeline : NULL;
    recorder->backend.sort = record_sort;
    recorder->backend.copy = record_copy;
    recorder->engine = *engine;
    recorder->engine.backend = &recorder->backend;
    recorder->engine.traced = recorder->engine.records = true;
    return recorder;
}

void recorder_destroy(Recorder *recorder) {
    if (recorder)
        clear_records(recorder);
    free(recorder);
}

// Code that came from a cache has not had the emitter's switches counted.
static plica_status count_switches(void *state) {
    const Recorder *recorder = state;
    plica_status status = PLICA_OK;
    for (const Record *record = recorder->records; record && !status; record = record->next)
        if (record->kernel && !recorder->plan->variants)
            status = jit_list(recorder->engine.jit, record->kernel, record->schedule, PLICA_PLAN, NULL);
    return status;
}

plica_status recorder_list(Recorder *recorder, plica_listing listing, FILE *out) {
    const char *name = recorder->plan->function->signature.name;
    plica_status status = enter(recorder);
    if (status)
        return status;
    if (!recorder->has_call)
        status = error_set(PLICA_ERROR_ARGUMENT, "the recorder of `%s` has not been called yet", name);
    else if (recorder->is_incomplete)
        status = error_set(PLICA_ERROR_MEMORY, "%s: out of memory for the record of its call", name);
    else if (listing == PLICA_STEPS)
        status = run_with_stack(DEEP_STACK, count_switches, recorder);
    if (!status)
        (listing == PLICA_STEPS ? print_steps : print_profile)(out, recorder);
    if (!status && recorder->status)
        fputs("The call failed, so this is only what ran before that.\n", out);
    return leave(recorder, status);
}
