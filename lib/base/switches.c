#include "lib/base/switches.h"

#include "lib/base/error.h"

#include <string.h>

#define SWITCH_ROW(constant, name, effect, purpose) {name, effect, purpose},
const SwitchRow switch_rows[SWITCH_COUNT] = {SWITCHES(SWITCH_ROW)};

SwitchSet taken_switches(const Switches *switches) {
    SwitchSet taken = 0;
    for (Switch which = 0; which < SWITCH_COUNT; which++)
        taken |= (SwitchSet)(switch_uses(switches, which) > 0) << which;
    return taken;
}

static bool spells(const char *text, size_t length, const char *word) {
    return strlen(word) == length && !memcmp(text, word, length);
}

static SwitchSet switches_named(const char *name, size_t length) {
    SwitchSet set = 0;
    for (Switch which = 0; which < SWITCH_COUNT; which++)
        if (spells(name, length, switch_rows[which].name) || spells(name, length, "all"))
            set |= (SwitchSet)1 << which;
    return set;
}

plica_status parse_switches(const char *names, SwitchSet *set) {
    static const char separators[] = ", ";
    *set = 0;
    for (const char *name = names; name && *(name += strspn(name, separators));) {
        size_t length = strcspn(name, separators);
        SwitchSet named = switches_named(name, length);
        if (!named)
            return error_set(PLICA_ERROR_ARGUMENT,
                             "PLICA_DISABLE names \"%.*s\", which is neither `all` nor a switch, such as %s",
                             (int)length, name, switch_rows[0].name);
        *set |= named;
        name += length;
    }
    return PLICA_OK;
}

void print_switches(FILE *out, SwitchSet set) {
    const char *separator = "";
    for (Switch which = 0; which < SWITCH_COUNT; which++)
        if (set >> which & 1) {
            fprintf(out, "%s%s", separator, switch_rows[which].name);
            separator = ", ";
        }
}
