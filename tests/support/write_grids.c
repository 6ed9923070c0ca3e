// Random statements of the kinds that simulations are made of: stencil loops, updates to boxes, and neighbours by hand.
#include "tests/support/writer.h"

// ---- Stencil loops ----

static const char *const modes[] = {"CLAMP", "MIRROR", "WRAP"};

static const char *boundary_per_axis(Writer *w, const Local *array) {
    const char *list = NULL;
    for (int axis = 0, with_mode = pick_axis(w, array); axis < array->shape.rank; axis++) {
        bool mode = axis == with_mode || one_in(&w->dice, 2);
        list = listed(list, ", ", mode ? ROLL_AMONG(&w->dice, modes) : random_scalar(w, array->type));
    }
    return FORMAT("(%s)", list);
}

const char *random_boundary(Writer *w, const Local *array) {
    const char *form = array->shape.rank == 1 ? "|at| $T(at + $k)" : "|at| $T(at.0 - 3 * at.1)";
    switch (roll_between(&w->dice, 0, 5)) {
    case 0: return random_scalar(w, array->type);
    case 1: return FILL(w, array->type, form, NULL);
    case 2: return boundary_per_axis(w, array);
    default: return ROLL_AMONG(&w->dice, modes);
    }
}

const char *random_offsets(Writer *w, const char *list, int first, int rank) {
    for (int axis = first; axis < rank; axis++) {
        int reach = one_in(&w->dice, 12) ? 32 : 2;
        list = listed(list, ", ", FORMAT("%d", (int)roll_between(&w->dice, -reach, reach)));
    }
    return list;
}

// Reads the windows `p` and `q`, and sometimes the loop's counter.
static const char *random_step(Writer *w, const Local *field, const char *counter) {
    static const char *const forms[] = {"p[$1] - q[$2]", "p[$1] + p[$2] - q[$3]", "3 * q[$1] - p[$2]",
                                        "p[$1] - q[$2] + $T($4)", "$T(i64(p[$1]) + $4) - q[$3]"};
    const char *parts[] = {NULL, NULL, FORMAT("%.*s", 3 * field->shape.rank - 2, "0, 0, 0, 0"), counter};
    for (int read = 0; read < 2; read++)
        parts[read] = random_offsets(w, NULL, 0, field->shape.rank);
    return fill_form(w, field->type, ROLL_AMONG(&w->dice, forms), parts);
}

// Most arrays have too few rows for strips or time tiles, so this often makes one with enough.
static const Local *pick_grid(Writer *w) {
    const Local *array = pick_array(w, 1, TOP_RANK);
    if (w->program.large || one_in(&w->dice, 4))
        return array;
    Extents shape = {1, {literal_extent(roll_between(&w->dice, 260, 600))}};
    if (one_in(&w->dice, 2))
        shape = (Extents){
            2, {literal_extent(roll_between(&w->dice, 24, 48)), literal_extent(roll_between(&w->dice, 9, 40))}};
    if (!can_afford(w, 4 * most_elements(shape)))
        return array;
    const char *form = "compute(reshape(iota($1) * 37 % 101 + $k, $2))";
    return write_let(w, PLICA_I64, shape, TEXT(w, form, FORMAT("%d", (int)most_elements(shape)), extents_text(shape)));
}

// Over a large array this runs in time tiles. The second field stays as it is, takes steps too, or lags a trip behind.
bool write_stencil_loop(Writer *w) {
    static const char *const forms[] = {
        "    $1 = stencil($3$4, |p, q| $5);",
        "    ($1, $2) = unzip(stencil($3$4, |p, q| ($5, $6)));",
        "    ($2, $1) = unzip(stencil($3$4, |p, q| ($5, $6)));",
        "    ($1, $2) = (stencil($3$4, |p, q| $5), $1);",
        "    ($1, $2) = (stencil($7, |p| { let q = p; $5 }) - $2, $1);",
        "    ($1, $2) = ($1 * 3 - $2, $1);",
        "    $1 = stencil($3$4, |p, q| $5); $1 = stencil($3$4, |p, q| $6);",
    };
    static const char *const loops[] = {"for $1 in 0..$2 {", "for $1 in 0..$2 {",
                                        "var $1 = 1; while $1 <= $2 { $1 += 1;",
                                        "var $1 = 2 * $2; while $1 > 0 { $1 -= 2;"};
    const Local *array = pick_grid(w);
    if (!array || !can_afford(w, 3 * most_elements(array->shape)))
        return false;
    Type type = roll_type(&w->dice, NUMBERS);
    const Local *first = write_var(w, type, array->shape, converted(array, type));
    const Local *second = write_var(w, type, array->shape, converted(pick_sibling(w, array), type));
    const char *counter = new_name(w), *one = random_step(w, first, counter), *other = random_step(w, first, counter);
    const char *window = TEXT(w, "$1, $2", first->name, random_boundary(w, first));
    const char *windows = TEXT(w, "$1, $2, ", window, second->name), *form = ROLL_AMONG(&w->dice, forms);
    write_line(w, TEXT(w, ROLL_AMONG(&w->dice, loops), counter, FORMAT("%d", (int)roll_between(&w->dice, 2, 5))));
    write_line(w, TEXT(w, form, first->name, second->name, windows, random_boundary(w, second), one, other, window));
    write_line(w, "}");
    return true;
}

