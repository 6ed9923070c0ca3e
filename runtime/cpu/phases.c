// Runs the phases of a launch that has its code and its memory, and reports how they ended.
#include "runtime/cpu/launch.h"

#include "runtime/call/trace.h"
#include "runtime/cpu/search.h"

#include <string.h>

// Relaxed: the end of the job publishes what the first thread to fail writes here.
void note_failure(Launch *launch, int status, int worker) {
    if (atomic_exchange_explicit(&launch->frame->stop, 1, memory_order_relaxed))
        return;
    cpu_launch(launch)->failure = status;
    memcpy(cpu_launch(launch)->shown, launch->frame->workers[worker].shown, sizeof cpu_launch(launch)->shown);
}

void call_code(Launch *launch, Frame *frame, Phase phase, int worker, int64_t first, int64_t end) {
    Worker *own = &launch->frame->workers[worker];
    own->frame = frame;
    own->first_tile = first;
    own->end_tile = end;
    ffi_sarg status;
    if (launch->entry->frame_bytes)
        status = call_large_phase(launch->entry, phase, own);
    else
        ffi_call(&cpu_launch(launch)->signature, launch->entry->code.phases[phase], &status, (void *[]){&own});
    if (status != KERNEL_OK)
        note_failure(launch, (int)status, worker);
}

void call_phase(Launch *launch, Frame *frame, Phase phase, int worker, int64_t first, int64_t end) {
    trace_resume(cpu_launch(launch)->activities, worker);
    call_code(launch, frame, phase, worker, first, end);
    trace_pause(cpu_launch(launch)->activities, worker);
}

void run_main(void *launch, int worker, int64_t first, int64_t end) {
    call_phase(launch, ((Launch *)launch)->frame, PHASE_MAIN, worker, first, end);
}

void run_reduce(void *launch, int worker, int64_t first, int64_t end) {
    call_phase(launch, ((Launch *)launch)->frame, PHASE_REDUCE, worker, first, end);
}

void run_combine(void *launch, int worker, int64_t first, int64_t end) {
    call_phase(launch, ((Launch *)launch)->frame, PHASE_COMBINE, worker, first, end);
}

// ---- Jobs ----

// Runs tiles that need no carries, and then joins the partials of each row, if it has several.
static void run_and_combine(Launch *launch, Job job) {
    int64_t blocks = launch->frame->blocks, groups = layout_of(launch)->tiles / blocks;
    Job combine = {run_combine, launch, groups, 1 + launch->rows / groups * blocks / 4, job.stop};
    // A single total is wanted on this thread, and so is best made here.
    job.after = blocks > 1 && groups > 1 ? &combine : NULL;
    job.backward_run = layout_of(launch)->backward_run;
    scheduler_run(launch->call->engine->scheduler, &job);
    if (groups == 1)
        run_combine(launch, 0, 0, 1);
}

// A contraction whose depth is split does nearly all its work here.
static void run_parts(Launch *launch, void *spare) {
    Frame *frame = launch->frame;
    frame->part_totals = spare;
    Job job = {run_reduce, launch, layout_of(launch)->tiles * frame->parts,
               1 + layout_of(launch)->tile_cost / frame->parts, &frame->stop};
    scheduler_run(launch->call->engine->scheduler, &job);
}

static void run_jobs(Launch *launch, void *spare) {
    Coupling coupling = skeleton_of(launch->kernel)->coupling;
    bool cuts_rows = launch->frame->blocks > 1;
    Job job = {run_main, launch, layout_of(launch)->tiles, begin_thread_trial(launch), &launch->frame->stop};
    if (launch->kernel->permute) {
        run_permute(launch, job, spare);
    } else if (coupling == TILES_MENDED) {
        job.after = cuts_rows ? &(Job){run_combine, launch, layout_of(launch)->tiles, 100, job.stop} : NULL;
        scheduler_run(launch->call->engine->scheduler, &job);
    } else if (coupling == TILES_CHAINED && (cuts_rows || launch->kernel->serial)) {
        run_chain(launch, job.tile_cost, spare);
    } else if (may_search(launch)) {
        run_search(launch, job.tile_cost);
    } else {
        run_and_combine(launch, job);
    }
    end_thread_trial(launch);
}

void run_phases(Launch *launch, void *spare) {
    if (splits_depth(launch))
        run_parts(launch, spare);
    if (layout_of(launch)->tiles == 1 && !launch->kernel->permute)
        run_main(launch, 0, 0, 1);
    else
        run_jobs(launch, spare);
}

// ---- The outcome ----

static plica_status report_failure(Launch *launch) {
    int failure = cpu_launch(launch)->failure;
    if (failure == KERNEL_OK)
        return report_cancellation(launch->call);
    cpu_launch(launch)->failure = KERNEL_OK;
    atomic_store_explicit(&launch->frame->stop, 0, memory_order_relaxed);
    if (failure == KERNEL_STEP_FAILED)
        return cpu_call(launch->call)->step_status;
    return report_kernel_status(launch->call, launch->kernel, failure, cpu_launch(launch)->shown);
}

plica_status end_launch(Launch *launch) {
    if (cpu_launch(launch)->activities)
        trace_kernel(launch->call, launch->kernel, cpu_launch(launch)->activities);
    return is_stopped(launch) ? report_failure(launch) : PLICA_OK;
}
