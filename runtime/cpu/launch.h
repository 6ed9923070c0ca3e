// One kernel's launches on the CPU.
#ifndef PLICA_CPU_LAUNCH_H
#define PLICA_CPU_LAUNCH_H

#include "lib/analysis/work.h"
#include "runtime/cpu/backend.h"
#include "runtime/cpu/tuning.h"

#include <ffi.h>

// The fewest heavy elements that a tile has along its lane axis. So many of 64 bits fill the widest register.
enum { LEAST_HEAVY_EXTENT = 8 };

// What estimate.c finds. Costs are in simple instructions.
typedef struct Estimate {
    double cost;    // of the whole index space
    int cross_axis; // along which some array that the lanes stride through is contiguous, or -1
    uint64_t jumps; // the arguments that lanes jump about in, as bits, modulo 64
    bool small;     // too little work to compile a special variant for
    bool general;   // its inputs are gathered, whatever their strides; it also counts as small
    bool packs;     // the strided inputs had best be copied first
    bool spreads;
} Estimate;

// What thread_trial.c has learnt. It changes with every launch, so it has cache lines of its own.
typedef struct ThreadTrial {
    bool alone;               // the launch now runs on one thread
    bool second;              // this is the second trial of two
    int64_t best[2];          // nanoseconds, by `alone`
    int64_t started;          // the time at which this launch began, or 0 if it is not timed
    int64_t spent;            // nanoseconds, in this trial
    int64_t settled_launches; // that are left until the next trial
} ThreadTrial;

// How a chain uses the caches.
typedef struct Caching {
    int64_t tiles;      // as in Chain
    bool fetches_ahead; // its last phase prefetches the tile that the thread will reduce next
} Caching;

// How a permute's strategy divides its work.
typedef struct Division {
    int64_t chunks;        // runs of tiles, each but the first with a copy of the target. The sizes alone decide them
    int64_t owners;        // threads that go through each chunk
    int64_t wave;          // the chunks, or the tiles with queues, that are under way at once
    int64_t part_bytes;    // of one such copy or queue
    int64_t scratch_bytes; // that the launch needs of the call's spare memory
} Division;

// What sizes and strides decide, besides the schedule.
typedef struct Layout {
    uint64_t packed_hash; // of the last layout whose inputs were packed, or 0
    bool settled;         // the launch's entry serves every plain call that has this layout
    uint8_t *moves; // by argument: the axes that lanes move along, as bits; for a size, whether lanes all loop over it
    bool long_segments;   // on average
    bool sparse_segments; // there are more segments than elements
    Estimate estimate;
    int64_t tiles;
    int64_t tile_cost; // in nanoseconds
    Strategy strategy;
    Division division;
    int64_t backward_run; // as in Job
    Caching caching;
    bool large; // what it stores would not fit the cache
} Layout;

// What steers the making of a schedule. Zero leaves it free, as it is unless the program is built.
typedef struct Guidance {
    const Schedule *guide;    // whose choices are made wherever they are right for the launch; may be NULL
    bool is_plain;            // a permute takes only the strategies that share the serial one's code
    const Strategy *strategy; // for a permute that can be run so, in place of the engine's; may be NULL
} Guidance;

typedef struct RecentSchedules RecentSchedules;

typedef struct CpuLaunch {
    Launch launch;
    Guidance guidance; // of its present schedule
    Layout layout;
    RecentSchedules *recent;     // NULL unless they are worth keeping
    ffi_cif signature;           // of every phase
    struct Activity *activities; // by worker, if the engine is traced
    Wires result_wires;          // for partials that are results
    LIST(const Value *) narrow_outputs;
    ThreadTrial *trial;
    Chain chain;
    Array *held;             // by argument, while it is deferred
    int failure;             // a kernel's status; written by the thread that sets frame->stop
    Scalar shown[MAX_SHOWN]; // likewise; a copy, since its worker may go on to fail in another deferred launch
    void **copies;           // by worker and field: the targets of a private permute
    void ***sharers;         // by worker from the second: its `copies` if it took part, and otherwise NULL
} CpuLaunch;

static inline CpuLaunch *cpu_launch(const Launch *launch) {
    return (CpuLaunch *)launch;
}

static inline Layout *layout_of(const Launch *launch) {
    return &cpu_launch(launch)->layout;
}

static inline const Tuning *tuning_of(const Launch *launch) {
    return launch->call->engine->tuning;
}

static inline const Schedule *guide_of(const Launch *launch) {
    return cpu_launch(launch)->guidance.guide;
}

// The guide's choices for the launch's kernel, or for one inside it. NULL if there is no guide.
static inline const NestSchedule *guide_for_nest(const Launch *launch, const Kernel *nest) {
    return guide_of(launch) ? &guide_of(launch)->nests[nest->number - launch->kernel->number] : NULL;
}

static inline int lane_axis(const Launch *launch) {
    return launch->schedule->nests[0].lane_axis;
}

static inline bool runs_contracted(const Launch *launch) {
    return launch->schedule->nests[0].contraction.rows;
}

