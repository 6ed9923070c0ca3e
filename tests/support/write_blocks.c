// Random statements that hold other statements (lambdas, branches and loops), assignments, and the choice among all.
#include "tests/support/writer.h"

enum { DEEPEST_LAMBDA = 3, DEEPEST_BLOCK = 5 };

static bool write_scalar(Writer *w) {
    Type type = roll_type(&w->dice, ANY_TYPE);
    return write_let(w, type, (Extents){0}, random_scalar(w, type));
}

// Fewer the deeper it is, so that programs stay small.
static void write_some_statements(Writer *w) {
    if (w->here.depth < DEEPEST_BLOCK)
        write_statements(w, (int)roll_between(&w->dice, 0, w->here.depth <= 2 ? 2 : 1));
}

// ---- Lambdas ----

// A lambda's first line is written at the depth of its statement, once its parameters are in scope.
static const char *open_lambda(Writer *w, const char *call, const char *parameters) {
    const char *name = new_name(w);
    w->here.depth--;
    write_line(w, FORMAT("let %s = %s, |%s| {", name, call, parameters));
    w->here.depth++;
    return name;
}

// An array of this block whose shape is the same for every element, or NULL.
static const Local *pick_returnable(Writer *w, int highest) {
    const Local *array = pick_array(w, 1, highest);
    for (int axis = 0; array && axis < array->shape.rank; axis++)
        if (array->shape.axes[axis].depth >= w->here.depth)
            return NULL;
    return array;
}

// Writes the rest of a lambda over `shape`, and declares its result. With room for more axes it may return an array.
static void close_lambda(Writer *w, Surroundings outer, const char *name, Extents shape, int room) {
    write_some_statements(w);
    Type type = roll_type(&w->dice, ANY_TYPE);
    const Local *inner = room > 0 && one_in(&w->dice, 3) ? pick_returnable(w, room) : NULL;
    const char *value = block_digest(w, type);
    write_line(w, inner ? TEXT(w, mixing_form(w, type), converted(inner, type), value) : value);
    leave_block(w, outer);
    write_line(w, "});");
    Local *result = add_local(w, name, type, inner ? followed_by(shape, inner->shape) : shape);
    // With no element to ask, the inner sizes may come out as zero.
    for (int axis = shape.rank; axis < result->shape.rank && !has_elements(shape); axis++)
        measure_axis(w, result, axis, result->shape.axes[axis].bound);
}

static bool write_generate_over(Writer *w, Extents shape) {
    Surroundings outer = enter_lambda(w, shape);
    const char *name = open_lambda(w, FORMAT("generate(%s", extents_text(shape)), add_indices(w, shape));
    close_lambda(w, outer, name, shape, TOP_RANK - shape.rank);
    return true;
}

static bool write_generate(Writer *w) {
    return write_generate_over(w, pick_extents(w, TOP_RANK));
}

// Its size differs between the elements of the lambda around it.
static bool write_ragged(Writer *w) {
    if (!can_afford(w, 5))
        return false;
    Local *size = write_let(w, PLICA_I64, (Extents){0}, TEXT(w, "floor_mod($k, 6)", NULL));
    size->used = true;
    return write_generate_over(w, (Extents){1, {{size->name, 5, false, w->here.depth}}});
}

// Work that joins the kernel of the latest local, a vector: a map, and the count of a filter whose test is as close as
// can be. They read a new array of the same type, which then dies.
static void write_companions(Writer *w) {
    static const char filter[] =
        "{ let f = |v| $2($T(u8(v) % 9) + 0.3); let first = f($1[0]); "
        "let kept = filter($1, |v| f(v) == first); 777 * len(kept) == sum(sort(max(i64(u8(kept)), 777))) }";
    const Local *model = w->scope.items[w->scope.count - 1];
    Extents shape = model->shape;
    Type type = model->type;
    const char *items = NULL; // a map would join that kernel too, and the array would be made after it
    for (int i = 0; i < most_elements(shape); i++)
        items = listed(items, ", ", FILL(w, type, "$T($k)", NULL));
    Local *input = write_let(w, type, shape, FORMAT("sort([%s])", items));
    input->used = true;
    const char *function = random_function(w);
    if (one_in(&w->dice, 2))
        write_let(w, type, shape, FILL(w, type, "compute($T(i64($1) + 1))", input->name));
    else
        write_let(w, PLICA_BOOL, (Extents){0}, FILL(w, roll_type(&w->dice, FLOATS), filter, input->name, function));
}

