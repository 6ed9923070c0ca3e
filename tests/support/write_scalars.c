// Random scalar expressions. Each is typed, and bracketed so that it can stand anywhere.
#include "tests/support/writer.h"

enum { DEEPEST_EXPRESSION = 2 };

typedef struct Form {
    int types;
    const char *text;
} Form;

static const Form operations[] = {
    {NUMBERS, "($x + $x)"},
    {NUMBERS, "($x - $x)"},
    {NUMBERS, "($x * $x)"},
    {NUMBERS, "($x * 3 + 1)"},
    {NUMBERS, "(-$x)"},
    {NUMBERS, "abs($x)"},
    {NUMBERS, "sign($x)"},
    {NUMBERS, "$T($a)"},
    {NUMBERS, "($x / 3)"},
    {ANY_TYPE, "min($x, $x)"},
    {ANY_TYPE, "max($x, $x)"},
    {ANY_TYPE, "(if $p { $x } else { $x })"},
    {ANY_TYPE, "where($p, $x, $x)"},
    {LOGICAL, "($x & $x)"},
    {LOGICAL, "($x | $x)"},
    {LOGICAL, "($x ^ $x)"},
    {INTEGERS, "(~$x)"},
    {INTEGERS, "($x % 7)"},
    {INTEGERS, "($x << $i)"},
    {INTEGERS, "($x >> ($i & 7))"},
    {INTEGERS, "popcount($x)"},
    {INTEGERS, "leading_zeros($x)"},
    {INTEGERS, "rotate_left($x, $x)"},
    {INTEGERS, "mul_high($x, $x)"},
    {INTEGERS, "floor_div($x, $x | 1)"},
    {INTEGERS, "({ let d = $x; if d != 0 { $x / d } else { $x } })"},
    {INTEGERS, "({ let d = $x; if d == 0 { d } else { $x % d } })"},
    {FLOATS, "($x / $x)"},
    {FLOATS, "sqrt(abs($x))"},
    {FLOATS, "floor($x)"},
    {FLOATS, "round($x)"},
    {FLOATS, "fma($x, $x, $x)"},
    {BOOLS, "(!$x)"},
    {BOOLS, "($x && $x)"},
    {BOOLS, "($x || $x)"},
};

// From operands of these types to a bool.
static const Form predicates[] = {
    {ANY_TYPE, "($x < $x)"},   {ANY_TYPE, "($x >= $x)"},
    {ANY_TYPE, "($x != $x)"},  {NUMBERS, "($x > 2)"},
    {NUMBERS, "($x <= 0)"},    {INTEGERS, "($x % 3 == 0)"},
    {FLOATS, "is_finite($x)"}, {INTEGERS, "({ let d = $x; d != 0 && $x / d > 1 })"},
};

static const Form mixers[] = {
    {NUMBERS, "$1 + $2"}, {NUMBERS, "$1 - $2"}, {NUMBERS, "$1 * 3 + $2"}, {LOGICAL, "$1 ^ $2"}, {BOOLS, "($1 != $2)"},
};

static const char *pick_form(Writer *w, const Form *forms, int count, Type type) {
    Form form = forms[roll_between(&w->dice, 0, count - 1)];
    return type_in(type, form.types) ? form.text : pick_form(w, forms, count, type);
}

const char *mixing_form(Writer *w, Type type) {
    return FORMAT("(%s)", pick_form(w, mixers, COUNT_OF(mixers), type));
}

// bool(x) would nearly always be true.
static const char *convert_text(const char *text, Type from, Type to) {
    if (from == to)
        return text;
    if (to == PLICA_BOOL)
        return type_in(from, FLOATS) ? FORMAT("(%s > 0)", text) : FORMAT("(%s & 1 == 1)", text);
    return FORMAT("%s(%s)", type_name(to), text);
}

const char *converted(const Local *local, Type type) {
    return convert_text(local->name, local->type, type);
}

static const char *random_leaf(Writer *w, Type type) {
    if (one_in(&w->dice, 6))
        return FORMAT("%s(%s)", type_name(type), scalar_text(type, roll_small_value(&w->dice, type)).text);
    return converted(pick_scalar(w), type);
}

// An index differs from lane to lane, which is what a captured value must be seen to do.
const char *random_capture(Writer *w, Type type) {
    const Local *index = one_in(&w->dice, 3) ? NULL : pick_index(w, NULL);
    if (index)
        return converted(index, type);
    return one_in(&w->dice, 2) ? converted(pick_scalar(w), type) : random_scalar(w, type);
}

// ---- Maths ----

// The interpreter asks a GPU for each value by itself, which is too slow for a large array.
static bool can_use_maths(const Writer *w) {
    return w->for_cpu || !w->program.large;
}

const char *random_function(Writer *w) {
    static const char *const names[] = {"exp",   "exp",   "exp2",  "expm1", "log",  "log",  "log2",
                                        "log10", "log1p", "sin",   "cos",   "tan",  "atan", "sinh",
                                        "cosh",  "tanh",  "asinh", "erf",   "erfc", "cbrt", "lgamma"};
    return can_use_maths(w) ? ROLL_AMONG(&w->dice, names) : "sqrt";
}

