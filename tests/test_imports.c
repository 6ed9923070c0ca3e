// Programs of several files, and the host's constants and types. Each test has a folder of its own.
#include "tests/support/harness.h"

#include "plica.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char folder[] = "/tmp/plica-imports-XXXXXX";

static void write_text(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    REQUIRE(file && fputs(text, file) >= 0 && !fclose(file), "cannot write %s", path);
}

static void enter_folder(void) {
    REQUIRE(mkdtemp(folder) && !chdir(folder) && !mkdir("physics", 0700) && !mkdir("far", 0700), "no folder");
    write_text("physics/units.plica", "const SCALE = 10; type Real = f64;\n");
    write_text("physics/eos.plica", "\xef\xbb\xbfimport \"units.plica\";\r\n"
                                    "const GHOSTS = 1; type Pair = Real[2];\r\n"
                                    "fn pressure(v) { Real(SCALE) * v }\r\n"
                                    "fn third(a) { a[2] }\r\n"
                                    "export fn main() -> f64 { 7 }\r\n");
    write_text("far/tools.plica", "fn twice(v) { 2 * v } const SCALE = 3;\n");
    write_text("far/point.plica", "struct P { a: f64 } fn first(p: P) { p.a }\n");
    write_text("far/round.plica", "import \"../main.plica\";\n");
    write_text("far/broken.plica", "\nfn f() { missing }\n");
}

static void remove_folder(void) {
    REQUIRE(!system(FORMAT("rm -r %s", folder)), "cannot remove %s", folder);
}

static plica_status compile(const char *text, const char *define, plica_program **program) {
    plica_context *context;
    REQUIRE(!plica_context_create(&(plica_options){.path = ":nowhere:far"}, &context), "%s", plica_last_error());
    write_text("main.plica", text);
    plica_status status = plica_compile_file_with(context, "main.plica", &define, define != NULL, program);
    plica_context_free(context);
    return status;
}

// Gives the result, or else the message.
static const char *outcome(const char *text, const char *define) {
    plica_program *program;
    double x[] = {1, 2}, value = 0;
    plica_status status = compile(text, define, &program);
    if (!status)
        status = plica_call(plica_find(program, "main"), (plica_array[]){PLICA_ARRAY(x, 2)}, 1,
                            (plica_array[]){PLICA_SCALAR(&value)}, 1);
    const char *said = status ? FORMAT("%s %s", plica_status_name(status), plica_last_error()) : FORMAT("%g.", value);
    REQUIRE(!program || !plica_function_at(program, 1), "an imported export is exported again");
    plica_program_free(program);
    return said;
}

#define MAIN(body) "export fn main(x: f64[n]) -> f64 { " body " }\n"
#define EOS "import \"physics/eos.plica\";"
#define AS_EOS "import \"physics/eos.plica\" as eos;"

static const struct {
    const char *text, *define, *start, *part;
} programs[] = {
    {MAIN("pressure(sum(x))") EOS EOS, NULL, "30."},
    {AS_EOS "import \"tools.plica\";" MAIN("twice(eos.pressure(x[1])) + SCALE + eos.main() * eos.GHOSTS"), NULL, "50."},
    {AS_EOS "export fn main(x: f64[n + eos.GHOSTS]) -> f64 { let p: eos.Pair = x; f64(n) + p[1] }", NULL, "3."},
    {AS_EOS "export fn main(x: f64[eos.GHOSTS + n]) -> f64 { sum(map(x, eos.pressure)) + f64(n) }", NULL, "31."},
    {AS_EOS "type Row = f64[eos.GHOSTS];" MAIN("let (eos, r): ((f64, f64), Row) = ((4, 5), x[1:]); eos.1 + r[0]"), NULL,
     "7."},
    {EOS "import \"./physics/../physics/units.plica\" as u;" MAIN("pressure(u.Real(u.SCALE))"), "SCALE=-0.5", "0.25."},
    {AS_EOS MAIN("f64(eos.pressure(1) + 1e-10) - 10"), "Real=f32", "0."},
    {"const W = [1, 1];" MAIN("dot(x, W)"), "W=[3, -4,]", "-5."},
    {"const ON = (true, 1);" MAIN("if ON.0 { 1 } else { ON.1 }"), "ON=(false, -INF)", "-inf."},
    {"import \"tools.plica\" as as;" MAIN("as.twice(x[1])"), NULL, "4."},

    {"import \"no.plica\";", NULL, "COMPILE main.plica:1:8: cannot find", "no.plica, nowhere/no.plica, far/no.plica"},
    {"import \"far\";", NULL, "COMPILE main.plica:1:8: cannot find"},
    {"import \"round.plica\";", NULL,
     "COMPILE far/round.plica:1:8:", "main.plica imports far/round.plica, which imports main.plica"},
    {"import \"broken.plica\";", NULL, "COMPILE far/broken.plica:2:10: unknown name"},
    {EOS MAIN("third(x)"), NULL, "INDEX physics/eos.plica:4:"},
    {EOS MAIN("third(n)"), NULL, "COMPILE physics/eos.plica:4:", "line 1"},
    {EOS MAIN("SCALE"), NULL, "COMPILE main.plica:1:", "physics/units.plica declares one"},
    {EOS "const GHOSTS = 2;" MAIN("GHOSTS"), NULL, "COMPILE", "both at physics/eos.plica:2 and at main.plica:1"},
    {EOS "type Pair = f64; fn f(p: Pair) { p }", NULL, "COMPILE", "both at"},
    {AS_EOS MAIN("eos.presure(1)"), NULL, "COMPILE", "\"physics/eos.plica\" does not declare `presure`"},
    {"import \"point.plica\" as m; struct P { a: f64 }" MAIN("m.first(P(1))"), NULL, "COMPILE", "two files each"},
    {AS_EOS MAIN("eos"), NULL, "COMPILE", "is an imported file"},
    {AS_EOS "fn eos() { 1 }", NULL, "COMPILE", "already declared"},
    {"fn f(p: eos.Pair) { p }", NULL, "COMPILE", "no imported file is named `eos`"},
    {"import eos;", NULL, "COMPILE", "write import \"file.plica\";"},
    {"export fn main(x: f64[n + G]) {}", NULL, "COMPILE", "unknown name `G`"},
    {"export fn main(x: f64[2 * n]) {}", NULL, "COMPILE", "with constants added"},

    {EOS, "SCAL=1", "COMPILE", "no `const` or `type` named `SCAL`; it has SCALE, Real, GHOSTS, Pair"},
    {EOS, "pressure=1", "COMPILE", "no `const` or `type`"},
    {EOS, "SCALE", "ARGUMENT", "NAME=VALUE"},
    {EOS, "SCALE=", "COMPILE <the value for SCALE>:1:1:"},
    {EOS, "SCALE=1; fn g() { 2 }", "COMPILE <the value for SCALE>:1:2: expected the end"},
    {EOS, "SCALE=pressure(1)", "COMPILE", "must be a literal"},
    {EOS, "SCALE=1 + 2 * 3", "COMPILE", "must be a literal"},
    {EOS, "SCALE=f32", "COMPILE", "must be a literal"},
    {EOS, "Real=3", "COMPILE", "expected a type"},
    {EOS, "Real=float", "COMPILE <the value for Real>:1:1: unknown type"},
};

