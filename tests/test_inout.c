// What plica.h promises about `inout` arguments: that they need no memory, and may overlap nothing.
#include "tests/support/calling.h"

enum { SIDE = 64, ELEMENTS = SIDE * SIDE * SIDE };

// Each leaves u[1, 2, 3] at 7, where `u` starts as 1 and `v` as 2.
static const char *const updates[] = {
    "u[0] = u[1]; u[:, 0] = u[:, n - 2]; u[:, :, n - 1] = 0; u[1, 2, 3] = 7;",
    "let face = u[1]; u[1] = 0; u[2] = face; (u[1], u[2]) = (7 * u[2], u[1]);",
    "u += v; v *= 2; u += v;",
    "u = 2 * u + v; u += 3 * minimum(u) / 4;",
    "for _ in 0..3 { u[1:n - 1, 1:, :] += v[2:, 1:, :]; v[1:, :, :] *= min(u[1:, :, :], 1); }",
    "if v[0, 0, 0] > 0 { u = fill(shape(v), 7); }",
    "for i in 0..n { for j in 0..n { if j > 5 { break; } u[i, j, 3] += 6; } }",
    "raise(inout u, 2); raise(inout u[1], 4);",
    "u[v > 0] = 7;",
    "var w = [v[0, 0, 0], 0]; for k in 0..2 { w[k] += 5; if w[k] > 6 { u[1, 2, 3 + k] = w[k]; } }",
};

static double *filled(double value) {
    double *elements = NEW_ARRAY(&test_arena, double, ELEMENTS);
    for (int i = 0; i < ELEMENTS; i++)
        elements[i] = value;
    return elements;
}

// The limit is half of one array.
START_TEST(an_inout_array_is_not_copied) {
    const char *text = FORMAT("fn raise(inout a, by) { a[1:] += by; }"
                              "export fn f(inout u: f64[n, n, n], inout v: f64[n, n, n]) { %s }",
                              updates[_i]);
    plica_program *program;
    EXPECT_OK(compile_with_options((plica_options){.threads = 2, .memory_limit = sizeof(double) * ELEMENTS / 2}, text,
                                   &program));
    for (int call = 0; call < 2; call++) {
        double *u = filled(1);
        plica_array args[] = {PLICA_ARRAY(u, SIDE, SIDE, SIDE), PLICA_ARRAY(filled(2), SIDE, SIDE, SIDE)};
        EXPECT_OK(plica_call(plica_function_at(program, 0), args, 2, NULL, 0));
        ck_assert_double_eq(u[(SIDE + 2) * SIDE + 3], 7);
    }
    plica_program_free(program);
}
END_TEST

START_TEST(faces_of_a_complex_array_are_updated_in_place) {
    const char *text =
        "export fn f(inout z: c64[n, n, n]) { z[0] = z[1] * I; z[:, 0] = z[:, n - 2]; z[0, 0, 3] += 2; }";
    plica_program *program;
    EXPECT_OK(compile_with_options((plica_options){.threads = 2, .memory_limit = sizeof(plica_c64) * ELEMENTS / 4},
                                   text, &program));
    plica_c64 *z = NEW_ARRAY(&test_arena, plica_c64, ELEMENTS);
    z[(SIDE + SIDE - 2) * SIDE + 3] = 5;
    EXPECT_OK(plica_call(plica_function_at(program, 0), (plica_array[]){PLICA_ARRAY(z, SIDE, SIDE, SIDE)}, 1, NULL, 0));
    EXPECT_ITEMS(float, (float *)(z + 3), 2, 5);
    plica_program_free(program);
}
END_TEST

START_TEST(an_inout_argument_overlaps_nothing) {
    plica_program *program =
        must_compile(1, "export fn f(a: i32[2], inout b: i32[2], inout c: i32) -> i32[2] { b += a; c += 1; -a }");
    const plica_signature *signature = plica_function_signature(plica_function_at(program, 0));
    ck_assert(signature->inout_count == 2 && signature->result_count == 1);
    ck_assert(!signature->parameters[0].inout && signature->parameters[1].inout);
    int32_t x[] = {1, 10, 2, 20, 5, 0, 0};
    plica_array a = plica_spaced(x, PLICA_I32, 2, 8), b = plica_spaced(x + 1, PLICA_I32, 2, 8), c = PLICA_SCALAR(x + 4);
    plica_array result = PLICA_ARRAY(x + 5, 2);
    const struct {
        plica_array args[3], results[1];
        const char *message;
    } wrong[] = {
        {{a, a, c}, {result}, "`b` is inout, so it cannot share memory with `a`"},
        {{a, b, PLICA_SCALAR(x + 3)}, {result}, "`b` is inout, so it cannot share memory with `c`"},
        {{a, b, PLICA_SCALAR(x)}, {result}, "`c` is inout, so it cannot share memory with `a`"},
        {{a, b, c}, {b}, "`b` is inout, so it cannot share memory with `result`"},
        {{a, plica_spaced(x + 1, PLICA_I32, 2, 0), c}, {result}, "its elements overlap each other"},
    };
    for (int i = 0; i < COUNT_OF(wrong); i++) {
        plica_array results[] = {wrong[i].results[0]};
        EXPECT_STATUS(CALL(program, wrong[i].args, results), PLICA_ERROR_ARGUMENT);
        EXPECT_MESSAGE(wrong[i].message);
    }
    plica_array args[] = {a, b, c}, results[] = {result};
    EXPECT_OK(CALL(program, args, results));
    EXPECT_ITEMS(int32_t, x, 1, 11, 2, 22, 6, -1, -2);
    plica_program_free(program);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("inout");
    for (int update = 0; update < COUNT_OF(updates); update++)
        add_named_test(suite, FORMAT("not copied by %s", updates[update]), an_inout_array_is_not_copied, update);
    ADD_TEST(suite, faces_of_a_complex_array_are_updated_in_place);
    ADD_TEST(suite, an_inout_argument_overlaps_nothing);
    return run_named_tests(suite);
}
