// Random statements that combine elements: folds, scans, segments, the prelude's reductions, and permutes.
#include "tests/support/writer.h"

#include <string.h>

// Whole numbers under 8, any two million of which an f32 adds exactly.
#define TAMED "$T(i8($1) % 8)"

// An exactly associative operator on one or two fields.
typedef struct Monoid {
    const char *function; // a form, whose $c is of the first field's type
    int types[2];         // the second is 0 if there is one field, or SAME_TYPE
    const char *prepare;  // what the first field of each operand goes through
    bool commutes;
} Monoid;

enum { SAME_TYPE = 1 };

static const Monoid monoids[] = {
    {"+", {INTEGERS}, "$1", true},
    {"+", {FLOATS}, TAMED, true},
    {"*", {INTEGERS}, "($1 | 1)", true},
    {"^", {LOGICAL}, "$1", true},
    {"|", {LOGICAL}, "$1", true},
    {"&", {LOGICAL}, "$1", true},
    {"min", {ANY_TYPE}, "$1", true},
    {"max", {ANY_TYPE}, "$1", true},
    {"|p, q| p + q", {FLOATS, INTEGERS}, TAMED, true},
    {"|p, q| if p.0 > q.0 || p.0 == q.0 && p.1 > q.1 { p } else { q }", {LOGICAL, INTEGERS}, "$1", true},
    {"|p, q| if q > 0 { q } else { p }", {NUMBERS}, "$1", false},
    {"|p, q| if q.0 > p.0 { q } else { p }", {INTEGERS, ANY_TYPE}, "$1", false},
    {"|(a, b), (c, d)| (a * c, b * c + d)", {INTEGERS, SAME_TYPE}, "($1 | 1)", false},
    {"|(a, b), (c, d)| (a * c, a * d + b)", {INTEGERS, SAME_TYPE}, "($1 | 1)", false},
    {"|(f, a), (g, b)| (f | g, if g { b } else { a + b })", {BOOLS, INTEGERS}, "$1", false},
    {"|p, q| p + q + $c", {INTEGERS}, "$1", true},
    {"|p, q| p ^ q ^ $c", {LOGICAL}, "$1", true},
    {"|p, q| max(max(p, q), $c)", {ANY_TYPE}, "$1", true},
    {"|p, q| (p.0 + q.0 - $c, min(p.1, q.1))", {INTEGERS, ANY_TYPE}, "$1", true},
    {"|p, q| if q == $c { p } else { q }", {INTEGERS}, "$1", false},
};

// A monoid with its types chosen.
typedef struct Combiner {
    Monoid monoid;
    int width;
    Type types[2];
} Combiner;

static Combiner pick_combiner(Writer *w, Type favourite) {
    Monoid monoid = ROLL_AMONG(&w->dice, monoids);
    Type first = type_in(favourite, monoid.types[0]) ? favourite : roll_type(&w->dice, monoid.types[0]);
    Type second = monoid.types[1] > SAME_TYPE ? roll_type(&w->dice, monoid.types[1]) : first;
    monoid.function = FILL(w, first, monoid.function, NULL);
    return (Combiner){monoid, monoid.types[1] ? 2 : 1, {first, second}};
}

// Operands made from `array`, and if they are pairs from one of its siblings too.
static const char *operands_from(Writer *w, Combiner c, const Local *array) {
    const char *first = FILL(w, c.types[0], c.monoid.prepare, converted(array, c.types[0]));
    return c.width == 1 ? first : TEXT(w, "zip($1, $2)", first, converted(pick_sibling(w, array), c.types[1]));
}

static const char *random_seed(Writer *w, Combiner c) {
    const char *first = FILL(w, c.types[0], c.monoid.prepare, random_scalar(w, c.types[0]));
    return c.width == 1 ? first : FILL(w, c.types[1], "($1, $x)", first);
}

