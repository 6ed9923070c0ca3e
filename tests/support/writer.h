// The inside of the random program generator: what is in scope, what it costs, and how lines get written.
//
// Any statement may be written anywhere, so nesting needs no code of its own. What keeps a program quick is the budget:
// no statement may visit more elements than that, counting the repeats of the lambdas and loops around it.
#ifndef PLICA_TESTS_WRITER_H
#define PLICA_TESTS_WRITER_H

#include "tests/support/dice.h"
#include "tests/support/harness.h"
#include "tests/support/random_program.h"

enum { TOP_RANK = 4 };

// Extents with the same text are equal when the program runs.
typedef struct Extent {
    const char *text;
    int64_t bound; // it is no more than this
    bool nonempty; // it is certainly not zero
    int depth;     // of the innermost block whose names the text uses; 0 if a signature could say it
} Extent;

typedef struct Extents {
    int rank;
    Extent axes[TOP_RANK];
} Extents;

typedef struct Local {
    const char *name;
    Type type;
    Extents shape;
    const char *below; // for an index: the extent that it is within
    bool assignable;
    bool used; // something depends on its latest value
} Local;

// What a block restores when it ends.
typedef struct Surroundings {
    int depth, lambdas;
    int first_local;      // of this block
    int first_assignable; // the first local of the innermost lambda
    int64_t repeats;
} Surroundings;

typedef struct Writer {
    Dice dice;
    RandomProgram program;
    LIST(Local *) scope;
    Surroundings here;
    int64_t budget, main_elements;
    int name_count, expression_depth;
    bool for_cpu; // as for random_cpu_program()
    bool prints;  // as for random_printing_program()
} Writer;

// ---- Text (writer.c) ----

// Replaces $1 to $9 in `form` with `parts`, $T with the name of `type`, and these with new random scalars: $x of
// `type`, $p a bool, $a of any type, $i of any integer type, and $k an i64 that is often near an index in scope. $c is
// one of `type` for an operator to capture.
const char *fill_form(Writer *w, Type type, const char *form, const char *const *parts);

#define FILL(w, type, form, ...) fill_form(w, type, form, (const char *[]){__VA_ARGS__})
#define TEXT(w, form, ...) FILL(w, PLICA_I64, form, __VA_ARGS__)

void write_line(Writer *w, const char *text);
const char *new_name(Writer *w);

// `list`, which may be NULL, then the separator and `item`.
const char *listed(const char *list, const char *separator, const char *item);

// ---- Scopes (writer.c) ----

Local *add_local(Writer *w, const char *name, Type type, Extents shape);
Local *add_scalar_local(Writer *w, Type type);
Local *write_let(Writer *w, Type type, Extents shape, const char *value);
Local *write_var(Writer *w, Type type, Extents shape, const char *value);

// The caller writes the lines that open and close a block.
Surroundings enter_block(Writer *w, int64_t repeats);
Surroundings enter_lambda(Writer *w, Extents shape);
void leave_block(Writer *w, Surroundings outer);

// Adds an index for each axis, and returns them as a lambda's parameters.
const char *add_indices(Writer *w, Extents shape);

// These favour recent locals, so that statements form chains. They return NULL if there is none.
Local *pick_scalar(Writer *w);
Local *pick_readable(Writer *w);                       // an array of any size
Local *pick_array(Writer *w, int lowest, int highest); // one of such a rank, that the budget allows a pass over
Local *pick_sibling(Writer *w, const Local *local);    // one of the same shape, perhaps itself
Local *pick_index(Writer *w, const char *below);       // NULL stands for any extent
Local *pick_assignable(Writer *w, bool must_be_array);

// ---- Shapes (writer.c) ----

Extent literal_extent(int64_t size);

// `form` is an expression in $1, which stands for `extent`.
Extent derived_extent(Writer *w, Extent extent, const char *form, int64_t bound, bool nonempty);

// Names the size of an axis of `array` that only running the program can tell, and makes that its extent.
void measure_axis(Writer *w, Local *array, int axis, int64_t bound);

// Of a rank up to `highest`, from extents in scope and small numbers, and affordable.
Extents pick_extents(Writer *w, int highest);

