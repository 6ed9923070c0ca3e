// The builder's sharing and placing, the simplifier against plain evaluation, and the verifier's refusals.
#include "lib/ir/build.h"
#include "tests/support/dice.h"
#include "tests/support/harness.h"

#include <string.h>

// A function of an array and two scalars, which has just been begun.
typedef struct Start {
    Builder b;
    Value *array, *size, *x, *y;
} Start;

static Start start(Type type) {
    Start s = {ir_begin_function(&test_arena)};
    s.x = ir_parameter(&s.b, type, 0, "x");
    s.y = ir_parameter(&s.b, type, 0, "y");
    s.array = ir_parameter(&s.b, PLICA_F64, 1, "array");
    s.size = ir_dim(&s.b, s.array, 0);
    return s;
}

// ---- The builder ----

START_TEST(equal_operations_are_one_value) {
    Start s = start(PLICA_I64);
    ck_assert_ptr_eq(ir_binary(&s.b, OP_MUL, s.x, s.y), ir_binary(&s.b, OP_MUL, s.y, s.x));
    ck_assert_ptr_ne(ir_binary(&s.b, OP_SUB, s.x, s.y), ir_binary(&s.b, OP_SUB, s.y, s.x));
    ck_assert_ptr_ne(ir_cast(&s.b, PLICA_F32, s.x), ir_cast(&s.b, PLICA_F64, s.x));
    ck_assert_ptr_ne(ir_constant(&s.b, PLICA_F64, (Scalar){.f64 = 0.0}),
                     ir_constant(&s.b, PLICA_F64, (Scalar){.f64 = -0.0}));
}
END_TEST

START_TEST(operations_leave_loops_but_reads_stay_guarded) {
    Start s = start(PLICA_I64);
    Region *top = s.b.region;
    Node *kernel = ir_begin_kernel(&s.b, VALUES(s.size), NULL);
    Value *index = kernel->body->parameters.items[0];
    ck_assert_ptr_eq(ir_cast(&s.b, PLICA_F64, s.x)->region, top);
    Node *branch = ir_begin_if(&s.b, ir_binary(&s.b, OP_LT, index, s.x));
    Value *guarded = ir_read(&s.b, s.array, VALUES(s.x));
    ck_assert_ptr_eq(guarded->region, branch->body);
    ck_assert_ptr_eq(ir_binary(&s.b, OP_ADD, index, s.y)->region, kernel->body);
    ir_else(&s.b, branch);
    ck_assert_ptr_ne(ir_read(&s.b, s.array, VALUES(s.x)), guarded);
}
END_TEST

START_TEST(only_the_first_of_two_checks_stays) {
    Start s = start(PLICA_I64);
    Value *holds = ir_binary(&s.b, OP_LT, s.x, s.y);
    int before = s.b.region->nodes.count;
    ir_check(&s.b, ir_bool(&s.b, true), (Fault){PLICA_ERROR_INDEX, "never"}, NO_VALUES);
    ir_check(&s.b, holds, (Fault){PLICA_ERROR_INDEX, "first"}, NO_VALUES);
    ir_check(&s.b, holds, (Fault){PLICA_ERROR_SHAPE, "second"}, NO_VALUES);
    ck_assert_int_eq(s.b.region->nodes.count, before + 1);
    ck_assert_str_eq(s.b.region->nodes.items[before]->traits.fault->format, "first");
}
END_TEST

START_TEST(a_branch_keeps_only_the_sizes_that_agree) {
    Start s = start(PLICA_I64);
    Value *other = ir_blank(&s.b, PLICA_F64, VALUES(s.x)), *same = ir_sort(&s.b, s.array);
    Node *branch = ir_begin_if(&s.b, ir_binary(&s.b, OP_LT, s.x, s.y));
    Values results = ir_end_if(&s.b, branch, VALUES(s.array, s.array), VALUES(same, other));
    ck_assert_ptr_eq(ir_dim(&s.b, results.items[0], 0), s.size);
    ck_assert_ptr_eq(operand(ir_dim(&s.b, results.items[1], 0)->node, 0), results.items[1]);
}
END_TEST

