// The memory of arrays and scratch: counted against a limit, and kept in a bounded pool so that warm calls reuse it.
#ifndef PLICA_MEMORY_POOL_H
#define PLICA_MEMORY_POOL_H

#include "plica.h"

#include <stddef.h>
#include <stdint.h>

enum { MEMORY_ALIGNMENT = 64 };

typedef struct Pool Pool;

// A `limit` of 0 is the machine's memory. Returns NULL when out of memory.
Pool *pool_create(uint64_t limit);

// A pool of a device's `total` bytes, which `allocator` gives. The host can touch only the first MEMORY_ALIGNMENT bytes
// of a block: the rest are at pool_elements().
Pool *pool_create_remote(uint64_t limit, uint64_t total, plica_host allocator);

// Takes blocks from the host's allocator, if it has one. Only before the first allocation.
void pool_use_host(Pool *pool, plica_host host);

// Blocks that are still out stay valid, and the last one to be freed ends the pool.
void pool_destroy(Pool *pool);

// At least `bytes` bytes, aligned and not cleared; or NULL past the limit or the machine's means. Sets no error
// message. Any thread may call.
void *pool_allocate(Pool *pool, size_t bytes);

// The bytes that `block` really has.
size_t pool_capacity(const void *block);

// Where the bytes after the first MEMORY_ALIGNMENT are, and whether that is on a device.
void *pool_elements(void *block);
bool pool_is_remote(const void *block);

// NULL is ignored. Any thread may call.
void pool_free(void *block);

uint64_t pool_limit(const Pool *pool);

// What was left under the limit when the most was in use, or less.
int64_t pool_headroom(const Pool *pool);

// The bytes kept for reuse, which retention.h bounds. They count against the limit, but are given back before a request
// is refused.
uint64_t pool_cached(const Pool *pool);

// Gives the bytes kept for reuse back to the system. Any thread may call.
void pool_trim(Pool *pool);

#endif
