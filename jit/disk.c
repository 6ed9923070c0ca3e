// An entry is the file FOLDER/ab/ab0123..., a header and then an object file. It is written under another name and
// renamed, so processes need no lock; and it has a checksum, so it needs no fsync().
#include "jit/disk.h"

#include "jit/toolchain.h"
#include "lib/base/setting.h"
#include "lib/base/thread_id.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

typedef struct Header {
    Key checksum;
    uint64_t phases;
    int64_t frame_bytes;
    Key fingerprint;
} Header;

// The XDG rules say to ignore a relative path.
static int name_folder(char *path, const char *folder) {
    const char *shared = setting("XDG_CACHE_HOME"), *home = setting("HOME");
    if (folder && !means_on(folder))
        return means_off(folder) ? 0 : snprintf(path, PATH_MAX, "%s", folder);
    if (shared && *shared == '/')
        return snprintf(path, PATH_MAX, "%s/plica", shared);
    return home ? snprintf(path, PATH_MAX, "%s/.cache/plica", home) : 0;
}

void disk_init(Disk *disk, const char *folder, const char *cpu) {
    int length = name_folder(disk->folder, folder && *folder ? folder : setting("PLICA_CACHE"));
    if (length <= 0 || length >= PATH_MAX || !hash_toolchain(cpu, &disk->toolchain))
        disk->folder[0] = '\0';
}

// ---- Folders ----

// Refuses a file that others could have written, since its code would run as this user.
static int open_private(int folder, const char *name, int flags, struct stat *facts) {
    int file = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | flags);
    if (file < 0 || (fstat(file, facts) == 0 && facts->st_uid == geteuid() && !(facts->st_mode & (S_IWGRP | S_IWOTH))))
        return file;
    close(file);
    return -1;
}

// Root may have another user's HOME, as under `sudo -E`. A private folder of root's there would lock that user out.
static bool would_intrude(const char *parent) {
    struct stat facts;
    return geteuid() == 0 && stat(parent, &facts) == 0 && facts.st_uid != 0 && !(facts.st_mode & S_IWOTH);
}

static void make_folders(const Disk *disk) {
    char path[PATH_MAX];
    bool intrudes = would_intrude(*disk->folder == '/' ? "/" : ".");
    for (size_t length = 0; disk->folder[length];) {
        length += 1 + strcspn(disk->folder + length + 1, "/");
        snprintf(path, sizeof path, "%.*s", (int)length, disk->folder);
        if (!intrudes)
            mkdir(path, S_IRWXU);
        intrudes = would_intrude(path);
    }
}

// No descriptor is kept between uses, since a host may close them all.
static int open_shard(const Disk *disk, const char *entry, bool creates) {
    struct stat facts;
    if (creates)
        make_folders(disk);
    int folder = open_private(AT_FDCWD, disk->folder, O_DIRECTORY, &facts);
    if (folder < 0)
        return -1;
    char name[] = {entry[0], entry[1], '\0'};
    if (creates)
        mkdirat(folder, name, S_IRWXU);
    int shard = open_private(folder, name, O_DIRECTORY | O_NOFOLLOW, &facts);
    close(folder);
    return shard;
}

// ---- The cap ----

typedef struct ShardUsage {
    int64_t bytes;
    time_t oldest_time;
    char oldest[NAME_MAX + 1];
} ShardUsage;

// The folder may be one that the user keeps other things in. What a writer left when it died does count.
static bool is_ours(const char *name) {
    return strspn(name, "0123456789abcdef") == sizeof(KeyText) - 1;
}

