// The ratios as a picture.
#ifndef PLICA_BENCH_CHART_H
#define PLICA_BENCH_CHART_H

#include "bench/race.h"

// Writes an SVG file with a bar for each race. Each workload has `sizes` races in a row.
void write_chart(const char *path, const Race *races, int count, int sizes);

#endif
