// A kernel's key is the hash of its closed function, its schedule and the switches that are off. The emitter is given
// nothing else, and all the rest of a Kernel is worked out from that function, so no fact can be missing from the key.
//
// The function is written out whole, but for the labels that are only ever printed: names, sites and messages.
#include "jit/key.h"

#include <inttypes.h>
#include <llvm-c/blake3.h>
#include <string.h>

KeyText key_text(Key key) {
    KeyText result;
    snprintf(result.text, sizeof result.text, "%016" PRIx64 "%016" PRIx64, key.words[0], key.words[1]);
    return result;
}

static Key finish(llvm_blake3_hasher *hasher) {
    Key key;
    llvm_blake3_hasher_finalize(hasher, (uint8_t *)&key, sizeof key);
    return key;
}

Key key_extend(Key key, const void *bytes, size_t count) {
    llvm_blake3_hasher hasher;
    llvm_blake3_hasher_init(&hasher);
    llvm_blake3_hasher_update(&hasher, &key, sizeof key);
    llvm_blake3_hasher_update(&hasher, bytes, count);
    return finish(&hasher);
}

#define WRITE_NUMBERS(hasher, ...) \
    llvm_blake3_hasher_update(hasher, (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}))

// A constant belongs to no region, so it is written wherever it is named.
static void write_use(llvm_blake3_hasher *hasher, const Value *value) {
    WRITE_NUMBERS(hasher, value->id, value->type, value->range.low, value->range.high, is_constant(value),
                  is_constant(value) ? constant_of(value).i : 0);
}

static void write_uses(llvm_blake3_hasher *hasher, Values values) {
    WRITE_NUMBERS(hasher, values.count);
    EACH (value, values)
        write_use(hasher, value);
}

static void write_definitions(llvm_blake3_hasher *hasher, Values values) {
    write_uses(hasher, values);
    EACH (value, values) {
        write_uses(hasher, value->shape);
        write_uses(hasher, value->limit ? VALUES(value->limit) : NO_VALUES);
    }
}

static void write_region(llvm_blake3_hasher *hasher, const Region *region);

// Taking the bytes of the traits leaves none out. Stray padding could only cause a miss.
static void write_node(llvm_blake3_hasher *hasher, const Node *node) {
    Traits traits;
    memcpy(&traits, &node->traits, sizeof traits);
    traits.fault = NULL;
    WRITE_NUMBERS(hasher, node->op);
    llvm_blake3_hasher_update(hasher, &traits, sizeof traits);
    write_uses(hasher, node->operands);
    write_region(hasher, node->body);
    write_region(hasher, node->otherwise);
    write_definitions(hasher, node->results);
}

static void write_region(llvm_blake3_hasher *hasher, const Region *region) {
    WRITE_NUMBERS(hasher, region ? region->nodes.count : -1);
    if (!region)
        return;
    write_definitions(hasher, region->parameters);
    EACH (node, region->nodes)
        write_node(hasher, node);
    write_uses(hasher, region->yields);
}

Key kernel_key(const Kernel *kernel, const Schedule *schedule) {
    llvm_blake3_hasher hasher;
    llvm_blake3_hasher_init(&hasher);
    write_region(&hasher, kernel->function->body);
    llvm_blake3_hasher_update(&hasher, schedule, schedule_bytes(schedule));
    llvm_blake3_hasher_update(&hasher, &kernel->function->switches->disabled, sizeof(SwitchSet));
    return finish(&hasher);
}
