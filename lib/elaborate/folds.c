// Folds and scans: along rows, from either side, in segments, or over a whole array.
#include "lib/elaborate/axes.h"
#include "lib/elaborate/elaborator.h"

#include "lib/analysis/combiners.h"

// Variants.
enum {
    SEGMENTED = 1, // the second argument is the offsets
    WHOLE = 2,
    EXCLUSIVE = 4,
    FROM_RIGHT = 8,
    VOUCHED = 16,
    ANY_ORDER = 32,
    IN_MATMUL = 64,
    MAY_FUSE = 128,
};

// The arguments of one fold or scan, typed and checked.
typedef struct Fold {
    Object *array, *function;
    Object *seed;   // may be NULL
    Value *offsets; // may be NULL
    int variant;
    int axis;       // that a scan runs along
    Spreading form; // of the program's elements; `array`, `function` and `seed` are for their scalars
} Fold;

Region *make_operator(Elaborator *e, Object *function, Object *like, Traits *traits) {
    Values fields = values_of(e, like);
    Region *combine = ir_begin_operator(e->b, fields);
    Object *left = rebuild_elements(e, like, values_slice(combine->parameters, 0, fields.count));
    Object *right = rebuild_elements(e, like, values_from(combine->parameters, fields.count));
    Object *result = apply(e, function, traits->flipped ? OBJECTS(right, left) : OBJECTS(left, right));
    ir_end_operator(e->b, combine, values_of(e, coerce(e, result, left, "the operator's result")));
    traits->on_trial = !function->vouched && try_associativity(e, combine, left, traits->flipped);
    return combine;
}

// associative(f) and any_order(f) give `f` with a mark on it.
static Object *run_mark(Elaborator *e, BuiltinCall call) {
    Object function = *call.arguments[0];
    if (!is_function(&function))
        reject_argument(e, NULL, "a function", &function);
    function.vouched |= call.variant == VOUCHED;
    function.any_order |= call.variant == ANY_ORDER;
    return new_object(e, function);
}

// (a, f): whether `f` adds up any field of `a` that is a float narrower than f64.
static Object *run_adds_narrow_floats(Elaborator *e, BuiltinCall call) {
    Object *array = settle(e, call.arguments[0]);
    const Region *combine = make_operator(e, call.arguments[1], array, &(Traits){0});
    bool adds = false;
    EACH (field, combine->yields)
        adds |= field->type != PLICA_F64 && sums_floats(combine, field_at);
    return typed_constant(e, ir_bool(e->b, adds));
}

// ---- Checks ----

static Value *has_rows(Elaborator *e, Values shape) {
    return all_nonempty(e, values_slice(shape, 0, shape.count - 1));
}

static void check_not_empty(Elaborator *e, Values shape, bool whole) {
    Value *holds = all_nonempty(e, shape);
    if (!whole)
        holds = ir_binary(e->b, OP_OR, ir_unary(e->b, OP_NOT, has_rows(e, shape)),
                          all_nonempty(e, VALUES(values_last(shape))));
    check_argument(e, holds, shape.count == 1 || whole ? "has no elements to work on" : "was given empty rows",
                   NO_VALUES);
}

