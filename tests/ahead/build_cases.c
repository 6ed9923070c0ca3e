// usage: build_cases FOLDER
//
// Builds each case into an object there, for run_cases.c. Most get only the general variants, which must serve every
// launch and which the JIT never runs; one in PLICA_FULL_EVERY gets the usual ones too.
#include "tests/support/built.h"
#include "tests/support/cases.h"

#include <stdlib.h>

enum { FULL_EVERY = 40 };

static Cases cases;
static const char *folder;

START_TEST(built) {
    const Case *c = &cases.items[_i];
    plica_recipe recipe = {FORMAT("case_%d", _i), .source = c->text,
                           .small = _i % integer_setting("PLICA_FULL_EVERY", FULL_EVERY) != 0};
    expect_compilation(c, write_object(recipe, FORMAT("%s/%s.o", folder, recipe.name)), "built");
}
END_TEST

int main(int count, char **words) {
    if (count != 2)
        return EXIT_FAILURE;
    folder = words[1];
    Suite *suite = suite_create("building cases");
    cases = read_cases();
    EACH (c, cases)
        if (c.trials.count)
            add_named_test(suite, c.name, built, c_at);
    return run_named_tests(suite);
}
