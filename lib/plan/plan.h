// A plan is an optimised function with what it takes to run it: its nodes are the steps, and beside them stand each
// kernel's arguments, each array's lifetime and the scratch slots of local arrays.
#ifndef PLICA_PLAN_PLAN_H
#define PLICA_PLAN_PLAN_H

#include "lib/analysis/lifetime.h"
#include "lib/analysis/measure.h"

typedef enum Role {
    ROLE_SCALAR,
    ROLE_INPUT,
    ROLE_OUTPUT,  // a sink's result; a scalar one is an array of rank 0
    ROLE_PARTIAL, // one value per row and block for a field of a FOLD, SCAN or COMPACT
} Role;

// A scalar takes one word of the frame. An array takes its address, then its strides in elements, then its sizes.
typedef struct Argument {
    const Value *value;
    Role role;
    int rank;
    int word;
    bool in_step; // an input that is read only at the kernel's own index, so that an output may replace it
    bool is_size; // a scalar that is the size of a kernel or the count of a loop
} Argument;

static inline Type argument_type(Argument argument) {
    return argument.role == ROLE_PARTIAL && made_by(argument.value, OP_COMPACT) ? PLICA_I64 : argument.value->type;
}

typedef struct Kernel {
    const Node *node;
    int number; // in program order, so that the kernels inside this one follow it
    int nested; // how many those are
    Sinks sinks;
    Weight weight;
    LIST(Argument) arguments; // free values by first use, then outputs, then partials
    int words;
    const Node
        *permute;      // its PERMUTE, if indices may collide; after a SCAN it is a plain store, which needs no strategy
    unsigned joinable; // bit k: axes k and k + 1 can run as one where the strides allow
    bool takes_lanes;  // its body can run for several elements at once
    bool serial;       // its scan feeds a scatter whose duplicates must come in order
    bool row_major;    // a sink must meet the elements in that order
    bool exact;        // its scans give the same bits however they are grouped
    bool one_pass;     // scanning a tile gives the same carry as reducing it does
    bool unflattens;   // it reads some array at a position in row-major order
    bool spreads;      // its elements can run one by one as plans, with their kernels on every core
} Kernel;

enum { MOST_STAGES = 8, MOST_PASSED_ARRAYS = 64 };

// Kernels whose arrays, but for the last one's, only the later ones read, and only near their own rows.
typedef struct Pipeline {
    Nodes nodes; // from the first stage to the last, with scalars between them that need none of their results
    int count;
    Kernel *stages[MOST_STAGES];
    int reaches[MOST_STAGES][MOST_STAGES]; // by reader and earlier stage: in rows, or -1 if it reads nothing of that
} Pipeline;

// What the plan knows of a node.
typedef struct Step {
    Kernel *kernel;           // for a KERNEL
    const Pipeline *pipeline; // for a KERNEL that starts one
    int checks_before;        // in program order
    bool rebinds;             // an IF or loop in a kernel whose arrays may change their memory
    bool follows_shapes;      // it stands outside all branches and loops, and needs only the arguments' sizes
    int reaches[2];           // for a loop: stencil_loop_reach() along the first axes
} Step;

typedef struct Plan {
    const Function *function;
    const Lifetime *lifetimes; // by node
    Step *steps;               // by node
    LIST(Kernel *) kernels;
    LIST(const Node *) checks; // in program order
    int *slots;                // by local array: the scratch slot that holds it
    int slot_count;
    bool has_scratch;  // in slots, or for segments or strips
    bool calls_out;    // to a maths library or to the host
    int *destinations; // by array: the result whose memory it had best be made in, or -1
} Plan;

Plan *make_plan(Arena *arena, const Function *function);

// Fills in `slots`, `slot_count` and each step's `rebinds`.
void plan_scratch(Arena *arena, Plan *plan);

void find_pipelines(Arena *arena, Plan *plan, const Region *region);

// The row that a READ in `kernel` takes is within `rows` of the kernel's index along `axis`, or that is -1.
// An index past the end of the array counts as that end.
typedef struct Reach {
    int axis, rows;
    bool wraps; // counting round the ends of the array
} Reach;

Reach read_reach(const Node *kernel, const Node *read);

// How far from its own index along `axis` the kernel reads `array`, perhaps counting round the ends; -1 if that is not
// a small constant.
int array_reach(const Node *kernel, const Value *array, int axis, bool may_wrap);

// The same for all the state of a FOR that is one kernel from its state to the next, after any scalar operations and
// checks; -1 for any other loop. Some of the state may lag, as in (u, old) = (step(u, old), u).
int stencil_loop_reach(const Node *loop, int axis);

// The field of a loop's state that this one lags a trip behind, or -1.
int leader_of(const Node *loop, int field);

// The bits of Kernel.joinable.
unsigned joinable_axes(const Node *kernel);

static inline const Kernel *kernel_of(const Plan *plan, const Node *node) {
    return plan->steps[node->id].kernel;
}

// Whether the plan's walker launches it, when no kernel spreads.
static inline bool is_outermost(const Kernel *kernel) {
    return !enclosing_kernel(kernel->node->parent);
}

// Whether tiles along a row depend on those before them.
static inline bool is_chained(const Kernel *kernel) {
    return kernel->sinks.scans || kernel->sinks.compacts || kernel->node->traits.segmented;
}

// Such a chain needs no carries on a CPU: a second pass over its tiles completes the segments that cross them.
static inline bool folds_segments(const Kernel *kernel) {
    return kernel->node->traits.segmented && !kernel->sinks.scans;
}

static inline bool only_totals_rows(const Kernel *kernel) {
    return kernel->sinks.folds_rows && !kernel->sinks.stores && !is_chained(kernel);
}

// Whether a map or a sweep of rows may put its lanes across the rows, and run along the last axis serially.
static inline bool can_transpose(const Kernel *kernel) {
    return !kernel->sinks.folds_whole && !kernel->sinks.permutes;
}

// "fold_0", "map_3": its skeleton and its number.
typedef struct KernelName {
    char text[32];
} KernelName;

const char *skeleton_name(const Kernel *kernel);
KernelName kernel_name(const Kernel *kernel);

void print_plan(FILE *out, const Plan *plan);

#endif
