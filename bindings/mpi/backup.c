// A rank may write its results before it hears that another has failed. So a result that lies over an argument is
// copied first, and put back if the call fails. An argument that is that very array is read from the copy, which spares
// the call a copy of its own.
#include "bindings/mpi/job.h"

#include "bindings/mpi/overlap.h"

static plica_status copy_result(const plica_mpi_job *job, int at, const plica_array *from, plica_array *to) {
    return plica_call(plica_function_at(job->program, 1 + at), from, 1, to, 1);
}

static plica_array unallocated(const plica_array *like) {
    return (plica_array){.flags = PLICA_ALLOCATE | (like->flags & PLICA_ON_DEVICE)};
}

static plica_status back_up(plica_mpi_job *job, int at, plica_array *result, const plica_array *room) {
    Backup *backup = &job->backups[at];
    *backup = (Backup){.given = *result};
    // Memory that the library gave needs no copy, since the call can be given other memory instead.
    if (result->flags & PLICA_ALLOCATE) {
        *result = unallocated(result);
        backup->is_held = true;
        return PLICA_OK;
    }
    backup->copy = unallocated(result);
    plica_status status = copy_result(job, at, room, &backup->copy);
    backup->is_held = !status;
    return status;
}

static plica_array room_for(const plica_mpi_job *job, int at, const plica_array *result) {
    return room_of(result, job->signature->results[at].open);
}

static void read_from_copy(plica_mpi_job *job, const plica_array *room, const plica_array *copy) {
    for (int at = 0; at < job->signature->parameter_count; at++)
        if (is_same_view(&job->args[at], room))
            job->args[at] = *copy;
}

plica_status back_up_results(plica_mpi_job *job, plica_array *results) {
    // A lone rank has the promise of plica_call() already.
    for (int at = 0; job->ranks > 1 && at < job->signature->result_count; at++) {
        plica_array room = room_for(job, at, &results[at]);
        if (!may_overlap_any(&room, job->args, job->signature->parameter_count))
            continue;
        plica_status status = back_up(job, at, &results[at], &room);
        if (status)
            return status;
        if (job->backups[at].copy.data)
            read_from_copy(job, &room, &job->backups[at].copy);
    }
    return PLICA_OK;
}

// The copy back needs no memory. It fails only for a result that the call has refused too, and so has not written.
static void end_copy(plica_mpi_job *job, int at, plica_array *result, plica_status own, plica_status agreed) {
    Backup *backup = &job->backups[at];
    plica_array room = room_for(job, at, &backup->given);
    if (agreed)
        copy_result(job, at, &backup->copy, &room);
    // The struct may be an argument's too. But a rank that had too little capacity keeps the shape that it needs.
    if (agreed && !own)
        *result = backup->given;
    plica_array_release(&backup->copy);
}

static void end_replacement(Backup *backup, plica_array *result, plica_status agreed) {
    plica_array_release(agreed ? result : &backup->given);
    if (agreed)
        *result = backup->given;
}

void end_backups(plica_mpi_job *job, plica_array *results, plica_status own, plica_status agreed) {
    for (int at = 0; at < job->signature->result_count; at++) {
        Backup *backup = &job->backups[at];
        if (!backup->is_held)
            continue;
        if (backup->given.flags & PLICA_ALLOCATE)
            end_replacement(backup, &results[at], agreed);
        else
            end_copy(job, at, &results[at], own, agreed);
        backup->is_held = false;
    }
}
