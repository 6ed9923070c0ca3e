// The totals of folds, scans and filters, for every back end. An operator need have no identity, so a total may be
// absent. With its HEAD flag, a segmented scan is an ordinary one (Blelloch, "Prefix sums and their applications"):
//
//     join(left, right) = !right.present ? left : !left.present || right.head ? right : combine(left, right)
//
// Flags that are constants stay so, and cost nothing.
#ifndef PLICA_SKELETON_ACCUMULATOR_H
#define PLICA_SKELETON_ACCUMULATOR_H

#include "jit/emit/body.h"

// ---- Totals ----

typedef enum TotalFlag {
    PRESENT, // the total stands for some elements, or is the operator's identity
    HEAD,    // a segment starts among the elements, and the values are those of the last such segment
    FLAG_COUNT
} TotalFlag;

// The combination of some neighbouring elements of a FOLD or a SCAN, or the count of those that a COMPACT keeps.
typedef struct Total {
    const Node *sink;
    int width;
    Term *terms; // `width` values, and then the flags
} Total;

static inline Term flag_of(Total total, TotalFlag flag) {
    return total.terms[total.width + flag];
}

bool has_identity(const Node *sink);

// A total whose terms are yet to be set.
Total blank_total(const Emitter *e, const Node *sink);

Total new_total(const Emitter *e, const Node *sink, const Term *values, Term present, Term head);

// A total that is present and has no head.
Total as_total(const Emitter *e, const Node *sink, const Term *values);

// The total of no elements.
Total empty_total(const Emitter *e, const Node *sink);

// What a row or a segment starts from: the sink's seed, or else the empty total.
Total seed_total(const Emitter *e, const Node *sink);

// The total of the current element alone.
Total element_total(Emitter *e, const Node *sink);

Total choose_total(Emitter *e, Term condition, Total yes, Total no);

// `total` where the condition holds, and the empty total elsewhere.
Total only_if(Emitter *e, Term condition, Total total);

Total join(Emitter *e, Total left, Total right);

// ---- Accumulators ----

// The language allows a sum 64 epsilons, which is 128 roundings on the way from any term to the result. A plain run of
// additions may take this many of them, and leaves the rest for the trees of lanes and tiles above it.
enum { LONGEST_PLAIN_RUN = 96 };

// How an accumulator keeps the error of its float sums from growing with their length. compensation.c has the method.
typedef enum Compensation {
    UNCOMPENSATED,
    COMPENSATED_BY_RUNS,    // its user calls rebase() after each run of additions
    COMPENSATED_WITH_CARRY, // the same, and it holds the sum of the tiles before apart
    COMPENSATED_EACH_TIME,  // accumulate() rebases it
} Compensation;

// What a compensated sum adds to its running part, in this order.
typedef enum SumPart { SUM_BASE, SUM_CARRY_LOW, SUM_CARRY_HIGH, SUM_PART_COUNT } SumPart;

typedef enum AccumulatorOption {
    UNDER_MASKS = 1 << 0, // lanes that are not active keep what they have
    WITH_HEADS = 1 << 1,  // totals with heads are joined to it
} AccumulatorOption;

// A total in variables, to which any number of others can be joined.
typedef struct Accumulator {
    const Node *sink;
    int width;
    Variable *running; // as a total's terms; a flag that never changes has no address
    bool under_masks;
    Compensation compensation;
    Variable *parts[SUM_PART_COUNT]; // each NULL, or by field, for those that sum floats
} Accumulator;

// An uncompensated accumulator in the current lanes. `options` are AccumulatorOptions.
Accumulator new_accumulator(Emitter *e, Total initial, unsigned options);

// The running part is the whole total unless the accumulator is compensated.
Total running_part(const Emitter *e, Accumulator accumulator);
void set_running_part(const Emitter *e, Accumulator accumulator, Total total);

// Starts afresh from `total`.
void restart(Emitter *e, Accumulator accumulator, Total total);

// Joins `next` on the right.
void accumulate(Emitter *e, Accumulator accumulator, Total next);

// The whole total so far.
Total accumulated(Emitter *e, Accumulator accumulator);

// What the whole total would be after accumulate().
Total accumulated_with(Emitter *e, Accumulator accumulator, Total next);

// ---- compensation.c ----

// A sum in two parts, such that high + low rounds to `high`.
typedef struct TwoParts {
    Term high; // the sum, rounded
    Term low;  // what that rounding lost
} TwoParts;

// x + y, exactly (Knuth's TwoSum). Where nothing is lost, or the sum is not finite, `low` is -0, which changes nothing
// that it is added to.
TwoParts two_sum(Emitter *e, Term x, Term y);

// Whether that field of the sink is a sum of floats that can be kept in parts.
bool can_compensate(const Node *sink, int field);

// Gives a new accumulator's float sums their parts. It stays uncompensated if its operator needs none.
void compensate(Emitter *e, Accumulator *accumulator, Compensation compensation);

bool is_compensated(const Accumulator *accumulator, int field);

// Moves the running part of one compensated sum into its base, which leaves the total as it is.
void rebase_field(Emitter *e, Accumulator accumulator, int field);

// Does so for each compensated sum.
void rebase(Emitter *e, Accumulator accumulator);

// Empties all but the running part, in the lanes where `condition` holds.
void clear_sum_parts(Emitter *e, Accumulator accumulator, Term condition);

// What the whole total would be if `running` were the running part. Where `head` holds, that is just `running`.
Total with_sum_parts(Emitter *e, Accumulator accumulator, Total running, Term head);

#endif
