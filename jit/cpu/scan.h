// The methods of scanning and filtering with lanes along the row.
#ifndef PLICA_CPU_SCAN_H
#define PLICA_CPU_SCAN_H

#include "jit/cpu/sweep.h"

// ---- scan.c ----

// Gives a SCAN its method. Its accumulator must have the narrow lanes, each of which holds the whole total.
void scan_along(Sweep *s, Carrier *carrier);

// The results for the current vector. `heads` is NULL, or has a bit for each lane that starts a segment.
const Term *scan_vector(const Sweep *s, const Carrier *carrier, const Term *heads);

// The inclusive results for `values`, as if they were the current vector of an unsegmented scan.
const Term *scan_next_vector(const Sweep *s, const Carrier *carrier, const Term *values);

// Gives a SCAN a method that finds only its total, with the very bits of the scan's last result.
void reduce_as_scan(Sweep *s, Carrier *carrier);

// ---- compact.c ----

void compact_along(Sweep *s, Carrier *carrier);

#endif
