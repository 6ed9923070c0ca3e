// Forms are equal to their values modulo 2^64. A gap that is found here is a small constant plus small multiples of the
// trips that loops have made or have still to make, so it could wrap round to zero only in a loop that never ends.
#include "lib/analysis/overlap.h"

enum { LARGEST_FACTOR = 1 << 16, MOST_ELIMINATIONS = 32 };

// ---- The range of a counter ----

static const Value *under_cast(const Value *value) {
    return made_by(value, OP_CAST) && type_size(left_of(value)->type) == 8 ? left_of(value) : NULL;
}

// For the summand at that position of a count: a value that is no less wherever the count is positive, or NULL.
static const Value *unlimited(const Affine *count, int position) {
    const Value *value = count->summands[position].value, *limited = under_cast(value);
    // The limit must be one that only an endless loop reaches, since a negative count becomes that limit.
    if (limited && limited->type == PLICA_U64 && made_by(limited, OP_MIN) &&
        is_integer(right_of(limited), INT64_MAX - 1))
        return under_cast(left_of(limited));
    // max(high, low) - low is positive only where it is high - low.
    for (int side = 0; made_by(value, OP_MAX) && side < 2; side++) {
        Affine rest = affine_without(*count, position), low = affine_of(operand(value->node, side), NULL);
        if (add_affine(&rest, 1, &low) && !rest.count && !rest.constant)
            return operand(value->node, !side);
    }
    return NULL;
}

Affine plain_count(const Value *count) {
    if (made_by(count, OP_SELECT) && is_integer(operand(count->node, 2), 0))
        return plain_count(operand(count->node, 1));
    Affine form = affine_of(count, NULL);
    for (int at = 0; at < form.count; at++) {
        const Value *plain = find_summand(&form, form.summands[at].value) == at ? unlimited(&form, at) : NULL;
        if (!plain || plain->type != PLICA_I64)
            continue;
        // A count that max(count, 0) has made into a size may be taken apart further.
        bool is_whole_count = form.count == 1 && !form.constant;
        Affine sum = affine_without(form, at), part = is_whole_count ? plain_count(plain) : affine_of(plain, NULL);
        return add_affine(&sum, 1, &part) ? sum : form;
    }
    return form;
}

// Adds factor * (the number of the counter's trips - less).
static bool add_trips(Affine *form, int64_t factor, const Value *counter, int less) {
    Affine trips = plain_count(counter_limit(counter));
    return add_affine(form, factor, &trips) && add_affine(form, factor, &(Affine){.constant = -less});
}

// ---- Lower bounds ----

static bool is_modest(const Summand *summand) {
    bool has_plain_scale = !summand->scale || summand->scale->range.low >= 0;
    return has_plain_scale && summand->factor >= -LARGEST_FACTOR && summand->factor <= LARGEST_FACTOR;
}

// Replaces a summand by the least that it can be. Returns false if that is not known.
static bool eliminate(Affine *form, int position) {
    Summand summand = form->summands[position];
    *form = affine_without(*form, position);
    if (!is_counter(summand.value)) {
        Range range = affine_range(&(Affine){0, 1, {summand}});
        return is_near_zero(range, INT32_MAX) && add_affine(form, 1, &(Affine){.constant = range.low});
    }
    if (!is_modest(&summand))
        return false;
    return summand.factor > 0 || (!summand.scale && add_trips(form, summand.factor, summand.value, 1));
}

// The position of the innermost summand that changes within a trip of `loop`, or -1. With no loop, that of the
// innermost counter.
static int innermost_variable(const Affine *form, const Node *loop) {
    int found = -1;
    for (int at = 0; at < form->count; at++) {
        const Value *value = form->summands[at].value, *scale = form->summands[at].scale;
        bool varies = is_counter(value);
        if (loop) {
            bool is_inner = !is_invariant(value, loop->body) && value != loop->body->parameters.items[0];
            varies = is_inner || (scale && !is_invariant(scale, loop->body));
        }
        if (varies && (found < 0 || value->region->depth > form->summands[found].value->region->depth))
            found = at;
    }
    return found;
}

// Makes `form` into a lower bound of itself, in which innermost_variable() finds nothing.
static bool lower(Affine *form, const Node *loop) {
    for (int round = 0; round < MOST_ELIMINATIONS; round++) {
        int at = innermost_variable(form, loop);
        if (at < 0)
            return true;
        if (!eliminate(form, at))
            return false;
    }
    return false;
}

static bool is_positive(Affine form) {
    return lower(&form, NULL) && affine_range(&form).low > 0;
}

// The least that sign * coordinate is in a trip, as a multiple of the loop's counter plus invariants.
typedef struct TripBound {
    Summand slope; // its factor is 0 if the bound is the same in every trip
    Affine rest;
} TripBound;

