// What the threads of a sort work with: a pair of buffers each, and a scheduler that may be missing.
#ifndef PLICA_SORT_WORKSPACE_H
#define PLICA_SORT_WORKSPACE_H

#include "lib/base/numbers.h"
#include "runtime/sort/stretch.h"

enum { WORD_COST = 2 }; // roughly the nanoseconds that sorting takes for each word

typedef struct Workspace {
    char *memory; // from the pool; NULL if there was none
    int64_t buffer_bytes;
} Workspace;

static inline Workspace workspace_create(const Sorter *sorter, int threads, int64_t words) {
    enum { STAGGER = 1088 }; // sets the buffers apart within a page, and leaves select() room to overrun
    int64_t bytes = round_up(words * sorter->format.routines->word_size, MEMORY_ALIGNMENT) + STAGGER;
    return (Workspace){pool_allocate(sorter->sorting->pool, 2 * bytes * threads), bytes};
}

static inline Buffers workspace_buffers(Workspace workspace, int worker) {
    char *words = workspace.memory + 2 * workspace.buffer_bytes * worker;
    return (Buffers){words, words + workspace.buffer_bytes, words, words};
}

static inline void run_on_threads(const Sorter *sorter, int threads, const Job *job) {
    if (threads > 1)
        scheduler_run(sorter->sorting->scheduler, job);
    else
        job->work(job->state, 0, 0, job->tiles);
}

#endif
