// Times and checks one operation, for one type, shape and layout.
#ifndef PLICA_BENCH_TRIAL_HPP
#define PLICA_BENCH_TRIAL_HPP

#include "bench/sweep/operation.hpp"

// Sizes are powers of ten, and stand in arrays by their exponents.
enum { LEAST_POWER = 2, JUDGED_POWER = 4, USUAL_POWER = 6, SAMPLE_POWER = 8, POWER_COUNT };

inline const char *const SHAPE_NAMES[] = {"vector", "square", "cube", "rank4", "short", "long", "single"};
inline const char *const LAYOUT_NAMES[] = {"packed", "column", "field", "reversed"};

// Nanoseconds per element, or zero where nothing was timed.
struct Timing {
    double plica, loop;
    double repacked; // a copy into packed arrays, and Plica on those
};

struct Trial {
    const Operation *operation;
    Instance instance;
    Shape shape;
    Layout layout;
    bool wanted[POWER_COUNT];
    Timing timings[POWER_COUNT];
    bool started, passed;
    char failure[200];
};

std::string trial_source(const Trial &trial);
void trial_run(Trial &trial);

#endif
