#include "bench/limits/programs.h"

#include <stdio.h>
#include <string.h>

enum { LONG_NAME_LETTERS = 100000 };

#define OF_SCALAR(body) "export fn f(x: i64) -> i64 {\n" body "\n}"
#define OF_ARRAY(result, body) "export fn f(x: f64[n]) -> " result " {\n" body "\n}"

// Only 40 deep, but with 2^40 leaves.
#define DOUBLING(leaf) \
    "fn twice(x, k) { if k == 0 { " leaf " } else { twice(twice(x, k - 1), k - 1) } }\n" OF_SCALAR("twice(x, 40)")

const Sample excessive_programs[] = {
    {"source", OF_SCALAR("$let x = x + #;\n$ x"), 1000000, "longer than 4 MiB"},
    {"nested brackets", OF_SCALAR("$($x$)$"), 2000000, "nested more than 256 deep"},
    {"nested branches", OF_SCALAR("$if x == # { 1 } else ${ 2 }"), 100000, "nested more than 256 deep"},
    {"nested tuples", OF_SCALAR("let t = x; $let t = (t, x); $ t.1"), 200000, "nested more than 256 deep"},
    {"inlining", "fn up(x) { up(x + 1) }\n" OF_SCALAR("up(x)"), 0, "calls are nested more than 256 deep"},
    {"inlining times nesting", "fn up(x) { $if x > # { $ up(x + 1) $} else { # }$ }\n" OF_SCALAR("up(x)"), 100,
     "nested too deeply"},
    {"nodes of scalars", DOUBLING("x $* x + x$"), 100, "operations"},
    {"steps of kernels", DOUBLING("sum(iota(x))"), 0, "steps"},
    {"steps of loops", DOUBLING("var y = x; $for i in 0..x { y += i; }$ y"), 100, "steps"},
    {"nodes in one expression", OF_SCALAR("x$*x+x$"), 1000000, "operations"},
    {"nodes over many exports",
     "fn g(x, k) { if k == 0 { x * x + x * x * x * x * x * x * x * x } else { g(g(x, k - 1), k - 1) } }\n"
     "$export fn f#(x: i64) -> i64 { g(x, 13) }\n$",
     50000, "operations"},
    {"steps of calls", DOUBLING("x"), 0, "steps"},
    {"steps of tuples", OF_SCALAR("let t = x; $let t = (t, t); $ let u = t + t; x"), 60, "steps"},
    {"steps of patterns", "const T = ($0, $);\n" DOUBLING("let ($_, $) = T; x"), 100000, "steps"},
    {"steps of parameters", "fn g($_, $) { 0 } const T = ($0, $);\n" DOUBLING("x + g(T)"), 100000, "steps"},
    {"steps of long names", "fn g(~: i64) { var ~ = ~; ~ = 0; ~ }\n" DOUBLING("g(x)"), 0, "steps"},
    {"steps of long types", "fn g(a: i64[~ + 1], b: i64[~]) { 0 }\n" DOUBLING("let a = iota(x); x + g(a, a[1:])"), 0,
     "steps"},
    {"steps of trying operators", DOUBLING("fold([x, x], |a, b| { var s = a; for _ in 0..900 { s = max(s, b); } s })"),
     0, "steps"},
    {"fields of a named type", "type T0 = i64;\n$type T# = (T?, T?);\n$", 100000, "more than 256 fields"},
    {"nested named types", "$type T? = T#;\n$ type T@ = i64;", 100000, "nested more than 256 deep"},
    {"parameters", "export fn f($x#: i64, $) {}", 200000, "more than 256 parameters or results"},
    {"results", "export fn f(x: i64) -> ($i64, $) { ($x, $) }", 200000, "more than 256 parameters or results"},
    {0},
};

