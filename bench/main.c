// Chooses what to time from the command line. Run it from the repository's root.
#include "bench/chart.h"
#include "bench/contention.h"
#include "bench/costs.h"
#include "bench/loops.h"
#include "bench/memory.h"
#include "bench/table.h"

#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char USAGE[] = "Usage: bench [OPTION]... [WORKLOAD]... [POWER]...\n"
                            "\n"
                            "A WORKLOAD is a name, or 'core', 'applications', 'latency' or 'loops'; by default all.\n"
                            "A POWER, from 10 to 27, sets n to 2^POWER + 37.\n"
                            "\n"
                            "  --rounds N      turns for each contestant; by default 3\n"
                            "  --plica         leave the peers out\n"
                            "  --c             leave the peers in Python out\n"
                            "  --contention    time Plica alone, on 1, 2 and 16 threads and beside a busy process\n"
                            "  --chart FILE    draw the core workloads' ratios as SVG\n"
                            "  --entries       show the time of each peer's every method and build\n"
                            "  --loop SECONDS  call Plica for that long without forking, for a profiler\n";

enum { LEAST_POWER = 10, GREATEST_POWER = 27, MOST_POWERS = 18, LATENCY_SIZE = 1000, EXIT_USAGE = 2 };

// Lists of powers end with zero.
static const struct {
    const char *name, *title;
    int powers[4];
} GROUPS[] = {
    [CORE] = {"core", "Core workloads", {16, 20, 25}},
    [APPLICATIONS] = {"applications", "Applications", {16, 22}},
};

typedef struct Settings {
    bool chosen[WORKLOAD_COUNT], latency, loops, any_chosen, shows_entries, contends;
    const char *chart;
    int powers[MOST_POWERS + 1], power_count;
    int contestant_count, rounds, loop_seconds;
} Settings;

static int number_between(const char *word, int least, int greatest) {
    char *end;
    long number = strtol(word, &end, 10);
    if (*end || number < least || number > greatest)
        errx(EXIT_USAGE, "'%s' is not a number from %d to %d", word, least, greatest);
    return (int)number;
}

static void choose(Settings *settings, const char *word) {
    bool latency = strcmp(word, "latency") == 0, loops = strcmp(word, "loops") == 0, known = latency || loops;
    settings->latency |= latency;
    settings->loops |= loops;
    for (int i = 0; i < WORKLOAD_COUNT; i++)
        if (strcmp(word, workloads[i].name) == 0 || strcmp(word, GROUPS[workloads[i].group].name) == 0)
            known = settings->chosen[i] = true;
    if (!known)
        errx(EXIT_USAGE, "there is no workload '%s'; see --help", word);
    settings->any_chosen = true;
}

static void take_word(Settings *settings, const char *word) {
    if (*word < '0' || *word > '9')
        choose(settings, word);
    else if (settings->power_count < MOST_POWERS)
        settings->powers[settings->power_count++] = number_between(word, LEAST_POWER, GREATEST_POWER);
    else
        errx(EXIT_USAGE, "more than %d sizes", MOST_POWERS);
}

static void exit_with_usage(int status) {
    printf("%s\nWorkloads:", USAGE);
    for (int i = 0; i < WORKLOAD_COUNT; i++)
        printf("%s%s", i % 8 ? " " : "\n  ", workloads[i].name);
    printf("\n");
    exit(status);
}

static Settings read_settings(int count, char **words) {
    static const struct option options[] = {{"rounds", required_argument, NULL, 'r'},
                                            {"loop", required_argument, NULL, 'l'},
                                            {"plica", no_argument, NULL, 'p'},
                                            {"entries", no_argument, NULL, 'e'},
                                            {"c", no_argument, NULL, 'c'},
                                            {"contention", no_argument, NULL, 't'},
                                            {"chart", required_argument, NULL, 'g'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    Settings settings = {.contestant_count = CONTESTANT_COUNT, .rounds = 3};
    for (int option; (option = getopt_long(count, words, "-h", options, NULL)) != -1;)
        switch (option) {
        case 1: take_word(&settings, optarg); break;
        case 'r': settings.rounds = number_between(optarg, 1, 1000); break;
        case 'l': settings.loop_seconds = number_between(optarg, 1, 3600); break;
        case 'p': settings.contestant_count = 1; break;
        case 'c': settings.contestant_count = C_CONTESTANT_COUNT; break;
        case 't': settings.contends = true; break;
        case 'g': settings.chart = optarg; break;
        case 'e': settings.shows_entries = true; break;
        default: exit_with_usage(option == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
        }
    return settings;
}

static bool run_race(const Settings *settings, Race *race) {
    if (settings->loop_seconds)
        race_loop(race, settings->loop_seconds);
    else
        race_run(race, settings->contestant_count, settings->rounds);
    print_row(race, settings->contestant_count);
    if (settings->shows_entries)
        print_entries(race);
    for (int i = 0; i < CONTESTANT_COUNT; i++)
        if (race->scores[i].standing == FAILED)
            return false;
    return true;
}

static const int *powers_of(const Settings *settings, Group group) {
    return settings->power_count ? settings->powers : GROUPS[group].powers;
}

static int count_sizes(const int *powers) {
    int count = 0;
    while (powers[count])
        count++;
    return count;
}

static int list_races(const Settings *settings, Group group, Race *races) {
    const int *powers = powers_of(settings, group);
    int count = 0;
    for (int i = 0; i < WORKLOAD_COUNT; i++)
        if (workloads[i].group == group && (settings->chosen[i] || !settings->any_chosen))
            for (const int *power = powers; *power; power++, count++)
                races[count] = (Race){&workloads[i], ((int64_t)1 << *power) + SIZE_EXCESS,
                                      power > powers && power[-1] < *power ? &races[count - 1] : NULL, !power[1]};
    return count;
}

static bool run_races(const Settings *settings, Group group, Race *races, int count) {
    print_heading(GROUPS[group].title, settings->contestant_count);
    bool passed = true;
    for (int i = 0; i < count; i++)
        passed &= run_race(settings, &races[i]);
    print_summary(races, count);
    int sizes = count_sizes(powers_of(settings, group));
    if (settings->chart && group == CORE)
        write_chart(settings->chart, races, count, sizes);
    // A profile should hold the loop alone.
    return (settings->loop_seconds || run_costs(races, count, sizes)) && passed;
}

static bool run_group(const Settings *settings, Group group) {
    Race *races = memory_share(sizeof *races * WORKLOAD_COUNT * MOST_POWERS);
    int count = list_races(settings, group, races);
    return count == 0 || (settings->contends ? run_contention(races, count) : run_races(settings, group, races, count));
}

static bool run_latency(const Settings *settings) {
    Race *race = memory_share(sizeof *race);
    *race = (Race){&workloads[WORKLOAD_dot], LATENCY_SIZE};
    print_heading("Latency", settings->contestant_count);
    bool passed = run_race(settings, race);
    print_latency(race);
    return passed;
}

int main(int count, char **words) {
    Settings settings = read_settings(count, words);
    setlinebuf(stdout); // rows show progress as they come
    if (!settings.contends)
        printf("Microseconds per call. The ratio is the fastest peer's time over Plica's.\n");
    bool passed = run_group(&settings, CORE);
    passed &= run_group(&settings, APPLICATIONS);
    bool everything = !settings.any_chosen && !settings.contends;
    if (settings.latency || everything)
        passed &= run_latency(&settings);
    if (settings.loops || everything)
        passed &= run_loops();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
