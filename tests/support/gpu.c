#include "tests/support/gpu.h"

#include "lib/api/context.h"
#include "tests/support/switches.h"

static void lower_thresholds(GpuTuning *tuning) {
    tuning->plenty_of_threads = 64;
    tuning->warp_row = 4;
    tuning->block_row = 48;
    tuning->many_columns = 8;
    tuning->least_parallel_trips = 2;
    tuning->wait_time = tuning->barrier_time = tuning->copy_repayments = 0;
    tuning->least_graph_launches = tuning->graph_sightings = 1;
    tuning->split_part = 4;
    tuning->least_grouped_elements = tuning->least_grouped_segments = 1;
    tuning->updates_per_place = tuning->updates_per_lock = 1;
    tuning->cached_target_share = tuning->window_share = 0;
    tuning->updates_per_window_place = 0;
    tuning->longest_lone_fold = 16;
    tuning->library_side = tuning->library_work = 1;
    tuning->least_probed_keys = 1;
    tuning->least_staged_bytes = 1 << 14;
}

void vary_gpu(plica_context *gpu, int seed) {
    gpu->disabled = random_switches(seed);
    gpu->gpu_tuning = default_gpu_tuning();
    if (seed % 4)
        lower_thresholds(&gpu->gpu_tuning);
}
