// Compiling and calling through plica.h. A program's first export is the one called. It gets a copy of each `inout`
// argument, which then follows its results.
#ifndef PLICA_TESTS_COMPILED_H
#define PLICA_TESTS_COMPILED_H

#include "tests/support/fenced.h"
#include "tests/support/harness.h"

// Serial; the least that is parallel; one that divides nothing evenly; more than there are cores.
enum { THREAD_CHOICES = 4 };
extern const int thread_choices[THREAD_CHOICES];

// In a context of its own, which ends with the program.
plica_status compile_with_options(plica_options options, const char *text, plica_program **program);
plica_program *must_compile(int threads, const char *text);

// Lets the library allocate, and adds copies of what it gives to `results`.
plica_status call_allocating(const plica_program *program, const Fenced *args, Fenced *results);
plica_status call_function_allocating(const plica_function *function, const Fenced *args, Fenced *results);

// Adds arrays shaped like `examples` to `results`, and has the call fill them in. Those with a `_` dimension are
// packed whatever the placement, and have just enough capacity.
plica_status call_into(const plica_program *program, const Fenced *args, const Fenced *examples, Placement placement,
                       Fenced *results);

// Calls into guarded memory. Returns NULL, or how that failed to give exactly `expected`.
const char *call_difference(const plica_program *program, const Fenced *args, const Fenced *expected,
                            Placement placement);

// ---- Narrower processors ----

// The processors whose code this machine can run: its own, "native", and then narrower ones.
int processor_count(void);
const char *processor_name(int processor);

// For contexts made from now on. The first puts PLICA_CPU back as the environment had it.
void use_processor(int processor);

// Adds `test` once for each processor, with the processor's name after its own. The test begins with
// `int index = enter_processor(_i);`.
void add_test_per_processor(Suite *suite, const char *name, const TTest *test, int index);
int enter_processor(int combined_index);

#endif
