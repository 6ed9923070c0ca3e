// Sends each of a permute's updates to the rank that holds its row: a counting sort by rank, and then a message for
// each field to each rank that has something coming. The runs of a sort are in that order already.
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

static bool reserve_tallies(Post *post) {
    return room_reserve(&post->tallies, 3 * sizeof(int64_t) * (size_t)post->link.ranks);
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
            copy_run(sorted + tallies.next[destination(post, updates, at)]++ * size,
                     (const char *)field->data + at * size, size);
    return sorted + total * size;
}

static plica_status sort_updates(Post *post, const Updates *updates) {
    int64_t bytes = 0;
    for (int at = 0; at < updates->field_count; at++)
        bytes += bytes_from(&updates->fields[at], 0);
    if (!room_reserve(&post->outgoing.host, (size_t)bytes) || !reserve_tallies(post))
        return out_of_room();
    count_updates(post, updates);
    char *sorted = post->outgoing.host.data;
    for (int at = 0; at < updates->field_count; at++)
        sorted = sort_field(post, updates, &updates->fields[at], sorted);
    return PLICA_OK;
}

// Tells each rank what is going to it, unless any has failed, and gives how much is coming to this one.
static plica_status trade_tallies(Post *post, plica_status own, plica_array *count) {
    plica_status status = link_agree(&post->link, own);
    if (status)
        return status;
    Tallies tallies = tallies_of(post);
    link_trade(&post->link, tallies.going, tallies.coming, 1);
    int64_t coming = 0;
    for (int rank = 0; rank < post->link.ranks; rank++)
        coming += tallies.coming[rank];
    *(int64_t *)count->data = coming;
    return PLICA_OK;
}

// Returns how many bytes of `sorted` it sends.
static int64_t start_trade(Post *post, Place sorted, const plica_array *result) {
    Link *link = &post->link;
    Tallies tallies = tallies_of(post);
    int64_t size = (int64_t)plica_type_size(result->type), sent = 0, received = 0;
    for (int rank = 0; rank < link->ranks; rank++) {
        int64_t going = tallies.going[rank] * size, coming = tallies.coming[rank] * size;
        if (coming && rank == link->rank) {
            copy_between(link, further(place_of(result), received), further(sorted, sent), coming);
        } else {
            link_receive(link, rank, further(place_of(result), received), coming);
            link_send(link, rank, further(sorted, sent), going);
        }
        received += coming;
        sent += going;
    }
    return sent;
}

plica_status send_updates(void *post, const plica_array *args, int arg_count, plica_array *results, int result_count) {
    (void)result_count;
    Updates updates = {args[0].data, args[1].data, args + 2, arg_count - 2, bytes_from(&args[1], 0)};
    return trade_tallies(post, sort_updates(post, &updates), results);
}

plica_status receive_updates(void *state, const plica_array *args, int arg_count, plica_array *results,
                             int result_count) {
    (void)args, (void)arg_count;
    Post *post = state;
    Place sorted = on_host(post->outgoing.host.data);
    for (int at = 0; at < result_count; at++)
        sorted = further(sorted, start_trade(post, sorted, &results[at]));
    return link_wait(&post->link);
}

plica_status count_runs(void *state, const plica_array *args, int arg_count, plica_array *results, int result_count) {
    (void)arg_count, (void)result_count;
    Post *post = state;
    const int64_t *starts = args->data;
    bool has_room = reserve_tallies(post);
    for (int rank = 0; has_room && rank < post->link.ranks; rank++)
        tallies_of(post).going[rank] = starts[rank + 1] - starts[rank];
    return trade_tallies(post, has_room ? PLICA_OK : out_of_room(), results);
}

plica_status trade_runs(void *state, const plica_array *args, int arg_count, plica_array *results, int result_count) {
    (void)result_count;
    Post *post = state;
    for (int at = 0; at < arg_count; at++)
        start_trade(post, place_of(&args[at]), &results[at]);
    return link_wait(&post->link);
}
