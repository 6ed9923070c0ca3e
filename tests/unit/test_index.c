// What the analyses say of random indices, against the values that those indices take.
#include "lib/analysis/box.h"
#include "lib/analysis/reach.h"
#include "lib/analysis/steps.h"
#include "lib/ir/build.h"
#include "tests/support/dice.h"
#include "tests/support/harness.h"

#include <stdlib.h>

enum { TRIALS = 5000, MOST_SIZE = 5, PARAMETER_COUNT = 4, POOL_SIZE = 24 };

// The inside of a kernel over (i, j) of sizes (m, n), in a function of m, n, two more integers and an array of that
// shape.
typedef struct Nest {
    Builder b;
    Node *kernel;
    Value *m, *n, *x, *y, *array, *i, *j;
} Nest;

static Nest begin_nest(void) {
    Nest nest = {ir_begin_function(&test_arena)};
    Builder *b = &nest.b;
    nest.m = ir_parameter(b, PLICA_I64, 0, "m");
    nest.n = ir_parameter(b, PLICA_I64, 0, "n");
    nest.x = ir_parameter(b, PLICA_I64, 0, "x");
    nest.y = ir_parameter(b, PLICA_I64, 0, "y");
    nest.array = ir_blank(b, PLICA_I64, VALUES(nest.m, nest.n));
    nest.kernel = ir_begin_kernel(b, VALUES(nest.m, nest.n), NULL);
    nest.i = nest.kernel->body->parameters.items[0];
    nest.j = nest.kernel->body->parameters.items[1];
    return nest;
}

static Value *apply(Nest *nest, Op op, Value *x, Value *y) {
    return ir_binary(&nest->b, op, x, y);
}

static Value *plus(Nest *nest, Value *x, int64_t constant) {
    return apply(nest, OP_ADD, x, ir_index(&nest->b, constant));
}

// ---- Evaluation ----

typedef struct Point {
    int64_t parameters[PARAMETER_COUNT];
    int64_t index[2];
} Point;

static int64_t roll_integer(Dice *dice) {
    static const int64_t far[] = {INT64_MIN, INT64_MIN + 1, INT64_MAX, INT64_MAX - 1, INT64_C(1) << 62};
    return one_in(dice, 6) ? ROLL_AMONG(dice, far) : roll_between(dice, -3, 3);
}

static Point roll_point(Dice *dice) {
    Point point;
    for (int axis = 0; axis < 2; axis++) {
        point.parameters[axis] = roll_between(dice, 1, MOST_SIZE);
        point.parameters[2 + axis] = roll_integer(dice);
        point.index[axis] = roll_between(dice, 0, point.parameters[axis] - 1);
    }
    return point;
}

static int64_t evaluate(const Value *value, const Point *point) {
    if (!value->node)
        return (value->region->owner ? point->index : point->parameters)[value->position];
    if (is_constant(value))
        return constant_of(value).i;
    Scalar operands[3];
    EACH (part, value->node->operands)
        operands[part_at].i = evaluate(part, point);
    return scalar_evaluate(value->node->op, PLICA_I64, value->type, operands).i;
}

static int64_t evaluate_form(const Affine *form, const Point *point) {
    uint64_t sum = (uint64_t)form->constant;
    for (const Summand *s = form->summands; s < form->summands + form->count; s++) {
        uint64_t scale = s->scale ? (uint64_t)evaluate(s->scale, point) : 1;
        sum += (uint64_t)s->factor * (uint64_t)evaluate(s->value, point) * scale;
    }
    return (int64_t)sum;
}

static bool lies_in(int64_t number, Range range) {
    return range_within((Range){number, number}, range);
}

// ---- Random indices ----