// Stencils of stencils, which are too costly to fuse. Over a large array they run in strips.
const Local *write_nested_stencils(Writer *w) {
    static const char *const steps[] = {"stencil($1, $2, |p| { let q = p; p[$4] * 5 + $3 })",
                                        "stencil($1, $2, |p| { let q = p; ($3) - 2 * p[$4] })"};
    const Local *array = w->here.lambdas ? NULL : pick_grid(w);
    if (!array || !can_afford(w, 4 * most_elements(array->shape)))
        return NULL;
    Local stage = *array;
    stage.type = roll_type(&w->dice, NUMBERS);
    const char *text = converted(array, stage.type);
    for (int64_t count = roll_between(&w->dice, 2, 3); count > 0; count--) {
        const char *boundary = one_in(&w->dice, 2) ? "CLAMP" : random_boundary(w, &stage);
        const char *step = random_step(w, &stage, "1"), *offsets = random_offsets(w, NULL, 0, array->shape.rank);
        text = TEXT(w, ROLL_AMONG(&w->dice, steps), text, boundary, step, offsets);
    }
    return write_let(w, stage.type, array->shape, text);
}

bool write_pipeline(Writer *w) {
    return write_nested_stencils(w);
}

// ---- Boxes ----

// Subscripts for an axis of size $1, which is at least 2. Those in one row leave the same shape.
static const char *const congruent_parts[][4] = {
    {":", ":", ":", ":"},
    {"1:$1 - 1", ":$1 - 2", "2:", "1:$1 - 1"},
    {"1:", ":$1 - 1", "1:", "1:$1"},
    {":$1 / 2", "$1 - $1 / 2:", "1:$1 / 2 + 1", ":$1 / 2"},
    {"0", "1", "$1 - 1", "$1 - 2"},
    {"$1 / 2", "$1 / 2 - 1", "$1 / 2", "floor_mod($k, $1)"},
};

// Subscripts for several boxes of one shape, which often coincide along an axis.
static void pick_boxes(Writer *w, Extents shape, const char **boxes, int count) {
    for (int axis = 0; axis < shape.rank; axis++) {
        const char *const *parts = ROLL_AMONG(&w->dice, congruent_parts);
        int64_t usual = roll_between(&w->dice, 0, 3);
        for (int box = 0; box < count; box++) {
            const char *part = parts[one_in(&w->dice, 2) ? usual : roll_between(&w->dice, 0, 3)];
            boxes[box] = listed(axis ? boxes[box] : NULL, ", ", TEXT(w, part, shape.axes[axis].text));
        }
    }
}

static void write_box_update(Writer *w, const Local *target) {
    static const char *const forms[] = {
        "$1[$2] = $x;",
        "$1[$2] = $1[$3];",
        "$1[$2] = $5[$3];",
        "$1[$2] += $5[$3];",
        "$1[$2] -= $1[$3];",
        "$1[$2] = $1[$3] + $1[$4] * 3 - $5[$2];",
        "$1[$2] = max($1[$2] - $x, $5[$4]);",
    };
    const char *boxes[3], *form = ROLL_AMONG(&w->dice, forms);
    const char *source = converted(pick_sibling(w, target), target->type);
    pick_boxes(w, target->shape, boxes, COUNT_OF(boxes));
    write_line(w, FILL(w, target->type, form, target->name, boxes[0], boxes[1], boxes[2], source));
}

