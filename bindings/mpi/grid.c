// Blocks on a Cartesian communicator, whose ranks are numbered in row-major order of their places in the grid.
#include "bindings/mpi/exchange.h"

#include "lib/base/numbers.h"

#include <stdlib.h>

plica_status find_grid(Grid *grid, MPI_Comm comm) {
    int topology, ignored[2][PLICA_MAX_RANK], axes = 0;
    MPI_Topo_test(comm, &topology);
    if (topology == MPI_CART)
        MPI_Cartdim_get(comm, &axes);
    grid->axes = axes <= PLICA_MAX_RANK ? axes : 0;
    if (grid->axes)
        MPI_Cart_get(comm, axes, grid->sizes, ignored[0], ignored[1]);
    for (int axis = 0; axis < grid->axes; axis++)
        if (!(grid->cuts[axis] = calloc((size_t)grid->sizes[axis] + 1, sizeof(int64_t))))
            return out_of_room();
    return PLICA_OK;
}

void free_grid(Grid *grid) {
    for (int axis = 0; axis < grid->axes; axis++)
        free(grid->cuts[axis]);
}

// How far apart the ranks are that are neighbours along `axis`.
static int rank_step(const Grid *grid, int axis) {
    int step = 1;
    while (++axis < grid->axes)
        step *= grid->sizes[axis];
    return step;
}

static int place_along(const Grid *grid, int rank, int axis) {
    return rank / rank_step(grid, axis) % grid->sizes[axis];
}

Line line_along(const Post *post, int axis) {
    const Grid *grid = &post->grid;
    return (Line){grid->cuts[axis], grid->sizes[axis], place_along(grid, post->link.rank, axis), rank_step(grid, axis)};
}

plica_status place_block(void *state, const plica_array *args, int arg_count, plica_array *results, int result_count) {
    (void)result_count;
    Post *post = state;
    Link *link = &post->link;
    Grid *grid = &post->grid;
    int64_t own[PLICA_MAX_RANK];
    for (int axis = 0; axis < arg_count; axis++)
        own[axis] = integer_of(&args[axis]);
    bool has_room = room_reserve(&post->incoming.host, sizeof own * (size_t)link->ranks);
    plica_status status = link_agree(link, has_room ? PLICA_OK : out_of_room());
    if (status)
        return status;
    const int64_t *all = post->incoming.host.data;
    link_gather(link, own, post->incoming.host.data, grid->axes);
    bool is_aligned = true;
    for (int axis = 0; axis < grid->axes; axis++) {
        int64_t *cuts = grid->cuts[axis], step = rank_step(grid, axis), largest = 0;
        for (int place = 0; place < grid->sizes[axis]; place++)
            is_aligned &= !__builtin_add_overflow(cuts[place], all[place * step * grid->axes + axis], &cuts[place + 1]);
        for (int rank = 0; rank < link->ranks; rank++) {
            int64_t size = all[rank * grid->axes + axis];
            is_aligned &= size == all[place_along(grid, rank, axis) * step * grid->axes + axis];
            largest = larger(largest, size);
        }
        *(int64_t *)results[axis].data = cuts[place_along(grid, link->rank, axis)];
        *(int64_t *)results[grid->axes + axis].data = cuts[grid->sizes[axis]];
        *(int64_t *)results[2 * grid->axes + axis].data = largest;
    }
    static const char UNALIGNED[] = "the ranks at one place along an axis of the grid must have the same size along it";
    return is_aligned ? PLICA_OK : link_agree(link, plica_set_error(PLICA_ERROR_SHAPE, UNALIGNED));
}

// ---- Rims ----

// A box that one block has, and one rimmed block needs.
typedef struct Patch {
    int64_t from[PLICA_MAX_RANK], to[PLICA_MAX_RANK], size[PLICA_MAX_RANK];
} Patch;

typedef enum Stage { MEASURING, STARTING, UNPACKING } Stage;

typedef struct Rimming {
    Post *post;
    const plica_array *block, *reaches, *wraps, *rimmed;
    Stage stage;
    int wanter; // whose rim is being gone through
    Place going, coming;
    int64_t sent, received; // bytes so far
    Patch patch;
} Rimming;

static int64_t patch_bytes(const Rimming *r) {
    int64_t bytes = bytes_from(r->block, r->post->grid.axes);
    for (int axis = 0; axis < r->post->grid.axes; axis++)
        bytes *= r->patch.size[axis];
    return bytes;
}

static void copy_patch(const Rimming *r, End to, End from) {
    copy_box(&r->post->link, to, from, r->post->grid.axes, r->patch.size);
}

