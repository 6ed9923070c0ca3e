// Tries an operator on triples of samples, and reports one that shows it not to be associative. This catches the
// operator that is right only in a serial loop; it proves nothing about one that passes.
//
// A few small numbers come first, and then numbers around the operator's own constants and of many magnitudes. Those
// may be such as the program never has: a sum modulo 97 is wrong for 200, and a count that stops at 100 is wrong for
// -7. A counterexample that may be of that kind refuses nothing, and leaves the verdict to the real elements.
#include "lib/elaborate/elaborator.h"

#include "lib/analysis/combiners.h"
#include "lib/analysis/uses.h"
#include "lib/elaborate/interpret.h"
#include "lib/opt/groupings.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    MAX_TRIPS = 1000,    // of loops, in one use of the operator
    MAX_WORK = 10000000, // nodes run in all, after which the remaining triples are skipped
    WIDE_TRIPS = 200,    // the same for the wider samples, which could make any loop long
    WIDE_WORK = 200000,
    NEGATIVE_SAMPLE = 3, // the last of the small ones, for a single signed field
    MAX_CONSTANTS = 8,
    WORK_PER_STEP = 8,
};

// An operator that commutes is no serial accumulator, and is forgiven this share of its operands' size, since it may be
// an approximation by design.
static const double APPROXIMATION = 1e-3;

// Two results of one use of the operator count as equal if they are within this many epsilons of each other.
static const double SAME_EPSILONS = 16;

// An identity may change its partner by this share.
static const double IDENTITY = 1e-6;

// Holds any i64, u64 or f64.
typedef long double Real;

// One Scalar for each field, or NULL where the operator gave up.
typedef const Scalar *Element;

typedef struct Trial {
    Elaborator *e;
    const Region *combine;
    Object *like;
    bool flipped;
    int width;
    Interpreter plain, judge; // of the operator, and of its groupings with their errors, made when first needed
    Scalar *scratch;          // for the operands of either, and then for three results
    Element small[NEGATIVE_SAMPLE + 1];
    int small_count;
    bool commutes;
    LIST(Real) constants;
    bool expects_negatives; // it compares something with a negative number other than a marker of -1
    bool is_modular;
    bool is_doubtful;
} Trial;

// ---- Elements ----

static Type field_type(const Trial *t, int field) {
    return t->combine->parameters.items[field]->type;
}

static Real real_from(Type type, Scalar value) {
    if (type_in(type, REALS))
        return scalar_convert(type, PLICA_F64, value).f64;
    return type_in(type, SIGNED) ? (Real)value.i : (Real)value.u;
}

static Real real_field(const Trial *t, Element element, int field) {
    return real_from(field_type(t, field), element[field]);
}

static Element small_sample(const Trial *t, int number) {
    static const int primes[] = {2, 3, 5};
    Scalar *element = NEW_ARRAY(t->e->arena, Scalar, t->width);
    for (int field = 0; field < t->width; field++) {
        int value = number == NEGATIVE_SAMPLE ? -7 : primes[(number + field) % 3];
        element[field] = scalar_of(field_type(t, field), field_type(t, field) == PLICA_BOOL ? value == 2 : value);
    }
    return element;
}

// `value` in each field that can hold it, or NULL if none can.
static Element wide_sample(const Trial *t, Real value) {
    Scalar *element = arena_copy(t->e->arena, t->small[0], (size_t)t->width * sizeof(Scalar));
    bool is_whole = value == floorl(value) && fabsl(value) < 0x1p64L, is_held = false;
    Number number = {!is_whole, (double)value, is_whole ? (Wide)value : 0};
    for (int field = 0; field < t->width; field++)
        if (isfinite(number.real) && span_fits((Span){number, number}, field_type(t, field))) {
            element[field] = number_converted(number, field_type(t, field));
            is_held = true;
        }
    return is_held ? element : NULL;
}

static Scalar *operand_room(const Trial *t, int position) {
    return t->scratch + (ptrdiff_t)position * t->width;
}

static void place_operand(const Trial *t, int position, Element element) {
    memcpy(operand_room(t, position), element, (size_t)t->width * sizeof(Scalar));
}

