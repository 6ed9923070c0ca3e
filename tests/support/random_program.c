// The outside of a random program: its sizes, arguments, signature and results.
#include "tests/support/random_program.h"

#include "lib/base/numbers.h"
#include "tests/support/writer.h"

#include <string.h>

enum { SMALL_ELEMENTS = 3000, SMALL_BUDGET = 12000, LARGE_BUDGET = 700000, MOST_RESULTS = 12, MOST_ROUNDED = 2 };

// ---- Sizes ----

// Mostly beside a multiple of some vector width.
static int64_t roll_small_size(Dice *dice) {
    static const int widths[] = {2, 4, 4, 8, 8, 16, 16, 32, 64};
    if (one_in(dice, 8))
        return one_in(dice, 3) ? 0 : 1;
    int64_t width = ROLL_AMONG(dice, widths);
    return one_in(dice, 4) ? roll_between(dice, 2, 70) : width + roll_between(dice, -1, 1);
}

// Now and then the signature fixes it, and the compiler can count on its value.
static Extent argument_extent(Writer *w, int64_t size) {
    if (one_in(&w->dice, 6))
        return literal_extent(size);
    return (Extent){FORMAT("n%d", w->name_count++), size, size > 0, 0};
}

static Extents small_extents(Writer *w, int rank, int64_t most) {
    Extents shape = {0};
    while (shape.rank < rank) {
        int64_t size = smaller(roll_small_size(&w->dice), most / most_elements(shape));
        shape = with_axis(shape, (int)roll_between(&w->dice, 0, shape.rank), argument_extent(w, size));
    }
    return shape;
}

// One long axis, anywhere among short ones.
static Extents large_extents(Writer *w, int rank) {
    int64_t elements = roll_between(&w->dice, 20000, one_in(&w->dice, 4) ? 300000 : 70000);
    Extents shape = small_extents(w, rank - 1, 300);
    w->budget = smaller(4 * elements, LARGE_BUDGET);
    return with_axis(shape, (int)roll_between(&w->dice, 0, shape.rank),
                     argument_extent(w, elements / most_elements(shape)));
}

// ---- Arguments ----

// One of three kinds of data: small values only, a few edge values among those, or anything at all.
static void fill_argument(Dice *dice, const plica_array *array) {
    int64_t kind = roll_between(dice, 0, 2), count = element_count(array);
    EdgeValues edges = edge_values(array->type);
    for (int64_t i = 0; i < count; i++) {
        Scalar value = kind == 2 ? roll_any_value(dice, array->type) : roll_small_value(dice, array->type);
        if (kind == 1 && one_in(dice, 16))
            value = edges.items[roll_between(dice, 0, edges.count - 1)];
        if (array->type == PLICA_BOOL && value.u)
            value.i = roll_between(dice, 1, 255);
        set_element(array, i, value);
    }
}

// Sizes that the signature cannot name are left open, and now and then one that it could.
static const char *type_text(Writer *w, const Local *local, bool may_be_open) {
    const char *sizes = NULL;
    for (int axis = 0; axis < local->shape.rank; axis++) {
        bool open = local->shape.axes[axis].depth > 0 || (may_be_open && one_in(&w->dice, 10));
        sizes = listed(sizes, ", ", open ? "_" : local->shape.axes[axis].text);
    }
    return sizes ? FORMAT("%s[%s]", type_name(local->type), sizes) : type_name(local->type);
}

static Local *add_placed_parameter(Writer *w, Extents shape, Placement first, Placement last, Fenced *args,
                                   const char *mark) {
    Local *local = add_local(w, new_name(w), roll_type(&w->dice, ANY_TYPE), shape);
    w->program.parameters =
        listed(w->program.parameters, ", ", TEXT(w, "$3$1: $2", local->name, type_text(w, local, false), mark));
    int64_t sizes[TOP_RANK];
    for (int axis = 0; axis < shape.rank; axis++)
        sizes[axis] = shape.axes[axis].bound;
    Placement placement = (Placement)roll_between(&w->dice, first, last);
    Dice data = {roll_bits(&w->dice)};
    fill_argument(&data, fenced_add(args, local->type, shape.rank, sizes, placement));
    return local;
}