// ---- The simplifier ----

START_TEST(indices_come_back_to_themselves) {
    Start s = start(PLICA_I64);
    Values sizes = VALUES(s.size, s.x, s.y), index = ir_begin_kernel(&s.b, sizes, NULL)->body->parameters;
    Value *first = index.items[0], *last = ir_binary(&s.b, OP_SUB, s.size, ir_index(&s.b, 1));
    ck_assert(values_equal(ir_unflatten_index(&s.b, ir_flatten_index(&s.b, index, sizes), sizes), index));
    ck_assert_ptr_eq(ir_flatten_index(&s.b, ir_unflatten_index(&s.b, first, sizes), sizes), first);
    ck_assert_ptr_eq(ir_binary(&s.b, OP_SUB, last, ir_binary(&s.b, OP_SUB, last, first)), first);
    ck_assert(is_integer(ir_binary(&s.b, OP_INSIDE, first, s.size), true));
    ck_assert(!is_constant(ir_binary(&s.b, OP_INSIDE, first, s.x)));
}
END_TEST

START_TEST(floats_stay_as_written) {
    Start s = start(PLICA_F64);
    ck_assert(made_by(ir_binary(&s.b, OP_ADD, s.x, ir_constant(&s.b, PLICA_F64, (Scalar){0})), OP_ADD));
    ck_assert(made_by(ir_binary(&s.b, OP_SUB, s.x, s.x), OP_SUB));
    ck_assert(made_by(ir_binary(&s.b, OP_EQ, s.x, s.x), OP_EQ));
}
END_TEST

// A value, and what it must come to for the chosen parameters.
typedef struct Known {
    Value *value;
    Scalar wanted;
} Known;

enum { KNOWN_COUNT = 24, LEAF_COUNT = 5 };

static Scalar value_of(const Value *value, const Known *parameters) {
    if (!value->node || is_constant(value))
        return value->node ? constant_of(value) : parameters[value->position].wanted;
    Scalar operands[3];
    EACH (part, value->node->operands)
        operands[part_at] = value_of(part, parameters);
    return scalar_evaluate(value->node->op, values_last(value->node->operands)->type, value->type, operands);
}

static Known converted(Builder *b, Known known, Type type) {
    return (Known){ir_cast(b, type, known.value), scalar_convert(known.value->type, type, known.wanted)};
}

static Known random_operation(Builder *b, Dice *dice, Known x, Known y) {
    static const Op ops[] = {OP_ADD, OP_ADD, OP_SUB, OP_SUB, OP_MUL, OP_DIV, OP_MOD, OP_AND, OP_OR,
                             OP_XOR, OP_MIN, OP_MAX, OP_EQ,  OP_NE,  OP_LT,  OP_LE,  OP_GT,  OP_GE};
    Op op = ROLL_AMONG(dice, ops);
    Type type = x.value->type;
    if (one_in(dice, 8) || ((op == OP_DIV || op == OP_MOD) && !y.wanted.u))
        return converted(b, converted(b, x, roll_type(dice, LOGICAL)), type);
    Value *value = ir_binary(b, op, x.value, y.value);
    return converted(b, (Known){value, scalar_evaluate(op, type, value->type, (Scalar[]){x.wanted, y.wanted})}, type);
}

static void check_random_operations(Dice *dice, Type type, EdgeValues edges) {
    Start s = start(type);
    Known known[KNOWN_COUNT];
    for (int i = 0; i < LEAF_COUNT; i++) {
        Scalar leaf =
            one_in(dice, 2) ? roll_small_value(dice, type) : edges.items[roll_between(dice, 0, edges.count - 1)];
        known[i] = (Known){i == 0 ? s.x : i == 1 ? s.y : ir_constant(&s.b, type, leaf), leaf};
    }
    for (int i = LEAF_COUNT; i < KNOWN_COUNT; i++) {
        Known x = known[roll_between(dice, 0, i - 1)], y = known[roll_between(dice, 0, i - 1)];
        Known made = known[i] = random_operation(&s.b, dice, x, y);
        REQUIRE(value_of(made.value, known).u == made.wanted.u, "an identity changed a value of %s", type_name(type));
        REQUIRE(type != PLICA_I64 ||
                    (made.value->range.low <= made.wanted.i && made.wanted.i <= made.value->range.high),
                "%lld is outside its range", (long long)made.wanted.i);
    }
}

