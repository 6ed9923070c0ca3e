#include "bench/workloads/workloads.h"

#include "bench/workloads/random.h"

#define DESCRIBE_WORKLOAD(name, group, traits, folder) {#name, group, traits, folder "/" #name ".plica", pose_##name},
const Workload workloads[WORKLOAD_COUNT] = {WORKLOADS(DESCRIBE_WORKLOAD)};

Problem workload_pose(const Workload *workload, int64_t n) {
    Problem problem = {0};
    random_restart();
    workload->pose(&problem, n);
    return problem;
}