static ShardUsage measure_shard(DIR *shard) {
    ShardUsage found = {0};
    struct stat facts;
    rewinddir(shard);
    for (const struct dirent *file; (file = readdir(shard));) {
        if (!is_ours(file->d_name) || fstatat(dirfd(shard), file->d_name, &facts, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        found.bytes += facts.st_size;
        if (!*found.oldest || facts.st_mtime < found.oldest_time) {
            found.oldest_time = facts.st_mtime;
            snprintf(found.oldest, sizeof found.oldest, "%s", file->d_name);
        }
    }
    return found;
}

// Removes the entries that were used longest ago.
static bool make_room(DIR *shard, int64_t bytes) {
    for (ShardUsage found; (found = measure_shard(shard)).bytes + bytes > SHARD_CAP;)
        if (unlinkat(dirfd(shard), found.oldest, 0) != 0)
            return false;
    return true;
}

// ---- Entries ----

static KeyText entry_name(const Disk *disk, Key key) {
    return key_text(key_extend(disk->toolchain, &key, sizeof key));
}

// The checksum covers the name too, so a sound file in the wrong place is a miss.
static Header header_for(const char *name, ObjectCode object) {
    Key checksum = key_extend((Key){{object.phases, (uint64_t)object.frame_bytes}}, name, strlen(name));
    checksum = key_extend(checksum, &object.fingerprint, sizeof object.fingerprint);
    return (Header){key_extend(checksum, object.bytes, object.size), object.phases, object.frame_bytes,
                    object.fingerprint};
}

static bool read_entry(int file, const char *name, ssize_t length, ObjectCode *object) {
    Header header = {0};
    size_t size = (size_t)length - sizeof header;
    char *bytes = length > (ssize_t)sizeof header && length <= SHARD_CAP ? malloc(size) : NULL;
    bool whole = bytes && readv(file, (struct iovec[]){{&header, sizeof header}, {bytes, size}}, 2) == length;
    *object = (ObjectCode){(unsigned)header.phases, whole ? size : 0, bytes, header.frame_bytes, header.fingerprint};
    if (whole && !memcmp(&header, (Header[]){header_for(name, *object)}, sizeof header))
        return true;
    free(bytes);
    return false;
}

static bool load_entry(int shard, const char *name, ObjectCode *object) {
    struct stat facts;
    int file = open_private(shard, name, O_NOFOLLOW, &facts);
    if (file < 0)
        return false;
    bool hit = read_entry(file, name, facts.st_size, object);
    if (hit)
        futimens(file, NULL); // for make_room()
    close(file);
    return hit;
}

bool disk_load(const Disk *disk, Key key, ObjectCode *object) {
    KeyText name = entry_name(disk, key);
    int shard = *disk->folder ? open_shard(disk, name.text, false) : -1;
    if (shard < 0)
        return false;
    bool hit = load_entry(shard, name.text, object);
    close(shard);
    return hit;
}

static void write_entry(int shard, const char *name, ObjectCode object) {
    char draft[NAME_MAX];
    snprintf(draft, sizeof draft, "%s.%d", name, thread_id());
    int file = openat(shard, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        return;
    Header header = header_for(name, object);
    struct iovec parts[] = {{&header, sizeof header}, {(void *)object.bytes, object.size}};
    bool whole = writev(file, parts, 2) == (ssize_t)(sizeof header + object.size);
    if (close(file) != 0 || !whole || renameat(shard, draft, shard, name) != 0)
        unlinkat(shard, draft, 0);
}

// Writing past the process's limit would raise a signal.
static bool may_write(size_t bytes) {
    struct rlimit limit;
    return bytes <= SHARD_CAP && getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes <= limit.rlim_cur;
}

void disk_save(const Disk *disk, Key key, ObjectCode object) {
    KeyText name = entry_name(disk, key);
    size_t bytes = sizeof(Header) + object.size;
    int shard = *disk->folder && may_write(bytes) ? open_shard(disk, name.text, true) : -1;
    DIR *listing = shard < 0 ? NULL : fdopendir(shard);
    if (listing && make_room(listing, (int64_t)bytes))
        write_entry(shard, name.text, object);
    if (listing)
        closedir(listing);
    else if (shard >= 0)
        close(shard);
}