// The inner loops look costly and are not, so that even small arrays make the elements large enough to spread.
static bool write_few_elements(Writer *w) {
    static const char costly[] = "map($1, |x| { var s = i64(x); var j = 0; while j != $2 + 1 { var k = j; "
                                 "while k != 2 { var m = k; while m != 1 { var n = m; while n != 1 { n += 1; s += 5; } "
                                 "m += 1; } k += 1; s = 3 * s + j; } j += 1; } s })";
    const Local *array = pick_array(w, 1, TOP_RANK);
    Extents shape = {1, {literal_extent(roll_between(&w->dice, 1, 3))}};
    if (!array || w->here.lambdas || !can_afford(w, 3 * most_elements(array->shape)))
        return false;
    Surroundings outer = enter_lambda(w, shape);
    const char *index = add_indices(w, shape),
               *name = open_lambda(w, FORMAT("generate(%s", extents_text(shape)), index);
    write_let(w, PLICA_I64, array->shape, TEXT(w, costly, array->name, index));
    write_statements(w, 1);
    bool has_companions = !one_in(&w->dice, 3);
    close_lambda(w, outer, name, shape, has_companions ? 0 : TOP_RANK - 1);
    if (has_companions)
        write_companions(w);
    return true;
}

// Each element combines a few values of its own, so that the lanes go across the elements.
static bool write_local_combination(Writer *w) {
    static bool (*const combinations[])(Writer *w) = {write_permute, write_permute, write_fold, write_scan};
    Extents shape = pick_extents(w, 1), few = {1, {literal_extent(roll_between(&w->dice, 2, 7))}};
    if (!can_afford(w, 2 * most_elements(followed_by(shape, few))))
        return false;
    Surroundings outer = enter_lambda(w, shape);
    const char *name = open_lambda(w, FORMAT("generate(%s", extents_text(shape)), add_indices(w, shape));
    Type type = roll_type(&w->dice, INTEGERS);
    write_let(w, type, few, FILL(w, type, "$T(iota($1) * 3 + $k)", extents_text(few)));
    int64_t budget = w->budget;
    w->budget = w->here.repeats * most_elements(few); // which rules out any larger array
    ROLL_AMONG(&w->dice, combinations)(w);
    w->budget = budget;
    close_lambda(w, outer, name, shape, 0);
    return true;
}

// The commonest nesting: a lambda that takes one row of an array and works on that.
static bool write_per_row(Writer *w) {
    const Local *array = pick_array(w, 2, TOP_RANK);
    if (!array)
        return false;
    int axis = one_in(&w->dice, 3);
    Extents shape = {1, {array->shape.axes[axis]}};
    Surroundings outer = enter_lambda(w, shape);
    const char *index = add_indices(w, shape),
               *name = open_lambda(w, FORMAT("generate(%s", extents_text(shape)), index);
    write_let(w, array->type, without_axis(array->shape, axis),
              TEXT(w, axis ? "$1[:, $2]" : "$1[$2]", array->name, index));
    write_statements(w, 1);
    close_lambda(w, outer, name, shape, TOP_RANK - 1);
    return true;
}

static bool write_map(Writer *w) {
    const Local *first = pick_array(w, 1, TOP_RANK);
    if (!first)
        return false;
    const Local *second = one_in(&w->dice, 2) ? pick_sibling(w, first) : NULL;
    Surroundings outer = enter_lambda(w, first->shape);
    const char *arrays = first->name, *parameters = add_scalar_local(w, first->type)->name;
    if (second) {
        arrays = listed(arrays, ", ", second->name);
        parameters = listed(parameters, ", ", add_scalar_local(w, second->type)->name);
    }
    const char *name = open_lambda(w, FORMAT("map(%s", arrays), parameters);
    close_lambda(w, outer, name, first->shape, TOP_RANK - first->shape.rank);
    return true;
}

