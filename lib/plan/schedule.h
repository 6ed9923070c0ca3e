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
    NO_LANES = -1,           // as a lane axis: one element at a time, leaving the lanes to the kernels inside
    MOST_FIXED_STRIDE = 8,   // beyond this, loading whole vectors and shuffling them gains nothing
    MOST_FIXED_SIZE = 8,     // of a loop that is written out
    MOST_LANES = 64,         // in a vector; a tile's extent along the lane axis is most often a multiple of this
    MOST_TURNS = 4,          // the copies of a body in its unmasked loop
    MOST_TABLE_ENTRIES = 32, // that are held in registers
    MOST_TABLE_BYTES = 256,  // likewise, for entries of one byte
    MOST_LATE_FIELDS = 3,    // of a filter that stores late
};

// What a schedule starts with, on any back end.
enum { USUAL_UNGUARDED_COST = 40, USUAL_UNROLLED_NODES = 160 };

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

// A permute with more operands than this has no queue.
enum { MOST_QUEUED_OPERANDS = 32 };

// ---- Folds and filters ----

// How lanes along a row run a fold whose operator only picks one of its operands.
typedef BYTE_ENUM SelectionMethod{
    SELECT_IN_ORDER,  // as they would any operator that does not commute
    SELECT_BY_LANE,   // each lane keeps a winner of its own
    SELECT_ON_CHANGE, // one register of winners is only compared with, until some lane wins
    SELECT_BY_VECTOR, // the loop finds the winner's vector, and then goes over that one again in order
} SelectionMethod;

// How lanes along a row run the segments of the outermost kernel.
typedef BYTE_ENUM SegmentMethod{
    SEGMENTS_ONE_BY_ONE, // each is a row of its own
    SEGMENTS_CROSSED,    // full vectors run across the ends of long segments, and only the fold takes them apart
    SEGMENTS_STAGED,     // the body's values wait in the first cache, and each short segment then folds its own
    SEGMENTS_FLAGGED,    // a scan runs through all the segments, and starts afresh at a flag
} SegmentMethod;

// ---- Float sums ----

// What is known of the rows along which a kernel sums floats. It spares work, and changes no bit.
typedef BYTE_ENUM RowFit{
    ROWS_CUT,   // perhaps into several tiles
    ROWS_WHOLE, // so a scan has no carry
    ROWS_SHORT, // and no longer than LONGEST_SHORT_ROW, so lanes along them need no compensation
} RowFit;

enum { LONGEST_SHORT_ROW = 192 };

// ---- On a GPU ----

// The threads that work together. A quarter of a warp only ever cooperates, on maps and on folds that commute.
typedef BYTE_ENUM Team{TEAM_THREAD, TEAM_QUARTER, TEAM_WARP, TEAM_BLOCK} Team;

typedef BYTE_ENUM Alignment{
    ALIGNED_NOWHERE,
    ALIGNED_RUNS, // in each array that is_streamed()
    ALIGNED_ROWS, // and every array starts at a multiple of WIDEST_ACCESS, with open strides a multiple of LONGEST_RUN
} Alignment;

// How the folds inside a register tile run.
typedef BYTE_ENUM Folding{
    FOLDING_SHORT, // none has more elements than LONGEST_SHORT_FOLD
    FOLDING_LONG,
    // The one fold is cut into `blocks` parts, each as long as the first of the frame's `extents`. PHASE_REDUCE has an
    // item for each part of each tile, and leaves the totals at the grid's `partials`, a word for each of several
    // fields.
    FOLDING_SPLIT,
    FOLDING_LIBRARY, // the same, but the runtime has cuBLAS make the partials
} Folding;

// ---- The schedule ----

#pragma pack(push, 1)

// grid.h says what items and steps are.
typedef struct GpuSchedule {
    Team team;                  // takes an item
    Team combiner;              // combines a row's partials
    uint8_t partials_in_flight; // that each thread of the combiner loads before it combines them
    bool cooperates;            // the team takes one element at a time, and shares out the kernels inside
    // Unless this is zero, an item is a warp's register tiles, along the last axis and down another. This many lanes
    // lie along the last axis, and each thread has the nest's `runs` rows and `run` columns.
    uint8_t tile_lanes;
    int8_t down;        // a register tile's other axis, or -1
    int16_t loop_nodes; // the most that the written-out trips of a register tile's fold, or of a loop, may have
    Folding folding;
    // Unless this is zero, this many of a warp's lanes fold each segment. If one has more elements than the first
    // of the frame's `extents`, its warp only sets the grid's `has_long_segment`. PHASE_REDUCE does nothing else.
    uint8_t group;
    bool in_windows;        // PHASE_MAIN of a permute is launched for each window of the target; see grid.h
    uint8_t trips_together; // the most of a serial loop that are written out at a time; a power of two, or zero
    uint8_t copies;         // of a permute's target in each block, if they need locks; a power of two
    bool across;            // neighbouring items lie in neighbouring rows
    uint8_t stack; // unless zero, each local array is on its thread's stack, in this many times WIDEST_ACCESS bytes
    Alignment aligned;
    bool replaces;             // a result takes the place of an input
    uint8_t register_limit;    // for each thread, unless this is zero
    int32_t prefetch_distance; // in elements, for a scan that looks back; or zero
} GpuSchedule;

