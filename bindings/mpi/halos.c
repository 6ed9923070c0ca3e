// Brings each rank the rows just before and after its block. Every rank knows all the cuts, so it can tell who wants
// its rows without being asked, however thin the blocks between them are.
#include "bindings/mpi/exchange.h"

#include "lib/base/numbers.h"

// One array's part in an exchange.
typedef struct Edges {
    Link *link;
    int64_t reach;
    bool wraps;
    const int64_t *cuts;
    const plica_array *block;
    int64_t row_bytes;
    char *outgoing; // a copy of the first `reach` rows of the block, and then of the last
    char *halo;
} Edges;

static void copy_edges(const Edges *e) {
    int64_t bytes = smaller(e->reach, e->block->shape[0]) * e->row_bytes;
    if (!bytes)
        return;
    const char *first = e->block->data, *end = first + bytes_from(e->block, 0);
    copy_bytes(e->outgoing, first, bytes);
    copy_bytes(e->outgoing + 2 * e->reach * e->row_bytes - bytes, end - bytes, bytes);
}

// What another rank wants of a block is always at one of its ends.
static void send_rows(const Edges *e, int rank, int64_t row, int64_t count) {
    int64_t own = row - e->cuts[e->link->rank];
    int64_t place = own + count <= e->reach ? own : 2 * e->reach - (e->block->shape[0] - own);
    link_send(e->link, rank, e->outgoing + place * e->row_bytes, count * e->row_bytes);
}

// Does this rank's part in filling half of the halo of `rank`, from `place` on, with the rows from `first` on.
static void fill_half(const Edges *e, int rank, int64_t first, int64_t place) {
    int64_t length = e->cuts[e->link->ranks];
    for (int64_t done = 0, count; done < e->reach; done += count) {
        int64_t row = e->wraps ? ((first + done) % length + length) % length : first + done;
        count = 1;
        if (row < 0 || row >= length)
            continue;
        int holder = holder_of(e->cuts, e->link->ranks, row);
        count = smaller(e->reach - done, e->cuts[holder + 1] - row);
        if (rank == e->link->rank)
            link_receive(e->link, holder, e->halo + (place + done) * e->row_bytes, count * e->row_bytes);
        if (holder == e->link->rank)
            send_rows(e, rank, row, count);
    }
}

static bool is_near(const Edges *e, int rank) {
    int low = rank < e->link->rank ? rank : e->link->rank, high = rank + e->link->rank - low;
    int64_t between = e->cuts[high] - e->cuts[low + 1];
    int64_t around = e->cuts[low] + e->cuts[e->link->ranks] - e->cuts[high + 1];
    return between < e->reach || (e->wraps && around < e->reach);
}

static void start_exchange(const Edges *e) {
    copy_edges(e);
    for (int rank = 0; rank < e->link->ranks && e->cuts[e->link->ranks]; rank++)
        if (is_near(e, rank)) {
            fill_half(e, rank, e->cuts[rank] - e->reach, 0);
            fill_half(e, rank, e->cuts[rank + 1], e->reach);
        }
}

plica_status send_edges(void *state, const plica_array *args, int arg_count, plica_array *results, int result_count) {
    (void)results, (void)result_count;
    Post *post = state;
    int64_t reach = integer_of(&args[0]), bytes = 0, used = 0;
    for (int at = 3; at < arg_count; at += 2)
        bytes += 2 * reach * bytes_from(&args[at], 1);
    if (!reserve_both(post, bytes))
        return link_agree(&post->link, out_of_room());
    for (int at = 3; at < arg_count; at += 2) {
        start_exchange(&(Edges){&post->link, reach, truth_of(&args[1]), args[at - 1].data, &args[at],
                                bytes_from(&args[at], 1), (char *)post->outgoing.data + used,
                                (char *)post->incoming.data + used});
        used += 2 * reach * bytes_from(&args[at], 1);
    }
    return PLICA_OK;
}

plica_status receive_halos(void *state, const plica_array *args, int arg_count, plica_array *results,
                           int result_count) {
    (void)args, (void)arg_count;
    Post *post = state;
    return unpack(link_wait(&post->link), post->incoming, results, result_count);
}
