// The steps of a plica_exchange, in MPI. Each takes a Post as its `user`.
#ifndef PLICA_MPI_EXCHANGE_H
#define PLICA_MPI_EXCHANGE_H

#include "bindings/mpi/link.h"

#include <string.h>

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
    Room outgoing, incoming;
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

plica_callback shift_values, broadcast_values, measure_rows, join_rows;   // collect.c
plica_callback send_edges, receive_halos, trade_faces;                    // halos.c
plica_callback send_updates, receive_updates;                             // updates.c
plica_callback count_runs, trade_runs;                                    // updates.c
plica_callback fetch_box, return_box;                                     // boxes.c
plica_callback forget_ghosts, recall_ghosts, settle_ghosts, count_ghosts; // lists.c
plica_callback fetch_ghosts, return_ghosts;                               // ghosts.c
plica_callback place_block, add_rim;                                      // grid.c

// The bytes of a packed array from `axis` inwards.
static inline int64_t bytes_from(const plica_array *array, int axis) {
    uint64_t bytes = plica_type_size(array->type);
    for (; axis < array->rank; axis++)
        bytes *= (uint64_t)array->shape[axis];
    return (int64_t)bytes;
}

// An empty array may have no address.
static inline void copy_bytes(void *to, const void *from, int64_t bytes) {
    if (bytes)
        memcpy(to, from, (size_t)bytes);
}

// The same for what is often a single number, and then needs no call.
static inline void copy_run(void *to, const void *from, int64_t bytes) {
    if (bytes == sizeof(uint64_t))
        memcpy(to, from, sizeof(uint64_t));
    else if (bytes == sizeof(uint32_t))
        memcpy(to, from, sizeof(uint32_t));
    else
        copy_bytes(to, from, bytes);
}

static inline bool reserve_both(Post *post, int64_t bytes) {
    return room_reserve(&post->outgoing, (size_t)bytes) && room_reserve(&post->incoming, (size_t)bytes);
}

// Unless `status` is an error, fills `arrays` from the room, where they lie end to end. Returns `status`.
static inline plica_status unpack(plica_status status, Room room, const plica_array *arrays, int count) {
    const char *next = room.data;
    for (int at = 0; at < count && !status; next += bytes_from(&arrays[at++], 0))
        copy_bytes(arrays[at].data, next, bytes_from(&arrays[at], 0));
    return status;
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
