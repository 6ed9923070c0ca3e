// Tiles write plain memory here, so ThreadSanitizer sees any ordering that the scheduler fails to give. A test that
// blocks a tile hangs, until Check's time limit, if the other threads cannot get round it.
#include "lib/base/numbers.h"
#include "runtime/sched/scheduler.h"
#include "tests/support/dice.h"
#include "tests/support/harness.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

// A cost that has every thread take part, one tile at a time.
enum { DEAR = 100000000, MAX_TILES = 3000, MOST_THREADS = 16 };

static const int64_t tile_counts[] = {0, 1, 2, 3, 17, 64, 257, MAX_TILES}, tile_costs[] = {0, 40, 1000, 9000, DEAR};

#define END(array) ((array) + sizeof(array) / sizeof *(array))

static Scheduler *scheduler;

static void wait_until(const atomic_int *counter, int value) {
    while (atomic_load(counter) < value)
        usleep(100);
}

// Jobs

typedef struct Tally {
    int runs[MAX_TILES];
    int64_t calls[MOST_THREADS];
    bool is_busy[MOST_THREADS];
    pthread_t caller;
    const struct Tally *before; // the job that must have ended
    int64_t tiles;
} Tally;

static void require_each_tile_once(const Tally *tally) {
    for (int64_t tile = 0; tile < MAX_TILES; tile++)
        REQUIRE(tally->runs[tile] == (tile < tally->tiles), "tile %ld of %ld ran %d times", tile, tally->tiles,
                tally->runs[tile]);
}

static void count_tiles(void *state, int worker, int64_t first, int64_t end) {
    Tally *tally = state;
    REQUIRE(worker >= 0 && worker < scheduler_threads(scheduler) && !tally->is_busy[worker], "worker %d", worker);
    REQUIRE((worker == 0) == !!pthread_equal(pthread_self(), tally->caller), "only the caller is worker 0");
    REQUIRE(0 <= first && first < end && end <= tally->tiles, "tiles %ld to %ld", first, end);
    tally->is_busy[worker] = true;
    if (tally->before && !tally->calls[worker])
        require_each_tile_once(tally->before);
    tally->calls[worker]++;
    for (int64_t tile = first; tile < end; tile++)
        tally->runs[tile]++;
    tally->is_busy[worker] = false;
}

static Job tally_job(Tally *tally, int64_t tiles, int64_t tile_cost) {
    *tally = (Tally){.caller = pthread_self(), .tiles = tiles};
    return (Job){count_tiles, tally, tiles, tile_cost};
}

static void run_and_check(int64_t tiles, int64_t tile_cost) {
    Tally tally;
    Job job = tally_job(&tally, tiles, tile_cost);
    scheduler_run(scheduler, &job);
    require_each_tile_once(&tally);
}

static void every_tile_runs_once(void) {
    for (int round = 0; round < 10; round++)
        for (const int64_t *tiles = tile_counts; tiles < END(tile_counts); tiles++)
            for (const int64_t *cost = tile_costs; cost < END(tile_costs); cost++)
                run_and_check(*tiles, *cost);
}

static void every_tile_runs_once_backwards(void) {
    for (int64_t run = 1; run < 100; run = 3 * run + 1)
        for (const int64_t *tiles = tile_counts; tiles < END(tile_counts); tiles++)
            for (int round = 0; round < 2 * COUNT_OF(tile_costs); round++) {
                Tally tally;
                Job job = tally_job(&tally, *tiles, tile_costs[round / 2]);
                job.backward_run = run;
                scheduler_run(scheduler, &job);
                require_each_tile_once(&tally);
            }
}

static void a_small_job_is_one_call(void) {
    Tally tally;
    Job job = tally_job(&tally, 100, scheduler_threads(scheduler) == 1 ? DEAR : 5);
    scheduler_run(scheduler, &job);
    require_each_tile_once(&tally);
    ck_assert_int_eq(tally.calls[0], 1);
}

