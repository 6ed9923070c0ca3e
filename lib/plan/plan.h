// A plan is an optimised function with what it takes to run it: its nodes are the steps, and beside them stand a closed
// copy of each kernel and each array's lifetime.
#ifndef PLICA_PLAN_PLAN_H
#define PLICA_PLAN_PLAN_H

#include "lib/analysis/lifetime.h"
#include "lib/plan/kernel.h"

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
    bool follows_shapes;      // it stands outside all branches and loops, and needs only the arguments' sizes
    int reaches[2];           // for a loop: stencil_loop_reach() along the first axes
} Step;

typedef struct Plan {
    const Function *function;
    const Lifetime *lifetimes; // by node
    Step *steps;               // by node
    // By number. Each that the walker can launch is a root, and any other belongs to the nearest root around it.
    LIST(Kernel *) kernels;
    LIST(const Node *) kernel_steps; // by number: the KERNEL node in `function`
    int slot_count;                  // the most that any kernel has
    bool has_scratch;                // in slots, or for segments or strips
    bool calls_out;                  // to a maths library or to the host
    int *destinations;               // by array: the result whose memory it had best be made in, or -1
} Plan;

Plan *make_plan(Arena *arena, const Function *function);

void find_pipelines(Arena *arena, Plan *plan, const Region *region);

// The array_reach() of all the state of a FOR that is one kernel from its state to the next, after any scalar
// operations and checks; -1 for any other loop. Some of the state may lag, as in (u, old) = (step(u, old), u).
int stencil_loop_reach(Arena *arena, const Node *loop, int axis);

// The field of a loop's state that this one lags a trip behind, or -1.
int leader_of(const Node *loop, int field);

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

void print_plan(FILE *out, const Plan *plan);

#endif
