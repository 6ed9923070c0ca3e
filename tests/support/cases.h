// Programs with their expectations in comments: tests/cases/*.plica, and the `plica` blocks of the documentation.
//
// Blank lines separate cases. Each is a whole program, whose line 1 is its first line that is not a comment, and
// whose first export is called. These comments mean something:
//
//     // in: VALUES       starts a trial with these arguments; notation.h says how values are written
//     // out: VALUES      its results, with tuples flattened
//     // error: STATUS    or how it fails, while compiling or running. A failure to compile needs no `in`
//     // message: TEXT    a part of the error's message; there may be several
//     // at: LINE:COLUMN  where the error points; the column is optional
//     // huge: WHY        the case is too large to interpret, and only runs compiled
//     // cpu only: WHY    the language promises this on no GPU
//
// A program without any only has to compile, and a block of documentation without any is one program.
#ifndef PLICA_TESTS_CASES_H
#define PLICA_TESTS_CASES_H

#include "lib/base/error.h"
#include "tests/support/fenced.h"
#include "tests/support/harness.h"

typedef struct Trial {
    int line;
    const char *in, *out, *error, *at; // each may be NULL
    LIST(const char *) messages;
} Trial;

typedef struct Case {
    const char *name; // "tests/cases/folds.plica:12 dot"
    const char *text;
    LIST(Trial) trials;
    bool huge, cpu_only;
} Case;

typedef LIST(Case) Cases;

Cases read_cases(void);

// The rest fail the test, mentioning `how` the case was run, when an expectation is not met.

// Judges the status of compiling, and returns whether there are trials left to run.
bool expect_compilation(const Case *c, plica_status status, const char *how);

// Judges a call. `results` matter only if `status` is PLICA_OK.
void expect_outcome(const Case *c, const Trial *trial, const plica_signature *signature, plica_status status,
                    const Fenced *results, const char *how);

void read_arguments(const Trial *trial, const plica_signature *signature, Fenced *args);

#endif
