// Contestants take turns, round after round, so that a slow spell of the machine falls on all alike. Each turn is a
// forked process: it sees the very same inputs, and no other contestant's threads are spinning beside it.
#include "bench/race.h"

#include "bench/clock.h"
#include "bench/footprint.h"
#include "bench/process.h"
#include "bench/python.h"

#include <err.h>
#include <stdlib.h>

static const double TURN_SECONDS = 0.1, TRIAL_SECONDS = 0.008, BATCH_SECONDS = 0.002;

// An entry is dropped when it is this many times slower than the contestant's best. One whose calls are short gets
// another chance in each turn unless it is hopeless, since a core that was busy elsewhere can double a time.
static const double BEHIND = 1.5, HOPELESS = 3;

// Calls that outlast a turn are timed well by one try, so only those this close to the best get more.
static const double CLOSE = 1.05;

// A peer in Python gets no more turns once it is hopeless beside the fastest peer. It sits the larger sizes out if it
// is this far behind in calls so long that Python's own overhead cannot be the reason.
static const double FAR_BEHIND = 6, LONG_SECONDS = 0.0002;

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
    double limit = score->best > seconds ? CLOSE : BEHIND;
    for (double start = now(); now() - start < seconds;)
        for (int index = 0; index < score->entries.count; index++)
            if (score->entry_best[index] <= limit * score->best)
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

bool has_time(const Score *score) {
    return score->standing == RUNNING && score->best > 0;
}

int fastest_rival(const Race *race, Role strictest) {
    int fastest = PLICA;
    for (int i = PLICA + 1; i < CONTESTANT_COUNT; i++)
        if (contestants[i].role <= strictest && has_time(&race->scores[i]) &&
            (fastest == PLICA || race->scores[i].best < race->scores[fastest].best))
            fastest = i;
    return fastest;
}

double race_ratio(const Race *race, Role strictest) {
    int rival = fastest_rival(race, strictest);
    return rival != PLICA && has_time(&race->scores[PLICA]) ? race->scores[rival].best / race->scores[PLICA].best : 0;
}

static bool is_behind(const Race *race, int index, double factor) {
    int rival = fastest_rival(race, PYTHON_PEER);
    return has_time(&race->scores[index]) && race->scores[index].best > factor * race->scores[rival].best;
}

static bool is_dropped(const Race *smaller, int index) {
    const Score *score = &smaller->scores[index];
    return score->standing == DROPPED || (score->best > LONG_SECONDS && is_behind(smaller, index, FAR_BEHIND));
}

static void give_python_turn(Race *race, int index, const Problem *problem) {
    const Workload *only = contestants[index].only;
    if (race->workload->group != CORE || (only && only != race->workload))
        return;
    if (race->smaller && !only && is_dropped(race->smaller, index))
        race->scores[index].standing = DROPPED;
    else if (!is_behind(race, index, HOPELESS))
        python_take_turn(race, index, problem, TURN_SECONDS);
}

static void give_turn(Race *race, int index, Problem *problem) {
    Turn turn = {&contestants[index], race->workload, problem, &race->scores[index], TURN_SECONDS};
    if (turn.contestant->role == PYTHON_PEER)
        give_python_turn(race, index, problem);
    else if (!run_forked(turn.contestant->name, take_turn, &turn))
        turn.score->standing = FAILED;
}

typedef struct Weighing {
    Race *race;
    Problem *problem;
} Weighing;

static void weigh(void *state) {
    const Weighing *weighing = state;
    weighing->race->extra_bytes = measure_extra_bytes(weighing->race->workload, weighing->problem);
}

void race_run(Race *race, int contestant_count, int rounds) {
    Problem problem = workload_pose(race->workload, race->n);
    race->input_bytes = total_bytes(problem.inputs, problem.input_count);
    race->result_bytes = total_bytes(problem.answers, problem.result_count);
    for (int round = 0; round < rounds; round++)
        for (int i = 0; i < contestant_count; i++)
            if (race->scores[i].standing == RUNNING)
                give_turn(race, i, &problem);
    if (race->weighs && !run_forked("Plica", weigh, &(Weighing){race, &problem}))
        race->scores[PLICA].standing = FAILED;
    problem_free(&problem);
}

void race_loop(Race *race, double seconds) {
    Problem problem = workload_pose(race->workload, race->n);
    take_turn(&(Turn){&contestants[PLICA], race->workload, &problem, &race->scores[PLICA], seconds});
    problem_free(&problem);
}
