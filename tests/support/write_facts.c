// Random statements about floats that round. Their bits depend on how a fold is grouped, so each statement keeps them
// to itself, and gives only a fact that holds under any rounding.
#include "tests/support/writer.h"

// Positive floats below 20 that follow from an array of any type, and that no format holds exactly.
static const char *fractions_of(Writer *w, const Local *array, Type type) {
    return FILL(w, type, "(abs($T(i8($1))) / 7 + 0.3)", array->name);
}

static const Local *pick_filled_array(Writer *w, int lowest) {
    const Local *array = pick_array(w, lowest, TOP_RANK);
    return array && has_elements(array->shape) && can_afford(w, 2 * most_elements(array->shape)) ? array : NULL;
}

static bool write_fact(Writer *w, const char *fact) {
    return write_let(w, PLICA_BOOL, (Extents){0}, FORMAT("{ %s }", fact));
}

// ---- Arrays that round ----

typedef struct Rounding {
    const char *text;
    Extents shape;
} Rounding;

// One value from all of `row`.
static const char *random_total(Writer *w, const char *row) {
    static const char *const forms[] = {"sum($1)",
                                        "sum($1)",
                                        "mean($1)",
                                        "dot(flatten($1), flatten($1))",
                                        "maximum(cumsum(flatten($1)))",
                                        "fold(flatten(1 + $1 / 1e5), *)",
                                        "permute(compute(flatten($1)[:1]), iota(size($1)) * 0, flatten($1), +)[0]"};
    return TEXT(w, ROLL_AMONG(&w->dice, forms), row);
}

// From `x`, which has the shape of `array`.
static Rounding random_rounding(Writer *w, const Local *array) {
    Extents rows = {1, {array->shape.axes[0]}};
    int axis = pick_axis(w, array);
    switch (roll_between(&w->dice, 0, array->shape.rank > 1 ? 4 : 1)) {
    case 0: return (Rounding){FORMAT("%s(x)", random_function(w)), array->shape};
    case 1: return (Rounding){FORMAT("cumsum(x, axis(%d))", axis), array->shape};
    case 2: return (Rounding){FORMAT("sum(x, axis(%d))", axis), without_axis(array->shape, axis)};
    default: return (Rounding){TEXT(w, "generate($1, |i| $2)", extents_text(rows), random_total(w, "x[i]")), rows};
    }
}

// ---- Facts ----

// `y` is an array, and `e` one of its elements.
bool write_element_fact(Writer *w) {
    static const char *const maps[] = {"$1", "$1", "3 * $1", "reverse(reverse($1))"};
    static const char *const facts[] = {
        "any(y == e)",
        "any(y == e)",
        "count(y < e) + count(y > e) < size(y)",
        "minimum(y - e) <= 0 && maximum(y) >= e",
        "any(sort(flatten(y)) == e)",
        "let kept = filter(flatten(y), |v| v >= e); len(kept) == count(y >= e) && minimum(kept) == e",
        "let kept = filter(flatten(y), |v| v == e); len(kept) > 0 && all(kept == e)",
    };
    const Local *array = pick_filled_array(w, one_in(&w->dice, 2) ? 2 : 1);
    if (!array)
        return false;
    const char *x = fractions_of(w, array, roll_type(&w->dice, FLOATS));
    Rounding y = random_rounding(w, array);
    const char *mapped = TEXT(w, ROLL_AMONG(&w->dice, maps), y.text), *index = indices_within(w, y.shape);
    return write_fact(
        w, TEXT(w, "let x = $1; let y = $2; let e = y[$3]; $4", x, mapped, index, ROLL_AMONG(&w->dice, facts)));
}

