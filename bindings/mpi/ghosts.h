// What the ranks keep for a kernel that comes to other ranks' rows by way of its data.
#ifndef PLICA_MPI_GHOSTS_H
#define PLICA_MPI_GHOSTS_H

#include "bindings/mpi/exchange.h"
#include "bindings/mpi/row_set.h"

// Consecutive rows of one block.
typedef struct Run {
    int64_t first, count;
} Run;

// What one rank lists of another's rows. `news` is the same for all the others.
typedef struct Dealings {
    int64_t runs, rows, news;
} Dealings;

// Runs in the order of the other ranks, and how many concern each.
typedef struct Ledger {
    Room runs;
    Dealings *by_rank;
    int64_t run_count, rows;
} Ledger;

typedef struct List {
    RowSet set; // first, so that one address serves for both
    struct Site *site;
    int64_t *cuts;
    Ledger wanted, served; // this rank's ghosts, and its rows that are others' ghosts
    int64_t pages;         // that the ghosts would touch in a window on 8-byte rows
    uint64_t hash;         // of the ghosts

    Parcel tables;      // what lend_list() gives
    bool is_lent;       // since the list last changed
    Place notes;        // among those, if the kernels have any
    int64_t notes_size; // which only grows
} List;

// The memory that a kernel is lent for one array.
typedef struct Loan {
    Room ghosts;
    char *window;
    size_t window_bytes;
} Loan;

typedef struct Site {
    List *lists;
    int list_count;
    int64_t *cuts;     // the kernel's, and then those of each list
    int64_t listed_in; // the call that completed the lists, or 0
    int64_t drift;     // pages of changed lists since the windows were new, which may since have gone out of use
    bool may_have_windows;
    Room loans;
    int loan_count;
} Site;

static inline List *list_of(const plica_array *handle) {
    return (List *)(intptr_t)integer_of(handle);
}

// Wants each row that a GPU's kernel has noted. Returns whether it may have found no room for some.
bool read_notes(Link *link, List *list);

void close_windows(Site *site);
void free_sites(Post *post);

#endif
