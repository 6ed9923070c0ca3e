#include "lib/base/reserve.h"

#include "lib/base/numbers.h"
#include "lib/base/thread_id.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

// Off the main thread, glibc's malloc() grows by heaps of 64 MiB, and maps twice that to align one. When it cannot, it
// spends a page on each request.
enum { THREAD_HEAP_ADDRESSES = 128 << 20 };

static void (*_Atomic keepers[KEEPER_COUNT])(void); // any thread may set one, always to the same function

void add_keeper(Keeper keeper, void (*give_back)(void)) {
    atomic_store(&keepers[keeper], give_back);
}

void give_back_memory(void) {
    for (Keeper keeper = 0; keeper < KEEPER_COUNT; keeper++) {
        void (*give_back)(void) = atomic_load(&keepers[keeper]);
        if (give_back)
            give_back();
    }
}

void *allocate_zeroed(size_t bytes) {
    void *memory = calloc(1, bytes);
    if (memory)
        return memory;
    give_back_memory();
    return calloc(1, bytes);
}

static void *try_mapping(size_t bytes, int flags) {
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

void *map_pages(size_t bytes, int flags) {
    void *pages = try_mapping(bytes, flags);
    if (pages)
        return pages;
    give_back_memory();
    return try_mapping(bytes, flags);
}

// The pages are never touched. Even so, they count against the process's limits and against strict overcommit.
bool has_addresses(int64_t bytes) {
    void *pages = try_mapping((size_t)bytes, MAP_NORESERVE);
    if (pages)
        munmap(pages, (size_t)bytes);
    return pages;
}

// A thread's heap is mapped without access, so it counts only against the limit on addresses.
static bool has_room_to_grow(int64_t bytes) {
    size_t heap = thread_id() == getpid() ? 0 : THREAD_HEAP_ADDRESSES;
    void *pages = heap ? mmap(NULL, heap, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) : NULL;
    if (pages == MAP_FAILED)
        return false;
    bool has_room = has_addresses(bytes);
    if (heap)
        munmap(pages, heap);
    return has_room;
}

bool has_reserve(int64_t bytes) {
    if (has_room_to_grow(bytes))
        return true;
    give_back_memory();
    return has_room_to_grow(bytes);
}

static int64_t limit_of(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur < INT64_MAX ? (int64_t)limit.rlim_cur : INT64_MAX;
}

int64_t address_limit(void) {
    return smaller(limit_of(RLIMIT_AS), limit_of(RLIMIT_DATA));
}