const Sample long_programs[] = {
    {"chain of maps", OF_ARRAY("f64[n]", "let a = x;\n$let a = map(a, |v| v * 0.# + 1);\n$ a"), 1000},
    {"chain of shared lets", OF_ARRAY("f64[n]", "let a = x;\n$let a = a * a + a;\n$ a"), 1000},
    {"lets shared two apart", OF_ARRAY("f64[n]", "let (a, b) = (x, x);\n$let (a, b) = (a + b, a);\n$ a"), 1000},
    {"chain of stencils", OF_ARRAY("f64[n]", "let a = x;\n$let a = stencil(a, CLAMP, |w| w[-1] + w[1]);\n$ a"), 1000},
    {"sibling folds", OF_ARRAY("f64", "let s = 0;\n$let s = s + sum(x * x[#]);\n$ s"), 1000},
    {"chain of folds", OF_ARRAY("f64", "let s = 0;\n$let s = sum(x * s + 1);\n$ s"), 1000},
    {"scalar code", OF_SCALAR("var s = x;\n$s = s * s + #;\n$ s"), 1000},
    {"scalar branches", OF_SCALAR("var s = x;\n$if s > # { s = s / x; }\n$ s"), 1000},
    {"one lambda", OF_ARRAY("f64[n]", "map(x, |v| { var s = v;\n$s = s * v + #;\n$ s })"), 1000},
    {"one lambda of reads", OF_ARRAY("f64[n]", "generate(n, |i| { var s = 0.0;\n$s += x[i + #];\n$ s })"), 1000},
    {"one lambda of branches", OF_ARRAY("f64[n]", "map(x, |v| { var s = v;\n$if s > # { s = sqrt(s) / v; }\n$ s })"),
     1000},
    {"updates, 100 to 1,000", OF_ARRAY("f64[n]", "var a = x;\n$a[#] = a[?] + 1;\n$ a"), 100},
    {"many functions",
     "fn g0(v) { v }\n$fn g#(v) { v * v + # }\n$" OF_ARRAY("f64[n]", "let a = x; $let a = g#(a); $ a"), 1000},
    {"many exports, 100 to 1,000", "$export fn f#(x: f64[n]) -> f64[n] { x + # }\n$", 100},
    {"wide tuples", OF_ARRAY("f64[n]", "map(map(x, |v| (\n$v + #,\n$)), |t| t.0 $* t.?$)"), 1000},
    {"wide loop state", OF_ARRAY("f64", "var t = (\n$#.0,\n$); for i in 0..n { t += x[i]; } t.0 $* t.?$"), 1000},
    {"one table", OF_ARRAY("f64[n]", "let t = [\n$#.5,\n$]; map(x, |v| t[i64(v)])"), 1000},
    {"nested branches, 10 to 100 deep",
     OF_ARRAY("f64[n]", "map(x, |v| { var s = v;\n$if s > # { s = sqrt(s);\n$ $}$ s })"), 10},
    {"nested loops, 10 to 100 deep",
     OF_ARRAY("f64[n]", "map(x, |v| { var s = v;\n$for i in 0..n { s = s * v + #;\n$ $}$ s })"), 10},
    {"nested folds, 8 to 80 deep", OF_ARRAY("f64", "let v0 = 1;\n$sum(map(x, |v#| v? * \n$ v@ $))$"), 8},
    {0},
};

static void write_part(FILE *out, const char *part, size_t length, int repeat, int count) {
    for (size_t at = 0; at < length; at++) {
        if (strchr("#?@", part[at]))
            fprintf(out, "%d", part[at] == '@' ? count : repeat - (part[at] == '?'));
        else if (part[at] == '~')
            fprintf(out, "n%0*d", LONG_NAME_LETTERS - 1, 0);
        else
            fputc(part[at], out);
    }
}

char *sample_text(const char *pattern, int count) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (int part = 0; *pattern; part++) {
        size_t length = strcspn(pattern, "$");
        for (int repeat = 1; repeat <= (part % 2 ? count : 1); repeat++)
            write_part(out, pattern, length, repeat, count);
        pattern += length + (pattern[length] == '$');
    }
    fclose(out);
    return text;
}