// How a contraction's reductions run ahead of its sweep. jit/cpu/contraction/contraction.c shows the loops.
typedef struct ContractionSchedule {
    uint8_t rows;                 // in a register tile; zero if the reductions stay in the sweep
    uint8_t vectors;              // in each of those rows
    uint8_t lanes;                // in each of those vectors
    bool along_depth[HAND_COUNT]; // that factor is packed by lanes along the depth, not along its rows or columns
    bool left_in_place;           // the left factor is not packed: its reads are contiguous along the depth as they are
    int16_t block_depth;          // the terms that are packed at a time
    int16_t block_columns;        // likewise; a multiple of the register tile's
    int16_t run_depth;            // the terms that a fold takes before it adds its registers to its totals
    bool compensates;             // the totals of float sums are kept in two parts
    bool splits;                  // the depth is cut into the frame's `parts`
} ContractionSchedule;

static inline int tile_columns(const ContractionSchedule *schedule) {
    return schedule->vectors * schedule->lanes;
}

// The choices for one loop nest: the kernel's own, or that of a kernel inside it.
typedef struct NestSchedule {
    int16_t lane_axis; // or NO_LANES
    // The lane axis is the innermost loop, so a fold or a scan combines between lanes. Otherwise the lanes go across
    // the rows, and each runs along a row of its own.
    bool along;
    bool whole_rows;  // lanes go across rows of a short, constant length, which no tile cuts
    uint8_t squares;  // how many arrays, of those whose rows lanes go across, may be transposed in registers
    uint8_t narrow;   // the lanes in the masked copy of the body
    uint8_t wide;     // the lanes in the unmasked copy
    uint8_t turns;    // how many times the unmasked copy is written out
    bool only_masked; // the body is too long to compile twice, and has no unmasked copy
    uint8_t extent;   // unless zero, the constant size of an inner nest's lane axis, whose vectors are written out
    SelectionMethod selection;
    // Unless this is zero, up to this many elements wait in a buffer: those that a filter has kept, the updates of a
    // permute, or the values of SEGMENTS_STAGED.
    int16_t buffer_length;
    int16_t batch_length; // unless zero, the unmasked loop is split in two, and each takes this many elements in turn
    int16_t halvings;     // unless zero, the batches are of a costly scan, each of whose lanes takes 2^this neighbours
    bool stores_late;     // a filter's unmasked loop stores each vector after it has loaded the next
    bool unrolls_updates; // a permute's update is written out for several lanes
    // On a GPU, each thread has `runs` runs of `run` neighbouring elements in a wide step, and otherwise one element.
    uint8_t runs, run;
    bool may_launch; // the nest is a step of a serial kernel, and is launched by itself if the frame finds it large
    Team row_team;   // on a GPU, the part of a cooperative team that takes each row
    ContractionSchedule contraction;
} NestSchedule;

// What the code takes for granted about one argument. It reads the rest from the frame.
typedef struct ArgumentSchedule {
    int16_t sizes[MAX_RANK];  // each a constant, or 0; a scalar that is a size has its value in the first
    int8_t strides[MAX_RANK]; // in elements
    uint8_t fixed_strides;    // bit k: strides[k] holds
    bool flat;                // its elements are evenly spaced in row-major order
    bool distant;             // lanes jump about in it, and it outgrows the nearer caches
    bool prefetches;          // it is fetched ahead of the lanes that read it in order
    uint16_t table_entries;   // unless zero, it is packed and has at most this many elements, to be held in registers
} ArgumentSchedule;

typedef struct Schedule {
    int32_t nest_count, argument_count;
    bool polls;             // every loop polls the stop flag, as a future's must
    Strategy strategy;      // for Kernel.permute
    uint8_t unguarded_cost; // a harmless branch up to this cost runs even if no lane takes it, to spare the test
    uint8_t unrolled_nodes; // a short loop is written out if its trips have at most this many nodes in all

    // On a CPU.
    uint8_t phases;            // bit p: the Phase p is compiled
    bool streams;              // results are stored past the caches
    int16_t prefetch_distance; // in elements
    RowFit rows;
    SegmentMethod segments;
    uint8_t empty_run; // unless this is zero, SEGMENTS_FLAGGED skips runs of this many empty segments
    bool overruns;     // SEGMENTS_STAGED runs the body on a few elements of the tiles on either side
    bool rows_collide; // each lane walks along a row, and all those rows compete for the same sets of the cache
    bool tallies;      // the permute only counts, and hands its places to the runtime as bytes

    GpuSchedule gpu;
    // In program order, so that the kernel's own comes first. An ArgumentSchedule follows for each of its arguments.
    NestSchedule nests[];
} Schedule;

#pragma pack(pop)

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

#endif
