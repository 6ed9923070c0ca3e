// What the runtime and a GPU's kernels agree on, beyond frame.h.
//
// A launch is cut into items: each is one part of one row. A team of threads takes an item, and goes along it in steps.
// The frame's `counts` has the items along each axis, and its last `extents` the length of a part.
#ifndef PLICA_PLAN_GRID_H
#define PLICA_PLAN_GRID_H

#include "lib/plan/frame.h"

// BLOCK_THREADS is for a block that works as one team. Other blocks hold any number of threads or warps.
enum { WARP_THREADS = 32, BLOCK_WARPS = 8, BLOCK_THREADS = BLOCK_WARPS * WARP_THREADS };
enum { WIDEST_ACCESS = 16, LONGEST_RUN = 4 };

// A float sum in a register tile needs no compensation up to this length.
enum { LONGEST_SHORT_FOLD = 96 };

// The trips of a register tile's fold that are written out together. The parts of a split fold are multiples of this.
enum { TILE_UNROLLING = 4 };

static inline bool is_split(const Schedule *schedule) {
    return schedule->gpu.folding == FOLDING_SPLIT || schedule->gpu.folding == FOLDING_LIBRARY;
}

static inline int team_threads(Team team) {
    static const int threads[] = {1, WARP_THREADS / 4, WARP_THREADS, BLOCK_THREADS};
    return threads[team];
}

// Whether each item is a single step, wide while those last, whose carry comes by look-back at the items before it.
static inline bool looks_back(const Kernel *kernel, Team team) {
    return team == TEAM_BLOCK && is_chained(kernel);
}

// The shared memory in which a warp marks the ends of segments, given the elements that each thread has.
static inline int64_t mark_bytes(int elements) {
    return (int64_t)sizeof(int64_t) * (WARP_THREADS * elements + 2);
}

// Left in the host's memory by the first thread to fail, or by one that prints.
typedef struct Failure {
    int64_t status, kernel; // the status as in frame.h
    Scalar shown[MAX_SHOWN];
} Failure;

// Device memory that a call's kernels share. It is zero between launches, unless one has been stopped.
typedef struct Signals {
    int32_t stop;      // set by the first thread to fail, or by the host to cancel
    char padding[124]; // keeps the counter out of the cache line that every thread may poll
    int64_t taken;     // the items that the blocks of a scan have taken
    int64_t printed;   // the lines that the kernel has tried to print
} Signals;

// A kernel takes this and its Frame, by value. The addresses are the device's.
typedef struct Grid {
    Signals *signals;
    Failure *failure;
    Failure *lines; // for a kernel that prints: MOST_LAMBDA_LINES of them, each with a `status` of zero
    int64_t kernel;
    int64_t may_be_stopped; // nonzero if an earlier kernel may have failed, unknown to the host
    int64_t items;
    int64_t share; // the neighbouring items of each team, in a whole fold; in a fold of rows, the number of rows
    uint64_t *descriptors; // where the parts of a scan leave their totals; no word has `tag` yet
    int64_t tag;
    union {
        int32_t *locks;            // zeroed: LOCK_COUNT of them, for a permute
        int64_t *winners;          // zeroed: for a scatter of rows, the latest element to want each place
        Word *partials;            // of a split fold
        int32_t *has_long_segment; // for the groups of a segmented fold
        uint32_t *regions;         // zeroed: a bit for each part of a permute's target that the sample meets
    };
    int64_t window, window_places; // the number of the one that this launch updates, and the length of each
    char *heap;                    // for local arrays; its first word counts the bytes taken, and starts at zero
    int64_t heap_bytes;
    int64_t shared_bytes; // for each team's local arrays
} Grid;

enum { HEAP_HEADER = 256 };

// A permute in windows first runs a few neighbouring items as PHASE_REDUCE, which marks the regions that they would
// update. If those are few, the cache will hold what is in use anyway, and the first launch makes all the updates.
enum { REGIONS_PER_WINDOW = 4, MOST_WINDOWS = 8, SAMPLED_ITEMS = 8 };

// A node in the tree of look-back has 2 to this power children.
enum { LEVEL_BITS = 5 };

// The descriptors of a row of `parts`: one for each part, one for each 32 of those, and so on.
#define ROW_DESCRIPTORS(parts) (2 * (parts))

// In a descriptor, each field takes two words, and a segment's head one.
enum { DESCRIPTOR_FIELD_WORDS = 3 };

