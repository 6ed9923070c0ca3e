// Random statements with one bad index, in each form that takes an index. The whole of each result is returned, so no
// implementation may skip the fault.
#include "tests/support/writer.h"

// Just outside the axis, or far enough that an address would wrap round into it; and now and then inside after all.
static const char *bad_index(Writer *w, Extent extent) {
    static const char *const forms[] = {"$1",
                                        "$1",
                                        "($1 + floor_mod($k, 70))",
                                        "(min($1, 0) - 1)",
                                        "(min($1, 0) - 1 - floor_mod($k, 70))",
                                        "(floor_mod($k, 2) + (1 << 32))",
                                        "(floor_mod($k, 2) + (1 << 61))",
                                        "($1 - floor_mod($k, 2))"};
    return TEXT(w, ROLL_AMONG(&w->dice, forms), extent.text);
}

// In a form, $1 is an array and $2 a bad index along its first axis. $3 is a vector of `count` indices, one of which is
// that. $4 is the bad index among good ones for all the other axes. The result has the shape of one of these.
typedef enum Outcome { ELEMENT, ROW, ROWS, ELEMENTS, WHOLE } Outcome;

static const struct {
    const char *form;
    Outcome outcome;
} forms[] = {
    {"$1[$4]", ELEMENT},
    {"$1[$2]", ROW},
    {"gather($1, $3)", ROWS},
    {"map($3, |i| $1[i])", ROWS},
    {"backpermute(flatten($1), len($3), |j| $3[j] * (size($1) / len($1)))", ELEMENTS},
    {"generate(len($3), |j| { var s = $x; for t in 0..2 { s = max(s, flatten($1)[$3[j] * (size($1) / len($1))]); } s "
     "})",
     ELEMENTS},
    {"scatter($1, $2, $x)", WHOLE},
    {"scatter($1, ($4), $x)", WHOLE},
    {"scatter($1, $2, $1[0])", WHOLE},
    {"scatter($1, $3, $x)", WHOLE},
    {"scatter($1, $3, $x, $3 != 0)", WHOLE},
    {"permute($1, ($4), $x, max)", WHOLE},
    {"permute($1, $3, $x, max)", WHOLE},
    {"{ var t = $1; t[$4] = $x; t }", WHOLE},
    {"{ var t = $1; t[$2] = t[0]; t }", WHOLE},
    {"{ var t = $1; t[$2:$2 + 1] = $x; t }", WHOLE},
    {"{ var t = $1; t[:1] = t[$2:$2 + 1]; t }", WHOLE},
    {"{ var t = $1; for j in 0..len($3) { t[$3[j]] = $x; } t }", WHOLE},
    {"{ let counts = bincount($3, len($1)); max($1, $T(sum(counts * iota(len($1))))) }", WHOLE},
};

static Extents outcome_shape(Outcome outcome, Extents array, Extent count) {
    Extents row = without_axis(array, 0);
    switch (outcome) {
    case ELEMENT: return (Extents){0};
    case ROW: return row;
    case ROWS: return with_axis(row, 0, count);
    case ELEMENTS: return (Extents){1, {count}};
    default: return array;
    }
}

static const char *index_with_bad_axis(Writer *w, Extents shape) {
    const char *text = NULL;
    for (int axis = 0, bad = (int)roll_between(&w->dice, 0, shape.rank - 1); axis < shape.rank; axis++)
        text = listed(text, ", ", (axis == bad ? bad_index : index_within)(w, shape.axes[axis]));
    return text;
}

// `count` indices along `axis`, one of which is the bad one.
static const char *index_vector(Writer *w, Extent axis, Extent count, const char *bad) {
    const char *vector =
        TEXT(w, "where(iota($1) == floor_mod($k * 31 - 1, $1), $2, iota($1) % $3)", count.text, bad, axis.text);
    return one_in(&w->dice, 2) ? vector : FORMAT("compute(%s)", vector);
}

static const char *write_operand(Writer *w, Type type, Extents shape, const char *value) {
    return write_let(w, type, shape, value)->name;
}

const Local *write_bad_index(Writer *w) {
    static const int counts[] = {1, 3, 17, 70, 5000};
    const Local *array = pick_array(w, 1, TOP_RANK);
    if (!array || !has_elements(array->shape))
        return NULL;
    Extent axis = array->shape.axes[0], count = literal_extent(ROLL_AMONG(&w->dice, counts));
    if (!can_afford(w, count.bound * most_elements(without_axis(array->shape, 0))))
        count = literal_extent(1);
    Type type = one_in(&w->dice, 2) ? array->type : roll_type(&w->dice, ANY_TYPE);
    const char *target = write_operand(w, type, array->shape, converted(array, type));
    const char *bad = write_operand(w, PLICA_I64, (Extents){0}, bad_index(w, axis));
    const char *vector = write_operand(w, PLICA_I64, (Extents){1, {count}}, index_vector(w, axis, count, bad));
    int64_t i = roll_between(&w->dice, 0, COUNT_OF(forms) - 1);
    Extents shape = outcome_shape(forms[i].outcome, array->shape, count);
    const char *value = FILL(w, type, forms[i].form, target, bad, vector, index_with_bad_axis(w, array->shape));
    if (shape.rank == TOP_RANK || !can_afford(w, 3 * most_elements(shape)) || !one_in(&w->dice, 4))
        return write_let(w, type, shape, value);
    // The same inside a lambda, for its last element alone.
    const char *nested =
        TEXT(w, "generate(3, |last| { let ($1, $2) = (where(last == 2, $1, 0), where(last == 2, $2, 0)); $3 })", bad,
             vector, value);
    return write_let(w, type, with_axis(shape, 0, literal_extent(3)), nested);
}
