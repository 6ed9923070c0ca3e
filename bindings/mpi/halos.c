// Brings each rank the rows just before and after its block. Every rank knows all the cuts, so it can tell who wants
// its rows without being asked, however thin the blocks between them are.
#include "bindings/mpi/exchange.h"

#include "lib/base/numbers.h"

// One array's part in an exchange.
typedef struct Edges {
    Link *link;
    int64_t reach;
    bool wraps;
    Line line;
    int64_t row_bytes;
    Place faces; // a copy of the first `reach` rows of the block, and then of the last
    Place halo;
} Edges;

static Line line_of_all(const Link *link, const plica_array *cuts) {
    return (Line){cuts->data, link->ranks, link->rank, 1};
}

static int rank_at(const Edges *e, int place) {
    return e->link->rank + (place - e->line.own) * e->line.rank_step;
}

static void copy_edges(const Edges *e, const plica_array *block) {
    int64_t bytes = smaller(e->reach, block->shape[0]) * e->row_bytes;
    if (!bytes)
        return;
    const char *first = block->data, *end = first + bytes_from(block, 0);
    copy_bytes(e->faces.data, first, bytes);
    copy_bytes(e->faces.data + 2 * e->reach * e->row_bytes - bytes, end - bytes, bytes);
}

// What another rank wants of a block is always at one of its ends.
static void send_rows(const Edges *e, int wanter, int64_t row, int64_t count) {
    int64_t own = row - e->line.cuts[e->line.own];
    int64_t place = own + count <= e->reach ? own : 2 * e->reach - (e->line.cuts[e->line.own + 1] - row);
    link_send(e->link, rank_at(e, wanter), further(e->faces, place * e->row_bytes), count * e->row_bytes);
}

// Does this rank's part in filling half of the halo of `wanter`, from `place` on, with the rows from `first` on.
static void fill_half(const Edges *e, int wanter, int64_t first, int64_t place) {
    const Line *line = &e->line;
    int64_t length = line->cuts[line->places];
    for (int64_t done = 0, count; done < e->reach; done += count) {
        int64_t row = e->wraps ? ((first + done) % length + length) % length : first + done;
        count = 1;
        if (row < 0 || row >= length)
            continue;
        int holder = holder_of(line->cuts, line->places, row);
        count = smaller(e->reach - done, line->cuts[holder + 1] - row);
        if (wanter == line->own)
            link_receive(e->link, rank_at(e, holder), further(e->halo, (place + done) * e->row_bytes),
                         count * e->row_bytes);
        if (holder == line->own)
            send_rows(e, wanter, row, count);
    }
}

static bool is_near(const Edges *e, int other) {
    const Line *line = &e->line;
    int low = other < line->own ? other : line->own, high = other + line->own - low;
    int64_t between = line->cuts[high] - line->cuts[low + 1];
    int64_t around = line->cuts[low] + line->cuts[line->places] - line->cuts[high + 1];
    return between < e->reach || (e->wraps && around < e->reach);
}

static void start_exchange(const Edges *e) {
    const Line *line = &e->line;
    for (int other = 0; other < line->places && line->cuts[line->places] && e->row_bytes; other++)
        if (is_near(e, other)) {
            fill_half(e, other, line->cuts[other] - e->reach, 0);
            fill_half(e, other, line->cuts[other + 1], e->reach);
        }
}

plica_status send_edges(void *state, const plica_array *args, int arg_count, plica_array *results, int result_count) {
    (void)results, (void)result_count;
    Post *post = state;
    int64_t reach = integer_of(&args[0]), bytes = 0, used = 0;
    for (int at = 3; at < arg_count; at += 2)
        bytes += 2 * reach * bytes_from(&args[at], 1);
    Place faces = reserve_parcel(&post->link, &post->outgoing, bytes, false);
    Place halos = reserve_parcel(&post->link, &post->incoming, bytes, false);
    if (post->link.trouble)
        return link_wait(&post->link);
    for (int at = 3; at < arg_count; at += 2) {
        Edges e = {&post->link,
                   reach,
                   truth_of(&args[1]),
                   line_of_all(&post->link, &args[at - 1]),
                   bytes_from(&args[at], 1),
                   further(faces, used),
                   further(halos, used)};
        copy_edges(&e, &args[at]);
        start_exchange(&e);
        used += 2 * reach * bytes_from(&args[at], 1);
    }
    return PLICA_OK;
}

plica_status receive_halos(void *state, const plica_array *args, int arg_count, plica_array *results,
                           int result_count) {
    (void)args, (void)arg_count;
    Post *post = state;
    return unpack(&post->link, link_wait(&post->link), on_host(post->incoming.host.data), results, result_count);
}

plica_status trade_faces(void *state, const plica_array *args, int arg_count, plica_array *results, int result_count) {
    (void)arg_count, (void)result_count;
    Post *post = state;
    Line line = args[2].rank ? line_of_all(&post->link, &args[2]) : line_along(post, (int)integer_of(&args[2]));
    start_exchange(&(Edges){&post->link, integer_of(&args[0]), truth_of(&args[1]), line, bytes_from(&args[3], 1),
                            place_of(&args[3]), place_of(results)});
    return link_wait(&post->link);
}
