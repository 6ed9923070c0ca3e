// What plica.h promises about programs, contexts, arguments, errors and threads. test_results.c covers results.
#include "tests/support/calling.h"

#include <fenv.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef __x86_64__
#include <xmmintrin.h>
#else
#include <fpu_control.h>
#endif

static const char dot[] = "export fn dot(left: f64[n], right: f64[n]) -> f64 { sum(left * right) }";
static const char lookup[] = "export fn lookup(a: i64[n], at: i64[m]) -> i64 {\n    sum(map(at, |i| a[i]))\n}";

// Long enough for several tiles.
enum { LONG = 200003 };

static int64_t *counting_to(int64_t count) {
    int64_t *items = NEW_ARRAY(&test_arena, int64_t, count);
    for (int64_t i = 0; i < count; i++)
        items[i] = i;
    return items;
}

static void expect_dot_works(const plica_program *program) {
    double x[] = {1, 2, 3}, y[] = {4, 5, 6}, total = 0;
    plica_array args[] = {PLICA_ARRAY(x, 3), PLICA_ARRAY(y, 3)}, results[] = {PLICA_SCALAR(&total)};
    EXPECT_OK(CALL(program, args, results));
    ck_assert_double_eq(total, 32);
}

// ---- Names and macros ----

START_TEST(names) {
    ck_assert_str_eq(plica_version(), PLICA_VERSION);
    const char *statuses = "", *types = "";
    for (plica_status status = PLICA_OK; status <= PLICA_ERROR_INTERNAL; status++)
        statuses = FORMAT("%s %s", statuses, plica_status_name(status));
    ck_assert_str_eq(statuses,
                     " OK COMPILE ARGUMENT SHAPE INDEX DIVIDE ASSERT MEMORY LIMIT EXTERN DEVICE CANCELLED INTERNAL");
    for (int32_t type = PLICA_BOOL; type <= PLICA_F64; type++)
        types = FORMAT("%s %s:%zu", types, plica_type_name(type), plica_type_size(type));
    ck_assert_str_eq(types, " bool:1 i8:1 i16:2 i32:4 i64:8 u8:1 u16:2 u32:4 u64:8 f32:4 f64:8");
}
END_TEST

START_TEST(numbers_that_are_no_type) {
    static const int32_t others[] = {INT32_MIN, -1, 0, PLICA_F16 + 1, INT32_MAX};
    for (int i = 0; i < COUNT_OF(others); i++) {
        ck_assert_ptr_null(plica_type_name(others[i]));
        ck_assert_uint_eq(plica_type_size(others[i]), 0);
    }
}
END_TEST

START_TEST(macros_take_the_type_from_the_pointer) {
    int types[] = {PLICA_TYPE_OF((bool *)0),     PLICA_TYPE_OF((int8_t *)0),      PLICA_TYPE_OF((int16_t *)0),
                   PLICA_TYPE_OF((int32_t *)0),  PLICA_TYPE_OF((int64_t *)0),     PLICA_TYPE_OF((uint8_t *)0),
                   PLICA_TYPE_OF((uint16_t *)0), PLICA_TYPE_OF((uint32_t *)0),    PLICA_TYPE_OF((uint64_t *)0),
                   PLICA_TYPE_OF((float *)0),    PLICA_TYPE_OF((const double *)0)};
    for (int i = 0; i < COUNT_OF(types); i++)
        ck_assert_int_eq(types[i], PLICA_BOOL + i);
    float grid[6];
    plica_array array = PLICA_ARRAY(grid, 2, 3);
    ck_assert(array.data == grid && array.rank == 2 && array.capacity == 6 && array.flags == 0);
    EXPECT_ITEMS(int64_t, array.shape, 2, 3);
}
END_TEST

// ---- Programs ----

START_TEST(the_default_context_and_a_copied_source) {
    char *source = strdup(dot);
    plica_program *program;
    EXPECT_OK(plica_compile(NULL, source, &program));
    memset(source, '?', strlen(source));
    free(source);
    expect_dot_works(program);
    plica_program_free(program);
}
END_TEST

