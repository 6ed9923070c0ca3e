// Loop nests over two square matrices, `a` and `b`, of side `s`. Subscripts are mostly those that keep the trips
// independent, and now and then a little off, so that a wrong test of dependence gives a wrong answer.
#include "tests/support/writer.h"

typedef struct LoopWriter {
    Writer *w;
    Type type;
    int odds; // against a subscript's being off
} LoopWriter;

#define PICK(l, ...) ROLL_AMONG(&(l)->w->dice, ((const char *const[]){__VA_ARGS__}))

static bool strays(const LoopWriter *l) {
    return one_in(&l->w->dice, l->odds);
}

// Most often the one matrix that no loop updates.
static const char *input_matrix(const LoopWriter *l) {
    return strays(l) || one_in(&l->w->dice, 6) ? PICK(l, "a", "b") : "m";
}

static const char *matrix(const LoopWriter *l) {
    return PICK(l, "a", "a", "b");
}

// Counters stay two places inside the matrices.
static const char *range(const LoopWriter *l) {
    return PICK(l, "2..s - 2", "2..s - 2", "s - 3..1 by -1", "3..s - 2");
}

static const char *inner_range(const LoopWriter *l) {
    return one_in(&l->w->dice, 3) ? PICK(l, "2..i", "i..s - 2", "i + 1..s - 2", "2..s - 2 by 2") : range(l);
}

static const char *near(const LoopWriter *l, const char *counter) {
    return FORMAT("%s %s", counter, PICK(l, "- 1", "- 1", "+ 1", "- 2", "+ 2", "+ 0"));
}

static const char *subscript(const LoopWriter *l, const char *counter) {
    if (!strays(l))
        return counter;
    return PICK(l, near(l, counter), near(l, counter), "i", "1", "2", "s - 3", "s - 2", FORMAT("s - 1 - %s", counter));
}

static const char *element(const LoopWriter *l, const char *row, const char *column) {
    return FORMAT("%s[%s, %s]", matrix(l), subscript(l, row), subscript(l, column));
}

// ---- Statements ----

static const char *update(const char *target, const char *one, const char *other) {
    return FORMAT("%s = (%s * 2 + %s + $T(i)) %% 7;", target, one, other);
}

// For the scalars `total`, `best`, `place` and `flag`.
static const char *accumulation(const LoopWriter *l, const char *x) {
    const char *usual = PICK(l, "total += i64($1);", "if $1 > 1 { total -= j; }", "best = max(best, $1);",
                             "if $1 > best { best = $1; place = i * s + j; }", "if best > $1 { best = $1; }",
                             "if $1 == 6 { flag = true; }", "flag = flag || $1 > 5;", "total ^= i64($1) * j;");
    const char *awry = PICK(l, "total = (3 * total + i64($1)) & 255;", "if $1 >= best { best = $1; place = j; }",
                            "if $1 > best { place = j; }", "place += total & 1; total += i64($1);", "flag = $1 > 2;");
    return FILL(l->w, l->type, strays(l) ? awry : usual, x);
}

static const char *inner_reduction(const LoopWriter *l) {
    const char *trips = PICK(l, "0..i", "0..j", "j + 1..s", "i + 1..j", "0..s"), *input = PICK(l, "a", "m");
    return FILL(l->w, l->type,
                PICK(l, "for k in $1 { a[i, j] = max(a[i, j], $2[k, j] - b[i, k]); }",
                     "for k in $1 { a[i, j] = (a[i, j] + $2[i, k] * b[k, j]) % 7; }"),
                trips, input);
}

static const char *element_statement(const LoopWriter *l, const char *row, const char *column) {
    const char *own = element(l, row, column), *other = element(l, row, column);
    switch (roll_between(&l->w->dice, 0, 7)) {
    case 0:
    case 1: return accumulation(l, own);
    case 2: return FORMAT("if %s > 0 { %s }", other, update(own, own, "1"));
    case 3: return FORMAT("%s = m[%s, %s] + m[j, i];", own, row, near(l, column));
    case 4: return inner_reduction(l);
    default: return update(own, other, element(l, row, column));
    }
}

static const char *recurrence(const LoopWriter *l, const char *row) {
    const char *target = matrix(l);
    return update(FORMAT("%s[%s, j]", target, subscript(l, row)), FORMAT("%s[%s, %s]", target, row, near(l, "j")),
                  FORMAT("%s[%s, %s]", input_matrix(l), subscript(l, row), near(l, "j")));
}

