#include "lib/opt/passes.h"

#include "lib/opt/measure.h"

typedef Function *Pass(Arena *arena, Function *function);

// A merge can leave a producer with one reader, and a delay can bring two kernels side by side.
enum { MOST_FUSION_ROUNDS = 4 };

static Function *run(Arena *arena, Pass *pass, Function *function) {
    function = prune(arena, pass(arena, function));
    ir_verify(arena, function);
    return function;
}

static Function *fuse(Arena *arena, Function *function) {
    for (int round = 0; round < MOST_FUSION_ROUNDS; round++) {
        int before = weigh_region(function->body).kernels;
        function = run(arena, merge_kernels, run(arena, delay_producers, function));
        int after = weigh_region(function->body).kernels;
        if (after == before || after <= 1)
            break;
    }
    return function;
}

Function *optimise(Arena *arena, Function *function) {
    static Pass *const passes[] = {fuse, compile_loops, separate_local_arrays};
    ir_verify(arena, function);
    function = prune(arena, function);
    for (int pass = 0; pass < COUNT_OF(passes); pass++)
        function = run(arena, passes[pass], function);
    return function;
}