// f(left, right), in the scratch element `place`, which is 0, 1 or 2.
static Element combined(Trial *t, Element left, Element right, int place) {
    if (!left || !right)
        return NULL;
    place_operand(t, t->flipped, left);
    place_operand(t, !t->flipped, right);
    Scalar *result = operand_room(t, 3 + place);
    return run_interpreter(&t->plain, t->scratch, result) ? result : NULL;
}

// Whether a field differs: at all, or if it is a float by more than this share of its size and of `scale`'s.
static bool differ(const Trial *t, Element x, Element y, double share, const Element scale[3]) {
    for (int field = 0; field < t->width; field++) {
        Real one = real_field(t, x, field), other = real_field(t, y, field), size = fmaxl(fabsl(one), fabsl(other));
        for (int at = 0; scale && at < 3; at++)
            size = fmaxl(size, fabsl(real_field(t, scale[at], field)));
        if (fabsl(one - other) > (type_in(field_type(t, field), REALS) ? share * size : 0))
            return true;
    }
    return false;
}

static bool are_same(const Trial *t, Element x, Element y) {
    double epsilon = DBL_EPSILON;
    for (int field = 0; field < t->width; field++)
        if (type_in(field_type(t, field), REALS))
            epsilon = fmax(epsilon, ldexp(1, -fraction_bits(field_type(t, field))));
    return !differ(t, x, y, SAME_EPSILONS * epsilon, NULL);
}

// ---- Rounding ----

static bool copy_as_it_is(Rewriter *r, const Node *node) {
    (void)r, (void)node;
    return false;
}

// A function of its own, from three elements to whether their groupings disagree by more than rounding.
static void make_judge(Trial *t) {
    Arena *arena = t->e->arena;
    int value_count = t->e->b->function->value_count;
    spend(t->e, value_count / WORK_PER_STEP);
    Rewriter r = {copy_as_it_is};
    begin_copying(&r, arena, t->e->b->function);
    for (int at = 0; at < 3 * t->width; at++)
        ir_parameter(&r.b, field_type(t, at % t->width), 0, NULL);
    Values all = r.b.region->parameters;
    Triple triple = {values_slice(all, 0, t->width), values_slice(all, t->width, t->width),
                     values_from(all, 2 * t->width)};
    Groupings groupings = group_both_ways(&r, NEW_ARRAY(arena, Value *, value_count), t->combine, triple);
    Value *verdict = ir_bool(&r.b, false);
    EACH (disagrees, groupings.disagree)
        verdict = ir_binary(&r.b, OP_OR, verdict, disagrees);
    Function *judge = ir_end_function(&r.b, VALUES(verdict));
    t->judge = new_interpreter(arena, judge, judge->body);
    t->judge.most_trips = 4 * MAX_TRIPS;
    t->judge.most_work = MAX_WORK;
}

static bool exceeds_rounding(Trial *t, const Element triple[3]) {
    if (!rounds(t->combine))
        return true;
    if (!t->judge.region)
        make_judge(t);
    for (int at = 0; at < 3; at++)
        place_operand(t, t->flipped ? 2 - at : at, triple[at]);
    Scalar verdict;
    return run_interpreter(&t->judge, t->scratch, &verdict) && verdict.u;
}

// ---- Counterexamples ----

typedef struct Counterexample {
    Element from_left, from_right; // NULL if the triple is none
    bool wrapped;
} Counterexample;

static Counterexample try_triple(Trial *t, const Element triple[3]) {
    t->plain.wrapped = false;
    Element from_left = combined(t, combined(t, triple[0], triple[1], 0), triple[2], 1);
    Element from_right = combined(t, triple[0], combined(t, triple[1], triple[2], 0), 2);
    bool differs =
        from_left && from_right &&
        (t->commutes ? differ(t, from_left, from_right, APPROXIMATION, triple) : !are_same(t, from_left, from_right));
    bool counts = differs && exceeds_rounding(t, triple);
    return counts ? (Counterexample){from_left, from_right, t->plain.wrapped} : (Counterexample){0};
}

