#include "tests/support/notation.h"

#include "tests/support/harness.h"

#include <stdlib.h>
#include <string.h>

typedef struct Reader {
    const char *next;
    Type type;
    int rank;
    int64_t shape[PLICA_MAX_RANK]; // -1 until known
    LIST(Scalar) items;
} Reader;

static bool skip(Reader *r, const char *word) {
    r->next += strspn(r->next, " ");
    bool found = !strncmp(r->next, word, strlen(word));
    r->next += found ? strlen(word) : 0;
    return found;
}

static void expect(Reader *r, const char *word) {
    REQUIRE(skip(r, word), "the case needs `%s` at `%.40s`", word, r->next);
}

static Scalar read_number(Reader *r, Type type) {
    Scalar value = {0};
    char *end;
    if (type == PLICA_F32)
        value.f32 = strtof(r->next, &end);
    else if (type_in(type, REALS))
        value = scalar_convert(PLICA_F64, type, (Scalar){.f64 = strtod(r->next, &end)});
    else
        value.u = strtoull(r->next, &end, 0);
    bool fits = type_in(type, REALS) || scalar_of(type, value.i).u == value.u;
    REQUIRE(end > r->next && fits, "the case needs a value of %s at `%.40s`", type_name(type), r->next);
    r->next = end;
    return value;
}

static Scalar read_scalar(Reader *r) {
    if (r->type != PLICA_BOOL)
        return read_number(r, part_type(r->type));
    bool truth = skip(r, "true");
    expect(r, truth ? "" : "false");
    return (Scalar){.u = truth};
}

// A complex number is written as 1-2j, or as its real part.
static void read_element(Reader *r) {
    PUSH(&test_arena, r->items, read_scalar(r));
    if (!is_complex_type(r->type))
        return;
    bool has_both = *r->next == '+' || *r->next == '-';
    PUSH(&test_arena, r->items, has_both ? read_scalar(r) : (Scalar){0});
    expect(r, has_both ? "j" : "");
}

static void read_nested(Reader *r, int axis) {
    if (axis == r->rank) {
        read_element(r);
        return;
    }
    int64_t length = 0;
    for (expect(r, "["); !skip(r, "]"); length++) {
        expect(r, length ? "," : "");
        read_nested(r, axis + 1);
    }
    REQUIRE(r->shape[axis] < 0 || r->shape[axis] == length, "the case has a ragged array before `%.40s`", r->next);
    r->shape[axis] = length;
}

// Gives its parts.
static plica_array add_array(Reader *r, Fenced *values) {
    for (int axis = 0; axis < r->rank; axis++)
        REQUIRE(r->shape[axis] >= 0, "the case needs empty(...) before `%.40s`", r->next);
    return as_parts(fenced_add(values, r->type, r->rank, r->shape, PACKED));
}

// Reads sizes up to the closing bracket.
static plica_array read_shaped(Reader *r, Fenced *values) {
    for (int axis = 0; axis < r->rank; axis++) {
        r->shape[axis] = read_number(r, PLICA_I64).i;
        expect(r, axis + 1 < r->rank ? "," : ")");
    }
    return add_array(r, values);
}

static void read_range(Reader *r, Fenced *values) {
    plica_array array = read_shaped(r, values);
    for (int64_t i = 0, count = element_count(&array); i < count; i++)
        set_element(&array, i, scalar_of(array.type, i));
}

static void read_repeat(Reader *r, Fenced *values) {
    read_element(r);
    expect(r, ",");
    plica_array array = read_shaped(r, values);
    for (int64_t i = 0, count = element_count(&array); i < count; i++)
        set_element(&array, i, r->items.items[i % r->items.count]);
}

static void read_literal(Reader *r, Fenced *values) {
    memset(r->shape, -1, sizeof r->shape);
    read_nested(r, 0);
    plica_array array = add_array(r, values);
    EACH (item, r->items)
        set_element(&array, item_at, item);
}

static void read_value(Reader *r, Fenced *values) {
    if (skip(r, "range(") || skip(r, "empty("))
        read_range(r, values);
    else if (skip(r, "repeat("))
        read_repeat(r, values);
    else
        read_literal(r, values);
}

void read_values(const char *text, const plica_parameter *forms, int count, Fenced *values, double *tolerances) {
    for (int i = 0; i < count; i++) {
        Reader r = {.next = text, .type = forms[i].type, .rank = forms[i].rank};
        expect(&r, i ? "," : "");
        if (tolerances)
            tolerances[i] = !skip(&r, "~") ? 0 : part_type(r.type) == PLICA_F32 ? 1e-6 : 1e-14;
        read_value(&r, values);
        text = r.next;
    }
    REQUIRE(!text[strspn(text, " ")], "the case has values to spare: `%.40s`", text);
}