static const char *column(const LoopWriter *l, const char *array, const char *rows, const char *place) {
    const char *other_rows = rows[0] == ':' ? rows : PICK(l, ":s - 2", "2:");
    rows = strays(l) ? other_rows : rows;
    return strays(l) ? FORMAT("%s[%s, %s]", array, place, rows) : FORMAT("%s[%s, %s]", array, rows, place);
}

static const char *column_recurrence(const LoopWriter *l, const char *rows) {
    const char *target = matrix(l), *input = column(l, input_matrix(l), rows, near(l, "i"));
    const char *body = update(column(l, target, rows, "i"), column(l, target, rows, near(l, "i")), input);
    const char *before = FORMAT("%s = %s;", column(l, target, rows, "1"), column(l, "m", rows, "0"));
    if (one_in(&l->w->dice, 3))
        return FORMAT("var t = %s; for i in %s { t = (t + %s) %% 5; %s = t; } b[%s, 0] = t;", column(l, "m", rows, "1"),
                      range(l), input, column(l, target, rows, "i"), rows);
    return FORMAT("%s for i in %s { %s }", PICK(l, "", before), range(l),
                  PICK(l, body, body, FORMAT("if i != 4 { %s }", body)));
}

static const char *slice_statement(const LoopWriter *l) {
    const char *part = PICK(l, ":i", "i:", "i + 1:", ":", "1:3"), *j = subscript(l, "j"), *i = subscript(l, "i");
    return PICK(l, FORMAT("a[%s, %s] = (a[%s, j] + b[i, %s]) %% 7;", part, j, part, part),
                FORMAT("%s[%s, j] = $T(sum(a[%s, %s] * a[i, %s])) %% 7;", matrix(l), i, part, j, part),
                FORMAT("a[%s, %s] = (a[i, %s] + b[%s, j]) %% 7;", i, part, part, part),
                FORMAT("b[j, j:] = m[i, j:]; b[%s:, j] = m[%s:, i];", j, j));
}

// ---- Nests ----

// Steps over `i` that take each element by itself.
static const char *elementwise_nest(const LoopWriter *l) {
    const char *j = subscript(l, "j"), *k = subscript(l, "k"), *input = input_matrix(l),
               *part = PICK(l, ":", "2:s - 1");
    const char *body = PICK(
        l, "a = (a * m + $T(i)) % 7;", FORMAT("(a, b) = (b, (a + 2 * b + %s[i, 1]) %% 7);", input),
        FORMAT("if i != 3 { a[1:, %s] = (3 * a[%s, %s] + m[1:, %s]) %% 7; }", part, strays(l) ? ":s - 1" : "1:", part,
               part),
        FORMAT("for j in 2..s - 2 { a[j, %s] += m[j, i] * %s[i, %s] * $T(i < 4); }", part, strays(l) ? "b" : "m", part),
        FORMAT("for j in %s { for k in %s { a[j, k] = max(a[%s, %s], %s[j, i] - m[i, k]); %s } }", range(l),
               inner_range(l), j, k, input, PICK(l, "", "", "b[j, k] = (b[j, k] + a[j, k]) % 5;", "(a, b) = (b, a);")));
    return FILL(l->w, l->type, FORMAT("for i in %s { %s }", range(l), body), NULL);
}

// The same within a lambda, and updates of every other element from those between.
static const char *interleaved_steps(const LoopWriter *l) {
    const char *rows = "a = generate(s, |i| { var t = b[i]; for j in 1..i { t = (2 * t + a[i, j] * m[j]) % 7; } t });";
    const char *read = PICK(l, "1:s - 3:2", "3:s - 1:2", "2:s - 2:2", strays(l) ? ":s - 4:2" : "1:s - 3:2");
    const char *colours =
        FORMAT("a[1:, 2:s - 2:2] = (a[%s, %s] + 2 * a[1:, 3:s - 1:2]) %% 7;", PICK(l, "1:", ":s - 1"), read);
    return PICK(l, rows, colours);
}