START_TEST(a_failed_compilation_gives_no_program) {
    plica_program *good = must_compile(1, dot), *program = good;
    EXPECT_STATUS(plica_compile(NULL, "export fn", &program), PLICA_ERROR_COMPILE);
    ck_assert_ptr_null(program);
    plica_program_free(good);
}
END_TEST

START_TEST(null_pointers) {
    plica_program *program;
    plica_program_free(NULL);
    plica_context_free(NULL);
    EXPECT_STATUS(plica_compile(NULL, NULL, &program), PLICA_ERROR_ARGUMENT);
    EXPECT_STATUS(plica_compile(NULL, dot, NULL), PLICA_ERROR_ARGUMENT);
    EXPECT_STATUS(plica_context_create(NULL, NULL), PLICA_ERROR_ARGUMENT);
    EXPECT_STATUS(plica_call(NULL, NULL, 0, NULL, 0), PLICA_ERROR_ARGUMENT);
    EXPECT_STATUS(plica_prepare(NULL), PLICA_ERROR_ARGUMENT);
    ck_assert_ptr_null(plica_find(NULL, "dot"));
}
END_TEST

static plica_status compile_in_file(char *path, const char *text, plica_program **program) {
    FILE *file = fdopen(mkstemp(path), "w");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
    plica_status status = plica_compile_file(NULL, path, program);
    unlink(path);
    return status;
}

START_TEST(compiling_a_file) {
    char path[] = "/tmp/plica-XXXXXX";
    plica_program *program;
    EXPECT_OK(compile_in_file(path, dot, &program));
    expect_dot_works(program);
    plica_program_free(program);
    EXPECT_STATUS(plica_compile_file(NULL, path, &program), PLICA_ERROR_COMPILE);
    EXPECT_MESSAGE(path);
    ck_assert_ptr_null(program);
}
END_TEST

START_TEST(messages_name_the_file) {
    char path[] = "/tmp/plica-XXXXXX";
    plica_program *program;
    EXPECT_STATUS(compile_in_file(path, "export fn f() -> i64 {\n  what\n}", &program), PLICA_ERROR_COMPILE);
    EXPECT_MESSAGE(FORMAT("%s:2:3: ", path));
}
END_TEST

START_TEST(finding_exports) {
    plica_program *program =
        must_compile(1, "export fn zeta() -> i64 { hidden() } fn hidden() { 1 } export fn alpha() -> i64 { 2 }");
    ck_assert(plica_find(program, "zeta") && plica_find(program, "zeta") == plica_function_at(program, 0));
    ck_assert(plica_find(program, "alpha") && plica_find(program, "alpha") == plica_function_at(program, 1));
    ck_assert(!plica_function_at(program, 2) && !plica_function_at(program, -1));
    ck_assert_ptr_null(plica_find(program, "hidden"));
    EXPECT_MESSAGE("zeta");
    EXPECT_MESSAGE("alpha");
    plica_program_free(program);
}
END_TEST

static const char *describe_parameters(const plica_parameter *parameters, int count) {
    const char *text = "";
    for (const plica_parameter *p = parameters; p < parameters + count; p++)
        text = FORMAT("%s%s: %s (%s, %d%s); ", text, p->name, p->text, plica_type_name(p->type), p->rank,
                      p->open ? ", open" : "");
    return text;
}

START_TEST(signatures_are_flattened_depth_first) {
    plica_program *program =
        must_compile(1, "export fn f(x: f64[n + 1], pair: ((u8, bool), i16)[n, 2]) -> (f64[_], i64) { (x, n) }");
    const plica_signature *signature = plica_function_signature(plica_find(program, "f"));
    ck_assert_str_eq(signature->name, "f");
    ck_assert_str_eq(describe_parameters(signature->parameters, signature->parameter_count),
                     "x: f64[n + 1] (f64, 1); pair.0.0: u8[n, 2] (u8, 2); pair.0.1: bool[n, 2] (bool, 2); "
                     "pair.1: i16[n, 2] (i16, 2); ");
    ck_assert_str_eq(describe_parameters(signature->results, signature->result_count),
                     "result.0: f64[_] (f64, 1, open); result.1: i64 (i64, 0); ");
    plica_program_free(program);
}
END_TEST