// A few updates in a row, as when edges are set, and perhaps after a stencil or in a loop.
bool write_boxes(Writer *w) {
    static const char *const openings[] = {"if $1 {", "if $1 {", "for _ in 0..3 * i64($1) {"};
    const Local *array = pick_array(w, 1, TOP_RANK);
    if (!array || !can_afford(w, 3 * most_elements(array->shape)))
        return false;
    Type type = array->type != PLICA_BOOL && one_in(&w->dice, 2) ? array->type : roll_type(&w->dice, NUMBERS);
    Local *target = write_var(w, type, array->shape, converted(array, type));
    const char *roomy = NULL;
    for (int axis = 0; axis < array->shape.rank; axis++)
        roomy = listed(roomy, " && ", TEXT(w, "$1 > 1", array->shape.axes[axis].text));
    write_line(w, TEXT(w, ROLL_AMONG(&w->dice, openings), roomy));
    Surroundings outer = enter_block(w, 3);
    if (one_in(&w->dice, 3)) {
        const char *boundary = random_boundary(w, target), *step = random_step(w, target, "1");
        write_line(w, TEXT(w, "$1 = stencil($1, $2, |p| { let q = p; $3 });", target->name, boundary, step));
    }
    for (int64_t updates = roll_between(&w->dice, 1, 4); updates > 0; updates--)
        write_box_update(w, target);
    leave_block(w, outer);
    write_line(w, "}");
    target->used = false;
    return true;
}

// ---- Several fields ----

enum { FIELD_COUNT = 3 };

// Statements on the fields $1 to $3, in the boxes $4 to $6 of one shape. $7 is the loop's counter, and $8
// a few places.
static const char *const field_steps[] = {
    "$1[$4] += $2[$5] - $2[$6];",
    "$1[$4] -= $2[$5] * 3 - $T($7); $3[$4] += $2[$6] - $2[$4];",
    "$1[$4] += $2[$5]; $3[$5] -= $1[$4] * 3 + $2[$6];",
    "$1[$4] = $1[$5] - $1[$6] * 3 + $2[$4];",
    "$1[$4] = $1[$5];",
    "$1[$4] = $2[$4];",
    "$1[$4] = $T($7);",
    "if $7 % 2 == 0 { $1[$4] += $3[$5]; }",
    "$1[$4] -= compute($2[$5] * 5 - $3[$6]) + $2[$4];",
    "($1, $2) = ($2, $1);",
    "if $7 == 2 { $1[$4] += $T(sum($2)); }",
    "$1 = permute($1, $8, $T($7), +);",
};

static void write_field_step(Writer *w, Local *const *fields, const char *counter) {
    int64_t first = roll_between(&w->dice, 0, FIELD_COUNT - 1);
    const Local *one = fields[first];
    const char *two = fields[(first + 1) % FIELD_COUNT]->name, *three = fields[(first + 2) % FIELD_COUNT]->name;
    if (one_in(&w->dice, 4)) {
        const char *boundary = random_boundary(w, one), *step = random_step(w, one, counter);
        write_line(w, TEXT(w, "$1 = stencil($1, $3, $2, CLAMP, |p, q| $4);", one->name, two, boundary, step));
        return;
    }
    const char *boxes[3];
    pick_boxes(w, one->shape, boxes, COUNT_OF(boxes));
    const char *form = ROLL_AMONG(&w->dice, field_steps), *place = NULL;
    for (int axis = 0; axis < one->shape.rank; axis++)
        place = listed(place, ", ", TEXT(w, "(p * p * 7 + $2) % $1", one->shape.axes[axis].text, counter));
    const char *places = FORMAT("generate(9, |p| (%s))", place);
    write_line(w, FILL(w, one->type, form, one->name, two, three, boxes[0], boxes[1], boxes[2], counter, places));
}

// A loop of stencils, updates in place and statements for the edges, as in a finite-difference code.
bool write_field_loop(Writer *w) {
    const Local *array = pick_grid(w);
    if (!array || !can_afford(w, 4 * most_elements(array->shape)))
        return false;
    Type type = roll_type(&w->dice, INTEGERS);
    Local *fields[FIELD_COUNT];
    const char *counter = new_name(w), *roomy = NULL;
    for (int at = 0; at < FIELD_COUNT; at++)
        fields[at] = write_var(w, type, array->shape, FORMAT("%s + %d", converted(array, type), at));
    for (int axis = 0; axis < array->shape.rank; axis++)
        roomy = listed(roomy, " && ", TEXT(w, "$1 > 1", array->shape.axes[axis].text));
    write_line(w, FORMAT("for %s in 0..%d * i64(%s) {", counter, (int)roll_between(&w->dice, 2, 6), roomy));
    for (int64_t steps = roll_between(&w->dice, 1, 4); steps > 0; steps--)
        write_field_step(w, fields, counter);
    write_line(w, "}");
    return true;
}

// ---- Indices by hand ----

