#ifndef PLICA_BASE_SETTING_H
#define PLICA_BASE_SETTING_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

// An environment variable, or NULL if it is unset or empty. Some name files, so a set-user-ID program sees none.
static inline const char *setting(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

// Whether it is set, to anything but 0.
static inline bool setting_is_on(const char *name) {
    return setting(name) && strcmp(setting(name), "0") != 0;
}

#endif