static void write_fields(Writer *w, Combiner c, Extents shape, const char *value) {
    if (c.width == 1) {
        write_let(w, c.types[0], shape, value);
        return;
    }
    const char *first = add_local(w, new_name(w), c.types[0], shape)->name;
    const char *second = add_local(w, new_name(w), c.types[1], shape)->name;
    write_line(w, TEXT(w, shape.rank ? "let ($1, $2) = unzip($3);" : "let ($1, $2) = $3;", first, second, value));
}

// ---- Along an axis ----

// Operands with the axis to combine along moved last.
typedef struct Rows {
    Combiner combiner;
    const char *operands, *seed;
    Extents outer;
    Extent row;
} Rows;

static bool pick_rows(Writer *w, Rows *rows) {
    const Local *array = pick_array(w, 1, TOP_RANK);
    if (!array)
        return false;
    int last = array->shape.rank - 1, axis = one_in(&w->dice, 2) ? last : pick_axis(w, array);
    Combiner combiner = pick_combiner(w, array->type);
    const char *operands = operands_from(w, combiner, array);
    if (axis != last)
        operands = FORMAT("move_axis(%s, %d, %d)", operands, axis, last);
    *rows =
        (Rows){combiner, operands, random_seed(w, combiner), without_axis(array->shape, axis), array->shape.axes[axis]};
    return true;
}

// In `form`, $1 is the operands, $2 the seed, $3 the operator and $4 `extra`.
static const char *rows_text(Writer *w, const Rows *rows, const char *form, const char *extra) {
    return TEXT(w, form, rows->operands, rows->seed, rows->combiner.monoid.function, extra);
}

static Extents rows_shape(const Rows *rows, Extent last) {
    return with_axis(rows->outer, rows->outer.rank, last);
}

bool write_fold(Writer *w) {
    static const char *const forms[] = {"fold($1, $2, $3)", "fold($1, $2, $3)", "exscan_total($1, $2, $3).1",
                                        "exscan_total_right($1, $2, $3).1"};
    Rows rows;
    if (!pick_rows(w, &rows))
        return false;
    const char *form = rows.row.nonempty && one_in(&w->dice, 2) ? "fold($1, $3)" : ROLL_AMONG(&w->dice, forms);
    if (one_in(&w->dice, 6))
        write_fields(w, rows.combiner, (Extents){0}, rows_text(w, &rows, "fold(flatten($1), $2, $3)", NULL));
    else
        write_fields(w, rows.combiner, rows.outer, rows_text(w, &rows, form, NULL));
    return true;
}

bool write_scan(Writer *w) {
    static const char *const forms[] = {"scan$4($1, $3)", "scan$4($1, $2, $3)", "exscan$4($1, $2, $3)",
                                        "exscan_total$4($1, $2, $3).0", "full_scan$4($1, $2, $3)"};
    Rows rows;
    if (!pick_rows(w, &rows))
        return false;
    const char *form = ROLL_AMONG(&w->dice, forms), *direction = one_in(&w->dice, 3) ? "_right" : "";
    Extent row = strstr(form, "full") ? derived_extent(w, rows.row, "($1 + 1)", rows.row.bound + 1, true) : rows.row;
    write_fields(w, rows.combiner, rows_shape(&rows, row), rows_text(w, &rows, form, direction));
    return true;
}

typedef struct Segments {
    const char *offsets;
    Extent count;
    bool all_nonempty;
} Segments;

// Segments of one length, or between cuts that fall anywhere and often coincide.
static Segments pick_segments(Writer *w, Extent row) {
    bool are_long = row.bound > 200 && one_in(&w->dice, 2);
    const Local *cuts = !are_long && one_in(&w->dice, 2) ? pick_array(w, 1, 1) : NULL;
    if (cuts) {
        Extent length = cuts->shape.axes[0];
        return (Segments){TEXT(w, "concat(concat([0], sort(floor_mod(i64($1), $2 + 1))), [$2])", cuts->name, row.text),
                          derived_extent(w, length, "($1 + 1)", length.bound + 1, true), false};
    }
    static const int lengths[] = {1, 2, 3, 7, 16, 33, 1000, 50000};
    int length = are_long ? (int)roll_between(&w->dice, 150, row.bound) : ROLL_AMONG(&w->dice, lengths);
    const char *form = FORMAT("(($1 + %d) / %d)", length - 1, length);
    Extent count = derived_extent(w, row, form, (row.bound + length - 1) / length, row.nonempty);
    return (Segments){FORMAT("min(iota(%s + 1) * %d, %s)", count.text, length, row.text), count, true};
}

