// The exchanges that bring the ranks' values together. None takes more than log2(ranks) rounds.
#include "bindings/mpi/exchange.h"

// Values travel as one message, so that a tuple costs no more latency than a number.
typedef struct Message {
    Place place;
    int64_t bytes;
} Message;

static Message pack(Post *post, const plica_array *arrays, int count) {
    int64_t bytes = 0, used = 0;
    bool on_device = false;
    for (int at = 0; at < count; at++) {
        bytes += bytes_from(&arrays[at], 0);
        on_device |= place_of(&arrays[at]).on_device;
    }
    Place place = reserve_parcel(&post->link, &post->outgoing, bytes, on_device);
    for (int at = 0; at < count && place.data; used += bytes_from(&arrays[at++], 0))
        copy_between(&post->link, further(place, used), place_of(&arrays[at]), bytes_from(&arrays[at], 0));
    return (Message){place, bytes};
}

plica_status shift_values(void *state, const plica_array *args, int arg_count, plica_array *results, int result_count) {
    Post *post = state;
    Link *link = &post->link;
    int64_t distance = integer_of(&args[0]);
    Message going = pack(post, args + 1, arg_count - 1);
    if (distance < link->ranks - link->rank)
        link_send(link, link->rank + (int)distance, going.place, going.bytes);
    if (link->rank < distance) {
        for (int at = 0; at < result_count; at++)
            if (results[at].data && !place_of(&results[at]).on_device)
                memset(results[at].data, 0, (size_t)bytes_from(&results[at], 0));
        return link_wait(link);
    }
    Place coming = reserve_parcel(link, &post->incoming, going.bytes, going.place.on_device);
    link_receive(link, link->rank - (int)distance, coming, going.bytes);
    return unpack(link, link_wait(link), coming, results, result_count);
}

// In each round, those who have the values double in number. With no values, it marks the call as settled.
plica_status broadcast_values(void *state, const plica_array *args, int arg_count, plica_array *results,
                              int result_count) {
    Post *post = state;
    Link *link = &post->link;
    post->is_settled = !arg_count;
    if (post->is_settled)
        return PLICA_OK;
    int64_t from_last = link->ranks - 1 - link->rank;
    Message message = pack(post, args, arg_count);
    plica_status status = link_wait(link);
    for (int64_t informed = 1; informed < link->ranks && !status; informed *= 2) {
        if (from_last < informed && informed <= link->rank)
            link_send(link, link->rank - (int)informed, message.place, message.bytes);
        else if (from_last >= informed && from_last < 2 * informed)
            link_receive(link, link->rank + (int)informed, message.place, message.bytes);
        status = link_wait(link);
    }
    return unpack(link, status, message.place, results, result_count);
}

// ---- Joining ----

// A whole array, of which each rank begins with its own block.
typedef struct Whole {
    Place place;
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
        link_send(link, peer, further(whole.place, begin), bytes);
    else
        link_receive(link, peer, further(whole.place, begin), bytes);
    if (first < 0)
        move_blocks(link, whole, link->ranks - 1, -first, peer, sends);
}

// Each rank passes on all that it knows, and so doubles that.
static plica_status complete(Link *link, Whole whole) {
    plica_status status = link_wait(link);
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
    Whole whole = {place_of(results), bytes_from(results, 1), args[0].data};
    copy_between(link, further(whole.place, offset_of(whole, link->rank)), place_of(&args[1]), bytes_from(&args[1], 0));
    return complete(link, whole);
}

plica_status gather_words(void *post, const plica_array *args, int arg_count, plica_array *results, int result_count) {
    (void)result_count;
    Link *link = &((Post *)post)->link;
    int64_t *own = (int64_t *)results->data + (int64_t)link->rank * arg_count;
    for (int at = 0; at < arg_count; at++)
        own[at] = integer_of(&args[at]);
    return complete(link, (Whole){place_of(results), arg_count * (int64_t)sizeof *own, NULL});
}

plica_status measure_rows(void *post, const plica_array *args, int arg_count, plica_array *results, int result_count) {
    (void)arg_count, (void)result_count;
    Link *link = &((Post *)post)->link;
    int64_t *cuts = results->data;
    cuts[0] = 0;
    cuts[link->rank + 1] = integer_of(args);
    plica_status status = complete(link, (Whole){on_host(cuts + 1), sizeof *cuts, NULL});
    for (int rank = 0; rank < link->ranks && !status; rank++)
        cuts[rank + 1] += cuts[rank];
    return status;
}
