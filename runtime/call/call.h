// The state of one call. It is kept for the next, so that a warm call allocates nothing and remembers its layouts.
#ifndef PLICA_CALL_CALL_H
#define PLICA_CALL_CALL_H

#include "lib/ir/message.h"
#include "runtime/call/array.h"
#include "runtime/call/executable.h"

// One compiled variant: an entry of the function table.
typedef struct Entry {
    struct Entry *next;
    Code code;
    Linked *linked;      // if the JIT made it
    void *module;        // if a GPU has loaded it from a built program
    int64_t frame_bytes; // as jit_frame_bytes() gives
    Schedule *schedule;  // in the same block of memory
} Entry;

typedef struct Call Call;
typedef struct Launch Launch;

enum { IDLE_CALLS = 64 };

struct Executable {
    const Engine *engine;
    const Plan *plan;
    int64_t stack_bytes;              // what a call may need
    _Atomic(Call *) idle[IDLE_CALLS]; // places, each of which any thread may take for the length of a call
    _Atomic(Entry *) table[];         // by kernel; added to by any thread
};

// The caller's memory for one result, or for the final value of an `inout` parameter.
typedef struct Destination {
    Array array; // an open one has no shape yet; its buffer is the one below
    Buffer buffer;
    bool open;        // any shape will do, packed
    int64_t capacity; // in elements, if open
    bool overlapped;  // it shares memory with an argument
    bool starts_late; // the first array that asks for it in a call is refused; kept from call to call
    bool skips_first; // that refusal is still to come
    bool was_missed;  // the last call's result was made elsewhere, and had to be copied
    bool postponed;   // a loop's last trip will want it, and this one would leave it taken then
} Destination;

// Whether it is memory of the caller's that is not packed.
static inline bool is_strided(const Destination *destination) {
    return !destination->open && !is_packed(&destination->array);
}

// What a patch has replaced in an argument.
typedef struct Undo {
    Array place, saved;
} Undo;

struct Call {
    Arena arena;
    Executable *executable;
    _Atomic(Call *) *place; // where it waits between calls; NULL if all were taken
    const Engine *engine;
    const Plan *plan;
    Scalar *scalars; // by value
    Array **arrays;  // by value
    LIST(Array *) all_arrays;
    Launch **launches; // by kernel
    Destination *destinations;
    Array *deliveries; // by result
    Undo *undos;       // with room for each of the plan's patches
    int undo_count;
    int worker_count;
    bool knows_sizes;  // the steps that follow from shapes hold as the last call left them
    bool holds_arrays; // as it does unless it was repeated

    // Arrays whose memory the back end keeps from the pool. A kernel may store into one that has no references left.
    const Array *reusable;
    int reusable_count;

    struct Activity *activities; // by worker, if the engine is traced
    void *state;                 // the back end's own
    plica_future *future;        // NULL for a plain call
    atomic_int lambda_lines;     // printed so far; added to by any thread
    atomic_bool cancelled;       // set by any thread; such a Call is not used again
};

static inline Switches *switches_of(const Call *call) {
    return call->plan->function->switches;
}

// ---- call.c, executable.c ----

plica_status begin_call(Executable *executable, Call **call);

// Zeroed memory from the call's arena that shares no cache line with any other.
void *allocate_apart(Call *call, size_t bytes);

// Gives up the call's arrays; end_call() does so too.
void release_call(Call *call);
void end_call(Call *call);
void free_idle_calls(Executable *executable);

// The code of a variant, which is compiled if it must be.
plica_status find_entry(Executable *executable, const Kernel *kernel, const Schedule *schedule, const Entry **entry);

// Calls a phase whose frame is too large for the usual stack, and returns the kernel's status.
int call_large_phase(const Entry *entry, Phase phase, Worker *worker);

// ---- future.c, foreign.c ----

// Relaxed: it pairs with future_cancel(), and guards no data.
static inline bool is_cancelled(const Call *call) {
    return atomic_load_explicit(&call->cancelled, memory_order_relaxed);
}

plica_status report_cancellation(const Call *call);

plica_status run_extern(Call *call, const Node *step);
Scalar call_scalar_function(const Call *call, const Node *node);

