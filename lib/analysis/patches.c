#include "lib/analysis/patches.h"

#include "lib/analysis/box.h"
#include "lib/analysis/uses.h"

// A longer run of updates is better made by a map.
enum { MOST_PATCHES = 2 * MAX_RANK };

// The kernel that makes `array` by overwriting a box of lower rank, outside all branches and loops; or NULL.
static const Node *face_update(const Value *array) {
    Box box;
    if (!made_by(array, OP_PERMUTE) || array->region->owner || array->node->results.count != 1)
        return NULL;
    const Node *kernel = array->node->parent->owner;
    return kernel_sizes(kernel).count < array->rank && box_update(kernel, &box) ? kernel : NULL;
}

// Adds the updates that lead from an argument to `result`, if all are of faces.
static void add_patches(Arena *arena, const int *whole_uses, const Value *result, Nodes *patches) {
    int before = patches->count;
    const Value *array = result;
    while (face_update(array) && whole_uses[array->id] == 1 && patches->count - before < MOST_PATCHES) {
        PUSH(arena, *patches, array->node->parent->owner);
        array = permute_targets(array->node).items[0];
    }
    if (array->node || whole_uses[array->id] != 1)
        patches->count = before;
}

Nodes find_patches(Arena *arena, const Function *function) {
    Nodes patches = {0};
    const int *whole_uses = NULL;
    EACH (result, function->body->yields) {
        if (!face_update(result))
            continue;
        whole_uses = whole_uses ? whole_uses : count_whole_uses(arena, function);
        add_patches(arena, whole_uses, result, &patches);
    }
    return patches;
}

bool is_patch(Nodes patches, const Node *kernel) {
    EACH (patch, patches)
        if (patch == kernel)
            return true;
    return false;
}
