// A call that is like the one before takes a short cut. Here each call differs from the last in one way or none, and
// must do just what the long way does, which a cancellable call always takes.
#include "lib/api/program.h"
#include "tests/support/calling.h"
#include "tests/support/dice.h"
#include "tests/support/inspection.h"

enum { CALLS = 1500, OPERANDS = 5, ARGUMENTS = 3, ROOM = 4096, PLACES = 8, LONGEST = 100 };

// Each is f(x: i32[n], y: i32[n], k: i32) -> (i32[n], i32), in which x and k may be `inout`.
static const struct {
    bool repeats;
    const char *body, *mark;
} programs[] = {
    {true, "(x + k * y, k)"},
    {true, "(x - i32(sum(y)), maximum(x))"},
    {true, "(scan(x, +), y[0] + k)"},
    {true, "(x / k, 100 / y[0])"},                        // fails in a kernel and between kernels
    {true, "(map(y, |i| x[i64(i)]), 7)"},                 // fails for some elements
    {true, "(y + 1, i32(sum(iota(abs(i64(k))))))"},       // a size follows from k
    {true, "(permute(x * 2, abs(i64(y)) % n, k, +), k)"}, // updates its own result in place
    {true, "(stencil(x, CLAMP, |c| c[-1] - c[1]), -k)"},  // cannot run in place
    {true, "(x, k)"},                                     // copies its result
    {true, "(permute(x, abs(i64(y)) % n, k, +), k)"},     // copies its target first
    {false, "(y + 1, i32(sum(iota(abs(i64(x[0]))))))"},   // a size follows from an element
    {false, "(y + 1, i32(sum(iota(abs(sum(x)) % 9))))"},  // or from a fold
    {false, "(if k > 0 { x + 1 } else { y + 1 }, k)"},    // branches
    {false, "(reverse(compute(x * y)) + k, k)"},          // has a temporary array
    {false, "(x + 1, i32(sum(sort(filter(y, |v| v > k)))))"},
    {true, "x[:n / 2] = y[:n / 2]; x[n - n / 3:] += k; k += 1; (y + 1, i32(sum(x)))", "inout"},
    {true, "x = x / k + y; (y * 2, k)", "inout"},
    {true, "k = x[0]; (x + y, 1)", "inout"},        // leaves x as it is
    {false, "x = reverse(x); (y + 1, k)", "inout"}, // needs the old x
    {false, "x = y; (y + 1, k)", "inout"},          // copies an argument
};

// The arguments and results of one call, with addresses as offsets into a memory.
typedef struct Scene {
    Dice dice;
    plica_array operands[OPERANDS];
    int64_t offsets[OPERANDS]; // negative for NULL
    int arg_count;
} Scene;

typedef struct Side {
    plica_program *program;
    int32_t memory[PLACES * ROOM / 4];
    plica_array operands[OPERANDS];
} Side;

static void resize(Scene *scene, int64_t length) {
    for (int at = 0; at < OPERANDS; at++)
        scene->operands[at].shape[0] = length;
}

static void set_scene(Scene *scene) {
    static const int ranks[OPERANDS] = {1, 1, 0, 1, 0};
    for (int at = 0; at < OPERANDS; at++) {
        scene->operands[at] = (plica_array){NULL, PLICA_I32, ranks[at]};
        scene->offsets[at] = at * ROOM + ROOM / 2;
    }
    resize(scene, 40);
    scene->arg_count = ARGUMENTS;
}

static void spoil(Scene *scene, int at) {
    switch (roll_between(&scene->dice, 0, 6)) {
    case 0: scene->offsets[at] = -1; break;
    case 1: scene->offsets[at] += 2; break;
    case 2: scene->operands[at].type = PLICA_U32; break;
    case 3: scene->operands[at].rank ^= 1; break;
    case 4: scene->operands[at].shape[0]++; break;
    case 5: scene->operands[at].flags |= 1 << 20; break;
    default: scene->arg_count--;
    }
}

