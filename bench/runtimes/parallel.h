// How a peer's loops reach the cores. OpenMP, oneTBB and serial C each implement this as a library of their own, so a
// workload's loops are written once. They are called per range, never per element, and so lose nothing by it.
#ifndef PLICA_BENCH_PARALLEL_H
#define PLICA_BENCH_PARALLEL_H

#include "bench/problem.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { MOST_PARTS = 512 };

typedef struct Range {
    int64_t begin, end;
    int part, step;
} Range;

typedef void Body(Problem *problem, Range range);

// One for each thread.
int part_count(void);

// For each step in turn, runs `body` on every part's even share of 0 to n.
void parallel_steps(Problem *problem, int steps, int64_t n, Body *body);

// Hands out ranges of about `grain` as threads come free. `part` and `step` are zero.
void parallel_uneven(Problem *problem, int64_t n, int64_t grain, Body *body);

// What a scan hands from one range to the next.
typedef union Carry {
    int64_t integer;
    double real;
    struct {
        float scale, offset;
    } line;
} Carry;

typedef struct Scan {
    Carry identity;
    Carry (*combine)(Carry left, Carry right);
    Carry (*reduce)(Problem *problem, int64_t begin, int64_t end);
    Carry (*write)(Problem *problem, int64_t begin, int64_t end, Carry before); // gives the carry after
} Scan;

// Scans 0 to n in the way that suits the runtime.
void parallel_scan(Problem *problem, int64_t n, const Scan *scan);

// Long ranges meet on a cache line's edge.
static inline Range share_of(int64_t n, int part, int parts, int step) {
    int64_t mask = n >= 1024 * (int64_t)parts ? ~(int64_t)15 : ~(int64_t)0;
    Range range = {n * part / parts & mask, part + 1 == parts ? n : n * (part + 1) / parts & mask, part, step};
    return range;
}

static inline void parallel_for(Problem *problem, int64_t n, Body *body) {
    parallel_steps(problem, 1, n, body);
}

static inline int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

#ifdef __cplusplus
}
#endif

#endif