static const char *random_maths(Writer *w, Type type) {
    static const char *const forms[] = {"$1($x)",           "$1($x)",         "$1(abs($x) / 7)", "$1(abs($x) / 7)",
                                        "pow(abs($x), $x)", "pow($x / 7, 3)", "atan2($x, $x)",   "hypot($x, $x)",
                                        "asin($x / 9)",     "acosh($x)"};
    return FILL(w, type, ROLL_AMONG(&w->dice, forms), random_function(w));
}

// ---- Reads ----

const char *random_position(Writer *w) {
    static const char *const near[] = {"$1",       "($1 + 1)", "($1 - 1)",        "($1 - 3)",
                                       "(2 * $1)", "($1 / 2)", "(($1 + 1) >> 2)", "($1 + i64($i) % 1)"};
    const Local *index = one_in(&w->dice, 3) ? NULL : pick_index(w, NULL);
    return index ? TEXT(w, ROLL_AMONG(&w->dice, near), index->name) : TEXT(w, "(i64($i) % 40)", NULL);
}

const char *index_within(Writer *w, Extent extent) {
    const Local *index = one_in(&w->dice, 5) ? NULL : pick_index(w, extent.text);
    if (index)
        return TEXT(w, one_in(&w->dice, 4) ? "($2 - 1 - $1)" : "$1", index->name, extent.text);
    if (w->program.risky && one_in(&w->dice, 3))
        return random_position(w);
    return TEXT(w, one_in(&w->dice, 2) ? "floor_mod($k, $1)" : "clamp($k, 0, $1 - 1)", extent.text);
}

const char *indices_within(Writer *w, Extents shape) {
    const char *text = NULL;
    for (int axis = 0; axis < shape.rank; axis++)
        text = listed(text, ", ", index_within(w, shape.axes[axis]));
    return text;
}

const char *elements_exist(Extents shape) {
    const char *text = NULL;
    for (int axis = 0; axis < shape.rank; axis++)
        text = listed(text, " && ", FORMAT("%s > 0", shape.axes[axis].text));
    return text;
}

static const char *element_text(const Local *array, const char *index, Type type) {
    return convert_text(FORMAT("%s[%s]", array->name, index), array->type, type);
}

// Indices that may well be out of range, behind a test.
static const char *guarded_read(Writer *w, const Local *array, Type type) {
    const char *bindings = NULL, *guard = NULL, *index = NULL;
    for (int axis = 0; axis < array->shape.rank; axis++) {
        const char *name = new_name(w);
        bindings = listed(bindings, " ", TEXT(w, "let $1 = $k;", name));
        guard = listed(guard, " && ", TEXT(w, "$1 >= 0 && $1 < $2", name, array->shape.axes[axis].text));
        index = listed(index, ", ", name);
    }
    return FILL(w, type, "({ $1 if $2 { $3 } else { $x } })", bindings, guard, element_text(array, index, type));
}

static const char *random_read(Writer *w, const Local *array, Type type) {
    if (one_in(&w->dice, 3))
        return guarded_read(w, array, type);
    const char *read = element_text(array, indices_within(w, array->shape), type);
    return has_elements(array->shape) ? read
                                      : FILL(w, type, "(if $1 { $2 } else { $x })", elements_exist(array->shape), read);
}

// ---- Expressions ----

static const char *random_operation(Writer *w, Type type) {
    const Local *array = one_in(&w->dice, 5) ? pick_readable(w) : NULL;
    if (array)
        return random_read(w, array, type);
    if (type == PLICA_BOOL && !one_in(&w->dice, 3)) {
        Type compared = roll_type(&w->dice, ANY_TYPE);
        return FILL(w, compared, pick_form(w, predicates, COUNT_OF(predicates), compared), NULL);
    }
    if (w->program.risky && type_in(type, INTEGERS) && one_in(&w->dice, 8))
        return FILL(w, type, "($x / $x)", NULL);
    if (type_in(type, FLOATS) && can_use_maths(w) && one_in(&w->dice, 5))
        return random_maths(w, type);
    return FILL(w, type, pick_form(w, operations, COUNT_OF(operations), type), NULL);
}

const char *random_scalar(Writer *w, Type type) {
    if (w->expression_depth == DEEPEST_EXPRESSION || one_in(&w->dice, w->expression_depth ? 2 : 5))
        return random_leaf(w, type);
    w->expression_depth++;
    const char *text = random_operation(w, type);
    w->expression_depth--;
    return text;
}

// Weighing each element by its position notices elements that have changed places.
static const char *local_digest(Writer *w, const Local *local, Type type) {
    if (local->shape.rank == 0)
        return converted(local, type);
    if (one_in(&w->dice, 4))
        return random_read(w, local, type);
    return convert_text(TEXT(w, "dot(flatten(i64($1)), iota(size($1)) + 1)", local->name), PLICA_I64, type);
}

const char *block_digest(Writer *w, Type type) {
    const char *digest = random_scalar(w, type);
    for (int i = w->here.first_local; i < w->scope.count; i++) {
        const Local *local = w->scope.items[i];
        if (!local->used) {
            const char *part = local_digest(w, local, type);
            digest = TEXT(w, mixing_form(w, type), digest, part);
        }
    }
    return digest;
}
