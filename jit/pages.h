// Pages for machine code. They are cut from slabs, all of whose pages can be read and run, so that the kernel counts a
// slab as one mapping however many objects it holds. A process may have only about 65,000 mappings.
#ifndef PLICA_JIT_PAGES_H
#define PLICA_JIT_PAGES_H

#include <stdbool.h>
#include <stddef.h>

typedef struct Slab Slab;

// For one thread at a time. Zero is none.
typedef struct Slabs {
    Slab *first;
} Slabs;

// The pages of one object. No page is shared, since a page that is being written cannot be run.
typedef struct Pages {
    Slab *slab;
    char *start;
    size_t bytes, used;
} Pages;

// Takes pages that can be written. This and seal_pages() fail when the system refuses, with `errno` set.
bool take_pages(Slabs *slabs, size_t bytes, Pages *pages);

// The next bytes of the pages, or NULL if there are too few.
void *fill_pages(Pages *pages, size_t bytes, size_t alignment);

// Makes what has been filled ready to run, and gives up the other pages.
bool seal_pages(Pages *pages);

void release_pages(Slabs *slabs, const Pages *pages);

#endif
