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

// The usual words for a switch, in any case. A setting that may also name a file never takes one for its name.
bool means_off(const char *value);
bool means_on(const char *value);

// Whether it is set, to anything that does not mean off.
static inline bool setting_is_on(const char *name) {
    return setting(name) && !means_off(setting(name));
}

#endif
