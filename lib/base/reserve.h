// Memory from the system. Before any of these fails, it gives back all that the library keeps for reuse.
#ifndef PLICA_BASE_RESERVE_H
#define PLICA_BASE_RESERVE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// As calloc(), and as mmap() of private pages that can be read and written. Both return NULL if there is no room.
void *allocate_zeroed(size_t bytes);
void *map_pages(size_t bytes, int flags);

// Whether malloc() could now give this thread that many bytes more, in small pieces. LLVM ends the process when it is
// refused, so it is only entered with such a reserve.
bool has_reserve(int64_t bytes);

// Whether that many addresses are free. This alone gives nothing back.
bool has_addresses(int64_t bytes);

// What `ulimit -v` and `ulimit -d` allow, or INT64_MAX.
int64_t address_limit(void);

// Those who keep memory for reuse, each of which names the function that gives it back.
typedef enum Keeper { KEEPER_POOLS, KEEPER_STACKS, KEEPER_COUNT } Keeper;
void add_keeper(Keeper keeper, void (*give_back)(void));
void give_back_memory(void);

#endif
