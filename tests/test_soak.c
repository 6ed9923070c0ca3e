// Several threads share one context and call, submit, cancel and fail at random; every call that succeeds must be
// right. `make tsan` runs it under ThreadSanitizer. PLICA_SEED picks the choices, and PLICA_COUNT is each thread's
// calls.
#include "tests/support/dice.h"
#include "tests/support/guest.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

// There are more callers than the scheduler has teams.
enum { CALLERS = 10, LONGEST = 1 << 18 };

static const int64_t lengths[] = {64, 64, 64, 5000, 20000, 70001, LONGEST};

// Each is f(x: i64[n], k: i64) -> i64, and divides by `x - k` somewhere. The elements of x are their own indices.
static const char *const bodies[] = {
    "sum(x + 9 / (x - k))",
    "sum(compute(scan(x + 9 / (x - k), +)) & 255)",
    "sum(compute(filter(x, |v| (v + 9 / (v - k)) % 3 == 0)))",
    "sum(bincount((x + 9 / (x - k)) & 63, 64) * iota(64))",
    "sum(sort((x * 7919 + 9 / (x - k)) & 65535) * (x & 7))",
    "var u = x + 9 / (x - k); for t in 0..6 { u = stencil(u, WRAP, |c| c[-1] ^ c[1] + t); } sum(u)",
    "sum(generate(n / 64, |i| sum(sort(generate(64, |j| x[64 * i + j] % 11 + 9 / (x[64 * i + j] - k)))[0:9])))",
    "sum(permute(x, x & 7, 9 / (x - k), |p, q| p + q + 1)) + sum(permute(x, x & 3, 2, |p, q| p + q + 2))",
    "sum(fold_seg(x + 9 / (x - k), iota(n / 8 + 1) * 8 + (iota(n / 8 + 1) / (n / 8)) * (n % 8), 0, +) & 15)",
};

static const char ENDLESS[] = "export fn f(x: i64[n], k: i64) -> i64 {"
                              "    sum(map(x, |v| { var w = v; while w != k { w = (w + 1) & 1023; } w })) }";

enum { BODIES = COUNT_OF(bodies), LENGTHS = COUNT_OF(lengths), NO_ELEMENT = -5 };

// Written before the callers start.
static plica_context *context;
static const char *texts[BODIES];
static plica_program *programs[BODIES], *endless;
static int64_t elements[LONGEST], answers[BODIES][LENGTHS];

static atomic_int outcomes[PLICA_ERROR_INTERNAL + 1];

// One call, with all that must outlast it.
typedef struct Turn {
    Dice *dice;
    const plica_function *function;
    int64_t k, result;
    plica_array args[2], results[1];
} Turn;

static void begin_turn(Turn *turn, Dice *dice, const plica_program *program, int64_t length, int64_t k) {
    *turn = (Turn){dice,
                   plica_function_at(program, 0),
                   k,
                   .args = {PLICA_ARRAY(elements, length), PLICA_SCALAR(&turn->k)},
                   {PLICA_SCALAR(&turn->result)}};
}

static void dawdle(Dice *dice) {
    if (!one_in(dice, 3))
        usleep((useconds_t)roll_between(dice, 0, 300));
}

// ---- Ways to call ----

static plica_status call(Turn *turn) {
    return plica_call(turn->function, turn->args, 2, turn->results, 1);
}

static plica_status submit(Turn *turn, bool cancels) {
    plica_future *future;
    EXPECT_OK(plica_submit(turn->function, turn->args, 2, turn->results, 1, &future));
    dawdle(turn->dice);
    if (cancels)
        plica_cancel(future);
    return plica_wait(future);
}

typedef struct Canceller {
    Dice *dice;
    plica_future *future;
    pthread_t thread;
} Canceller;

static void *cancel_soon(void *state) {
    const Canceller *canceller = state;
    dawdle(canceller->dice);
    plica_cancel(canceller->future);
    return NULL;
}

static void watch_call(void *state, plica_future *future) {
    Canceller *canceller = state;
    if (future) {
        canceller->future = future;
        REQUIRE(!pthread_create(&canceller->thread, NULL, cancel_soon, canceller), "cannot start a thread");
    } else {
        pthread_join(canceller->thread, NULL);
    }
}