static Value *roll_operation(Nest *nest, Dice *dice, Values pool) {
    static const Op sums[] = {OP_ADD, OP_ADD, OP_ADD, OP_SUB, OP_MUL}, borders[] = {OP_CLAMP, OP_MIRROR, OP_WRAP};
    Value *x = pool.items[roll_between(dice, 0, pool.count - 1)], *size = one_in(dice, 3) ? nest->n : nest->m;
    Value *y =
        one_in(dice, 2) ? ir_index(&nest->b, roll_integer(dice)) : pool.items[roll_between(dice, 0, pool.count - 1)];
    switch (roll_between(dice, 0, 11)) {
    case 0: return ir_unary(&nest->b, OP_NEG, x);
    case 1: return ir_apply(&nest->b, OP_LINEAR, VALUES(x, nest->n, nest->j));
    case 2: return apply(nest, OP_AND, x, ir_index(&nest->b, 3));
    case 3: return apply(nest, OP_MAX, x, ir_index(&nest->b, one_in(dice, 4)));
    case 4: return apply(nest, OP_MIN, x, plus(nest, size, roll_between(dice, -2, 0)));
    case 5:
    case 6: return apply(nest, ROLL_AMONG(dice, borders), x, size);
    default: return apply(nest, ROLL_AMONG(dice, sums), x, y);
    }
}

static Values roll_indices(Nest *nest, Dice *dice) {
    Values pool = values_join(&test_arena, VALUES(nest->i, nest->i, nest->j, nest->x, nest->y, nest->n), NO_VALUES);
    while (pool.count < POOL_SIZE) {
        Value *made = roll_operation(nest, dice, pool);
        PUSH(&test_arena, pool, made);
    }
    return pool;
}

// Returns whether the analysis claimed anything of the value, so that a test can tell that it has not passed idly.
typedef bool Property(Nest *nest, Value *value, Value *other, Point point);

static bool form_holds(Nest *nest, Value *value, Value *other, Point point) {
    (void)other;
    int64_t actual = evaluate(value, &point);
    Affine shallow = affine_of(value, nest->kernel->body), deep = affine_of(value, NULL);
    REQUIRE(evaluate_form(&shallow, &point) == actual && evaluate_form(&deep, &point) == actual, "a form is wrong");
    REQUIRE(lies_in(actual, affine_range(&shallow)) && lies_in(actual, affine_range(&deep)), "a range is wrong");
    return shallow.count > 1;
}

static bool difference_holds(Nest *nest, Value *value, Value *other, Point point) {
    Affine x = affine_of(value, nest->kernel->body), y = affine_of(other, nest->kernel->body);
    Range difference = constant_difference(&x, &y);
    uint64_t actual = (uint64_t)evaluate(value, &point) - (uint64_t)evaluate(other, &point);
    REQUIRE(lies_in((int64_t)actual, difference), "a difference is wrong");
    return value != other && difference.low == difference.high;
}

static bool dependence_holds(Nest *nest, Value *value, Value *other, Point point) {
    (void)other;
    Dependence dependence = dependence_of(value, nest->kernel->body);
    int64_t before = evaluate(value, &point);
    for (int axis = 0; axis < 2; axis++)
        if (!(dependence.counters >> axis & 1))
            point.index[axis] = (point.index[axis] + 1) % point.parameters[axis];
    REQUIRE(evaluate(value, &point) == before, "a value moves with a counter that it should not depend on");
    return dependence.counters == 1 || dependence.counters == 2;
}

static bool bounds_hold(Nest *nest, Value *value, Value *other, Point point) {
    (void)other;
    REQUIRE(!is_in_bounds(value, nest->m) || lies_in(evaluate(value, &point), (Range){0, point.parameters[0] - 1}),
            "a coordinate is out of bounds");
    if (!value->node || !is_border_op(value->node->op))
        return false;
    Range offset = offset_from_counter(value->node);
    int64_t counter = point.index[right_of(value) == nest->n], actual;
    bool wraps = __builtin_sub_overflow(evaluate(left_of(value), &point), counter, &actual);
    bool is_known = !range_within(ANY_INDEX, offset);
    REQUIRE(!is_known || (!wraps && lies_in(actual, offset)), "an offset is wrong");
    return is_known;
}

static bool reach_holds(Nest *nest, Value *value, Value *other, Point point) {
    (void)other;
    Reach reach = read_reach(nest->kernel, ir_read(&nest->b, nest->array, VALUES(value, nest->j))->node);
    int64_t row = evaluate(value, &point), length = point.parameters[0];
    // Checks and branches keep a kernel from reading at a row, or from an index, that is outside the array.
    if (reach.axis < 0 || row < 0 || row >= length || point.index[reach.axis] >= length)
        return false;
    int64_t distance = llabs(row - point.index[reach.axis]);
    REQUIRE((reach.wraps ? smaller(distance, length - distance) : distance) <= reach.rows,
            "a row at the distance %lld is beyond the reach of %d", (long long)distance, reach.rows);
    return reach.rows > 0;
}

