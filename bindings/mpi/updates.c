// Sends each of a permute's updates to the rank that holds its row: a counting sort by rank, and then a message for
// each field to each rank that has something coming.
#include "bindings/mpi/exchange.h"

// Each has an entry for each rank.
typedef struct Tallies {
    int64_t *going, *coming, *next;
} Tallies;

typedef struct Updates {
    const int64_t *cuts;
    const bool *keep;
    const plica_array *fields; // of which the first is the row
    int field_count;
    int64_t count;
} Updates;

static Tallies tallies_of(const Post *post) {
    int64_t *all = post->tallies.data;
    return (Tallies){all, all + post->link.ranks, all + 2 * (int64_t)post->link.ranks};
}

static int destination(const Post *post, const Updates *updates, int64_t at) {
    return holder_of(updates->cuts, post->link.ranks, ((const int64_t *)updates->fields->data)[at]);
}

static void count_updates(const Post *post, const Updates *updates) {
    int64_t *going = memset(tallies_of(post).going, 0, sizeof *going * (size_t)post->link.ranks);
    for (int64_t at = 0; at < updates->count; at++)
        if (updates->keep[at])
            going[destination(post, updates, at)]++;
}

// Returns the end of what it wrote.
static char *sort_field(const Post *post, const Updates *updates, const plica_array *field, char *sorted) {
    Tallies tallies = tallies_of(post);
    int64_t size = (int64_t)plica_type_size(field->type), total = 0;
    for (int rank = 0; rank < post->link.ranks; total += tallies.going[rank++])
        tallies.next[rank] = total;
    for (int64_t at = 0; at < updates->count; at++)
        if (updates->keep[at])
            copy_bytes(sorted + tallies.next[destination(post, updates, at)]++ * size,
                       (const char *)field->data + at * size, size);
    return sorted + total * size;
}

static plica_status sort_updates(Post *post, const Updates *updates) {
    int64_t bytes = 0;
    for (int at = 0; at < updates->field_count; at++)
        bytes += bytes_from(&updates->fields[at], 0);
    if (!room_reserve(&post->outgoing, (size_t)bytes) ||
        !room_reserve(&post->tallies, 3 * sizeof(int64_t) * (size_t)post->link.ranks))
        return out_of_room();
    count_updates(post, updates);
    char *sorted = post->outgoing.data;
    for (int at = 0; at < updates->field_count; at++)
        sorted = sort_field(post, updates, &updates->fields[at], sorted);
    return PLICA_OK;
}

plica_status send_updates(void *state, const plica_array *args, int arg_count, plica_array *results, int result_count) {
    (void)result_count;
    Post *post = state;
    Updates updates = {args[0].data, args[1].data, args + 2, arg_count - 2, bytes_from(&args[1], 0)};
    plica_status status = link_agree(&post->link, sort_updates(post, &updates));
    if (status)
        return status;
    Tallies tallies = tallies_of(post);
    MPI_Alltoall(tallies.going, 1, MPI_INT64_T, tallies.coming, 1, MPI_INT64_T, post->link.comm);
    int64_t coming = 0;
    for (int rank = 0; rank < post->link.ranks; rank++)
        coming += tallies.coming[rank];
    *(int64_t *)results->data = coming;
    return PLICA_OK;
}

plica_status receive_updates(void *state, const plica_array *args, int arg_count, plica_array *results,
                             int result_count) {
    (void)args, (void)arg_count;
    Post *post = state;
    Tallies tallies = tallies_of(post);
    const char *sorted = post->outgoing.data;
    for (int at = 0; at < result_count; at++) {
        int64_t size = (int64_t)plica_type_size(results[at].type);
        char *field = results[at].data;
        for (int rank = 0; rank < post->link.ranks; rank++) {
            link_receive(&post->link, rank, field, tallies.coming[rank] * size);
            link_send(&post->link, rank, sorted, tallies.going[rank] * size);
            field += tallies.coming[rank] * size;
            sorted += tallies.going[rank] * size;
        }
    }
    return link_wait(&post->link);
}
