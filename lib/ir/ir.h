// The typed array AST: one structured IR for whole arrays and for their elements.
//
// A function is a region; a region is a list of nodes; a node has operands, results and perhaps regions of its own. A
// value is a scalar, or an array of one scalar type: tuples end at the builder, as several values. A node sees the
// earlier values of its own region and of those around it. Any node may stand inside a kernel, other kernels included.
//
// Only CHECK and EXTERN fail (memory aside), and only READ and the sinks touch elements. They do so unchecked, relying
// on the CHECKs and branches before them, so they never move ahead of those.
//
// Below, w is a number of fields, and r a rank.
//
//   node      operands                      results  meaning
//   CONSTANT                                1        `constant`; belongs to no region
//   DIM       array                         1        the array's size along `axis`
//   DECLARE   array, sizes[r]                        a note that a parameter has been checked to have these sizes
//   READ      array, index[r]               1        one element
//   CHECK     holds, shown...                        fails with `fault` unless `holds`
//   PRINT     shown...                               gives the host the line `fault`; never dropped or repeated, and
//                                                    never in an operator
//   IF        condition                     w        what `body` yields, or else `otherwise`
//   FOR       count, initial[w]             w        runs `body`(counter, state[w]) max(count, 0) times, from
//                                                    counter 0; it yields the next state
//   WHILE     initial[w]                    w        runs `body`(state[w]) until its one TEST ends it
//   TEST      condition, state[w]                    directly in a WHILE: unless `condition`, leaves with `state`
//   ADDRESS                                 1        `constant`, a C function's; kernels take it as an argument
//   CALL      address, arguments...         1        that pure function of scalars; like a READ, it stays guarded.
//                                                    With the constant 0 for an address it is a claim: see ir_claim()
//   EXTERN    arguments..., sizes...        w        a step that `binding` supplies, with each result's sizes in turn;
//                                                    never in a kernel, dropped, repeated or moved past another
//   LITERAL   elements...                   1        an array of rank 1
//   BLANK     sizes[r]                      1        an array whose elements are all written before they are read
//   BORROW    array                         1        directly in a kernel: that array from outside, of which this
//                                                    element updates a part that no other reads or updates
//   SORT      array                         1        stable and ascending along the last axis; NaNs last, -0 equal to 0
//   ARGSORT   fields[w]                     1        the i64 positions that would sort tuples of these fields so
//             either, then [low, high]               if `partial`, only the places from low to high of each row, both
//                                                    included, are to be read. They may reach beyond the row
//   SORT      first, second                 1        the sort of these two arrays of rank 1 together; never in a kernel
//   SORT      keys, others[w]               w + 1    if it `carries`: each of these arrays of one length and of rank 1,
//                                                    in the order of the keys; never in a kernel
//   KERNEL    sizes[r] (r >= 0), [offsets]           runs `body`(index[r]) at every index, in row-major order or as if
//
// A kernel has no results of its own. Its sinks stand directly in its body, and *their* results belong to the region
// around the kernel, once it has ended. Seeds, targets and inner sizes come from outside the kernel too. A row is the
// kernel's last axis; in a `segmented` kernel, `offsets` (i64, rank 1, already checked) cuts each row into segments.
//
//   STORE     values[w], inner sizes...     w        arrays of the kernel's shape. The values may all be arrays of
//                                                    those inner sizes, whose axes are appended. If `in_place`, it
//                                                    gives one array of the inner sizes, with every element's updates
//   FOLD      values[w], [seeds[w]]         w        combines each row, each segment, or if `whole` everything; without
//                                                    seeds none of these may be empty
//   PERMUTE   values[w], targets[w],        w        the targets, with the values combined into them at `index` where
//             keep, index[r]                         `keep` holds; with no `body`, overwriting
//   COMPACT   values[w], keep               w        in a kernel of rank 1: the values where `keep` holds, in order
//   SCAN      values[w], [seeds[w]]         w        not a sink: its results are scalars for the rest of the body, the
//                                                    combination of the row or segment up to this element (or, if
//                                                    `exclusive`, up to the one before, which needs seeds)
//
// The `body` of a FOLD, SCAN or PERMUTE is its operator, from (left[w], right[w]) to w values. It sees nothing of the
// kernel's body.
#ifndef PLICA_IR_IR_H
#define PLICA_IR_IR_H

