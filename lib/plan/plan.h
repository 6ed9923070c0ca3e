// A plan is an optimised function with what it takes to run it: its nodes are the steps, and beside them stand a closed
// copy of each kernel and each array's lifetime.
#ifndef PLICA_PLAN_PLAN_H
#define PLICA_PLAN_PLAN_H

#include "lib/analysis/lifetime.h"
#include "lib/plan/stages.h"
#include "lib/plan/variant.h"

// A scalar operation or a CHECK that uses no kernel's result and no library, with its registers at hand.
typedef struct Arithmetic {
    bool is_plain; // the node is such a one
    Op op;
    Type type, result_type;
    int operands[3], result;
} Arithmetic;

// What the plan knows of a node.
typedef struct Step {
    Kernel *kernel;           // for a KERNEL
    const Pipeline *pipeline; // for a KERNEL that starts one, or a loop that is one
    bool is_tiled;            // it is a stage of a looped pipeline
    bool follows_shapes;      // it stands outside all branches and loops, and needs only the arguments' sizes
    bool reads_cut;           // while it gives what it last gave, its result counts as one of those sizes
    Arithmetic arithmetic;
} Step;

typedef struct Plan {
    const Function *function;
    const Lifetime *lifetimes; // by node
    Step *steps;               // by node
    // By number. Each that the walker can launch is a root, and any other belongs to the nearest root around it.
    LIST(Kernel *) kernels;
    LIST(const Node *) kernel_steps; // by number: the KERNEL node in `function`
    int slot_count;                  // the most that any kernel has
    bool has_scratch;                // in slots, or for segments or pipelines
    bool calls_out;                  // to a maths library or to the host
    const Binding *printer;          // the host's, or NULL; whoever makes the plan sets it
    Nodes patches;                   // as in lib/analysis/patches.h
    Values held_inouts;              // the `inout` arrays that some step is the last to use, or that are yielded
    int *destinations;               // by array: the result whose memory it had best be made in, or -1
    bool *alternates; // by result of a loop: whether its state may need other memory in each trip than in the last

    // Only a program that was built ahead of time has these.
    const Variants *variants;   // by kernel
    const Addresses *addresses; // by a variant's row
} Plan;

Plan *make_plan(Arena *arena, const Function *function);

static inline const Kernel *kernel_of(const Plan *plan, const Node *node) {
    return plan->steps[node->id].kernel;
}

// The node of the plan's function that `kernel` is a copy of.
static inline const Node *step_of_kernel(const Plan *plan, const Kernel *kernel) {
    return plan->kernel_steps.items[kernel->number];
}

// Whether the plan's walker launches it, when no kernel spreads.
static inline bool is_outermost(const Plan *plan, const Kernel *kernel) {
    return !enclosing_kernel(step_of_kernel(plan, kernel)->parent);
}

// Whether it is a serial loop of array statements, which it may have launched by themselves.
static inline bool is_compiled_nest(const Plan *plan, const Kernel *kernel) {
    return !kernel_sizes(kernel->node).count && kernel->weight.sweeps && is_outermost(plan, kernel);
}

void print_plan(FILE *out, const Plan *plan);

// ", line 4" or ", lines 4-7": all that was fused into the KERNEL node.
void print_kernel_lines(FILE *out, const Node *kernel);

#endif