// Shows the fields from `*next` on, in the form of `like`.
static const char *fields_text(const Trial *t, const Object *like, Element *next) {
    if (!has_fields(like))
        return phrase(t->e, "%s", scalar_text(type_of(like), *(*next)++).text);
    const char *text = "";
    EACH (field, like->fields)
        text = phrase(t->e, "%.200s%s%s", text, field_at ? ", " : "(", fields_text(t, field, next));
    return phrase(t->e, "%s)", text);
}

static const char *element_text(const Trial *t, Element element) {
    return fields_text(t, t->like, &element);
}

static _Noreturn void refuse(const Trial *t, const Element triple[3], Counterexample found) {
    REJECT(t->e, ASSOCIATIVITY_HINT,
           "the operator of `%s` is not associative: with a = %s, b = %s and c = %s, f(f(a, b), c) is %s but "
           "f(a, f(b, c)) is %s",
           t->e->callee, element_text(t, triple[0]), element_text(t, triple[1]), element_text(t, triple[2]),
           element_text(t, found.from_left), element_text(t, found.from_right));
}

// ---- Small samples ----

static bool commutes_on_small_samples(Trial *t) {
    for (int i = 0; i < t->small_count; i++)
        for (int j = 0; j < i; j++) {
            Element one = combined(t, t->small[i], t->small[j], 0), other = combined(t, t->small[j], t->small[i], 1);
            if (one && other && !are_same(t, one, other))
                return false;
        }
    return true;
}

// C's remainder keeps the sign of a negative number, which a sum modulo 7 or Euclid's algorithm is not meant to meet.
static void try_small_samples(Trial *t) {
    int count = t->small_count;
    for (int i = 0; i < count * count * count; i++) {
        Element triple[] = {t->small[i / count / count], t->small[i / count % count], t->small[i % count]};
        Counterexample found = try_triple(t, triple);
        const Element negative = t->small[NEGATIVE_SAMPLE];
        bool is_excused = t->is_modular && (triple[0] == negative || triple[1] == negative || triple[2] == negative);
        if (found.from_left && !is_excused)
            refuse(t, triple, found);
        t->is_doubtful |= found.from_left != NULL;
    }
}

// ---- Wider samples ----

static void note_constants(const Node *node, void *state) {
    Trial *t = state;
    bool orders = op_has(node->op, ORDERS) || node->op == OP_MIN || node->op == OP_MAX;
    t->is_modular |= node->op == OP_MOD;
    EACH (value, node->operands) {
        Real constant = is_constant(value) ? real_from(value->type, constant_of(value)) : NAN;
        bool is_new = isfinite(constant) && t->constants.count < MAX_CONSTANTS;
        EACH (known, t->constants)
            is_new &= known != constant;
        if (is_new)
            PUSH(t->e->arena, t->constants, constant);
        t->expects_negatives |= orders && isfinite(constant) && constant < 0 && constant != -1;
    }
}

// On how many sides `neutral` leaves `element` as it is.
static int sides_kept(Trial *t, Element neutral, Element element) {
    Element before = combined(t, neutral, element, 0), after = combined(t, element, neutral, 1);
    return (before && !differ(t, before, element, IDENTITY, NULL)) +
           (after && !differ(t, after, element, IDENTITY, NULL));
}

// Whether the operator fails on two of `element`; or 0 or 1 is an identity for the small samples, but changes `element`
// from both sides. A serial accumulator takes anything for its state, so this marks a number outside the range that a
// true operator is meant for.
static bool is_out_of_range(Trial *t, Element element) {
    if (!combined(t, element, element, 0))
        return true;
    for (int number = 0; number <= 1; number++) {
        Element neutral = wide_sample(t, number);
        if (neutral && sides_kept(t, neutral, t->small[0]) == 2 && sides_kept(t, neutral, t->small[1]) == 2)
            return !sides_kept(t, neutral, element);
    }
    return false;
}

