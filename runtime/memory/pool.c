// Freed blocks wait on a shelf per size class, a row of pointers that are swapped in and out. That takes no lock,
// so nothing can be left locked by a thread that has lost its core. retention.h says how much is kept.
#include "runtime/memory/pool.h"

#include "lib/base/forks.h"
#include "lib/base/numbers.h"
#include "lib/base/reserve.h"
#include "runtime/cgroup.h"
#include "runtime/memory/retention.h"
#include "runtime/sched/thread.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes) ((void)0)
#endif

#define LARGEST_BLOCK (INT64_C(1) << 48)

enum {
    STEP_BITS = 3, // eight classes per doubling, so rounding up wastes at most an eighth
    CLASSES = 48 << STEP_BITS,
    SHELF_SLOTS = 16,
    SMALLEST_MAPPING = 128 << 10,
    HUGE_PAGE = 2 << 20,
    // Arrays that start at the same place in a page fight over cache sets, and their loads wait on each other's
    // stores. Successive mappings therefore start this much further in.
    STAGGER = 4096 + 1280,
    STAGGER_STEPS = 16,
};

// Stands just before the bytes that the user sees. Written once, by the thread that makes it.
typedef struct Block {
    alignas(MEMORY_ALIGNMENT) Pool *pool;
    int64_t capacity;
    void *mapping; // NULL if it came from the heap or the host
    size_t mapping_bytes;
    void *remote;            // its memory on a device, or NULL
    struct Block *next_left; // in left_by_workers
} Block;

typedef _Atomic(Block *) Slot;

// The counters are written by any thread. They guard no data, so all but `references` are relaxed.
struct Pool {
    uint64_t limit;
    int64_t ceiling;      // on what is kept
    Retention *retention; // the process's, or with an allocator from the host or a device, the next
    Retention own_retention;
    Pool *next; // among the process's
    plica_host host;
    bool is_remote;             // `host` allocates on a device
    _Atomic int64_t held;       // the capacity of all blocks, in use or cached
    _Atomic int64_t cached;     // the capacity of the blocks that are on a shelf or on their way to one
    _Atomic int64_t references; // one per block, and the owner's
    atomic_uint mappings;       // how many were ever made, for staggering
    Slot shelves[CLASSES][SHELF_SLOTS];
};

// Fills the slots of a destroyed pool, so that a block freed later finds no room.
static Block closed;

// The pools that take the system's memory share one bound, since the host has to live with all of them.
static Retention process_retention;
static Pool *process_pools; // guarded by lock_process()

// The few small blocks that fit on the shelves matter only on a device.
static bool is_counted(const Pool *pool, int64_t capacity) {
    return capacity >= SMALLEST_MAPPING || pool->is_remote;
}

static int64_t add(_Atomic int64_t *counter, int64_t change) {
    return atomic_fetch_add_explicit(counter, change, memory_order_relaxed) + change;
}

// Adds `bytes` unless that would pass `bound`.
static bool add_within(_Atomic int64_t *counter, int64_t bytes, uint64_t bound) {
    int64_t old = atomic_load_explicit(counter, memory_order_relaxed);
    while ((uint64_t)(old + bytes) <= bound)
        if (atomic_compare_exchange_weak_explicit(counter, &old, old + bytes, memory_order_relaxed,
                                                  memory_order_relaxed))
            return true;
    return false;
}

// Size classes

// The classes around `bytes` lie 2 to this power apart.
static int step_exponent(int64_t bytes) {
    return 63 - __builtin_clzll(larger(bytes - 1, MEMORY_ALIGNMENT << STEP_BITS)) - STEP_BITS;
}

static int64_t class_capacity(int64_t bytes) {
    return ((bytes - 1) | ((INT64_C(1) << step_exponent(bytes)) - 1)) + 1;
}

static Slot *shelf_for(Pool *pool, int64_t bytes) {
    int exponent = step_exponent(bytes);
    return pool->shelves[(exponent << STEP_BITS) + ((bytes - 1) >> exponent)];
}

