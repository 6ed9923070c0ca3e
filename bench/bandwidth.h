// How fast all the cores together can move memory that is in no cache.
#ifndef PLICA_BENCH_BANDWIDTH_H
#define PLICA_BENCH_BANDWIDTH_H

// Bytes per second. A copy counts those that it reads and those that it writes.
typedef struct Bandwidth {
    double read, copy;
} Bandwidth;

// On a shared machine it changes from one second to the next, so measure it beside what it is compared with.
Bandwidth measure_bandwidth(void);

#endif
