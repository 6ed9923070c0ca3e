// The exchanges that bring the ranks' values together. None takes more than log2(ranks) rounds.
#include "bindings/mpi/exchange.h"

// Values travel as one message, so that a tuple costs no more latency than a number. Returns its size, or -1.
static int64_t pack(Post *post, const plica_array *arrays, int count) {
    int64_t bytes = 0;
    for (int at = 0; at < count; at++)
        bytes += bytes_from(&arrays[at], 0);
    if (!reserve_both(post, bytes))
        return -1;
    char *next = post->outgoing.data;
    for (int at = 0; at < count; next += bytes_from(&arrays[at++], 0))
        copy_bytes(next, arrays[at].data, bytes_from(&arrays[at], 0));
    return bytes;
}

plica_status shift_values(void *state, const plica_array *args, int arg_count, plica_array *results, int result_count) {
    Post *post = state;
    Link *link = &post->link;
    int64_t distance = integer_of(&args[0]), bytes = pack(post, args + 1, arg_count - 1);
    if (bytes < 0)
        return link_agree(link, out_of_room());
    if (distance < link->ranks - link->rank)
        link_send(link, link->rank + (int)distance, post->outgoing.data, bytes);
    if (link->rank >= distance)
        link_receive(link, link->rank - (int)distance, post->incoming.data, bytes);
    else
        memset(post->incoming.data, 0, (size_t)bytes);
    return unpack(link_wait(link), post->incoming, results, result_count);
}

// In each round, those who have the values double in number. With no values, it marks the call as settled.
plica_status broadcast_values(void *state, const plica_array *args, int arg_count, plica_array *results,
                              int result_count) {
    Post *post = state;
    Link *link = &post->link;
    post->is_settled = !arg_count;
    if (post->is_settled)
        return PLICA_OK;
    int64_t from_last = link->ranks - 1 - link->rank, bytes = pack(post, args, arg_count);
    plica_status status = bytes < 0 ? link_agree(link, out_of_room()) : PLICA_OK;
    for (int64_t informed = 1; informed < link->ranks && !status; informed *= 2) {
        if (from_last < informed && informed <= link->rank)
            link_send(link, link->rank - (int)informed, post->outgoing.data, bytes);
        else if (from_last >= informed && from_last < 2 * informed)
            link_receive(link, link->rank + (int)informed, post->outgoing.data, bytes);
        status = link_wait(link);
    }
    return unpack(status, post->outgoing, results, result_count);
}

// ---- Joining ----

// A whole array, of which each rank begins with its own block.
typedef struct Whole {
    char *data;
    int64_t row_bytes;
    const int64_t *cuts; // NULL for a row on each rank
} Whole;

static int64_t offset_of(Whole whole, int rank) {
    return (whole.cuts ? whole.cuts[rank] : rank) * whole.row_bytes;
}

// Sends or receives the blocks of the `count` ranks that end with `last`, counting round the ends.
static void move_blocks(Link *link, Whole whole, int last, int count, int peer, bool sends) {
    int first = last + 1 - count;
    int64_t begin = offset_of(whole, first < 0 ? 0 : first), bytes = offset_of(whole, last + 1) - begin;
    if (sends)
        link_send(link, peer, whole.data + begin, bytes);
    else
        link_receive(link, peer, whole.data + begin, bytes);
    if (first < 0)
        move_blocks(link, whole, link->ranks - 1, -first, peer, sends);
}

// Each rank passes on all that it knows, and so doubles that.
static plica_status complete(Link *link, Whole whole) {
    plica_status status = PLICA_OK;
    for (int known = 1; known < link->ranks && !status; known *= 2) {
        int count = known < link->ranks - known ? known : link->ranks - known;
        int before = (link->rank + link->ranks - known) % link->ranks;
        move_blocks(link, whole, link->rank, count, (link->rank + known) % link->ranks, true);
        move_blocks(link, whole, before, count, before, false);
        status = link_wait(link);
    }
    return status;
}

plica_status join_rows(void *post, const plica_array *args, int arg_count, plica_array *results, int result_count) {
    (void)arg_count, (void)result_count;
    Link *link = &((Post *)post)->link;
    Whole whole = {results->data, bytes_from(results, 1), args[0].data};
    copy_bytes(whole.data + offset_of(whole, link->rank), args[1].data, bytes_from(&args[1], 0));
    return complete(link, whole);
}

plica_status measure_rows(void *post, const plica_array *args, int arg_count, plica_array *results, int result_count) {
    (void)arg_count, (void)result_count;
    Link *link = &((Post *)post)->link;
    int64_t *cuts = results->data;
    cuts[0] = 0;
    cuts[link->rank + 1] = integer_of(args);
    plica_status status = complete(link, (Whole){(char *)(cuts + 1), sizeof *cuts, NULL});
    for (int rank = 0; rank < link->ranks && !status; rank++)
        cuts[rank + 1] += cuts[rank];
    return status;
}