bool write_segments(Writer *w) {
    Rows rows;
    if (!pick_rows(w, &rows))
        return false;
    Segments segments = pick_segments(w, rows.row);
    bool folds = one_in(&w->dice, 2) && can_afford(w, most_elements(rows_shape(&rows, segments.count)));
    bool seeded = one_in(&w->dice, 2) || (folds && !segments.all_nonempty);
    const char *form = folds ? (seeded ? "fold_seg($1, $4, $2, $3)" : "fold_seg($1, $4, $3)")
                             : (seeded ? "exscan_seg($1, $4, $2, $3)" : "scan_seg($1, $4, $3)");
    Extents shape = rows_shape(&rows, folds ? segments.count : rows.row);
    write_fields(w, rows.combiner, shape, rows_text(w, &rows, form, segments.offsets));
    return true;
}

// Joins the spans (i, i + 1) along each row, by an operator that fails unless its operands meet.
bool write_spans(Writer *w) {
    static const char join[] = "associative(|(a, b), (c, d)| (a, d / i64(b == c)))";
    static const char *const scans[] = {"scan($1, $3)", "scan_right($1, $3)", "exscan($1, (0, 0), $3)",
                                        "scan_right($1, ($2, $2), $3)", "scan_seg($1, $4, $3)"};
    Extents shape = pick_extents(w, TOP_RANK), outer = without_axis(shape, shape.rank - 1);
    Extent row = shape.axes[shape.rank - 1];
    Segments segments = pick_segments(w, row);
    const char *form = ROLL_AMONG(&w->dice, scans), *indices = FORMAT("%.*si", 3 * outer.rank, "_, _, _, ");
    const char *spans = TEXT(w, "generate($1, |$2| (i, i + 1))", extents_text(shape), indices);
    if (one_in(&w->dice, 2))
        spans = FORMAT("compute(%s)", spans);
    if (one_in(&w->dice, 4)) {
        form = row.nonempty && one_in(&w->dice, 2) ? "fold($1, $3)" : "fold($1, (0, 0), $3)";
        shape = outer;
    } else if (segments.all_nonempty && one_in(&w->dice, 6)) {
        form = "fold_seg($1, $4, $3)";
        shape = with_axis(outer, outer.rank, segments.count);
    }
    write_fields(w, (Combiner){.width = 2, .types = {PLICA_I64, PLICA_I64}}, shape,
                 TEXT(w, form, spans, row.text, join, segments.offsets));
    return true;
}

// ---- The prelude's reductions ----

// $1 is the array, as one of `types`, and $2 its axis with a comma, if any.
static const struct {
    const char *form;
    int types;
    Type result; // 0 for the operands' own
    bool needs_elements, keeps_shape;
} reductions[] = {
    {"sum($1$2)", SIGNED | BOOLS, PLICA_I64},
    {"sum($1$2)", UNSIGNED, PLICA_U64},
    {"sum(" TAMED "$2)", FLOATS},
    {"product($1 | 1$2)", SIGNED, PLICA_I64},
    {"count($1$2)", BOOLS, PLICA_I64},
    {"any($1$2)", BOOLS},
    {"all($1$2)", BOOLS},
    {"minimum($1$2)", ANY_TYPE, .needs_elements = true},
    {"maximum($1$2)", ANY_TYPE, .needs_elements = true},
    {"argmin($1$2)", NUMBERS, PLICA_I64, .needs_elements = true},
    {"argmax($1$2)", NUMBERS, PLICA_I64, .needs_elements = true},
    {"cumsum($1$2)", SIGNED | BOOLS, PLICA_I64, .keeps_shape = true},
    {"cumsum(" TAMED "$2)", FLOATS, .keeps_shape = true},
};