// Trips that must keep their order, with much work that need not.
static const char *costly_recurrence(const LoopWriter *l) {
    const char *term =
        FORMAT("(i64(%s) * 7 + j) / (i + 1) %% 5", FORMAT("%s[i, %s]", input_matrix(l), subscript(l, "j")));
    const char *use = PICK(l, "total = (3 * total + t) & 255;", "b[1, abs(t) % s] += 1; total += i64(b[1, 0]);",
                           "if t > 1 { total = (total + t * t / 3 + t % 3 * j) % 99; }",
                           "if t > total % 3 { total += t * i64(m[j, i]); }");
    return FORMAT("for i in %s { for j in %s { let t = %s; %s } }", range(l), inner_range(l), term, use);
}

// A fold over what the trips before have written.
static const char *substitution(const LoopWriter *l) {
    const char *forwards = "for j in 0..s { a[i, j] = (b[i, j] - $T(sum(m[j, :j] * a[i, :j]))) % 7; }";
    const char *backwards =
        "for j in s - 1..-1 by -1 { a[j, i] = (b[i, j] + $T(sum(a[j + 1:, i] * m[j, j + 1:]))) % 7; }";
    return FILL(l->w, l->type, FORMAT("for i in 1..s { b[i] = a[i - 1]; %s }", PICK(l, forwards, backwards)), NULL);
}

// Several fixed elements that an inner loop updates.
static const char *pair_forces(const LoopWriter *l) {
    const char *own =
        PICK(l, "a[i, :2] += m[j, :2];", "a[i, 0] += m[i, j]; if m[j, i] > 0 { a[i, 1] -= a[i, 0] % 3; }");
    const char *other = PICK(l, "", "a[j, 0] -= m[i, j];", "b[j, i] = a[i, 0] % 5;");
    return FILL(l->w, l->type,
                FORMAT("for i in 0..s { for j in %s { %s %s } }", strays(l) ? "i..s" : "i + 1..s", own, other), NULL);
}

// Trips that all read an element which one of them changes, as in Floyd's algorithm.
static const char *pivot_nest(const LoopWriter *l) {
    const char *fixed = PICK(l, "a[i, k]", "a[i, k]", "a[k, 3]", "a[i, k + 1]", "a[i, k] + b[i, k]");
    const char *other = FORMAT("a[%s, %s]", PICK(l, "k", "i"), subscript(l, "j"));
    const char *step = PICK(l, "a[i, j] = (a[i, j] + 2 * $1 + $2) % 7;", "if $1 > $2 { a[i, j] = ($1 - 3 * $2) % 7; }",
                            "a[i, j + 1] = ($1 + m[k, j]) % 7;", "a[i, j + 1] = ($1 + m[k, j]) % 7; b[i, j] = $1;");
    return FORMAT("for k in 2..min(s - 2, 6) { for i in %s { for j in %s { %s } } }", range(l),
                  strays(l) ? inner_range(l) : "2..s - 2", FILL(l->w, l->type, step, fixed, other));
}

// Trips that write one colour of a chessboard, and mostly read the other.
static const char *chessboard_nest(const LoopWriter *l) {
    const char *neighbour =
        strays(l) ? PICK(l, "a[i - 1, j - 1]", "a[i, j - 2]") : PICK(l, "a[i - 1, j]", "a[i, j - 1]");
    const char *step = update("a[i, j]", neighbour, "a[i + 1, j] - a[i, j + 1]");
    const char *test = strays(l) ? PICK(l, "(i + j) % 3 == c", "(i - j) % 2 != 1", "j % 2 == c", "(i + j) % 4 != c")
                                 : PICK(l, "(i + j) % 2 == c", "(i + j + c) & 1 != 0", "(i - j) % 2 == c && j != 5");
    const char *row = PICK(l, FORMAT("for j in 2..s - 2 { if %s { %s } }", test, step),
                           FORMAT("for j in 2 + (i + c) %% %d..s - 2 by 2 { %s }", strays(l) ? 3 : 2, step));
    return FILL(l->w, l->type, FORMAT("for c in 0..2 { for i in %s { %s } }", range(l), row), NULL);
}