static void expect_listing(const plica_program *program, plica_listing listing, const char *part) {
    char *text;
    EXPECT_OK(plica_explain(plica_function_at(program, 0), listing, &text));
    ck_assert_msg(strstr(text, part), "`%s` is not in:\n%s", part, text);
    free(text);
}

START_TEST(preparing_and_explaining) {
    plica_program *program = must_compile(1, dot);
    EXPECT_OK(plica_prepare(plica_find(program, "dot")));
    EXPECT_OK(plica_prepare(plica_find(program, "dot")));
    expect_listing(program, PLICA_PLAN, "right");
    expect_listing(program, PLICA_LLVM, "fmul");
    expect_listing(program, PLICA_ASSEMBLY, "mul");
    expect_dot_works(program);
    plica_program_free(program);
}
END_TEST

START_TEST(equal_programs_outlive_each_other) {
    plica_program *first, *second;
    EXPECT_OK(plica_compile(NULL, dot, &first));
    for (int round = 0; round < 5; round++, first = second) {
        expect_dot_works(first);
        EXPECT_OK(plica_compile(NULL, dot, &second));
        expect_dot_works(second);
        plica_program_free(first);
    }
    plica_program_free(first);
}
END_TEST

// ---- Contexts ----

static int threads_given(const plica_options *options) {
    plica_context *context;
    EXPECT_OK(plica_context_create(options, &context));
    int threads = plica_context_threads(context);
    plica_context_free(context);
    return threads;
}

START_TEST(thread_counts) {
    unsetenv("PLICA_THREADS");
    ck_assert_int_ge(threads_given(NULL), 1);
    setenv("PLICA_THREADS", "5", true);
    ck_assert_int_eq(threads_given(NULL), 5);
    ck_assert_int_eq(threads_given(&(plica_options){0}), 5);
    ck_assert_int_eq(threads_given(&(plica_options){.threads = 3}), 3);
    ck_assert_int_eq(plica_context_threads(NULL), 5);
    plica_context *context;
    EXPECT_STATUS(plica_context_create(&(plica_options){.threads = -1}, &context), PLICA_ERROR_ARGUMENT);
}
END_TEST

// A program that was built for version 0.1.0 has whatever follows its options where later fields would be.
START_TEST(options_are_read_only_as_far_as_the_caller_has_them) {
    plica_options options;
    memset(&options, 0xff, sizeof options);
    memcpy(&options, &(plica_options){.threads = 3}, offsetof(plica_options, path));
    plica_context *context;
    EXPECT_OK((plica_context_create)(&options, &context));
    ck_assert_int_eq(plica_context_threads(context), 3);
    plica_context_free(context);
    EXPECT_STATUS(plica_context_create_sized(sizeof options + 8, &options, &context), PLICA_ERROR_ARGUMENT);
}
END_TEST

// ---- Arguments ----

// Calls `dot` with a good first argument, and checks that the failure leaves it usable.
static void expect_refusal(plica_array second, plica_status status, const char *const *parts) {
    plica_program *program = must_compile(1, dot);
    double x[3] = {0}, total;
    plica_array args[] = {PLICA_ARRAY(x, 3), second}, results[] = {PLICA_SCALAR(&total)};
    EXPECT_STATUS(CALL(program, args, results), status);
    EXPECT_MESSAGE("right");
    for (; *parts; parts++)
        EXPECT_MESSAGE(*parts);
    expect_dot_works(program);
    plica_program_free(program);
}

#define EXPECT_REFUSAL(second, status, ...) expect_refusal(second, status, (const char *[]){__VA_ARGS__, NULL})

START_TEST(wrong_arguments_are_named) {
    double doubles[80] = {0};
    float floats[3] = {0};
    EXPECT_REFUSAL(PLICA_ARRAY(floats, 3), PLICA_ERROR_ARGUMENT, "f32", "f64");
    EXPECT_REFUSAL(PLICA_ARRAY(doubles, 3, 17), PLICA_ERROR_ARGUMENT, "f64[n]", "17");
    EXPECT_REFUSAL(PLICA_SCALAR(doubles), PLICA_ERROR_ARGUMENT, "f64[n]");
    EXPECT_REFUSAL(PLICA_ARRAY(doubles, 79), PLICA_ERROR_SHAPE, "79", "3");
    EXPECT_REFUSAL(PLICA_ARRAY(doubles, -3), PLICA_ERROR_SHAPE, "-3");
}
END_TEST

