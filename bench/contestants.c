#include "bench/contestants.h"

#include "bench/peers/peers.h"
#include "bench/subject.h"

#include <dlfcn.h>
#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

// ---- Plica ----

static Subject subject;

static void call_plica(Problem *problem) {
    subject.problem = problem;
    subject_call(&subject);
}

static void enter_plica(const Contestant *contestant, const Workload *workload, Entries *entries) {
    (void)contestant;
    subject = subject_compile(workload->program, "main", 0);
    entries->items[entries->count++] = (Entry){"plica_call", call_plica};
}

// ---- C peers: one runtime, under every build of bench/peers ----

static void *load(const char *folder, const char *name, int scope) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, BUILD_FOLDER "/bench/%s/%s.so", folder, name);
    void *library = dlopen(path, RTLD_NOW | scope);
    if (!library)
        errx(EXIT_FAILURE, "%s", dlerror());
    return library;
}

static void *find(void *library, const char *name, const char *suffix) {
    char symbol[ENTRY_NAME_SIZE];
    snprintf(symbol, sizeof symbol, "%s%s", name, suffix);
    void *address = dlsym(library, symbol);
    if (!address)
        errx(EXIT_FAILURE, "%s", dlerror());
    return address;
}

// OpenMP reads its settings as it is loaded.
static int start_runtime(const char *name) {
    setenv("OMP_PROC_BIND", "true", false);
    setenv("OMP_WAIT_POLICY", "active", false);
    int (*count_parts)(void) = find(load("runtimes", name, RTLD_GLOBAL), "part_count", "");
    return count_parts();
}

static void add_method(Entries *entries, const char *build, const Method *method) {
    if (entries->count == MOST_ENTRIES)
        errx(EXIT_FAILURE, "more than %d entries", MOST_ENTRIES);
    Entry *entry = &entries->items[entries->count++];
    snprintf(entry->name, sizeof entry->name, "%s; %s", method->name, build);
    entry->run = method->run;
}

static void enter_peer(const Contestant *contestant, const Workload *workload, Entries *entries) {
    static const char *const builds[] = {PEER_BUILDS NULL};
    bool threaded = start_runtime(contestant->runtime) > 1, by_hand = contestant->role == HAND_TUNED;
    for (const char *const *build = builds; *build; build++)
        for (const Method *method = find(load("builds", *build, RTLD_LOCAL), workload->name, "_methods"); method->run;
             method++)
            if ((method->kind == BY_HAND) == by_hand && (method->kind != THREADED || threaded))
                add_method(entries, *build, method);
}

const Contestant contestants[CONTESTANT_COUNT] = {
    [PLICA] = {"Plica", SUBJECT, enter_plica},
    {"OpenMP", C_PEER, enter_peer, "openmp"},
    {"oneTBB", C_PEER, enter_peer, "tbb"},
    {"serial C", C_PEER, enter_peer, "serial"},
    {"by hand", HAND_TUNED, enter_peer, "openmp"},
    {"NumPy", PYTHON_PEER, NULL, "with_numpy"},
    {"Numba", PYTHON_PEER, NULL, "with_numba"},
    [JAX] = {"JAX", PYTHON_PEER, NULL, "with_jax"},
    {"Halide", PYTHON_PEER, NULL, "with_halide", &workloads[WORKLOAD_heat]},
};
