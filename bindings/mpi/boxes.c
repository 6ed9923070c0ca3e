// Gives each rank a box of a cut array, or takes the boxes back. Every rank knows them all, so none need ask.
#include "bindings/mpi/exchange.h"

#include "lib/base/numbers.h"

typedef struct Boxing {
    Post *post;
    const int64_t *cuts;
    const plica_array *block, *box, *extents;
    int extent_count;
    bool returns; // the elements go from the boxes to the blocks
} Boxing;

// The part of one rank's box that one block has, counted from that block's first row.
typedef struct Part {
    int64_t low[PLICA_MAX_RANK], size[PLICA_MAX_RANK];
    int axes; // from this axis on, it has everything
    int64_t bytes;
} Part;

static Part part_of(const Boxing *x, int holder, int wanter) {
    const plica_array *block = x->block, *extents = x->extents;
    Part part = {.axes = 1, .bytes = (int64_t)plica_type_size(block->type)};
    for (int axis = 0; axis < block->rank; axis++, extents += 2) {
        bool is_given = 2 * axis < x->extent_count;
        int64_t low = is_given ? ((const int64_t *)extents[0].data)[wanter] : 0;
        int64_t high = is_given ? ((const int64_t *)extents[1].data)[wanter] : block->shape[axis];
        if (axis == 0) {
            low = larger(low, x->cuts[holder]) - x->cuts[holder];
            high = smaller(high, x->cuts[holder + 1]) - x->cuts[holder];
        }
        part.low[axis] = low;
        part.size[axis] = larger(high - low, 0);
        part.axes = axis && part.size[axis] < block->shape[axis] ? axis + 1 : part.axes;
        part.bytes *= part.size[axis];
    }
    return part;
}

// Copies between a part in the block and its packed form.
static void copy_part(const Boxing *x, Place packed, const Part *part) {
    End ends[] = {{packed}, {place_of(x->block), x->block, part->low}};
    copy_box(&x->post->link, ends[x->returns], ends[!x->returns], part->axes, part->size);
}

static void start_transfer(const Boxing *x, bool sends, int rank, Place place, int64_t bytes) {
    (sends ? link_send : link_receive)(&x->post->link, rank, place, bytes);
}

// Starts the transfers of this rank's box, which has each holder's part in turn. Returns where its own part is.
static int64_t start_box(const Boxing *x) {
    const Link *link = &x->post->link;
    int64_t filled = 0, own_place = 0;
    for (int rank = 0; rank < link->ranks; rank++) {
        int64_t bytes = part_of(x, rank, link->rank).bytes;
        if (rank == link->rank)
            own_place = filled;
        else if (bytes)
            start_transfer(x, x->returns, rank, further(place_of(x->box), filled), bytes);
        filled += bytes;
    }
    return own_place;
}

typedef enum Errand { MEASURE_PARTS, START_PARTS, UNPACK_PARTS } Errand;

// Goes through the other ranks' parts of this block, and returns the bytes of those that must be packed. Each rank
// begins with the next, so that they do not all send to the same one at once.
static int64_t visit_parts(const Boxing *x, Errand errand, Place packed) {
    const Link *link = &x->post->link;
    int64_t used = 0;
    for (int distance = 1; distance < link->ranks; distance++) {
        int rank = (link->rank + distance) % link->ranks;
        Part part = part_of(x, link->rank, rank);
        bool is_packed = part.axes > 1;
        if (part.bytes && errand != MEASURE_PARTS) {
            Place place =
                is_packed ? further(packed, used) : further(place_of(x->block), part.low[0] * bytes_from(x->block, 1));
            if (is_packed && errand == (x->returns ? UNPACK_PARTS : START_PARTS))
                copy_part(x, place, &part);
            if (errand == START_PARTS)
                start_transfer(x, !x->returns, rank, place, part.bytes);
        }
        used += is_packed ? part.bytes : 0;
    }
    return used;
}

static plica_status move_boxes(const Boxing *x) {
    Link *link = &x->post->link;
    int64_t bytes = visit_parts(x, MEASURE_PARTS, (Place){0});
    Place packed = reserve_parcel(link, &x->post->outgoing, bytes, place_of(x->block).on_device);
    if (link->trouble)
        return link_wait(link);
    int64_t own_place = start_box(x);
    visit_parts(x, START_PARTS, packed);
    Part own = part_of(x, link->rank, link->rank);
    if (own.bytes)
        copy_part(x, further(place_of(x->box), own_place), &own);
    plica_status status = link_wait(link);
    if (status || !x->returns)
        return status;
    visit_parts(x, UNPACK_PARTS, packed);
    return link_wait(link);
}

plica_status fetch_box(void *post, const plica_array *args, int arg_count, plica_array *results, int result_count) {
    (void)result_count;
    return move_boxes(&(Boxing){post, args[0].data, &args[arg_count - 1], results, args + 1, arg_count - 2, false});
}

plica_status return_box(void *post, const plica_array *args, int arg_count, plica_array *results, int result_count) {
    (void)result_count;
    return move_boxes(&(Boxing){post, args[0].data, results, &args[arg_count - 1], args + 1, arg_count - 2, true});
}
