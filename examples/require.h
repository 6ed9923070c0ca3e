// The examples' whole handling of errors.
#ifndef PLICA_EXAMPLES_REQUIRE_H
#define PLICA_EXAMPLES_REQUIRE_H

#include <plica.h>

#include <err.h>
#include <stdlib.h>

static inline void require(plica_status status) {
    if (status != PLICA_OK)
        errx(EXIT_FAILURE, "%s", plica_last_error());
}

#endif