// The system's memory

static size_t heap_bytes(int64_t capacity) {
    return sizeof(Block) + round_up(capacity, MEMORY_ALIGNMENT);
}

// Workers keep away from free() as they do from malloc(), and leave their blocks of the heap in this list.
static _Atomic(Block *) left_by_workers;

static void free_left_blocks(void) {
    if (!atomic_load(&left_by_workers) || is_worker())
        return;
    for (Block *block = atomic_exchange(&left_by_workers, NULL), *next; block; block = next) {
        next = block->next_left;
        free(block);
    }
}

static void free_heap_block(Block *block) {
    if (!is_worker()) {
        free(block);
        return;
    }
    block->next_left = atomic_load(&left_by_workers);
    while (!atomic_compare_exchange_weak(&left_by_workers, &block->next_left, block))
        continue;
}

static Block *heap_block(const plica_host *host, int64_t capacity) {
    free_left_blocks();
    Block *block = host->allocate ? host->allocate(host->user, heap_bytes(capacity), MEMORY_ALIGNMENT)
                                  : aligned_alloc(MEMORY_ALIGNMENT, heap_bytes(capacity));
    if (block)
        *block = (Block){.capacity = capacity};
    return block;
}

// The slack that aligns a large block to a huge page is never touched, so it costs only addresses.
static Block *mapped_block(int64_t capacity, int64_t stagger) {
    int64_t alignment = capacity >= HUGE_PAGE ? HUGE_PAGE : 1, used = stagger + (int64_t)sizeof(Block) + capacity;
    char *mapping = mmap(NULL, used + alignment, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    char *start = mapping + (-(uintptr_t)mapping & (alignment - 1));
    if (alignment == HUGE_PAGE)
        madvise(start, used, MADV_HUGEPAGE);
    Block *block = (Block *)(start + stagger);
    *block = (Block){.capacity = capacity, .mapping = mapping, .mapping_bytes = used + alignment};
    return block;
}

static Block *remote_block(const plica_host *device, int64_t capacity) {
    Block *block = heap_block(&(plica_host){0}, MEMORY_ALIGNMENT);
    void *remote = block ? device->allocate(device->user, (size_t)capacity, MEMORY_ALIGNMENT) : NULL;
    if (remote)
        *block = (Block){.capacity = capacity, .remote = remote};
    else
        free(block);
    return remote ? block : NULL;
}

static int64_t next_stagger(Pool *pool) {
    return (int64_t)(atomic_fetch_add_explicit(&pool->mappings, 1, memory_order_relaxed) % STAGGER_STEPS) * STAGGER;
}

static Block *make_block(Pool *pool, int64_t capacity) {
    if (!add_within(&pool->held, capacity, pool->limit))
        return NULL;
    bool maps = (capacity >= SMALLEST_MAPPING || is_worker()) && !pool->host.allocate;
    Block *block = pool->is_remote ? remote_block(&pool->host, capacity)
                   : maps          ? mapped_block(capacity, capacity >= SMALLEST_MAPPING ? next_stagger(pool) : 0)
                                   : heap_block(&pool->host, capacity);
    if (!block) {
        add(&pool->held, -capacity);
        return NULL;
    }
    block->pool = pool;
    add(&pool->references, 1);
    if (capacity >= SMALLEST_MAPPING && !pool->is_remote)
        retention_note_made(pool->retention, capacity, pool->ceiling);
    return block;
}

static void drop_reference(Pool *pool) {
    // Acquire and release, with itself: every other thread's use of the pool comes before the free().
    if (atomic_fetch_sub_explicit(&pool->references, 1, memory_order_acq_rel) == 1)
        free(pool);
}

static void release_block(Block *block) {
    Block header = *block;
    if (header.remote)
        header.pool->host.release(header.pool->host.user, header.remote, (size_t)header.capacity);
    if (header.mapping)
        munmap(header.mapping, header.mapping_bytes);
    else if (header.pool->host.release && !header.remote)
        header.pool->host.release(header.pool->host.user, block, heap_bytes(header.capacity));
    else
        free_heap_block(block);
    add(&header.pool->held, -header.capacity);
    if (header.capacity >= SMALLEST_MAPPING && !header.remote)
        retention_note_released(header.pool->retention, header.capacity);
    drop_reference(header.pool);
}

// The cache

static void uncount_cached(const Block *block) {
    add(&block->pool->cached, -block->capacity);
    if (is_counted(block->pool, block->capacity))
        retention_take(block->pool->retention, block->capacity);
}

// Takes what `slot` holds, if anything, and leaves `filler`. A closed slot stays closed.
static Block *take_slot(Slot *slot, Block *filler) {
    Block *block = atomic_load_explicit(slot, memory_order_relaxed);
    // Acquire: pairs with shelve(), so the last user's writes come before the next one's.
    while (block != filler && block != &closed)
        if (atomic_compare_exchange_weak_explicit(slot, &block, filler, memory_order_acquire, memory_order_relaxed))
            break;
    if (!block || block == &closed)
        return NULL;
    uncount_cached(block);
    ASAN_UNPOISON_MEMORY_REGION(block + 1, block->remote ? 0 : block->capacity);
    return block;
}

static Block *unshelve(Slot *shelf) {
    Block *block = NULL;
    for (int i = 0; i < SHELF_SLOTS && !block; i++)
        block = take_slot(&shelf[i], NULL);
    return block;
}

// After success the block, and with it the pool, may be gone at any moment.
static bool shelve(Slot *shelf, Block *block) {
    ASAN_POISON_MEMORY_REGION(block + 1, block->remote ? 0 : block->capacity);
    for (int i = 0; i < SHELF_SLOTS; i++) {
        Block *empty = NULL;
        // Release: pairs with take_slot().
        if (!atomic_load_explicit(&shelf[i], memory_order_relaxed) &&
            atomic_compare_exchange_strong_explicit(&shelf[i], &empty, block, memory_order_release,
                                                    memory_order_relaxed))
            return true;
    }
    ASAN_UNPOISON_MEMORY_REGION(block + 1, block->remote ? 0 : block->capacity);
    return false;
}

static void clear_shelves(Pool *pool, Block *filler) {
    free_left_blocks();
    for (int size_class = 0; size_class < CLASSES; size_class++)
        for (int i = 0; i < SHELF_SLOTS; i++) {
            Block *block = take_slot(&pool->shelves[size_class][i], filler);
            if (block)
                release_block(block);
        }
}

static void trim_process_pools(void) {
    lock_process();
    for (Pool *pool = process_pools; pool; pool = pool->next)
        pool_trim(pool);
    unlock_process();
}

static bool make_room_in_cache(Pool *pool, int64_t bytes) {
    if (retention_keep(pool->retention, bytes))
        return true;
    if (!retention_starts_afresh(pool->retention, bytes))
        return false;
    if (pool->retention == &process_retention)
        trim_process_pools();
    else
        pool_trim(pool);
    return retention_keep(pool->retention, bytes);
}

static bool cache_block(Pool *pool, Block *block) {
    if (block->capacity != class_capacity(block->capacity))
        return false;
    if (is_counted(pool, block->capacity) && !make_room_in_cache(pool, block->capacity))
        return false;
    add(&pool->cached, block->capacity);
    if (shelve(shelf_for(pool, block->capacity), block))
        return true;
    uncount_cached(block);
    return false;
}

// A kept block of under twice the size spares the page faults of a new one, so calls of changing sizes stay quick with
// few blocks. Near the limit there is no room for that waste.
static Block *roomier_block(Pool *pool, int64_t bytes) {
    uint64_t held = (uint64_t)atomic_load_explicit(&pool->held, memory_order_relaxed);
    if (bytes < SMALLEST_MAPPING || pool->is_remote || held > pool->limit / 4 || bytes > pool->ceiling)
        return NULL;
    Block *block = NULL;
    for (int64_t capacity = class_capacity(bytes); capacity < 2 * bytes && !block;
         capacity = class_capacity(capacity + 1))
        block = unshelve(shelf_for(pool, capacity));
    return block;
}

// When memory is short, neither a cache nor the rounding up to a class may be the reason for a refusal.
static Block *fresh_block(Pool *pool, int64_t bytes) {
    Block *block = make_block(pool, class_capacity(bytes));
    if (block)
        return block;
    pool_trim(pool);
    block = make_block(pool, class_capacity(bytes));
    if (block)
        return block;
    give_back_memory();
    return make_block(pool, bytes);
}

// The process's pools

static void join_process(Pool *pool) {
    add_keeper(KEEPER_POOLS, trim_process_pools);
    pool->retention = &process_retention;
    lock_process();
    pool->next = process_pools;
    process_pools = pool;
    unlock_process();
}

static void leave_process(const Pool *pool) {
    lock_process();
    for (Pool **link = &process_pools; *link; link = &(*link)->next)
        if (*link == pool) {
            *link = pool->next;
            break;
        }
    unlock_process();
}

// Another context must not call this one's allocator, least of all under a lock.
static void use_allocator(Pool *pool, plica_host allocator) {
    leave_process(pool);
    pool->retention = &pool->own_retention;
    pool->host = allocator;
}

// The interface

Pool *pool_create(uint64_t limit) {
    Pool *pool = allocate_zeroed(sizeof *pool);
    if (!pool)
        return NULL;
    int64_t machine = smaller(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), cgroup_memory());
    pool->limit = limit ? limit : (uint64_t)machine;
    pool->ceiling = retention_ceiling(machine);
    atomic_init(&pool->references, 1);
    join_process(pool);
    return pool;
}

