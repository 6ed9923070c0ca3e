// Makes up the launches that a program is built for. Nothing runs: the sizes of the arguments are carried through the
// plan's scalar arithmetic, and any size that would depend on elements is guessed. A wrong guess costs only speed,
// since sizes are also drawn at random until every way of grouping floats that they lead to has a variant.
#include "runtime/call/variants.h"

#include "lib/base/numbers.h"

#include <math.h>

enum {
    USUAL_SIZE = 1000,
    MOST_VARIED = 4, // of a function's free sizes, which are made unlike the others in turn
    NO_ODD_SIZE = -1,
    LARGEST_SIZE_BITS = 40,
};

typedef struct Supposition {
    Call *call;
    Sample sample;
    int64_t size;     // of whatever is free
    int odd;          // except for the free size that is met after this many
    int64_t odd_size; // which is this
    int free_sizes;   // so far
    uint64_t *dice;   // unless this is NULL, each free size is drawn afresh, up to `size`
} Supposition;

void wish_for(Wishes *wishes, const Launch *launch, bool both_ways) {
    bool has_loops = has_own_loops(launch->kernel);
    for (int polls = both_ways ? false : has_loops; polls <= has_loops; polls++) {
        Schedule *schedule = arena_copy(wishes->arena, launch->schedule, schedule_bytes(launch->schedule));
        schedule->polls = polls;
        bool is_new = true;
        EACH (known, wishes->schedules)
            is_new &= !schedules_equal(known, schedule);
        if (is_new)
            PUSH(wishes->arena, wishes->schedules, schedule);
    }
}

// ---- Sizes ----

static const plica_array *sampled(const Supposition *s, const Value *value) {
    bool is_parameter = !value->node && value->region == s->call->plan->function->body;
    return is_parameter && value->position < s->sample.count ? &s->sample.items[value->position] : NULL;
}

static uint64_t roll(uint64_t *dice) {
    return mix(mix(0, ++*dice), 0);
}

// Short sizes each make a difference of their own, and long ones only by their magnitude.
static int64_t free_size(const Supposition *s) {
    if (!s->dice)
        return s->size;
    int64_t most = roll(s->dice) % 3 ? s->size : smaller(s->size, 2 * MOST_LANES);
    return (int64_t)pow((double)most + 1, ldexp((double)(roll(s->dice) >> 32), -32));
}

static void guess_scalars(const Supposition *s, Values values) {
    EACH (value, values) {
        const plica_array *given = value->rank ? NULL : sampled(s, value);
        if (given && given->data)
            s->call->scalars[value->id] = scalar_convert(PLICA_I64, value->type, scalar_load(PLICA_I64, given->data));
        else if (!value->rank)
            s->call->scalars[value->id] = scalar_convert(PLICA_I64, value->type, (Scalar){.i = free_size(s)});
    }
}

static int64_t guess_dimension(Supposition *s, const Node *node) {
    const Value *array = operand(node, 0), *size = array->shape.items[node->traits.axis];
    if (sampled(s, array))
        return sampled(s, array)->shape[node->traits.axis];
    if (size != node->results.items[0])
        return is_constant(size) ? constant_of(size).i : free_size(s);
    return s->free_sizes++ == s->odd ? s->odd_size : free_size(s);
}

static void suppose_scalars(const Node *node, void *state) {
    Supposition *s = state;
    guess_scalars(s, node->results);
    guess_scalars(s, node->body ? node->body->parameters : NO_VALUES);
    if (node->op == OP_DIM)
        s->call->scalars[node->results.items[0]->id].i = guess_dimension(s, node);
    else if (is_scalar_op(node->op) && !op_has(node->op, LIBRARY))
        walk_step(s->call, node);
}

static int64_t as_size(int64_t guess) {
    return larger(1, smaller(guess, INT64_C(1) << LARGEST_SIZE_BITS));
}

// Each is packed, aligned and apart from the others.
static void shape_arrays(const Call *call, Values values) {
    EACH (value, values) {
        Array *array = value->rank ? call->arrays[value->id] : NULL;
        if (!array)
            continue;
        EACH (size, value->shape)
            array->shape[size_at] = as_size(is_constant(size) ? constant_of(size).i : call->scalars[size->id].i);
        pack_strides(array);
        array->data = (char *)((uintptr_t)(1 + value->id) * MEMORY_ALIGNMENT * MEMORY_ALIGNMENT);
    }
}

static void suppose_arrays(const Node *node, void *call) {
    shape_arrays(call, node->results);
    shape_arrays(call, node->body ? node->body->parameters : NO_VALUES);
}

// ---- Launches ----

static bool fits_memory(const Call *call, Values values) {
    EACH (value, values) {
        const Array *array = value->rank ? call->arrays[value->id] : NULL;
        if (array && volume(array->rank, array->shape) > INT64_C(1) << LARGEST_SIZE_BITS)
            return false;
    }
    return true;
}

// Returns how many free sizes there were.
static int suppose_call(Wishes *wishes, Supposition s) {
    Call *call = s.call;
    const Region *body = call->plan->function->body;
    guess_scalars(&s, body->parameters);
    walk_region(body, suppose_scalars, &s);
    shape_arrays(call, body->parameters);
    if (s.dice && !fits_memory(call, body->parameters))
        return s.free_sizes;
    walk_region(body, suppose_arrays, call);
    EACH (kernel, call->plan->kernels) {
        if (!kernel->nests.count)
            continue;
        EACH (argument, kernel->arguments)
            if (argument.is_size)
                register_of(call, argument.value)->i = as_size(register_of(call, argument.value)->i);
        bind_frame(call->launches[kernel->number]);
        backend_of(call)->wish(call->launches[kernel->number], &wishes[kernel->number]);
    }
    return s.free_sizes;
}

