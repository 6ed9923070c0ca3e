// Contestants take turns, round after round, so that a slow spell of the machine falls on all alike. Each turn is a
// forked process: it sees the very same inputs, and no other contestant's threads are spinning beside it.
#include "bench/race.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static const double TURN_SECONDS = 0.1, TRIAL_SECONDS = 0.008, BATCH_SECONDS = 0.002;

// An entry is dropped when it is this many times slower than the contestant's best. One whose calls are short gets
// another chance in each turn unless it is hopeless, since a core that was busy elsewhere can double a time.
static const double BEHIND = 1.5, HOPELESS = 3;

enum { HANG_SECONDS = 120 };

typedef struct Turn {
    const Contestant *contestant;
    Problem *problem;
    Score *score;
} Turn;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static bool keep_least(double *least, double seconds) {
    bool improves = *least == 0 || seconds < *least;
    if (improves)
        *least = seconds;
    return improves;
}

static void check(const Turn *turn, const Entry *entry) {
    const char *mistake = problem_mistake(turn->problem, turn->contestant->role != SUBJECT);
    if (mistake)
        errx(EXIT_FAILURE, "%s (%s) is wrong: %s", turn->contestant->name, entry->name, mistake);
}

static void time_batch(Turn *turn, int index) {
    const Entry *entry = &turn->score->entries.items[index];
    Score *score = turn->score;
    long calls = score->entry_best[index] ? 1 + (long)(BATCH_SECONDS / score->entry_best[index]) : 1;
    double start = now();
    for (long call = 0; call < calls; call++)
        entry->run(turn->problem);
    double seconds = (now() - start) / (double)calls;
    keep_least(&score->entry_best[index], seconds);
    if (keep_least(&score->best, seconds))
        score->winner = index;
}

static bool deserves_trial(const Score *score, int index) {
    double seconds = score->entry_best[index];
    bool doubtful = seconds > BEHIND * score->best && seconds < HOPELESS * score->best;
    return seconds == 0 || (doubtful && seconds < TRIAL_SECONDS);
}

static void try_entry(Turn *turn, int index) {
    problem_spoil_results(turn->problem);
    double start = now();
    do
        time_batch(turn, index);
    while (now() - start < TRIAL_SECONDS);
    check(turn, &turn->score->entries.items[index]);
}

static void time_contenders(Turn *turn, double seconds) {
    const Score *score = turn->score;
    for (double start = now(); now() - start < seconds;)
        for (int index = 0; index < score->entries.count; index++)
            if (score->entry_best[index] <= BEHIND * score->best)
                time_batch(turn, index);
}

// The fastest entry ends the turn alone, so that it is as warm as if it were the only one.
static void time_winner(Turn *turn, double seconds) {
    for (double start = now(); now() - start < seconds;)
        time_batch(turn, turn->score->winner);
    check(turn, &turn->score->entries.items[turn->score->winner]);
}

// The first call compiles, starts threads and touches scratch memory, so it is timed apart.
static bool enter(Turn *turn, const Workload *workload) {
    Entries *entries = &turn->score->entries;
    entries->count = 0;
    problem_spoil_results(turn->problem);
    double start = now();
    turn->contestant->enter(turn->contestant, workload, entries);
    if (entries->count == 0)
        return false;
    entries->items[0].run(turn->problem);
    keep_least(&turn->score->first_result, now() - start);
    check(turn, &entries->items[0]);
    return true;
}

static void take_turn(Turn *turn, const Workload *workload, double seconds) {
    if (!enter(turn, workload))
        return;
    for (int index = 0; index < turn->score->entries.count; index++)
        if (deserves_trial(turn->score, index))
            try_entry(turn, index);
    time_contenders(turn, seconds / 2);
    time_winner(turn, seconds / 2);
}

static void fork_turn(Turn *turn, const Workload *workload) {
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        alarm(HANG_SECONDS);
        take_turn(turn, workload, TURN_SECONDS);
        _exit(EXIT_SUCCESS);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        err(EXIT_FAILURE, "cannot run %s", turn->contestant->name);
    if (WIFSIGNALED(status))
        warnx("%s on %s: %s", turn->contestant->name, workload->name, strsignal(WTERMSIG(status)));
    turn->score->failed = status != 0;
}

void race_run(Race *race, int contestant_count, int rounds) {
    Problem problem = workload_pose(race->workload, race->n);
    for (int round = 0; round < rounds; round++)
        for (int i = 0; i < contestant_count; i++)
            if (!race->scores[i].failed)
                fork_turn(&(Turn){&contestants[i], &problem, &race->scores[i]}, race->workload);
    problem_free(&problem);
}

void race_loop(Race *race, double seconds) {
    Problem problem = workload_pose(race->workload, race->n);
    take_turn(&(Turn){&contestants[PLICA], &problem, &race->scores[PLICA]}, race->workload, seconds);
    problem_free(&problem);
}
