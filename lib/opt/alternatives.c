// Some of the prelude has two ways to one result, because the quicker way cannot run in blocks. They stand in a branch
// on `true`, which any other copy settles for the first.
#include "lib/opt/passes.h"

#include "lib/opt/rewrite.h"

static bool take_alternative(Rewriter *r, const Node *node) {
    if (node->traits.unless_in_blocks)
        set_copies(r, node->results, copy_region(r, node->otherwise, NO_VALUES));
    return node->traits.unless_in_blocks;
}

Function *choose_for_blocks(Arena *arena, Function *function) {
    return rewrite(&(Rewriter){.hook = take_alternative}, arena, function);
}
