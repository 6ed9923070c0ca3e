#include "runtime/sched/cores.h"

#include "lib/base/numbers.h"
#include "runtime/cgroup.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

Cores process_cores(void) {
    Cores cores = {0};
    sched_getaffinity(getpid(), sizeof cores.mask, cores.mask);
    return cores;
}

bool same_cores(const Cores *a, const Cores *b) {
    return CPU_EQUAL_S(sizeof a->mask, a->mask, b->mask);
}

// OpenMP binds the main thread to its first place, or under KMP_AFFINITY to any. Together they are the mask that the
// process was given, so asking for them, unlike taking every core, keeps to the binding of an MPI rank or a batch job.
// Any other mask is the host's own choice, and stands.
static void add_places(Cores *cores, void *library) {
    int (*place_count)(void) = (int (*)(void))dlsym(library, "omp_get_num_places");
    int (*place_size)(int) = (int (*)(int))dlsym(library, "omp_get_place_num_procs");
    void (*list_place)(int, int *) = (void (*)(int, int *))dlsym(library, "omp_get_place_proc_ids");
    Cores places = {0};
    for (int place = 0; place_count && place_size && list_place && place < place_count(); place++) {
        int count = place_size(place), members[larger(count, 1)];
        list_place(place, members);
        for (int i = 0; i < count; i++)
            CPU_SET_S(members[i], sizeof places.mask, places.mask);
        if (place == 0 && !same_cores(&places, cores) && !getenv("KMP_AFFINITY"))
            return;
    }
    CPU_OR_S(sizeof cores->mask, cores->mask, cores->mask, places.mask);
}

// NULL names the program and its libraries; the rest are for a runtime that a plug-in has loaded privately.
static void add_openmp_places(Cores *cores) {
    static const char *const names[] = {NULL, "libgomp.so.1", "libomp.so", "libomp.so.5", "libiomp5.so"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        void *library = dlopen(names[i], RTLD_LAZY | RTLD_NOLOAD);
        if (library) {
            add_places(cores, library);
            dlclose(library);
        }
    }
}

static bool openmp_may_bind(void) {
    return getenv("OMP_PROC_BIND") || getenv("OMP_PLACES") || getenv("GOMP_CPU_AFFINITY") || getenv("KMP_AFFINITY");
}

Cores usable_cores(void) {
    Cores cores = process_cores();
    if (openmp_may_bind())
        add_openmp_places(&cores);
    return cores;
}

int core_count(const Cores *cores) {
    return (int)larger(CPU_COUNT_S(sizeof cores->mask, cores->mask), 1);
}

// The count that stands in `text` up to its end or `separator`, or 0.
static int parse_count(const char *text, char separator) {
    char *end;
    long count = strtol(text, &end, 10);
    return (!*end || *end == separator) && count >= 1 && count <= MAX_THREADS ? (int)count : 0;
}

int default_thread_count(void) {
    const char *own = getenv("PLICA_THREADS"), *openmp = getenv("OMP_NUM_THREADS");
    if (own && *own)
        return parse_count(own, '\0');
    int outermost = openmp ? parse_count(openmp, ',') : 0; // OpenMP lists a count per level of nesting
    if (outermost)
        return outermost;
    Cores cores = usable_cores();
    return (int)smaller(smaller(core_count(&cores), cgroup_cores()), MAX_THREADS);
}
