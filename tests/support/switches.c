#include "tests/support/switches.h"

#include "tests/support/dice.h"
#include "tests/support/inspection.h"

#include <stdlib.h>

const char *switch_names(SwitchSet set) {
    const char *names = "";
    for (Switch which = 0; which < SWITCH_COUNT; which++)
        if (set >> which & 1)
            names = FORMAT("%s%s%s", names, *names ? "," : "", switch_rows[which].name);
    return names;
}

void disable_switches(SwitchSet set) {
    static const char *given; // empty if there was none
    if (!given)
        given = FORMAT("%s", getenv("PLICA_DISABLE") ? getenv("PLICA_DISABLE") : "");
    setenv("PLICA_DISABLE", FORMAT("%s,%s", given, switch_names(set)), true);
}

SwitchSet switches_taken_by(const plica_program *program) {
    return taken_switches(plan_of(program)->function->switches);
}

static SwitchSet bit_keepers(void) {
    SwitchSet set = 0;
    for (Switch which = 0; which < SWITCH_COUNT; which++)
        set |= (SwitchSet)(switch_rows[which].effect == KEEPS_BITS) << which;
    return set;
}

bool all_keep_bits(SwitchSet set) {
    return !(set & ~bit_keepers());
}

bool tries_each_switch(void) {
    return integer_setting("PLICA_EACH_SWITCH", 0);
}

static const SwitchSet ALL_SWITCHES = ~(SwitchSet)0 >> (128 - SWITCH_COUNT);

static SwitchSet roll_mixture(Dice *dice) {
    SwitchSet mixture = 0;
    for (Switch which = 0; which < SWITCH_COUNT; which++)
        mixture |= (SwitchSet)one_in(dice, 4) << which;
    return mixture;
}

SwitchSet random_switches(int seed) {
    Dice dice = {~(uint64_t)seed};
    if (one_in(&dice, 16))
        return ALL_SWITCHES;
    return one_in(&dice, 3) ? roll_mixture(&dice) : 0;
}

SwitchSets sets_to_disable(SwitchSet taken, int seed) {
    SwitchSets alone = {0}, chosen = {0};
    Dice dice = {(uint64_t)seed};
    for (Switch which = 0; which < SWITCH_COUNT; which++)
        if (taken >> which & 1)
            PUSH(&test_arena, alone, (SwitchSet)1 << which);
    if (tries_each_switch()) {
        PUSH(&test_arena, alone, ALL_SWITCHES);
        return alone;
    }
    SwitchSet one = alone.count ? alone.items[roll_between(&dice, 0, alone.count - 1)] : ALL_SWITCHES;
    SwitchSet kinds[] = {ALL_SWITCHES, bit_keepers(), roll_mixture(&dice), one};
    PUSH(&test_arena, chosen, ROLL_AMONG(&dice, kinds));
    return chosen;
}
