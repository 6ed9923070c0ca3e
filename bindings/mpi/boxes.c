// Gives each rank a box of a cut array. Every rank knows all the boxes, so it can send its part of each unasked.
#include "bindings/mpi/exchange.h"

#include "lib/base/numbers.h"

// The part of one rank's box that one block has, counted from that block's first row.
typedef struct Part {
    int64_t low[PLICA_MAX_RANK], size[PLICA_MAX_RANK];
    int axes; // from this axis on, it has everything
    int64_t bytes;
} Part;

static Part part_of(const plica_array *args, int arg_count, int holder, int wanter) {
    const int64_t *cuts = args[0].data;
    const plica_array *block = &args[1], *extents = args + 2;
    Part part = {.axes = 1, .bytes = (int64_t)plica_type_size(block->type)};
    for (int axis = 0; axis < block->rank; axis++, extents += 2) {
        bool is_given = extents < args + arg_count;
        int64_t low = is_given ? ((const int64_t *)extents[0].data)[wanter] : 0;
        int64_t high = is_given ? ((const int64_t *)extents[1].data)[wanter] : block->shape[axis];
        if (axis == 0) {
            low = larger(low, cuts[holder]) - cuts[holder];
            high = smaller(high, cuts[holder + 1]) - cuts[holder];
        }
        part.low[axis] = low;
        part.size[axis] = larger(high - low, 0);
        part.axes = axis && part.size[axis] < block->shape[axis] ? axis + 1 : part.axes;
        part.bytes *= part.size[axis];
    }
    return part;
}

// Returns the end of what it wrote.
static char *pack_part(char *to, const char *from, const plica_array *block, const Part *part, int axis) {
    int64_t step = bytes_from(block, axis + 1);
    from += part->low[axis] * step;
    if (axis + 1 == part->axes) {
        copy_run(to, from, part->size[axis] * step);
        return to + part->size[axis] * step;
    }
    for (int64_t at = 0; at < part->size[axis]; at++)
        to = pack_part(to, from + at * step, block, part, axis + 1);
    return to;
}

static int64_t bytes_to_pack(const Link *link, const plica_array *args, int arg_count) {
    int64_t bytes = 0;
    for (int rank = 0; rank < link->ranks; rank++) {
        Part part = part_of(args, arg_count, link->rank, rank);
        bytes += rank != link->rank && part.axes > 1 ? part.bytes : 0;
    }
    return bytes;
}

// Each rank starts with the next, so that they do not all send to the same one at once.
static void send_parts(Post *post, const plica_array *args, int arg_count) {
    Link *link = &post->link;
    const plica_array *block = &args[1];
    char *packed = post->outgoing.data;
    for (int distance = 1; distance < link->ranks; distance++) {
        int rank = (link->rank + distance) % link->ranks;
        Part part = part_of(args, arg_count, link->rank, rank);
        if (!part.bytes)
            continue;
        const char *data = part.axes > 1 ? packed : (const char *)block->data + part.low[0] * bytes_from(block, 1);
        if (part.axes > 1)
            packed = pack_part(packed, block->data, block, &part, 0);
        link_send(link, rank, data, part.bytes);
    }
}

plica_status fetch_box(void *state, const plica_array *args, int arg_count, plica_array *results, int result_count) {
    (void)result_count;
    Post *post = state;
    Link *link = &post->link;
    if (!room_reserve(&post->outgoing, (size_t)bytes_to_pack(link, args, arg_count)))
        return link_agree(link, out_of_room());
    int64_t filled = 0, own_place = 0;
    for (int rank = 0; rank < link->ranks; rank++) {
        int64_t bytes = part_of(args, arg_count, rank, link->rank).bytes;
        if (rank == link->rank)
            own_place = filled;
        else if (bytes)
            link_receive(link, rank, (char *)results->data + filled, bytes);
        filled += bytes;
    }
    send_parts(post, args, arg_count);
    Part own = part_of(args, arg_count, link->rank, link->rank);
    if (own.bytes)
        pack_part((char *)results->data + own_place, args[1].data, &args[1], &own, 0);
    return link_wait(link);
}