// ---- Stencils ----

static void write_window_reads(Writer *w, const char *window, const Local *array) {
    int rank = array->shape.rank;
    for (int64_t reads = roll_between(&w->dice, 1, 2); reads > 0; reads--)
        write_let(w, array->type, (Extents){0}, TEXT(w, "$1[$2]", window, random_offsets(w, NULL, 0, rank)));
    if (one_in(&w->dice, 4)) {
        const char *form = "{ var s = 0; for d in -1..2 { s = 3 * s + i64($1[$2]); } s }";
        write_let(w, PLICA_I64, (Extents){0}, TEXT(w, form, window, random_offsets(w, "d", 1, rank)));
    }
    if (one_in(&w->dice, 4))
        write_let(w, PLICA_I64, (Extents){0}, TEXT(w, rank == 1 ? "position($1)" : "position($1).1", window));
}

static bool write_stencil(Writer *w) {
    const Local *arrays[2] = {pick_array(w, 1, TOP_RANK)};
    if (!arrays[0])
        return false;
    int count = one_in(&w->dice, 3) ? 2 : 1;
    const char *call = NULL, *parameters = NULL, *windows[2];
    for (int i = 0; i < count; i++) {
        arrays[i] = i ? pick_sibling(w, arrays[0]) : arrays[0];
        call = listed(call, ", ", TEXT(w, "$1, $2", arrays[i]->name, random_boundary(w, arrays[i])));
        parameters = listed(parameters, ", ", windows[i] = new_name(w));
    }
    Surroundings outer = enter_lambda(w, arrays[0]->shape);
    const char *name = open_lambda(w, FORMAT("stencil(%s", call), parameters);
    for (int i = 0; i < count; i++)
        write_window_reads(w, windows[i], arrays[i]);
    close_lambda(w, outer, name, arrays[0]->shape, 0);
    return true;
}

// ---- Assignments ----

// An assignable local, which may be a new copy of one whose old value is still wanted afterwards.
static Local *pick_target(Writer *w, bool must_be_array) {
    Local *target = one_in(&w->dice, 2) ? pick_assignable(w, must_be_array) : NULL;
    if (target)
        return target;
    const Local *array = must_be_array || one_in(&w->dice, 2) ? pick_array(w, 1, TOP_RANK) : NULL;
    if (array)
        return write_var(w, array->type, array->shape,
                         TEXT(w, one_in(&w->dice, 3) ? "compute($1)" : "$1", array->name));
    Type type = roll_type(&w->dice, ANY_TYPE);
    return must_be_array ? NULL : write_var(w, type, (Extents){0}, random_scalar(w, type));
}

static void write_update_at(Writer *w, const Local *target, Extents leading, const char *value) {
    const char *assign = one_in(&w->dice, 2) ? "=" : target->type == PLICA_BOOL ? "^=" : "+=";
    const char *update = TEXT(w, "$1[$2] $3 $4;", target->name, indices_within(w, leading), assign, value);
    write_line(w, has_elements(leading) ? update : TEXT(w, "if $1 { $2 }", elements_exist(leading), update));
}

static void write_element_update(Writer *w, const Local *target, const char *value) {
    Extents leading = target->shape;
    if (one_in(&w->dice, 4))
        leading.rank = pick_axis(w, target) + 1;
    write_update_at(w, target, leading, value);
}

// $2 skips the leading axes, $3 is the size of the one sliced, and $4 is often the target itself.
static void write_slice_update(Writer *w, const Local *target, const char *value) {
    static const char *const forms[] = {
        "$1[$2$3 / 3:$3 / 2] = $5;",
        "$1[$2min(1, $3):] = $4[$2:max($3 - 1, 0)];",
        "$1[$2:max($3 - 1, 0)] = max($4[$2min(1, $3):], $5);",
        "$1[$2::2] = min($4[$2$3 / 2:], $5);",
        "$1[$2:] = reverse($4);",
    };
    int axis = pick_axis(w, target);
    const char *leading = FORMAT("%.*s", 3 * axis, ":, :, :, "),
               *source = converted(pick_sibling(w, target), target->type);
    write_line(
        w, TEXT(w, ROLL_AMONG(&w->dice, forms), target->name, leading, target->shape.axes[axis].text, source, value));
}

