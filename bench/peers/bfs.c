// Top-down breadth-first search. The graph is directed and has no reverse edges, so it cannot be searched bottom-up.
#include "bench/peers/peers.h"

#include <stdatomic.h>
#include <string.h>

enum { GRAIN = 256, BATCH = 1024 };

// Every vertex that has been reached, in order of distance.
static struct {
    int32_t *vertices;
    int64_t frontier; // where the vertices that are being expanded begin
    int32_t depth;    // of those that they reach
    APART atomic_long end;
} queue;

static int32_t *begin_search(Problem *problem) {
    int64_t count = length(problem, 0) - 1;
    int32_t *distance = memset(result(problem, 0), -1, count * sizeof *distance);
    queue.vertices = scratch(0, count * sizeof *queue.vertices);
    queue.vertices[0] = *(const int32_t *)input(problem, 2);
    distance[queue.vertices[0]] = 0;
    return distance;
}

static void bfs_by_queue(Problem *problem) {
    const int64_t *first = input(problem, 0);
    const int32_t *targets = input(problem, 1);
    int32_t *distance = begin_search(problem), *vertices = queue.vertices;
    for (int64_t next = 0, end = 1; next < end; next++) {
        int32_t vertex = vertices[next], depth = distance[vertex] + 1;
        for (int64_t k = first[vertex]; k < first[vertex + 1]; k++)
            if (distance[targets[k]] < 0) {
                distance[targets[k]] = depth;
                vertices[end++] = targets[k];
            }
    }
}

// Looks before it swaps, since most edges lead to a vertex already reached.
static inline bool claim(int32_t *distance, int32_t depth) {
    return __atomic_load_n(distance, __ATOMIC_RELAXED) < 0 &&
           __atomic_compare_exchange_n(distance, &(int32_t){-1}, depth, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

static void enqueue(const int32_t *found, int count) {
    memcpy(queue.vertices + atomic_fetch_add(&queue.end, count), found, count * sizeof *found);
}

static void expand(Problem *problem, Range range) {
    const int64_t *first = input(problem, 0);
    const int32_t *targets = input(problem, 1), *frontier = queue.vertices + queue.frontier;
    int32_t *distance = result(problem, 0), depth = queue.depth, found[BATCH];
    int count = 0;
    for (int64_t i = range.begin; i < range.end; i++)
        for (int64_t k = first[frontier[i]], end = first[frontier[i] + 1]; k < end; k++) {
            if (claim(&distance[targets[k]], depth))
                found[count++] = targets[k];
            if (count == BATCH) {
                enqueue(found, count);
                count = 0;
            }
        }
    enqueue(found, count);
}

static void bfs_by_levels(Problem *problem) {
    begin_search(problem);
    queue.frontier = 0;
    queue.end = 1;
    for (queue.depth = 1; queue.frontier < queue.end; queue.depth++) {
        int64_t end = queue.end;
        parallel_uneven(problem, end - queue.frontier, GRAIN, expand);
        queue.frontier = end;
    }
}

const Method bfs_methods[] = {{"one queue", bfs_by_queue}, {"levels", bfs_by_levels, THREADED}, {0}};
