// Runs the built tool through the shell, each test in a folder of its own.
#include "tests/support/harness.h"

#include "plica.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *build_folder, *public_header, *builder_header, *blocks_header, *ahead_header, *folder;

// ---- Running ----

typedef struct Outcome {
    int status;
    const char *output, *errors;
} Outcome;

static Outcome shell(const char *command) {
    int status = system(FORMAT("build='%s'; PATH=$build:$PATH; (%s) >.output 2>.errors", build_folder, command));
    return (Outcome){WEXITSTATUS(status), read_test_file(".output"), read_test_file(".errors")};
}

static const char *output_of(const char *command) {
    Outcome outcome = shell(command);
    REQUIRE(outcome.status == 0 && !*outcome.errors, "%s: status %d, %s", command, outcome.status, outcome.errors);
    return outcome.output;
}

static void expect_output(const char *command, const char *expected) {
    const char *output = output_of(command);
    REQUIRE(strcmp(output, expected) == 0, "%s printed\n%sand not\n%s", command, output, expected);
}

static void expect_in_output(const char *command, const char *part) {
    const char *output = output_of(command);
    REQUIRE(strstr(output, part), "%s printed\n%swithout '%s'", command, output, part);
}

// A sanitizer exits with 1 too, so its report is looked for.
static void expect_failure(const char *command, int status, const char *part) {
    Outcome outcome = shell(command);
    REQUIRE(outcome.status == status && strstr(outcome.errors, part) && !*outcome.output &&
                !strstr(outcome.errors, "Sanitizer"),
            "%s: wanted status %d and '%s', but got %d and\n%s%s", command, status, part, outcome.status,
            outcome.output, outcome.errors);
}

// ---- Files ----