#include "lib/base/error.h"
#include "lib/base/list.h"
#include "lib/base/switches.h"
#include "lib/maths/maths.h"
#include "lib/scalar/scalar.h"

#include <stdio.h>

enum { MAX_RANK = PLICA_MAX_RANK, NO_ORIGIN = -1 };

// The operands that a CHECK or a PRINT can show: in its text, for its element, and in all.
enum { MOST_TEXT_WORDS = 64, MOST_ELEMENT_WORDS = 2 * MAX_RANK - 1, MAX_SHOWN = MOST_TEXT_WORDS + MOST_ELEMENT_WORDS };

typedef struct Value Value;
typedef struct Node Node;
typedef struct Region Region;
typedef LIST(Value *) Values;
typedef LIST(Node *) Nodes;

// What an i64 is known to lie within, ends included.
typedef struct Range {
    int64_t low, high;
} Range;

struct Value {
    int id;     // unique in its function, and below value_count
    int origin; // the id of the plan's value that a closed kernel's stands for, or NO_ORIGIN; otherwise its own
    Type type;
    int rank;
    Values shape;      // i64 scalars; sizes that are the same value are known to be equal
    Node *node;        // NULL for a region's parameter
    int position;      // among the node's results or the region's parameters
    Region *region;    // where it can be used; NULL for a constant
    Range range;       // for an i64 scalar
    Value *limit;      // for a closed kernel's free value that was a counter: its counter_limit()
    const char *name;  // for listings; may be NULL
    const char *alias; // the name by which the program has last used it, for the elaborator's messages; may be NULL
};

// A function of the program that was being inlined.
typedef struct Caller {
    const char *name;
    Site call;
    const struct Caller *outer; // NULL for the export
} Caller;

// What a CHECK or a PRINT reports.
typedef struct Fault {
    plica_status status;
    const char *format;   // as in message.h: each "{}" stands for the next shown operand
    const char *text;     // the user's own words, which follow unchanged; may be NULL
    const char *hint;     // for when a shown operand is negative; may be NULL
    const char *element;  // as in message.h: the index that was being computed; may be NULL
    int element_words;    // how many of the operands, at their end, are for that
    const Caller *caller; // the innermost; may be NULL
} Fault;

// What the host has supplied for an `extern fn`, a step or a scalar function; or for `print`.
typedef struct Binding {
    const char *name;
    plica_callback *step;
    void *user;
    void (*scalar)(void);
    plica_printer *print;
    const Type *types; // for one use of a step, the host's type of each argument and then each result; may be NULL
    struct Binding *earlier;
    bool lends;               // the step sets the `data` of its arrays, to memory of its own on the back end's side
    bool takes_device_memory; // its arguments and results are not moved to the host
    int host_arguments;       // but this many of the first arguments are
} Binding;

