// A mini-app: a Plica program, NAME.plica, and the same work in careful OpenMP, NAME.c.
#ifndef PLICA_BENCH_APP_H
#define PLICA_BENCH_APP_H

#include "bench/workloads/random.h"
#include "plica.h"

#include <stdbool.h>
#include <stddef.h>

// Each size runs in a process of its own, so an app keeps its arrays in static variables and never frees them.
typedef struct App {
    const char *name;
    void (*pose)(bool large); // makes the inputs, to fit the caches or not
    void (*openmp)(void);     // writes the arrays called `want`
    void (*plica)(void);      // writes those called `got`
    void (*check)(void);      // compares them, after one run of each
} App;

extern const App align_app, fdtd_app, fft_app, hydro_app, lj_app, nek_app, sweep_app, symgs_app, wave_app;

// A zeroed array whose pages are already in memory.
#define NEW(type, count) ((type *)new_array(sizeof(type) * (size_t)(count)))
void *new_array(size_t bytes);

// Calls the app's Plica program. A failure ends the process.
#define CALL(args, results) \
    call_plica(args, sizeof(args) / sizeof *(args), results, sizeof(results) / sizeof *(results))
void call_plica(const plica_array *args, int arg_count, plica_array *results, int result_count);

// Ends the process unless the arrays agree to within `tolerance`, as a share of the largest magnitude in `want`.
#define EXPECT(want, got, count, tolerance) expect(#got, PLICA_ARRAY(want, count), PLICA_ARRAY(got, count), tolerance)
void expect(const char *name, plica_array want, plica_array got, double tolerance);

#endif
