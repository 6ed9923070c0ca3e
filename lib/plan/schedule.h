// A schedule holds every choice that is made for a kernel before it is compiled. The runtime makes it from the sizes
// and strides of a launch, and the emitter follows it. Each different schedule is compiled once, as a variant of the
// kernel.
//
// Schedules are compared, hashed and copied as bytes. So a schedule holds no pointer and no padding, and a field that
// does not apply is zero.
#ifndef PLICA_PLAN_SCHEDULE_H
#define PLICA_PLAN_SCHEDULE_H

#include "lib/plan/kernel.h"

#include <string.h>

// An enumeration that takes one byte.
#define BYTE_ENUM enum __attribute__((packed))

enum {
    NO_LANES = -1,         // as a lane axis: one element at a time, leaving the lanes to the kernels inside
    MOST_FIXED_STRIDE = 8, // beyond this, loading whole vectors and shuffling them gains nothing
    MOST_FIXED_SIZE = 8,   // of a loop that is written out
};

// ---- Permutes ----

// How a PERMUTE whose indices may collide is run.
typedef BYTE_ENUM Strategy{
    STRATEGY_SERIAL,  // plain updates, on one thread
    STRATEGY_PRIVATE, // the same code on every thread, each into a copy of its own, which are then merged
    STRATEGY_CHUNKED, // likewise, but with a copy for each fixed chunk of the tiles, and merged in order
    STRATEGY_OWNED,   // in addition, several threads go through each chunk, and each updates one range of places
    STRATEGY_QUEUED,  // every thread works out updates, and one makes them, in order
    STRATEGY_ATOMIC,  // read-modify-write or compare-and-swap, for one field
    STRATEGY_LOCKED,  // a table of spin locks, for tuples
} Strategy;

// Whether threads may update one place at once.
static inline bool shares_places(Strategy strategy) {
    return strategy == STRATEGY_ATOMIC || strategy == STRATEGY_LOCKED;
}

// Whether the updates go to the worker's `targets`.
static inline bool updates_copies(Strategy strategy) {
    return strategy == STRATEGY_PRIVATE || strategy == STRATEGY_CHUNKED || strategy == STRATEGY_OWNED;
}

// What else its code goes by. Prefetching inputs that are in the cache would take loads from the updates.
typedef BYTE_ENUM Updates{UPDATES_PLAIN, UPDATES_FROM_CACHE, UPDATES_TALLIED} Updates;

// ---- Float sums ----

// What is known of the rows along which a kernel sums floats. It spares work, and changes no bit.
typedef BYTE_ENUM RowFit{
    ROWS_CUT,   // perhaps into several tiles
    ROWS_WHOLE, // so a scan has no carry
    ROWS_SHORT, // and no longer than LONGEST_SHORT_ROW, so lanes along them need no compensation
} RowFit;

enum { LONGEST_SHORT_ROW = 192 };

// ---- On a GPU ----

// The threads that work together. A quarter of a warp is only ever lent, to maps and to folds that commute.
typedef BYTE_ENUM Team{TEAM_THREAD, TEAM_QUARTER, TEAM_WARP, TEAM_BLOCK} Team;

typedef BYTE_ENUM Alignment{
    ALIGNED_NOWHERE,
    ALIGNED_RUNS, // in each array that is_streamed()
    ALIGNED_ROWS, // and every array starts at a multiple of WIDEST_ACCESS, with open strides a multiple of LONGEST_RUN
} Alignment;

// How the folds inside a patch run.
typedef BYTE_ENUM Folding{
    FOLDING_SHORT, // none has more elements than LONGEST_SHORT_FOLD
    FOLDING_LONG,
    // The one fold is cut into `blocks` parts, each as long as the first of the frame's `extents`. PHASE_REDUCE has an
    // item for each part of each patch, and leaves the totals at the grid's `claims`, a word for each field.
    FOLDING_SPLIT,
} Folding;

// ---- The schedule ----

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"

