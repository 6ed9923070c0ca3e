// How fast all the cores together can move memory that is in no cache.
#ifndef PLICA_BENCH_BANDWIDTH_H
#define PLICA_BENCH_BANDWIDTH_H

// Bytes per second. A copy counts those that it reads and those that it writes.
typedef struct Bandwidth {
    double read, copy;
} Bandwidth;

// Measured at the first call.
Bandwidth bandwidth(void);

#endif
