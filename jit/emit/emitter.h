// Emits the scalar code of the IR for any number of lanes, under a mask.
//
// Code runs only while at least one lane is active. An inactive lane holds an arbitrary value, never poison, and is
// kept from memory and from CHECKs by the mask.
#ifndef PLICA_EMIT_EMITTER_H
#define PLICA_EMIT_EMITTER_H

#include "lib/plan/frame.h"
#include "lib/plan/target.h"

#include <llvm-c/Core.h>

enum { MOST_LANES = TILE_MULTIPLE };

// A scalar of the IR, in every lane. It is uniform (one scalar), linear (an i64 scalar for lane 0, and a constant
// `step` from lane to lane) or varying (a vector).
typedef struct Term {
    LLVMValueRef ref;
    Type type;
    bool varying;
    int64_t step;
    // In a guess alone, and if not 0: the step comes only before every `stretch`th lane, counting from `-phase`.
    int8_t stretch, phase;
    bool detached; // it has come through a buffer, and its operands' terms are out of date
    // Where a varying term came from, so that one lane can be had without taking the vector apart. These may be NULL.
    LLVMValueRef home;           // memory that holds it for as long as it is used
    const struct View *source;   // the array that this memory is in
    const struct Term *narrower; // the integers that it was widened from
} Term;

// An array of the IR.
typedef struct View {
    LLVMValueRef data;
    Type type;
    int rank;
    LLVMValueRef strides[MAX_RANK]; // uniform, in elements, and constants where the variant fixes them
    Term sizes[MAX_RANK];
    int fixed; // this many leading axes are already indexed, by `at`
    Term at[MAX_RANK];
    bool flat;     // its elements are evenly spaced in row-major order
    bool per_lane; // each lane has an array of its own, and their elements are interleaved
    bool argument; // an input of the kernel; an element that is read is not written before the body ends
    bool constant; // nothing writes it while the kernel runs
    bool prefetches;
    bool distant;       // scattered elements are worth prefetching too
    LLVMValueRef table; // all its elements, if they are held in registers
    bool streams;       // it is written past the cache
} View;

// What is known of a test. For a border operator, HOLDS says that it changes nothing.
typedef enum Assumption { NOT_ASSUMED, HOLDS, FAILS, LANES_AGREE } Assumption;

typedef struct Emitter Emitter;

// What a target does in its own way if its kernels can neither return a status nor call into C.
typedef struct Platform {
    void (*leave)(const Emitter *e, int status); // ends the current block
    void (*poll)(const Emitter *e);
    void (*grow)(Emitter *e, LLVMValueRef slot, Term bytes);
    void (*sort)(Emitter *e, const Node *sort); // whose result has its memory
    LLVMValueRef (*maths)(Emitter *e, Op op, Type type, LLVMValueRef x, LLVMValueRef y);
} Platform;

struct Emitter {
    Arena *arena;
    const Plan *plan;
    Isa isa;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMValueRef function, frame, worker;
    Term zero;  // that LLVM cannot see through
    Term ahead; // how many lanes ahead arguments are prefetched

    int checks_before; // the kernel, in its plan
    bool polls;        // every loop watches the stop flag

    int lanes;
    LLVMValueRef mask; // NULL when every lane is active
    bool full;         // every lane stands for an element, even where a branch has masked it off

    Term *terms;         // by value
    View **views;        // by value
    View **squares;      // by result of a READ or STORE: the transposed copy that stands in for its array, or NULL
    bool *varies;        // by value: what predict_varying() found
    const Node **guards; // by index: the assumed node that keeps it inside, or NULL
    Assumption *assumed; // by node
    struct Exit *exit;   // of the innermost WHILE

    // The back end's: emits a KERNEL, a SCAN or a sink.
    void (*emit_skeleton)(Emitter *e, const Node *node);
    const Platform *platform; // NULL on a CPU
};

static inline bool is_uniform(Term term) {
    return !term.varying && !term.step;
}

static inline Term uniform(Type type, LLVMValueRef ref) {
    return (Term){ref, type, false, 0};
}

static inline Term varying(Type type, LLVMValueRef ref) {
    return (Term){ref, type, true, 0};
}

// ---- values.c: types, constants and vectors ----

// A bool is an i1, and in memory an i8.
LLVMTypeRef scalar_type(const Emitter *e, Type type);
LLVMTypeRef memory_type(const Emitter *e, Type type);
LLVMTypeRef pointer_type(const Emitter *e);

// `type`, with as many lanes as `model` has.
LLVMTypeRef shaped_like(LLVMTypeRef type, LLVMValueRef model);

