// What the runtime and a GPU's kernels agree on, beyond launch.h.
//
// A launch is cut into items: each is one part of one row. A team of threads takes an item, and goes along it in steps.
// In a wide step each thread has VARIANT_RUNS runs of VARIANT_RUN neighbouring elements, and otherwise one element. If
// the team is lent, those are the runs of the kernels inside.
// The frame's `counts` has the items along each axis, and its last `extents` the length of a part.
#ifndef PLICA_OPT_GRID_H
#define PLICA_OPT_GRID_H

#include "lib/opt/launch.h"

enum { WARP_THREADS = 32, BLOCK_WARPS = 8, BLOCK_THREADS = BLOCK_WARPS * WARP_THREADS, WIDEST_ACCESS = 16 };

typedef enum Team { TEAM_THREAD, TEAM_WARP, TEAM_BLOCK } Team;

static inline int team_threads(Team team) {
    return team == TEAM_BLOCK ? BLOCK_THREADS : team == TEAM_WARP ? WARP_THREADS : 1;
}

// Whether each item is a single step, wide while those last, whose carry comes from the links of the items before it.
static inline bool is_linked(const Kernel *kernel, Team team) {
    return team == TEAM_BLOCK && is_chained(kernel);
}

// The team that combines a row's partials.
static inline Team combining_team(const Kernel *kernel) {
    return kernel->sinks.folds_whole || kernel_sizes(kernel->node).count == 1 ? TEAM_BLOCK : TEAM_WARP;
}

// Left in the host's memory by the first thread to fail.
typedef struct Failure {
    int64_t status, kernel; // the status as in launch.h
    Scalar shown[MAX_SHOWN];
} Failure;

// A kernel takes this and its Frame, by value. The addresses are the device's.
typedef struct Grid {
    int32_t *stop; // set by the first thread to fail, or by the host to cancel
    Failure *failure;
    int64_t kernel;
    int64_t wary;         // nonzero if an earlier kernel may have failed, unknown to the host
    int64_t items, share; // a whole fold that keeps its order gives each team `share` neighbouring items;
                          // for a fold of rows it is their number
    uint64_t *links;      // where the parts of a scan leave their totals; no word has `tag` yet
    int64_t tag;
    void *claims; // zeroed: a permute's LOCK_COUNT locks, or for a scatter of rows an i64 per element of the target
    char *heap;   // for local arrays; its first word counts the bytes taken, and starts at zero
    int64_t heap_bytes;
    int64_t shared_bytes; // for each team's local arrays
} Grid;

enum { HEAP_HEADER = 256, LINK_BITS = 5 };

// The links of a row of `parts`: one for each part, one for each 32 of those, and so on.
#define ROW_LINKS(parts) (2 * (parts))

// Each field of a link takes two words, and a segment's head one.
static inline int link_words(const Kernel *kernel) {
    int words = 0;
    EACH (argument, kernel->arguments)
        words += argument.role == ROLE_PARTIAL ? 3 : 0;
    return words;
}

// Whether the kernel reads or writes the array just at its own index, so that a run can be one access.
static inline bool is_streamed(const Kernel *kernel, Argument argument) {
    bool stored = argument.role == ROLE_OUTPUT && made_by(argument.value, OP_STORE);
    return argument.rank && (argument.in_step || (stored && argument.rank == kernel_sizes(kernel->node).count));
}

// The bytes of registers that each element of a scan or a filter holds while it waits for its carry.
int waiting_bytes(const Kernel *kernel);

// Whether its body makes arrays of its own.
bool has_local_arrays(const Kernel *kernel);

// Whether a warp or a block can run one element, and share out the kernels inside it.
bool can_share_elements(const Kernel *kernel);

// The type of a block's own copy of the target of `permute`; 0 if it cannot have one.
Type private_type(const Node *permute);

// ---- Routines: kernels that belong to no plan ----

typedef enum Task {
    TASK_COPY,    // PHASE_MAIN takes a Copying
    TASK_SORT,    // these take a SortPass. PHASE_REDUCE counts digits, and PHASE_MAIN then moves the items;
    TASK_ARGSORT, // or PHASE_COMBINE alone orders short rows by the whole key
    TASK_COUNT,
} Task;

typedef struct Routine {
    Task task;
    Type type;
} Routine;

typedef struct Copying {
    void *to;
    const void *from;
    int64_t elements, rank;
    int64_t shape[MAX_RANK], to_strides[MAX_RANK], from_strides[MAX_RANK];
} Copying;

enum { DIGIT_BITS = 8, SORT_RUNS = 16, SORT_TILE = SORT_RUNS * BLOCK_THREADS };

// The items are the keys themselves, or for TASK_ARGSORT positions in a row of `keys`.
typedef struct SortPass {
    void *to;
    const void *from; // NULL for the positions in order
    const void *keys;
    int64_t *counts; // by row, part and digit
    int64_t rows, length, parts, extent, shift;
} SortPass;

#endif
