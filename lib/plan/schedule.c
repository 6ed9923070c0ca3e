#include "lib/plan/schedule.h"

size_t schedule_room(const Kernel *kernel) {
    return sizeof(Schedule) + sizeof(NestSchedule) * (size_t)(1 + kernel->nested) +
           sizeof(ArgumentSchedule) * (size_t)kernel->arguments.count;
}

Schedule *clear_schedule(void *room, const Kernel *kernel) {
    Schedule *schedule = memset(room, 0, schedule_room(kernel));
    schedule->nest_count = 1 + kernel->nested;
    schedule->argument_count = kernel->arguments.count;
    schedule->unguarded_cost = USUAL_UNGUARDED_COST;
    schedule->unrolled_nodes = USUAL_UNROLLED_NODES;
    for (int nest = 0; nest < schedule->nest_count; nest++)
        schedule->nests[nest].lane_axis = NO_LANES;
    return schedule;
}
