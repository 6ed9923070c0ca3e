// Launches are put off only where there are other threads. That must not change the bits of any result.
#include "tests/support/compiled.h"
#include "tests/support/dice.h"

enum { SIDE = 300, INPUTS = 4 };

// The permute is serial, and reads an array that the update would take over.
static const char text[] = "export fn f(x: f64[h, w]) -> (f64[h, w], f64, f64) {\n"
                           "    let a = compute(x * 2);\n"
                           "    let most = permute(fill(100000, 0.0), i64(x * 100000), a, max);\n"
                           "    var b = a;\n"
                           "    b[0, 0] = 1;\n"
                           "    (b, sum(b), most[7])\n"
                           "}";

static void add_fractions(Fenced *args, Dice *dice) {
    const plica_array *x = fenced_add(args, PLICA_F64, 2, (int64_t[]){SIDE, SIDE}, PACKED);
    for (int64_t i = 0; i < element_count(x); i++)
        set_element(x, i, (Scalar){.f64 = (double)(roll_bits(dice) >> 11) * 0x1p-53});
}

START_TEST(bits_do_not_follow_the_threads) {
    plica_program *alone = must_compile(1, text), *shared = must_compile(2, text);
    Dice dice = {0};
    for (int input = 0; input < INPUTS; input++) {
        Fenced args = {0}, examples = {0};
        add_fractions(&args, &dice);
        REQUIRE(call_allocating(alone, &args, &examples) == PLICA_OK, "%s", plica_last_error());
        for (Placement placement = PACKED; placement < REPEATED; placement++) {
            Fenced expected = {0};
            REQUIRE(call_into(alone, &args, &examples, placement, &expected) == PLICA_OK, "%s", plica_last_error());
            const char *difference = call_difference(shared, &args, &expected, placement);
            REQUIRE(!difference, "with results %s: %s", placement_names[placement], difference);
            fenced_free(&expected);
        }
        fenced_free(&args);
        fenced_free(&examples);
    }
    plica_program_free(alone);
    plica_program_free(shared);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("deferral");
    ADD_TEST(suite, bits_do_not_follow_the_threads);
    return run_named_tests(suite);
}