// An index that runs on from trip to trip.
static const char *running_nest(const LoopWriter *l) {
    const char *step = PICK(l, "p += 1;", "p += s / 5;", strays(l) ? "if j != 3 { p += 1; }" : "p += 1; total -= 2;");
    const char *loops = FORMAT("for i in %s { for j in %s { q[p] += m[i, j]; %s } %s }", range(l), inner_range(l), step,
                               PICK(l, "", "", "p += 2;", "p -= i64(p > 0);"));
    return FILL(l->w, l->type, "var (q, p) = (fill(s * s, $T(0)), 1); $1 b += reshape(q, (s, s)); total += p;", loops);
}

static const char *nest(const LoopWriter *l) {
    const char *outer = range(l), *inner = inner_range(l), *rows = PICK(l, ":", ":", "1:s - 1");
    LoopWriter exact = {l->w, l->type, INT16_MAX};
    bool swaps = one_in(&l->w->dice, 4);
    const char *row = swaps ? "j" : "i", *across = swaps ? "i" : "j";
    switch (roll_between(&l->w->dice, 0, 9)) {
    case 0: return FORMAT("%s %s", column_recurrence(l, rows), column_recurrence(l, rows));
    case 1: return column_recurrence(&exact, rows);
    case 2:
    case 7:
        return FORMAT("for i in %s { for j in %s { %s } }", PICK(l, "0..s", "1..s - 1"), range(l),
                      recurrence(&exact, "i"));
    case 3:
        return FORMAT("for i in %s { for j in %s { %s %s } }", outer, range(l), recurrence(l, "i"),
                      PICK(l, "", recurrence(l, "i")));
    case 4: return FORMAT("for i in %s { for j in %s { %s } }", outer, inner, slice_statement(l));
    case 5:
    case 6: return FORMAT("for i in %s { for j in %s { %s } }", outer, inner, inner_reduction(l));
    default:
        return FORMAT("for i in %s { for j in %s { %s %s } }", outer, inner, element_statement(l, row, across),
                      PICK(l, "", element_statement(l, row, across)));
    }
}

static const char *ordered_nest(const LoopWriter *l) {
    switch (roll_between(&l->w->dice, 0, 8)) {
    case 8: return interleaved_steps(l);
    case 0: return pair_forces(l);
    case 1:
    case 2: return substitution(l);
    case 3:
    case 4: return elementwise_nest(l);
    default: return costly_recurrence(l);
    }
}

const Local *write_loop_nest(Writer *w) {
    static const Type types[] = {PLICA_I16, PLICA_I32, PLICA_I64, PLICA_F64};
    static const int sides[] = {4, 5, 6, 9, 13, 21, 37};
    static const char form[] =
        "{ let v = concat($T(i8(flatten($1)) >> 4), [3]); let s = $2; "
        "let m = compute(generate((s, s), |i, j| (v[(i * s + j) % len(v)] + $T((i * i + 3 * j) % 5)) % 7)); "
        "var (a, b) = (m, $3); var (total, best, place, flag) = (1, $T(2), -1, false); $4 "
        "concat(flatten(i64(a) + 16 * i64(b)), [total, i64(best), place, i64(flag)]) }";
    const Local *array = pick_array(w, 1, TOP_RANK);
    if (!array)
        return NULL;
    LoopWriter l = {w, ROLL_AMONG(&w->dice, types), one_in(&w->dice, 2) ? 5 : 20};
    int side = ROLL_AMONG(&w->dice, sides);
    // The second spelling hides the side from the compiler.
    const char *side_text = FORMAT(one_in(&w->dice, 6) ? "i64(%d)" : "%d + i64(len(v) == 1234567)", side);
    const char *second = FILL(w, l.type, PICK(&l, "m", "fill((s, s), $T(1))", "transpose(m)"), NULL);
    const char *loops =
        FILL(w, l.type, FORMAT(one_in(&w->dice, 5) ? "for _ in 0..1 + s %% 2 { %s }" : "%s", nest(&l)), NULL);
    if (one_in(&w->dice, 2))
        loops = FORMAT("%s %s", loops, ordered_nest(&l));
    if (side == 9)
        loops = FORMAT("%s %s", loops, running_nest(&l));
    if (side > 9)
        loops = FORMAT("%s %s", loops, one_in(&w->dice, 3) ? chessboard_nest(&l) : pivot_nest(&l));
    Extents any_length = {1, {{"_", side * side + 4, .depth = 1}}};
    return write_let(w, PLICA_I64, any_length, FILL(w, l.type, form, array->name, side_text, second, loops));
}