static void write_update_of(Writer *w, const Local *target, const char *value) {
    const char *permute = one_in(&w->dice, 4) ? random_permute(w, target) : NULL;
    if (permute)
        write_line(w, TEXT(w, "$1 = $2;", target->name, permute));
    (one_in(&w->dice, 2) ? write_element_update : write_slice_update)(w, target, value);
}

static bool write_update(Writer *w) {
    Local *target = pick_target(w, true);
    if (!target)
        return false;
    write_update_of(w, target, random_scalar(w, target->type));
    target->used = false;
    return true;
}

// The rest of a branch or a loop's body, all of which ends up in `target`.
static void write_body(Writer *w, Surroundings outer, Local *target, const char *closing) {
    write_some_statements(w);
    const char *other = converted(pick_sibling(w, target), target->type), *digest = block_digest(w, target->type);
    if (target->shape.rank && one_in(&w->dice, 2))
        write_update_of(w, target, digest);
    else
        write_line(w, FORMAT("%s = %s;", target->name, TEXT(w, mixing_form(w, target->type), other, digest)));
    leave_block(w, outer);
    write_line(w, closing);
    target->used = false;
}

// ---- Branches and loops ----

static bool write_if(Writer *w) {
    Local *target = pick_target(w, false);
    bool has_else = one_in(&w->dice, 2);
    write_line(w, TEXT(w, "if $p {", NULL));
    write_body(w, enter_block(w, 1), target, has_else ? "} else {" : "}");
    if (has_else)
        write_body(w, enter_block(w, 1), target, "}");
    return true;
}

static int64_t affordable_trips(const Writer *w, const Local *target) {
    int64_t trips = 4;
    while (trips > 1 && !can_afford(w, trips * most_elements(target->shape)))
        trips--;
    return trips;
}

// Over a whole axis if that is affordable, and otherwise for a few trips, whose number may differ between elements.
static bool write_for(Writer *w) {
    static const char *const ranges[] = {"0..$1", "0..min($k, $1)", "$1..0 by -1", "-2..2 * min($k, $1 - 1) by 2"};
    Local *target = pick_target(w, false);
    Extents axis = pick_extents(w, 1);
    bool whole = one_in(&w->dice, 2) && can_afford(w, most_elements(axis) * most_elements(target->shape));
    Extent trips = whole ? axis.axes[0] : literal_extent(affordable_trips(w, target));
    const char *range = TEXT(w, ranges[whole ? 0 : roll_between(&w->dice, 0, COUNT_OF(ranges) - 1)], trips.text);
    const char *counter = new_name(w);
    write_line(w, TEXT(w, "for $1 in $2 {", counter, range));
    Surroundings outer = enter_block(w, trips.bound);
    add_local(w, counter, PLICA_I64, (Extents){0})->below = whole ? trips.text : NULL;
    write_body(w, outer, target, "}");
    return true;
}

// The fuel shares the loop's first line, so that cutting the program down cannot make it endless.
static bool write_while(Writer *w) {
    static const char *const tests[] = {"$1 < $2 && ($1 == $k || $p)", "$1 < $2 && ($1 == $k || $p)", "$p & ($1 < $2)",
                                        "($1 < $2) & (f32($1) < f32($a))", "$p & (popcount($k) > 64)"};
    Local *target = pick_target(w, false);
    Extent trips = literal_extent(affordable_trips(w, target));
    const char *fuel = new_name(w);
    write_line(
        w, TEXT(w, "var $1 = 0; while $2 { $1 += 1;", fuel, TEXT(w, ROLL_AMONG(&w->dice, tests), fuel, trips.text)));
    write_body(w, enter_block(w, trips.bound), target, "}");
    return true;
}