static void a_streak_of_small_jobs_gets_help(void) {
    if (scheduler_width(scheduler, 4, 1000) == 1) // there is only one core
        return;
    Tally tally;
    for (Job job = tally_job(&tally, 4, 1000); !tally.calls[1];)
        scheduler_run(scheduler, &job);
    ck_assert_int_eq(tally.runs[0], tally.runs[3]);
}

static void continuations_run_in_order(void) {
    enum { JOBS = 6 };
    Tally tallies[JOBS];
    Job jobs[JOBS];
    unsigned seed = 1;
    for (int round = 0; round < 100; round++) {
        for (int i = 0; i < JOBS; i++) {
            jobs[i] = tally_job(&tallies[i], tile_counts[rand_r(&seed) % 7], tile_costs[rand_r(&seed) % 5]);
            jobs[i].after = i + 1 < JOBS ? &jobs[i + 1] : NULL;
            tallies[i].before = i > 0 ? &tallies[i - 1] : NULL;
        }
        scheduler_run(scheduler, jobs);
        for (int i = 0; i < JOBS; i++)
            require_each_tile_once(&tallies[i]);
    }
}

typedef struct Blockade {
    int64_t blocked, tiles;
    atomic_int ended;
} Blockade;

static void block_one_tile(void *state, int worker, int64_t first, int64_t end) {
    (void)worker;
    Blockade *blockade = state;
    for (int64_t tile = first; tile < end; tile++) {
        if (tile == blockade->blocked)
            wait_until(&blockade->ended, blockade->tiles - 1);
        atomic_fetch_add(&blockade->ended, 1);
    }
}

// Whichever thread meets the blocked tile has more of its own behind it, which only a thief can end.
static void tiles_behind_a_blocked_one_are_stolen(void) {
    for (int blocked = 0; blocked < 96; blocked += 8) {
        Blockade blockade = {blocked, 96};
        scheduler_run(scheduler, &(Job){block_one_tile, &blockade, blockade.tiles, DEAR});
        ck_assert_int_eq(atomic_load(&blockade.ended), blockade.tiles);
    }
}

typedef struct Meeting {
    atomic_int arrived;
    int64_t first_tile[MOST_THREADS]; // plus one
} Meeting;

static void meet(void *state, int worker, int64_t first, int64_t end) {
    (void)end;
    Meeting *meeting = state;
    if (meeting->first_tile[worker])
        return;
    meeting->first_tile[worker] = first + 1;
    atomic_fetch_add(&meeting->arrived, 1);
    wait_until(&meeting->arrived, scheduler_threads(scheduler));
}

// The second round finds the workers asleep.
static void every_thread_starts_at_its_own_share(void) {
    for (int round = 0; round < 2; round++, usleep(2000)) {
        Meeting meeting = {0};
        scheduler_run(scheduler, &(Job){meet, &meeting, 10 * scheduler_threads(scheduler), DEAR});
        for (int worker = 0; worker < scheduler_threads(scheduler); worker++)
            ck_assert_int_eq(meeting.first_tile[worker] - 1, 10 * worker);
    }
}

static void every_other_sweep_starts_where_the_last_ended(void) {
    for (int round = 0; round < 4; round++) {
        Meeting meeting = {0};
        scheduler_run(scheduler, &(Job){meet, &meeting, 10 * scheduler_threads(scheduler), DEAR, .backward_run = 1});
        for (int worker = 0; worker < scheduler_threads(scheduler); worker++)
            ck_assert_int_eq(meeting.first_tile[worker] - 1, 10 * worker + (round % 2 ? 9 : 0));
    }
}

static void raise_stop(void *stop, int worker, int64_t first, int64_t end) {
    (void)worker, (void)first, (void)end;
    atomic_fetch_add((atomic_int *)stop, 1);
}

static void stop_skips_the_rest(void) {
    atomic_int stop = 0;
    Job after = {raise_stop, &stop, 100, DEAR, &stop};
    scheduler_run(scheduler, &(Job){raise_stop, &stop, MAX_TILES, DEAR, &stop, &after});
    ck_assert_int_ge(atomic_load(&stop), 1);
    ck_assert_int_le(atomic_load(&stop), scheduler_threads(scheduler));
    run_and_check(100, DEAR);
}

