// The fences around test arrays do fire: on the first byte outside, when it is a kernel that strays.
#include "tests/support/calling.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FAULT_IN_PLACE = 40, FAULT_ELSEWHERE, NO_FAULT };

static const char *expected_fault;

// A processor reports any address of the access that faults, but each such access here takes in the expected byte.
static void judge_fault(int signal, siginfo_t *info, void *context) {
    (void)signal, (void)context;
    enum { WIDEST_ACCESS = 64 };
    _exit(labs((const char *)info->si_addr - expected_fault) < WIDEST_ACCESS ? FAULT_IN_PLACE : FAULT_ELSEWHERE);
}

static void expect_fault(const plica_program *program, plica_array argument, plica_array result, const char *where) {
    pid_t child = fork_test();
    if (child == 0) {
        expected_fault = where;
        sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = judge_fault, .sa_flags = SA_SIGINFO}, NULL);
        plica_call(plica_function_at(program, 0), &argument, 1, &result, 1);
        _exit(NO_FAULT);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(WEXITSTATUS(status), FAULT_IN_PLACE);
}

// A view that lies one byte too far towards the guard page.
static plica_array straying(const plica_array *array, Placement placement, const char **outside) {
    plica_array view = *array;
    view.data = (char *)array->data + (placement == PACKED ? 1 : -1);
    *outside = (const char *)view.data + (placement == PACKED ? array->shape[0] - 1 : 0);
    return view;
}

static void check_strays(const plica_program *program, int64_t length, Placement placement) {
    Fenced arrays = {0};
    plica_array argument = *fenced_add(&arrays, PLICA_U8, 1, &length, placement);
    plica_array result = *fenced_add(&arrays, PLICA_U8, 1, &length, placement);
    EXPECT_OK(plica_call(plica_function_at(program, 0), &argument, 1, &result, 1));
    const char *outside;
    plica_array view = straying(&argument, placement, &outside);
    expect_fault(program, view, result, outside);
    view = straying(&result, placement, &outside);
    expect_fault(program, argument, view, outside);
    fenced_free(&arrays);
}

static const char INCREMENT[] = "export fn f(x: u8[n]) -> u8[n] { x + 1 }";

// The lengths end in a masked vector, and in a whole one.
START_TEST(one_byte_outside_faults) {
    enter_processor(_i);
    plica_program *program = must_compile(1, INCREMENT);
    for (Placement placement = PACKED; placement <= PACKED_FIRST; placement++) {
        check_strays(program, 5, placement);
        check_strays(program, 1024, placement);
    }
    plica_program_free(program);
}
END_TEST

START_TEST(a_write_to_an_argument_faults) {
    plica_program *program = must_compile(1, INCREMENT);
    Fenced given = {0}, args = {0};
    fenced_add_vector(&given, PLICA_U8, 1);
    place_arguments(&given, PACKED, &args);
    expect_fault(program, given.items[0], args.items[0], args.items[0].data);
    fenced_free(&given);
    fenced_free(&args);
    plica_program_free(program);
}
END_TEST

// On the side that has no guard page, and between elements.
START_TEST(a_stray_write_spoils_a_canary) {
    static const int offsets[] = {[PACKED] = -1, [PACKED_FIRST] = 5, [GAPPED] = 1};
    static const Placement placements[] = {PACKED, PACKED_FIRST, GAPPED};
    Fenced arrays = {0};
    char *data = fenced_add(&arrays, PLICA_U8, 1, &(int64_t){5}, placements[_i])->data;
    data[0] = 0;
    ck_assert(fenced_intact(&arrays));
    data[offsets[placements[_i]]] = 0;
    ck_assert(!fenced_intact(&arrays));
    fenced_free(&arrays);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("fences");
    add_test_per_processor(suite, "one byte outside faults", one_byte_outside_faults, 0);
    ADD_TEST(suite, a_write_to_an_argument_faults);
    ADD_TEST_FOR_EACH(suite, a_stray_write_spoils_a_canary, 3);
    return run_named_tests(suite);
}