Pool *pool_create_remote(uint64_t limit, uint64_t total, plica_host allocator) {
    Pool *pool = pool_create(limit ? limit : total);
    if (pool) {
        use_allocator(pool, allocator);
        pool->retention->bound = (int64_t)total / 4;
        pool->is_remote = true;
    }
    return pool;
}

void pool_use_host(Pool *pool, plica_host host) {
    if (host.allocate)
        use_allocator(pool, host);
}

void pool_destroy(Pool *pool) {
    if (!pool)
        return;
    leave_process(pool);
    clear_shelves(pool, &closed);
    drop_reference(pool);
}

void *pool_allocate(Pool *pool, size_t bytes) {
    if (bytes > LARGEST_BLOCK || bytes > pool->limit)
        return NULL;
    int64_t wanted = larger((int64_t)bytes, 1);
    Block *block = unshelve(shelf_for(pool, wanted));
    block = block ? block : roomier_block(pool, wanted);
    block = block ? block : fresh_block(pool, wanted);
    return block ? block + 1 : NULL;
}

size_t pool_capacity(const void *block) {
    return ((const Block *)block - 1)->capacity;
}

bool pool_is_remote(const void *block) {
    return ((const Block *)block - 1)->remote;
}

void *pool_elements(void *block) {
    return pool_is_remote(block) ? ((Block *)block - 1)->remote : (char *)block + MEMORY_ALIGNMENT;
}

void pool_free(void *block) {
    if (!block)
        return;
    Block *header = (Block *)block - 1;
    if (!cache_block(header->pool, header))
        release_block(header);
}

uint64_t pool_limit(const Pool *pool) {
    return pool->limit;
}

int64_t pool_headroom(const Pool *pool) {
    int64_t held = atomic_load_explicit(&pool->held, memory_order_relaxed);
    int64_t peak = atomic_load_explicit(&pool->retention->peak, memory_order_relaxed);
    return (pool->limit < INT64_MAX ? (int64_t)pool->limit : INT64_MAX) - (held > peak ? held : peak);
}

uint64_t pool_cached(const Pool *pool) {
    return atomic_load_explicit(&pool->cached, memory_order_relaxed);
}

void pool_trim(Pool *pool) {
    clear_shelves(pool, NULL);
}