static plica_status call_and_cancel(Turn *turn) {
    return one_in(turn->dice, 2) ? submit(turn, true)
                                 : plica_call_cancellable(turn->function, turn->args, 2, turn->results, 1, watch_call,
                                                          &(Canceller){turn->dice});
}

// ---- The callers ----

static void take_turn(Dice *dice, const plica_program *program, int body) {
    int length = (int)roll_between(dice, 0, LENGTHS - 1);
    bool fails = one_in(dice, 4), cancels = one_in(dice, 4);
    Turn turn;
    begin_turn(&turn, dice, program, lengths[length],
               fails ? roll_between(dice, 0, lengths[length] / 64 * 64 - 1) : NO_ELEMENT);
    plica_status status = cancels ? call_and_cancel(&turn) : one_in(dice, 5) ? submit(&turn, false) : call(&turn);
    REQUIRE(status == (fails ? PLICA_ERROR_DIVIDE : PLICA_OK) || (cancels && status == PLICA_ERROR_CANCELLED),
            "%s gave %s: %s", bodies[body], plica_status_name(status), plica_last_error());
    REQUIRE(status || turn.result == answers[body][length], "%s is wrong at %ld", bodies[body], lengths[length]);
    atomic_fetch_add_explicit(&outcomes[status], 1, memory_order_relaxed);
}

static void do_something(Dice *dice) {
    int body = (int)roll_between(dice, 0, BODIES - 1);
    Turn turn;
    switch (roll_between(dice, 0, 40)) {
    case 0:
        begin_turn(&turn, dice, endless, ROLL_AMONG(dice, lengths), NO_ELEMENT);
        EXPECT_STATUS(call_and_cancel(&turn), PLICA_ERROR_CANCELLED);
        break;
    case 1: {
        plica_program *own;
        EXPECT_OK(plica_compile(context, texts[body], &own));
        take_turn(dice, own, body);
        plica_program_free(own);
        break;
    }
    case 2: EXPECT_OK(plica_context_trim(context)); break;
    case 3: usleep(2000); break; // so that workers may fall asleep
    default: take_turn(dice, programs[body], body);
    }
}

static void *keep_calling(void *dice) {
    for (int64_t count = integer_setting("PLICA_COUNT", 100); count > 0; count--)
        do_something(dice);
    return NULL;
}

static void find_answers(int body) {
    texts[body] = FORMAT("export fn f(x: i64[n], k: i64) -> i64 { %s }", bodies[body]);
    plica_program *alone = must_compile(1, texts[body]);
    for (int length = 0; length < LENGTHS; length++) {
        Turn turn;
        begin_turn(&turn, NULL, alone, lengths[length], NO_ELEMENT);
        EXPECT_OK(call(&turn));
        answers[body][length] = turn.result;
    }
    plica_program_free(alone);
}

static void run_callers(int count) {
    pthread_t callers[CALLERS];
    Dice dice[CALLERS];
    for (int at = 0; at < count; at++) {
        dice[at].state = (uint64_t)((integer_setting("PLICA_SEED", 1) * CALLERS + at) * CALLERS + count);
        ck_assert_int_eq(pthread_create(&callers[at], NULL, keep_calling, &dice[at]), 0);
    }
    for (int at = 0; at < count; at++)
        pthread_join(callers[at], NULL);
}

START_TEST(callers_fail_and_cancel_at_random) {
    for (int64_t at = 0; at < LONGEST; at++)
        elements[at] = at;
    context = must_create((plica_options){.threads = 4});
    for (int body = 0; body < BODIES; body++) {
        find_answers(body);
        programs[body] = must_compile_in(context, texts[body]);
    }
    endless = must_compile_in(context, ENDLESS);
    run_callers(CALLERS);
    run_callers(2);
    run_callers(1);
    ck_assert(outcomes[PLICA_OK] && outcomes[PLICA_ERROR_DIVIDE] && outcomes[PLICA_ERROR_CANCELLED]);
    for (int body = 0; body < BODIES; body++)
        plica_program_free(programs[body]);
    plica_program_free(endless);
    plica_context_free(context);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("soak");
    ADD_TEST(suite, callers_fail_and_cancel_at_random);
    return run_named_tests(suite);
}
