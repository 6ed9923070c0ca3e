#include "bench/table.h"

#include "bench/bandwidth.h"

#include <math.h>
#include <stdio.h>

// From this size on, arrays are taken to be in no cache.
enum { UNCACHED_SIZE = 1 << 24 };

Label size_label(int64_t n) {
    Label label;
    int power = ilogb((double)n);
    if (n == ((int64_t)1 << power) + SIZE_EXCESS)
        snprintf(label.text, sizeof label.text, "2^%d", power);
    else
        snprintf(label.text, sizeof label.text, "%lld", (long long)n);
    return label;
}

void print_heading(const char *title, int contestant_count) {
    printf("\n### %s\n\n| %-12s | %4s |", title, "Workload", "n");
    for (int i = 0; i < contestant_count; i++)
        printf(" %8s |", contestants[i].name);
    printf("    Ratio | Bandwidth | Fastest peer |\n|:-------------|-----:|");
    for (int i = 0; i < contestant_count; i++)
        printf("---------:|");
    printf("---------:|----------:|:-------------|\n");
}

static void print_time(const Score *score) {
    static const char *const words[] = {[FAILED] = "FAILED", [SKIPPED] = "skipped", [DROPPED] = "dropped"};
    if (score->standing == RUNNING)
        print_figure(1e6 * score->best);
    else
        printf(" %8s |", words[score->standing]);
}

static bool is_memory_bound(const Race *race) {
    return race->workload->traits & STREAMS && race->n >= UNCACHED_SIZE && has_time(&race->scores[PLICA]);
}

// The limit is the time to copy as many bytes as are written, and to read the rest.
static void print_bandwidth_share(const Race *race) {
    if (!is_memory_bound(race))
        return (void)printf(" %9s |", "");
    Bandwidth bandwidth = measure_bandwidth();
    double limit = 2 * race->result_bytes / bandwidth.copy + (race->input_bytes - race->result_bytes) / bandwidth.read;
    printf(" %8.0f%% |", 100 * limit / race->scores[PLICA].best);
}

void print_row(const Race *race, int contestant_count) {
    printf("| %-12s | %4s |", race->workload->name, size_label(race->n).text);
    for (int i = 0; i < contestant_count; i++)
        print_time(&race->scores[i]);
    print_figure(race_ratio(race, PYTHON_PEER));
    print_bandwidth_share(race);
    int rival = fastest_rival(race, PYTHON_PEER);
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

static void print_mean(const char *against, const Race *races, int count, Role strictest, int traits) {
    const Race *worst = NULL;
    double logarithms = 0;
    int measured = 0;
    for (const Race *race = races; race < races + count; race++)
        if (race_ratio(race, strictest) > 0 && (race->workload->traits & traits) == traits) {
            logarithms += log(race_ratio(race, strictest));
            measured++;
            worst = !worst || race_ratio(race, strictest) < race_ratio(worst, strictest) ? race : worst;
        }
    if (worst)
        printf("- Against %s: geometric mean **%.2f** over %d of %d rows; worst **%.2f** (%s at %s).\n", against,
               exp(logarithms / measured), measured, count, race_ratio(worst, strictest), worst->workload->name,
               size_label(worst->n).text);
}

static bool any_race(const Race *races, int count, bool (*holds)(const Race *)) {
    for (int i = 0; i < count; i++)
        if (holds(&races[i]))
            return true;
    return false;
}

static bool has_python_time(const Race *race) {
    for (int i = C_CONTESTANT_COUNT; i < CONTESTANT_COUNT; i++)
        if (has_time(&race->scores[i]))
            return true;
    return false;
}

void print_summary(const Race *races, int count) {
    printf("\n");
    if (any_race(races, count, has_python_time))
        print_mean("all peers", races, count, PYTHON_PEER, 0);
    print_mean("the C peers", races, count, C_PEER, 0);
    print_mean("the C peers, on the basic workloads", races, count, C_PEER, BASIC);
    print_mean("the versions tuned by hand too", races, count, HAND_TUNED, 0);
    if (!any_race(races, count, is_memory_bound))
        return;
    Bandwidth bandwidth = measure_bandwidth();
    printf("- Memory bandwidth: %.1f GB/s reading, %.1f GB/s copying.\n", 1e-9 * bandwidth.read, 1e-9 * bandwidth.copy);
}

void print_latency(const Race *race) {
    const Score *score = &race->scores[PLICA];
    if (has_time(score))
        printf("\n- Warm call: **%.3f µs**.\n- Source to first result, in a new process with no cache: **%.1f ms**.\n",
               1e6 * score->best, 1e3 * score->first_result);
}
