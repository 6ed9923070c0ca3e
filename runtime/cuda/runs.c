// Chooses how many elements each thread has in a step, and how they lie. This is thread coarsening: several elements
// keep several loads in flight, and a run of neighbours moves in one vector access.
#include "runtime/cuda/schedule.h"

// The longest run that is one access in each array, or in each that the kernel streams.
static int64_t longest_run(const Kernel *kernel, bool streamed_only) {
    int64_t run = LONGEST_RUN;
    EACH (argument, kernel->arguments)
        if (streamed_only ? is_streamed(kernel, argument) : argument.rank > 0)
            run = smaller(run, WIDEST_ACCESS / type_size(argument.value->type));
    return run;
}

int64_t most_copies(const Scheduling *s) {
    Weight weight = s->kernel->weight;
    return s->tuning->step_nodes / larger(weight.nodes + s->tuning->library_nodes * weight.library, 1);
}

// A scan's loads are in flight for only a part of its time, so it takes all that the registers hold.
int64_t elements_per_thread(const Scheduling *s) {
    const Kernel *kernel = s->kernel;
    const GpuTuning *tuning = s->tuning;
    if (kernel->weight.kernels || kernel->weight.loops || has_local_arrays(kernel))
        return 1;
    int64_t elements = tuning->runs_in_flight * longest_run(kernel, true);
    if (is_segmented(kernel))
        elements = smaller(tuning->warp_step, tuning->segment_step_bytes / waiting_bytes(kernel));
    else if (is_chained(kernel))
        elements = smaller(tuning->scan_step / (kernel->weight.checks ? 2 : 1),
                           tuning->scan_step_bytes / waiting_bytes(kernel));
    return power_within(smaller(elements, most_copies(s)));
}

// ---- The outermost kernel ----

// The fewer the rows that threads take alone, the more loads each must have in flight.
static int64_t most_for_lone_thread(const Scheduling *s) {
    const GpuTuning *tuning = s->tuning;
    bool is_tiny = s->work.elements < tuning->plenty_of_threads && s->work.length < tuning->warp_row;
    if (!takes_rows(s->kernel) || is_tiny)
        return 1;
    return s->work.rows >= tuning->plenty_of_threads ? tuning->crowded_thread_step : tuning->longest_thread_step;
}

// What wide steps leave of a row takes one narrow step after another, and a short launch would end by waiting for
// those.
static bool has_ragged_end(const Scheduling *s, Team team) {
    return s->kernel->skeleton == SKELETON_MAP && s->work.length % (s->tuning->warp_step * team_threads(team));
}

static int64_t elements_per_step(const Scheduling *s, Team team) {
    int64_t threads = has_ragged_end(s, team) ? s->tuning->most_busy_threads : s->tuning->plenty_of_threads;
    int64_t most = larger(LONGEST_RUN, s->work.elements / threads);
    if (team != TEAM_BLOCK)
        most = smaller(most, team == TEAM_THREAD ? most_for_lone_thread(s) : s->tuning->warp_step);
    most = smaller(smaller(most, s->work.length / team_threads(team)), elements_per_thread(s));
    return most > 1 && take_switch(s->switches, SWITCH_GPU_WIDE_STEPS) ? power_within(most) : 1;
}

// Whether a thread's elements had best be neighbours. A filter's ballot needs one to a lane, and a stencil's reads
// coalesce best that way.
static bool takes_runs(const Scheduling *s, Team team) {
    const Kernel *kernel = s->kernel;
    bool is_contiguous = team != TEAM_THREAD || s->work.along || kernel->sinks.scans;
    bool is_stencil = s->work.gathers && !is_chained(kernel) && !kernel->sinks.ordered;
    return is_contiguous && !is_stencil && kernel->skeleton != SKELETON_COMPACT;
}

static int64_t choose_outer_runs(const Scheduling *s, Team team) {
    int64_t elements = elements_per_step(s, team);
    // Segments cost most between runs, so their runs are long.
    int64_t longest = is_segmented(s->kernel) ? LONGEST_RUN : longest_run(s->kernel, true);
    int64_t run = takes_runs(s, team) ? smaller(elements, longest) : 1;
    set_runs(s, elements / run, run);
    return elements * team_threads(team);
}

// ---- The kernels inside a cooperative one ----

// The runs in a step, of at most `most`, that leave fewest of `runs` over for narrow steps.
static int64_t even_share(int64_t runs, int64_t most) {
    return runs <= most ? runs : runs / divide_up(runs, most);
}

// Whether neighbouring elements of the nest read only their neighbours, so that a run can be one access.
static bool reads_along(const Kernel *root, const Kernel *nest) {
    const Region *body = nest->node->body;
    int reads = 0;
    EACH (access, root->accesses.list)
        if (access.node->op == OP_READ && access.node->parent == body)
            reads += values_last(access.index) == values_last(body->parameters);
    return reads == nest->weight.reads && !nest->sinks.compacts && !nest->sinks.permutes;
}

// The rows of a serial loop's statements are mostly ragged, and its code is long, so its steps are narrower.
static void choose_inner_runs(const Scheduling *s, const Kernel *nest, NestSchedule *chosen) {
    const Launch *launch = &s->launch->base;
    Team team = s->schedule->gpu.team;
    chosen->row_team = share_rows(launch, nest, team).part;
    if (chosen->row_team != team && !take_switch(s->switches, SWITCH_GPU_ROW_TEAMS))
        chosen->row_team = team;
    int64_t length = estimate_size(launch, values_last(kernel_sizes(nest->node)), 0);
    int64_t elements = chosen->row_team ? larger(length / team_threads(chosen->row_team), 1) : 1;
    if (elements > 1 && !take_switch(s->switches, SWITCH_GPU_WIDE_STEPS))
        elements = 1;
    bool is_contiguous = length % LONGEST_RUN == 0 && !s->work.inner.reads_across && launch->rank;
    int64_t longest = is_contiguous ? smaller(power_within(elements), longest_run(s->kernel, false)) : 1;
    int64_t most = launch->rank ? s->tuning->longest_thread_step : s->tuning->runs_in_flight;
    elements = longest * even_share(elements / longest, most / longest);
    bool has_loops = nest->weight.kernels || nest->weight.loops;
    int64_t copies = has_loops ? 1 : larger(s->tuning->inner_step_nodes / larger(nest->weight.nodes, 1), 1);
    int64_t run = copies >= longest && reads_along(s->kernel, nest) ? longest : 1;
    chosen->run = (uint8_t)run;
    chosen->runs = (uint8_t)even_share(elements / run, copies / run);
}

static bool is_shared_out(const Scheduling *s, const Kernel *nest) {
    return nest != s->kernel && enclosing_kernel(nest->node->parent) == s->kernel->node && !is_left_to_leader(nest);
}

int64_t choose_runs(const Scheduling *s) {
    if (!s->schedule->gpu.cooperates)
        return choose_outer_runs(s, s->schedule->gpu.team);
    EACH (nest, s->kernel->nests)
        if (is_shared_out(s, nest))
            choose_inner_runs(s, nest, &s->schedule->nests[nest_at]);
    set_runs(s, 1, 1); // the outermost kernel goes one element at a time
    return 1;
}