void write_change_of(Writer *w, Local *target) {
    static const char *const forms[][2] = {
        {"if $p {", "}"}, {"for _ in 0..min($k, 3) {", "}"}, {"if true {", "}"}, {"(|inout $1| {", "})(inout $1);"}};
    const char *const *form = ROLL_AMONG(&w->dice, forms);
    int first = w->program.lines.count;
    write_line(w, TEXT(w, form[0], target->name));
    write_body(w, enter_block(w, 3), target, TEXT(w, form[1], target->name));
    w->program.lines.items[first].span = w->program.lines.count - first;
}

// With few trips for the size of its array this is walked, and with many it is compiled.
static bool write_update_loop(Writer *w) {
    static const char *const loops[] = {"for $1 in 0..$2 {", "var $1 = 0; while $1 < $2 { $1 += 1;"};
    static const int trips[] = {1, 2, 5, 300};
    Local *target = pick_target(w, true);
    if (!target)
        return false;
    const char *counter = new_name(w);
    int count = ROLL_AMONG(&w->dice, trips);
    write_line(w, TEXT(w, ROLL_AMONG(&w->dice, loops), counter, FORMAT("%d", count)));
    Surroundings outer = enter_block(w, count);
    add_local(w, counter, PLICA_I64, (Extents){0});
    write_update_at(w, target, target->shape, block_digest(w, target->type));
    leave_block(w, outer);
    write_line(w, "}");
    target->used = false;
    return true;
}

// Steps that are long, serial and independent, so that they run side by side.
static bool write_serial_steps(Writer *w) {
    if (w->here.repeats > 1)
        return false;
    for (int64_t steps = roll_between(&w->dice, 2, 3); steps > 0; steps--) {
        const Local *array = one_in(&w->dice, 3) ? pick_array(w, 1, 1) : NULL;
        const char *item = array && has_elements(array->shape) ? TEXT(w, "$1[i % len($1)]", array->name) : "i % 7";
        const Local *state = write_var(w, PLICA_I64, (Extents){0}, random_scalar(w, PLICA_I64));
        write_line(w, TEXT(w, "for i in 0..6000 { $1 = 3 * $1 + i64($2); }", state->name, item));
        if (one_in(&w->dice, 3))
            write_statements(w, 1);
    }
    return true;
}

// A permute into a large target is serial, and so is put off. It holds its input, which an update would take over.
static bool write_held_array(Writer *w) {
    const Local *array = pick_array(w, 2, TOP_RANK);
    if (!array || w->here.repeats > 1)
        return false;
    Type type = roll_type(&w->dice, NUMBERS);
    Local *held = write_var(w, type, array->shape, TEXT(w, "compute($1)", converted(array, type)));
    Extents places = {1, {literal_extent(most_elements(array->shape))}};
    write_let(w, type, places,
              FILL(w, type, "permute(fill($1, $x), floor_mod(i64($2) * 7919, $1), $2, max)", extents_text(places),
                   held->name));
    write_element_update(w, held, random_scalar(w, type));
    held->used = false;
    return true;
}

// A branch or loop whose array changes length. It at most doubles in all.
static bool write_resizing(Writer *w) {
    static const char *const controls[] = {"if $p { $2 }", "if $p { $2 } else { $3 }", "for _ in 0..min($k, 3) { $2 }",
                                           "for _ in 0..2 { if $p { $2 } else { $3 } }",
                                           "while len($1) > $4 / 3 + 1 { $1 = reverse($1)[::2]; }"};
    static const char *const steps[] = {"$1 = $1[min(1, len($1)):];", "$1 = concat($1, $1[:len($1) / 4]);",
                                        "$1 = compact($1, iota(len($1)) % 3 != 1);", "$1 = scan($1[::2], max);"};
    const Local *array = pick_array(w, 1, TOP_RANK);
    if (!array || !can_afford(w, 2 * most_elements(array->shape)))
        return false;
    const char *name = new_name(w), *first = TEXT(w, ROLL_AMONG(&w->dice, steps), name);
    const char *second = TEXT(w, ROLL_AMONG(&w->dice, steps), name);
    write_line(w, TEXT(w, "var $1 = $2;", name, array->name));
    write_line(w, TEXT(w, ROLL_AMONG(&w->dice, controls), name, first, second, array->shape.axes[0].text));
    measure_axis(w, add_local(w, name, array->type, array->shape), 0, 2 * array->shape.axes[0].bound);
    return true;
}

