#include "lib/base/setting.h"

// strcasecmp() would follow the host's locale, in which I need not be the capital of i.
static bool is_word(const char *value, const char *word) {
    for (; *word; value++, word++) {
        bool is_capital = *value >= 'A' && *value <= 'Z';
        if (*value + (is_capital ? 'a' - 'A' : 0) != *word)
            return false;
    }
    return !*value;
}

static bool is_among(const char *value, const char *const *words) {
    while (*words && !is_word(value, *words))
        words++;
    return *words;
}

bool means_off(const char *value) {
    static const char *const words[] = {"0", "off", "no", "n", "false", "none", "disable", "disabled", NULL};
    return is_among(value, words);
}

bool means_on(const char *value) {
    static const char *const words[] = {"1", "on", "yes", "y", "true", "enable", "enabled", NULL};
    return is_among(value, words);
}
