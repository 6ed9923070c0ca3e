// Changes to a program that often leave it well formed, since changes to its bytes seldom get past the parser.
#include "lib/base/list.h"
#include "tests/fuzz/fuzzer.h"

#include <ctype.h>
#include <string.h>

typedef struct Text {
    char *bytes;
    size_t size, capacity;
    unsigned seed;
} Text;

typedef struct Span {
    size_t start, end;
} Span;

// Any word of a family may stand for another.
static const char *const families[] = {
    " bool i8 i16 i32 i64 u8 u16 u32 u64 f16 f32 f64 c64 c128 ",
    " 0 1 2 3 -1 8 9 33 256 65536 2147483648 4611686018427387904 9223372036854775807 -9223372036854775808 0.5 NAN I n ",
    " + - * / % & ^ < > ** @ ",
    " fold scan exscan full_scan scan_right exscan_right full_scan_right exscan_total exscan_total_right ",
    " fold_seg scan_seg exscan_seg ",
    " sum product minimum maximum mean variance all any count argmin argmax cumsum len size ",
    " min max pow complex atan2 copysign floor_div floor_mod rotate_left mul_high cast dot concat zip gather roll ",
    " abs conj arg sign floor round sqrt exp log sin tanh is_nan popcount leading_zeros to_bits ",
    " CLAMP MIRROR WRAP ",
    " let var ",
    " pos vel mass ",
    " break continue return ",
};

// Each takes an expression, at every `@`.
static const char *const wrappers[] = {
    "compute(@)",
    "reverse(@)",
    "cumsum(@)",
    "sum(@)",
    "sort(@)",
    "argsort(@)",
    "transpose(@)",
    "flatten(@)",
    "(-@)",
    "f32(@)",
    "f16(@)",
    "c64(@)",
    "(@ * I).im",
    "(@ ** 2)",
    "i64(@)",
    "u8(@)",
    "bool(@)",
    "(@ + @)",
    "(@, @)",
    "[@, @]",
    "@[0]",
    "@[1:]",
    "@[::2]",
    "concat(@, @)",
    "(@ - maximum(@))",
    "scan(@, max)",
    "fold(@, +)",
    "filter(@, |v| v > 0)",
    "map(@, |v| v * sum(iota(i64(v))))",
    "generate(3, |k| @)",
    "generate((2, 9), |k, l| @)[1, 2]",
    "generate(n, |k| @)[n / 2]",
    "replicate(@, 2, axis(0))",
    "sum(generate(n, |k| if k > 1 { @ } else { @ + @ }), axis(0))",
    "(if n > 1 { @ } else { @ })",
    "{ var v = @; for k in 0..n { v = @ + v; } v }",
    "{ var v = @; while any(v > 0) { v -= 1; } v }",
    "{ var v = @; for k in 0..n { if k == 1 { continue; } if k > 2 { break; } v = @ + v; } v }",
    "{ for k in 0..n { if k > 1 { return @; } } @ }",
    "(if n > 1 { return @; } else { @ })",
    "{ var v = @; (|inout a| { a += a; })(inout v); v }",
    "{ var v = @; (|inout a, b| { a = b; })(inout v[0], v[1]); v }",
    "{ if n == 77 { print(\"{} {{\", @); } @ }",
    "{ assert(n != 2, \"{}, {}\", @, (n, @)); @ }",
    "{ var v = @; v[0] = v[1]; v }",
    "{ var v = @; v[v > 0] += 1; v }",
    "{ var v = @; v[argsort(@)] = v; v }",
    "{ var v = (@, [@, @]); (v.1[0], v.0) = (v.0, v.1[1]); v.0 }",
    "@[[0, 1]]",
    "@[:, argsort(@[0])]",
    "@.0",
    "@.mass",
    "map(@, |v| ([v, v], v))",
    "map(@, |v| (iota(n), v)).1",
    "Particle(@, @)",
    "scan(map(@, |v| [v, v]), |p, q| [p[0], q[1]])",
    "stencil(@, MIRROR, |w| w[-1] + w[2])",
    "permute(@, argsort(@), @, +)",
    "fold_seg(@, [0, 1, len(@)], 0, +)",
};

