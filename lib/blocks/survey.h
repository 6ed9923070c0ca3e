// Which steps of a function can run on a block of the outermost axis, and what must pass between the blocks.
//
// An array is *cut* if each block holds only its own rows of it. All other values are the same for every block.
// A kernel that reads or stores a cut array is cut too, along the axis of its index space that picks the rows.
#ifndef PLICA_BLOCKS_SURVEY_H
#define PLICA_BLOCKS_SURVEY_H

#include "lib/analysis/reach.h"
#include "lib/plan/plan.h"
#include "lib/plan/skeleton.h"
#include "plica_blocks.h"

enum { UNCUT = -1 };

typedef struct Survey {
    const Function *function;
    bool streams; // blocks come one after another, so none can hear from a later one
    const plica_part *arg_parts;
    const plica_part *result_parts; // may be NULL
    bool on_device;                 // where any step may fail

    bool *cut;         // by value
    bool *late;        // by value: in a stream, it is known only after the last block
    bool *late_nodes;  // by node: it needs such a value
    Reach *reaches;    // by kernel: its cut axis or UNCUT, and the halo that it needs
    Passage *passages; // by sink
} Survey;

// Fills in all but the first five fields, or fails through the arena with the reason.
void survey_blocks(Arena *arena, Survey *survey);

static inline bool is_cut(const Survey *survey, const Value *value) {
    return survey->cut[value->id];
}

static inline int cut_axis(const Survey *survey, const Node *kernel) {
    return survey->reaches[kernel->id].axis;
}

static inline Value *length_of(const Value *array) {
    return array->shape.items[0];
}

// Whether a fold or permute must meet its elements in order, although the blocks of a kernel that is cut along `axis`
// take turns in that order.
static inline bool needs_stripes(const Node *sink, int axis) {
    bool keeps_order = sink->op == OP_FOLD || needs_fixed_order(sink);
    return axis > 0 && keeps_order && !is_known_operator(sink->body);
}

// ---- What the survey's files share ----

typedef struct Surveyor {
    Arena *arena;
    Survey *survey;
    FreeFinder finder;
    bool changed;
    Values wishes; // whole arrays that had better be cut

    const char *refusal, *hint; // the first, or NULL
    Site site;
} Surveyor;

void refuse_step(Surveyor *s, const Node *node, const char *reason, const char *hint);

// Marks what is late, and refuses what would need a second pass.
void survey_stream(Surveyor *s);

#endif