START_TEST(malformed_arguments) {
    double doubles[8] = {0};
    EXPECT_REFUSAL(plica_packed(NULL, PLICA_F64, 1, (int64_t[]){3}), PLICA_ERROR_ARGUMENT, "NULL");
    EXPECT_REFUSAL(plica_packed((char *)doubles + 4, PLICA_F64, 1, (int64_t[]){3}), PLICA_ERROR_ARGUMENT, "align");
    EXPECT_REFUSAL(plica_spaced(doubles, PLICA_F64, 3, 12), PLICA_ERROR_ARGUMENT, "align");
    EXPECT_REFUSAL(plica_packed(doubles, 99, 1, (int64_t[]){3}), PLICA_ERROR_ARGUMENT, "f64");
    EXPECT_REFUSAL(((plica_array){doubles, PLICA_F64, .rank = 1000}), PLICA_ERROR_ARGUMENT, "f64");
    EXPECT_REFUSAL(((plica_array){doubles, PLICA_F64, .rank = -1}), PLICA_ERROR_ARGUMENT, "f64");
}
END_TEST

START_TEST(wrong_counts) {
    plica_program *program = must_compile(1, dot);
    const plica_function *function = plica_find(program, "dot");
    double x[1] = {0}, totals[2];
    plica_array args[] = {PLICA_ARRAY(x, 1), PLICA_ARRAY(x, 1), PLICA_ARRAY(x, 1)};
    plica_array results[] = {PLICA_SCALAR(totals), PLICA_SCALAR(totals + 1)};
    static const int counts[][2] = {{1, 1}, {3, 1}, {-1, 1}, {2, 0}, {2, 2}};
    for (int i = 0; i < COUNT_OF(counts); i++)
        EXPECT_STATUS(plica_call(function, args, counts[i][0], results, counts[i][1]), PLICA_ERROR_ARGUMENT);
    EXPECT_STATUS(plica_call(function, NULL, 2, results, 1), PLICA_ERROR_ARGUMENT);
    EXPECT_STATUS(plica_call(function, args, 2, NULL, 1), PLICA_ERROR_ARGUMENT);
    plica_program_free(program);
}
END_TEST

START_TEST(fields_of_structs) {
    struct Particle {
        double x;
        float speed;
        bool alive;
    } particles[] = {{1, 0.5f, true}, {2, 0.25f, false}, {3, 2, true}};
    plica_program *program = must_compile(1, "export fn f(p: (f64, f32, bool)[n]) -> f64[n] {"
                                             "    map(p, |x, speed, alive| if alive { x + f64(speed) } else { x }) }");
    plica_array args[] = {PLICA_FIELD(particles, x, 3), PLICA_FIELD(particles, speed, 3),
                          PLICA_FIELD(particles, alive, 3)};
    plica_array results[] = {PLICA_FIELD(particles, x, 3)};
    EXPECT_OK(CALL(program, args, results));
    ck_assert(particles[0].x == 1.5 && particles[1].x == 2 && particles[2].x == 5 && particles[2].speed == 2);
    plica_program_free(program);
}
END_TEST

START_TEST(whole_structs) {
    struct Body {
        char name[3];
        struct {
            float x;
        } at;
        double vel[3];
        int16_t marks[2][1][2];
    } bodies[] = {{"a", {1}, {1, 2, 3}, {{{1, 2}}, {{3, 4}}}}, {"b", {2}, {4, 5, 6}, {{{5, 6}}, {{7, 8}}}}};
    plica_program *program = must_compile(1, "struct Body { x: f32, vel: f64[3], marks: i16[2, 1, 2] }"
                                             "export fn f(b: Body[n]) -> Body[n] { reverse(b) * 2 }");
    plica_array args[] = {PLICA_STRUCTS(bodies, 2, at.x, vel, marks)};
    const plica_signature *signature = plica_function_signature(plica_find(program, "f"));
    ck_assert_str_eq(signature->parameters[1].name, "b.vel");
    ck_assert_str_eq(signature->results[2].text, "i16[n, 2, 1, 2]");
    EXPECT_OK(CALL(program, args, args));
    ck_assert(bodies[0].at.x == 4 && bodies[0].vel[2] == 12 && bodies[1].vel[1] == 4 && bodies[1].name[0] == 'b');
    ck_assert(bodies[0].marks[1][0][0] == 14 && bodies[1].marks[0][0][1] == 4);
    plica_program_free(program);
}
END_TEST

