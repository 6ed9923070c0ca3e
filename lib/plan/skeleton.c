#include "lib/plan/skeleton.h"

enum {
    ONE_PHASE = 1 << PHASE_MAIN,
    TWO_PHASES = ONE_PHASE | 1 << PHASE_COMBINE,
    THREE_PHASES = TWO_PHASES | 1 << PHASE_REDUCE,
};

// clang-format off
const SkeletonRow skeleton_rows[SKELETON_COUNT] = {
    //                           name        phases        partials          coupling           passage  segmented  has_total
    [SKELETON_MAP]            = {"map",      ONE_PHASE,    PARTIALS_NONE,    TILES_INDEPENDENT, PASS_NOTHING, false, false},
    [SKELETON_FOLD]           = {"fold",     TWO_PHASES,   PARTIALS_BY_TILE, TILES_COMBINED,    PASS_PARTIAL, false, true},
    [SKELETON_ROW_FOLD]       = {"fold",     TWO_PHASES,   PARTIALS_BY_ROW,  TILES_COMBINED,    PASS_PARTIAL, false, true},
    [SKELETON_SEGMENTED_FOLD] = {"fold_seg", TWO_PHASES,   PARTIALS_BY_ROW,  TILES_MENDED,      PASS_PARTIAL, true,  true},
    [SKELETON_SCAN]           = {"scan",     THREE_PHASES, PARTIALS_BY_ROW,  TILES_CHAINED,     PASS_CARRY,   false, false},
    [SKELETON_SEGMENTED_SCAN] = {"scan_seg", THREE_PHASES, PARTIALS_BY_ROW,  TILES_CHAINED,     PASS_CARRY,   true,  false},
    [SKELETON_COMPACT]        = {"compact",  THREE_PHASES, PARTIALS_BY_ROW,  TILES_CHAINED,     PASS_COUNT,   false, true},
    [SKELETON_PERMUTE]        = {"permute",  ONE_PHASE,    PARTIALS_NONE,    TILES_INDEPENDENT, PASS_UPDATES, false, false},
};
// clang-format on

Skeleton skeleton_for(const Node *collective) {
    bool segmented = collective->parent->owner->traits.segmented;
    switch (collective->op) {
    case OP_STORE: return SKELETON_MAP;
    case OP_FOLD:
        if (segmented)
            return SKELETON_SEGMENTED_FOLD;
        return collective->traits.whole ? SKELETON_FOLD : SKELETON_ROW_FOLD;
    case OP_SCAN: return segmented ? SKELETON_SEGMENTED_SCAN : SKELETON_SCAN;
    case OP_COMPACT: return SKELETON_COMPACT;
    case OP_PERMUTE: return SKELETON_PERMUTE;
    default: UNEXPECTED(collective->op);
    }
}

Skeleton find_skeleton(const Node *kernel) {
    EACH (node, kernel->body->nodes)
        if (carries_total(node))
            return skeleton_for(node);
    EACH (node, kernel->body->nodes)
        if (is_collective(node) && node->op != OP_STORE)
            return skeleton_for(node);
    return SKELETON_MAP;
}
