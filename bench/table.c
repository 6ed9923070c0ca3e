#include "bench/table.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct Label {
    char text[24];
} Label;

static bool has_time(const Score *score) {
    return !score->failed && score->best > 0;
}

// The fastest rival whose role is at most `strictest`; or PLICA if none has a time.
static int fastest_rival(const Race *race, Role strictest) {
    int fastest = PLICA;
    for (int i = PLICA + 1; i < CONTESTANT_COUNT; i++)
        if (contestants[i].role <= strictest && has_time(&race->scores[i]) &&
            (fastest == PLICA || race->scores[i].best < race->scores[fastest].best))
            fastest = i;
    return fastest;
}

// How many times as fast as that rival Plica is; or 0 if either has no time.
static double ratio(const Race *race, Role strictest) {
    int rival = fastest_rival(race, strictest);
    return rival != PLICA && has_time(&race->scores[PLICA]) ? race->scores[rival].best / race->scores[PLICA].best : 0;
}

static Label size_label(int64_t n) {
    Label label;
    int power = ilogb((double)n);
    if (n == ((int64_t)1 << power) + SIZE_EXCESS)
        snprintf(label.text, sizeof label.text, "2^%d", power);
    else
        snprintf(label.text, sizeof label.text, "%lld", (long long)n);
    return label;
}

void print_heading(const char *title) {
    printf("\n### %s\n\n| %-12s | %4s |", title, "Workload", "n");
    for (int i = 0; i < CONTESTANT_COUNT; i++)
        printf(" %8s |", contestants[i].name);
    printf(" Ratio | Fastest peer |\n|:-------------|-----:|");
    for (int i = 0; i < CONTESTANT_COUNT; i++)
        printf("---------:|");
    printf("------:|:-------------|\n");
}

static void print_time(const Score *score) {
    double microseconds = 1e6 * score->best;
    if (has_time(score))
        printf(" %8.*f |", microseconds < 10 ? 2 : microseconds < 100 ? 1 : 0, microseconds);
    else
        printf(" %8s |", score->failed ? "FAILED" : "");
}

void print_row(const Race *race) {
    printf("| %-12s | %4s |", race->workload->name, size_label(race->n).text);
    for (int i = 0; i < CONTESTANT_COUNT; i++)
        print_time(&race->scores[i]);
    if (ratio(race, PEER) > 0)
        printf(" %5.2f |", ratio(race, PEER));
    else
        printf(" %5s |", "");
    int rival = fastest_rival(race, PEER);
    const Score *score = &race->scores[rival];
    if (rival != PLICA)
        printf(" %s (%s)", contestants[rival].name, score->entries.items[score->winner].name);
    printf(" |\n");
}

void print_entries(const Race *race) {
    for (int i = 0; i < CONTESTANT_COUNT; i++) {
        const Score *score = &race->scores[i];
        for (int index = 0; index < score->entries.count; index++)
            fprintf(stderr, "%12.2f  %s (%s)\n", 1e6 * score->entry_best[index], contestants[i].name,
                    score->entries.items[index].name);
    }
}

static void print_mean(const char *against, const Race *races, int count, Role strictest) {
    const Race *worst = NULL;
    double logarithms = 0;
    int measured = 0;
    for (const Race *race = races; race < races + count; race++)
        if (ratio(race, strictest) > 0) {
            logarithms += log(ratio(race, strictest));
            measured++;
            worst = !worst || ratio(race, strictest) < ratio(worst, strictest) ? race : worst;
        }
    if (worst)
        printf("- Against %s: geometric mean **%.2f** over %d of %d rows; worst **%.2f** (%s at %s).\n", against,
               exp(logarithms / measured), measured, count, ratio(worst, strictest), worst->workload->name,
               size_label(worst->n).text);
}

void print_summary(const Race *races, int count) {
    printf("\n");
    print_mean("the fastest peer", races, count, PEER);
    print_mean("the versions tuned by hand too", races, count, HAND_TUNED);
}

void print_latency(const Race *race) {
    const Score *score = &race->scores[PLICA];
    if (has_time(score))
        printf("\n- Warm call: **%.3f µs**.\n- Source to first result, in a new process with no cache: **%.1f ms**.\n",
               1e6 * score->best, 1e3 * score->first_result);
}

static int compare_times(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void print_first_results(const Race *races, int count, int64_t n) {
    double times[WORKLOAD_COUNT];
    int measured = 0;
    for (const Race *race = races; race < races + count && measured < WORKLOAD_COUNT; race++)
        if (race->n == n && has_time(&race->scores[PLICA]))
            times[measured++] = 1e3 * race->scores[PLICA].first_result;
    qsort(times, measured, sizeof *times, compare_times);
    if (measured)
        printf("- Source to first result at %s: median %.1f ms, slowest %.1f ms.\n", size_label(n).text,
               times[measured / 2], times[measured - 1]);
}
