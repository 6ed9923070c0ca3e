// A file that is written beside its destination and then takes its place. So a failure leaves the old file whole, and
// a destination may be an input that is still mapped. A draft is removed if the tool ends first.
//
// These functions give false or -1 with errno set.
#ifndef PLICA_CLI_DRAFT_H
#define PLICA_CLI_DRAFT_H

#include "cli/destination.h"

#include <stdatomic.h>

typedef struct Draft {
    char path[PATH_MAX + sizeof "/.plica-0123456789abcdef"];
    atomic_bool is_named; // whether `path` is ours to remove; the signal handler reads it, on any thread
} Draft;

// Makes `count` unopened drafts, and has signals and exit() remove them. Call it once.
Draft *drafts_create(int count);

// Returns a descriptor for the caller to write and close.
int draft_open(Draft *draft, const Destination *destination);

// Makes a complete draft outlast its descriptor.
bool draft_complete(Draft *draft, int descriptor);

// If this fails, the draft stays at its `path` for good.
bool draft_commit(Draft *draft, const Destination *destination);

void draft_remove(Draft *draft);

#endif
