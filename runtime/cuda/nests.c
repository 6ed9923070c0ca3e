// Serial loops of array statements, which compile_loops.c has made in two forms. Walked, each statement is a launch on
// the whole card. Compiled, the loop is one kernel, in which a single team shares out each statement, with barriers
// between them. The form and the team are those that an estimate of the time favours.
//
// The estimate goes by sizes alone, since the forms group a sum differently. Its unit is one dependent instruction.
#include "runtime/cuda/schedule.h"

#include "lib/analysis/lifetime.h"
#include "runtime/call/variants.h"

#include <math.h>

// Of a loop whose count depends on data.
enum { GUESSED_TRIPS = 16 };

// ---- The rows of one statement ----

static double rounds_in_parts(const Kernel *inner, int64_t rows, int64_t length, Team team, Team part) {
    int threads = team_threads(part), shuffles = takes_rows(inner) ? __builtin_ctz(threads) : 0;
    return (double)divide_up(rows, team_threads(team) / threads) * (double)(divide_up(length, threads) + shuffles);
}

// Quarters of a warp cannot keep the order of a fold, and lone threads would read long rows a line of memory each.
static Team least_part(const Launch *launch, const Kernel *inner, Team team, int64_t length) {
    bool needs_whole_team = is_chained(inner) || (folds_whole(inner) && inner->sinks.ordered);
    bool has_rows = kernel_sizes(inner->node).count > 1;
    if (!has_rows || needs_whole_team || !is_enabled(switches_of(launch->call), SWITCH_GPU_ROW_TEAMS))
        return team;
    if (inner->sinks.ordered)
        return TEAM_WARP;
    return length < team_threads(TEAM_QUARTER) ? TEAM_THREAD : TEAM_QUARTER;
}

// A larger part reads more of each line of memory, so a smaller one has to save a good share of the rounds.
RowSharing share_rows(const Launch *launch, const Kernel *inner, Team team) {
    Values sizes = kernel_sizes(inner->node);
    if (is_left_to_leader(inner))
        return (RowSharing){team, (double)estimate_volume(launch, sizes)};
    int64_t rows = estimate_volume(launch, values_slice(sizes, 0, sizes.count - 1));
    int64_t length = estimate_size(launch, values_last(sizes), 0);
    RowSharing best = {team, rounds_in_parts(inner, rows, length, team, team)};
    for (int part = (int)team - 1; part >= (int)least_part(launch, inner, team, length); part--) {
        double rounds = rounds_in_parts(inner, rows, length, team, (Team)part);
        if (rounds < 0.75 * best.rounds)
            best = (RowSharing){(Team)part, rounds};
    }
    return best;
}

// ---- The time that one team takes ----

static const GpuTuning *tuning_of(const Launch *launch) {
    return launch->call->engine->gpu_tuning;
}

static double team_time(const Launch *launch, const Region *region, Team team);

static double trips_of(const Launch *launch, const Node *loop) {
    return (double)(loop->op == OP_FOR ? estimate_size(launch, operand(loop, 0), GUESSED_TRIPS) : GUESSED_TRIPS);
}

static double statement_time(const Launch *launch, const Kernel *inner, Team team) {
    enum { BARRIERS_IN_A_FOLD = 4 }; // with its shuffles
    int barriers = (team == TEAM_BLOCK ? 2 : team == TEAM_WARP) * (folds_whole(inner) ? BARRIERS_IN_A_FOLD : 1);
    return share_rows(launch, inner, team).rounds * team_time(launch, inner->node->body, TEAM_THREAD) +
           (double)(barriers * tuning_of(launch)->barrier_time);
}

static double sort_time(const Launch *launch, const Node *sort, Team team) {
    double keys = (double)estimate_volume(launch, operand(sort, 0)->shape), depth = log2(keys + 1);
    return ceil(keys / team_threads(team)) * depth * depth * (double)tuning_of(launch)->access_time;
}

static double node_time(const Launch *launch, const Node *node, Team team) {
    switch (node->op) {
    case OP_KERNEL: return statement_time(launch, inner_kernel(launch->kernel, node), team);
    case OP_FOR:
    case OP_WHILE: return trips_of(launch, node) * team_time(launch, node->body, team);
    case OP_IF: return fmax(team_time(launch, node->body, team), team_time(launch, node->otherwise, team));
    case OP_SORT:
    case OP_ARGSORT: return sort_time(launch, node, team);
    case OP_READ: return (double)tuning_of(launch)->access_time;
    default: break;
    }
    return is_scalar_op(node->op) ? operators[node->op].cost : 1;
}

