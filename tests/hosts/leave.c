// Exits, after the given microseconds, with nothing freed and futures still compiling or running. A handler that was
// registered before the library's first use then uses it once more.
#include "tests/hosts/host.h"

#include <stdlib.h>

static void submit_endless(void) {
    static int64_t n = 1, never;
    static plica_array argument, result;
    plica_context *context;
    plica_program *program;
    argument = PLICA_SCALAR(&n);
    result = PLICA_SCALAR(&never);
    MUST(!plica_context_create(NULL, &context));
    MUST(!plica_compile(context, "export fn f(n: i64) -> i64 { var k = n; while k > 0 { k |= 1; } k }", &program));
    MUST(!plica_submit(plica_find(program, "f"), &argument, 1, &result, 1, &(plica_future *){NULL}));
}

int main(int count, char **words) {
    MUST(count == 2 && atexit(compile_and_call) == 0);
    submit_endless();
    usleep(strtoul(words[1], NULL, 10));
}
