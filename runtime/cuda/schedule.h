// What the files that make a GPU's schedule share. lib/plan/grid.h says what teams, items, steps and runs are.
#ifndef PLICA_CUDA_SCHEDULE_H
#define PLICA_CUDA_SCHEDULE_H

#include "lib/base/numbers.h"
#include "runtime/cuda/session.h"

// What a kernel's index space, its reads, and the kernels and arrays inside it are like at one launch.
typedef struct GpuWorkload {
    int64_t rows, length, elements;

    bool along;          // some array is contiguous along the last axis
    bool across;         // some array is contiguous along the axis before the last
    bool transposes;     // some array is far from contiguous along the last axis
    int transposed_axis; // an axis along which the last such array is contiguous, or -1
    bool gathers;        // some array is read at another place than the kernel's index, as a stencil's is

    struct {
        int64_t count;         // of the kernels directly inside
        int64_t length;        // of their longest row
        int64_t elements;      // the most that one of them has
        int64_t terms;         // the same, times those of the kernels inside it
        bool has_serial_steps; // a cooperative team would leave some of them to its leader
        int64_t total_bytes;   // of registers, for the totals of one of them
        bool reads_across;     // they read an array that is contiguous from one outer element to the next
        bool reads_rows;       // they read an array of several rows
        bool reads_columns;    // they read an array at the last outer index, as all the elements of a column do
        bool reads_own;        // they read an array at both of the last two outer indices, as no other element does
    } inner;

    struct {
        int64_t bytes, largest_slot; // for one element
        bool is_guess;               // a size is unknown, or may change without a new schedule
    } locals;
} GpuWorkload;

// The making of one schedule.
typedef struct Scheduling {
    DeviceLaunch *launch;
    const Kernel *kernel;
    Frame *frame;
    Schedule *schedule;
    const GpuTuning *tuning;
    Switches *switches;
    GpuWorkload work;
} Scheduling;

// The largest power of two that is at most `count`, or else 1.
static inline int64_t power_within(int64_t count) {
    return INT64_C(1) << (63 - __builtin_clzll((uint64_t)larger(count, 1)));
}

// The kernel's own threads have `runs` runs of `run` elements in a wide step.
static inline void set_runs(const Scheduling *s, int64_t runs, int64_t run) {
    s->schedule->nests[0].runs = (uint8_t)runs;
    s->schedule->nests[0].run = (uint8_t)run;
}

// ---- workload.c ----

// Also fills in the frame's sizes.
GpuWorkload measure_workload(Launch *launch);

// A size inside the kernel, with each counter at the middle of its range. One that depends on data is `guess`, unless
// that is zero.
int64_t estimate_size(const Launch *launch, const Value *size, int64_t guess);
int64_t estimate_volume(const Launch *launch, Values sizes);

// ---- nests.c ----

// How a cooperative team goes through a kernel inside.
typedef struct RowSharing {
    Team part;     // that takes each row
    double rounds; // the steps that each thread then takes, of one element
} RowSharing;

RowSharing share_rows(const Launch *launch, const Kernel *inner, Team team);

// The team that runs one element of the kernel soonest.
Team nest_team(const Launch *launch);

// ---- runs.c ----

// How many times the kernel's body may be written out in one step.
int64_t most_copies(const Scheduling *s);

// The most elements that a thread should have in one step, however long the rows are.
int64_t elements_per_thread(const Scheduling *s);

// Sets the runs of every nest, for the schedule's team. Returns the elements in a step of the outermost kernel.
int64_t choose_runs(const Scheduling *s);

// ---- register_tiles.c, segment_groups.c ----

// Each of these schedules the launch by its method and returns true, or else does nothing.
bool try_register_tiles(const Scheduling *s);
bool try_segment_groups(const Scheduling *s);

// ---- library_products.c ----

// For a kernel that can run in register tiles. If cuBLAS is to do its fold, cuts that into parts and returns true.
bool try_library_product(const Scheduling *s);

// ---- specialise.c ----

// Fixes the sizes and strides that are worth compiling in.
void specialise_layouts(const Scheduling *s);

#endif
