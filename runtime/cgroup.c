#include "runtime/cgroup.h"

#include "lib/base/numbers.h"

#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define MOUNT "/sys/fs/cgroup/"

typedef int64_t FolderLimit(const char *folder);

// The first two numbers in a file. INT64_MAX stands for what is missing, "max" or -1.
typedef struct Setting {
    int64_t first, second;
} Setting;

static Setting read_setting(const char *folder, const char *name) {
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    int64_t first = 0, second = 0;
    int count = file ? fscanf(file, "%" SCNd64 " %" SCNd64, &first, &second) : 0;
    if (file)
        fclose(file);
    return (Setting){count >= 1 && first > 0 ? first : INT64_MAX, count == 2 && second > 0 ? second : INT64_MAX};
}

static int64_t folder_cores(const char *folder) {
    Setting quota = read_setting(folder, "cpu.max");
    if (quota.first == INT64_MAX)
        quota =
            (Setting){read_setting(folder, "cpu.cfs_quota_us").first, read_setting(folder, "cpu.cfs_period_us").first};
    return quota.first == INT64_MAX ? INT64_MAX : divide_up(quota.first, quota.second);
}

static int64_t folder_memory(const char *folder) {
    return smaller(read_setting(folder, "memory.max").first, read_setting(folder, "memory.limit_in_bytes").first);
}

// `line` is "number:controllers:group". Version 1 mounts a hierarchy under its controllers' names, and version 2,
// which lists none, at the top. A container sees its own group at the mount, where the walk upwards ends.
static int64_t hierarchy_limit(char *line, const char *controller, FolderLimit *limit_of) {
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":"), *group = strsep(&line, "\n");
    if (!group || (*controllers && !strstr(controllers, controller)))
        return INT64_MAX;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, MOUNT "%s%s", controllers, group);
    int64_t limit = INT64_MAX;
    for (; strlen(folder) >= strlen(MOUNT); *strrchr(folder, '/') = '\0')
        limit = smaller(limit, limit_of(folder));
    return limit;
}

static int64_t tightest_limit(const char *controller, FolderLimit *limit_of) {
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return INT64_MAX;
    int64_t limit = INT64_MAX;
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);)
        limit = smaller(limit, hierarchy_limit(line, controller, limit_of));
    fclose(groups);
    return limit;
}

int64_t cgroup_cores(void) {
    return tightest_limit("cpu", folder_cores);
}

int64_t cgroup_memory(void) {
    return tightest_limit("memory", folder_memory);
}