static void change_scene(Scene *scene) {
    Dice *dice = &scene->dice;
    int at = (int)roll_between(dice, 0, OPERANDS - 1);
    switch (roll_between(dice, 0, 15)) {
    case 0: resize(scene, roll_between(dice, 0, LONGEST)); break;
    case 1:
    case 2: scene->offsets[at] = roll_between(dice, OPERANDS, PLACES - 1) * ROOM + ROOM / 2; break;
    case 3: scene->offsets[at] = scene->offsets[roll_between(dice, 0, OPERANDS - 1)]; break;
    case 4:
        scene->offsets[at] = roll_between(dice, 0, OPERANDS - 1) * ROOM + ROOM / 2 + 4 * roll_between(dice, -41, 41);
        break;
    case 5:
        scene->operands[at].flags |= PLICA_STRIDED;
        scene->operands[at].strides[0] = 4 * roll_between(dice, -3, 3);
        break;
    case 6: spoil(scene, at); break;
    default: break;
    }
}

static void ignore_future(void *user, plica_future *future) {
    (void)user, (void)future;
}

static plica_status play(const Scene *scene, Side *side, bool the_long_way) {
    const plica_function *function = plica_function_at(side->program, 0);
    plica_array *args = side->operands, *results = args + ARGUMENTS;
    for (int at = 0; at < OPERANDS; at++) {
        args[at] = scene->operands[at];
        args[at].data = scene->offsets[at] < 0 ? NULL : (char *)side->memory + scene->offsets[at];
    }
    return the_long_way ? plica_call_cancellable(function, args, scene->arg_count, results, 2, ignore_future, NULL)
                        : plica_call(function, args, scene->arg_count, results, 2);
}

// Now and then there are zeros, which make some of the programs fail.
static void fill_memories(Dice *dice, Side *sides) {
    int64_t least = one_in(dice, 8) ? -1 : 1;
    for (int at = 0; at < COUNT_OF(sides->memory); at++)
        sides[0].memory[at] = sides[1].memory[at] = (int32_t)roll_between(dice, least, 3);
}

static bool can_repeat(const plica_program *program) {
    const Call *call = plica_function_at(program, 0)->executable->idle[0];
    return cpu_call(call)->repeats;
}

static plica_status play_both(const Scene *scene, Side *sides, int call) {
    plica_status expected = play(scene, &sides[0], true);
    const char *message = expected ? FORMAT("%s", plica_last_error()) : NULL;
    EXPECT_STATUS(play(scene, &sides[1], false), expected);
    if (expected)
        ck_assert_str_eq(plica_last_error(), message);
    else
        REQUIRE(!memcmp(sides[0].memory, sides[1].memory, sizeof sides->memory), "call %d differs", call);
    return expected;
}

START_TEST(the_short_cut_changes_nothing) {
    const char *mark = programs[_i].mark ? programs[_i].mark : "";
    const char *text = FORMAT("export fn f(%s x: i32[n], y: i32[n], %s k: i32) -> (i32[n], i32) { %s }", mark, mark,
                              programs[_i].body);
    Side *sides = NEW_ARRAY(&test_arena, Side, 2);
    sides[0].program = must_compile(2, text);
    sides[1].program = must_compile(2, text);
    Scene scene = {{(uint64_t)_i}};
    int repeatable = 0;
    set_scene(&scene);
    for (int call = 0; call < CALLS; call++) {
        fill_memories(&scene.dice, sides);
        if (play_both(&scene, sides, call) || one_in(&scene.dice, 20))
            set_scene(&scene);
        else
            change_scene(&scene);
        repeatable += can_repeat(sides[1].program);
        if (one_in(&scene.dice, 100)) // which lays the kernels out for other sizes
            EXPECT_OK(plica_prepare(plica_function_at(sides[1].program, 0)));
    }
    REQUIRE(programs[_i].repeats ? repeatable > CALLS / 2 : !repeatable, "%d calls could be repeated", repeatable);
    plica_program_free(sides[0].program);
    plica_program_free(sides[1].program);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("repeats");
    for (int i = 0; i < COUNT_OF(programs); i++)
        add_named_test(suite, programs[i].body, the_short_cut_changes_nothing, i);
    return run_named_tests(suite);
}