Extents with_axis(Extents shape, int axis, Extent extent);
Extents without_axis(Extents shape, int axis);
Extents followed_by(Extents outer, Extents inner);
int64_t most_elements(Extents shape);
bool has_elements(Extents shape);
bool can_afford(const Writer *w, int64_t elements);
const char *extents_text(Extents shape);
int pick_axis(Writer *w, const Local *array);

// ---- Scalars (write_scalars.c) ----

const char *random_scalar(Writer *w, Type type);
const char *random_position(Writer *w);
const char *random_capture(Writer *w, Type type);

// The name of a maths function of one operand, whose result is a number for any from 0 to 20.
const char *random_function(Writer *w);

// `local`, scalar or array, as another type.
const char *converted(const Local *local, Type type);

// An operator that suits `type` and can be lifted, applied to $1 and $2.
const char *mixing_form(Writer *w, Type type);

// An index within `extent`, provided that is not empty.
const char *index_within(Writer *w, Extent extent);
const char *indices_within(Writer *w, Extents shape);

// The condition that `shape` is not empty.
const char *elements_exist(Extents shape);

// A scalar that depends on every unused local of this block, so that none of it is dead code.
const char *block_digest(Writer *w, Type type);

// ---- Statements ----
// Each writes nothing and returns false if the scope has nothing for it to work on.

// write_views.c
bool write_lifted(Writer *w);
bool write_chain(Writer *w);
bool write_slice(Writer *w);
bool write_backpermute(Writer *w);
bool write_reshape(Writer *w);
bool write_rearrangement(Writer *w);
bool write_replicate(Writer *w);
bool write_concat(Writer *w);
bool write_literal(Writer *w);
bool write_gather(Writer *w);
bool write_filter(Writer *w);
bool write_sort(Writer *w);

// write_folds.c
bool write_fold(Writer *w);
bool write_scan(Writer *w);
bool write_segments(Writer *w);
bool write_reductions(Writer *w);
bool write_mapped_fold(Writer *w);
bool write_inner_reductions(Writer *w);
bool write_permute(Writer *w);
bool write_running_totals(Writer *w);
bool write_scan_scatter(Writer *w);
bool write_spans(Writer *w);

// The text of a permute or scatter into `target`, of the same type and shape; or NULL.
const char *random_permute(Writer *w, const Local *target);

// write_grids.c
bool write_stencil_loop(Writer *w);
bool write_pipeline(Writer *w);
const Local *write_nested_stencils(Writer *w);
bool write_field_loop(Writer *w);
bool write_boxes(Writer *w);
bool write_neighbours(Writer *w);
bool write_lookup(Writer *w);

const char *random_boundary(Writer *w, const Local *array);

// `list`, and then a window's offsets for every axis from `first` on.
const char *random_offsets(Writer *w, const char *list, int first, int rank);

// write_facts.c
bool write_element_fact(Writer *w);
bool write_running_fact(Writer *w);
bool write_loop_fact(Writer *w);
bool write_shape_fact(Writer *w);

// A fold, scan or permute of `array` that rounds. No other statement may use it.
const Local *write_rounded(Writer *w, const Local *array);

// write_faults.c: at the top level, a value that most often has one index out of range; or NULL.
const Local *write_bad_index(Writer *w);

// write_idioms.c: at the top level, a value that no other statement may use; or NULL.
const Local *write_idiom(Writer *w);
const Local *write_algorithm_idiom(Writer *w);
const Local *write_box_filter(Writer *w);
const Local *write_row_loop(Writer *w);
const Local *write_lane_idiom(Writer *w);
const Local *write_small_idiom(Writer *w);
const Local *write_growth_idiom(Writer *w);
const Local *write_number_idiom(Writer *w);
const Local *write_gpu_idiom(Writer *w);
const Local *write_gpu_loop_idiom(Writer *w);

// write_loops.c
const Local *write_loop_nest(Writer *w);

// write_jumps.c
const Local *write_jumps(Writer *w);

// write_structs.c. Every program declares the struct.
extern const char RANDOM_STRUCT[];
const Local *write_structs(Writer *w);

// write_blocks.c, which has the rest
void write_statements(Writer *w, int count);

// Updates an assignable array, perhaps in a branch, a loop or a helper.
void write_change_of(Writer *w, Local *target);

#endif
