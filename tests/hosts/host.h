// What the small host programs share. Each is linked to libplica.so as a user's would be.
#ifndef PLICA_TESTS_HOST_H
#define PLICA_TESTS_HOST_H

#include "plica.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#define MUST(condition)                                                              \
    do {                                                                             \
        if (!(condition)) {                                                          \
            fprintf(stderr, "%s:%d: %s is false\n", __FILE__, __LINE__, #condition); \
            _exit(1);                                                                \
        }                                                                            \
    } while (0)

#define HALVES "export fn halves(n: i64) -> f64 { sum(generate(n, |i| f64(i % 2) * 0.5)) }"

// Large enough to use every thread.
static inline void call_halves(__typeof__(plica_call) *call, const plica_function *halves) {
    int64_t n = 1 << 20;
    double total = 0;
    plica_array argument = PLICA_SCALAR(&n), result = PLICA_SCALAR(&total);
    MUST(call(halves, &argument, 1, &result, 1) == PLICA_OK && total == 1 << 18);
}

static inline void compile_and_call(void) {
    plica_program *program;
    MUST(plica_compile(NULL, HALVES, &program) == PLICA_OK);
    call_halves(plica_call, plica_find(program, "halves"));
    plica_program_free(program);
}

#define IMPORT(name) ((__typeof__(name) *)dlsym(library, #name))

// The same, for a program that has the library from dlopen().
static inline void use_loaded(void *library) {
    plica_program *program;
    MUST(library && IMPORT(plica_compile)(NULL, HALVES, &program) == PLICA_OK);
    call_halves(IMPORT(plica_call), IMPORT(plica_find)(program, "halves"));
    IMPORT(plica_program_free)(program);
}

#endif
