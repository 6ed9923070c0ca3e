// What the runtime and a kernel's machine code agree on.
#ifndef PLICA_PLAN_FRAME_H
#define PLICA_PLAN_FRAME_H

#include "lib/plan/schedule.h"

#include <stdalign.h>
#include <stdatomic.h>

// The narrower integer that an i64 was cast from, which is what a queue holds; or else the value itself.
static inline const Value *before_widening(const Value *value) {
    bool widens =
        made_by(value, OP_CAST) && value->type == PLICA_I64 && type_in(operand(value->node, 0)->type, INTEGERS);
    return widens ? operand(value->node, 0) : value;
}

// Whether that operand of a PERMUTE has a column in its queue. `keep` has none, since only what is kept is queued.
static inline bool is_queued_operand(const Node *permute, int position) {
    return is_within(operand(permute, position), permute->parent) && position != 2 * permute->results.count;
}

enum {
    STREAM_ALIGNMENT = 16, // what malloc() gives, and the least that a streaming store needs
    INDICES_AHEAD = 256,   // how far a kernel may read on in an array of indices, to prefetch by them
    LOCK_COUNT = 1 << 14,
    SEGMENT_HINTS = 128,
};

// ---- Frames: what is known at a launch ----

typedef union Word {
    Scalar scalar;
    int64_t integer;
    void *address;
} Word;

// The memory of one local array.
typedef struct Slot {
    void *data;
    int64_t capacity;
} Slot;

typedef struct Frame Frame;

// What one thread alone touches while it runs a launch's tiles.
typedef struct Worker {
    alignas(64) Frame *frame;
    int64_t first_tile, end_tile;
    Slot *slots;
    void **targets;                   // where updates_copies(): its copy of each field
    int64_t first_owned, owned_count; // for STRATEGY_OWNED: its places, in row-major order
    char *queue;                      // for STRATEGY_QUEUED: its tile's. The length comes first, and then the columns
    int64_t passes_carry;             // nonzero if PHASE_MAIN is to leave the next tile's carry too
    int64_t joined_tiles;    // how many further tiles along the row a chain's PHASE_MAIN is to take as part of its one
    int64_t ahead;           // for a scan's last phase: the elements from this tile to the worker's next
    Slot staging;            // for segments: STAGED_BYTES for the flags and for each field of a fold; or for stages
    Scalar shown[MAX_SHOWN]; // the operands of the CHECK that failed, or of a PRINT
    int64_t segment_hints[SEGMENT_HINTS]; // by block, modulo their number: what segments_before() last gave
} Worker;

// What kernels leave to C.
typedef struct Services {
    // Makes the slot hold that many bytes. Returns zero when out of memory.
    int32_t (*grow)(const Frame *frame, Slot *slot, int64_t bytes);
    // `fields` holds an address and a Type for each field. With no `field_count`, sorts the values of one.
    // Only the places from `low` to `high` need be written. Returns zero when out of memory.
    int32_t (*sort)(const Frame *frame, const Word *fields, int64_t field_count, int64_t rows, int64_t length,
                    int64_t low, int64_t high, void *out);
    // How many segments end within the first `steps` elements and ends of segments, taken in order. It tries `*hint`
    // first, and leaves the answer there.
    int64_t (*segments_before)(const int64_t *offsets, int64_t stride, int64_t segments, int64_t steps, int64_t *hint);
    // Adds `addend` to the packed `target`, of that Type, at each place in the tray. Meanwhile it fetches as many
    // elements from `upcoming`, which may point anywhere.
    void (*tally)(uint8_t *tray, int64_t length, void *target, int64_t bins, int64_t type, uint64_t addend,
                  const char *upcoming, int64_t element_size);
    // Launches the kernel that is that `nest` of a serial one, with these arguments, and leaves its scalar results
    // among them. It returns zero if the launch fails.
    int32_t (*launch_step)(const Frame *frame, int64_t nest, Word *words);
    // Prints the line of the PRINT that has that place among the kernel's `checks`.
    void (*print)(const Frame *frame, int64_t place, const Scalar *shown);
} Services;

// The index space is cut into boxes, the tiles, which are numbered in row-major order. A tile's place along the last
// axis is its block. Along that axis a segmented kernel counts both elements and ends of segments.
struct Frame {
    atomic_int stop; // set by the first thread to fail, or to cancel; kernels poll it between tiles and in WHILEs
    int64_t zero;
    int64_t origins[MAX_RANK]; // the first index that tiles cover; `sizes` has the end
    Services services;
    void *context; // for the services
    int64_t sizes[MAX_RANK], extents[MAX_RANK], counts[MAX_RANK];
    int64_t blocks; // the partials in each row: the tiles along it, or for a whole fold all of them
    Worker *workers;
    void ***copies; // those that a permute is to merge, in order: each has an address for each field, or is NULL
    int64_t copy_count;
    int64_t column_bytes;   // in a queue of STRATEGY_QUEUED
    atomic_uchar *locks;    // LOCK_COUNT of them, for STRATEGY_LOCKED
    int64_t parts;          // that a contraction's depth is split into. PHASE_REDUCE has a tile for each part of each
    int64_t part_depth;     // the terms in each part but the last
    Word *part_totals;      // an array with a Word for each element, by total and then by part
    int64_t *launched_from; // by nest: the elements for which a step that `may_launch` is launched by itself
    Word words[];           // the arguments
};

// ---- The function table ----

// A merge is cut into tiles of this many elements.
enum { MERGE_EXTENT = 1024 };

// A queue's columns start this many bytes after its length.
enum { QUEUE_HEADER = 64 };

// A tile with flags has at most this many elements.
enum { SEGMENT_EXTENT = 16384, STAGED_BYTES = SEGMENT_EXTENT * sizeof(Word) + 2 * (size_t)MOST_LANES };

// Each is int32_t (Worker *), or NULL; libffi takes several nanoseconds for each parameter. It returns KERNEL_OK,
// KERNEL_OUT_OF_MEMORY, or FIRST_CHECK plus the failed CHECK's place among the kernel's own.
enum { KERNEL_OK, KERNEL_OUT_OF_MEMORY, KERNEL_STEP_FAILED, FIRST_CHECK };
typedef struct Code {
    void (*phases[PHASE_COUNT])(void);
} Code;

#endif