// grid.h says what items and steps are.
typedef struct GpuSchedule {
    Team team;     // takes an item
    Team combiner; // combines a row's partials
    bool lends;    // the team takes one element at a time, and shares out the kernels inside
    // In a wide step each thread has `runs` runs of `run` neighbouring elements, and otherwise one element. If the team
    // is lent, those are the runs of the kernels inside.
    uint8_t runs, run;
    // Unless this is zero, an item is a patch, along the last axis and down another. This many of a warp's lanes lie
    // along the last axis, and each thread has `runs` rows and `run` columns.
    uint8_t patch;
    int8_t down; // a patch's other axis, or -1
    Folding folding;
    // Unless this is zero, this many of a warp's lanes fold each segment. PHASE_REDUCE then sets the i32 at the grid's
    // `claims` if a segment has more elements than the first of the frame's `extents`.
    uint8_t group;
    bool across;   // neighbouring items lie in neighbouring rows
    uint8_t stack; // unless zero, each local array is on its thread's stack, in this many times WIDEST_ACCESS bytes
    Alignment aligned;
    bool replaces; // a result takes the place of an input
} GpuSchedule;

// The choices for one loop nest: the kernel's own, or that of a kernel inside it.
typedef struct NestSchedule {
    int8_t lane_axis; // or NO_LANES
    uint8_t unused;
} NestSchedule;

// What the code takes for granted about one argument. It reads the rest from the frame.
typedef struct ArgumentSchedule {
    int16_t sizes[MAX_RANK];  // each a constant, or 0; a scalar that is a size has its value in the first
    int8_t strides[MAX_RANK]; // in elements
    uint8_t fixed_strides;    // bit k: strides[k] holds
    bool flat;                // its elements are evenly spaced in row-major order
    bool distant;             // lanes jump about in it, and it outgrows the nearer caches
    uint8_t table_entries;    // unless zero, it is packed and has at most this many elements, to be held in registers
} ArgumentSchedule;

typedef struct Schedule {
    int32_t nest_count, argument_count;
    bool polls;   // every loop polls the stop flag, as a future's must
    bool streams; // results are stored past the caches
    RowFit rows;
    bool long_segments, sparse_segments;
    Strategy strategy;
    Updates updates;
    GpuSchedule gpu;
    // In program order, so that the kernel's own comes first. An ArgumentSchedule follows for each of its arguments.
    NestSchedule nests[];
} Schedule;

#pragma GCC diagnostic pop

_Static_assert(sizeof(NestSchedule) % _Alignof(ArgumentSchedule) == 0, "the arguments follow the nests");

// The bytes that a schedule for the kernel takes.
size_t schedule_room(const Kernel *kernel);

// Makes a schedule with no lanes that fixes nothing, in schedule_room() bytes. Returns `room`.
Schedule *clear_schedule(void *room, const Kernel *kernel);

// For the argument at that position among the kernel's.
static inline ArgumentSchedule *argument_schedule(const Schedule *schedule, int position) {
    return (ArgumentSchedule *)(schedule->nests + schedule->nest_count) + position;
}

static inline size_t schedule_bytes(const Schedule *schedule) {
    return (size_t)((const char *)argument_schedule(schedule, schedule->argument_count) - (const char *)schedule);
}

// Both must be for one kernel.
static inline bool schedules_equal(const Schedule *one, const Schedule *other) {
    return !memcmp(one, other, schedule_bytes(one));
}

static inline bool has_fixed_stride(const ArgumentSchedule *argument, int axis) {
    return argument->fixed_strides >> axis & 1;
}

static inline void fix_stride(ArgumentSchedule *argument, int axis, int64_t stride) {
    argument->fixed_strides |= (uint8_t)(1 << axis);
    argument->strides[axis] = (int8_t)stride;
}

// Whether lanes along a segmented kernel's rows scan straight through its segments, under flags.
static inline bool flags_segments(const Kernel *kernel, const Schedule *schedule) {
    return !schedule->long_segments &&
           (kernel->skeleton == SKELETON_SEGMENTED_SCAN || kernel->sinks.ordered || schedule->sparse_segments);
}

#endif
