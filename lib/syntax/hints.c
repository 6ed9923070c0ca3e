#include "lib/syntax/hints.h"

#include <string.h>

static bool starts_with(const char *text, const char *start) {
    return !strncmp(text, start, strlen(start));
}

const char *character_hint(const char *text) {
    switch (*text) {
    case '#': return "a comment starts with //";
    case '?': return "a choice is if c { a } else { b }";
    case '\'': return "a string has double quotes";
    case '\0':
    case '\xfe':
    case '\xff': return "save the file as UTF-8, not as UTF-16";
    }
    if (starts_with(text, "\xc2\xa0"))
        return "it is a no-break space; type a plain one";
    return (unsigned char)*text < 0x80 ? NULL : "only comments and strings may go beyond ASCII";
}

// NULL matches anything, and the first habit that matches counts.
typedef struct Habit {
    const char *wanted, *before, *found, *hint;
} Habit;

static const char JUMP[] = "this is a statement, which has a block round it, as in if c { break; }";
static const char COUNTING[] = "a loop counts, as in for i in 0..n";
static const char LAMBDA[] = "a lambda is |a, b| a + b";
static const char STRUCT[] = "write struct Point { x: f64, y: f64 }";
static const char RESERVED[] = "this word is reserved";

static const Habit habits[] = {
    {"an expression", .found = "return", JUMP},
    {"an expression", .found = "break", JUMP},
    {"an expression", .found = "continue", JUMP},
    {"a name", .found = "return", RESERVED},
    {"a name", .found = "break", RESERVED},
    {"a name", .found = "continue", RESERVED},
    {"an expression", .found = "struct", "a struct is declared outside any function"},
    {.found = "struct", RESERVED},
    {"a field's name", .hint = STRUCT},
    {"`:` and the field's type", .hint = STRUCT},
    {"`{` and the fields", .hint = STRUCT},
    {"`,` or `}`", .hint = STRUCT},
    {"an expression", .found = "import", "an import stands outside any function"},
    {.found = "import", RESERVED},
    {"a file's name", .hint = "write import \"file.plica\";"},
    {"an expression", .found = "type", "a type is declared outside any function"},
    {.found = "type", RESERVED},
    {.found = "and", "write &&"},
    {.found = "or", "write ||"},
    {.before = "not", .hint = "write !"},
    {.found = "elif", "write else if"},
    {.found = "as", "a conversion is a call, as in f64(n)"},
    {.found = "=>", LAMBDA},
    {.before = "lambda", .hint = LAMBDA},
    {.before = "mut", .hint = "make a variable with `var`"},
    {.before = "+", "+", "write += 1"},
    {.before = "axis", "=", "write axis(0)"},
    {.before = "..", "=", "a range stops before its end, so add 1 to that"},
    {.before = "}", ";", "drop the `;`"},
    {"`{`", .found = "=", "comparison is =="},
    {"`,` or `)`", .found = "=", "comparison is ==, and arguments have no names"},
    {"`{`", ")", ":", "a result's type follows ->"},
    {"`{`", .found = ",", "several results are a tuple, as in (f64, f64)"},
    {"`,` or `]`", .found = "..", "a slice is a[lo:hi]"},
    {"`=`", .found = ":", "a constant gets a type from a conversion, as in f32(1)"},
    {"`..`", .hint = COUNTING},
    {"the counter's name", .hint = COUNTING},
    {"a type", .found = "[", "sizes follow the element's type, as in f64[n]"},
    {"a size", .hint = "name each size, as in f64[m, n], or write `_` for it"},
    {"an expression", "[", "]", "an empty array is fill(0, v)"},
    {"an expression", "|", "->", "a lambda does not declare its result's type"},
    {"an expression", .found = "fn", "here a function is a lambda, as in let f = |a, b| a + b;"},
    {"an expression", .found = "const", "in a function, write `let`"},
};

// A spelling may run on past the token, as `=>` does.
static bool is_spelled(const Source *source, Token token, const char *spelling) {
    return !spelling || (strlen(spelling) >= token.length && starts_with(source->text + token.offset, spelling));
}

const char *syntax_hint(const Source *source, Token before, Token found, const char *wanted) {
    for (const Habit *habit = habits; habit < habits + COUNT_OF(habits); habit++)
        if ((!habit->wanted || !strcmp(habit->wanted, wanted)) && is_spelled(source, before, habit->before) &&
            is_spelled(source, found, habit->found))
            return habit->hint;
    return NULL;
}

bool is_near(const char *a, const char *b) {
    while (*a && *a == *b)
        a++, b++;
    if (!*a || !*b)
        return strlen(a) + strlen(b) == 1;
    bool swapped = a[0] == b[1] && a[1] == b[0] && !strcmp(a + 2, b + 2);
    return swapped || !strcmp(a + 1, b) || !strcmp(a, b + 1) || !strcmp(a + 1, b + 1);
}

const char *name_hint(const char *name) {
    static const char *const names[][2] = {
        {"zeros", "write fill(shape, 0)"},
        {"ones", "write fill(shape, 1)"},
        {"full", "write fill(shape, v)"},
        {"arange", "write iota(n)"},
        {"range", "write iota(n)"},
        {"reduce", "write fold(a, f)"},
        {"prod", "write product"},
        {"clip", "write clamp"},
        {"concatenate", "write concat(a, b)"},
        {"power", "write x ** y"},
        {"real", "write z.re"},
        {"imag", "write z.im"},
        {"angle", "write arg"},
        {"ln", "write log"},
        {"float", "convert with f32 or f64"},
        {"double", "convert with f64"},
        {"int", "convert with i64 or i32"},
        {"pi", "write PI"},
        {"inf", "write INF"},
        {"nan", "write NAN"},
        {"println", "write print(\"x = {}\", x);"},
    };
    for (int at = 0; at < COUNT_OF(names); at++)
        if (!strcmp(name, names[at][0]))
            return names[at][1];
    return NULL;
}
