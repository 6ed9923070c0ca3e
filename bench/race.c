// Contestants take turns, round after round, so that a slow spell of the machine falls on all alike. Each turn is a
// forked process: it sees the very same inputs, and no other contestant's threads are spinning beside it.
#include "bench/race.h"

#include "bench/clock.h"
#include "bench/process.h"

#include <err.h>
#include <stdlib.h>

static const double TURN_SECONDS = 0.1, TRIAL_SECONDS = 0.008, BATCH_SECONDS = 0.002;

// An entry is dropped when it is this many times slower than the contestant's best. One whose calls are short gets
// another chance in each turn unless it is hopeless, since a core that was busy elsewhere can double a time.
static const double BEHIND = 1.5, HOPELESS = 3;

typedef struct Turn {
    const Contestant *contestant;
    const Workload *workload;
    Problem *problem;
    Score *score;
    double seconds;
} Turn;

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
static bool enter(Turn *turn) {
    Entries *entries = &turn->score->entries;
    entries->count = 0;
    problem_spoil_results(turn->problem);
    double start = now();
    turn->contestant->enter(turn->contestant, turn->workload, entries);
    if (entries->count == 0)
        return false;
    entries->items[0].run(turn->problem);
    keep_least(&turn->score->first_result, now() - start);
    check(turn, &entries->items[0]);
    return true;
}

static void take_turn(void *state) {
    Turn *turn = state;
    if (!enter(turn))
        return;
    for (int index = 0; index < turn->score->entries.count; index++)
        if (deserves_trial(turn->score, index))
            try_entry(turn, index);
    time_contenders(turn, turn->seconds / 2);
    time_winner(turn, turn->seconds / 2);
}

void race_run(Race *race, int contestant_count, int rounds) {
    Problem problem = workload_pose(race->workload, race->n);
    for (int round = 0; round < rounds; round++)
        for (int i = 0; i < contestant_count; i++) {
            Turn turn = {&contestants[i], race->workload, &problem, &race->scores[i], TURN_SECONDS};
            turn.score->failed = turn.score->failed || !run_forked(contestants[i].name, take_turn, &turn);
        }
    problem_free(&problem);
}

void race_loop(Race *race, double seconds) {
    Problem problem = workload_pose(race->workload, race->n);
    take_turn(&(Turn){&contestants[PLICA], race->workload, &problem, &race->scores[PLICA], seconds});
    problem_free(&problem);
}
