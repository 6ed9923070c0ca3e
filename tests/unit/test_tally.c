// Compares the counting routines with a plain loop, with every instruction set that this processor has.
#include "runtime/tally/tally.h"
#include "tests/support/dice.h"
#include "tests/support/fenced.h"
#include "tests/support/harness.h"

#include <string.h>

static const int64_t bin_counts[] = {1, 7, 8, 15, 16, 17, 32, 33, 63, 64, 65, 127, 128, 129, 192, 193, 255, 256};
static const int64_t lengths[] = {0,   1,   63,  64,   65,   127,  128,  129,          511,
                                  512, 513, 700, 1537, 3968, 3969, 8191, TALLY_LENGTH, LONGEST_TALLY};

typedef enum Pattern { EVEN, FIRST_BIN, LAST_BIN, MOSTLY_ONE, PATTERNS } Pattern;

static uint8_t roll_bin(Dice *dice, Pattern pattern, int64_t bins) {
    if (pattern == EVEN || (pattern == MOSTLY_ONE && one_in(dice, 50)))
        return (uint8_t)roll_between(dice, 0, bins - 1);
    return (uint8_t)(pattern == FIRST_BIN ? 0 : pattern == LAST_BIN ? bins - 1 : bins / 2);
}

// The tray and the counts end at guard pages, which what is fetched runs past.
START_TEST(counts_like_a_plain_loop) {
    TallyRoutine *routines[MOST_TALLY_ROUTINES];
    int64_t bins = bin_counts[_i];
    Dice dice = {(uint64_t)bins};
    Fenced arrays = {0};
    uint8_t *tray = fenced_add_vector(&arrays, PLICA_U8, TALLY_ROOM)->data;
    uint64_t *counts = fenced_add_vector(&arrays, PLICA_U64, bins)->data, expected[MOST_TALLIED_BINS];
    memcpy(expected, counts, (size_t)bins * sizeof *counts);
    for (int routine = 0; routine < tally_routines(routines); routine++)
        for (int trial = 0; trial < PATTERNS * COUNT_OF(lengths); trial++) {
            int64_t length = lengths[trial / PATTERNS];
            memset(tray, UINT8_MAX, TALLY_ROOM);
            for (int64_t at = 0; at < length; at++)
                expected[tray[at] = roll_bin(&dice, trial % PATTERNS, bins)]++;
            routines[routine](tray, length, counts, bins, (Stream){(const char *)counts, trial % 9});
            REQUIRE(!memcmp(expected, counts, (size_t)bins * sizeof *counts), "routine %d, %d bytes, pattern %d",
                    routine, (int)length, trial % PATTERNS);
        }
    ck_assert(fenced_intact(&arrays));
    fenced_free(&arrays);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("tally");
    ADD_TEST_FOR_EACH(suite, counts_like_a_plain_loop, COUNT_OF(bin_counts));
    return run_named_tests(suite);
}