Term constant(const Emitter *e, Type type, Scalar value);
LLVMValueRef constant_like(const Emitter *e, Type type, Scalar value, LLVMValueRef model);
Term integer(const Emitter *e, int64_t value);
Term real(const Emitter *e, Type type, double value);
Term truth(const Emitter *e, bool value);
LLVMValueRef int32(const Emitter *e, int value);

// Whether a term, or an LLVM integer, is a constant; if so, which.
bool known_integer(LLVMValueRef ref, int64_t *value);
bool is_known(Term term, int64_t value);

Term term_of(const Emitter *e, const Value *value);
Term *terms_of(const Emitter *e, Values values);
void bind_terms(Emitter *e, Values values, const Term *terms);

LLVMValueRef splat(const Emitter *e, LLVMValueRef scalar, int lanes);
LLVMValueRef vector_of(const Emitter *e, Term term);

// <0, step, 2 * step, ...>
LLVMValueRef lane_numbers(LLVMTypeRef type, int lanes, int64_t step);

// 0, 1, 2, ... as i32s.
Term lane_ids(const Emitter *e);

// The lanes `first`, `first + step`, ... of `low` followed by `high`, which may be NULL.
LLVMValueRef pick_lanes(const Emitter *e, LLVMValueRef low, LLVMValueRef high, int count, int first, int step);
LLVMValueRef shuffle(const Emitter *e, LLVMValueRef low, LLVMValueRef high, int count, const int *lanes);

// `count` is a power of two.
LLVMValueRef concatenate(const Emitter *e, const LLVMValueRef *pieces, int count);

LLVMTypeRef function_type(const Emitter *e, LLVMTypeRef result, const LLVMValueRef *arguments, int count);

// Calls an intrinsic with that many overloaded types, any function by address, and by name one without effects.
LLVMValueRef call_intrinsic(const Emitter *e, const char *name, const LLVMTypeRef *overloads, int overload_count,
                            LLVMValueRef *arguments, int count);
LLVMValueRef call_address(const Emitter *e, LLVMValueRef address, LLVMTypeRef result, LLVMValueRef *arguments,
                          int count);
LLVMValueRef call_pure(const Emitter *e, const char *name, LLVMTypeRef result, LLVMValueRef *arguments, int count);

#define REFS(...) (LLVMValueRef[]){__VA_ARGS__}, COUNT_OF(((LLVMValueRef[]){__VA_ARGS__}))
#define TYPES(...) (LLVMTypeRef[]){__VA_ARGS__}, COUNT_OF(((LLVMTypeRef[]){__VA_ARGS__}))

// An intrinsic that is overloaded on its first argument alone.
LLVMValueRef call_simple(const Emitter *e, const char *name, LLVMValueRef *arguments, int count);

// The member of a C struct at `offset` bytes.
LLVMValueRef member_address(const Emitter *e, LLVMValueRef base, size_t offset);
LLVMValueRef load_pointer(const Emitter *e, LLVMValueRef base, size_t offset);
Term load_integer(const Emitter *e, LLVMValueRef base, size_t offset);

void set_metadata(const Emitter *e, LLVMValueRef instruction, const char *name, LLVMValueRef *operands, int count);

// ---- flow.c: variables, branches, loops and masks ----

typedef struct Variable {
    LLVMValueRef address;
    Type type;
    int lanes; // 1 if it is uniform
} Variable;

// Room on the stack, of a size that the code alone decides.
LLVMValueRef stack_room(const Emitter *e, LLVMTypeRef type);

Variable variable(const Emitter *e, Term initial, bool varies);
Term get(const Emitter *e, Variable variable);
void set(const Emitter *e, Variable variable, Term term);

LLVMBasicBlockRef new_block(const Emitter *e);
void move_to(const Emitter *e, LLVMBasicBlockRef block);

// On a uniform condition.
typedef struct Branch {
    LLVMBasicBlockRef otherwise, end;
} Branch;

Branch if_begin(const Emitter *e, Term condition);
void if_else(const Emitter *e, Branch *branch);
void if_end(const Emitter *e, Branch branch);

// Goes on where the uniform `condition` holds, and to `exit` where it does not.
void continue_if(const Emitter *e, Term condition, LLVMBasicBlockRef exit);

// Like if_begin(), for code that is best kept out of the way.
Branch rarely_begin(const Emitter *e, Term condition);

// Like if_end(), but the branch makes the kernel return `status`.
void return_end(const Emitter *e, Branch branch, int status);

// Returns if another thread has failed.
void poll_stop(const Emitter *e);

// for (;;), which continue_if() leaves through `exit`.
typedef struct Cycle {
    LLVMBasicBlockRef head, exit;
} Cycle;

Cycle cycle_begin(const Emitter *e);
void cycle_end(const Emitter *e, Cycle cycle);