// An `axis` of -1 is none.
static void write_reduction(Writer *w, const Local *array, int axis) {
    int64_t i = roll_between(&w->dice, 0, COUNT_OF(reductions) - 1);
    while (reductions[i].needs_elements && !has_elements(array->shape))
        i--;
    Type type = type_in(array->type, reductions[i].types) ? array->type : roll_type(&w->dice, reductions[i].types);
    Extents reduced = axis < 0 ? (Extents){0} : without_axis(array->shape, axis);
    const char *value =
        FILL(w, type, reductions[i].form, converted(array, type), axis < 0 ? "" : FORMAT(", axis(%d)", axis));
    write_let(w, reductions[i].result ? reductions[i].result : type, reductions[i].keeps_shape ? array->shape : reduced,
              value);
}

// Several over one shape, which fusion should put in one pass.
bool write_reductions(Writer *w) {
    const Local *array = pick_array(w, 1, TOP_RANK);
    if (!array)
        return false;
    int axis = one_in(&w->dice, 2) ? -1 : pick_axis(w, array);
    write_reduction(w, array, axis);
    for (int64_t more = roll_between(&w->dice, 0, 2); more > 0; more--)
        write_reduction(w, pick_sibling(w, array), axis);
    return true;
}

// A map that is a row fold's only reader takes the fold inside.
bool write_mapped_fold(Writer *w) {
    const Local *array = pick_array(w, 2, TOP_RANK);
    if (!array)
        return false;
    write_reduction(w, array, array->shape.rank - 1);
    Local *folded = w->scope.items[w->scope.count - 1];
    Type type = roll_type(&w->dice, ANY_TYPE);
    const char *value = TEXT(w, mixing_form(w, type), converted(folded, type), random_scalar(w, type));
    folded->used = true;
    return write_let(w, type, folded->shape, value);
}

// Reductions over several axes that depend on the lambda's element, and so cannot leave it.
bool write_inner_reductions(Writer *w) {
    static const char *const forms[] = {"generate($2, |i| argmax(i16($1) ^ i16(i * 77)))",
                                        "generate($2, |i| i64(sum($T((i8($1) + i8(i)) % 8))))"};
    const Local *array = pick_array(w, 2, TOP_RANK);
    Extent count = literal_extent(one_in(&w->dice, 2) ? 17 : 2);
    if (!array || !has_elements(array->shape) || !can_afford(w, count.bound * most_elements(array->shape)))
        return false;
    const char *value = FILL(w, roll_type(&w->dice, FLOATS), ROLL_AMONG(&w->dice, forms), array->name, count.text);
    return write_let(w, PLICA_I64, (Extents){1, {count}}, value);
}

// ---- Permutes ----

// Where each element of `source` goes in the leading axes of a target.
typedef struct Routing {
    const Local *source;
    const char *to, *keep; // `keep` has a comma before it, or is empty
    const char *key;       // an i64 array that depends on `to` alone
    Extents row;           // the target's axes that `to` does not address
} Routing;

// With a mask, some indices are out of range, and only the mask keeps them from being errors.
static void route_axes(Writer *w, Routing *r, int axes, bool masked) {
    const char *to = NULL, *keep = converted(pick_sibling(w, r->source), PLICA_BOOL);
    for (int axis = 0; axis < axes; axis++, r->row = without_axis(r->row, 0)) {
        const char *size = r->row.axes[0].text, *from = pick_sibling(w, r->source)->name;
        const char *index = TEXT(w, masked ? "(floor_mod(i64($1), $2 + 2) - 1)" : "floor_mod(i64($1), $2)", from, size);
        to = listed(to, ", ", index);
        keep = TEXT(w, "$1 && $2 >= 0 && $2 < $3", keep, index, size);
        r->key = listed(r->key, " + 5 * ", index);
    }
    r->to = axes > 1 ? FORMAT("zip(%s)", to) : to;
    r->keep = masked ? FORMAT(", %s", keep) : "";
}