// What sets a node apart from others with its operator and operands.
typedef struct Traits {
    Scalar constant;         // CONSTANT, ADDRESS
    const Binding *binding;  // EXTERN
    const Fault *fault;      // CHECK, PRINT
    int axis;                // DIM, FOR; and a PERMUTE that lift_inner_folds() has made
    bool prints;             // a PRINT, and every node around one
    bool segmented;          // KERNEL
    bool was_loop;           // KERNEL: its CHECKs are made even if no result is needed, as a loop's are
    bool kept;               // STORE: `compute` asked for it, so it is not fused away
    bool is_copy;            // STORE: copy_locals() added it, where the walker would only share a reference
    bool in_place;           // STORE: the kernel updates in_place_source() itself
    bool whole;              // FOLD
    bool boxed;              // FOLD: it is `whole`, and each result is an array of one element
    bool in_matmul;          // FOLD: it has the looser bound on errors of a matrix product
    bool may_fuse;           // FOLD: a sum of products that may use fused multiply-adds
    bool partial;            // SORT, ARGSORT
    bool carries;            // SORT
    bool exclusive;          // SCAN
    bool distinct;           // PERMUTE: no two elements have the same index
    bool rows;               // PERMUTE: overwrites whole rows, of which one must win entirely
    bool if_steps_are_large; // IF: the walker also takes `body` where that is quicker than the kernel in `otherwise`
    bool in_parts;           // FOR of one trip: it keeps its array's shape, and could take any part of `axis` by itself
    bool unless_in_blocks; // IF on `true`: a function that is to run in blocks takes `otherwise`, which gives the same
    bool unless_on_gpu;    // such an IF: so does a function for a GPU
    bool on_trial;         // FOLD, SCAN, PERMUTE: the operator is yet to be tried for associativity, at run time
    bool flipped;          // SCAN: the program's operator gets the operands the other way round
    bool any_order;        // PERMUTE: the updates of one place need not be made in a fixed order
    bool is_shared;        // PERMUTE, for a GPU: other elements may make such updates of the same borrowed places
} Traits;

struct Node {
    int id; // unique in its function, and below node_count
    Op op;
    Values operands, results;
    Region *body, *otherwise;
    Region *parent;
    Traits traits;
    Site site;
};

struct Region {
    Node *owner;    // NULL for a function's
    Region *parent; // the region whose values it sees; for an operator, the one around the kernel
    int depth;
    Values parameters;
    Nodes nodes;
    Values yields;
};

typedef struct Function {
    plica_signature signature; // one entry for each of the body's parameters and yields
    Region *body;
    int value_count, node_count;
    int placing_count;  // how many of the last parameters only say where a block lies, and so seldom change
    const Maths *maths; // of the processor that will run it; without them, maths functions are not folded
    bool for_gpu;       // its kernels will run on one, so the passes that suit only a CPU leave it alone
    bool has_fma;       // the processor that will run it has fused multiply-add
    Switches *switches; // shared with every copy of the function
} Function;

typedef LIST(Function *) Functions;

static inline bool places_block(const Function *function, const Value *parameter) {
    return parameter->position >= function->body->parameters.count - function->placing_count;
}

// A list of the values named, alive until the end of the enclosing block. The builder copies what it keeps.
#define VALUES(...) ((Values){(Value *[]){__VA_ARGS__}, COUNT_OF(((Value *[]){__VA_ARGS__})), 0})
#define NO_VALUES ((Values){0})

static inline Values values_slice(Values values, int first, int count) {
    return (Values){count ? values.items + first : NULL, count, 0};
}

static inline Values values_from(Values values, int first) {
    return values_slice(values, first, values.count - first);
}

static inline Value *values_last(Values values) {
    return values.items[values.count - 1];
}

Values values_join(Arena *arena, Values first, Values second);
bool values_equal(Values a, Values b);

// The position of `value`, or -1.
int values_find(Values values, const Value *value);

// The position of the value that has the same origin as `value`, or -1.
int values_find_origin(Values values, const Value *value);

static inline bool made_by(const Value *value, Op op) {
    return value->node && value->node->op == op;
}

static inline bool is_constant(const Value *value) {
    return made_by(value, OP_CONSTANT);
}

static inline Scalar constant_of(const Value *value) {
    return value->node->traits.constant;
}

// Whether `value` is that integer or bool constant.
static inline bool is_integer(const Value *value, int64_t integer) {
    return is_constant(value) && !type_in(value->type, REALS) && constant_of(value).i == integer;
}

static inline bool is_claim(const Node *node) {
    return node->op == OP_CALL && is_constant(node->operands.items[0]);
}

static inline Value *operand(const Node *node, int position) {
    return node->operands.items[position];
}

static inline Value *left_of(const Value *value) {
    return operand(value->node, 0);
}