START_TEST(identities_and_ranges_hold) {
    static const Type types[] = {PLICA_I64, PLICA_I64, PLICA_U64, PLICA_I8, PLICA_U16};
    Dice dice = {1};
    for (int i = 0; i < COUNT_OF(types); i++) {
        EdgeValues edges = edge_values(types[i]);
        for (int trial = 0; trial < 1500; trial++)
            check_random_operations(&dice, types[i], edges);
    }
}
END_TEST

// ---- The verifier ----

static void verify(void *function) {
    ir_verify(&test_arena, function);
}

// A NULL `rule` means that none is broken.
static void expect_verdict(Start *s, Value *result, const char *rule) {
    plica_status status = arena_try(&test_arena, verify, ir_end_function(&s->b, VALUES(result)));
    ck_assert_int_eq(status, rule ? PLICA_ERROR_INTERNAL : PLICA_OK);
    REQUIRE(!rule || strstr(error_message(), rule), "`%s` is not in: %s", rule, error_message());
}

START_TEST(a_kernels_values_stay_inside_it) {
    Start s = start(PLICA_I64);
    Node *kernel = ir_begin_kernel(&s.b, VALUES(s.size), NULL);
    Value *element = ir_read(&s.b, s.array, kernel->body->parameters);
    Value *stored = ir_store(&s.b, VALUES(element), NO_VALUES, (Traits){0}).items[0];
    ir_end_kernel(&s.b, kernel);
    expect_verdict(&s, stored, NULL);
    expect_verdict(&s, element, "out of sight");
}
END_TEST

START_TEST(a_kernel_cannot_read_its_own_result) {
    Start s = start(PLICA_I64);
    Node *kernel = ir_begin_kernel(&s.b, VALUES(s.size), NULL);
    Value *stored = ir_store(&s.b, VALUES(s.x), NO_VALUES, (Traits){0}).items[0];
    ir_read(&s.b, stored, VALUES(s.y));
    ir_end_kernel(&s.b, kernel);
    expect_verdict(&s, stored, "out of sight");
}
END_TEST

START_TEST(types_and_ranks_must_agree) {
    Start s = start(PLICA_I64);
    expect_verdict(&s, ir_binary(&s.b, OP_ADD, s.x, ir_cast(&s.b, PLICA_I32, s.y)), "wrong type");
    s = start(PLICA_I64);
    expect_verdict(&s, ir_read(&s.b, s.array, VALUES(s.x, s.y)), "wrong rank");
    s = start(PLICA_BOOL);
    expect_verdict(&s, ir_end_if(&s.b, ir_begin_if(&s.b, s.x), VALUES(s.y), VALUES(s.size)).items[0], "differ in type");
    s = start(PLICA_I64);
    expect_verdict(&s, ir_end_loop(&s.b, ir_begin_for(&s.b, s.x, VALUES(s.y)), VALUES(s.x, s.y)).items[0], "in length");
}
END_TEST

int main(void) {
    Suite *suite = suite_create("ir");
    ADD_TEST(suite, equal_operations_are_one_value);
    ADD_TEST(suite, operations_leave_loops_but_reads_stay_guarded);
    ADD_TEST(suite, only_the_first_of_two_checks_stays);
    ADD_TEST(suite, a_branch_keeps_only_the_sizes_that_agree);
    ADD_TEST(suite, indices_come_back_to_themselves);
    ADD_TEST(suite, floats_stay_as_written);
    ADD_TEST(suite, identities_and_ranges_hold);
    ADD_TEST(suite, a_kernels_values_stay_inside_it);
    ADD_TEST(suite, a_kernel_cannot_read_its_own_result);
    ADD_TEST(suite, types_and_ranks_must_agree);
    return run_named_tests(suite);
}