START_TEST(strides_count_only_when_flagged) {
    plica_program *program = must_compile(1, dot);
    double x[] = {1, 2, 3}, total = 0;
    plica_array args[] = {plica_spaced(x + 2, PLICA_F64, 3, -8), plica_spaced(x, PLICA_F64, 3, 0)};
    plica_array results[] = {PLICA_SCALAR(&total)};
    EXPECT_OK(CALL(program, args, results));
    ck_assert_double_eq(total, 6);
    args[1].flags = 0;
    EXPECT_OK(CALL(program, args, results));
    ck_assert_double_eq(total, 10);
    plica_program_free(program);
}
END_TEST

START_TEST(any_nonzero_byte_is_true) {
    plica_program *program =
        must_compile(1, "export fn f(p: bool[n], q: bool) -> (u8[n], bool[n], i64[n]) { (u8(p), p == q, argsort(p)) }");
    uint8_t p[] = {255, 0, 2, 1}, q = 128, numbers[4], equal[4];
    int64_t order[4];
    plica_array args[] = {PLICA_ARRAY((bool *)p, 4), PLICA_SCALAR((bool *)&q)};
    plica_array results[] = {PLICA_ARRAY(numbers, 4), PLICA_ARRAY((bool *)equal, 4), PLICA_ARRAY(order, 4)};
    EXPECT_OK(CALL(program, args, results));
    EXPECT_ITEMS(uint8_t, numbers, 1, 0, 1, 1);
    EXPECT_ITEMS(uint8_t, equal, 1, 0, 1, 1);
    EXPECT_ITEMS(int64_t, order, 1, 0, 2, 3);
    plica_program_free(program);
}
END_TEST

// ---- Errors and threads ----

// Looks up every element of `table`, or if `stray` is an index, one that is out of range in that place.
static bool lookup_behaves(const plica_program *program, const int64_t *table, int64_t count, int64_t stray) {
    int64_t total = 0, *at = memcpy(malloc((size_t)count * sizeof *at), table, (size_t)count * sizeof *at);
    char shown[32];
    snprintf(shown, sizeof shown, "%lld", (long long)stray + 7000000);
    if (stray >= 0)
        at[stray] = stray + 7000000;
    plica_array args[] = {PLICA_ARRAY(table, count), PLICA_ARRAY(at, count)}, results[] = {PLICA_SCALAR(&total)};
    plica_status status = CALL(program, args, results);
    free(at);
    if (stray < 0)
        return status == PLICA_OK && total == count * (count - 1) / 2;
    return status == PLICA_ERROR_INDEX && strstr(plica_last_error(), shown) && strstr(plica_last_error(), ":2:");
}

START_TEST(a_fault_in_any_tile_leaves_everything_usable) {
    plica_program *program = must_compile(3, lookup);
    const int64_t *table = counting_to(LONG);
    for (int64_t stray = LONG - 1; stray >= 0; stray -= (LONG - 1) / 22) {
        ck_assert_msg(lookup_behaves(program, table, LONG, stray), "at %lld: %s", (long long)stray, plica_last_error());
        ck_assert(lookup_behaves(program, table, LONG, -1));
    }
    plica_program_free(program);
}
END_TEST

