// The steps of a plica_exchange, in MPI. Each takes a Post as its `user`.
#ifndef PLICA_MPI_EXCHANGE_H
#define PLICA_MPI_EXCHANGE_H

#include "bindings/mpi/copies.h"

// The Cartesian topology of a communicator, if it has one, and where the current call's blocks are cut.
typedef struct Grid {
    int axes, sizes[PLICA_MAX_RANK];
    int64_t *cuts[PLICA_MAX_RANK];
} Grid;

plica_status find_grid(Grid *grid, MPI_Comm comm);
void free_grid(Grid *grid);

typedef struct Post {
    Link link;
    Grid grid;
    // What is under way from one step to the next. The arrays of a call would not do: they end when it fails.
    Parcel outgoing, incoming;
    Room tallies;
    bool is_settled; // every rank has come to where it can no longer fail

    Room sites; // a pointer to each Site, or NULL
    int site_count;

    // Calls are numbered from 1. These are the current one, the latest before which any list of ghosts may be out of
    // date, and by argument the latest that may have had new elements.
    int64_t call, upheaval, *changes;
} Post;

// The ranks whose blocks follow one another along an axis, at places that are numbered from 0.
typedef struct Line {
    const int64_t *cuts;
    int places, own;
    int rank_step; // from one place to the next
} Line;

// This rank's, on the grid.
Line line_along(const Post *post, int axis);

plica_callback shift_values, broadcast_values, gather_words, measure_rows, join_rows; // collect.c
plica_callback send_edges, receive_halos, trade_faces;                                // halos.c
plica_callback send_updates, receive_updates;                                         // updates.c
plica_callback count_runs, trade_runs;                                                // updates.c
plica_callback fetch_box, return_box;                                                 // boxes.c
plica_callback forget_ghosts, recall_ghosts, settle_ghosts, count_ghosts;             // lists.c
plica_callback fetch_ghosts, trade_ghosts;                                            // ghosts.c
plica_callback lend_list;                                                             // tables.c
plica_callback place_block, add_rim;                                                  // grid.c

// Unless `status` is an error, fills `arrays` from where they lie end to end. Gives the status of the step.
static inline plica_status unpack(Link *link, plica_status status, Place next, const plica_array *arrays, int count) {
    for (int at = 0; at < count && !status; next = further(next, bytes_from(&arrays[at++], 0)))
        copy_between(link, place_of(&arrays[at]), next, bytes_from(&arrays[at], 0));
    return status ? status : link_wait(link);
}

static inline int64_t integer_of(const plica_array *scalar) {
    return *(const int64_t *)scalar->data;
}

static inline bool truth_of(const plica_array *scalar) {
    return *(const bool *)scalar->data;
}

// The rank that holds `row`, which is in range.
static inline int holder_of(const int64_t *cuts, int ranks, int64_t row) {
    int low = 0;
    for (int width = ranks; width > 1; width -= width / 2)
        low += cuts[low + width / 2] <= row ? width / 2 : 0;
    return low;
}

#endif