// The first segment whose end does not stand in the relation `order` to its start, or INT64_MAX. Given the row's
// `size`, a first or last segment that misses its end of the row is bad too.
static Value *first_bad_segment(Elaborator *e, Value *offsets, Value *segments, Op order, Value *size) {
    Builder *b = e->b;
    Value *none = ir_index(b, INT64_MAX);
    Region *least = ir_begin_operator(b, VALUES(none));
    ir_end_operator(b, least, VALUES(ir_apply(b, OP_MIN, least->parameters)));
    Node *kernel = ir_begin_kernel(b, VALUES(segments), NULL);
    Value *segment = kernel_index(kernel).items[0], *start = ir_read(b, offsets, VALUES(segment));
    Value *end = ir_read(b, offsets, VALUES(ir_binary(b, OP_ADD, segment, ir_index(b, 1))));
    Value *is_good = ir_binary(b, order, end, start);
    if (size) {
        Value *is_last = ir_binary(b, OP_EQ, ir_with(b, OP_ADD, segment, 1), segments);
        Value *excess = ir_binary(b, OP_OR, ir_select(b, ir_with(b, OP_EQ, segment, 0), start, ir_index(b, 0)),
                                  ir_select(b, is_last, ir_binary(b, OP_SUB, end, size), ir_index(b, 0)));
        is_good = ir_binary(b, OP_AND, is_good, ir_with(b, OP_EQ, excess, 0));
    }
    Value *bad = ir_select(b, is_good, none, segment);
    Values first = ir_fold(b, VALUES(bad), VALUES(none), least, (Traits){.whole = true});
    ir_end_kernel(b, kernel);
    return first.items[0];
}

static void check_segments(Elaborator *e, Value *offsets, Value *segments, Op order, Value *matters,
                           const char *format) {
    Value *bad = first_bad_segment(e, offsets, segments, order, NULL);
    Value *none = ir_binary(e->b, OP_EQ, bad, ir_index(e->b, INT64_MAX));
    check_argument(e, ir_binary(e->b, OP_OR, none, ir_unary(e->b, OP_NOT, matters)), format, VALUES(bad));
}

static void check_cover(Elaborator *e, Value *offsets, Value *segments, Value *size) {
    Builder *b = e->b;
    Value *zero = ir_index(b, 0);
    Value *first = ir_read(b, offsets, VALUES(zero)), *last = ir_read(b, offsets, VALUES(segments));
    check_argument(e, shapes_equal(e, VALUES(first, last), VALUES(zero, size)),
                   "needs offsets from 0 to {}, not from {} to {}", VALUES(size, first, last));
    check_segments(e, offsets, segments, OP_GE, ir_bool(b, true), "was given offsets that decrease after position {}");
}

// The host waits for each element that it reads from a GPU, so one kernel first finds whether anything is wrong.
static void check_cover_if_suspect(Elaborator *e, Value *offsets, Value *segments, Value *size) {
    Builder *b = e->b;
    Value *has_bad = ir_with(b, OP_NE, first_bad_segment(e, offsets, segments, OP_GE, size), INT64_MAX);
    Node *branch = ir_begin_if(b, ir_binary(b, OP_OR, has_bad, ir_with(b, OP_EQ, segments, 0)));
    check_cover(e, offsets, segments, size);
    ir_end_if(b, branch, NO_VALUES, NO_VALUES);
}

static Value *check_offsets(Elaborator *e, Object *given, Values shape, bool may_be_empty) {
    Builder *b = e->b;
    if (!is_leaf(given) || rank_of(given) != 1 || !type_in(type_of(given), INTEGERS))
        reject_argument(e, NULL, "offsets that are integers of rank 1", given);
    Value *offsets = convert(e, settle(e, given), PLICA_I64)->value;
    check_argument(e, all_nonempty(e, offsets->shape), "needs at least one offset", NO_VALUES);
    Value *segments = ir_binary(b, OP_SUB, offsets->shape.items[0], ir_index(b, 1)), *size = values_last(shape);
    (b->function->for_gpu && !b->region->owner ? check_cover_if_suspect : check_cover)(e, offsets, segments, size);
    if (!may_be_empty)
        check_segments(e, offsets, segments, OP_NE, has_rows(e, shape), "has no seed for segment {}, which is empty");
    return offsets;
}

