// Where the path of an -o leads.
#ifndef PLICA_CLI_DESTINATION_H
#define PLICA_CLI_DESTINATION_H

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

typedef struct Destination {
    const char *given;
    char folder[PATH_MAX], name[NAME_MAX + 1]; // with links followed, also to a file that is not there yet
    int descriptor;                            // for "-", /dev/stdout, /dev/fd/3 and the like; otherwise -1
    bool exists;
    struct stat status; // of the file, or of its folder if it does not exist
} Destination;

// Refuses a path that cannot be written, or whose name belies a .npy file.
bool destination_find(const char *path, Destination *destination);

// Whether it is a file to be replaced as a whole. A descriptor, a pipe or a device is written directly.
bool is_replaced(const Destination *destination);

bool is_same_file(const struct stat *one, const struct stat *other);
bool is_same_destination(const Destination *one, const Destination *other);

#endif