// The side of the function's arguments of highest rank, if they have that many elements.
static int64_t side_for(const Call *call, double elements) {
    int64_t rank = 1;
    EACH (parameter, call->plan->function->body->parameters)
        rank = larger(rank, parameter->rank);
    return larger(2 * MOST_LANES, (int64_t)pow(elements, 1.0 / (double)rank) / MOST_LANES * MOST_LANES);
}

// Each of these stands for all sizes of its kind, so none is compiled in.
static void suppose_unlike_sizes(Wishes *wishes, Call *call, int odd) {
    enum { SHORT_SIZE = 12, MODEST_SIZE = 100, LONG_SIZE = 1 << 16 };
    SwitchSet disabled = switches_of(call)->disabled;
    switches_of(call)->disabled |= (SwitchSet)1 << SWITCH_FIX_SIZES | (SwitchSet)1 << SWITCH_REGISTER_TABLES;
    suppose_call(wishes, (Supposition){call, .size = side_for(call, 1 << 24), odd, SHORT_SIZE});
    suppose_call(wishes, (Supposition){call, .size = side_for(call, 1 << 24), odd, MODEST_SIZE});
    suppose_call(wishes, (Supposition){call, .size = SHORT_SIZE, odd, LONG_SIZE});
    suppose_call(wishes, (Supposition){call, .size = MODEST_SIZE, odd, LONG_SIZE});
    switches_of(call)->disabled = disabled;
}

// Sizes that are all alike, from the tiniest to past the last cache. Then each in turn is unlike the others, and has
// each length that is compiled in.
static void suppose_usual_calls(Wishes *wishes, Call *call) {
    int free_sizes = suppose_call(wishes, (Supposition){call, .size = 2, NO_ODD_SIZE});
    for (int bits = 6; bits <= 26; bits += 4)
        suppose_call(wishes, (Supposition){call, .size = side_for(call, ldexp(1, bits)), NO_ODD_SIZE});
    for (int odd = 0; free_sizes > 1 && odd < smaller(free_sizes, MOST_VARIED); odd++) {
        suppose_unlike_sizes(wishes, call, odd);
        for (int length = 2; length <= MOST_FIXED_SIZE; length++)
            suppose_call(wishes, (Supposition){call, .size = side_for(call, 1 << 24), odd, length});
    }
}

static int64_t count_wishes(const Wishes *wishes, const Call *call) {
    int64_t count = 0;
    for (int kernel = 0; kernel < call->plan->kernels.count; kernel++)
        count += wishes[kernel].schedules.count;
    return count;
}

// A launch is scheduled in microseconds, so the search goes on until a long run of calls has needed nothing new.
static void suppose_random_calls(Wishes *wishes, Call *call) {
    enum { QUIET_CALLS = 10000, MOST_BITS = 32 };
    uint64_t dice = 0;
    for (int quiet = 0; quiet < QUIET_CALLS; quiet++) {
        int64_t before = count_wishes(wishes, call), most = INT64_C(4) << roll(&dice) % MOST_BITS;
        suppose_call(wishes, (Supposition){call, .size = most, NO_ODD_SIZE, .dice = &dice});
        quiet = count_wishes(wishes, call) > before ? 0 : quiet;
    }
}

typedef struct Wishing {
    Call *call;
    Samples samples;
    Wishes *wishes;
    bool only_general;
} Wishing;

static void want(const Wishing *w, Wanted wanted) {
    for (int kernel = 0; kernel < w->call->plan->kernels.count; kernel++)
        w->wishes[kernel].wanted = wanted;
}

// Returns whether any kernel could give other bits.
static bool want_same_bits(const Wishing *w) {
    const Backend *backend = backend_of(w->call);
    bool any = false;
    EACH (kernel, w->call->plan->kernels) {
        bool groups = backend->groups_floats && backend->groups_floats(kernel);
        w->wishes[kernel_at].wanted = groups ? WANT_SAME_BITS : WANT_NOTHING;
        any |= groups;
    }
    return any;
}

static void wish(void *state) {
    const Wishing *w = state;
    want(w, w->only_general ? WANT_NOTHING : WANT_OWN_VARIANT);
    suppose_call(w->wishes, (Supposition){w->call, .size = USUAL_SIZE, NO_ODD_SIZE});
    want(w, WANT_OWN_VARIANT);
    EACH (sample, w->samples)
        suppose_call(w->wishes, (Supposition){w->call, sample, USUAL_SIZE, NO_ODD_SIZE});
    if (w->only_general)
        return;
    suppose_usual_calls(w->wishes, w->call);
    if (want_same_bits(w))
        suppose_random_calls(w->wishes, w->call);
}

Wishes *wish_for_variants(Arena *arena, Executable *executable, Samples samples, bool only_general) {
    Wishing w = {NULL, samples, NEW_ARRAY(arena, Wishes, executable->plan->kernels.count), only_general};
    for (int kernel = 0; kernel < executable->plan->kernels.count; kernel++)
        w.wishes[kernel] = (Wishes){arena};
    plica_status status = begin_call(executable, &w.call);
    if (!status) {
        status = arena_try(arena, wish, &w);
        end_call(w.call);
    }
    if (status)
        arena_fail(arena, status);
    return w.wishes;
}