// Every row of a scan goes through all the segments, although the empty ones make no difference to it. So those are
// dropped first, if there are more segments than a row has elements.
static Value *without_empty_segments(Elaborator *e, Value *offsets, Value *row_length) {
    Builder *b = e->b;
    Value *zero = ir_index(b, 0), *one = ir_index(b, 1), *segments = ir_binary(b, OP_SUB, offsets->shape.items[0], one);
    Node *branch = ir_begin_if(b, ir_binary(b, OP_GT, segments, row_length));
    Node *kernel = ir_begin_kernel(b, offsets->shape, NULL);
    Value *place = kernel_index(kernel).items[0], *offset = ir_read(b, offsets, VALUES(place));
    Value *before = ir_read(b, offsets, VALUES(ir_binary(b, OP_MAX, ir_binary(b, OP_SUB, place, one), zero)));
    Value *keep = ir_binary(b, OP_OR, ir_binary(b, OP_EQ, place, zero), ir_binary(b, OP_NE, offset, before));
    Values kept = ir_compact(b, VALUES(offset), keep);
    ir_end_kernel(b, kernel);
    ir_else(b, branch);
    return ir_end_if(b, branch, kept, VALUES(offsets)).items[0];
}

// ---- Arguments ----

static const char *seed_hint(Elaborator *e, const Object *seed, const Object *array) {
    if (is_function(seed))
        return "the seed comes before the operator, as in fold(a, 0, +)";
    const char *hint = struct_hint(e, seed, array->structure);
    return hint ? hint : "a seed is one element; to change the type, map the array first";
}

static void take_seed(Elaborator *e, Fold *fold, Object *seed) {
    Object *form = meet(e, fold->array, seed);
    if (!form || rank_of(seed) >= rank_of(fold->array) || (holds_arrays(seed) && !holds_arrays(fold->array)))
        REJECT(e, seed_hint(e, seed, fold->array), "`%s` cannot start from %s on %s", e->callee, describe(e, seed),
               describe(e, fold->array));
    fold->array = settle(e, conform(e, fold->array, form));
    fold->seed = conform(e, seed, fold->array);
}

// The last `rank` axes of the array belong to its elements.
static void spread_arguments(Elaborator *e, Fold *fold, int rank) {
    fold->form = (Spreading){fold->array, rank_of(fold->array) - rank};
    fold->array = spread_array(e, fold->form);
    fold->seed = fold->seed ? spread_element(e, fold->form, fold->seed) : NULL;
    fold->function = spread_function(e, fold->form, fold->function, 2);
}

// (a, [offsets], [z], f). The call's state is NULL, or the axis to run along.
static Fold read_arguments(Elaborator *e, BuiltinCall call, bool is_scan) {
    Fold fold = {require_array(e, call.arguments[0]), last_argument(call), .variant = call.variant};
    if (call.count == (call.variant & SEGMENTED ? 4 : 3))
        take_seed(e, &fold, call.arguments[call.count - 2]);
    fold.array = settle(e, fold.array);
    bool is_told_by_seed = fold.seed && is_array(fold.seed);
    spread_arguments(e, &fold, is_told_by_seed ? rank_of(fold.seed) : operand_rank(e, fold.array, fold.function));
    fold.axis = rank_of(fold.array) - 1;
    int axis = call.state ? axis_of(e, call.state, fold.axis + 1) : fold.axis;
    if (is_scan)
        fold.axis = axis;
    else
        fold.array = move_axis(e, fold.array, axis, fold.axis);
    bool may_be_empty = is_scan || fold.seed;
    if (call.variant & SEGMENTED)
        fold.offsets = check_offsets(e, call.arguments[1], shape_of(fold.array), may_be_empty);
    else if (!may_be_empty)
        check_not_empty(e, shape_of(fold.array), call.variant & WHOLE);
    if (is_scan && fold.offsets && fold.axis > 0)
        fold.offsets = without_empty_segments(e, fold.offsets, values_last(shape_of(fold.array)));
    return fold;
}

static Values seeds_of(Elaborator *e, const Fold *fold) {
    return fold->seed ? values_of(e, fold->seed) : NO_VALUES;
}

// ---- Folds ----