static size_t below(Text *text, size_t bound) {
    return (size_t)rand_r(&text->seed) % bound;
}

static bool is_letter(const Text *text, size_t at) {
    return at < text->size && (isalnum((unsigned char)text->bytes[at]) || text->bytes[at] == '_');
}

static bool is_one_of(const Text *text, size_t at, const char *marks) {
    return at < text->size && text->bytes[at] && strchr(marks, text->bytes[at]);
}

// A word, or else one byte.
static Span any_token(Text *text) {
    size_t start = below(text, text->size), end = start + 1;
    while (is_letter(text, start) && is_letter(text, end))
        end++;
    while (is_letter(text, start) && is_letter(text, start - 1))
        start--;
    return (Span){start, end};
}

// A word with the brackets that follow it, as in `f(x)[i]`.
static Span any_operand(Text *text) {
    Span span = any_token(text);
    for (int tries = 0; tries < 8 && !is_letter(text, span.start); tries++)
        span = any_token(text);
    for (int depth = 0; span.end < text->size && (depth || is_one_of(text, span.end, "([")); span.end++)
        depth += is_one_of(text, span.end, "([") - is_one_of(text, span.end, ")]");
    return span;
}

static void replace(Text *text, Span span, const char *bytes, size_t size) {
    size_t rest = text->size - span.end;
    if (span.start + size + rest > text->capacity)
        return;
    memmove(text->bytes + span.start + size, text->bytes + span.end, rest);
    memcpy(text->bytes + span.start, bytes, size);
    text->size = span.start + size + rest;
}

static char *copy_of(const Text *text, Span span) {
    return strndup(text->bytes + span.start, span.end - span.start);
}

static void copy_an_operand(Text *text) {
    char *operand = copy_of(text, any_operand(text));
    replace(text, any_operand(text), operand, strlen(operand));
    free(operand);
}

static void wrap_an_operand(Text *text) {
    Span span = any_operand(text);
    char *operand = copy_of(text, span), *wrapped;
    size_t size;
    FILE *out = open_memstream(&wrapped, &size);
    for (const char *letter = wrappers[below(text, COUNT_OF(wrappers))]; *letter; letter++)
        *letter == '@' ? fputs(operand, out) : fputc(*letter, out);
    fclose(out);
    replace(text, span, wrapped, size);
    free(wrapped);
    free(operand);
}

// With spaces around it. NULL if the word has no family.
static const char *any_relative(Text *text, const char *word) {
    for (int at = 0; at < COUNT_OF(families); at++)
        if (strstr(families[at], word))
            return memrchr(families[at], ' ', 1 + below(text, strlen(families[at]) - 1));
    return NULL;
}

// Types must agree, so half of the time the later uses of the word change too.
static void swap_a_word(Text *text) {
    char word[32];
    const char *relative = NULL;
    Span span;
    for (int tries = 0; tries < 16 && !relative; tries++) {
        span = any_token(text);
        snprintf(word, sizeof word, " %.*s ", (int)(span.end - span.start), text->bytes + span.start);
        relative = any_relative(text, word);
    }
    size_t old = span.end - span.start, new = relative ? strcspn(relative + 1, " ") : 0;
    bool everywhere = below(text, 2);
    for (size_t at = text->size - old + 1; relative && at-- > 0;)
        if (at == span.start || (everywhere && at + old <= text->size && !is_letter(text, at - 1) &&
                                 !is_letter(text, at + old) && !memcmp(text->bytes + at, word + 1, old)))
            replace(text, (Span){at, at + old}, relative + 1, new);
}

static void change_bytes(Text *text) {
    text->size = LLVMFuzzerMutate((uint8_t *)text->bytes, text->size, text->capacity);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    static void (*const changes[])(Text *) = {change_bytes, copy_an_operand, wrap_an_operand, swap_a_word};
    Text text = {(char *)data, size, capacity, seed};
    changes[size ? below(&text, COUNT_OF(changes)) : 0](&text);
    return text.size;
}