static End in_block(const Rimming *r) {
    return (End){place_of(r->block), r->block, r->patch.from};
}

static End in_rimmed(const Rimming *r) {
    return (End){place_of(r->rimmed), r->rimmed, r->patch.to};
}

static void handle_patch(Rimming *r, int holder) {
    Link *link = &r->post->link;
    int64_t bytes = patch_bytes(r);
    bool gives = holder == link->rank, takes = r->wanter == link->rank;
    if (gives && takes && r->stage == STARTING)
        copy_patch(r, in_rimmed(r), in_block(r));
    if (gives == takes)
        return;
    int64_t *used = gives ? &r->sent : &r->received;
    Place packed = further(gives ? r->going : r->coming, r->stage == MEASURING ? 0 : *used);
    *used += bytes;
    if (r->stage == STARTING && gives) {
        copy_patch(r, (End){packed}, in_block(r));
        link_send(link, r->wanter, packed, bytes);
    } else if (r->stage == STARTING) {
        link_receive(link, holder, packed, bytes);
    } else if (r->stage == UNPACKING && takes) {
        copy_patch(r, in_rimmed(r), (End){packed});
    }
}

// Goes through the patches of the wanter's rim, however thin the blocks around it are. `holder` is the rank so far.
static void visit_patches(Rimming *r, int axis, int holder, bool is_in_rim) {
    const Grid *grid = &r->post->grid;
    if (axis == grid->axes) {
        if (is_in_rim)
            handle_patch(r, holder);
        return;
    }
    const int64_t *cuts = grid->cuts[axis], *own = cuts + place_along(grid, r->wanter, axis);
    int64_t reach = integer_of(&r->reaches[axis]), length = cuts[grid->sizes[axis]], end = own[1] + reach;
    for (int64_t at = own[0] - reach, count; at < end && own[0] < own[1]; at += count) {
        int64_t row = truth_of(&r->wraps[axis]) ? (at % length + length) % length : at;
        count = 1;
        if (row < 0 || row >= length)
            continue;
        int place = holder_of(cuts, grid->sizes[axis], row);
        count = smaller(end - at, cuts[place + 1] - row);
        r->patch.from[axis] = row - cuts[place];
        r->patch.to[axis] = at - own[0] + reach;
        r->patch.size[axis] = count;
        if (r->wanter == r->post->link.rank || place == place_along(grid, r->post->link.rank, axis))
            visit_patches(r, axis + 1, holder * grid->sizes[axis] + place, is_in_rim || at != own[0]);
    }
}

static void run_stage(Rimming *r, Stage stage) {
    r->stage = stage;
    r->sent = r->received = 0;
    for (r->wanter = 0; r->wanter < r->post->link.ranks; r->wanter++)
        if (stage != UNPACKING || r->wanter == r->post->link.rank)
            visit_patches(r, 0, 0, false);
}

// Copies the block's elements that are within `depth` of one end of `axis`.
static void copy_own(Rimming *r, int axis, int64_t depth, bool at_far_end) {
    for (int other = 0; other < r->post->grid.axes; other++) {
        int64_t size = r->block->shape[other];
        r->patch.size[other] = other == axis ? smaller(depth, size) : size;
        r->patch.from[other] = at_far_end ? size - r->patch.size[other] : 0;
        r->patch.to[other] = r->patch.from[other] + integer_of(&r->reaches[other]);
    }
    copy_patch(r, in_rimmed(r), in_block(r));
}

plica_status add_rim(void *state, const plica_array *args, int arg_count, plica_array *results, int result_count) {
    (void)result_count;
    Post *post = state;
    Rimming r = {post, args, args + 1, args + 1 + post->grid.axes, results};
    if (!bytes_from(r.block, post->grid.axes))
        return PLICA_OK;
    run_stage(&r, MEASURING);
    r.going = reserve_parcel(&post->link, &post->outgoing, r.sent, place_of(r.block).on_device);
    r.coming = reserve_parcel(&post->link, &post->incoming, r.received, place_of(r.block).on_device);
    if (post->link.trouble)
        return link_wait(&post->link);
    run_stage(&r, STARTING);
    bool is_hollow = truth_of(&args[arg_count - 1]);
    if (!is_hollow)
        copy_own(&r, 0, INT64_MAX, false);
    for (int face = 0; is_hollow && face < 2 * post->grid.axes; face++)
        copy_own(&r, face / 2, 2 * integer_of(&r.reaches[face / 2]), face % 2);
    plica_status status = link_wait(&post->link);
    if (status)
        return status;
    run_stage(&r, UNPACKING);
    return link_wait(&post->link);
}