// The tiles after the one that fails are waiting for its carry.
START_TEST(a_fault_does_not_strand_a_scan) {
    plica_program *program = must_compile(3, "export fn f(n: i64, k: i64) -> i64[n] { scan(n / (iota(n) - k), +) }");
    int64_t n = 5 * LONG, k;
    plica_array args[] = {PLICA_SCALAR(&n), PLICA_SCALAR(&k)}, results[] = {{.flags = PLICA_ALLOCATE}};
    for (k = 0; k < n; k += n / 9)
        EXPECT_STATUS(CALL(program, args, results), PLICA_ERROR_DIVIDE);
    EXPECT_OK(CALL(program, args, results));
    plica_array_release(results);
    plica_program_free(program);
}
END_TEST

typedef struct Caller {
    pthread_t thread;
    const plica_program *program; // or NULL, to compile one's own
    const int64_t *table;
    int number, failures;
} Caller;

// Each caller's faults have values of their own, so a message from another thread would show.
static void *call_repeatedly(void *state) {
    Caller *caller = state;
    plica_program *own = NULL;
    if (!caller->program)
        caller->failures += plica_compile(NULL, lookup, &own) != PLICA_OK;
    for (int round = 0; round < 60 && !caller->failures; round++)
        caller->failures += !lookup_behaves(own ? own : caller->program, caller->table, round % 4 ? 100 + round : LONG,
                                            round % 3 ? -1 : caller->number);
    plica_program_free(own);
    return NULL;
}

static void call_at_once(const plica_program *program) {
    Caller callers[8];
    const int64_t *table = counting_to(LONG);
    for (int i = 0; i < COUNT_OF(callers); i++) {
        callers[i] = (Caller){.program = program, .table = table, .number = i};
        ck_assert_int_eq(pthread_create(&callers[i].thread, NULL, call_repeatedly, &callers[i]), 0);
    }
    for (int i = 0; i < COUNT_OF(callers); i++) {
        pthread_join(callers[i].thread, NULL);
        ck_assert_int_eq(callers[i].failures, 0);
    }
}

// No call has been made before, so they race to make the machine code too.
START_TEST(many_threads_call_one_function) {
    for (int choice = 0; choice < THREAD_CHOICES; choice++) {
        plica_program *program = must_compile(thread_choices[choice], lookup);
        call_at_once(program);
        plica_program_free(program);
    }
}
END_TEST

START_TEST(many_threads_compile_and_keep_their_errors_apart) {
    plica_program *program;
    EXPECT_STATUS(plica_compile(NULL, "export fn f() -> i64 { my_own_mistake }", &program), PLICA_ERROR_COMPILE);
    call_at_once(NULL);
    EXPECT_MESSAGE("my_own_mistake");
}
END_TEST

// ---- The host's floating-point mode ----

// The part of the control register that fenv.h cannot reach.
#ifdef __x86_64__
enum { FLUSH_TO_ZERO = 0x8040 };
#define GET_CONTROL(bits) ((bits) = _mm_getcsr())
#define SET_CONTROL(bits) _mm_setcsr(bits)
#else
enum { FLUSH_TO_ZERO = 1 << 24 };
#define GET_CONTROL(bits) _FPU_GETCW(bits)
#define SET_CONTROL(bits) _FPU_SETCW(bits)
#endif

static void set_unusual_mode(void) {
    unsigned control;
    fesetround(FE_UPWARD);
    feenableexcept(FE_DIVBYZERO | FE_OVERFLOW);
    GET_CONTROL(control);
    SET_CONTROL(control | FLUSH_TO_ZERO);
}

static bool mode_is_unusual(void) {
    unsigned control;
    GET_CONTROL(control);
    return fegetround() == FE_UPWARD && (control & FLUSH_TO_ZERO) == FLUSH_TO_ZERO;
}

// Literals, constants, scalars and elements each get their chance to round the wrong way, flush or trap.
static void run_delicate_program(const char *function, Fenced *results) {
    plica_program *program = must_compile(
        3, FORMAT("export fn f(x: f64, n: i64) -> (f64[3], f64[3], f32[n], f64[n], f64[n]) {\n"
                  "    let (y, g) = (f64(iota(n)), |v| %s);\n"
                  "    ([0.3, 1.0 / 3, 1e-308 / 16], [x / 3, x * 1e-310, g(x)], f32(x / y), y * 1e-320, g(y / 9))\n"
                  "}",
                  function));
    Fenced args = {0};
    set_element(fenced_add(&args, PLICA_F64, 0, NULL, PACKED), 0, (Scalar){.f64 = 1});
    set_element(fenced_add(&args, PLICA_I64, 0, NULL, PACKED), 0, (Scalar){.i = LONG});
    EXPECT_OK(call_allocating(program, &args, results));
    fenced_free(&args);
    plica_program_free(program);
}