START_TEST(claims_hold_for_random_indices) {
    static Property *const properties[] = {form_holds, difference_holds, dependence_holds, bounds_hold, reach_holds};
    Dice dice = {1};
    int claims = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        Nest nest = begin_nest();
        Values pool = roll_indices(&nest, &dice);
        EACH (value, pool) {
            Value *other = pool.items[roll_between(&dice, 0, value_at)];
            claims += properties[_i](&nest, value, other, roll_point(&dice));
        }
    }
    ck_assert_int_gt(claims, 100);
}
END_TEST

// ---- Random updates ----

static Value *roll_coordinate(Nest *nest, Dice *dice, Value *counter) {
    Value *start = plus(nest, one_in(dice, 8) ? nest->y : nest->x, roll_between(dice, -1, 1));
    return counter ? plus(nest, apply(nest, OP_ADD, start, counter), one_in(dice, 4)) : start;
}

static Point element_of(Point point, int64_t position) {
    point.index[0] = position / point.parameters[1];
    point.index[1] = position % point.parameters[1];
    return point;
}

// Whether some element reads the place that another writes.
static bool elements_meet(Values read, Values written, Point point) {
    int64_t count = point.parameters[0] * point.parameters[1];
    for (int64_t pair = 0; pair < count * count; pair++) {
        Point reader = element_of(point, pair / count), writer = element_of(point, pair % count);
        bool meet = pair / count != pair % count;
        EACH (coordinate, read)
            meet = meet && evaluate(coordinate, &reader) == evaluate(written.items[coordinate_at], &writer);
        if (meet)
            return true;
    }
    return false;
}

START_TEST(reads_that_spare_a_box_meet_no_other_elements_write) {
    Dice dice = {1};
    int spared = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        Nest nest = begin_nest();
        Builder *b = &nest.b;
        b->region = b->function->body;
        Value *target = ir_blank(b, PLICA_I64, VALUES(nest.n, nest.n, nest.n)), *counters[] = {nest.i, NULL, nest.j};
        b->region = nest.kernel->body;
        Value *written[3], *read[3];
        for (int axis = 0; axis < 3; axis++) {
            written[axis] = roll_coordinate(&nest, &dice, counters[axis]);
            Value *counter = one_in(&dice, 3) ? ROLL_AMONG(&dice, counters) : counters[axis];
            read[axis] = one_in(&dice, 2) ? written[axis] : roll_coordinate(&nest, &dice, counter);
        }
        Values element = VALUES(ir_read(b, target, (Values){read, 3}));
        ir_permute(b, element, VALUES(target), ir_bool(b, true), (Values){written, 3}, NULL,
                   (Traits){.distinct = true});
        Box box;
        ck_assert_ptr_nonnull(box_update(nest.kernel, &box));
        Accesses accesses = list_accesses(&test_arena, nest.kernel);
        if (!spares_box(&accesses, target, &box))
            continue;
        spared++;
        REQUIRE(!elements_meet((Values){read, 3}, (Values){written, 3}, roll_point(&dice)), "trial %d", trial);
    }
    ck_assert_int_gt(spared, TRIALS / 10);
}
END_TEST

// ---- What is recognised ----

START_TEST(spelling_does_not_change_a_form) {
    Nest nest = begin_nest();
    Value *flat = ir_apply(&nest.b, OP_LINEAR, VALUES(plus(&nest, nest.i, 1), nest.n, nest.j));
    Value *row = apply(&nest, OP_MUL, nest.n, nest.i);
    Value *by_hand = apply(&nest, OP_ADD, apply(&nest, OP_SUB, nest.n, ir_unary(&nest.b, OP_NEG, nest.j)), row);
    Affine x = affine_of(flat, nest.kernel->body), y = affine_of(by_hand, nest.kernel->body);
    ck_assert(is_near_zero(constant_difference(&x, &y), 0));
    Value *twice = apply(&nest, OP_MUL, plus(&nest, nest.i, 2), ir_index(&nest.b, 2));
    Value *neighbour = plus(&nest, apply(&nest, OP_SUB, twice, nest.i), -3);
    ck_assert_int_eq(read_reach(nest.kernel, ir_read(&nest.b, nest.array, VALUES(neighbour, nest.j))->node).rows, 1);
}
END_TEST

