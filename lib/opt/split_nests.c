// Loop fission, for a GPU. One field of a loop's state that needs its trips in order would keep all the others on one
// thread. So the fields whose trips are independent get a loop of their own:
//
//     for i in 0..n { b[i] = f(i); s += b[i]; }      for i in 0..n { b[i] = f(i); }  for i in 0..n { s += f(i); }
//
// The loop is copied twice on trial. The change is kept if pruning leaves no field in both copies.
#include "lib/opt/passes.h"

#include "lib/analysis/box.h"
#include "lib/opt/parallel_loops.h"

typedef struct LoopSplit {
    bool *is_free;       // by field: whether its trips are independent. NULL unless the loop is to be split
    Node *copies[2];     // for the other fields and for those, from the latest rewrite
    bool has_been_tried; // in vain
} LoopSplit;

typedef struct NestSplitter {
    Rewriter r;
    Arena *arena;
    LoopSplit *splits; // by node
    bool is_splitting;
} NestSplitter;

// ---- Which loops ----

// NULL unless some array is free and some field is not.
static bool *find_free_fields(Arena *arena, const Node *loop) {
    const StateField *fields = loop->results.count > 1 ? trace_if_candidate(arena, loop) : NULL;
    if (!fields)
        return NULL;
    bool *is_free = NEW_ARRAY(arena, bool, loop->results.count), has_free_array = false, has_other = false;
    EACH (result, loop->results) {
        is_free[result_at] = has_independent_field(arena, loop, &fields[result_at]);
        has_free_array |= is_free[result_at] && result->rank;
        has_other |= !is_free[result_at];
    }
    return has_free_array && has_other ? is_free : NULL;
}

// Lists the outermost loops in `region` that may yet be split.
static void find_loops(NestSplitter *s, const Region *region, Nodes *loops) {
    EACH (node, region ? region->nodes : (Nodes){0}) {
        LoopSplit *split = &s->splits[node->id];
        split->is_free = split->has_been_tried ? NULL : find_free_fields(s->arena, node);
        if (split->is_free) {
            PUSH(s->arena, *loops, node);
        } else if (node->op != OP_KERNEL) {
            find_loops(s, node->body, loops);
            find_loops(s, node->otherwise, loops);
        }
    }
}

// ---- The rewrite ----

// What the READ finds, if that has just been written there; or NULL.
static const Value *written_element(const Node *read) {
    const Value *array = operand(read, 0);
    bool was_written = made_by(array, OP_PERMUTE) && is_single_write(array->node) &&
                       values_equal(permute_index(array->node), read_index(read));
    return was_written ? operand(array->node, array->position) : NULL;
}

static void split_loop(NestSplitter *s, const Node *loop, LoopSplit *split) {
    Rewriter *r = &s->r;
    Values results = values_join(r->b.arena, loop->results, NO_VALUES);
    s->is_splitting = true;
    for (int is_free = 0; is_free < 2; is_free++) {
        copy_node(r, loop);
        split->copies[is_free] = copy_of(r, loop->results.items[0])->node;
        EACH (result, loop->results)
            if (split->is_free[result_at] == is_free)
                results.items[result_at] = copy_of(r, result);
    }
    s->is_splitting = false;
    set_copies(r, loop->results, results);
}

static bool split_node(Rewriter *r, const Node *node) {
    NestSplitter *s = (NestSplitter *)r;
    const Value *element = s->is_splitting && node->op == OP_READ ? written_element(node) : NULL;
    if (element)
        set_copies(r, node->results, VALUES(copy_of(r, element)));
    else if (!s->is_splitting && s->splits[node->id].is_free)
        split_loop(s, node, &s->splits[node->id]);
    else
        return false;
    return true;
}

static bool has_come_apart(const LoopSplit *split, const Node *loop) {
    Node *const *copies = split->copies;
    bool are_loops = copies[0] && copies[0]->op == OP_FOR && copies[1] && copies[1]->op == OP_FOR;
    return are_loops && copies[0]->results.count + copies[1]->results.count <= loop->results.count;
}

Function *split_nests(Arena *arena, Function *function) {
    NestSplitter s = {{.hook = split_node}, arena, NEW_ARRAY(arena, LoopSplit, function->node_count)};
    while (is_enabled(function->switches, SWITCH_GPU_SPLIT_NESTS)) {
        Nodes loops = {0};
        find_loops(&s, function->body, &loops);
        if (!loops.count)
            break;
        Function *trial = prune(arena, rewrite(&s.r, arena, function));
        bool is_kept = true;
        EACH (loop, loops) {
            s.splits[loop->id].has_been_tried = !has_come_apart(&s.splits[loop->id], loop);
            is_kept &= !s.splits[loop->id].has_been_tried;
        }
        if (is_kept && take_switch(function->switches, SWITCH_GPU_SPLIT_NESTS))
            return trial;
    }
    return NULL;
}
