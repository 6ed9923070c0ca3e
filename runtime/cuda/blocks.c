// Forms blocks, by the driver's occupancy query, and queues them. Only teams decide how elements are combined, so
// what is chosen here may depend on the card and changes no result.
#include "runtime/cuda/session.h"

#include "lib/base/numbers.h"

// Of sizes that keep as many threads busy, the earliest wins.
static const int BLOCK_SIZES[] = {256, 128, 512, 64, 1024, 32};

static int64_t shared_bytes(Needs needs, int threads) {
    return needs.block_bytes + needs.warp_bytes * (threads / WARP_THREADS);
}

static bool same_needs(Needs a, Needs b) {
    bool same_bytes = a.block_bytes == b.block_bytes && a.warp_bytes == b.warp_bytes;
    return a.entrance == b.entrance && a.team == b.team && same_bytes;
}

static int resident_blocks(Needs needs, int threads) {
    int blocks = 0;
    if (shared_bytes(needs, threads) <= shared_room(needs.entrance))
        cuda.occupancy(&blocks, needs.entrance, threads, (size_t)shared_bytes(needs, threads));
    return blocks;
}

// A team of BLOCK_THREADS has a block to itself, since several would never fit a multiprocessor better.
static void ask_driver(Occupancy *occupancy, Needs needs) {
    *occupancy = (Occupancy){needs, BLOCK_THREADS};
    for (int at = 0; at < (needs.team == TEAM_BLOCK ? 1 : COUNT_OF(BLOCK_SIZES)); at++) {
        int64_t resident = (int64_t)resident_blocks(needs, BLOCK_SIZES[at]) * BLOCK_SIZES[at] * cuda.multiprocessors;
        if (resident > occupancy->resident_threads)
            *occupancy = (Occupancy){needs, BLOCK_SIZES[at], resident};
    }
}

// A small launch has smaller blocks, so that every multiprocessor gets some.
Blocks form_blocks(Occupancy *occupancy, Needs needs, int64_t teams) {
    if (!same_needs(occupancy->needs, needs))
        ask_driver(occupancy, needs);
    int threads = occupancy->threads, each = team_threads(needs.team);
    int64_t least = needs.block_bytes ? threads : larger(each, WARP_THREADS);
    while (threads > least && teams < INT64_C(2) * cuda.multiprocessors * (threads / each))
        threads /= 2;
    return (Blocks){needs.entrance, divide_up(teams, threads / each), larger(occupancy->resident_threads / threads, 1),
                    threads, shared_bytes(needs, threads)};
}

int launch_blocks(Blocks blocks, void *stream, void **parameters) {
    return cuda.launch(blocks.entrance, (unsigned)smaller(blocks.count, INT32_MAX), 1, 1, (unsigned)blocks.threads, 1,
                       1, (unsigned)blocks.shared_bytes, stream, parameters, NULL);
}

plica_status queue_routine(const Engine *engine, Needs needs, int64_t teams, void *parameter) {
    Blocks blocks = form_blocks(&(Occupancy){0}, needs, teams);
    return driver_status(launch_blocks(blocks, stream_of(engine), &parameter), "launch a kernel");
}
