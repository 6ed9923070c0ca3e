#include "runtime/cpu/tuning.h"

#include "lib/base/numbers.h"

#include <unistd.h>

enum { USUAL_CACHE_BYTES = 32 << 20, USUAL_CORE_CACHE_BYTES = 1 << 20 };

static int64_t cache_size(int name, int64_t otherwise) {
    long bytes = sysconf(name);
    return bytes > 0 ? bytes : otherwise;
}

#define TUNING_VALUE(name, value, ...) .name = (value),

Tuning tuning_for_this_machine(void) {
    int64_t core = cache_size(_SC_LEVEL2_CACHE_SIZE, USUAL_CORE_CACHE_BYTES);
    int64_t shared = smaller(cache_size(_SC_LEVEL3_CACHE_SIZE, USUAL_CACHE_BYTES), USUAL_CACHE_BYTES);
    return (Tuning){FIXED_TUNING(TUNING_VALUE) MACHINE_TUNING(TUNING_VALUE, core, shared)};
}
