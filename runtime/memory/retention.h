// How many bytes of freed blocks may be kept for reuse. They spare the next call its page faults, but the host cannot
// use them meanwhile. So the bound is the least of:
//
// - a ceiling, which is a share of the machine and of the process's limit on addresses;
// - a few times the most that was ever in use at once, so that changing sizes do not pile up;
// - a first allowance, plus whatever was given back and then had to be made again, so that one large call, or many
//   results that are freed together, leave little behind unless they recur.
#ifndef PLICA_MEMORY_RETENTION_H
#define PLICA_MEMORY_RETENTION_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

// All in bytes, and zero at first. Any thread may write them. They guard no data, and a race only shifts the bound.
typedef struct Retention {
    _Atomic int64_t bound;
    _Atomic int64_t held, kept; // of the blocks that exist, and of those among them that are kept
    _Atomic int64_t peak;       // the most that was held and not kept
    _Atomic int64_t discarded;  // what was given back for the bound's sake, and has not been made again
    _Atomic int64_t regretted;  // what has been
} Retention;

// The most that this process should keep on a machine of that many bytes.
int64_t retention_ceiling(int64_t machine);

// A block has been made, which revises the bound; or has been given back.
void retention_note_made(Retention *retention, int64_t bytes, int64_t ceiling);
void retention_note_released(Retention *retention, int64_t bytes);

// Counts a freed block as kept, unless that would pass the bound; and counts it so no longer.
bool retention_keep(Retention *retention, int64_t bytes);
void retention_take(Retention *retention, int64_t bytes);

// For a block that could not be kept. Says whether to give back all the others in its favour, so that sizes which are
// no longer asked for cannot keep out those that are. Otherwise it is the one to go.
bool retention_starts_afresh(Retention *retention, int64_t bytes);

#endif
