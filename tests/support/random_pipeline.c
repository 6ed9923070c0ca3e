#include "tests/support/random_pipeline.h"

#include "lib/base/numbers.h"
#include "tests/support/dice.h"
#include "tests/support/harness.h"

#include <inttypes.h>

enum {
    TOP_RANK = 4,
    BETWEEN_BYTES = 300000, // in each array between stages
    TABLE_LENGTH = 1 << 19, // of i64s, so that reads from it are prefetched
};

typedef struct Stage {
    const char *name;
    Type type;
    int64_t shape[TOP_RANK];
} Stage;

typedef struct Chain {
    Dice dice;
    int rank;
    LIST(Stage) stages;
    Stage next; // starts as a copy of the latest
    bool gathers, checks;
} Chain;

static int roll(Chain *c, int low, int high) {
    return (int)roll_between(&c->dice, low, high);
}

// `usual` for each axis, but `special` for that one.
static const char *per_axis(const Chain *c, const char *usual, int axis, const char *special) {
    const char *text = "";
    for (int at = 0; at < c->rank; at++)
        text = FORMAT("%s%s%s", text, at ? ", " : "", at == axis ? special : FORMAT(usual, at));
    return text;
}

static const char *sizes_text(const Chain *c, const int64_t *shape) {
    const char *text = "";
    for (int axis = 0; axis < c->rank; axis++)
        text = FORMAT("%s%s%" PRId64, text, axis ? ", " : "", shape[axis]);
    return text;
}

static const char *length_text(const Chain *c, int axis) {
    return c->rank > 1 ? FORMAT("shape(%s).%d", c->next.name, axis) : FORMAT("len(%s)", c->next.name);
}

static int roll_axis(Chain *c) {
    return one_in(&c->dice, 2) ? 0 : roll(c, 0, c->rank - 1);
}

// ---- Stages. Each gives an expression on the latest, and changes `next` to suit. ----

static const char *roll_boundary(Chain *c) {
    static const char *const modes[] = {"CLAMP", "MIRROR", "3", "WRAP"};
    const char *text = modes[roll(c, 0, 1)];
    if (one_in(&c->dice, 6))
        return FORMAT("|%s| %s(i0 & 7)", per_axis(c, "i%d", -1, NULL), type_name(c->next.type));
    if (c->rank == 1 || one_in(&c->dice, 2))
        return modes[roll(c, 0, 2)];
    for (int axis = 1; axis < c->rank; axis++)
        text = FORMAT("%s, %s", text, ROLL_AMONG(&c->dice, modes));
    return FORMAT("(%s)", text);
}

static const char *write_stencil(Chain *c) {
    int far = one_in(&c->dice, 4) ? 32 : 5, reach = (int)smaller(roll(c, 1, far), 1 + c->next.shape[0] / 400);
    const char *sum = "";
    for (int term = 0, terms = roll(c, 2, 4); term < terms; term++) {
        const char *offsets = FORMAT("%d", roll(c, -reach, reach));
        for (int axis = 1; axis < c->rank; axis++)
            offsets = FORMAT("%s, %d", offsets, one_in(&c->dice, 2) ? 0 : roll(c, -far, far));
        sum = FORMAT("%s%sw[%s]", sum, !term ? "" : term % 2 ? " - 2 * " : " + ", offsets);
    }
    return FORMAT("stencil(%s, %s, |w| %s)", c->next.name, roll_boundary(c), sum);
}

static const char *write_cast(Chain *c) {
    c->next.type = roll_type(&c->dice, NUMBERS);
    return FORMAT("%s(%s) + 1", type_name(c->next.type), c->next.name);
}

static const char *write_slice(Chain *c) {
    int axis = roll_axis(c), most = (int)smaller(7, c->next.shape[axis] / 4), step = axis ? roll(c, 1, 3) : 1;
    int front = roll(c, 0, most), back = roll(c, 0, most);
    c->next.shape[axis] = divide_up(c->next.shape[axis] - front - back, step);
    return FORMAT("%s[%s] + 1", c->next.name,
                  per_axis(c, ":", axis, FORMAT("%d:%s - %d:%d", front, length_text(c, axis), back, step)));
}

