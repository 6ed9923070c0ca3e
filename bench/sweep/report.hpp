// The sweep's results, as Markdown on standard output.
#ifndef PLICA_BENCH_REPORT_HPP
#define PLICA_BENCH_REPORT_HPP

#include "bench/sweep/trial.hpp"

#include <span>

// Sorts the trials, the worst first. Gives whether every one was right.
bool report(std::span<Trial> trials, bool shows_source);

#endif