// for (index = begin; index < end; index += step), from a uniform `begin`. A lane is masked off from its own `end`.
typedef struct Loop {
    Term index, end, step;
    Variable counter;
    LLVMValueRef outer_mask;
    Branch guard;
    Cycle cycle;
} Loop;

Loop loop_begin(Emitter *e, Term begin, Term end, int64_t step);
void loop_end(Emitter *e, Loop loop);

// The active lanes in which `condition` holds.
LLVMValueRef mask_where(const Emitter *e, Term condition);
LLVMValueRef mask_bits(const Emitter *e, LLVMValueRef mask); // as an i64
LLVMValueRef bits_to_mask(const Emitter *e, LLVMValueRef bits);
Term any_lane(const Emitter *e, LLVMValueRef mask);
Term first_lane(const Emitter *e, LLVMValueRef mask);
Term count_lanes(const Emitter *e, LLVMValueRef mask);

// The largest value, or 0, that the i64 `term` has in an active lane.
Term largest_lane(Emitter *e, Term term);

// A term laid out so that one lane can be picked cheaply at run time.
typedef struct Spilled {
    Term term;
    LLVMValueRef buffer;
} Spilled;

Spilled spill(const Emitter *e, Term term);
Term lane_of(Emitter *e, Spilled spilled, Term lane);

// Scalar code for each lane of `mask`, in order.
typedef struct LaneLoop {
    Term lane;
    Variable left;
    int lanes;
    LLVMValueRef outer_mask;
    Cycle cycle;
} LaneLoop;

LaneLoop lanes_begin(Emitter *e, LLVMValueRef mask);
void lanes_end(Emitter *e, LaneLoop loop);

// ---- operators.c, indices.c, maths.c ----

Term emit_operation(Emitter *e, Op op, Type type, const Term *operands);
Term unary(Emitter *e, Op op, Term x);
Term binary(Emitter *e, Op op, Term x, Term y);
Term choose(Emitter *e, Term condition, Term yes, Term no);
Term cast_term(Emitter *e, Type type, Term x);
Term reinterpret(Emitter *e, Type type, Term x);

// `op` with a constant on the right.
Term with(Emitter *e, Op op, Term x, int64_t y);

// The lanes of an i64 with a step of 1 that are below the uniform `limit`.
Term lanes_below(Emitter *e, Term index, Term limit);

// Whether the operation is on indices, or on i64s that may well be small; and if so, its result.
bool emit_index_operation(Emitter *e, Op op, Type type, const Term *operands, Term *result);

// Any other, on operands that are all scalars or all made into vectors.
Term emit_plain_operation(Emitter *e, Op op, Type type, const Term *operands);

// A LIBRARY operator, or MOD on floats. `x` and `y` are both scalars or both vectors.
LLVMValueRef emit_maths(Emitter *e, Op op, Type type, LLVMValueRef x, LLVMValueRef y);

// ---- foreign.c ----

Term emit_call(Emitter *e, const Node *call);

// ---- address.c, load.c, store.c, prefetch.c ----

// Between a value or vector and its form in memory.
LLVMValueRef to_memory(const Emitter *e, Type type, LLVMValueRef value);
LLVMValueRef from_memory(const Emitter *e, Type type, LLVMValueRef value);

// In each lane, `base` plus `stride` elements for each lane before it, plus that lane of `offsets`.
typedef struct Address {
    LLVMValueRef base, stride;
    Term offsets; // unless it is varying, there are none
    const View *view;
} Address;

Term view_elements(Emitter *e, const View *view);
Address address_of(Emitter *e, const View *view, const Term *index);
bool is_contiguous(Address address);

// The elements from `base`, in each lane.
Term address_offsets(Emitter *e, Address address);
Address lane_address(Emitter *e, Address address, Term offset);

// Starts to fetch the scattered elements of a distant array: the first, those of these lanes; the second, those that
// later lanes will want, if their indices can be read ahead.
void prefetch_lanes(Emitter *e, Address address);
void prefetch_scattered(Emitter *e, Address address);

// Whether lanes at this stride need no gather, which must have an active lane.
bool loads_under_any_mask(const View *view, int64_t stride);

// One of the two 32-bit integers at `address`, by a load that LLVM shares with the other.
Term load_half(Emitter *e, Type type, LLVMValueRef address, int half);

// In the active lanes. Where lanes store to one address, the last wins.
Term emit_load(Emitter *e, Address address);
void emit_store(Emitter *e, Address address, Term value);

void copy_elements_to(Emitter *e, Type type, LLVMValueRef to, LLVMValueRef from, Term count, bool streams);

// Element `member` of each lane's row, where the rows are short and adjacent and start at `first`.
Term load_member(Emitter *e, Address first, int member);