// Longer than its input, which it reads shifted, and either clamped or under a test.
static const char *write_padding(Chain *c) {
    int axis = roll_axis(c), extra = roll(c, 0, 9), shift = roll(c, 0, extra);
    const char *length = length_text(c, axis), *wanted = FORMAT("i%d - %d", axis, shift), *element;
    if (one_in(&c->dice, 2))
        element =
            FORMAT("%s[%s]", c->next.name, per_axis(c, "i%d", axis, FORMAT("clamp(%s, 0, %s - 1)", wanted, length)));
    else
        element = FORMAT("if %s >= 0 && %s < %s { %s[%s] } else { 5 }", wanted, wanted, length, c->next.name,
                         per_axis(c, "i%d", axis, wanted));
    const char *sizes = "";
    for (int at = 0; at < c->rank; at++)
        sizes = FORMAT("%s%s%s + %d", sizes, at ? ", " : "", length_text(c, at), at == axis ? extra : 0);
    c->next.shape[axis] += extra;
    return FORMAT("generate((%s), |%s| %s)", sizes, per_axis(c, "i%d", -1, NULL), element);
}

static const char *write_rearrangement(Chain *c) {
    int last = c->rank - 1;
    if (c->rank < 3 || one_in(&c->dice, 2))
        return FORMAT(!last                 ? "%s * 3"
                      : one_in(&c->dice, 2) ? "reverse(%s, axis(%d))"
                                            : "roll(%s, 2, axis(%d))",
                      c->next.name, last);
    int64_t length = c->next.shape[last];
    c->next.shape[last] = c->next.shape[last - 1];
    c->next.shape[last - 1] = length;
    return FORMAT("move_axis(%s, %d, %d)", c->next.name, last, last - 1);
}

// With an earlier stage, or an argument, as far as both go.
static const char *write_pair(Chain *c) {
    Stage other = c->stages.items[roll(c, 0, c->stages.count - 1)];
    const char *part = "";
    for (int axis = 0; axis < c->rank; axis++) {
        c->next.shape[axis] = smaller(c->next.shape[axis], other.shape[axis]);
        part = FORMAT("%s%s:%" PRId64, part, axis ? ", " : "", c->next.shape[axis]);
    }
    return FORMAT("%s[%s] - 2 * %s(%s[%s])", c->next.name, part, type_name(c->next.type), other.name, part);
}

static const char *write_check(Chain *c) {
    c->checks = true;
    return FORMAT("map(%s, indices(%s), |v, (%s)| v + cast(70 / (i0 - bad), v))", c->next.name, c->next.name,
                  per_axis(c, "i%d", -1, NULL));
}

static const char *write_gather(Chain *c) {
    const char *type = type_name(c->next.type);
    c->gathers = true;
    return FORMAT("%s(gather(table, compute(%s(i64(%s) & %d))))", type, one_in(&c->dice, 2) ? "i64" : "i32",
                  c->next.name, TABLE_LENGTH - 1);
}

static const char *write_stages(Chain *c) {
    static const char *(*const writers[])(Chain *) = {write_stencil, write_stencil, write_stencil,       write_cast,
                                                      write_slice,   write_padding, write_rearrangement, write_pair,
                                                      write_check,   write_gather};
    const char *text = "";
    for (int left = roll(c, 2, one_in(&c->dice, 10) ? 10 : 4); left > 0; left--) {
        const char *value = ROLL_AMONG(&c->dice, writers)(c);
        c->next.name = FORMAT("v%d", c->stages.count);
        text = FORMAT("%s    let %s = %s(%s);\n", text, c->next.name, left > 1 ? "compute" : "", value);
        PUSH(&test_arena, c->stages, c->next);
    }
    return text;
}

// ---- The program ----