static void add_parameter(Writer *w, Extents shape, bool strided, Fenced *args) {
    add_placed_parameter(w, shape, PACKED, strided ? REPEATED : PACKED_SHIFTED, args, "");
}

// The main arrays come last, where statements are likeliest to pick them.
static void add_parameters(Writer *w, Fenced *args) {
    static const int ranks[] = {1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4};
    int rank = ROLL_AMONG(&w->dice, ranks);
    bool strided = one_in(&w->dice, 2);
    Extents shape = w->program.large ? large_extents(w, rank) : small_extents(w, rank, SMALL_ELEMENTS);
    w->main_elements = most_elements(shape);
    add_parameter(w, (Extents){0}, strided, args);
    add_parameter(w, small_extents(w, (int)roll_between(&w->dice, 0, 2), 100), strided, args);
    add_parameter(w, without_axis(shape, (int)roll_between(&w->dice, 0, rank - 1)), strided, args);
    for (int64_t count = roll_between(&w->dice, 1, 3); count > 0; count--)
        add_parameter(w, shape, strided, args);
}

// ---- Results ----

// Returns what nothing else uses, and a few values that are also consumed, which fusion must then keep.
static void add_offers(Writer *w, int first) {
    int returned = 0;
    for (int i = first; i < w->scope.count; i++) {
        const Local *local = w->scope.items[i];
        bool wanted = (!local->used || one_in(&w->dice, 6)) && returned < MOST_RESULTS;
        wanted |= i == w->scope.count - 1 && returned == 0;
        returned += wanted;
        PUSH(&test_arena, w->program.offers, ((Offer){local->name, type_text(w, local, true), wanted}));
    }
}

// For a statement that stands apart from write_statements(), and starts at the line `first`.
static void offer_statement(Writer *w, const Local *local, int first, Offer offer) {
    w->program.lines.items[first].span = w->program.lines.count - first;
    offer.name = local->name;
    offer.type = type_text(w, local, true);
    PUSH(&test_arena, w->program.offers, offer);
}

// A fold of a result shows where that result was made, as well as how the fold was grouped.
static void add_rounded_offers(Writer *w, int first_local) {
    int count = 0, offers = w->program.offers.count;
    for (int i = offers - 1; i >= 0 && count < MOST_ROUNDED; i--) {
        const Local *array = w->scope.items[first_local + i];
        if (!w->program.offers.items[i].returned || !array->shape.rank ||
            most_elements(array->shape) < w->main_elements / 4)
            continue;
        int first = w->program.lines.count;
        offer_statement(w, write_rounded(w, array), first, (Offer){.returned = true, .rounded = true});
        count++;
    }
}

static void add_offer_from(Writer *w, const Local *(*write)(Writer *w), Offer offer) {
    int first = w->program.lines.count;
    const Local *local = write(w);
    if (local)
        offer_statement(w, local, first, offer);
}

// Two more parameters, which are strided in different ways and meet in one kernel.
static void add_mixture(Writer *w, Fenced *args) {
    Extents shape = small_extents(w, (int)roll_between(&w->dice, 1, 3), SMALL_ELEMENTS);
    const Local *x = add_placed_parameter(w, shape, COLUMN_MAJOR, REVERSED, args, "");
    const Local *y = add_placed_parameter(w, shape, GAPPED, GAPPED, args, "");
    const char *mixed = FORMAT("i64(%s > %s) + 2 * i64(%s == %s)", converted(x, PLICA_F64), converted(y, PLICA_F64),
                               converted(x, PLICA_BOOL), converted(y, PLICA_BOOL));
    int first = w->program.lines.count;
    const Local *local = write_let(w, PLICA_I64, shape, one_in(&w->dice, 2) ? mixed : FORMAT("cumsum(%s)", mixed));
    offer_statement(w, local, first, (Offer){.returned = true});
}