static Object *run_fold(Elaborator *e, BuiltinCall call) {
    Fold fold = read_arguments(e, call, false);
    Traits traits = {.whole = call.variant & WHOLE, .in_matmul = call.variant & IN_MATMUL};
    traits.may_fuse = call.variant & MAY_FUSE;
    Region *combine = make_operator(e, fold.function, fold.array, &traits);
    Node *kernel = ir_begin_kernel(e->b, shape_of(fold.array), fold.offsets);
    Values element = values_of(e, read_element(e, fold.array, kernel_index(kernel)));
    Values results = ir_fold(e->b, element, seeds_of(e, &fold), combine, traits);
    ir_end_kernel(e->b, kernel);
    return unspread(e, fold.form, rebuild_elements(e, fold.array, results));
}

// ---- Scans ----

Values blanks_like(Elaborator *e, Object *like, Values sizes) {
    Values fields = values_of(e, like);
    EACH (field, fields)
        fields.items[field_at] = ir_blank(e->b, field->type, sizes);
    return fields;
}

Values end_with_placing(Elaborator *e, Node *kernel, Values element, Values targets, Values index) {
    Values placed = ir_permute(e->b, element, targets, ir_bool(e->b, true), index, NULL, (Traits){.distinct = true});
    ir_end_kernel(e->b, kernel);
    return placed;
}

// The kernel always scans its last axis forwards. This is the element of the array that its `index` stands for.
static Values scanned_index(Elaborator *e, const Fold *scan, Values index) {
    int last = index.count - 1;
    if (scan->variant & FROM_RIGHT) {
        Value *end = ir_binary(e->b, OP_SUB, shape_of(scan->array).items[scan->axis], ir_index(e->b, 1));
        index = with_replaced(e, index, last, ir_binary(e->b, OP_SUB, end, index.items[last]));
    }
    return with_moved(e, index, last, scan->axis);
}

// A scan's kernel, still open: where the element came from, and the result there.
typedef struct Scanning {
    Node *kernel;
    Values source, result;
} Scanning;

static Scanning begin_scan(Elaborator *e, const Fold *scan) {
    Traits traits = {.exclusive = scan->variant & EXCLUSIVE, .flipped = scan->variant & FROM_RIGHT};
    Region *combine = make_operator(e, scan->function, scan->array, &traits);
    Values shape = shape_of(scan->array);
    Node *kernel = ir_begin_kernel(e->b, with_moved(e, shape, scan->axis, shape.count - 1), scan->offsets);
    Values source = scanned_index(e, scan, kernel_index(kernel));
    Values element = values_of(e, read_element(e, scan->array, source));
    return (Scanning){kernel, source, ir_scan(e->b, element, seeds_of(e, scan), combine, traits)};
}

static Object *build_scan(Elaborator *e, const Fold *scan) {
    bool in_order = !(scan->variant & FROM_RIGHT) && scan->axis == rank_of(scan->array) - 1;
    Values targets = in_order ? NO_VALUES : blanks_like(e, scan->array, shape_of(scan->array));
    Scanning open = begin_scan(e, scan);
    if (in_order)
        return store_elements(e, open.kernel, rebuild_elements(e, scan->array, open.result), (Traits){0});
    return rebuild(e, scan->array, end_with_placing(e, open.kernel, open.result, targets, open.source));
}

static Object *run_scan(Elaborator *e, BuiltinCall call) {
    Fold scan = read_arguments(e, call, true);
    return unspread(e, scan.form, build_scan(e, &scan));
}

// Arrays one longer than the rows, with only the seeds written: first in each row, or from the right last.
static Values place_seeds(Elaborator *e, const Fold *scan) {
    Values shape = shape_of(scan->array), rows = values_slice(shape, 0, scan->axis);
    Values longer = with_replaced(e, shape, scan->axis, ir_binary(e->b, OP_ADD, values_last(shape), ir_index(e->b, 1)));
    check_new_shape(e, longer);
    Values targets = blanks_like(e, scan->array, longer);
    Value *place = scan->variant & FROM_RIGHT ? values_last(shape) : ir_index(e->b, 0);
    Node *kernel = ir_begin_kernel(e->b, rows, NULL);
    return end_with_placing(e, kernel, seeds_of(e, scan), targets,
                            with_inserted(e, kernel_index(kernel), rows.count, place));
}

