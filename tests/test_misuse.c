// Gives every function of the library every kind of value. The prelude's private built-ins trust their arguments, so
// a function that forgot to check one would crash here, or give a plan that fails verification.
#include "lib/syntax/tree.h"
#include "tests/support/harness.h"

#include <stdio.h>
#include <string.h>

enum { MOST_ARGUMENTS = 5 };

static const char *const values[] = {
    "x",      "m",       "ix",      "x > 0", "n",        "2",          "0.5",       "true",  "[1, 2]", "zip(x, ix)",
    "(n, n)", "(x, ix)", "axis(0)", "|a| a", "|a, b| a", "|a| (a, x)", "|a| a > 0", "CLAMP", "{}",     "w",
};

typedef LIST(const char *) Names;

static Names public_names(void) {
    Names names = {0};
    const Symbols *symbols = library_symbols(&test_arena);
    EACH (symbol, symbols->table)
        if (symbol && symbol->library && symbol->kind == TOKEN_NAME && symbol->text[0] != '_')
            PUSH(&test_arena, names, symbol->text);
    return names;
}

// `choice` has a digit for each argument. Gives whether the function takes that many.
static bool try_call(const char *name, int count, uint64_t choice) {
    char arguments[128] = "", text[512];
    for (int at = 0; at < count; at++, choice /= COUNT_OF(values))
        sprintf(arguments + strlen(arguments), "%s, ", values[choice % COUNT_OF(values)]);
    snprintf(text, sizeof text,
             "export fn f(x: f64[n], m: f64[n, n], ix: i32[n]) { let _ = stencil(x, 0, |w| { let _ = %s(%s); 0 }); }",
             name, arguments);
    note_progress(text);
    plica_program *program;
    plica_status status = plica_compile(NULL, text, &program);
    plica_program_free(program);
    REQUIRE(!status || status == PLICA_ERROR_COMPILE, "%s: %s", text, plica_last_error());
    return !status || !strstr(plica_last_error(), FORMAT("`%s` takes ", name));
}

static Names names;

// PLICA_COUNT is the most calls for each number of arguments. A prime stride spreads them over all the choices.
START_TEST(any_arguments_give_a_plan_or_an_error) {
    uint64_t most = (uint64_t)integer_setting("PLICA_COUNT", 100), choices = 1;
    for (int count = 1; count <= MOST_ARGUMENTS; count++) {
        choices *= COUNT_OF(values);
        for (uint64_t call = 0; call < most && call < choices; call++)
            if (!try_call(names.items[_i], count, call * 1299709 % choices))
                break;
    }
}
END_TEST

int main(void) {
    Suite *suite = suite_create("misuse");
    names = public_names();
    EACH (name, names)
        add_named_test(suite, name, any_arguments_give_a_plan_or_an_error, name_at);
    return run_named_tests(suite);
}