// Chains

// A scan by an operator that does not commute. Each tile is one number.
typedef struct Scan {
    Chain chain;
    uint64_t sums[MAX_TILES], carries[MAX_TILES + 1], results[MAX_TILES];
    int finishes[MAX_TILES];
    atomic_uchar progress[MAX_TILES];
    int64_t stalled;  // this tile's first step waits until the others have all been reduced, then raises the stop
    bool stall_stops; // if this is set
    atomic_int reduced, stop;
} Scan;

static uint64_t combine(uint64_t carry, uint64_t value) {
    return carry * 31 + value;
}

static uint64_t carry_into(const Scan *scan, int64_t tile) {
    return tile % scan->chain.run_length ? scan->carries[tile] : 0;
}

static void reduce_tile(void *state, int worker, int64_t tile, int64_t end) {
    (void)worker;
    Scan *scan = state;
    REQUIRE(end == tile + 1 && end % scan->chain.run_length && end < scan->chain.tiles, "reduced tile %ld", tile);
    if (tile == scan->stalled) {
        wait_until(&scan->reduced, scan->chain.tiles - 2);
        atomic_store(&scan->stop, scan->stall_stops);
    }
    scan->sums[tile] += tile + 1;
    atomic_fetch_add_explicit(&scan->reduced, 1, memory_order_relaxed);
}

static void carry_tile(void *state, int worker, int64_t tile, int64_t end) {
    (void)worker;
    Scan *scan = state;
    scan->carries[end] += combine(carry_into(scan, tile), scan->sums[tile]);
}

static void finish_tile(void *state, int worker, int64_t tile, int64_t end) {
    (void)worker, (void)end;
    Scan *scan = state;
    scan->results[tile] = combine(carry_into(scan, tile), tile + 1);
    scan->finishes[tile]++;
}

static void whole_tile(void *state, int worker, int64_t tile, int64_t end) {
    reduce_tile(state, worker, tile, end);
    carry_tile(state, worker, tile, end);
    finish_tile(state, worker, tile, end);
}

static void finish_front(void *state, int worker, int64_t first, int64_t end) {
    (void)worker;
    Scan *scan = state;
    uint64_t carry = 0;
    for (int64_t tile = first; tile < end; tile++) {
        scan->results[tile] = carry = combine(carry, tile + 1);
        scan->finishes[tile]++;
    }
}

static Scan *make_scan(int64_t tiles, int64_t run_length, int64_t tile_cost, bool has_whole) {
    Scan *scan = calloc(1, sizeof *scan);
    scan->chain =
        (Chain){reduce_tile, carry_tile,  finish_tile,   has_whole ? whole_tile : NULL, scan, tiles, run_length,
                tile_cost,   &scan->stop, scan->progress};
    scan->stalled = -1;
    return scan;
}

static void check_scan(const Scan *scan) {
    uint64_t expected = 0;
    for (int64_t tile = 0; tile < scan->chain.tiles; tile++) {
        expected = combine(tile % scan->chain.run_length ? expected : 0, tile + 1);
        REQUIRE(scan->finishes[tile] == 1 && scan->results[tile] == expected, "tile %ld of %ld", tile,
                scan->chain.tiles);
    }
}

static void run_and_check_scan(Scan *scan) {
    scheduler_run_chain(scheduler, &scan->chain);
    check_scan(scan);
    free(scan);
}

static void chains_carry_in_order(void) {
    for (const int64_t *tiles = tile_counts; tiles < END(tile_counts); tiles++)
        for (const int64_t *cost = tile_costs; cost < END(tile_costs); cost++)
            for (int runs = 1; runs < 200; runs = 2 * runs + 1) {
                run_and_check_scan(make_scan(*tiles, larger(divide_up(*tiles, runs), 1), *cost, false));
                run_and_check_scan(make_scan(*tiles, larger(divide_up(*tiles, runs), 1), *cost, true));
            }
}