START_TEST(a_read_is_shared_along_the_axes_that_it_does_not_depend_on) {
    Nest nest = begin_nest();
    const Region *scope = nest.kernel->body;
    Value *k = ir_begin_for(&nest.b, nest.n, NO_VALUES)->body->parameters.items[0];
    Value *left = ir_read(&nest.b, nest.array, VALUES(nest.i, k));
    Value *gathered = ir_read(&nest.b, nest.array, VALUES(left, nest.x));
    ck_assert_uint_eq(dependence_of(gathered, scope).counters, counter_bit(nest.i, scope) | counter_bit(k, scope));
    ck_assert(dependence_of(gathered, scope).on_data);
    ck_assert(dependence_of(apply(&nest, OP_ADD, nest.i, k), scope).mixes);
    ck_assert(!dependence_of(ir_apply(&nest.b, OP_LINEAR, VALUES(nest.i, nest.n, k)), scope).mixes);
}
END_TEST

START_TEST(steps_follow_factors_and_pass_through_borders) {
    Nest nest = begin_nest();
    Value *slope = apply(&nest, OP_SUB, apply(&nest, OP_MUL, nest.j, ir_index(&nest.b, 3)), nest.i);
    Value *clamped = apply(&nest, OP_CLAMP, slope, nest.n);
    Value *flat = apply(&nest, OP_ADD, apply(&nest, OP_MUL, nest.i, nest.n), nest.j);
    Value *element = ir_read(&nest.b, nest.array, VALUES(nest.i, nest.x));
    const Steps *steps = find_steps(&test_arena, nest.b.function, nest.kernel);
    Values values = VALUES(slope, clamped, flat, element, nest.x);
    static const int32_t wanted[][2] = {{-1, 3}, {-1, 3}, {IRREGULAR, 1}, {IRREGULAR, 0}, {0, 0}};
    EACH (value, values)
        for (int axis = 0; axis < 2; axis++)
            ck_assert_int_eq(step_along(steps[value->id], axis), wanted[value_at][axis]);
}
END_TEST

START_TEST(an_offset_that_could_wrap_is_unknown) {
    Nest nest = begin_nest();
    Value *positive = apply(&nest, OP_MAX, nest.x, ir_index(&nest.b, 0));
    Value *border = apply(&nest, OP_CLAMP, apply(&nest, OP_ADD, nest.i, positive), nest.m);
    ck_assert(range_within(ANY_INDEX, offset_from_counter(border->node)));
    ck_assert(is_in_bounds(border, nest.m));
}
END_TEST

START_TEST(an_expression_with_exponentially_many_paths_is_cut_short) {
    Nest nest = begin_nest();
    Value *sum = nest.i;
    for (int doubling = 0; doubling < 200; doubling++)
        sum = apply(&nest, OP_ADD, sum, plus(&nest, sum, 1));
    ck_assert_int_gt(affine_of(sum, nest.kernel->body).count, 0);
    ck_assert(dependence_of(sum, nest.kernel->body).counters & 1);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("index");
    ADD_TEST_FOR_EACH(suite, claims_hold_for_random_indices, 5);
    ADD_TEST(suite, reads_that_spare_a_box_meet_no_other_elements_write);
    ADD_TEST(suite, spelling_does_not_change_a_form);
    ADD_TEST(suite, a_read_is_shared_along_the_axes_that_it_does_not_depend_on);
    ADD_TEST(suite, steps_follow_factors_and_pass_through_borders);
    ADD_TEST(suite, an_offset_that_could_wrap_is_unknown);
    ADD_TEST(suite, an_expression_with_exponentially_many_paths_is_cut_short);
    return run_named_tests(suite);
}
