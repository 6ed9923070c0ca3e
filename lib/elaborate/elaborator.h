// What the elaborator's files share.
#ifndef PLICA_ELABORATE_ELABORATOR_H
#define PLICA_ELABORATE_ELABORATOR_H

#include "lib/elaborate/object.h"
#include "lib/ir/build.h"

// One run of one function.
typedef struct Activation {
    const Definition *definition;
    Object **slots;
    struct Activation *caller;
    Site call;
    const Caller *outer_caller; // the builder's, before this
    struct JumpScope *scope;    // the innermost, as in jumps.h
} Activation;

// The builder's `site` is always in the program, never in the prelude, and errors point there.
struct Elaborator {
    Arena *arena;
    Builder *b;
    Symbols *symbols;
    Activation *frame;  // NULL outside any function
    const char *callee; // the built-in or prelude function that the program is in a call of
    int steps, depth, inlined;
    int earlier_nodes;       // of the exports before this one
    const Binding *bindings; // the latest first
    bool is_muted;           // a lambda is being built a second time, and must not print again
    LIST(unsigned) axes;     // by value, for elements.c
};

// ---- errors.c ----

// `hint` may be NULL.
_Noreturn void fail_with(Elaborator *e, plica_status status, const char *hint, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
#define REJECT(e, hint, ...) fail_with(e, PLICA_ERROR_COMPILE, hint, __VA_ARGS__)

// Formats a part of a message. It costs steps, since the program's names may be of any length.
const char *phrase(Elaborator *e, const char *format, ...) __attribute__((format(printf, 2, 3)));

// "`callee` needs <wanted>, not <given>".
_Noreturn void reject_argument(Elaborator *e, const char *hint, const char *wanted, const Object *given);

// A SHAPE error at run time, whose message is the callee's name and then `format`.
void check_argument(Elaborator *e, Value *holds, const char *format, Values shown);

// "[{}, {}]", to show a shape or an index in a fault.
const char *shape_format(Elaborator *e, int rank);

// The limits: work counts steps, and recursion is bracketed by descend() and ascend().
void spend(Elaborator *e, int64_t steps);
void descend(Elaborator *e);
void ascend(Elaborator *e);

// ---- untyped.c ----

Object *literal(Elaborator *e, Number number);
Object *integer_literal(Elaborator *e, Wide integer);
double real_of(Number number);
Scalar number_converted(Number number, Type type);
const char *number_text(Elaborator *e, Number number);

Object *untyped_value(Elaborator *e, Value *value, Span span);
Span span_of(const Object *untyped);
Span join_spans(Span a, Span b);
bool span_fits(Span span, Type type);

// A leaf's type, or the one that it takes if it meets no other.
Type type_of(const Object *leaf);

// A leaf's value. An untyped one comes in a type that holds it.
Value *value_of(Elaborator *e, Object *leaf);

// An untyped leaf takes `type`, which it must fit. A typed one is returned as it is.
Object *give_type(Elaborator *e, Object *leaf, Type type);

// An explicit conversion of a leaf.
Object *convert(Elaborator *e, Object *leaf, Type type);

// Gives each untyped leaf its default type.
Object *settle(Elaborator *e, Object *object);

// The element type that two objects can share, or NULL. The result is only a form, for conform().
Object *meet(Elaborator *e, Object *a, Object *b);
Object *conform(Elaborator *e, Object *object, const Object *form);

// `object` with the types and ranks of `like`, which is typed; or else an error about `what`.
Object *coerce(Elaborator *e, Object *object, Object *like, const char *what);

// ---- constants.c ----

// A scalar operator on untyped scalars, or NULL if they must take their default type first.
Object *compute_untyped(Elaborator *e, Op op, Objects operands);

// An integer that must be a constant.
Wide constant_integer(Elaborator *e, const Object *object, const char *what);

// ---- comparisons.c ----

// Whether the two are integers of different types.
bool are_mixed_integers(Objects scalars);

Value *compare_by_value(Builder *b, Op op, Value *left, Value *right);

// ---- evaluate.c, statements.c, control.c, loops.c, jumps.c ----

Object *evaluate(Elaborator *e, const Syntax *node);
Objects evaluate_each(Elaborator *e, Syntaxes nodes);

// The subscripts of an INDEX node, in which END is a size of `indexed`.
Objects evaluate_subscripts(Elaborator *e, const Object *indexed, const Syntax *index);

// Points errors and new IR at `node`, unless that is in the prelude.
void locate(Elaborator *e, const Syntax *node);

Object *apply_operator(Elaborator *e, const Symbol *spelling, Objects operands);

// `value` must be a tuple with a field for each of those of `pattern`.
void require_fields(Elaborator *e, const Syntax *pattern, const Object *value);

// What a variable holds has a type, and is never a constant.
Object *as_variable(Elaborator *e, Object *value);

void bind_pattern(Elaborator *e, const Syntax *pattern, Object *value);
Object *evaluate_block(Elaborator *e, const Syntax *block);

Value *condition_of(Elaborator *e, Object *condition);
Object *evaluate_if(Elaborator *e, const Syntax *node);
Object *evaluate_logical(Elaborator *e, Object *left, const Syntax *link);
void run_for(Elaborator *e, const Syntax *node);
void run_while(Elaborator *e, const Syntax *node);

// `break`, `continue` or `return`, which goes straight to the end of the innermost scope.
_Noreturn void run_jump(Elaborator *e, const Syntax *jump);

// The current function's result.
Object *evaluate_body(Elaborator *e);

// The form that the values of two branches share, or else an error.
Object *branch_form(Elaborator *e, Object *yes, Object *no);

// Ends an IF whose two regions gave these objects, and gives the one chosen.
Object *end_branch(Elaborator *e, Node *branch, Object *yes, Object *no);

// Ends an IF whose body has computed `right`, and gives `condition && right`.
Value *end_conjunction(Elaborator *e, Node *branch, Value *right);

// ---- calls.c ----

Object *apply(Elaborator *e, Object *function, Objects arguments);
Object *make_closure(Elaborator *e, const Definition *lambda);

// Runs `attempt`, whose IR must not join the function, and gives false if it met a COMPILE error.
bool compiles(Elaborator *e, void (*attempt)(void *state), void *state);

Object *global_value(Elaborator *e, Global *global);

// What the prelude or the built-ins mean by `name`, and a call of that which errors do not mention.
Object *prelude_value(Elaborator *e, const char *name);
Object *apply_prelude(Elaborator *e, const char *name, Objects arguments);

void enter_frame(Elaborator *e, Activation *frame, const Definition *definition);
void leave_frame(Elaborator *e);

// apply(), for a call whose arguments have this syntax. `*finals` gets a tuple of what the `inout` parameters end as.
Object *apply_marked(Elaborator *e, Object *function, Objects arguments, Syntaxes marks, Object **finals);

// ---- inout.c, targets.c ----

typedef struct Lvalue Lvalue;

// Evaluates the subscripts of a variable, or a path from one.
const Lvalue *find_inout_target(Elaborator *e, const Syntax *syntax);
Object *present_value(Elaborator *e, const Lvalue *target);
void assign_target(Elaborator *e, const Lvalue *target, Object *value);

// Refuses a call unless it marks just the arguments that `function` changes. No `arguments` means no marks.
void require_marks(Elaborator *e, const Definition *function, Syntaxes arguments);

Object *call_with_inouts(Elaborator *e, Object *function, const Syntax *call);

// If the variable `name` is an `inout` parameter, checks that its new `value` has the sizes of the `old`.
void keep_inout_sizes(Elaborator *e, const Syntax *name, Object *old, Object *value);

// ---- elements.c, messages.c ----

// ir_check() and ir_print_line(), with the index of the element that is being computed, if there is one.
void check_element(Elaborator *e, Value *holds, Fault fault, Values shown);
void print_element(Elaborator *e, Fault message, Values shown);

// Notes that the program has just called `object` by this name, in case it is an array that a fault will name.
void note_name(Elaborator *e, const Object *object, const char *name);

// " in `x`", or nothing if it has no name.
const char *array_in_message(Elaborator *e, const Object *array);

void run_assert(Elaborator *e, const Syntax *assertion);

// ---- externs.c ----

// The result of the current function, an `extern fn` whose parameters have been bound to `arguments`.
Object *call_extern(Elaborator *e, Objects arguments);

// ---- signatures.c ----

// Binds the current function's parameters and the sizes that they name, and checks their declared types.
// Gives the arguments with those types. With `from_host`, the arguments are the IR function's own parameters.
Objects bind_parameters(Elaborator *e, Objects arguments, bool from_host);

// `value` as the declared `type`, which may be NULL, with its sizes checked.
Object *match_declared(Elaborator *e, Object *value, const Syntax *type, const char *what);

// The same for a value that has the `outer` axes before those of `type`.
Object *match_within(Elaborator *e, Object *value, const Syntax *type, Values outer, const char *what);

// ---- structs.c ----

// The function that makes a struct from its fields.
Object *constructor_of(Elaborator *e, const Structure *structure);

// The position of a field of a tuple, of a struct or of an array of them, given by a number or by a FIELD link.
int numbered_field(Elaborator *e, const Object *object, Wide field);
int linked_field(Elaborator *e, const Object *object, const Syntax *link);

// Whether a struct's fields have the types and ranks that it declares.
bool has_declared_types(Elaborator *e, const Object *object);

// A struct whose sizes have been checked, with the declared constants in place of any that were known only at run time.
Object *with_declared_sizes(Elaborator *e, Object *object);

// For ir_begin_loop(): the axes of each leaf whose sizes a struct declares, and then none up to `count` values.
const unsigned *declared_axes(Elaborator *e, const Object *object, int count);

// For `given` where that struct is wanted, or a tuple if `wanted` is NULL. May give NULL.
const char *struct_hint(Elaborator *e, const Object *given, const Structure *wanted);

// ---- arrays.c ----

Object *require_array(Elaborator *e, Object *object);
void require_rank_limit(Elaborator *e, int rank);

// An element, or an array of them.
void require_storable(Elaborator *e, Object *object);

// The array that has `element` at every index of `sizes`.
Object *repeated(Elaborator *e, Object *element, Values sizes);

// Conditions on sizes. The last says that their product is an i64.
Value *shapes_equal(Elaborator *e, Values a, Values b);
Value *all_nonempty(Elaborator *e, Values sizes);
Value *count_fits(Elaborator *e, Values sizes);

// A SHAPE error at run time unless `a` is `b`. `format` has three %s: the subject, then the two shapes.
void check_shapes(Elaborator *e, Values a, Values b, const char *subject, const char *format);

// A MEMORY error at run time unless count_fits().
void check_element_count(Elaborator *e, Values sizes);

// `array` has this shape: its rank is checked now and its sizes at run time.
void require_shape(Elaborator *e, const Object *array, Values shape, const char *what);

// The shape of `arrays`, which must all have it.
Values common_shape(Elaborator *e, Objects arrays);

// An integer of any type, as it is, and as an i64.
Value *integer_of(Elaborator *e, Object *integer, const char *what);
Value *index_of(Elaborator *e, Object *integer, const char *what);

// Between the IR's lists of i64s, and shapes or indices as programs have them: an integer, or a tuple of several.
Values indices_of(Elaborator *e, Object *object, const char *what);
Object *index_object(Elaborator *e, Values index);

// The fields of `*index` if it is a tuple, and otherwise itself.
Objects index_parts(Object **index);

// Checks that sizes which no array has yet are not negative, and that their product is an i64.
void check_new_shape(Elaborator *e, Values sizes);

// Unchecked. A scalar is its own element at every index.
Object *read_element(Elaborator *e, Object *array, Values index);
Objects read_elements(Elaborator *e, Objects arrays, Values index);

// ---- tabulate.c ----

// Ends a kernel by storing `element` at each index. The sizes of any arrays in it come from outside the kernel.
Object *store_elements(Elaborator *e, Node *kernel, Object *element, Traits traits);

// The array of `rule` at every index. The rule may give arrays, and may then be run more than once.
typedef Object *ElementRule(Elaborator *e, Values index, const void *state);
Object *tabulate(Elaborator *e, Values sizes, ElementRule *rule, const void *state);

static inline Values kernel_index(const Node *kernel) {
    return kernel->body->parameters;
}

// A copy of `values` with one replaced, inserted, removed or moved.
Values with_replaced(Elaborator *e, Values values, int position, Value *value);
Values with_inserted(Elaborator *e, Values values, int position, Value *value);
Values with_removed(Elaborator *e, Values values, int position);
Values with_moved(Elaborator *e, Values values, int from, int to);

// ---- stretching.c ----

static inline bool is_new_axis(const Object *subscript) {
    return subscript->kind == OBJECT_SLICE && !subscript->fields.count;
}

// Whether it is the size of an axis that NEW made.
static inline bool stretches(const Elaborator *e, const Value *size) {
    return size == e->b->new_size;
}

// `object` repeated along its NEW axes, to the sizes that `shape` has there. Its other sizes are left to be checked.
Object *stretch_to(Elaborator *e, Object *object, Values shape);

// `objects`, with each NEW axis stretched to the size that it meets in another of them.
Objects stretch_together(Elaborator *e, Objects objects);

// ---- lifting.c ----

typedef Object *ScalarRule(Elaborator *e, Objects scalars, BuiltinCall call);

// `rule` on `operands`, element by element and field by field. `call` is only passed on.
Object *lift(Elaborator *e, Objects operands, ScalarRule *rule, BuiltinCall call);

// ---- indexing.c, targets.c, literals.c, stencils.c, reach.c ----

Object *index_array(Elaborator *e, Object *array, Objects subscripts);
void run_assignment(Elaborator *e, const Syntax *assignment);

// An INDEX error at run time unless `index`, whose integers may have any type, is within `array` or `keep` is false.
// Gives the index as i64s.
Values check_index(Elaborator *e, Values index, const Object *array, Value *keep);

// [x, y, ...]
Object *stack_items(Elaborator *e, Objects items);

static inline const char *window_hint(const Object *misused) {
    return misused->kind == OBJECT_WINDOW ? "read a window with offsets, as in w[0]" : NULL;
}

Object *read_window(Elaborator *e, const struct Window *window, Objects subscripts);

// The least and greatest values of a stencil's offset, found at compile time.
Range offset_reach(Elaborator *e, Value *offset);

// ---- spreading.c ----
//
// The IR's operators and sorts work on scalars. An element that is an array of constant size, or holds some, is spread
// out for them into a flat tuple of all its scalars.

// The form of such an element: it is what `array` has after its first `axes` axes.
typedef struct Spreading {
    Object *array;
    int axes;
} Spreading;

static inline Spreading elements_of(Object *array) {
    return (Spreading){array, rank_of(array)};
}

// Whether there is anything to spread. If not, the functions below give back what they get.
static inline bool needs_spreading(Spreading form) {
    return holds_arrays(form.array) || form.axes < rank_of(form.array);
}

// The number of scalars in an element.
int spread_width(Elaborator *e, Spreading form);

// The array of the form itself, or one `element` for it, in which a scalar may stand for an array.
Object *spread_array(Elaborator *e, Spreading form);
Object *spread_element(Elaborator *e, Spreading form, Object *element);

// The way back, for a flat tuple or an array of them of any rank.
Object *unspread(Elaborator *e, Spreading form, Object *flat);

// `function` for flat tuples as its result and its first `count` arguments.
Object *spread_function(Elaborator *e, Spreading form, Object *function, int count);

// How many of the last axes of `array` belong to the operands of a fold's `function`: as many as it declares, or else
// the fewest of constant size on which it compiles.
int operand_rank(Elaborator *e, Object *array, Object *function);

// ---- folds.c, accumulate.c, permutes.c, associativity.c ----

// `function` as the operator of a fold, scan or permute on the elements of `like`. If it is `flipped`, it receives its
// operands the other way round. It reads and sets those of the sink's `traits` that concern the operator.
Region *make_operator(Elaborator *e, Object *function, Object *like, Traits *traits);

// An unwritten array of these `sizes` for each field of `like`.
Values blanks_like(Elaborator *e, Object *like, Values sizes);

// Ends a kernel by writing `element` into `targets` at `index`, which is in range and differs for each element.
Values end_with_placing(Elaborator *e, Node *kernel, Values element, Values targets, Values index);

Object *run_accumulate(Elaborator *e, BuiltinCall call);

// What is written into `target`: one element of its type, or an array of them with these `sizes`. A scalar may stand
// for a field that is an array.
Object *conform_values(Elaborator *e, Object *values, Object *target, Values sizes);

// The scalars that such values give at `index`, of which each leaf has only the last axes, or none.
Value *read_leaf(Elaborator *e, Value *leaf, Values index);
Object *read_value(Elaborator *e, Object *values, Values index);

// (dest, to, values, [keep])
Object *scatter_values(Elaborator *e, Objects arguments);

// Fails with a counterexample if the samples have one. Gives whether the operator must also be tried at run time.
bool try_associativity(Elaborator *e, const Region *combine, Object *like, bool flipped);

// ---- The built-ins ----

// Each table ends with a row of zeros.
extern const Builtin scalar_builtins[], shape_builtins[], fold_builtins[], permute_builtins[], stencil_builtins[],
    message_builtins[], prelude_builtins[];

// The scalar operator `variant`, and the conversion to the type `variant`.
Object *run_operator(Elaborator *e, BuiltinCall call);
Object *run_conversion(Elaborator *e, BuiltinCall call);

void check_divisor(Elaborator *e, Value *divisor);

// The number in an axis(k), which must be below `rank`.
int axis_of(Elaborator *e, const Object *axis, int rank);

// An array's size, which is a constant if it is known.
Object *size_object(Elaborator *e, Value *size);

#endif