static void cached_chains_carry_in_order(void) {
    for (const int64_t *tiles = tile_counts; tiles < END(tile_counts); tiles++)
        for (const int64_t *cost = tile_costs; cost < END(tile_costs); cost++)
            for (int ways = 0; ways < 8; ways++) {
                Scan *scan = make_scan(*tiles, larger(*tiles, 1), *cost, ways & 1);
                scan->chain.front = ways & 2 ? finish_front : NULL;
                scan->chain.cached_tiles = ways & 4 ? 1 : 40;
                run_and_check_scan(scan);
            }
}

static void a_stalled_tile_holds_no_thread_up(void) {
    for (int stalled = 0; stalled < 99; stalled += 7) {
        Scan *scan = make_scan(100, 100, DEAR, stalled % 2);
        scan->stalled = stalled;
        run_and_check_scan(scan);
    }
}

static void a_stopped_chain_ends(void) {
    Scan *scan = make_scan(100, 100, DEAR, false);
    scan->stalled = 40;
    scan->stall_stops = true;
    scheduler_run_chain(scheduler, &scan->chain);
    for (int tile = 41; tile < 100; tile++)
        ck_assert_int_eq(scan->finishes[tile], 0);
    free(scan);
    run_and_check_scan(make_scan(100, 100, DEAR, false));
}

// Several callers

static void *call_repeatedly(void *unused) {
    for (int round = 0; round < 30; round++) {
        run_and_check(200 + round, round % 2 ? 1000 : DEAR);
        run_and_check_scan(make_scan(50, 50, DEAR, round % 2));
    }
    return unused;
}