static inline int descriptor_words(const Kernel *kernel) {
    int words = 0;
    EACH (argument, kernel->arguments)
        words += argument.role == ROLE_PARTIAL ? DESCRIPTOR_FIELD_WORDS : 0;
    return words;
}

// Whether the kernel reads or writes the array just at its own index, so that a run can be one access.
static inline bool is_streamed(const Kernel *kernel, Argument argument) {
    bool stored = argument.role == ROLE_OUTPUT && made_by(argument.value, OP_STORE);
    return argument.rank && (argument.in_step || (stored && argument.rank == kernel_sizes(kernel->node).count));
}

// The bytes of registers that each element of a scan or a filter holds while it waits for its carry.
int waiting_bytes(const Kernel *kernel);

// Whether the kernel's body makes arrays of its own.
bool has_local_arrays(const Kernel *kernel);

// Whether a warp or a block can run one element, and share out the kernels inside it.
bool can_cooperate(const Kernel *kernel);

// Whether such a team leaves this inner kernel to its first thread, as it does a single update.
bool is_left_to_leader(const Kernel *inner);

// Whether the kernel whose body makes this array stores it as an element.
bool is_stored_whole(const Value *array);

// Whether a quarter of a warp can cooperate, given that a warp can.
bool can_cooperate_in_quarters(const Kernel *kernel);

// Whether the kernel is a map that can run in register tiles. Then any kernels inside are folds whose loops its
// elements can share.
bool can_tile_registers(const Kernel *kernel);

// The fields of all the folds in a kernel's body.
int total_fields(const Node *kernel);

// Whether the kernel only folds segments, in any order.
bool can_group_segments(const Kernel *kernel);

// Whether each field of the target of `permute` can be updated by itself, with no lock.
bool updates_fields_apart(const Node *permute);

// Whether a block can have its own copy of the target.
bool can_copy_target(const Node *permute);

// Whether such a copy is updated under locks. It then has one more field, which says if each place is empty, held or
// filled, since the operator may have no identity.
bool locks_copies(const Node *permute);
int private_fields(const Node *permute);

// The type of a field in that copy. The fields' copies lie one after another.
Type private_type(const Node *permute, int field);

// The bytes that the first `fields` of those take for each pair of places. Pairs keep every field aligned.
int64_t private_pair_bytes(const Node *permute, int fields);

// ---- Routines: kernels that belong to no plan ----

typedef enum Task {
    TASK_COPY,    // PHASE_MAIN takes a Copying
    TASK_SORT,    // these take a SortPass. PHASE_REDUCE counts digits, and PHASE_MAIN then moves the keys;
    TASK_ARGSORT, // PHASE_COMBINE sums the counts between them, or alone orders rows of one tile
    TASK_MATHS,   // plus an Op. PHASE_MAIN takes a MathsCall, for one thread
    TASK_COUNT = TASK_MATHS + OP_COUNT,
} Task;

static inline const char *task_name(Task task) {
    static const char *const names[] = {"copy", "sort", "argsort", "maths"};
    return names[task < TASK_MATHS ? task : TASK_MATHS];
}

typedef struct Routine {
    Task task;
    Type type;
} Routine;

typedef struct MathsCall {
    Scalar operands[2];
    Scalar *result;
} MathsCall;

typedef struct Copying {
    void *to;
    const void *from;
    int64_t elements, rank;
    int64_t shape[MAX_RANK], to_strides[MAX_RANK], from_strides[MAX_RANK];
} Copying;

enum { DIGIT_BITS = 8, SORT_RUNS = 16, SORT_TILE = SORT_RUNS * BLOCK_THREADS };

typedef struct SortPass {
    const void *keys;
    void *moved_keys;         // NULL if TASK_ARGSORT has no more use for them
    const int64_t *positions; // within their rows; NULL while they are in order
    int64_t *moved_positions;
    int64_t gathers;       // nonzero if the keys have not moved with the positions, and are read through them
    uint32_t *tile_counts; // by row, tile and digit: in the earlier tiles of its part
    int64_t *part_counts;  // by row, part and digit: in that part, and once summed in the earlier ones
    int64_t *row_counts;   // by row and digit. If a row has one part these are the same, and need no summing
    uint64_t *differing;   // unless NULL, counting sets here the bits in which the keys of a row differ
    int64_t rows, length, tiles, parts, extent, shift;
    int64_t team; // that takes a short row; threads take a key each
} SortPass;

#endif