// ---- The choice ----

static const struct {
    bool (*write)(Writer *w);
    int weight; // out of 10
    bool has_lambda;
} statements[] = {
    {write_map, 8, true},
    {write_generate, 4, true},
    {write_per_row, 7, true},
    {write_ragged, 1, true},
    {write_stencil, 4, true},
    {write_scalar, 2},
    {write_lifted, 5},
    {write_chain, 3},
    {write_slice, 5},
    {write_backpermute, 2},
    {write_reshape, 3},
    {write_rearrangement, 4},
    {write_replicate, 2},
    {write_concat, 2},
    {write_literal, 1},
    {write_gather, 2},
    {write_filter, 4},
    {write_sort, 2},
    {write_fold, 7},
    {write_scan, 7},
    {write_segments, 4},
    {write_reductions, 6},
    {write_permute, 5},
    {write_update, 4},
    {write_if, 3},
    {write_for, 4},
    {write_while, 3},
    {write_resizing, 2},
    {write_few_elements, 2, true},
    {write_stencil_loop, 4},
    {write_pipeline, 4},
    {write_field_loop, 7},
    {write_boxes, 5},
    {write_neighbours, 5},
    {write_lookup, 2},
    {write_serial_steps, 1},
    {write_scan_scatter, 2},
    {write_mapped_fold, 4},
    {write_inner_reductions, 2},
    {write_local_combination, 3, true},
    {write_spans, 3},
    {write_running_totals, 2},
    {write_element_fact, 4},
    {write_running_fact, 2},
    {write_loop_fact, 2},
    {write_shape_fact, 1},
};

// An attempt that fails has still marked the locals that it looked at.
static bool attempt(Writer *w, bool (*write)(Writer *w)) {
    bool used[w->scope.count];
    EACH (local, w->scope)
        used[local_at] = local->used;
    if (write(w))
        return true;
    EACH (local, w->scope)
        local->used = used[local_at];
    return false;
}

// Some paths take a large array, and large programs are too few to meet them by chance.
static bool try_statement(Writer *w) {
    static bool (*const for_large[])(Writer *w) = {
        write_stencil_loop, write_field_loop, write_pipeline, write_pipeline,    write_segments,
        write_update_loop,  write_permute,    write_boxes,    write_neighbours,  write_lookup,
        write_held_array,   write_held_array, write_spans,    write_running_fact};
    if (w->program.large && w->here.depth == 1 && one_in(&w->dice, 5))
        return attempt(w, ROLL_AMONG(&w->dice, for_large));
    int64_t i = roll_between(&w->dice, 0, COUNT_OF(statements) - 1);
    return roll_between(&w->dice, 1, 10) <= statements[i].weight &&
           (!statements[i].has_lambda || w->here.lambdas < DEEPEST_LAMBDA) && attempt(w, statements[i].write);
}

// In a lambda, most are rare enough to stay within the limit on lines.
static void write_print(Writer *w) {
    static const char *const forms[] = {"print($k);", "print(\"here\");", "if $k % 13 == 5 { print($i); }",
                                        "if $k == 2 && $p { print(\"here\"); }"};
    write_line(w, TEXT(w, forms[roll_between(&w->dice, w->here.repeats > 30 ? 2 : 0, 3)], NULL));
}

void write_statements(Writer *w, int count) {
    if (w->prints && one_in(&w->dice, 2))
        write_print(w);
    while (count > 0) {
        int first = w->program.lines.count;
        if (try_statement(w)) {
            w->program.lines.items[first].span = w->program.lines.count - first;
            count--;
        }
    }
}
