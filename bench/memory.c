#include "bench/memory.h"

#include <err.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

// Arrays that all began on a huge page's edge would compete for the same cache sets, so each is staggered.
enum { HUGE_PAGE = 2 << 20, STAGGER = 4096 + 5 * 128, STAGGERS = 16 };

// Lies just before the memory that it describes.
typedef struct Block {
    void *start;
    size_t size;
} Block;

static void *map(size_t bytes, int sharing) {
    void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        err(EXIT_FAILURE, "cannot map %zu bytes", bytes);
    return start;
}

void *memory_allocate(size_t bytes) {
    static size_t count;
    size_t offset = (1 + count++ % STAGGERS) * STAGGER, size = offset + bytes + 2 * HUGE_PAGE;
    char *start = map(size, MAP_PRIVATE);
    madvise(start, size, MADV_HUGEPAGE);
    Block *memory = (Block *)(start + -(uintptr_t)start % HUGE_PAGE + offset);
    memory[-1] = (Block){start, size};
    return memory;
}

void memory_free(void *memory) {
    if (memory) {
        Block block = ((Block *)memory)[-1];
        munmap(block.start, block.size);
    }
}

void *scratch(int slot, size_t bytes) {
    static Block slots[SCRATCH_SLOTS];
    if (slots[slot].size < bytes) {
        memory_free(slots[slot].start);
        slots[slot] = (Block){memory_allocate(bytes), bytes};
    }
    return slots[slot].start;
}

void *memory_share(size_t bytes) {
    return map(bytes, MAP_SHARED);
}
