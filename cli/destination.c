#include "cli/destination.h"

#include "cli/report.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_LINKS = 40 }; // as in Linux

// ---- Following links. These give false with errno set. ----

static bool is_too_long(int length, size_t room) {
    errno = ENAMETOOLONG;
    return (size_t)length >= room;
}

static bool split_path(const char *path, Destination *destination) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char folder[PATH_MAX];
    return !is_too_long(snprintf(destination->name, sizeof destination->name, "%s", name), sizeof destination->name) &&
           !is_too_long(snprintf(folder, sizeof folder, "%.*s.", (int)(name - path), path), sizeof folder) &&
           realpath(folder, destination->folder);
}

// Such a link is not followed, since opening its file anew would lose the descriptor's position and its append mode.
static bool names_own_descriptor(const Destination *destination) {
    char own[PATH_MAX];
    size_t digits = strspn(destination->name, "0123456789");
    bool is_number = digits > 0 && digits < 10 && !destination->name[digits];
    return is_number && realpath("/proc/self/fd", own) && strcmp(destination->folder, own) == 0;
}

static bool follow_links(const char *path, Destination *destination) {
    char link[2 * PATH_MAX + 1], target[PATH_MAX];
    for (int count = 0; count < MOST_LINKS; count++, path = link) {
        if (!split_path(path, destination))
            return false;
        if (names_own_descriptor(destination)) {
            destination->descriptor = atoi(destination->name);
            return true;
        }
        snprintf(link, sizeof link, "%s/%s", destination->folder, destination->name);
        ssize_t length = readlink(link, target, sizeof target - 1);
        if (length < 0)
            return errno == EINVAL || errno == ENOENT;
        target[length] = '\0';
        snprintf(link, sizeof link, "%s/%s", *target == '/' ? "" : destination->folder, target);
    }
    errno = ELOOP;
    return false;
}

// ---- Judging ----

static bool check_descriptor(Destination *destination) {
    if (fstat(destination->descriptor, &destination->status) != 0)
        return fail_on_file(destination->given);
    destination->exists = true;
    return (fcntl(destination->descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY ||
           fail("%s: not open for writing", destination->given);
}

static bool check_name(const char *path) {
    const char *extension = strrchr(path, '.');
    return (extension && strcasecmp(extension, ".npy") == 0) ||
           fail("%s: results are saved in NumPy's format, so the name must end in .npy; for text, leave out -o and "
                "redirect the output",
                path);
}

static bool check_path(Destination *destination) {
    const char *path = destination->given;
    destination->exists = stat(path, &destination->status) == 0;
    if (!destination->exists && (errno != ENOENT || stat(destination->folder, &destination->status) != 0))
        return fail_on_file(path);
    if (destination->exists && S_ISDIR(destination->status.st_mode))
        return fail("%s: %s", path, strerror(EISDIR));
    if (destination->exists && access(path, W_OK) != 0)
        return fail_on_file(path);
    return !is_replaced(destination) || check_name(path);
}

bool destination_find(const char *path, Destination *destination) {
    *destination = (Destination){path, .descriptor = -1};
    if (strcmp(path, "-") == 0)
        destination->descriptor = STDOUT_FILENO;
    else if (!follow_links(path, destination))
        return fail_on_file(path);
    return destination->descriptor >= 0 ? check_descriptor(destination) : check_path(destination);
}

bool is_replaced(const Destination *destination) {
    return destination->descriptor < 0 && (!destination->exists || S_ISREG(destination->status.st_mode));
}

bool is_same_file(const struct stat *one, const struct stat *other) {
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

bool is_same_destination(const Destination *one, const Destination *other) {
    return is_same_file(&one->status, &other->status) && (one->exists || strcmp(one->name, other->name) == 0);
}