static inline bool splits_depth(const Launch *launch) {
    return launch->schedule->nests[0].contraction.splits;
}

// Relaxed: if any thread saw it set and left work undone, the end of the job shows it to the caller too.
static inline bool is_stopped(const Launch *launch) {
    return atomic_load_explicit(&launch->frame->stop, memory_order_relaxed);
}

// ---- partials.c ----

void wire_results(Launch *launch);

// `*rest` receives the call's spare memory for a permute's scratch or a chain's progress, if the launch has any.
plica_status bind_partials(Launch *launch, char **rest);

// Extends the scalars that the kernel wrote, and cuts each COMPACT to its count. Returns false if one did not fit.
bool collect_outputs(const Launch *launch);

// ---- recall.c ----

RecentSchedules *new_recent_schedules(Arena *arena, const Launch *launch);

// Restores the schedule and the estimate that the launch lately had for its present layout, or returns false.
bool recall_schedule(const Launch *launch);
void keep_schedule(const Launch *launch);

// ---- schedule.c and its parts ----

// Decides, from the sizes and strides alone, which variant of the kernel runs on which tiles.
void schedule_launch(Launch *launch);
void make_schedule(Launch *launch, Guidance guidance);

// The one choice that depends on addresses too. It changes no result.
void choose_streaming(const Launch *launch, bool may_stream);

// Chooses the schedule's lane axes, and fills in `moves` and `estimate`.
void estimate_launch(Launch *launch);

// Fills in the frame's extents, counts and blocks, the strides of its partials, and the layout's tiles.
void cut_into_tiles(Launch *launch);

// Fills in each ArgumentSchedule.
void specialise_arguments(const Launch *launch);

// ---- variants.c ----

// Makes a schedule that the built program has code for.
void schedule_built_launch(Launch *launch);

// Replaces the schedule with the nearest variant that can stand in for it, or returns false.
bool take_stand_in(const Launch *launch);

void wish_on_cpu(Launch *launch, Wishes *wishes);

// ---- launch.c ----

void add_cpu_launch(Call *call, const Kernel *kernel);
plica_status launch_on_cpu(Launch *launch);
void schedule_cpu_ahead(Launch *launch);

// Finds the memory for a launch's results, and lays it out.
plica_status begin_launch(Launch *launch, bool roomy);

plica_status find_cpu_code(Launch *launch, bool may_stream);

// A whole launch, with the layout and the results' places that it had last time.
plica_status launch_again(Launch *launch);

// ---- phases.c ----

// Stops the launch. The first thread to do so has its kernel's status reported.
void note_failure(Launch *launch, int status, int worker);

// Calls a phase's code on the tiles [first, end), and leaves that out of the launch's trace.
void call_code(Launch *launch, Frame *frame, Phase phase, int worker, int64_t first, int64_t end);

// The same, traced.
void call_phase(Launch *launch, Frame *frame, Phase phase, int worker, int64_t first, int64_t end);
TileWork run_main, run_reduce, run_combine;

// Runs every phase on every tile. `spare` is what bind_partials() gave.
void run_phases(Launch *launch, void *spare);

// Reports how the phases ended.
plica_status end_launch(Launch *launch);

// ---- chains.c ----

Caching plan_caching(const Launch *launch);
void run_chain(Launch *launch, int64_t tile_cost, void *progress);

// ---- thread_trial.c ----

// Comes before the jobs of a launch, and returns the cost of a tile to tell the scheduler.
int64_t begin_thread_trial(Launch *launch);

// Comes after those jobs.
void end_thread_trial(Launch *launch);

// ---- nests.c ----

// For estimates of the kernel's next launch.
Surroundings surroundings_of(const Call *call, const Kernel *kernel);

// For a compiled nest.
void schedule_shared_steps(const Launch *launch);

// ---- defer.c ----

bool should_defer(const Launch *launch);
void defer(Launch *launch);

// ---- strategy.c, permute.c, ordered_permute.c ----

static inline const Array *first_target(const Launch *launch) {
    return array_of(launch->call, launch->kernel->permute->results.items[0]);
}

void choose_strategy(Launch *launch);

// The bytes that a copy of one field of the target takes in scratch.
int64_t target_copy_bytes(const Launch *launch, const Value *field);

// Gives each result the elements of its target, unless it has taken that over. run_permute() does so by itself.
void copy_targets(const Launch *launch);

// Whether the thread that updates the results can copy the targets while the others clear their copies.
bool copies_meanwhile(const Launch *launch);

// Gives the places [first, end) of a copy of the target the operator's identity.
void clear_copy(const Launch *launch, void *const *fields, int64_t first, int64_t end);

// The job that merges these copies into the results.
Job merge_job(Launch *launch, void ***copies, int64_t count);

void run_serially(Launch *launch, int worker);
void run_permute(Launch *launch, Job job, void *spare);
void run_in_chunks(Launch *launch, Job job, void *scratch);
void run_through_queues(Launch *launch, Job job, void *scratch);

#endif
