#include "lib/opt/passes.h"

#include "lib/analysis/cost.h"
#include "lib/analysis/uses.h"

typedef Function *Pass(Arena *arena, Function *function);

enum { MOST_ROUNDS = 4, MOST_HOISTING_ROUNDS = 6 };

// Each pass copies the function, so each has an arena that lasts only until the next has run.
typedef struct Optimiser {
    Arena *lasting, *next;
    Arena passing[2];
    Pass *pass;
    Function *function;
    bool for_blocks, leaves_sums;
    bool has_changed; // in the latest pass
} Optimiser;

static void apply(void *state) {
    Optimiser *o = state;
    Function *changed = o->pass(o->next, o->function);
    o->has_changed = changed != NULL;
    if (!changed)
        return;
    o->function = prune(o->next, changed);
    ir_verify(o->next, o->function);
}

// Returns false if the pass found nothing to do.
static bool run(Optimiser *o, Pass *pass) {
    const Function *before = o->function;
    Arena *holder = o->next;
    o->pass = pass;
    o->next = &o->passing[holder == &o->passing[0]];
    arena_free(o->next);
    plica_status status = arena_try(o->next, apply, o);
    if (status)
        arena_fail(o->lasting, status);
    if (o->function == before)
        o->next = holder;
    return o->has_changed;
}

// Each round takes work out of one more level of loops.
static void avoid_repeated_work(Optimiser *o) {
    for (int round = 0; round < MOST_HOISTING_ROUNDS; round++)
        if (!run(o, o->for_blocks ? hoist_for_blocks : hoist_invariants))
            break;
    if (o->for_blocks)
        return;
    run(o, memoise_invariants);
    run(o, resize_in_place);
    run(o, delay_updates);
}

// Fusing siblings can leave a producer with one reader, and fusing a producer can bring two kernels side by side.
static void fuse(Optimiser *o) {
    for (int round = 0; round < MOST_ROUNDS; round++) {
        int before = weigh_region(o->function->body).kernels;
        run(o, fuse_producers);
        if (run(o, flatten_rows))
            run(o, fuse_producers);
        if (weigh_region(o->function->body).filters)
            run(o, fuse_filters);
        run(o, fuse_siblings);
        int after = weigh_region(o->function->body).kernels;
        if (after == before || after <= 1)
            break;
    }
}

// The passes on updates need to see what fusion has put into each update.
static void fuse_updates(Optimiser *o) {
    int updates = weigh_region(o->function->body).updates;
    if (updates)
        run(o, o->for_blocks ? turn_patches_too_into_maps : turn_updates_into_maps);
    if (weigh_region(o->function->body).updates < updates)
        fuse(o);
    if (weigh_region(o->function->body).updates)
        run(o, update_in_place);
}

static bool updates_in_loops(const Optimiser *o) {
    Weight weight = weigh_region(o->function->body);
    return weight.loops && weight.updates && !o->for_blocks;
}

// These passes come after all fusion, which knows nothing of a BORROW.
static void reorder_loops(Optimiser *o) {
    if (!updates_in_loops(o))
        return;
    if (!awaits_trials(o->function)) // as for a parallel loop
        run(o, interchange_loops);
    if (!o->function->for_gpu)
        run(o, stage_rows);
    run(o, promote_elements);
    run(o, split_loops);
    run(o, forward_stores);
}

// One thread of a GPU is slow, so a serial loop is left as little as possible.
static void free_loops_for_gpu(Optimiser *o) {
    if (!o->function->for_gpu || o->for_blocks || !weigh_region(o->function->body).loops || awaits_trials(o->function))
        return;
    run(o, share_totals);
    if (run(o, distribute_loops))
        run(o, sink_loops);
}

static void hold_small_arrays(Optimiser *o) {
    if (!o->function->for_gpu && maps_records(o->function))
        run(o, nest_records);
    if (!has_small_arrays(o->function))
        return;
    run(o, scalarise);
    if (!o->function->for_gpu &&
        updates_in_loops(o)) // an update of a short slice has become several of single elements
        run(o, promote_elements);
}

static Function *verify(Arena *arena, Function *function) {
    ir_verify(arena, function);
    return function;
}

static void run_all(void *state) {
    Optimiser *o = state;
    run(o, o->for_blocks ? choose_for_blocks : verify);
    if (has_counting_while(o->function))
        run(o, count_loops);
    // Each round may leave one in the next loop out.
    for (int round = 0; round < MOST_ROUNDS; round++)
        if (!run(o, substitute_inductions))
            break;
    avoid_repeated_work(o);
    if (!o->function->for_gpu) // where nothing would hold the records that it makes in registers
        run(o, split_records);
    fuse(o);
    if (!o->leaves_sums && has_narrow_sums(o->function)) {
        run(o, o->for_blocks ? widen_whole_sums : widen_sums);
        fuse(o);
    }
    fuse_updates(o);
    if (o->function->for_gpu && updates_in_loops(o))
        run(o, split_nests);
    if (!o->for_blocks && weigh_region(o->function->body).loops) {
        run(o, sink_loops);
        run(o, sink_into_rows);
    }
    run(o, fuse_row_folds);
    if (!o->for_blocks && may_hide_contractions(o->function))
        run(o, expose_contractions);
    if (!o->for_blocks && !o->function->for_gpu && weigh_region(o->function->body).updates)
        run(o, fuse_sibling_updates);
    reorder_loops(o);
    free_loops_for_gpu(o);
    run(o, o->for_blocks ? compile_loops : compile_nests);
    if (!o->for_blocks) {
        run(o, separate_windows);
        run(o, slide_windows);
    }
    hold_small_arrays(o);
    if (!o->for_blocks && !o->function->for_gpu && weigh_region(o->function->body).loops) {
        run(o, distribute_loops);
        run(o, peel_folds);
        run(o, hoist_exits);
    }
    if (!o->for_blocks && !o->function->for_gpu && has_sorts(o->function)) {
        run(o, narrow_sorts);
        run(o, carry_with_sorts);
    }
    if (!o->for_blocks && o->function->for_gpu) {
        run(o, turn_columns);
        run(o, pair_sweeps);
    }
    if (!o->for_blocks && awaits_trials(o->function))
        run(o, add_trials);
    if (!o->for_blocks && o->function->for_gpu)
        run(o, box_scalars);
    o->pass = o->for_blocks ? copy_locals_for_blocks : copy_locals;
    o->next = o->lasting;
    apply(o);
    if (!o->for_blocks)
        run(o, order_kernels);
}

static Function *run_optimiser(Optimiser o) {
    plica_status status = arena_try(o.lasting, run_all, &o);
    arena_free(&o.passing[0]);
    arena_free(&o.passing[1]);
    if (status)
        arena_fail(o.lasting, status);
    return o.function;
}

Function *optimise(Arena *arena, Function *function) {
    return run_optimiser((Optimiser){.lasting = arena, .function = function});
}

// The passes that change their argument come after one that has copied it.
Function *optimise_for_blocks(Arena *arena, const Function *function, bool widens_sums) {
    return run_optimiser((Optimiser){
        .lasting = arena, .function = (Function *)function, .for_blocks = true, .leaves_sums = !widens_sums});
}