// A call that needs no library swaps less of the mode.
static const char *const delicate_functions[] = {"exp(v)", "v % 0.3", "sqrt(v)"};

// Workers start during the call, and so inherit the host's mode.
START_TEST(the_hosts_float_mode_is_neither_felt_nor_changed) {
    Fenced unusual = {0}, usual = {0};
    set_unusual_mode();
    run_delicate_program(delicate_functions[_i], &unusual);
    bool kept = mode_is_unusual();
    fesetenv(FE_DFL_ENV);
    ck_assert(kept);
    run_delicate_program(delicate_functions[_i], &usual);
    const char *difference = fenced_difference(&usual, &unusual);
    ck_assert_msg(!difference, "%s", difference);
    EXPECT_ITEMS(double, unusual.items[0].data, 0.3, 1.0 / 3, 1e-308 / 16);
    fenced_free(&usual);
    fenced_free(&unusual);
}
END_TEST

START_TEST(a_missing_device_is_an_error_with_its_cause) {
    plica_context *context;
    setenv("CUDA_VISIBLE_DEVICES", "", true);
    setenv("PLICA_DEVICE", "cuda", true);
    EXPECT_STATUS(plica_context_create(NULL, &context), PLICA_ERROR_DEVICE);
    EXPECT_MESSAGE("CUDA");
    EXPECT_STATUS(plica_context_create(&(plica_options){.device = "abacus"}, &context), PLICA_ERROR_DEVICE);
    EXPECT_OK(plica_context_create(&(plica_options){.device = "cpu"}, &context));
    plica_array host = PLICA_SCALAR(&(int32_t){1}), device = {.flags = PLICA_ALLOCATE | PLICA_ON_DEVICE};
    EXPECT_STATUS(plica_upload(context, &host, &device), PLICA_ERROR_DEVICE);
    plica_context_free(context);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("api");
    ADD_TEST(suite, names);
    ADD_TEST(suite, numbers_that_are_no_type);
    ADD_TEST(suite, macros_take_the_type_from_the_pointer);
    ADD_TEST(suite, the_default_context_and_a_copied_source);
    ADD_TEST(suite, a_failed_compilation_gives_no_program);
    ADD_TEST(suite, null_pointers);
    ADD_TEST(suite, compiling_a_file);
    ADD_TEST(suite, messages_name_the_file);
    ADD_TEST(suite, finding_exports);
    ADD_TEST(suite, signatures_are_flattened_depth_first);
    ADD_TEST(suite, preparing_and_explaining);
    ADD_TEST(suite, equal_programs_outlive_each_other);
    ADD_TEST(suite, thread_counts);
    ADD_TEST(suite, options_are_read_only_as_far_as_the_caller_has_them);
    ADD_TEST(suite, wrong_arguments_are_named);
    ADD_TEST(suite, malformed_arguments);
    ADD_TEST(suite, wrong_counts);
    ADD_TEST(suite, fields_of_structs);
    ADD_TEST(suite, whole_structs);
    ADD_TEST(suite, strides_count_only_when_flagged);
    ADD_TEST(suite, any_nonzero_byte_is_true);
    ADD_TEST(suite, a_fault_in_any_tile_leaves_everything_usable);
    ADD_TEST(suite, a_fault_does_not_strand_a_scan);
    ADD_TEST(suite, many_threads_call_one_function);
    ADD_TEST(suite, many_threads_compile_and_keep_their_errors_apart);
    ADD_TEST_FOR_EACH(suite, the_hosts_float_mode_is_neither_felt_nor_changed, COUNT_OF(delicate_functions));
    ADD_TEST(suite, a_missing_device_is_an_error_with_its_cause);
    return run_named_tests(suite);
}
