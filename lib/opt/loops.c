// The plan's walker interprets the scalars between kernels, which is too slow for a loop of them.
#include "lib/opt/passes.h"

#include "lib/opt/measure.h"
#include "lib/opt/rewrite.h"

static bool compile_loop(Rewriter *r, const Node *node) {
    if (!is_loop(node) || enclosing_kernel(r->b.region) || enclosing_kernel(node->parent))
        return false;
    Weight weight = weigh_node(node);
    if (weight.kernels || weight.arrays || weight.externs)
        return false;
    Node *kernel = ir_begin_kernel(&r->b, NO_VALUES, NULL);
    copy_node(r, node);
    // The result that the CHECK below tests keeps alive a loop that only asserts.
    Values values = values_join(r->b.arena, copies_of(r, node->results), VALUES(ir_bool(&r->b, true)));
    Values results = ir_store(&r->b, values, NO_VALUES, (Traits){0});
    ir_end_kernel(&r->b, kernel);
    if (weight.checks)
        ir_check(&r->b, values_last(results), (Fault){PLICA_ERROR_INTERNAL, "a loop did not run", NULL}, NO_VALUES);
    set_copies(r, node->results, results);
    return true;
}

Function *compile_loops(Arena *arena, Function *function) {
    return rewrite(&(Rewriter){.hook = compile_loop}, arena, function);
}