// Any thread may call it. `stored` has each operand of the PRINT in its form in memory.
void pass_line_on(Call *call, const Node *print, const Scalar *stored);

// ---- arguments.c, results.c ----

// Checks an array that the caller gives. Its shape is ignored unless `shaped`.
plica_status import_array(const Engine *engine, const plica_parameter *parameter, const plica_array *given, bool shaped,
                          Array *array);

// Makes `result` the owner of `block`, which holds `array`, whose type to the host is `type`.
void describe_block(plica_array *result, Type type, const Array *array, void *block);

plica_status bind_arguments(Call *call, const plica_array *args, int count);
plica_status bind_destinations(Call *call, const plica_array *results, int count);

// Makes each `inout` argument the destination of its own final value.
plica_status bind_inouts(Call *call);

// All three of those, which begin a call's general path.
plica_status bind_request(Call *call, const Request *request);

plica_status deliver_results(Call *call, plica_array *results);

// ---- patch.c ----

// Whether `array` is an argument that has the very elements of `destination`.
bool lies_in_destination(const Array *array, const Destination *destination);

// If the launch can make its `result` in `old` itself, an argument that nothing else needs, arranges that.
bool patch_in_place(const Launch *launch, const Value *result, const Array *old);

// Ends a call that may have made patches in place, and takes them back if it has failed.
void end_patches(Call *call, plica_status status);

// ---- storage.c ----

// A value of a closed kernel shares its register with the plan's value that it stands for.
static inline Scalar *register_of(const Call *call, const Value *value) {
    return &call->scalars[value->origin];
}

static inline Array *array_of(const Call *call, const Value *value) {
    return call->arrays[value->origin];
}

// Releases the value's array and gives it a new shape, but no memory yet.
Array *reshape_register(const Call *call, const Value *value, const int64_t *shape);

// The memory that `value` had best be made in, unless another array has it; the second, only if it fits and is safe.
Destination *destination_of(const Call *call, const Value *value);
Destination *free_destination(const Call *call, const Value *value);
void place_array(Array *array, Destination *destination);
bool fits(const Destination *destination, const Array *array);

// Packed memory from a pool for an array that has its type, shape and side. The first sets no message.
bool take_memory(const Engine *engine, Array *array);
plica_status allocate_temporary(const Call *call, Array *array);

// Gives `value` memory of this shape, in its result's destination if it can be.
plica_status allocate_array(Call *call, const Value *value, const int64_t *shape, bool packed);

static inline void release_array(Array *array) {
    Buffer *buffer = array->buffer;
    array->buffer = NULL;
    if (buffer && --buffer->references == 0 && !buffer->borrowed)
        pool_free(buffer);
}

static inline void release_arrays(const Call *call, Values values) {
    EACH (value, values)
        if (value->rank)
            release_array(array_of(call, value));
}

void share_array(Array *to, const Array *from);

// Whether nothing else needs the array's memory.
static inline bool is_unshared(const Array *array) {
    return array->buffer && array->buffer->references == 1;
}

// Replaces the array with a packed copy of its own.
plica_status copy_to_temporary(const Call *call, Array *array);
plica_status move_to_temporary(const Call *call, Array *array, bool to_device);

bool reserve_slot(Pool *pool, Slot *slot, int64_t bytes);
plica_status out_of_memory(const Call *call, const char *what);

// ---- walk.c ----

static inline void integers_of(const Call *call, Values values, int64_t *integers) {
    EACH (value, values)
        integers[value_at] = register_of(call, value)->i;
}

void assign_values(const Call *call, Values to, Values from);

// Runs one node as the host does, but for its back end's launches and sorts.
plica_status walk_step(Call *call, const Node *node);

plica_status run_nodes(Call *call, Nodes nodes);
plica_status run_region(Call *call, const Region *region);

// ---- launch.c, spread.c ----

// The bytes of the arrays that the kernel reads or writes, each counted once and whole.
double kernel_bytes(const Call *call, const Kernel *kernel);

plica_status run_spread(Call *call, const Kernel *kernel);
plica_status run_spread_sink(Call *call, const Node *sink);

#endif
