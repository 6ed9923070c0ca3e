// The kernel cache on disk. Whatever goes wrong here is only a miss.
#ifndef PLICA_JIT_DISK_H
#define PLICA_JIT_DISK_H

#include "jit/key.h"

#include <limits.h>

// Entries are spread over this many subfolders, the shards, each held to its share of the cap.
enum { DISK_SHARDS = 256, DISK_CAP = 256 << 20, SHARD_CAP = DISK_CAP / DISK_SHARDS };

typedef struct Disk {
    char folder[PATH_MAX]; // empty if the cache is off
    Key toolchain;         // as hash_toolchain() gives
} Disk;

// An object file, with a bit for each phase in it.
typedef struct ObjectCode {
    unsigned phases;
    size_t size;
    const char *bytes;
    int64_t frame_bytes; // as in CodeRequest
    Key fingerprint;     // of the code as it was emitted, or zero if PLICA_VERIFY_CACHE was off
} ObjectCode;

// `folder` is as in plica_options, and `cpu` as in jit_create(). This touches no file.
void disk_init(Disk *disk, const char *folder, const char *cpu);

// After a hit the caller frees `object->bytes`.
bool disk_load(const Disk *disk, Key key, ObjectCode *object);
void disk_save(const Disk *disk, Key key, ObjectCode object);

#endif