// An index below $2 from another, $1. $3 is a small constant, and $4 a number above 0 that is not.
static const char *const neighbours[] = {
    "$1",
    "$1",
    "max($1 - $3, 0)",
    "min($1 + $3, $2 - 1)",
    "clamp($1 + $3 - 2, 0, $2 - 1)",
    "floor_mod($1 - $3, $2)",
    "(($1 - $3) % $2 + $2) % $2",
    "($1 + $2 - 1) % $2",
    "where($1 == 0, $2 - 1, $1 - 1)",
    "(if $1 + 1 < $2 { $1 + 1 } else { 0 })",
    "max($1 - $4, 0)",
    "min($1 + $4, $2 - 1)",
    "($1 + $4) % $2",
    "floor_mod($1 - $4, $2)",
    "$1 / $4",
    "$1 % $4",
    "$1 / 2",
    "clamp($1 / 2 - 1 + 2 * ($1 % 2), 0, $2 - 1)",
    "min($1 - ($1 + $3 & 3) + 3, $2 - 1)",
    "min(($1 + $3) / 4 + 1, $2 - 1)",
    "max(($1 - $3) >> 3, 0)",
    "$1 / $4 * $4",
    "abs($1 - $4) % $2",
    "max(i32($1) - i32($4), 0)",
    "(u32($1) + u32($4)) % u32($2)",
    "clamp($2 - $4 - $1, 0, $2 - 1)",
    "(if $1 < $4 { $1 } else { $1 - $4 })",
};

// Around the index $1 of an axis of size $2, with $3 as above: $4 or $5, which are reads.
static const char *const choices[] = {
    "$4 - $5",
    "$4 - $5",
    "if $1 < $3 { $4 } else { $5 }",
    "if $1 + 2 > $2 / 2 && $1 != $3 { $4 } else { $5 }",
    "if $1 == $3 || $2 - $3 <= $1 { $4 } else { $5 }",
    "if $1 / $3 % 2 == 0 { $4 } else { $5 }",
    "if $1 % $3 == 0 { $4 } else { $5 }",
};

// Reads `array` near the index (i0, i1, ...), which is `shifted` on one axis.
static const char *neighbour_read(Writer *w, const Local *array, const char *distance, int shifted) {
    const char *index = NULL;
    for (int axis = 0; axis < array->shape.rank; axis++) {
        const char *form = axis == shifted ? "clamp($1 + d, 0, $2 - 1)" : ROLL_AMONG(&w->dice, neighbours);
        const char *step = FORMAT("%d", (int)roll_between(&w->dice, 1, one_in(&w->dice, 8) ? 70 : 3));
        index = listed(index, ", ", TEXT(w, form, FORMAT("i%d", axis), array->shape.axes[axis].text, step, distance));
    }
    return TEXT(w, "i64($1[$2])", array->name, index);
}

bool write_neighbours(Writer *w) {
    static const char window[] = "var s = 0; for d in -($1 % 3)..$1 % 4 { s = 3 * s + $2; } s";
    const Local *array = pick_array(w, 1, TOP_RANK);
    if (!array)
        return false;
    Local *distance = write_let(w, PLICA_I64, (Extents){0}, TEXT(w, "floor_mod($k * 5, 90) + 1", NULL));
    distance->used = true;
    int axis = pick_axis(w, array);
    const char *one = neighbour_read(w, array, distance->name, -1);
    const char *other = neighbour_read(w, pick_sibling(w, array), distance->name, -1);
    const char *body = one_in(&w->dice, 5) && can_afford(w, 3 * most_elements(array->shape))
                           ? TEXT(w, window, distance->name, neighbour_read(w, array, distance->name, axis))
                           : TEXT(w, ROLL_AMONG(&w->dice, choices), FORMAT("i%d", axis), array->shape.axes[axis].text,
                                  distance->name, one, other);
    const char *indices = FORMAT("%.*s", 4 * array->shape.rank - 2, "i0, i1, i2, i3");
    return write_let(w, PLICA_I64, array->shape,
                     TEXT(w, "generate($1, |$2| { $3 })", extents_text(array->shape), indices, body));
}

// The table's size is around what one or two registers hold.
bool write_lookup(Writer *w) {
    static const char *const forms[] = {"gather($1, floor_mod(i64($2), len($1)))",
                                        "gather(reverse($1), i32(u8($2) % u8(len($1))))",
                                        "map($2, |v| if u8(v) < u8(len($1)) { $1[u8(v)] } else { $1[0] })"};
    const Local *keys = pick_array(w, 1, TOP_RANK);
    Extents shape = {1, {literal_extent(roll_between(&w->dice, 1, 34))}};
    if (!keys || !can_afford(w, most_elements(shape)))
        return false;
    Type type = roll_type(&w->dice, ANY_TYPE);
    const char *entries = type == PLICA_BOOL ? "compute((iota($1) + $k) % 3 == 0)" : "compute($T(iota($1) * 7 + $k))";
    Local *table = write_let(w, type, shape, FILL(w, type, entries, extents_text(shape)));
    table->used = true;
    return write_let(w, type, keys->shape, TEXT(w, ROLL_AMONG(&w->dice, forms), table->name, keys->name));
}