static inline Value *right_of(const Value *value) {
    return operand(value->node, 1);
}

static inline bool adds_constant(const Value *value) {
    return made_by(value, OP_ADD) && is_constant(right_of(value));
}

// A sink or a SCAN.
static inline bool is_collective(const Node *node) {
    return op_has(node->op, COLLECTIVE);
}

static inline bool is_sink(const Node *node) {
    return op_has(node->op, SINK);
}

// Whether it keeps something from one element to the next.
static inline bool carries_total(const Node *node) {
    return op_has(node->op, CARRIES);
}

static inline bool is_loop(const Node *node) {
    return op_has(node->op, LOOP);
}

// For a kernel's index, a FOR's counter or a free value that stands for one, the size that it stays below; or NULL.
Value *counter_limit(const Value *value);

// Whether `inner` is `outer` or lies inside it.
bool region_encloses(const Region *outer, const Region *inner);

// Whether `value` is made inside `region`, at any depth.
bool is_within(const Value *value, const Region *region);

// ---- The operands of each kind of node ----

static inline Values kernel_sizes(const Node *kernel) {
    return values_slice(kernel->operands, 0, kernel->body->parameters.count);
}

static inline Value *kernel_offsets(const Node *kernel) {
    return kernel->traits.segmented ? values_last(kernel->operands) : NULL;
}

// For a sink or a SCAN.
static inline Values sink_values(const Node *sink) {
    return values_slice(sink->operands, 0, sink->results.count);
}

// A FOLD's or SCAN's seeds, which may be none.
static inline Values sink_seeds(const Node *sink) {
    return values_from(sink->operands, sink->results.count);
}

static inline Values store_inner_sizes(const Node *store) {
    return values_from(store->operands, store->results.count);
}

static inline Values permute_targets(const Node *permute) {
    return values_slice(permute->operands, permute->results.count, permute->results.count);
}

static inline Values permute_index(const Node *permute) {
    return values_from(permute->operands, 2 * permute->results.count + 1);
}

// For a PERMUTE or COMPACT.
static inline Value *sink_keep(const Node *sink) {
    return operand(sink, (sink->op == OP_PERMUTE ? 2 : 1) * sink->results.count);
}

static inline Values read_index(const Node *read) {
    return values_from(read->operands, 1);
}

static inline bool is_sort(const Node *node) {
    return node->op == OP_SORT || node->op == OP_ARGSORT;
}

static inline Values sort_arrays(const Node *sort) {
    return values_slice(sort->operands, 0, sort->operands.count - 2 * sort->traits.partial);
}

static inline bool is_joined_sort(const Node *sort) {
    return sort->op == OP_SORT && !sort->traits.carries && sort_arrays(sort).count == 2;
}

// For a FOR or WHILE.
static inline Values loop_initial(const Node *loop) {
    return values_from(loop->operands, loop->op == OP_FOR);
}

static inline Values loop_state(const Node *loop) {
    return values_from(loop->body->parameters, loop->op == OP_FOR);
}

// For a CHECK or a PRINT.
static inline Values shown_operands(const Node *node) {
    return values_from(node->operands, node->op == OP_CHECK);
}

// Those of them that name an element; none for any other node.
static inline Values element_operands(const Node *node) {
    return values_from(node->operands,
                       node->operands.count - (node->traits.fault ? node->traits.fault->element_words : 0));
}

static inline Values extern_arguments(const Node *step) {
    int count = step->operands.count;
    EACH (result, step->results)
        count -= result->rank;
    return values_slice(step->operands, 0, count);
}

// ---- Reporting ----

// Fails with PLICA_ERROR_INTERNAL unless `function` keeps the rules above.
void ir_verify(Arena *arena, const Function *function);

// Prints a comment after a node, or nothing.
typedef void Annotate(FILE *out, const Node *node, const void *state);

void ir_print(FILE *out, const Function *function, Annotate *annotate, const void *state);
void ir_print_value(FILE *out, const Value *value);

#endif
