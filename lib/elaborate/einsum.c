// Einstein summation, in NumPy's notation. Each result is a fold inside a map, as a program would write it, so the
// passes for contractions need know nothing of the notation.
#include "lib/elaborate/library.h"

#include <string.h>

// An axis is labelled by its letter. Those that `...` stands for are labelled 1, 2 and so on, from the last.
enum { LABEL_COUNT = 128, MOST_OPERANDS = 3 };

// An array, or the result, with a string of one label for each axis.
typedef struct Labelled {
    Object *array;
    char labels[LABEL_COUNT];
} Labelled;

typedef struct Einsum {
    const char *text;
    Labelled operands[MOST_OPERANDS], result;
    int count;
    Value *sizes[LABEL_COUNT];
    Value *index[LABEL_COUNT]; // in the kernels that are being built
    char summed[LABEL_COUNT];
    Object *product, *total; // the prelude's functions for the arithmetic
} Einsum;

static bool is_letter(int c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static void add_label(char *labels, char label) {
    if (!strchr(labels, label))
        labels[strlen(labels)] = label;
}

// ---- The notation ----

static _Noreturn void refuse(Elaborator *e, const Einsum *s, const char *hint, const char *reason) {
    REJECT(e, hint, "`%s` cannot use \"%s\": %s", e->callee, s->text, reason);
}

// One term's subscripts: its letters, and where `...` stands among them.
typedef struct Subscripts {
    char letters[MAX_RANK + 1];
    int count;
    int ellipsis; // or -1
} Subscripts;

// Reads up to a comma, the arrow or the end.
static Subscripts read_subscripts(Elaborator *e, const Einsum *s, const char **at) {
    Subscripts read = {.ellipsis = -1};
    for (; **at && **at != ',' && strncmp(*at, "->", 2) != 0; ++*at) {
        if (!strncmp(*at, "...", 3) && read.ellipsis < 0) {
            read.ellipsis = read.count;
            *at += 2;
        } else if (is_letter(**at)) {
            require_rank_limit(e, read.count + 1);
            read.letters[read.count++] = **at;
        } else if (**at != ' ') {
            refuse(e, s, "subscripts are letters, with at most one ... among them",
                   phrase(e, "character %d is no subscript", (int)(*at - s->text) + 1));
        }
    }
    return read;
}

static void label_axes(Labelled *term, Subscripts read, int unnamed) {
    int before = read.ellipsis < 0 ? read.count : read.ellipsis;
    memcpy(term->labels, read.letters, (size_t)before);
    for (int axis = 0; axis < unnamed; axis++)
        term->labels[before + axis] = (char)(unnamed - axis);
    memcpy(term->labels + before + unnamed, read.letters + before, (size_t)(read.count - before));
}

// Gives the most axes that `...` stands for.
static int read_operands(Elaborator *e, Einsum *s, const char **at) {
    int most_unnamed = 0, lists = 1;
    for (const char *letter = s->text; letter < strstr(s->text, "->"); letter++)
        lists += *letter == ',';
    if (lists != s->count)
        refuse(e, s, NULL,
               phrase(e, "it is for %d operand%s, and there %s %d", lists, lists == 1 ? "" : "s",
                      s->count == 1 ? "is" : "are", s->count));
    for (int k = 0; k < s->count; k++) {
        Subscripts read = read_subscripts(e, s, at);
        int unnamed = rank_of(s->operands[k].array) - read.count;
        if (unnamed < 0 || (unnamed && read.ellipsis < 0))
            refuse(e, s, "give each axis a letter",
                   phrase(e, "\"%s\" does not fit %s", read.letters, describe(e, s->operands[k].array)));
        label_axes(&s->operands[k], read, unnamed);
        most_unnamed = unnamed > most_unnamed ? unnamed : most_unnamed;
        *at += **at == ',' ? 1 : 2;
    }
    return most_unnamed;
}

static void find_sizes(Elaborator *e, Einsum *s, const Labelled *term) {
    EACH (size, shape_of(term->array)) {
        int label = (unsigned char)term->labels[size_at];
        Value *first = s->sizes[label] ? s->sizes[label] : size;
        const char *name = is_letter(label) ? phrase(e, "subscript %c", label) : "each leading axis";
        check_argument(e, ir_binary(e->b, OP_EQ, first, size), phrase(e, "needs one size for %s, not {} and {}", name),
                       VALUES(first, size));
        s->sizes[label] = first;
    }
}

static void read_result(Elaborator *e, Einsum *s, const char *at, int unnamed) {
    Subscripts read = read_subscripts(e, s, &at);
    if (*at)
        refuse(e, s, NULL, "there can be only one result");
    if (unnamed && read.ellipsis < 0)
        refuse(e, s, NULL, "the result needs ... too");
    for (const char *letter = read.letters; *letter; letter++) {
        if (!s->sizes[(unsigned char)*letter])
            refuse(e, s, NULL, phrase(e, "no operand has the result's subscript %c", *letter));
        if (strchr(letter + 1, *letter))
            refuse(e, s, NULL, phrase(e, "the result has subscript %c twice", *letter));
    }
    require_rank_limit(e, read.count + unnamed);
    label_axes(&s->result, read, unnamed);
}

// ---- The sums ----

static Values values_for(Elaborator *e, Value *const *by_label, const char *labels) {
    Values values = {0};
    for (; *labels; labels++)
        PUSH(e->arena, values, by_label[(unsigned char)*labels]);
    return values;
}

static Einsum with_index(const Einsum *s, const char *labels, Values index) {
    Einsum inner = *s;
    EACH (coordinate, index)
        inner.index[(unsigned char)labels[coordinate_at]] = coordinate;
    return inner;
}

static Object *one_product(Elaborator *e, Values index, const void *state) {
    Einsum s = with_index(state, ((const Einsum *)state)->summed, index);
    Objects factors = {0};
    for (int k = 0; k < s.count; k++)
        PUSH(e->arena, factors, read_element(e, s.operands[k].array, values_for(e, s.index, s.operands[k].labels)));
    return apply(e, s.product, factors);
}

static Object *one_total(Elaborator *e, Values index, const void *state) {
    Einsum s = with_index(state, ((const Einsum *)state)->result.labels, index);
    Values sizes = values_for(e, s.sizes, s.summed);
    require_rank_limit(e, sizes.count);
    check_new_shape(e, sizes);
    Object *products = tabulate(e, sizes, one_product, &s);
    return settle(e, sizes.count ? apply(e, s.total, OBJECTS(products)) : products);
}

static Object *contract(Elaborator *e, Einsum s) {
    for (int k = 0; k < s.count; k++)
        for (const char *label = s.operands[k].labels; *label; label++)
            if (!strchr(s.result.labels, *label))
                add_label(s.summed, *label);
    Values sizes = values_for(e, s.sizes, s.result.labels);
    check_new_shape(e, sizes);
    return tabulate(e, sizes, one_total, &s);
}

// ---- Three operands ----

// The sum over all but one of three operands, which keeps the axes that the other or the result has. `loops` is set to
// the depth of the deeper of the two nests that it leads to.
static Einsum without_operand(const Einsum *s, int left_out, int *loops) {
    Einsum pair = *s;
    pair.count = 0;
    pair.result = (Labelled){0};
    char first_nest[LABEL_COUNT] = "";
    Labelled second_nest = s->operands[left_out];
    for (int k = 0; k < s->count; k++) {
        if (k == left_out)
            continue;
        pair.operands[pair.count++] = s->operands[k];
        for (const char *label = s->operands[k].labels; *label; label++) {
            add_label(first_nest, *label);
            if (!strchr(s->result.labels, *label) && !strchr(s->operands[left_out].labels, *label))
                continue;
            add_label(pair.result.labels, *label);
            add_label(second_nest.labels, *label);
        }
    }
    *loops = (int)strlen(strlen(first_nest) > strlen(second_nest.labels) ? first_nest : second_nest.labels);
    return pair;
}

// Two operands go first if that takes fewer nested loops, as it does in a chain of matrices.
static Object *contract_three(Elaborator *e, Einsum s) {
    int fewest = 0, last = -1, loops;
    for (int label = 0; label < LABEL_COUNT; label++)
        fewest += s.sizes[label] != NULL;
    for (int k = s.count - 1; k >= 0; k--) {
        Einsum pair = without_operand(&s, k, &loops);
        if (loops < fewest && strlen(pair.result.labels) <= MAX_RANK)
            fewest = loops, last = k;
    }
    if (last < 0)
        return contract(e, s);
    Einsum pair = without_operand(&s, last, &loops);
    pair.result.array = contract(e, pair);
    s.operands[1] = s.operands[last];
    s.operands[0] = pair.result;
    s.count = 2;
    return contract(e, s);
}

// (subscripts, operands..., product, total)
static Object *run_einsum(Elaborator *e, BuiltinCall call) {
    if (call.arguments[0]->kind != OBJECT_STRING)
        reject_argument(e, "as in einsum(\"ik,kj->ij\", a, b)", "subscripts first", call.arguments[0]);
    Einsum s = {call.arguments[0]->text, .count = call.count - 3, .product = call.arguments[call.count - 2],
                .total = last_argument(call)};
    if (!strstr(s.text, "->"))
        refuse(e, &s, "name the result's axes, as in \"ik,kj->ij\"", "it has no ->");
    for (int k = 0; k < s.count; k++) {
        s.operands[k].array = call.arguments[k + 1];
        require_storable(e, s.operands[k].array);
    }
    const char *at = s.text;
    int unnamed = read_operands(e, &s, &at);
    for (int k = 0; k < s.count; k++)
        find_sizes(e, &s, &s.operands[k]);
    read_result(e, &s, at, unnamed);
    return s.count == MOST_OPERANDS ? contract_three(e, s) : contract(e, s);
}

const Builtin einsum_builtins[] = {{"_einsum", 4, 6, run_einsum}, {0}};
