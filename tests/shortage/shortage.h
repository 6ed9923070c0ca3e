// Makes the library's own requests for memory, files and threads fail. The linker sends them here (see mk/test.mk);
// those that LLVM and the C library make for themselves are not seen.
#ifndef PLICA_TESTS_SHORTAGE_H
#define PLICA_TESTS_SHORTAGE_H

#include <stdbool.h>

typedef enum Shortage {
    SHORT_ONCE,     // one request fails
    SHORT_FOR_GOOD, // it and all the later ones do
    SHORT_IN_ARENA, // one allocation from an arena fails, as any may when its chunk is full
    SHORTAGE_KINDS,
} Shortage;

// The shortage sets in after this many requests.
void begin_shortage(Shortage kind, long requests);

// Requests succeed from here on. Returns the name of the one that failed first, or NULL.
const char *relieve_shortage(void);

// Returns the name of a request since begin_shortage() whose outcome has not been given back, or NULL.
const char *end_shortage(void);

#endif
