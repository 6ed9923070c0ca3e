// A scalar operation or a read of an input is known by what it computes, so its place does not matter. Every other node
// is hashed in order, and every other value is known by when it is first met.
// Whatever the emitter reads must be hashed here, or follow from what is.
#include "jit/key.h"

#include <inttypes.h>
#include <llvm-c/blake3.h>
#include <stdlib.h>
#include <string.h>

KeyText key_text(Key key) {
    KeyText result;
    snprintf(result.text, sizeof result.text, "%016" PRIx64 "%016" PRIx64, key.words[0], key.words[1]);
    return result;
}

Key key_extend(Key key, const void *bytes, size_t count) {
    llvm_blake3_hasher hasher;
    llvm_blake3_hasher_init(&hasher);
    llvm_blake3_hasher_update(&hasher, &key, sizeof key);
    llvm_blake3_hasher_update(&hasher, bytes, count);
    llvm_blake3_hasher_finalize(&hasher, (uint8_t *)&key, sizeof key);
    return key;
}

#define WITH_NUMBERS(key, ...) key_extend(key, (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}))

static Key with_key(Key key, Key other) {
    return key_extend(key, &other, sizeof other);
}

// For parts whose order does not matter.
static Key add_keys(Key a, Key b) {
    return (Key){{a.words[0] + b.words[0], a.words[1] + b.words[1]}};
}

typedef struct Known {
    bool is_met;
    Key key;
} Known;

typedef struct Hasher {
    const Plan *plan;
    const Region *body; // the kernel's
    Known *known;       // by value
    int met, guards;    // the values, and the nodes that may check something, so far
} Hasher;

static Key with_values(Hasher *h, Key key, Values values);

static Key form_key(const Value *value, int64_t tag, int64_t detail) {
    return WITH_NUMBERS((Key){0}, tag, detail, value->type, value->rank, value->range.low, value->range.high);
}

static Key value_key(Hasher *h, const Value *value) {
    if (is_constant(value))
        return form_key(value, OP_CONSTANT, constant_of(value).i);
    Known *known = &h->known[value->id];
    if (!known->is_met) {
        *known = (Known){true, form_key(value, OP_COUNT, h->met++)};
        if (value->rank && is_within(value, h->body))
            known->key = WITH_NUMBERS(known->key, h->plan->slots[value->id]);
        if (value->rank)
            known->key = with_values(h, known->key, value->shape);
    }
    return known->key;
}

static Key with_values(Hasher *h, Key key, Values values) {
    key = WITH_NUMBERS(key, values.count);
    EACH (value, values)
        key = with_key(key, value_key(h, value));
    return key;
}

static bool can_move(const Hasher *h, const Node *node) {
    return is_scalar_op(node->op) || (node->op == OP_READ && !is_within(operand(node, 0), h->body));
}

// A READ may rely on any guard before it.
static Key operation_key(Hasher *h, const Node *node) {
    const Value *result = node->results.items[0];
    Key key = form_key(result, node->op, node->op == OP_READ ? h->guards : 0);
    key = op_has(node->op, COMMUTES)
              ? with_key(key, add_keys(value_key(h, operand(node, 0)), value_key(h, operand(node, 1))))
              : with_values(h, key, node->operands);
    h->known[result->id] = (Known){true, key};
    return key;
}

// Taking the bytes leaves no trait out. Stray padding could only cause a miss.
static Key with_traits(Key key, const Node *node) {
    Traits traits;
    memcpy(&traits, &node->traits, sizeof traits);
    traits.fault = NULL; // the plan has the message
    return key_extend(key, &traits, sizeof traits);
}

static Key with_region(Hasher *h, Key key, const Region *region);

static Key with_node(Hasher *h, Key key, const Node *node) {
    h->guards += node->op == OP_CHECK || node->op == OP_TEST || node->body;
    key = with_traits(WITH_NUMBERS(key, node->op, h->plan->steps[node->id].rebinds), node);
    key = with_values(h, key, node->operands);
    key = with_region(h, with_region(h, key, node->body), node->otherwise);
    return with_values(h, key, node->results);
}

static Key with_region(Hasher *h, Key key, const Region *region) {
    key = WITH_NUMBERS(key, region ? region->nodes.count : -1);
    if (!region)
        return key;
    Key operations = {0};
    key = with_values(h, key, region->parameters);
    EACH (node, region->nodes)
        if (can_move(h, node))
            operations = add_keys(operations, operation_key(h, node));
        else
            key = with_node(h, key, node);
    return with_values(h, with_key(key, operations), region->yields);
}

// In the order of the frame. The results are met later, at their sinks.
static Key with_arguments(Hasher *h, Key key, const Kernel *kernel, const Schedule *schedule) {
    for (int word = 0; word < kernel->words; word++)
        EACH (argument, kernel->arguments) {
            if (argument.word != word)
                continue;
            key = WITH_NUMBERS(key, argument.role, word, argument.in_step);
            key = key_extend(key, argument_schedule(schedule, argument_at), sizeof(ArgumentSchedule));
            if (argument.role == ROLE_SCALAR || argument.role == ROLE_INPUT)
                key = with_key(key, value_key(h, argument.value));
        }
    return key;
}

plica_status kernel_key(const Plan *plan, const Kernel *kernel, const Schedule *schedule, Key *key) {
    Hasher h = {plan, kernel->node->body, calloc((size_t)plan->function->value_count + 1, sizeof(Known))};
    if (!h.known)
        return error_set(PLICA_ERROR_MEMORY, "out of memory while compiling");
    Key choices =
        key_extend((Key){0}, schedule, sizeof *schedule + sizeof(NestSchedule) * (size_t)schedule->nest_count);
    Key frame = with_arguments(&h, choices, kernel, schedule);
    *key = with_node(&h, WITH_NUMBERS(frame, (int64_t)plan->function->switches->disabled), kernel->node);
    free(h.known);
    return PLICA_OK;
}
