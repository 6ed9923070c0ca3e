// Overlap and copies of strided arrays, against visiting every element.
#include "runtime/call/array.h"
#include "tests/support/dice.h"
#include "tests/support/fenced.h"
#include "tests/support/harness.h"

#include <stdalign.h>
#include <string.h>

enum { ROOM = 8192, OVERLAP_TRIALS = 20000, COPY_TRIALS = 300 };

static char *address_at(const Array *array, int64_t position) {
    int64_t offset = 0;
    for (int axis = array->rank - 1; axis >= 0; position /= array->shape[axis--])
        offset += position % array->shape[axis] * array->strides[axis];
    return array->data + offset * type_size(array->type);
}

// ---- Overlap ----

static alignas(8) char room[ROOM];

static Array roll_view(Dice *dice) {
    Array array = {.type = roll_type(dice, ANY_TYPE), .rank = (int)roll_between(dice, 0, 3)};
    array.data = room + ROOM / 2 + roll_between(dice, -12, 12) * type_size(array.type);
    for (int axis = 0; axis < array.rank; axis++) {
        array.shape[axis] = one_in(dice, 30) ? 0 : roll_between(dice, 1, 5);
        array.strides[axis] = roll_between(dice, -20, 20);
    }
    return array;
}

// Gives the array's bytes `mark`, and returns whether any held `sought`.
static bool paint(const Array *array, char mark, char sought) {
    bool found = false;
    for (int64_t position = 0; position < array_elements(array); position++) {
        found |= memchr(address_at(array, position), sought, (size_t)type_size(array->type)) != NULL;
        memset(address_at(array, position), mark, (size_t)type_size(array->type));
    }
    return found;
}

START_TEST(overlap_is_exact) {
    Dice dice = {1};
    int met = 0, met_itself = 0;
    for (int trial = 0; trial < OVERLAP_TRIALS; trial++) {
        Array a = roll_view(&dice), b = roll_view(&dice);
        memset(room, 0, sizeof room);
        bool itself = paint(&a, 1, 1), each_other = paint(&b, 2, 1);
        REQUIRE(overlaps_itself(&a) == itself, "trial %d: overlaps_itself() should be %d", trial, itself);
        REQUIRE(arrays_overlap(&a, &b) == each_other, "trial %d: arrays_overlap() should be %d", trial, each_other);
        met += each_other, met_itself += itself;
    }
    ck_assert(met > OVERLAP_TRIALS / 10 && met < OVERLAP_TRIALS / 10 * 9 && met_itself > OVERLAP_TRIALS / 100);
}
END_TEST

START_TEST(large_interleaved_arrays_are_told_apart) {
    Array left = {room, NULL, PLICA_F64, 2, {1000000, 500}, {1000, 1}}, right = left;
    right.data += 500 * sizeof(double);
    ck_assert(!arrays_overlap(&left, &right));
    right.data -= sizeof(double);
    ck_assert(arrays_overlap(&left, &right));
}
END_TEST

// ---- Copies ----

static Array view_of(const plica_array *fenced) {
    Array array = {fenced->data, NULL, fenced->type, fenced->rank};
    memcpy(array.shape, fenced->shape, sizeof array.shape);
    pack_strides(&array);
    for (int axis = 0; fenced->flags & PLICA_STRIDED && axis < array.rank; axis++)
        if (array.shape[axis] > 1)
            array.strides[axis] = fenced->strides[axis] / type_size(array.type);
    return array;
}

// One axis is often long enough for several tiles.
static void roll_shape(Dice *dice, int rank, int64_t *shape) {
    for (int axis = 0; axis < rank; axis++)
        shape[axis] = one_in(dice, 4) ? roll_between(dice, 0, 5) > 0 : roll_between(dice, 2, rank > 2 ? 6 : 70);
    if (one_in(dice, 2))
        shape[roll_between(dice, 0, rank - 1)] = roll_between(dice, 30, rank > 1 ? 700 : 40000);
}

static void check_copy(Scheduler *scheduler, Dice *dice, Type type, int rank) {
    int64_t shape[MAX_RANK];
    roll_shape(dice, rank, shape);
    Fenced sources = {0}, copies = {0};
    const plica_array *from = fenced_add(&sources, type, rank, shape, (Placement)roll_between(dice, 0, REPEATED));
    const plica_array *to = fenced_add(&copies, type, rank, shape, (Placement)roll_between(dice, 0, GAPPED));
    for (int64_t position = 0; position < element_count(from); position++)
        set_element(from, position, roll_any_value(dice, type));
    fenced_seal(&sources);
    copy_array(scheduler, (Array[]){view_of(to)}, (Array[]){view_of(from)});
    REQUIRE(!fenced_difference(&sources, &copies) && fenced_intact(&copies), "from %s to %s", describe_array(from),
            describe_array(to));
    fenced_free(&sources);
    fenced_free(&copies);
}

START_TEST(copies_between_any_layouts) {
    Dice dice = {2};
    Scheduler *scheduler = scheduler_create(3);
    for (int trial = 0; trial < COPY_TRIALS; trial++)
        check_copy(scheduler, &dice, roll_type(&dice, ANY_TYPE), 1 + trial % 4);
    scheduler_destroy(scheduler);
}
END_TEST

static void expect_packed_copy(const Array *from) {
    static alignas(8) char bytes[ROOM];
    Array to = *from;
    to.data = bytes;
    pack_strides(&to);
    copy_array(NULL, &to, from);
    for (int64_t position = 0; position < array_elements(from); position++) {
        const char *source = address_at(from, position), truth = (char)(*source != 0);
        REQUIRE(!memcmp(address_at(&to, position), to.type == PLICA_BOOL ? &truth : source, type_size(to.type)),
                "element %ld of %s", position, array_text(to.type, to.rank, to.shape).text);
    }
}

// Vectors are read across the gaps, but not past the ends, where there are guard pages. A true bool is any byte.
START_TEST(short_steps_and_columns_are_copied_in_vectors) {
    Dice dice = {3};
    for (int trial = 0; trial < 10 * COPY_TRIALS; trial++) {
        Type type = roll_type(&dice, ANY_TYPE);
        int64_t size = type_size(type), step = roll_between(&dice, 1, 5), length = roll_between(&dice, 1, 600);
        int64_t reach = (length - 1) * step, rows = roll_between(&dice, 1, 40);
        Fenced fenced = {0};
        char *data = fenced_add(&fenced, type, 1, (int64_t[]){reach + 1}, trial % 2 ? PACKED : PACKED_FIRST)->data;
        for (int64_t byte = 0; byte < (reach + 1) * size; byte++)
            data[byte] = (char)(one_in(&dice, 3) ? 0 : roll_bits(&dice));
        expect_packed_copy(&(Array){data, NULL, type, 1, {length}, {step}});
        expect_packed_copy(&(Array){data + reach * size, NULL, type, 1, {length}, {-step}});
        expect_packed_copy(&(Array){data, NULL, type, 2, {rows, length / rows}, {1, rows}});
        fenced_free(&fenced);
    }
}
END_TEST

int main(void) {
    Suite *suite = suite_create("arrays");
    ADD_TEST(suite, overlap_is_exact);
    ADD_TEST(suite, large_interleaved_arrays_are_told_apart);
    ADD_TEST(suite, copies_between_any_layouts);
    ADD_TEST(suite, short_steps_and_columns_are_copied_in_vectors);
    return run_named_tests(suite);
}