static Stage roll_input(Chain *c) {
    static const int widths[] = {1, 2, 3, 4, 7, 8, 9, 16, 17, 31, 33, 64, 65, 130};
    Stage input = {"u", roll_type(&c->dice, NUMBERS)};
    int64_t left = (BETWEEN_BYTES + roll(c, 0, 20000)) / larger(type_size(input.type), 2);
    for (int axis = c->rank - 1; axis > 0; axis--) {
        input.shape[axis] = ROLL_AMONG(&c->dice, widths);
        input.shape[axis] = smaller(input.shape[axis], larger(left / 60, 1));
        left /= input.shape[axis];
    }
    input.shape[0] = left;
    return input;
}

static void fill_array(Dice *dice, const plica_array *array) {
    for (int64_t at = 0, count = element_count(array); at < count; at++)
        set_element(array, at, roll_small_value(dice, array->type));
}

static void add_arguments(Chain *c, Fenced *args) {
    Stage input = c->stages.items[0];
    Placement placement = one_in(&c->dice, 2) ? PACKED : (Placement)roll(c, PACKED, REPEATED);
    fill_array(&c->dice, fenced_add(args, input.type, c->rank, input.shape, placement));
    fill_array(&c->dice, fenced_add_vector(args, PLICA_I64, c->gathers ? TABLE_LENGTH : 1));
    set_element(fenced_add(args, PLICA_I64, 0, NULL, PACKED), 0, (Scalar){.i = -1});
}

// The stages stand alone, or in a branch, or in a loop whose next trip starts from their result.
static const char *write_control(Chain *c, const char *stages, const char *total) {
    Stage input = c->stages.items[0];
    const char *last = c->next.name;
    bool keeps_form = input.type == c->next.type;
    for (int axis = 0; axis < c->rank; axis++)
        keeps_form &= input.shape[axis] == c->next.shape[axis];
    if (keeps_form && one_in(&c->dice, 2))
        return FORMAT("    var (u, total) = (a, %s);\n    for _ in 0..%d {\n%s    (u, total) = (%s, %s);\n    }\n"
                      "    let (last, total) = (u, total);",
                      FORMAT(total, "a"), roll(c, 2, 3), stages, last, FORMAT(total, last));
    const char *block = FORMAT("{\n    let u = a;\n%s    (%s, %s)\n    }", stages, last, FORMAT(total, last));
    if (one_in(&c->dice, 6))
        block = FORMAT("if bad > -2 %s else { let z = fill((%s), %s(0)); (z, %s) }", block,
                       sizes_text(c, c->next.shape), type_name(c->next.type), FORMAT(total, "z"));
    return FORMAT("    let (last, total) = %s;", block);
}

RandomPipeline random_pipeline(uint64_t seed, Fenced *args) {
    static const int ranks[] = {1, 1, 2, 2, 2, 3, 3, 4};
    static const char *const totals[] = {"sum(abs(f64(%s)) * 0.1)", "f64(sum(i64(%s)) & 0xffffffff)", "f64(argmax(%s))",
                                         "f64(minimum(%s))", "f64(len(%s))"};
    Chain c = {.dice = {seed}};
    c.rank = ROLL_AMONG(&c.dice, ranks);
    Stage input = c.next = roll_input(&c);
    PUSH(&test_arena, c.stages, input);
    int total = roll(&c, 0, COUNT_OF(totals) - 1);
    const char *body = write_control(&c, write_stages(&c), totals[total]);
    const char *results = FORMAT("(%s[%s], f64)", type_name(c.next.type), sizes_text(&c, c.next.shape));
    bool only_folds = total < COUNT_OF(totals) - 1 && one_in(&c.dice, 4);
    add_arguments(&c, args);
    return (RandomPipeline){FORMAT("export fn f(a: %s[%s], table: i64[_], bad: i64) -> %s {\n%s\n    %s\n}\n",
                                   type_name(input.type), per_axis(&c, "n%d", -1, NULL), only_folds ? "f64" : results,
                                   body, only_folds ? "total" : "(last, total)"),
                            total == 0, c.checks};
}