// A running sum never falls at an element that is not negative, and does not change at a zero.
bool write_running_fact(Writer *w) {
    static const char *const terms[] = {"$1", "where(i8($2) % 3 == 0, 0, $1)", "where(i8($2) % 2 == 0, 0, $1 * $1 - 1)",
                                        "where(i8($2) % 5 == 0, 1e6, 1e-3) * $1"};
    // Each binds sums before and after the terms `t`, which are from rows of length `n`.
    static const char *const sums[] = {
        "let s = cumsum(x, axis($1)); let (before, after, t) = (s[$2:n - 1], s[$21:], x[$21:]);",
        "let s = exscan(x, 0, +); let (before, after, t) = (s[$2:n - 1], s[$21:], x[$2:n - 1]);",
        "let s = scan_right(x, +); let (before, after, t) = (s[$21:], s[$2:n - 1], x[$2:n - 1]);",
        "let s = scan_seg(x, [0, 0, n], +); let (before, after, t) = (s[$2:n - 1], s[$21:], x[$21:]);",
    };
    const Local *array = pick_filled_array(w, 1);
    if (!array)
        return false;
    int last = array->shape.rank - 1;
    const char *fractions = fractions_of(w, array, roll_type(&w->dice, FLOATS));
    const char *x = TEXT(w, ROLL_AMONG(&w->dice, terms), fractions, array->name);
    const char *running =
        TEXT(w, ROLL_AMONG(&w->dice, sums), FORMAT("%d", last), FORMAT("%.*s", 3 * last, ":, :, :, "));
    return write_fact(
        w, TEXT(w, "let (x, n) = ($1, $2); $3 all((t < 0) | (after >= before) & ((t > 0) | (after == before)))", x,
                array->shape.axes[last].text, running));
}

// The first test is as close as can be. However it falls, each trip has the work that was hoisted out of the loop.
bool write_loop_fact(Writer *w) {
    // Each starts the loop's state `t` from the array `x`. A loop of scalars becomes a kernel, and one of arrays does
    // not.
    static const char *const heads[] = {"var t = x[$2]; while ($1(t) != $1(x[$2]))",
                                        "var t = x[$2]; while ($1(t) + $3(t) != $1(x[$2]) + $3(x[$2]))",
                                        "var t = x; let limit = sum(compute(x)); while (sum(t) == limit)"};
    static const char *const work[] = {"sum(u8($1) | 1)", "cumsum(flatten(u8($1) | 1))[size($1) - 1]"};
    static const char form[] = "let x = $1; var (s, trips) = (u64(0), u64(0)); "
                               "$2 & (trips < 2) { s += $3; t += 1; trips += 1; } s == trips * $3";
    const Local *array = pick_filled_array(w, 1);
    if (!array)
        return false;
    const char *x = fractions_of(w, array, roll_type(&w->dice, FLOATS)), *index = indices_within(w, array->shape);
    const char *first = random_function(w), *second = random_function(w);
    const char *head = TEXT(w, ROLL_AMONG(&w->dice, heads), first, index, second);
    return write_fact(w, TEXT(w, form, x, head, TEXT(w, ROLL_AMONG(&w->dice, work), array->name)));
}

// The shape of a lambda's result hangs on a close comparison. With one element it is right however that falls.
bool write_shape_fact(Writer *w) {
    const Local *array = pick_filled_array(w, 2);
    if (!array)
        return false;
    const char *total = one_in(&w->dice, 2) ? random_total(w, "x[i]") : FORMAT("%s(maximum(x[i]))", random_function(w));
    return write_fact(w,
                      TEXT(w,
                           "let x = compute($1); let totals = compute(generate(len(x), |i| $2)); "
                           "let r = generate(min(len(x), 1), |i| iota(2 + i64($2 > totals[i]) - i64($2 < totals[i]))); "
                           "sum(r + 1) >= 1",
                           fractions_of(w, array, roll_type(&w->dice, FLOATS)), total));
}

// ---- Results ----

const Local *write_rounded(Writer *w, const Local *array) {
    static const char *const totals[] = {"sum($1)", "sum($1)", "sum($1 * $1)", "fold(flatten(1 + $1 / 1e6), 1, *)"};
    Type type = roll_type(&w->dice, FLOATS);
    const char *x = fractions_of(w, array, type);
    Extents places = {1, {literal_extent(one_in(&w->dice, 2) ? 3 : 251)}};
    int axis = pick_axis(w, array);
    switch (roll_between(&w->dice, 0, 5)) {
    case 0: return write_let(w, type, array->shape, FORMAT("cumsum(%s, axis(%d))", x, axis));
    case 1: return write_let(w, type, without_axis(array->shape, axis), FORMAT("sum(%s, axis(%d))", x, axis));
    case 2:
        return write_let(
            w, type, places,
            FILL(w, type, "permute(fill($1, $T(0)), i64(u8($2)) % $1, $3, +)", extents_text(places), array->name, x));
    default: return write_let(w, type, (Extents){0}, TEXT(w, ROLL_AMONG(&w->dice, totals), x));
    }
}