static bool pick_routing(Writer *w, const Local *target, Routing *r) {
    *r = (Routing){.source = pick_array(w, 1, TOP_RANK), .row = target->shape};
    if (!r->source)
        return false;
    int axes = one_in(&w->dice, 2) ? target->shape.rank : pick_axis(w, target) + 1;
    route_axes(w, r, axes, !has_elements(target->shape) || one_in(&w->dice, 2));
    return r->source->shape.rank + r->row.rank <= TOP_RANK &&
           can_afford(w, most_elements(followed_by(r->source->shape, r->row)));
}

// Repeats each of `values` along a whole row of the target.
static const char *as_rows(const Routing *r, const char *values) {
    for (int axis = 0; axis < r->row.rank; axis++)
        values = FORMAT("replicate(%s, %s, axis(%d))", values, r->row.axes[axis].text, r->source->shape.rank + axis);
    return values;
}

const char *random_permute(Writer *w, const Local *target) {
    Routing r;
    if (!pick_routing(w, target, &r))
        return NULL;
    Type type = target->type;
    if (one_in(&w->dice, 2)) {
        // Only a CPU says which of the duplicates is kept, so elsewhere they carry equal values.
        const char *each =
            w->for_cpu && one_in(&w->dice, 2) ? converted(r.source, type) : FILL(w, type, "$T($1)", r.key);
        const char *values = one_in(&w->dice, 3) ? random_scalar(w, type) : as_rows(&r, each);
        return TEXT(w, "scatter($1, $2, $3$4)", target->name, r.to, values, r.keep);
    }
    const char *function = one_in(&w->dice, 3) || type_in(type, FLOATS) ? "max" : type == PLICA_BOOL ? "^" : "+";
    if (w->for_cpu && type_in(type, NUMBERS) && type_size(type) != 4 && !strcmp(function, "max"))
        function = "|p, q| if q > 0 { q } else { p }";
    return TEXT(w, "permute($1, $2, $3$4, $5)", target->name, r.to, as_rows(&r, converted(r.source, type)), r.keep,
                function);
}

bool write_permute(Writer *w) {
    const Local *target = pick_array(w, 1, TOP_RANK);
    if (!target)
        return false;
    Routing r;
    Combiner c = pick_combiner(w, target->type);
    if (!(c.monoid.commutes || w->for_cpu) || !pick_routing(w, target, &r)) {
        const char *value = random_permute(w, target);
        return value && write_let(w, target->type, target->shape, value);
    }
    const char *old = operands_from(w, c, target), *values = as_rows(&r, operands_from(w, c, r.source));
    const char *function = c.monoid.function;
    if (c.monoid.commutes && one_in(&w->dice, 4))
        function = FORMAT("any_order(%s)", function);
    write_fields(w, c, target->shape, TEXT(w, "permute($1, $2, $3$4, $5)", old, r.to, values, r.keep, function));
    return true;
}

// Sums of f32 take another path into a target that no map has just made, and yet another if the updates are few.
bool write_running_totals(Writer *w) {
    static const char *const makers[] = {"sort($1)", "if $p { $1 } else { reverse($1) }"};
    const Local *model = pick_array(w, 1, TOP_RANK);
    Routing r;
    if (!model || !pick_routing(w, model, &r))
        return false;
    Type type = PLICA_F32;
    const char *target = TEXT(w, ROLL_AMONG(&w->dice, makers), FILL(w, type, TAMED, converted(model, type)));
    const char *values = as_rows(&r, FILL(w, type, TAMED, converted(r.source, type)));
    return write_let(w, type, model->shape, TEXT(w, "permute($1, $2, $3$4, +)", target, r.to, values, r.keep));
}

// A filter written by hand: each kept element goes to the count of those kept before it.
bool write_scan_scatter(Writer *w) {
    const Local *array = pick_array(w, 1, 1);
    if (!array)
        return false;
    const char *keep = converted(pick_sibling(w, array), PLICA_BOOL);
    const char *target = converted(pick_sibling(w, array), array->type);
    return write_let(w, array->type, array->shape,
                     TEXT(w, "scatter($1, exscan(i64($2), 0, +), $3, $2)", target, keep, array->name));
}