// One more parameter, which is returned with two of its faces set.
static void add_patched(Writer *w, Fenced *args) {
    Extents shape = small_extents(w, (int)roll_between(&w->dice, 0, 2), SMALL_ELEMENTS / 4);
    shape = with_axis(shape, 0, argument_extent(w, 4));
    const Local *x = add_placed_parameter(w, shape, PACKED, GAPPED, args, "");
    int first = w->program.lines.count;
    const char *patched = TEXT(w, "{ var v = $1; v[0] = v[1]; v[len(v) - 1] = v[0]; v }", x->name);
    offer_statement(w, write_let(w, x->type, shape, patched), first, (Offer){.returned = true});
}

// One more parameter, which is `inout`, and statements that change it. Its old or new value may be a result too.
static void add_inout(Writer *w, Fenced *args, const Local *model) {
    static const char *const changes[] = {"$1 = max($1, $2);", "$1 = reverse($1);", "$1[len($1) / 2:] = $x;",
                                          "for _ in 0..min($k, 3) { $1 = max(roll($1, 1), $2); }"};
    Local *x = add_placed_parameter(w, model->shape, PACKED, GAPPED, args, "inout ");
    x->assignable = true;
    int first = w->program.lines.count;
    const Local *old = write_let(w, x->type, x->shape, x->name);
    if (one_in(&w->dice, 3))
        offer_statement(w, old, first, (Offer){.returned = true});
    write_line(w, FILL(w, x->type, ROLL_AMONG(&w->dice, changes), x->name, converted(model, x->type)));
    for (int64_t count = roll_between(&w->dice, 0, 3); count > 0; count--)
        write_change_of(w, x);
    first = w->program.lines.count;
    if (one_in(&w->dice, 3))
        offer_statement(w, write_let(w, x->type, x->shape, x->name), first, (Offer){.returned = true});
}

typedef enum Audience { FOR_ANY, FOR_CPU, FOR_GPU, FOR_PRINTING } Audience;

static RandomProgram write_program(uint64_t seed, Fenced *args, Audience audience) {
    bool for_cpu = audience == FOR_CPU || audience == FOR_PRINTING;
    Writer w = {.dice = {seed}, .here = {.depth = 1, .repeats = 1}, .budget = SMALL_BUDGET, .for_cpu = for_cpu};
    w.prints = audience == FOR_PRINTING;
    w.program.large = one_in(&w.dice, 8);
    w.program.risky = one_in(&w.dice, 16) && !w.prints;
    bool doomed = !w.program.risky && one_in(&w.dice, 8) && !w.prints;
    bool brief = one_in(&w.dice, 8); // as a call must be to be repeated
    add_parameters(&w, args);
    const Local *main_array = w.scope.items[w.scope.count - 1];
    int first_offer = args->count;
    write_statements(&w, brief ? 1 : (int)roll_between(&w.dice, 1, doomed ? 2 : w.program.large ? 3 : 6));
    add_offers(&w, args->count);
    if (w.prints)
        return w.program;
    if (doomed)
        add_offer_from(&w, write_bad_index, (Offer){.returned = true, .doomed = true});
    else if (w.program.large && for_cpu)
        add_rounded_offers(&w, args->count);
    else if (!brief)
        add_offer_from(&w, audience == FOR_GPU && seed % 2 ? write_gpu_idiom : write_idiom, (Offer){.returned = true});
    if (audience == FOR_GPU && !doomed && !brief && seed % 5 == 0)
        add_offer_from(&w, write_gpu_loop_idiom, (Offer){.returned = true});
    if (for_cpu && !w.program.large && !doomed && !brief)
        add_offer_from(&w, write_lane_idiom, (Offer){.returned = true});
    if (for_cpu && !w.program.large && !doomed && !brief && seed % 4)
        add_offer_from(&w, write_loop_nest, (Offer){.returned = true});
    if (for_cpu && !w.program.large && !doomed && !brief && seed % 2 == 0)
        add_offer_from(&w, write_small_idiom, (Offer){.returned = true});
    if (for_cpu && !w.program.large && !doomed && !brief && one_in(&w.dice, 2))
        add_offer_from(&w, write_growth_idiom, (Offer){.returned = true});
    if (for_cpu && !w.program.large && !doomed && !brief && one_in(&w.dice, 5))
        add_mixture(&w, args);
    if (for_cpu && !w.program.large && !doomed && !brief && one_in(&w.dice, 7))
        add_patched(&w, args);
    if (audience != FOR_ANY && !w.program.large && !doomed && !brief && one_in(&w.dice, 8))
        add_offer_from(&w, write_jumps, (Offer){.returned = true});
    if (!w.program.large && !doomed && !brief && one_in(&w.dice, 8))
        add_offer_from(&w, write_number_idiom, (Offer){.returned = true});
    if (!w.program.large && !doomed && !brief && one_in(&w.dice, 10))
        add_offer_from(&w, write_structs, (Offer){.returned = true});
    if (!w.program.large && !doomed && !brief && seed % 3 == 1)
        add_offer_from(&w, write_algorithm_idiom, (Offer){.returned = true});
    if (!w.program.large && !doomed && !brief && seed % 12 == 2)
        add_offer_from(&w, write_box_filter, (Offer){.returned = true});
    if (!w.program.large && !doomed && !brief && seed % 8 == 7)
        add_offer_from(&w, write_row_loop, (Offer){.returned = true});
    if (for_cpu && !w.program.large && !doomed && !brief && seed % 6 == 3) {
        w.scope.count = first_offer; // an idiom's sizes have no names
        add_offer_from(&w, write_nested_stencils, (Offer){.returned = true});
    }
    if (for_cpu && !doomed && one_in(&w.dice, 4)) {
        w.scope.count = first_offer; // some of the offers may not be used
        add_inout(&w, args, main_array);
    }
    return w.program;
}

