// The one kind of memory that every contestant's arrays live in. The process ends if there is none left.
#ifndef PLICA_BENCH_MEMORY_H
#define PLICA_BENCH_MEMORY_H

#include <stddef.h>

// Zeroed, aligned to a pair of cache lines, and on huge pages where the system gives them.
void *memory_allocate(size_t bytes);
void memory_free(void *memory);

// A peer's working space. Each slot keeps its memory between calls, so no timed call allocates.
enum { SCRATCH_SLOTS = 8 };
void *scratch(int slot, size_t bytes);

// Zeroed memory that forked processes write for their parent to read.
void *memory_share(size_t bytes);

#endif
