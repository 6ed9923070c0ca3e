// The limits that control groups, of either version, put on this process.
#ifndef PLICA_RUNTIME_CGROUP_H
#define PLICA_RUNTIME_CGROUP_H

#include <stdint.h>

// Each is the tightest limit of the process's group and its ancestors, or INT64_MAX if there is none.
int64_t cgroup_cores(void); // rounded up
int64_t cgroup_memory(void);

#endif
