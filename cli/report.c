#include "cli/report.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool fail(const char *format, ...) {
    va_list values;
    va_start(values, format);
    fputs("plica: ", stderr);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
    va_end(values);
    return false;
}

bool fail_on_file(const char *path) {
    return fail("%s: %s", path, strerror(errno));
}

bool succeeded(plica_status status) {
    // No prefix here: editors look for "file:line:column" at the start of a line.
    if (status != PLICA_OK)
        fprintf(stderr, "%s\n", plica_last_error());
    return status == PLICA_OK;
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory) {
        fail("out of memory");
        exit(EXIT_FAILURE);
    }
    return memory;
}