// Whether a right program could not be expected to avoid this triple. The fields of a tuple may have rules among them
// that no sample keeps, so it has to fail on three copies of one element.
static bool is_plausible(Trial *t, const Element triple[3]) {
    if (t->width > 1 && (triple[0] != triple[1] || triple[1] != triple[2] || t->is_modular))
        return false;
    for (int at = 0; at < 3; at++) {
        for (int field = 0; field < t->width; field++)
            if (real_field(t, triple[at], field) < 0 && !t->expects_negatives)
                return false;
        if (is_out_of_range(t, triple[at]))
            return false;
    }
    return true;
}

static void try_wide_triple(Trial *t, const Element triple[3]) {
    Counterexample found = try_triple(t, triple);
    t->is_doubtful |= found.from_left != NULL;
    if (!found.from_left || found.wrapped || !is_plausible(t, triple))
        return;
    found = try_triple(t, triple); // judging it has used the scratch
    if (found.from_left)
        refuse(t, triple, found);
}

// Tries `value` in one, two or all of the three places, with a small sample of each sign in the others.
static void try_wide_sample(Trial *t, Real value) {
    Element sample = wide_sample(t, value);
    for (int other = 0; sample && other < t->small_count; other += NEGATIVE_SAMPLE)
        for (int places = 1; places < 8; places++) {
            Element triple[3];
            for (int at = 0; at < 3; at++)
                triple[at] = places >> at & 1 ? sample : t->small[other];
            try_wide_triple(t, triple);
        }
}

// Tries two steps that pass `constant` only together, as they would a threshold on differences.
static void try_steps_across(Trial *t, Real constant) {
    Element below = wide_sample(t, floorl(constant * 0.75)), above = wide_sample(t, ceill(constant * 1.25));
    if (below && above)
        try_wide_triple(t, (Element[]){t->small[0], below, above});
}

static void try_wide_samples(Trial *t) {
    static const double magnitudes[] = {0,    1,   10,   100,  1e3,  1e6,   1e9,  1e12, 1e18,
                                        1e30, 0.5, 1e-3, 1e-6, 1e-9, 1e-30, -100, -1e6};
    t->plain.most_trips = WIDE_TRIPS;
    t->plain.most_work = t->plain.work + WIDE_WORK;
    EACH (constant, t->constants) {
        Real nearby[] = {constant - 1, constant, constant + 1, constant * 0.75, constant * 1.25};
        for (int at = 0; at < COUNT_OF(nearby); at++)
            try_wide_sample(t, nearby[at]);
        try_steps_across(t, constant);
    }
    for (int at = 0; at < COUNT_OF(magnitudes); at++)
        try_wide_sample(t, magnitudes[at]);
}

// ---- The verdict ----

// The usual operators are one associative instruction for each field, or pass operands on, and need no trial.
static bool is_plainly_associative(const Region *combine) {
    EACH (field, combine->yields) {
        int operand = values_find(combine->parameters, field);
        bool is_passed_on = operand == field_at || operand == combine->yields.count + field_at;
        if (!is_passed_on && field_operator(combine, field_at) == OP_COUNT)
            return false;
    }
    return true;
}

bool try_associativity(Elaborator *e, const Region *combine, Object *like, bool flipped) {
    if (is_plainly_associative(combine))
        return false;
    if (!can_interpret(combine))
        return true;
    Trial t = {e, combine, like, flipped, combine->yields.count, new_interpreter(e->arena, e->b->function, combine)};
    t.plain.most_trips = MAX_TRIPS;
    t.plain.most_work = MAX_WORK;
    t.scratch = NEW_ARRAY(e->arena, Scalar, 6 * t.width);
    t.small_count = NEGATIVE_SAMPLE + (t.width == 1 && type_in(field_type(&t, 0), SIGNED | REALS));
    for (int number = 0; number < t.small_count; number++)
        t.small[number] = small_sample(&t, number);
    walk_region(combine, note_constants, &t);
    t.commutes = commutes_on_small_samples(&t);
    try_small_samples(&t);
    try_wide_samples(&t);
    spend(e, (t.plain.work + t.judge.work) / WORK_PER_STEP);
    return t.is_doubtful;
}