static bool find_trip_bound(const Node *loop, const Value *coordinate, int sign, TripBound *bound) {
    Affine form = affine_of(coordinate, NULL);
    *bound = (TripBound){0};
    if (!add_affine(&bound->rest, sign, &form) || !lower(&bound->rest, loop))
        return false;
    for (int at = bound->rest.count - 1; at >= 0; at--) {
        if (bound->rest.summands[at].value != loop->body->parameters.items[0])
            continue;
        if (bound->slope.factor)
            return false;
        bound->slope = bound->rest.summands[at];
        bound->rest = affine_without(bound->rest, at);
    }
    return is_modest(&bound->slope);
}

// ---- Pairs of trips ----

// Whether early(t) + late(u) is positive for all trips t < u. It is linear, so it is least at a corner of that
// triangle.
static bool has_positive_sum(const Node *loop, const TripBound *early, const TripBound *late) {
    const Value *counter = loop->body->parameters.items[0], *scale = late->slope.scale;
    int64_t late_factor = late->slope.factor, factor = early->slope.factor;
    Affine sum = early->rest;
    if (!add_affine(&sum, 1, &late->rest))
        return false;
    if (scale || early->slope.scale) {
        bool are_blocks = early->slope.scale == scale && late_factor > 0 && factor == -late_factor;
        Affine block = are_blocks ? affine_of(scale, NULL) : sum;
        // The blocks must not wrap round. If the block's length has cancelled out, an inner loop makes that many trips.
        return are_blocks && add_affine(&sum, late_factor, &block) && is_positive(sum) &&
               (!sum.count || made_by(scale, OP_DIM) || scale->range.high <= INT32_MAX);
    }
    // The least is at u = t + 1 or else in the last trip, and at t = 0 or else in the last trip but one.
    bool fits = late_factor >= 0 ? add_affine(&sum, 1, &(Affine){.constant = late_factor})
                                 : add_trips(&sum, late_factor, counter, 1);
    factor += larger(late_factor, 0);
    return fits && (factor >= 0 || add_trips(&sum, factor, counter, 2)) && is_positive(sum);
}

// Whether the index `early` differs from what `late` is in every later trip.
static bool misses_later(const Node *loop, Values early, Values late) {
    EACH (coordinate, early)
        for (int sign = -1; sign <= 1; sign += 2) {
            TripBound one, other;
            if (find_trip_bound(loop, coordinate, sign, &one) &&
                find_trip_bound(loop, late.items[coordinate_at], -sign, &other) && has_positive_sum(loop, &one, &other))
                return true;
        }
    return false;
}

// NULL unless the coordinate is a place in some row, at that column.
static const Value *row_length(const Value *coordinate, const Value *column) {
    return made_by(coordinate, OP_LINEAR) && operand(coordinate->node, 2) == column ? right_of(coordinate) : NULL;
}

static bool stays_in_first_row(const Value *coordinate, const Value *counter, const Value *length) {
    if (coordinate != counter || !length)
        return false;
    Affine trips = plain_count(counter_limit(counter)), row = affine_of(length, NULL);
    return range_within(constant_difference(&trips, &row), (Range){-LARGEST_FACTOR, 0});
}

// Whether, along some axis, both are places in rows of one length, at which the loop's counter is the column. A place
// in the first row has been simplified to its column.
static bool keep_to_own_column(const Node *loop, Values one, Values other) {
    const Value *counter = loop->body->parameters.items[0];
    EACH (first, one) {
        const Value *second = other.items[first_at];
        const Value *length = row_length(first, counter), *other_length = row_length(second, counter);
        bool is_in_first_row =
            stays_in_first_row(first, counter, other_length) || stays_in_first_row(second, counter, length);
        bool has_same_rows = is_in_first_row || (length && length == other_length);
        if (has_same_rows && is_invariant(length ? length : other_length, loop->body))
            return true;
    }
    return false;
}

bool may_meet_across_trips(const Node *loop, Values one, Values other) {
    if (keep_to_own_column(loop, one, other))
        return false;
    return !misses_later(loop, one, other) || !misses_later(loop, other, one);
}

static bool find_loop_bound(const Node *loop, const Value *coordinate, int sign, Affine *least) {
    TripBound bound;
    if (!find_trip_bound(loop, coordinate, sign, &bound))
        return false;
    *least = bound.rest;
    return bound.slope.factor >= 0 ||
           (!bound.slope.scale && add_trips(least, bound.slope.factor, bound.slope.value, 1));
}

bool may_meet(const Node *loop, Values one, Values other) {
    EACH (coordinate, one)
        for (int sign = -1; sign <= 1; sign += 2) {
            Affine gap, rest;
            if (find_loop_bound(loop, coordinate, sign, &gap) &&
                find_loop_bound(loop, other.items[coordinate_at], -sign, &rest) && add_affine(&gap, 1, &rest) &&
                is_positive(gap))
                return false;
        }
    return true;
}
