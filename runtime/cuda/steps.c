// How many elements each thread has in a step, and how they lie.
#include "runtime/cuda/placing.h"

enum { MOST_RUNS = 16, MOST_INNER_RUNS = 32, MOST_NODES = 1024 }; // the nodes in all the copies of the body

static int64_t longest_run(const Kernel *kernel, bool streamed_only) {
    int64_t run = LONGEST_RUN;
    EACH (argument, kernel->arguments)
        if (streamed_only ? is_streamed(kernel, argument) : argument.rank > 0)
            run = smaller(run, WIDEST_ACCESS / type_size(argument.value->type));
    return run;
}

int64_t most_copies(Weight weight) {
    return MOST_NODES / larger(weight.nodes + 10 * weight.library, 1);
}

// As many as keep the memory busy, in code that compiles quickly. A scan's loads are in flight for only a part of its
// time, so it takes all that the registers hold.
int64_t elements_per_thread(const Kernel *kernel) {
    int64_t elements = is_segmented(kernel) ? smaller(MOST_RUNS, 128 / waiting_bytes(kernel))
                       : is_chained(kernel) ? smaller(kernel->weight.checks ? 32 : 64, 512 / waiting_bytes(kernel))
                                            : 4 * longest_run(kernel, true);
    if (kernel->weight.kernels || kernel->weight.loops || has_local_arrays(kernel))
        return 1;
    return power_within(smaller(elements, most_copies(kernel->weight)));
}

// The fewer the rows that threads take alone, the more loads each must have in flight.
static int64_t elements_per_step(const Launch *launch, const Space *space, Team team) {
    int64_t most = larger(4, space->elements / PLENTY);
    if (!team)
        most = !takes_rows(launch->kernel) ? 1
               : space->rows >= PLENTY     ? smaller(most, 8)
                                           : smaller(most, MOST_INNER_RUNS);
    else if (team == TEAM_WARP)
        most = smaller(most, MOST_RUNS);
    if (!team && space->elements < PLENTY && space->length < WARP_THREADS)
        return 1;
    return power_within(
        smaller(smaller(most, space->length / team_threads(team)), elements_per_thread(launch->kernel)));
}

// A stencil's neighbours are best read one to a lane, and a filter votes so.
// Segments cost most between runs, so theirs are long.
int64_t choose_runs(const Launch *launch, const Space *space, Team team) {
    const Kernel *kernel = launch->kernel;
    int64_t elements = elements_per_step(launch, space, team);
    bool side_by_side = (team || space->along || kernel->sinks.scans) && kernel->skeleton != SKELETON_COMPACT &&
                        (!space->gathers || is_chained(kernel) || kernel->sinks.ordered);
    int64_t run = side_by_side ? smaller(elements, is_segmented(kernel) ? LONGEST_RUN : longest_run(kernel, true)) : 1;
    launch->schedule->gpu.run = (uint8_t)run;
    launch->schedule->gpu.runs = (uint8_t)(elements / run);
    return elements * team_threads(team);
}

// The outer kernel then goes one element at a time.
int64_t choose_inner_runs(const Launch *launch, const Space *space, Team team) {
    int64_t elements = larger(space->inner / team_threads(team), 1);
    bool side_by_side = space->inner % LONGEST_RUN == 0 && !space->inner_by_outer;
    int64_t run = side_by_side ? smaller(power_within(elements), longest_run(launch->kernel, false)) : 1;
    launch->schedule->gpu.run = (uint8_t)run;
    launch->schedule->gpu.runs = (uint8_t)even_share(elements / run, MOST_INNER_RUNS / run);
    return 1;
}
