// Shorthand for the tests of plica.h, which build their own plica_arrays as a user would.
#ifndef PLICA_TESTS_CALLING_H
#define PLICA_TESTS_CALLING_H

#include "tests/support/compiled.h"

#include <string.h>

// Calls the program's first export on two C arrays of plica_array.
#define CALL(program, args, results) \
    plica_call(plica_function_at(program, 0), args, COUNT_OF(args), results, COUNT_OF(results))

#define EXPECT_STATUS(call, expected)                                                               \
    do {                                                                                            \
        plica_status status_ = (call);                                                              \
        REQUIRE(status_ == (expected), "%s gave %s, not %s: %s", #call, plica_status_name(status_), \
                plica_status_name(expected), status_ ? plica_last_error() : "");                    \
    } while (0)

#define EXPECT_OK(call) EXPECT_STATUS(call, PLICA_OK)

#define EXPECT_MESSAGE(part) REQUIRE(strstr(plica_last_error(), part), "`%s` is not in: %s", part, plica_last_error())

// EXPECT_ITEMS(double, data, 1, 2, 3)
#define EXPECT_ITEMS(type, data, ...) ck_assert_mem_eq(data, ((type[]){__VA_ARGS__}), sizeof((type[]){__VA_ARGS__}))

#endif
