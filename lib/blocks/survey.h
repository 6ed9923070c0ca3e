// Which steps of a function can run on a block of the outermost axis, and what must pass between the blocks.
//
// An array is *cut* if each block holds only its own rows of it. All other values are the same for every block.
// A kernel that reads or stores a cut array is cut too, along the axis of its index space that picks the rows. Among
// ranks every step can run, since the rows that it needs can be fetched. A stream must refuse some.
#ifndef PLICA_BLOCKS_SURVEY_H
#define PLICA_BLOCKS_SURVEY_H

#include "lib/analysis/reach.h"
#include "lib/plan/plan.h"
#include "lib/plan/skeleton.h"
#include "plica_blocks.h"

enum { UNCUT = -1 };

// How a READ of a cut array comes by the rows that its block may lack. Each way is dearer than the one before.
typedef enum Fetch {
    FETCH_HALO,   // they lie within the kernel's reach of its own
    FETCH_BOX,    // they lie in a box that follows from the cuts (boxes.c)
    FETCH_GHOSTS, // an inspector lists them (inspector.c). A PERMUTE can have its rows listed too
    FETCH_WHOLE,  // every rank gets the whole array
} Fetch;

// What a kernel takes from cut arrays.
typedef struct Intake {
    Nodes reads;
    Values wholes;   // the arrays that it needs all of
    Nodes listed;    // the READs and PERMUTEs with FETCH_GHOSTS
    Values deciders; // the values from outside the kernel that decide the rows of those
    bool is_chained; // so do elements that are ghosts themselves
} Intake;

// The part of the kernels that their inspectors need.
typedef struct Slice {
    bool *needed;   // by value
    bool *computed; // by node: a result or its CHECK is needed
    bool *entered;  // by node: a listed row is worked out inside it
} Slice;

typedef struct Survey {
    const Function *function;
    bool streams; // blocks come one after another, so none can hear from a later one
    const plica_part *arg_parts;
    const plica_part *result_parts; // may be NULL
    bool on_device;                 // where any step may fail
    int grid_axes;                  // along how many the blocks are cut, if they lie on a grid; otherwise 0
    bool lists_ghosts;              // the exchange has the steps for that

    bool *cut;         // by value
    bool *late;        // by value: in a stream, it is known only after the last block
    bool *lags;        // by value: in a stream, its rows come later than the arguments' do
    bool *delayed;     // by kernel: it holds rows back (delays.c)
    bool holds_rows;   // some kernel does
    bool *late_nodes;  // by node: it needs such a value
    Reach *reaches;    // by kernel: its cut axis or UNCUT, and the halo that it needs
    Passage *passages; // by sink
    Intake *intakes;   // by kernel
    Fetch *fetches;    // by READ or PERMUTE
    int *listed_axes;  // by those with FETCH_GHOSTS: how many of the array's axes pick a ghost. The rest come whole
    Slice slice;
    bool is_tangled; // a kernel needs a whole array only because a scan in it decides which rows it reads

    const char *refusal, *hint; // the first reason why it cannot run, or NULL
    Site site;
} Survey;

// Turns each loop that is marked `in_parts` into a step (parts.c). The second gives such a step's axis, or else UNCUT.
const Function *set_parts_aside(Arena *arena, const Function *function);
int axis_of_parts(const Node *node);

// Fills in all but the first seven fields.
void survey_blocks(Arena *arena, Survey *survey);

// The same for blocks on a grid, for which it finds only what is cut.
void survey_grid(Arena *arena, Survey *survey);

// The first of the function's arguments on the grid. Just the arrays that begin with its sizes are cut.
const Value *first_on_grid(const Survey *survey);
bool spans_grid(const Survey *survey, Values sizes);

// Whether an outermost kernel is cut. If so, this gives its axis for each of the grid's. One that makes no blocks may
// be shorter than the grid, as a fold of the interior is, and may have its axes in any order.
bool lies_on_grid(const Survey *survey, const Node *kernel, int *axes);

// Copies of the surveyed function. In the first, no fold joins several axes of a grid into one (grid_joins.c). In the
// second, each fold of several axes has one kernel (grid_nests.c).
const Function *part_joined_axes(Arena *arena, const Survey *survey);
const Function *lift_inner_folds(Arena *arena, const Survey *survey);

// Surveys an optimised copy of the function. If that cannot run, it fails through the arena with the reason.
void optimise_and_survey(Arena *arena, Survey *survey);

static inline bool is_cut(const Survey *survey, const Value *value) {
    return survey->cut[value->id];
}

static inline bool any_cut(const Survey *survey, Values values) {
    EACH (value, values)
        if (is_cut(survey, value))
            return true;
    return false;
}

static inline int cut_axis(const Survey *survey, const Node *kernel) {
    return survey->reaches[kernel->id].axis;
}

static inline Value *length_of(const Value *array) {
    return array->shape.items[0];
}

// The row that a READ or a PERMUTE touches.
static inline Value *row_touched(const Node *node) {
    return (node->op == OP_READ ? read_index(node) : permute_index(node)).items[0];
}

// The coordinates that pick the ghost of a listed READ or PERMUTE.
static inline Values ghost_index(const Survey *survey, const Node *node) {
    return values_slice(node->op == OP_READ ? read_index(node) : permute_index(node), 0, survey->listed_axes[node->id]);
}

// The one of those that is worked out last.
Value *last_coordinate(const Survey *survey, const Node *node);

// Whether the kernel is cut between its segments, so that a block has only whole ones.
static inline bool is_cut_by_segments(const Survey *survey, const Node *kernel) {
    return kernel->traits.segmented && kernel_sizes(kernel).count == 1 && cut_axis(survey, kernel) == 0;
}

// Whether `coordinate` has bounds that follow from those of the index of `kernel`. If so, this adds the invariants that
// they need to `inputs`.
bool has_bounds(Arena *arena, const Node *kernel, int axis, Value *coordinate, Values *inputs);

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
    int burdens;   // the uses of cut arrays that need all their rows at once, or one element on each trip of a loop
} Surveyor;

void refuse_step(Surveyor *s, const Node *node, const char *reason, const char *hint);

// Whether blocks along `axis` cut across what the sink or scan combines.
bool is_cut_across(const Node *node, int axis);

// Chooses the axis along which the kernel is cut, and how each of its reads is fetched.
void survey_reads(Surveyor *s, const Node *kernel);

// Once the cut arrays are settled: finds the kernel's slice, or else gives up listing its rows.
void survey_ghosts(Surveyor *s, const Node *kernel);

// Marks what is late, and refuses what would need a second pass.
void survey_stream(Surveyor *s);

#endif