static double team_time(const Launch *launch, const Region *region, Team team) {
    double time = 1;
    EACH (node, region->nodes)
        time += node_time(launch, node, team);
    return time;
}

Team nest_team(const Launch *launch) {
    const Region *body = launch->kernel->node->body;
    bool may_cooperate = is_enabled(switches_of(launch->call), SWITCH_GPU_COOPERATE);
    if (!may_cooperate || !launch->kernel->weight.sweeps || !can_cooperate(launch->kernel))
        return TEAM_THREAD;
    double thread = team_time(launch, body, TEAM_THREAD), warp = team_time(launch, body, TEAM_WARP);
    if (team_time(launch, body, TEAM_BLOCK) < fmin(thread, warp))
        return TEAM_BLOCK;
    return warp < thread ? TEAM_WARP : TEAM_THREAD;
}

// ---- The time that the walk takes ----

static double walked_time(const Launch *launch, const Region *region, Team team);

static double launch_time(const Launch *launch, const Kernel *inner) {
    const GpuTuning *tuning = tuning_of(launch);
    EACH (node, inner->node->body->nodes)
        if (node->traits.is_copy) // only compiled code needs it
            return 0;
    double rounds = (double)estimate_volume(launch, kernel_sizes(inner->node)) / (double)tuning->plenty_of_threads;
    double least_rounds = inner->nested ? 1.0 / WARP_THREADS : 1; // a warp would share out the kernels inside
    return (double)tuning->launch_time + fmax(rounds, least_rounds) * team_time(launch, inner->node->body, TEAM_THREAD);
}

// An inner loop makes the same choice again when it is reached. One of scalars is always compiled.
static double loop_time(const Launch *launch, const Node *loop, Team team) {
    double wait = (double)tuning_of(launch)->wait_time;
    if (!weigh_node(loop).sweeps)
        return wait + node_time(launch, loop, TEAM_THREAD);
    double walked = trips_of(launch, loop) * walked_time(launch, loop->body, team);
    bool is_in_question = !launch->rank && loop->parent == launch->kernel->node->body;
    return is_in_question ? walked : fmin(walked, wait + node_time(launch, loop, team));
}

static bool takes_a_launch(const Launch *launch, const Node *node) {
    if (node->op == OP_READ)
        return is_within(operand(node, 0), launch->kernel->node->body);
    return node->op == OP_LITERAL || node->op == OP_SORT || node->op == OP_ARGSORT;
}

static double walked_time(const Launch *launch, const Region *region, Team team) {
    double time = 0;
    EACH (node, region->nodes) {
        if (node->op == OP_KERNEL)
            time += launch_time(launch, inner_kernel(launch->kernel, node));
        else if (is_loop(node))
            time += loop_time(launch, node, team);
        else if (node->op == OP_IF)
            time += fmax(walked_time(launch, node->body, team), walked_time(launch, node->otherwise, team));
        else if (takes_a_launch(launch, node))
            time += (double)tuning_of(launch)->launch_time;
    }
    return time;
}

// ---- The choice ----

// A kernel with local arrays may have to run again, and so works on copies of the arrays that it updates. A copy also
// doubles the memory of a loop that would otherwise run in place, so it must save many times what it takes.
static double copying_time(const Launch *launch) {
    double time = 0;
    EACH (argument, launch->kernel->arguments) {
        if (argument.role != ROLE_OUTPUT || !argument.value->node->traits.in_place)
            continue;
        double elements = (double)array_elements(array_of(launch->call, in_place_source(argument.value->node)));
        double copying = elements / (double)tuning_of(launch)->copying_rate;
        time += (double)tuning_of(launch)->launch_time + copying * (double)tuning_of(launch)->copy_repayments;
    }
    return has_local_arrays(launch->kernel) ? time : 0;
}

// Independent trips fill the card by themselves if there are enough, and a few each have a team. A built program is
// sure to have only the code for a thread.
static bool has_large_steps(const Launch *launch) {
    const Region *body = launch->kernel->node->body;
    double trips = (double)estimate_volume(launch, kernel_sizes(launch->kernel->node));
    if (trips >= (double)tuning_of(launch)->least_parallel_trips)
        return false;
    Team team = is_built(launch) ? TEAM_THREAD : nest_team(launch);
    double start = (double)tuning_of(launch)->wait_time + copying_time(launch);
    return trips * walked_time(launch, body, team) <= start + team_time(launch, body, team);
}

bool is_better_walked(const Call *call, const Node *branch) {
    EACH (node, branch->otherwise->nodes)
        if (node->op == OP_KERNEL)
            return has_large_steps(launch_of(call, node));
    return false;
}