// Whether the lanes' rows, of this length, fill the memory from `first`; and storing the first few of such rows.
bool are_adjacent_rows(Address first, int length);
void store_members(Emitter *e, Address first, const Term *members, Term rows);

// ---- crowd.c ----

typedef struct Crowd {
    Variable *masks;
    int count;
} Crowd;

// The active lanes, for a loop whose test is `condition`, or if that is NULL a count of trips.
Crowd gather_crowd(Emitter *e, const Value *condition);
LLVMValueRef crowd_mask(const Emitter *e, const Crowd *crowd);

Term choose_in_crowd(Emitter *e, const Crowd *crowd, Term yes, Term no);

// Keeps the lanes in which `condition` holds, and returns whether there are any.
Term thin_crowd(Emitter *e, const Crowd *crowd, Term condition);

// ---- usual.c ----

// Whether some of these integers or bools vary, and all are most often linear or uniform. If so, `usual` has them as
// such, and is right for this vector if `*holds`.
bool guess_usual(Emitter *e, Values values, Term *usual, Term *holds);

// How far that lane of a guess is above the first.
int64_t lane_rise(Term term, int lane);

// One of those values, worked out afresh for a vector in which the guess fails.
Term emit_again(Emitter *e, const Value *value);

// The value of a condition, by way of its guess if that saves work.
Term usual_condition(Emitter *e, const Value *condition);

// ---- tables.c ----

// Sets the `table` of a packed array of up to `most_entries`, if the target can look it up.
void hold_table(Emitter *e, View *view, int most_entries);
LLVMValueRef read_table(Emitter *e, Address address);

// ---- squares.c ----

enum { SQUARE_SIDE = 16 };

// Copies between each active lane's `count` adjacent elements from `start`, and a buffer with a vector for each of
// SQUARE_SIDE columns.
void move_squares(Emitter *e, Address start, LLVMValueRef buffer, Term count, bool stores);

// ---- border.c, read.c ----

// How far the operand of an INSIDE or a border operator may be from a counter that is itself inside.
Range offset_from_counter(const Node *border);

Term emit_border(Emitter *e, const Node *border);

// The axis along which adjacent lanes of a READ cross a border, if that is all that they do; or -1.
int crossed_axis(const Emitter *e, const Node *read, const View *view, const Term *index);

// Loads the lanes that are inside as a vector. The few that are not take an edge, or else are loaded one by one.
Term read_across_border(Emitter *e, const View *view, Term *index, int axis, const Node *read);

// Whether a READ of the next element or the one before, through `border`, is as quick in every full vector as inside.
bool splices(const Emitter *e, const Node *read, const Node *border, int lanes);

// Changes one coordinate of `index`, and loads from there.
Term load_along(Emitter *e, const View *view, Term *index, int axis, Term coordinate);

// For an INSIDE or a border operator on a counter plus a small constant: that constant, if the neighbour is best
// shifted in from the next vector; otherwise 0. To be assumed, such a node needs that whole vector to be inside.
int neighbour_shift(const Emitter *e, const Node *guard, int lanes);

// Whether it is in range in every lane, whatever branches it stands in.
bool is_safe_read(const Emitter *e, const Node *read);

Term emit_read(Emitter *e, const Node *read);

// ---- locals.c: arrays inside a kernel ----

// The memory of a slot, which is first made to hold `bytes`.
LLVMValueRef reserve_local(Emitter *e, int slot, Term bytes);

// Makes room for `array` in its scratch slot, and binds its view.
View *allocate_local(Emitter *e, const Value *array, const Term *sizes);

// Binds `array` to what its slot holds now.
View *view_slot(Emitter *e, const Value *array, const Term *sizes);

// Moves the memory of each array in `from` into the slot of its counterpart in `to`.
void trade_slots(Emitter *e, Values from, Values to);

// A LITERAL, BLANK, SORT or ARGSORT.
void emit_local(Emitter *e, const Node *node);

// ---- control.c, check.c, varying.c ----

void emit_check(Emitter *e, const Node *check);

// Whether a loop over [begin, end), whose body has this many nodes, is short enough to write out. If so, how long.
bool is_short_loop(Term begin, Term end, int nodes, int64_t *count);

// Whether it orders the lanes' own counter against a uniform limit.
bool compares_counter(const Emitter *e, const Node *node);

void emit_node(Emitter *e, const Node *node);

// An operator's results, in the lanes where `wanted` holds; it cannot fail in the others.
Term *emit_combine(Emitter *e, const Region *combine, const Term *left, const Term *right, Term wanted);

// Sets `varies` for the values that `node` makes. Returns whether lanes may part ways in it.
bool predict_varying(Emitter *e, const Node *node);

#endif