START_TEST(program_gives) {
    enter_folder();
    const char *said = outcome(programs[_i].text, programs[_i].define), *part = programs[_i].part;
    remove_folder();
    REQUIRE(strstr(said, programs[_i].start) == said && (!part || strstr(said, part)), "%s", said);
}
END_TEST

START_TEST(text_imports_only_from_the_path) {
    enter_folder();
    plica_program *program;
    setenv("PLICA_PATH", "far", true);
    ck_assert_int_eq(plica_compile(NULL, EOS, &program), PLICA_ERROR_COMPILE);
    ck_assert_int_eq(plica_compile(NULL, FORMAT("import \"%s/far/tools.plica\";", folder), &program),
                     PLICA_ERROR_COMPILE);
    ck_assert_int_eq(plica_compile(NULL, "import \"tools.plica\";" MAIN("twice(x[0])"), &program), PLICA_OK);
    plica_program_free(program);
    remove_folder();
}
END_TEST

START_TEST(limits_cover_all_files) {
    enter_folder();
    for (int file = 0; file < 300; file++)
        write_text(FORMAT("%d.plica", file), FORMAT("import \"%d.plica\";", file + 1));
    ck_assert_ptr_nonnull(strstr(outcome("import \"0.plica\";", NULL), "LIMIT 254.plica:1:8: a program cannot have"));
    write_text("0.plica", FORMAT("%*s", 3 << 20, ""));
    write_text("1.plica", FORMAT("%*s", 1 << 20, ""));
    ck_assert_ptr_nonnull(strstr(outcome("import \"0.plica\"; import \"1.plica\";", NULL), "LIMIT main.plica:1:26:"));
    remove_folder();
}
END_TEST

START_TEST(a_profile_tells_files_apart) {
    enter_folder();
    write_text("far/sums.plica", "fn total(a) { sum(a) }");
    plica_program *program;
    plica_function *recorder;
    char *text;
    double x[] = {1, 2}, value;
    REQUIRE(!compile("import \"sums.plica\";" MAIN("total(sort(x))"), NULL, &program), "%s", plica_last_error());
    ck_assert(!plica_recorder_create(plica_find(program, "main"), &recorder));
    ck_assert(!plica_call(recorder, (plica_array[]){PLICA_ARRAY(x, 2)}, 1, (plica_array[]){PLICA_SCALAR(&value)}, 1));
    ck_assert(!plica_explain(recorder, PLICA_PROFILE, &text));
    const char *own = strstr(text, "\n    1 "), *imported = strstr(text, "\nin far/sums.plica:\n    1 ");
    REQUIRE(own && imported && own < imported, "%s", text);
    free(text);
    plica_recorder_free(recorder);
    plica_program_free(program);
    remove_folder();
}
END_TEST

int main(void) {
    Suite *suite = suite_create("imports");
    ADD_TEST_FOR_EACH(suite, program_gives, COUNT_OF(programs));
    ADD_TEST(suite, text_imports_only_from_the_path);
    ADD_TEST(suite, limits_cover_all_files);
    ADD_TEST(suite, a_profile_tells_files_apart);
    return run_named_tests(suite);
}