static void write_text(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

// As same.plica.
static void write_identity(const char *type) {
    write_text("same.plica", FORMAT("export fn main(x: %s) -> %s { x }\n", type, type));
}

typedef struct Npy {
    int version, header_size;
    const char *dictionary, *data;
    size_t data_size;
} Npy;

#define BYTES(text) text, sizeof(text) - 1
#define DICTIONARY(dtype, order, shape) "{'descr': " dtype ", 'fortran_order': " order ", 'shape': " shape ", }"

static void write_npy(const char *path, Npy npy) {
    FILE *file = fopen(path, "wb");
    ck_assert_ptr_nonnull(file);
    int length_size = npy.version == 1 ? 2 : 4, length = npy.header_size - 8 - length_size;
    fprintf(file, "\x93NUMPY%c%c", npy.version, 0);
    fwrite(&length, length_size, 1, file);
    fprintf(file, "%-*s\n", length - 1, npy.dictionary);
    fwrite(npy.data, 1, npy.data_size, file);
    ck_assert_int_eq(fclose(file), 0);
}

static const Npy SHORTS = {1, 128, DICTIONARY("'<i2'", "False", "(2,)"), BYTES("\1\0\2\1")};

static void enter_folder(void) {
    char path[] = "/tmp/plica-test-XXXXXX";
    ck_assert(mkdtemp(path) && chdir(path) == 0);
    folder = FORMAT("%s", path);
}

static void leave_folder(void) {
    ck_assert_int_eq(system(FORMAT("rm -r %s", folder)), 0);
}

// ---- The command line ----

START_TEST(help_and_version) {
    expect_in_output("plica --help", "Usage: plica run");
    expect_in_output("plica run nothing.plica -h", "--threads");
    expect_output("plica --version", "plica " PLICA_VERSION "\n");
}

static const char *const MISUSES[][2] = {
    {"", "give a command"},
    {"walk a.plica", "no command 'walk'"},
    {"run", "needs a source file"},
    {"run a.plica --fast", "no option '--fast'"},
    {"run a.plica --entry", "--entry needs a value"},
    {"run a.plica --threads 0", "positive whole number"},
    {"run a.plica --threads=2x", "positive whole number"},
    {"run a.plica --asm", "are for 'explain'"},
    {"explain a.plica --asm --llvm", "choose one"},
    {"explain a.plica 1 --llvm", "take no arguments"},
    {"run a.plica 'f64[3]'", "'f64[3]' is only a shape"},
    {"profile a.plica -o out.npy", "-o is for 'run'"},
    {"check a.plica 1", "takes one file"},
    {"bench a.plica -o out.npy", "-o is for 'run'"},
};

START_TEST(misuse_is_explained) {
    expect_failure(FORMAT("plica %s", MISUSES[_i][0]), 2, MISUSES[_i][1]);
}

START_TEST(unwritable_output_is_an_error) {
    expect_failure("plica --help >/dev/full", 1, "standard output");
}

// ---- Literals ----

typedef struct Literal {
    const char *type, *text, *expected;
} Literal;

static const Literal LITERALS[] = {
    {"i8[n]", "[-128, +127, 0x10,]", "[-128, 127, 16]"},
    {"u8", "255", "255"},
    {"i16", "-32768", "-32768"},
    {"i64", "-9223372036854775808", "-9223372036854775808"},
    {"u64", "18446744073709551615", "18446744073709551615"},
    {"bool[n]", "[true,false]", "[true, false]"},
    {"f64[n]", "[0.1, 0.30000000000000004, 100, 1e16, 0.0001, 1e-5, 5e-324]",
     "[0.1, 0.30000000000000004, 100, 1e+16, 0.0001, 1e-05, 5e-324]"},
    {"f32[n]", "[0.1, 16777217, 1e15, 3.4028235e38]", "[0.1, 16777216, 1000000000000000, 3.4028235e+38]"},
    {"f32", "1.00000005960464477539062500001", "1.0000001"}, // 1 if it is rounded twice
    {"f16[n]", "[0.1, 2049, 65504, 6e-8, -inf]", "[0.1, 2048, 65500, 6e-08, -inf]"},
    {"c64[n]", "[1, -2.5j, 0.1+0.2i, 1e3-infj]", "[1+0j, 0-2.5j, 0.1+0.2j, 1000-infj]"},
    {"c128", "nan+1e-300j", "nan+1e-300j"},
    {"f32", "0x1p87", "1.5474251e+26"},
    {"f64[n]", "[-0, NAN, INF]", "[-0, nan, inf]"},
    {"f64", "-inf", "-inf"},
    {"f64", "-.5", "-0.5"},
    {"i32[h, w]", " [ [1, 2, 3] , [4, 5, 6] ] ", "[[1, 2, 3], [4, 5, 6]]"},
    {"i32[n]", "[]", "[]"},
    {"i32[h, w]", "[[], []]", "[]  (i32[2, 0])"},
};

START_TEST(literal_is_read_and_printed) {
    write_identity(LITERALS[_i].type);
    expect_output(FORMAT("plica run same.plica '%s'", LITERALS[_i].text), FORMAT("%s\n", LITERALS[_i].expected));
}

static const Literal BAD_LITERALS[] = {
    {"i8", "128", "x: i8: 128 does not fit in i8"},
    {"i8", "-129", "does not fit"},
    {"u32", "-1", "does not fit"},
    {"u64", "18446744073709551616", "does not fit"},
    {"f32", "1e39", "does not fit in f32"},
    {"f16", "65520", "does not fit in f16"},
    {"c64", "1+1e39j", "does not fit in c64"},
    {"c128", "1+2", "expected a complex number such as 1-2.5j, but found '1+2'"},
    {"c128", "j", "expected a complex number"},
    {"i32", "1.5", "expected an integer, but found '1.5'"},
    {"i32", "", "expected an integer"},
    {"f64", "[1]", "expected a number"},
    {"f64", "1 2", "expected nothing more"},
    {"bool", "truest", "expected true or false"},
    {"f64[n]", "1", "expected '[' or a .npy file"},
    {"f64[n]", "[1 2]", "expected ',' or ']'"},
    {"f64[n]", "[1,,2]", "expected a number"},
    {"f64[n]", "[1, 2", "the argument ends"},
    {"f64[h, w]", "[[1, 2], [3]]", "rows must be of one length"},
};

START_TEST(bad_literal_is_refused) {
    write_identity(BAD_LITERALS[_i].type);
    expect_failure(FORMAT("plica run same.plica '%s'", BAD_LITERALS[_i].text), 1, BAD_LITERALS[_i].expected);
}

START_TEST(long_result_is_abridged_only_on_a_terminal) {
    write_identity("i32[n]");
    expect_output("script -qec \"plica run same.plica [$(seq -s, 101)]\" /dev/null",
                  "[1, 2, 3, ..., 99, 100, 101]  (i32[101])\r\n");
    expect_output("all=\"[$(seq -s ', ' 1000)]\"; test \"$(plica run same.plica \"$all\")\" = \"$all\"", "");
}

// ---- Reading .npy ----

typedef struct NpyCase {
    const char *type;
    Npy npy;
    const char *expected;
} NpyCase;

static const NpyCase FILES[] = {
    {"i16[n]", {1, 128, DICTIONARY("'<i2'", "False", "(2,)"), BYTES("\1\0\2\1")}, "[1, 258]"},
    {"i16[n]", {2, 128, DICTIONARY("'>i2'", "False", "(2,)"), BYTES("\0\1\1\2")}, "[1, 258]"},
    {"u32[n]", {3, 70016, DICTIONARY("'>u4'", "False", "(1,)"), BYTES("\0\0\1\2")}, "[258]"},
    {"f64", {1, 128, DICTIONARY("'>f8'", "False", "()"), BYTES("\x3f\xf8\0\0\0\0\0\0")}, "1.5"},
    {"f16", {1, 128, DICTIONARY("'>f2'", "False", "()"), BYTES("\x3e\0")}, "1.5"},
    {"c64", {1, 128, DICTIONARY("'>c8'", "False", "()"), BYTES("\x3f\xc0\0\0\xc0\0\0\0")}, "1.5-2j"},
    {"f32", {1, 81, DICTIONARY("'<f4'", "False", "()"), BYTES("\0\0\xc0\x3f")}, "1.5"}, // misaligned
    {"bool[n]", {1, 80, DICTIONARY("'|b1'", "False", "(2L,)"), BYTES("\0\1")}, "[false, true]"},
    {"u8[h, w]", {1, 128, DICTIONARY("'|u1'", "True", "(2, 3)"), BYTES("\1\4\2\5\3\6")}, "[[1, 2, 3], [4, 5, 6]]"},
    {"f64[h, w]", {1, 128, DICTIONARY("'<f8'", "False", "(0, 3)"), BYTES("")}, "[]  (f64[0, 3])"},
    {"i8[n]", {1, 128, "{\"shape\":(1,),\"fortran_order\":False,\"descr\":\"i1\"}", BYTES("\xff")}, "[-1]"},
};

START_TEST(file_is_read_and_left_alone) {
    write_identity(FILES[_i].type);
    write_npy("in.npy", FILES[_i].npy);
    write_npy("COPY.NPY", FILES[_i].npy);
    expect_output("plica run same.plica COPY.NPY && cmp in.npy COPY.NPY", FORMAT("%s\n", FILES[_i].expected));
}

static const char *const DTYPES[][3] = {
    {"bool", "? |? bool bool_ b1", "true"},
    {"i8", "b >b int8 byte", "1"},
    {"u8", "B uint8 ubyte", "1"},
    {"i16", "h <h =i2 int16 short", "1"},
    {"u16", ">H >u2", "256"},
    {"i32", "i int32 intc", "1"},
    {"u32", "I uint32 uintc", "1"},
    {"i64", "l q p n int int64 intp long longlong", "1"},
    {"u64", "L Q P N uint uint64 uintp ulong ulonglong", "1"},
    {"f32", "f <f float32 single", "1e-45"},
    {"f64", "d <d =d f8 float float64 double", "5e-324"},
};

START_TEST(every_spelling_of_a_dtype_is_read) {
    const char *type = DTYPES[_i][0];
    write_identity(type);
    size_t size = *type == 'b' ? 1 : (size_t)atoi(type + 1) / 8;
    for (const char *rest = DTYPES[_i][1]; *rest; rest += strspn(rest, " ")) {
        int length = (int)strcspn(rest, " ");
        const char *dictionary = FORMAT(DICTIONARY("'%.*s'", "False", "()"), length, rest);
        write_npy("in.npy", (Npy){1, 128, dictionary, "\1\0\0\0\0\0\0\0", size});
        expect_output("plica run same.plica in.npy", FORMAT("%s\n", DTYPES[_i][2]));
        rest += length;
    }
}

static const char *const BAD_HEADERS[][2] = {
    {DICTIONARY("'float128'", "False", "(1,)"), "extended precision"},
    {DICTIONARY("'<i3'", "False", "(1,)"), "unknown elements"},
    {DICTIONARY("''", "False", "(1,)"), "unknown elements"},
    {DICTIONARY("'<f12'", "False", "(1,)"), "in.npy: unsupported dtype '<f12' (extended precision)"},
    {DICTIONARY("'<c32'", "False", "(1,)"), "extended precision"},
    {DICTIONARY("'|O'", "False", "(1,)"), "Python objects"},
    {DICTIONARY("[('a', '<i2')]", "False", "(1,)"), "a structured array"},
    {DICTIONARY("'<i2'", "False", "(3,)"), "truncated: its shape needs 6 bytes of data, but there are 4"},
    {DICTIONARY("'<i2'", "False", "(4294967296, 4294967296)"), "larger than any file"},
    {DICTIONARY("'<i2'", "False", "(99999999999999999999,)"), "fits in 64 bits"},
    {DICTIONARY("'<i2'", "False", "(1, 1, 1, 1, 1, 1, 1, 1, 1)"), "more than 8 axes"},
    {DICTIONARY("'<i2'", "False", "(-1,)"), "expected a size"},
    {DICTIONARY("'<i2'", "0", "(1,)"), "expected True or False"},
    {"{'descr': '<i2', 'shape': (1,)}", "expected all of"},
    {"{'descr': '<i2", "expected a dtype"},
};

START_TEST(bad_header_is_explained) {
    write_identity("i16[n]");
    write_npy("in.npy", (Npy){1, 128, BAD_HEADERS[_i][0], BYTES("\1\2\3\4")});
    expect_failure("plica run same.plica in.npy", 1, BAD_HEADERS[_i][1]);
}

// The first has padding, a string and a nested array. The second is packed, big-endian and in Fortran order.
START_TEST(a_structured_file_gives_all_the_fields) {
    write_text("f.plica",
               "struct P { at: (i8, i16)[2], k: i16 } export fn main(p: P[n], z: i16) -> (P[n], i16) { (p, z) }");
    write_npy("p.npy",
              (Npy){1, 192,
                    DICTIONARY("[('k', '<i2'), ('s', '|S2'), ('at', [('u', '|i1'), ('', '|V1'), ('v', '<i2')], (2,))]",
                               "False", "(2,)"),
                    BYTES("\1\0ab\2?\3\0\4?\5\0"
                          "\6\0cd\7?\10\0\11?\12\0")});
    const char *fields = "[[2, 4], [7, 9]]\n[[3, 5], [8, 10]]\n[1, 6]\n7\n";
    expect_output("plica run f.plica p.npy 7", fields);
    expect_failure("plica run f.plica p.npy 7 8", 1, "takes 4 arguments, not 5");
    write_text("sum.plica",
               "struct P { k: i16, at: (i8, i16)[2] } export fn main(p: P[n]) -> i64 { sum(p.k * p.at.1[:, 1]) }");
    expect_output("plica run sum.plica p.npy --chunk 1", "65\n");
    write_identity("(i8, i16)[h, w]");
    write_npy("q.npy", (Npy){1, 128, DICTIONARY("[('a', '|i1'), ('b', '>i2')]", "True", "(2, 2)"),
                             BYTES("\1\0\2\3\0\4\5\0\6\7\1\0")});
    expect_output("plica run same.plica q.npy", "[[1, 5], [3, 7]]\n[[2, 6], [4, 256]]\n");
    expect_failure("plica run f.plica q.npy 7", 1, "q.npy: its dtype has no field `at.0`");
}

static const char *const BAD_FILES[][2] = {
    {"true", "in.npy: No such file"},
    {"mkdir in.npy", "not a regular file"},
    {"touch in.npy", "the file is empty"},
    {"echo 1,2,3 >in.npy", "not a .npy file"},
    {"echo PK >in.npy", ".npz archive"},
    {"printf '\\223NUMPY\\4\\0' >in.npy", "version 4.0"},
    {"cat whole.npy whole.npy >in.npy", "needs 4 bytes of data, but there are 136"},
    {"sed '1s/$/\\r/' whole.npy >in.npy", "copied as text"},
    {"head -c 3 whole.npy >in.npy", "ends inside its header"},
    {"head -c 9 whole.npy >in.npy", "ends inside its header"},
    {"head -c 127 whole.npy >in.npy", "ends inside its header"},
};

START_TEST(bad_file_is_explained) {
    write_identity("i16[n]");
    write_npy("whole.npy", SHORTS);
    expect_failure(FORMAT("%s && plica run same.plica in.npy", BAD_FILES[_i][0]), 1, BAD_FILES[_i][1]);
}

// ---- Writing .npy ----

START_TEST(output_is_as_numpy_writes_it) {
    write_identity("i16[n]");
    write_npy("expected.npy", SHORTS);
    expect_output("umask 027; plica run same.plica '[1, 258]' -o out.npy && cmp out.npy expected.npy", "");
    expect_output("stat -c %a out.npy", "640\n");
}

START_TEST(output_may_name_an_input_or_a_link) {
    write_identity("i16[n]");
    write_npy("in.npy", SHORTS);
    expect_output("plica run same.plica in.npy -o in.npy && plica run same.plica in.npy", "[1, 258]\n");
    expect_output("chmod 604 in.npy && ln -s in.npy link.npy && plica run same.plica [7] -o link.npy", "");
    expect_output("plica run same.plica in.npy && stat -c %a in.npy", "[7]\n604\n");
}

START_TEST(output_may_be_a_pipe) {
    write_identity("i16[n]");
    write_npy("in.npy", SHORTS);
    expect_output("plica run same.plica in.npy -o /dev/stdout | cmp - in.npy", "");
}

START_TEST(failed_write_keeps_the_old_file) {
    write_identity("i64[n]");
    write_text("out.npy", "old");
    expect_failure("ulimit -f 4; plica run same.plica \"[$(seq -s, 2000)]\" -o out.npy", 1, "out.npy: File too large");
    expect_output("ls -A | grep -vx -e .output -e .errors; cat out.npy", "out.npy\nsame.plica\nold");
}

START_TEST(outputs_are_saved_together_or_not_at_all) {
    write_text("two.plica", "export fn main(x: i32, y: i32) -> (i32, i32) { (x, y) }");
    expect_failure("plica run two.plica 1 2 -o a.npy", 1, "has 2 results");
    expect_failure("plica run two.plica 1 2 -o a.npy -o nowhere/b.npy", 1, "nowhere/b.npy");
    expect_output("ls -A | grep -vx -e .output -e .errors", "two.plica\n");
    expect_output("plica run two.plica 1 2 -o a.npy -o b.npy && plica run two.plica b.npy a.npy", "2\n1\n");
}

// Its call would never end, so a refusal shows that the outputs were checked first.
static const char ENDLESS[] = "export fn main(x: f64[n]) -> (f64[n], f64[n]) {\n"
                              "    (x, map(x, |v| { var s = v; while s > 0 { s = 0.5 * s + 1; } s })) }\n";

static const char *const BAD_OUTPUTS[][3] = {
    {"true", "-o a.npy -o nowhere/b.npy", "nowhere/b.npy: No such file"},
    {"true", "-o a.npy -o f.plica/b.npy", "Not a directory"},
    {"true", "-o a.npy -o $(printf %0300d 0).npy", "File name too long"},
    {"mkdir b.npy", "-o a.npy -o b.npy", "Is a directory"},
    {"ln -s b.npy b.npy", "-o a.npy -o b.npy", "Too many levels"},
    {"ln -s nowhere/c.npy b.npy", "-o a.npy -o b.npy", "b.npy: No such file"},
    {"true", "-o a.npy -o b.csv", "b.csv: results are saved in NumPy's format"},
    {"true", "-o a.npy -o b.npz", "must end in .npy"},
    {"true", "-o a.npy -o f.plica", "must end in .npy"},
    {"ln -s f.plica b.npy", "-o a.npy -o b.npy", "the program's source"},
    {"true", "-o a.npy -o - >>f.plica", "the program's source"},
    {"true", "-o a.npy -o ./a.npy", "a.npy and ./a.npy are one file"},
    {"ln -s . here", "-o a.npy -o here/a.npy", "are one file"},
    {"ln -s a.npy b.npy", "-o a.npy -o b.npy", "are one file"},
    {"true", "-o x.npy -o - >>x.npy", "are one file"},
    {"true", "-o a.npy -o /dev/fd/5 5<x.npy", "not open for writing"},
    {"true", "-o a.npy -o /dev/fd/9 9>&-", "Bad file descriptor"},
    {"mkfifo pipe", "-o a.npy -o pipe --chunk 1", "can be rewound"},
    {"touch log", "-o a.npy -o - --chunk 1 >>log", "can be rewound"},
};

static void write_endless_program(void) {
    write_identity("f64[n]");
    write_text("f.plica", ENDLESS);
    output_of("plica run same.plica [0,0,1] -o x.npy");
}

START_TEST(bad_output_is_refused_before_the_work) {
    write_endless_program();
    const char *before = output_of(FORMAT("%s && ls -A && cksum f.plica x.npy", BAD_OUTPUTS[_i][0]));
    expect_failure(FORMAT("ulimit -t 20; plica run f.plica x.npy %s", BAD_OUTPUTS[_i][1]), 1, BAD_OUTPUTS[_i][2]);
    expect_output("ls -A && cksum f.plica x.npy", before);
}

START_TEST(output_is_not_for_a_terminal) {
    write_identity("i16[n]");
    expect_in_output("! script -qec 'plica run same.plica [1] -o -' /dev/null", "not for a terminal");
}

START_TEST(output_follows_a_link_to_a_new_file) {
    write_identity("i16[n]");
    output_of("mkdir far && ln -s far/next.npy link.npy && ln -s new.npy far/next.npy");
    expect_output("plica run same.plica [7] -o link.npy && test -L link.npy && plica run same.plica far/new.npy",
                  "[7]\n");
}

START_TEST(output_goes_on_from_where_a_descriptor_stands) {
    write_identity("i16[n]");
    write_text("twice.plica", "export fn main(x: i16[n]) -> (i16[n], i16[n]) { (x, x) }");
    write_npy("in.npy", SHORTS);
    expect_output("echo earlier >log; cat log in.npy in.npy in.npy >expected; "
                  "plica run same.plica in.npy -o /dev/fd/5 5>>log && "
                  "plica run twice.plica in.npy -o - -o /dev/stdout >>log && cmp log expected",
                  "");
    expect_output(
        "(echo earlier; plica run same.plica in.npy -o - --chunk 1; cat in.npy in.npy) >log; cmp log expected", "");
    expect_output("plica run twice.plica in.npy -o /dev/null -o /dev/null --chunk 1", "");
}

static const char *const SIGNALS[] = {"TERM", "XCPU", "USR1", "ALRM", "KILL"};

// The first chunk is saved while the second computes, and the last never ends.
START_TEST(signal_leaves_no_draft) {
    write_endless_program();
    const char *before = output_of("ls -A");
    expect_output(FORMAT("ulimit -c 0; exec 2>/dev/null; plica run f.plica x.npy -o a.npy -o b.npy --chunk 1 & "
                         "until ls -l /proc/$!/fd | grep -c \"$PWD/[#.][0-9p]\" | grep -qx 2; do "
                         "kill -0 $! || break; sleep 0.01; done; "
                         "kill -s %s $!; wait $!; kill -l $?",
                         SIGNALS[_i]),
                  FORMAT("%s\n", SIGNALS[_i]));
    expect_output("ls -A", before);
}

// ---- Programs ----

static const char PROGRAM[] = "export fn inner(x: f64[n], y: f64[n]) -> f64 { sum(x * y) }\n"
                              "export fn pick(x: i32[n], at: i64) -> i32 { x[at] }\n";

START_TEST(defines_and_folders_reach_the_compiler) {
    output_of("mkdir a b && echo 'const A = 1;' >a/a.plica && echo 'type B = f64;' >b/b.plica");
    write_text("p.plica", "import \"a.plica\"; import \"b.plica\"; export fn main() -> B { A }");
    expect_output("PLICA_PATH=b plica run p.plica -I a -DA=2 -D A=-3 -D B=i8", "-3\n");
    expect_failure("plica run p.plica -Ia -Ib -D C=1", 1, "named `C`");
    expect_failure("plica run p.plica -D", 2, "-D needs a value");
}
END_TEST

START_TEST(entry_is_chosen) {
    write_text("two.plica", PROGRAM);
    expect_output("plica run two.plica --entry inner [1,2,3] [4,5,6] --threads 3", "32\n");
    expect_output("plica --entry=pick run two.plica [4,5,6] 1", "5\n");
    expect_failure("plica run two.plica 1", 1, "choose one with --entry");
    expect_failure("plica run two.plica --entry outer", 1, "inner");
    write_text("three.plica", FORMAT("%sexport fn main(x: i8) -> i8 { -x }", PROGRAM));
    expect_output("plica run three.plica -3", "3\n");
}

START_TEST(inout_arguments_follow_the_results) {
    write_text("step.plica", "export fn step(inout m: u8[h, w], inout k: i64) -> i64 { m[0] += 10; k += 1; h }");
    write_npy("m.npy", (Npy){1, 128, DICTIONARY("'|u1'", "True", "(2, 3)"), BYTES("\1\4\2\5\3\6")});
    expect_output("plica check step.plica", "step(inout m: u8[h, w], inout k: i64) -> i64\n");
    expect_output("plica run step.plica m.npy 7", "2\n[[11, 12, 13], [4, 5, 6]]\n8\n");
    expect_output("plica run step.plica m.npy 7 -o h.npy -o m.npy -o k.npy && plica run step.plica m.npy k.npy",
                  "2\n[[21, 22, 23], [4, 5, 6]]\n9\n");
    expect_failure("plica run step.plica m.npy 7 -o h.npy", 1, "3 results, counting what is inout");
    expect_failure("plica run step.plica m.npy 7 --chunk 1", 1, "cannot run as a stream: `m` is inout");
}

START_TEST(failed_call_is_explained) {
    write_text("two.plica", PROGRAM);
    write_npy("shorts.npy", SHORTS);
    expect_failure("plica run two.plica --entry inner [1]", 1, "takes 2 arguments, not 1\n    x: f64[n]\n");
    expect_failure("plica run two.plica --entry inner [1] [1,2]", 1, "f64");
    expect_failure("plica run two.plica --entry pick shorts.npy 0", 1, "i16");
    expect_failure("plica run two.plica --entry pick [1] 1 -o out.npy", 1, "two.plica:2:");
    expect_output("test ! -e out.npy", "");
}

START_TEST(check_lists_exports_or_points_at_errors) {
    write_text("two.plica", PROGRAM);
    expect_output("plica check two.plica", "inner(x: f64[n], y: f64[n]) -> f64\npick(x: i32[n], at: i64) -> i32\n");
    write_text("bad.plica", "export fn main(x: f64) -> f64 {\n    x + missing\n}\n");
    expect_failure("plica check bad.plica", 1, "bad.plica:2:9");
    expect_failure("plica check absent.plica", 1, "absent.plica");
    write_text("generic.plica", "fn main(x: f64) -> f64 { x }");
    expect_failure("plica check generic.plica", 1, "exports nothing; write `export fn`");
}

START_TEST(source_from_any_editor_runs) {
    write_text("saved.plica", "\xef\xbb\xbf// größer\r\nexport fn main(x: i32) -> i32 {\r\n\tx + 1\r\n}\r\n");
    expect_output("plica run saved.plica 1", "2\n");
}

START_TEST(explain_shows_plan_and_code) {
    write_text("two.plica", PROGRAM);
    expect_in_output("plica explain two.plica --entry inner", "fold");
    expect_in_output("plica explain two.plica --llvm", "fmul");
    expect_in_output("plica explain two.plica --asm", "ret");
}

static const char STEPS[] = "export fn main(x: f64[n], at: i64[m], trips: i64) -> f64[m] {\n"
                            "    var v = x;\n"
                            "    for _ in 0..trips {\n"
                            "        v = v * v + 1;\n"
                            "        v = sort(v);\n"
                            "    }\n"
                            "    map(at, |i| v[i])\n"
                            "}\n";

static void expect_parts(const char *command, const char *const *parts) {
    const char *output = output_of(command);
    for (; *parts; parts++)
        REQUIRE(strstr(output, *parts), "no '%s' in\n%s", *parts, output);
}

START_TEST(explain_with_shapes_shows_what_ran) {
    write_text("steps.plica", STEPS);
    expect_parts("plica explain steps.plica 'f64[50000]' 'i64[ 300 ]' 3",
                 (const char *[]){"main: 4 launches", "line 4: 3 launches", "over 50000 elements", "    lanes    ",
                                  "    tiles    ", "sort, line 5: 3 times, of f64[50000]", "line 7: 1 launch\n",
                                  "gathered at computed indices (line 7)", "stores   result: f64[300]", NULL});
}

START_TEST(profile_counts_by_line) {
    write_text("steps.plica", STEPS);
    expect_output("plica profile steps.plica 'f64[50000]' [0,1] 3 | awk '$1 ~ /[0-9]|total/ { print $1, $5, $6, $7 }'",
                  "4 3 2.4 MB\n5 0 2.4 MB\n7 1 48.0 B\ntotal 4 4.8 MB\n");
}

START_TEST(shapes_get_the_documented_data) {
    write_text("data.plica", "export fn main(x: f32[n, 2], y: f64[n], b: bool[n], k: i32[n]) {\n"
                             "    assert(minimum(x) >= 0 && maximum(x) < 1 && maximum(x) > 0.9);\n"
                             "    assert(minimum(y) >= 0 && maximum(y) < 1 && maximum(y) > 0.9);\n"
                             "    assert(any(b) && !all(b) && all(k == 0));\n"
                             "}\n");
    expect_in_output("plica profile data.plica 'f32[99, 2]' 'f64[99]' 'bool[99]' 'i32[99]'", "total");
}

static const char *const BAD_SHAPES[][2] = {
    {"'f64[3' [0] 1", "x: f64[n]: 'f64[3' is no shape"},
    {"'f64[-3]' [0] 1", "is no shape"},
    {"'f64[]' [0] 1", "is no shape"},
    {"'f64[99999999999999999999]' [0] 1", "is no shape"},
    {"'f64[1,1,1,1,1,1,1,1,1]' [0] 1", "is no shape"},
    {"'f32[3]' [0] 1", "expected a shape of f64 with 1 size, but found 'f32[3]'"},
    {"'f64[3, 3]' [0] 1", "expected a shape of f64 with 1 size"},
    {"'f64[4000000000000000000]' [0] 1", "larger than this machine's memory"},
    {"'f64[3]' [0] 'i64[1]'", "trips: i64: a scalar needs a value"},
    {"'f64[3]'", "takes 3 arguments, not 1"},
    {"'f64[0]' 'i64[1]' 0", "steps.plica:7:"},
};

START_TEST(bad_shape_is_explained) {
    write_text("steps.plica", STEPS);
    expect_failure(FORMAT("plica explain steps.plica %s", BAD_SHAPES[_i][0]), 1, BAD_SHAPES[_i][1]);
}

START_TEST(bench_reports_each_stage) {
    write_identity("f64[n]");
    const char *output = output_of("plica bench same.plica [1,2] --threads 3");
    static const char *const parts[] = {" 3\n", "check and plan", "machine code", "first call", "warm call, median"};
    for (int i = 0; i < COUNT_OF(parts); i++)
        REQUIRE(strstr(output, parts[i]), "no '%s' in\n%s", parts[i], output);
}

// ---- Chunks ----

static void write_chunked_inputs(void) {
    write_text("chunks.plica",
               "export fn make(k: i64) -> (i64[k, 2], i64[3]) { (reshape(iota(2 * k), (k, 2)), iota(3)) }\n"
               "export fn main(a: i64[n, 2], b: i64[n, 2], w: i64[3]) -> (i64[n, 2], i64[_], i64) {\n"
               "    (cumsum(a, axis(0)), filter(sum(b, axis(1)), |v| v % 3 == w[1]), sum(a * b)) }\n"
               "export fn total(a: i64[n, 2]) -> i64 { sum(a) }\n"
               "export fn inverse(a: i64[n, 2]) -> i64[n, 2] { 1 / (a - 77) }\n"
               "export fn centre(a: i64[n, 2]) -> i64[n, 2] { a - sum(a) }\n");
    output_of("plica run chunks.plica --entry make 50 -o a.npy -o w.npy && "
              "plica run chunks.plica --entry make 0 -o none.npy -o w.npy");
}

START_TEST(chunks_give_the_same_files) {
    write_chunked_inputs();
    expect_output("for a in a.npy none.npy; do for rows in 1 7 99; do "
                  "plica run chunks.plica $a $a w.npy -o 1.npy -o 2.npy -o 3.npy && "
                  "plica run chunks.plica $a $a w.npy -o 4.npy -o 5.npy -o 6.npy --chunk $rows && "
                  "cmp 1.npy 4.npy && cmp 2.npy 5.npy && cmp 3.npy 6.npy || exit; done; done",
                  "");
    expect_output("plica run chunks.plica --entry total a.npy --chunk 8", "4950\n");
    expect_in_output("script -qec 'plica run chunks.plica --entry total a.npy --chunk 25' /dev/null",
                     "#    "
                     "                ]  50%");
}

START_TEST(chunks_that_cannot_run_are_explained) {
    write_chunked_inputs();
    expect_failure("plica run chunks.plica --entry centre a.npy --chunk 8 -o x.npy", 1, "second pass");
    expect_failure("plica run chunks.plica --entry inverse a.npy --chunk 8", 1, "save it with -o");
    expect_failure("plica run chunks.plica --entry inverse a.npy --chunk 8 -o x.npy", 1, "by zero");
    expect_failure("plica run chunks.plica a.npy none.npy w.npy --chunk 8 -o x.npy -o y.npy -o z.npy", 1,
                   "rows 0:8 and 0:0");
    expect_failure("plica run chunks.plica --entry total '[[1, 2]]' --chunk 8", 1,
                   "needs an array that is a .npy file");
    expect_failure("plica run chunks.plica --chunk 0", 2, "--chunk takes a positive whole number");
    expect_output("ls -A | grep -v '^.output\\|^.errors'", "a.npy\nchunks.plica\nnone.npy\nw.npy\n");
}

// ---- The shared library ----

START_TEST(building_writes_an_object_and_spares_other_headers) {
    write_text("own.plica", "extern fn g(x: f64) -> f64;\nexport fn f(x: f64) -> f64 { g(x) }");
    write_text("own.h", "int mine;\n");
    expect_output("plica build own.plica -o own --scalar g 2>&1 | grep -c 'not replaced'; cat own.h", "1\nint mine;\n");
    expect_output("plica build own.plica -o made 2>&1 | grep -c 'with --step or with --scalar'", "1\n");
    expect_output("plica build own.plica -o made --step g && plica build own.plica -o made --scalar=g && "
                  "grep -c made_load made.h && nm -g --format=just-symbols made.o",
                  "1\nmade_load\nplica_load\n");
    expect_output("plica check own.plica --small 2>&1 | grep -c \"is for 'build'\"", "1\n");
}
END_TEST

START_TEST(library_exports_the_header_and_nothing_else) {
    write_text("plica.h", FORMAT("%s%s%s%s", public_header, builder_header, blocks_header, ahead_header));
    expect_output(
        "sed -n 's/^PLICA_API.*[ *]\\(plica_[a-z_]*\\)(.*/\\1/p' plica.h | sort >declared && "
        "nm -D --defined-only --format=just-symbols \"$build/libplica.so\" | grep -v ^plica_stub_ | sort >exported && "
        "grep -q plica_call declared && diff declared exported",
        "");
}

START_TEST(library_has_a_versioned_soname) {
    expect_in_output("readelf -d \"$build/libplica.so\" | grep SONAME",
                     FORMAT("[libplica.so.%d]", atoi(PLICA_VERSION)));
}

static TCase *gather_tests(void) {
    TCase *tests = tcase_create("tool");
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    tcase_add_test(tests, help_and_version);
    tcase_add_loop_test(tests, misuse_is_explained, 0, COUNT_OF(MISUSES));
    tcase_add_test(tests, unwritable_output_is_an_error);
    tcase_add_loop_test(tests, literal_is_read_and_printed, 0, COUNT_OF(LITERALS));
    tcase_add_loop_test(tests, bad_literal_is_refused, 0, COUNT_OF(BAD_LITERALS));
    tcase_add_test(tests, long_result_is_abridged_only_on_a_terminal);
    tcase_add_loop_test(tests, file_is_read_and_left_alone, 0, COUNT_OF(FILES));
    tcase_add_loop_test(tests, every_spelling_of_a_dtype_is_read, 0, COUNT_OF(DTYPES));
    tcase_add_test(tests, a_structured_file_gives_all_the_fields);
    tcase_add_loop_test(tests, bad_header_is_explained, 0, COUNT_OF(BAD_HEADERS));
    tcase_add_loop_test(tests, bad_file_is_explained, 0, COUNT_OF(BAD_FILES));
    tcase_add_test(tests, output_is_as_numpy_writes_it);
    tcase_add_test(tests, output_may_name_an_input_or_a_link);
    tcase_add_test(tests, output_may_be_a_pipe);
    tcase_add_test(tests, failed_write_keeps_the_old_file);
    tcase_add_test(tests, outputs_are_saved_together_or_not_at_all);
    tcase_add_loop_test(tests, bad_output_is_refused_before_the_work, 0, COUNT_OF(BAD_OUTPUTS));
    tcase_add_test(tests, output_is_not_for_a_terminal);
    tcase_add_test(tests, output_follows_a_link_to_a_new_file);
    tcase_add_test(tests, output_goes_on_from_where_a_descriptor_stands);
    tcase_add_loop_test(tests, signal_leaves_no_draft, 0, COUNT_OF(SIGNALS));
    tcase_add_test(tests, entry_is_chosen);
    tcase_add_test(tests, defines_and_folders_reach_the_compiler);
    tcase_add_test(tests, inout_arguments_follow_the_results);
    tcase_add_test(tests, failed_call_is_explained);
    tcase_add_test(tests, check_lists_exports_or_points_at_errors);
    tcase_add_test(tests, source_from_any_editor_runs);
    tcase_add_test(tests, explain_shows_plan_and_code);
    tcase_add_test(tests, explain_with_shapes_shows_what_ran);
    tcase_add_test(tests, profile_counts_by_line);
    tcase_add_test(tests, shapes_get_the_documented_data);
    tcase_add_loop_test(tests, bad_shape_is_explained, 0, COUNT_OF(BAD_SHAPES));
    tcase_add_test(tests, bench_reports_each_stage);
    tcase_add_test(tests, chunks_give_the_same_files);
    tcase_add_test(tests, chunks_that_cannot_run_are_explained);
    tcase_add_test(tests, building_writes_an_object_and_spares_other_headers);
    tcase_add_test(tests, library_exports_the_header_and_nothing_else);
    tcase_add_test(tests, library_has_a_versioned_soname);
    return tests;
}

int main(void) {
    build_folder = realpath(BUILD_FOLDER, NULL);
    public_header = read_test_file("include/plica.h");
    builder_header = read_test_file("include/plica_build.h");
    ahead_header = read_test_file("include/plica_ahead.h");
    blocks_header = read_test_file("include/plica_blocks.h");
    setenv("LC_ALL", "C", true);
    Suite *suite = suite_create("cli");
    suite_add_tcase(suite, gather_tests());
    return run_named_tests(suite);
}