static Object *run_full_scan(Elaborator *e, BuiltinCall call) {
    Fold scan = read_arguments(e, call, true);
    Values targets = place_seeds(e, &scan);
    Scanning open = begin_scan(e, &scan);
    Value *place = ir_binary(e->b, OP_ADD, values_last(open.source), ir_index(e->b, !(scan.variant & FROM_RIGHT)));
    Values index = with_replaced(e, open.source, scan.axis, place);
    return unspread(e, scan.form,
                    rebuild(e, scan.array, end_with_placing(e, open.kernel, open.result, targets, index)));
}

typedef struct Totals {
    Fold scan;
    Object *scanned;
} Totals;

// The last result of an exclusive scan lacks only the last element.
static Object *row_total(Elaborator *e, Values row, const void *state) {
    const Fold *scan = &((const Totals *)state)->scan;
    Value *size = values_last(shape_of(scan->array));
    Node *branch = ir_begin_if(e->b, all_nonempty(e, VALUES(size)));
    Value *last = ir_binary(e->b, OP_SUB, size, ir_index(e->b, 1));
    Values index = scanned_index(e, scan, with_inserted(e, row, row.count, last));
    Object *rest = read_element(e, ((const Totals *)state)->scanned, index),
           *element = read_element(e, scan->array, index);
    Object *total =
        apply(e, scan->function, scan->variant & FROM_RIGHT ? OBJECTS(element, rest) : OBJECTS(rest, element));
    ir_else(e->b, branch);
    return end_branch(e, branch, total, scan->seed);
}

static Object *run_exscan_total(Elaborator *e, BuiltinCall call) {
    Totals totals = {read_arguments(e, call, true)};
    totals.scanned = build_scan(e, &totals.scan);
    Values rows = values_slice(shape_of(totals.scanned), 0, totals.scan.axis);
    Object *total = unspread(e, totals.scan.form, tabulate(e, rows, row_total, &totals));
    return make_tuple(e, OBJECTS(unspread(e, totals.scan.form, totals.scanned), total), 0);
}

const Builtin fold_builtins[] = {
    {"associative", 1, 1, run_mark, VOUCHED},
    {"any_order", 1, 1, run_mark, ANY_ORDER},
    {"_adds_narrow_floats", 2, 2, run_adds_narrow_floats},
    {"fold", 2, 3, run_fold, .combines = true},
    {"fold_seg", 3, 4, run_fold, SEGMENTED, .combines = true},
    {"_fold_all", 2, 3, run_fold, WHOLE, .combines = true},
    {"_fold_products", 3, 3, run_fold, WHOLE | IN_MATMUL | MAY_FUSE, .combines = true},
    {"_fold_dot", 3, 3, run_fold, WHOLE | MAY_FUSE, .combines = true},
    {"accumulate", 3, 3, run_accumulate},
    {"scan", 2, 3, run_scan, .combines = true},
    {"scan_right", 2, 3, run_scan, FROM_RIGHT, .combines = true},
    {"scan_seg", 3, 3, run_scan, SEGMENTED, .combines = true},
    {"exscan", 3, 3, run_scan, EXCLUSIVE, .combines = true},
    {"exscan_right", 3, 3, run_scan, EXCLUSIVE | FROM_RIGHT, .combines = true},
    {"exscan_seg", 4, 4, run_scan, EXCLUSIVE | SEGMENTED, .combines = true},
    {"exscan_total", 3, 3, run_exscan_total, EXCLUSIVE, .combines = true},
    {"exscan_total_right", 3, 3, run_exscan_total, EXCLUSIVE | FROM_RIGHT, .combines = true},
    {"full_scan", 3, 3, run_full_scan, .combines = true},
    {"full_scan_right", 3, 3, run_full_scan, FROM_RIGHT, .combines = true},
    {0},
};
