// Who runs a workload. A contestant offers one or more entries, and is given the time of its fastest.
//
// To add one that C can call, write an `enter` function and add a row to the table. One in Python needs a module in
// bench/python and a row.
#ifndef PLICA_BENCH_CONTESTANTS_H
#define PLICA_BENCH_CONTESTANTS_H

#include "bench/workloads/workloads.h"

enum { MOST_ENTRIES = 40, ENTRY_NAME_SIZE = 64 };

typedef struct Entry {
    char name[ENTRY_NAME_SIZE];
    void (*run)(Problem *problem); // fills the results in
} Entry;

typedef struct Entries {
    Entry items[MOST_ENTRIES];
    int count;
} Entries;

typedef enum Role {
    SUBJECT,     // Plica
    C_PEER,      // what Plica is compared with
    PYTHON_PEER, // the same, timed by bench/python.h
    HAND_TUNED,  // a stricter comparison, reported apart
} Role;

typedef struct Contestant Contestant;
struct Contestant {
    const char *name;
    Role role;
    // Called in a process of the contestant's own, which it ends on any error. It may add no entries.
    void (*enter)(const Contestant *contestant, const Workload *workload, Entries *entries);
    const char *runtime;  // for C peers, a library in bench/runtimes; for the others, a module in bench/python
    const Workload *only; // if it takes part in just one
};

enum { PLICA, C_CONTESTANT_COUNT = 5, JAX = 7, CONTESTANT_COUNT = 9 };
extern const Contestant contestants[CONTESTANT_COUNT];

#endif
