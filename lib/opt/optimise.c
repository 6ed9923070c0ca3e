#include "lib/opt/passes.h"

#include "lib/opt/measure.h"

typedef Function *Pass(Arena *arena, Function *function);

enum { MOST_ROUNDS = 4 };

static Function *run(Arena *arena, Pass *pass, Function *function) {
    function = prune(arena, pass(arena, function));
    ir_verify(arena, function);
    return function;
}

static void add_depth(const Node *node, void *state) {
    for (const Region *region = node->parent; (node->op == OP_KERNEL || is_loop(node)) && region->parent;
         region = region->parent)
        *(int *)state += region->owner->op != OP_IF;
}

// How many loops stand around each kernel or loop, summed.
static int kernel_depths(const Region *region) {
    int total = 0;
    walk_region(region, add_depth, &total);
    return total;
}

// Each round takes work out of one more level of loops.
static Function *hoist(Arena *arena, Function *function) {
    for (int round = 0, before = -1; round < MOST_ROUNDS; round++) {
        int depth = kernel_depths(function->body);
        if (depth == before || depth == 0)
            break;
        before = depth;
        function = run(arena, hoist_invariants, function);
    }
    return function;
}

// A merge can leave a producer with one reader, and a delay can bring two kernels side by side.
static Function *fuse(Arena *arena, Function *function) {
    for (int round = 0; round < MOST_ROUNDS; round++) {
        int before = weigh_region(function->body).kernels;
        function = run(arena, merge_kernels, run(arena, delay_producers, function));
        int after = weigh_region(function->body).kernels;
        if (after == before || after <= 1)
            break;
    }
    return function;
}

Function *optimise(Arena *arena, Function *function) {
    static Pass *const passes[] = {hoist, fuse, delay_row_folds, compile_loops, separate_local_arrays};
    ir_verify(arena, function);
    function = prune(arena, function);
    for (int pass = 0; pass < COUNT_OF(passes); pass++)
        function = run(arena, passes[pass], function);
    return function;
}
