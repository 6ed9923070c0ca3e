#include "bench/loops.h"

#include "bench/clock.h"
#include "bench/process.h"
#include "bench/subject.h"
#include "bench/table.h"

#include <stdio.h>

enum { PLACES = 1024, MOST_TRIPS = 1 << 24 };
static const double SECONDS = 0.02, CLEAR_SECONDS = 0.001;

typedef struct Row {
    const char *name; // in programs/loops.plica
    int64_t n;        // and ten times it
    int64_t (*answer)(int64_t place, int64_t trips);
} Row;

static int64_t odd_trips(int64_t place, int64_t trips) {
    (void)place;
    return trips / 2;
}

static int64_t visits(int64_t place, int64_t trips) {
    return place < PLACES ? (trips + PLACES - 1 - place) / PLACES : 0;
}

static double time_loop(Subject subject, const Row *row, int64_t n, int64_t trips) {
    Problem problem = {0};
    (void)INPUT(&problem, int64_t, n);
    *SCALAR_INPUT(&problem, int64_t) = trips;
    int64_t *answer = ANSWER(&problem, int64_t, n);
    for (int64_t i = 0; i < n; i++)
        answer[i] = row->answer(i, trips);
    problem_spoil_results(&problem);
    subject.problem = &problem;
    subject_call(&subject);
    double seconds = best_time(subject_call, &subject, SECONDS);
    subject_check(&subject);
    problem_free(&problem);
    return seconds;
}

// Adds trips until they clearly outweigh what a call costs with two, such as the first copy of the array.
static double time_trip(Subject subject, const Row *row, int64_t n) {
    double base = time_loop(subject, row, n, 2), extra = 0;
    int64_t trips = 1;
    while (extra < 4 * base + CLEAR_SECONDS && trips < MOST_TRIPS)
        extra = time_loop(subject, row, n, 2 + (trips *= 8)) - base;
    return extra / (double)trips;
}

static void run_row(void *state) {
    const Row *row = state;
    Subject subject = subject_compile("bench/programs/loops.plica", row->name, 0);
    double small = time_trip(subject, row, row->n), large = time_trip(subject, row, 10 * row->n);
    printf("| %-12s | %8lld |", row->name, (long long)row->n);
    print_figure(1e9 * small);
    print_figure(1e9 * large);
    print_figure(large / small);
    printf("\n");
}

bool run_loops(void) {
    static Row rows[] = {{"one_map", 16, odd_trips},        {"one_stencil", 16, odd_trips},
                         {"fold_and_map", 16, odd_trips},   {"assign", 100000, visits},
                         {"assign_slice", 100000, visits},  {"permute_one", 100000, visits},
                         {"assign_inside", 100000, visits}, {"permute_inside", 100000, visits}};
    printf("\n### Loops\n\nNanoseconds per trip.\n\n");
    print_columns("Trip", (const char *[]){"n", "At n", "At 10 n", "Growth", NULL});
    bool passed = true;
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        passed &= run_forked(rows[i].name, run_row, &rows[i]);
    return passed;
}
