#include "jit/pages.h"

#include "lib/base/numbers.h"
#include "lib/base/reserve.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SLAB_PAGES = 256 };

struct Slab {
    Slab *next;
    char *start;
    size_t count, free_count; // of its pages
    bool is_taken[];          // by page
};

static size_t page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

static size_t pages_for(size_t bytes) {
    return (size_t)divide_up((int64_t)bytes, (int64_t)page_size());
}

static void free_slab(Slab *slab) {
    if (slab->start)
        munmap(slab->start, slab->count * page_size());
    free(slab);
}

static Slab *add_slab(Slabs *slabs, size_t count) {
    Slab *slab = allocate_zeroed(sizeof(Slab) + count);
    if (!slab)
        return NULL;
    *slab = (Slab){slabs->first, map_pages(count * page_size(), 0), count, count};
    if (slab->start && mprotect(slab->start, count * page_size(), PROT_READ | PROT_EXEC) == 0)
        return slabs->first = slab;
    free_slab(slab);
    return NULL;
}

// The start of that many free pages in a row, or NULL.
static char *find_run(const Slab *slab, size_t count) {
    for (size_t page = 0, run = 0; page < slab->count && slab->free_count >= count; page++) {
        run = slab->is_taken[page] ? 0 : run + 1;
        if (run == count)
            return slab->start + (page + 1 - count) * page_size();
    }
    return NULL;
}

static void mark_pages(Slab *slab, const char *start, size_t bytes, bool is_taken) {
    size_t count = bytes / page_size();
    memset(slab->is_taken + (size_t)(start - slab->start) / page_size(), is_taken, count);
    slab->free_count = is_taken ? slab->free_count - count : slab->free_count + count;
}

bool take_pages(Slabs *slabs, size_t bytes, Pages *pages) {
    size_t count = pages_for(bytes);
    Slab *slab = slabs->first;
    while (slab && !find_run(slab, count))
        slab = slab->next;
    if (!slab && !(slab = add_slab(slabs, count > SLAB_PAGES ? count : SLAB_PAGES)))
        return false;
    *pages = (Pages){slab, find_run(slab, count), count * page_size()};
    mark_pages(slab, pages->start, pages->bytes, true);
    if (mprotect(pages->start, pages->bytes, PROT_READ | PROT_WRITE) == 0)
        return true;
    release_pages(slabs, pages);
    return false;
}

void *fill_pages(Pages *pages, size_t bytes, size_t alignment) {
    size_t offset = (size_t)round_up((int64_t)pages->used, larger((int64_t)alignment, 1));
    if (offset + bytes > pages->bytes)
        return NULL;
    pages->used = offset + bytes;
    return pages->start + offset;
}

bool seal_pages(Pages *pages) {
    if (mprotect(pages->start, pages->bytes, PROT_READ | PROT_EXEC) != 0)
        return false;
    __builtin___clear_cache(pages->start, pages->start + pages->used);
    size_t kept = pages_for(pages->used + !pages->used) * page_size();
    mark_pages(pages->slab, pages->start + kept, pages->bytes - kept, false);
    pages->bytes = kept;
    return true;
}

void release_pages(Slabs *slabs, const Pages *pages) {
    Slab *slab = pages->slab, **link = &slabs->first;
    mark_pages(slab, pages->start, pages->bytes, false);
    if (slab->free_count < slab->count) {
        madvise(pages->start, pages->bytes, MADV_DONTNEED);
        mprotect(pages->start, pages->bytes, PROT_READ | PROT_EXEC); // for pages that were never sealed
        return;
    }
    while (*link != slab)
        link = &(*link)->next;
    *link = slab->next;
    free_slab(slab);
}
