// Messages on standard error. A function that fails reports why, once, and returns false.
#ifndef PLICA_CLI_REPORT_H
#define PLICA_CLI_REPORT_H

#include "plica.h"

// Prints "plica: message" and returns false.
bool fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Prints "plica: path: " and what errno means, and returns false.
bool fail_on_file(const char *path);

// Whether `status` is PLICA_OK; if not, prints the library's message.
bool succeeded(plica_status status);

// Zeroed memory. The tool ends if there is none.
void *allocate(size_t count, size_t size);

#endif
