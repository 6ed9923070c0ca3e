// Reads and reports fractions in the environment's locale, which has a decimal comma.
#include "tests/hosts/host.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

static bool has_comma(void) {
    return !strcmp(localeconv()->decimal_point, ",");
}

static void check_listing(plica_listing listing, const char *number) {
    plica_program *program;
    char *text;
    MUST(!plica_compile(NULL, HALVES, &program) && !plica_explain(plica_find(program, "halves"), listing, &text));
    MUST(strstr(text, number));
    free(text);
    plica_program_free(program);
}

int main(void) {
    MUST(setlocale(LC_ALL, "") && has_comma());
    compile_and_call();
    check_listing(PLICA_PLAN, "0.5");
    check_listing(PLICA_LLVM, "5.0");
    MUST(has_comma());
}