static void many_threads_call_at_once(void) {
    enum { CALLERS = 12 };
    pthread_t callers[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        ck_assert_int_eq(pthread_create(&callers[i], NULL, call_repeatedly, NULL), 0);
    for (int i = 0; i < CALLERS; i++)
        pthread_join(callers[i], NULL);
}

// A job and its continuation, which one tile may stop as a failing kernel does, or any other thread as in cancelling.
typedef struct Venture {
    Tally tallies[2];
    atomic_int *stop;
    int64_t failing_tile;
} Venture;

static void count_or_fail(void *state, int worker, int64_t first, int64_t end) {
    Venture *venture = state;
    count_tiles(venture->tallies, worker, first, end);
    if (first <= venture->failing_tile && venture->failing_tile < end)
        atomic_store_explicit(venture->stop, 1, memory_order_relaxed);
}

static void run_venture(Dice *dice, atomic_int *stop) {
    Venture venture = {.stop = stop, .failing_tile = roll_between(dice, 0, MAX_TILES)};
    Job jobs[2];
    for (int i = 0; i < 2; i++) {
        jobs[i] = tally_job(&venture.tallies[i], ROLL_AMONG(dice, tile_counts), ROLL_AMONG(dice, tile_costs));
        jobs[i].stop = stop;
    }
    jobs[0] = (Job){count_or_fail, &venture, jobs->tiles, jobs->tile_cost, stop, &jobs[1], roll_between(dice, 0, 2)};
    scheduler_run(scheduler, jobs);
    bool was_stopped = atomic_exchange_explicit(stop, 0, memory_order_relaxed);
    for (const Tally *tally = venture.tallies; tally < END(venture.tallies); tally++)
        for (int64_t tile = 0; tile < tally->tiles; tile++)
            REQUIRE(tally->runs[tile] == 1 || (was_stopped && !tally->runs[tile]), "tile %ld", tile);
}

static void run_stoppable_scan(Dice *dice, atomic_int *stop) {
    int64_t tiles = roll_between(dice, 1, 300);
    Scan *scan = make_scan(tiles, one_in(dice, 2) ? tiles : roll_between(dice, 1, tiles), ROLL_AMONG(dice, tile_costs),
                           one_in(dice, 2));
    scan->chain.stop = stop;
    scan->chain.front = one_in(dice, 2) ? finish_front : NULL;
    scan->chain.cached_tiles = roll_between(dice, 0, 5);
    scheduler_run_chain(scheduler, &scan->chain);
    if (!atomic_exchange_explicit(stop, 0, memory_order_relaxed))
        check_scan(scan);
    free(scan);
}

static struct Soaker {
    pthread_t thread;
    Dice dice;
    atomic_int stop;
} soakers[9];

static void *soak(void *state) {
    struct Soaker *own = state;
    for (int64_t count = integer_setting("PLICA_COUNT", 100); count > 0; count--) {
        (one_in(&own->dice, 3) ? run_stoppable_scan : run_venture)(&own->dice, &own->stop);
        if (one_in(&own->dice, 4))
            atomic_store_explicit(&ROLL_AMONG(&own->dice, soakers).stop, 1, memory_order_relaxed);
        if (one_in(&own->dice, 8))
            usleep((useconds_t)roll_between(&own->dice, 0, 500));
    }
    return NULL;
}

// PLICA_SEED picks the choices, and PLICA_COUNT is each caller's jobs.
static void callers_fail_and_cancel_at_random(void) {
    for (int count = 1; count <= COUNT_OF(soakers); count = 3 * count) {
        for (int i = 0; i < count; i++) {
            soakers[i].dice.state = (uint64_t)(integer_setting("PLICA_SEED", 1) * 1000 + count * 10 + i);
            ck_assert_int_eq(pthread_create(&soakers[i].thread, NULL, soak, &soakers[i]), 0);
        }
        for (int i = 0; i < count; i++)
            pthread_join(soakers[i].thread, NULL);
    }
}

static void call_from_tiles(void *state, int worker, int64_t first, int64_t end) {
    count_tiles(state, worker, first, end);
    run_and_check(100, DEAR);
}

static void tiles_call_the_scheduler(void) {
    Tally tally;
    Job job = tally_job(&tally, 200, DEAR);
    job.work = call_from_tiles;
    scheduler_run(scheduler, &job);
    require_each_tile_once(&tally);
}

// Each test runs at each thread count from its least.

#define TEST(function, least_threads) {#function, function, least_threads}

static const struct {
    const char *name;
    void (*run)(void);
    int least_threads;
} tests[] = {
    TEST(every_tile_runs_once, 1),
    TEST(every_tile_runs_once_backwards, 1),
    TEST(a_small_job_is_one_call, 1),
    TEST(a_streak_of_small_jobs_gets_help, 2),
    TEST(continuations_run_in_order, 1),
    TEST(tiles_behind_a_blocked_one_are_stolen, 2),
    TEST(every_thread_starts_at_its_own_share, 1),
    TEST(every_other_sweep_starts_where_the_last_ended, 1),
    TEST(stop_skips_the_rest, 1),
    TEST(chains_carry_in_order, 1),
    TEST(cached_chains_carry_in_order, 1),
    TEST(a_stalled_tile_holds_no_thread_up, 2),
    TEST(a_stopped_chain_ends, 2),
    TEST(many_threads_call_at_once, 1),
    TEST(callers_fail_and_cancel_at_random, 2),
    TEST(tiles_call_the_scheduler, 1),
};

enum { TESTS = sizeof tests / sizeof *tests };

START_TEST(with_threads) {
    scheduler = scheduler_create(_i / TESTS);
    tests[_i % TESTS].run();
    scheduler_destroy(scheduler);
}
END_TEST

int main(void) {
    static const int64_t thread_counts[] = {1, 2, 3, MOST_THREADS};
    Suite *suite = suite_create("scheduler");
    for (int test = 0; test < TESTS; test++)
        for (const int64_t *threads = thread_counts; threads < END(thread_counts); threads++)
            if (*threads >= tests[test].least_threads)
                add_named_test(suite, FORMAT("%s, %ld threads", tests[test].name, *threads), with_threads,
                               *threads * TESTS + test);
    return run_named_tests(suite);
}