RandomProgram random_program(uint64_t seed, Fenced *args) {
    return write_program(seed, args, FOR_ANY);
}

RandomProgram random_cpu_program(uint64_t seed, Fenced *args) {
    return write_program(seed, args, FOR_CPU);
}

RandomProgram random_gpu_program(uint64_t seed, Fenced *args) {
    return write_program(seed, args, FOR_GPU);
}

RandomProgram random_printing_program(uint64_t seed, Fenced *args) {
    return write_program(seed, args, FOR_PRINTING);
}

static bool is_fault(plica_status status) {
    return status == PLICA_ERROR_INDEX || status == PLICA_ERROR_DIVIDE;
}

static bool is_doomed(const RandomProgram *program) {
    EACH (offer, program->offers)
        if (offer.doomed && offer.returned)
            return true;
    return false;
}

bool may_end_with(const RandomProgram *program, plica_status status) {
    return status == PLICA_OK || (is_fault(status) && (program->risky || is_doomed(program)));
}

// Compiled code may skip a risky program's fault, or trade it for another.
const char *status_difference(const RandomProgram *program, plica_status expected, plica_status found) {
    bool may_differ = expected != PLICA_OK && !is_doomed(program) && (found == PLICA_OK || is_fault(found));
    if (found == expected || may_differ)
        return NULL;
    return found ? FORMAT("%s: %s", plica_status_name(found), plica_last_error())
                 : FORMAT("it should fail with %s", plica_status_name(expected));
}

const char *random_program_text(const RandomProgram *program) {
    const char *names = NULL, *types = NULL, *body = NULL;
    EACH (offer, program->offers)
        if (offer.returned) {
            names = listed(names, ", ", offer.name);
            types = listed(types, ", ", offer.type);
        }
    EACH (line, program->lines)
        body = line.text ? listed(body, "\n", line.text) : body;
    const char *result = strchr(names, ',') ? FORMAT("(%s)", types) : types;
    return FORMAT("export fn random(%s) -> %s {\n%s\n    (%s)\n}\n%s\n", program->parameters, result, body ? body : "",
                  names, RANDOM_STRUCT);
}
