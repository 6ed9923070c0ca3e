// Packs an image: each struct is copied as bytes, and each pointer in it becomes the offset of its target's copy.
//
// So a plain member needs nothing here. One that holds a pointer needs a line in its struct's function below, and
// `make lint` fails until it has one.
#include "lib/image/image.h"

#include "lib/base/numbers.h"

#include <stdlib.h>
#include <string.h>

// The structs follow this, and then an int32_t for the offset of each pointer.
typedef struct ImageHeader {
    int32_t bytes, pointer_count;
} ImageHeader;

typedef struct ImagePacker ImagePacker;

// Redirects the pointers in the copy of `object` that is `at` that offset.
typedef void Follow(ImagePacker *p, int at, const void *object);

// Some elements that have been copied.
typedef struct PackedItems {
    const char *items;
    int count, size, at;
    Follow *follow;
    struct PackedItems *next; // in its bucket
} PackedItems;

enum { BUCKETS = 16381, MOST_IMAGE_BYTES = 1 << 29 };

struct ImagePacker {
    Arena *arena;
    Bytes bytes;
    LIST(int32_t) pointers;
    LIST(PackedItems *) copies;
    PackedItems **buckets;
};

static int append(ImagePacker *p, const void *bytes, int64_t count) {
    int at = (int)round_up(p->bytes.count, alignof(max_align_t));
    if (at + count > MOST_IMAGE_BYTES)
        arena_fail(p->arena, error_set(PLICA_ERROR_LIMIT, "the program is too large to be built into an object"));
    while (p->bytes.count < at + count)
        PUSH(p->arena, p->bytes, 0);
    memcpy(p->bytes.items + at, bytes, (size_t)count);
    return at;
}

static int copy_once(ImagePacker *p, const void *items, int count, int size, Follow *follow) {
    PackedItems **bucket = &p->buckets[(uintptr_t)items % BUCKETS];
    for (const PackedItems *known = *bucket; known; known = known->next)
        if (known->items == items && known->count == count && known->size == size)
            return known->at;
    PackedItems *copy = NEW(p->arena, PackedItems);
    *copy = (PackedItems){items, count, size, append(p, items, (int64_t)count * size), follow, *bucket};
    PUSH(p->arena, p->copies, *bucket = copy);
    return copy->at;
}

// Points the pointer that is `at` that offset to a copy of the elements, or makes it NULL if there are none.
static void redirect(ImagePacker *p, int at, const void *items, size_t count, size_t size, Follow *follow) {
    intptr_t offset = items && count ? copy_once(p, items, (int)count, (int)size, follow) : 0;
    memcpy(p->bytes.items + at, &offset, sizeof offset);
    if (items && count)
        PUSH(p->arena, p->pointers, at);
}

// These stand in a Follow, whose object is `o`.
#define AT(member) (at + (int)((const char *)&o->member - (const char *)o))
#define ARRAY(member, count, follow) redirect(p, AT(member), o->member, count, sizeof(__typeof__(*o->member)), follow)
#define POINTER(member, follow) ARRAY(member, 1, follow)
#define TEXT(member) ARRAY(member, o->member ? strlen(o->member) + 1 : 0, NULL)
#define DROP(member) redirect(p, AT(member), NULL, 0, 0, NULL)
#define INNER(member, follow) follow(p, AT(member), &o->member)
#define ITEMS(list, follow) \
    (memset(p->bytes.items + AT(list.capacity), 0, sizeof(int)), ARRAY(list.items, o->list.count, follow))

// ---- The IR ----

static Follow follow_node, follow_region, follow_value, follow_site, follow_program;

static void follow_text_entry(ImagePacker *p, int at, const void *object) {
    const char *const *text = object;
    redirect(p, at, *text, strlen(*text) + 1, 1, NULL);
}

static void follow_value_entry(ImagePacker *p, int at, const void *object) {
    redirect(p, at, *(Value *const *)object, 1, sizeof(Value), follow_value);
}

static void follow_node_entry(ImagePacker *p, int at, const void *object) {
    redirect(p, at, *(Node *const *)object, 1, sizeof(Node), follow_node);
}

static void follow_value(ImagePacker *p, int at, const void *object) {
    const Value *o = object;
    ITEMS(shape, follow_value_entry);
    POINTER(node, follow_node);
    POINTER(region, follow_region);
    POINTER(limit, follow_value);
    TEXT(name);
    DROP(alias);
}

static void follow_caller(ImagePacker *p, int at, const void *object) {
    const Caller *o = object;
    TEXT(name);
    INNER(call, follow_site);
    POINTER(outer, follow_caller);
}

static void follow_fault(ImagePacker *p, int at, const void *object) {
    const Fault *o = object;
    TEXT(format);
    TEXT(text);
    TEXT(hint);
    TEXT(element);
    POINTER(caller, follow_caller);
}

// `step` is a number, which stays. follow_node() sees to `types`, whose length only the node knows.
static void follow_binding(ImagePacker *p, int at, const void *object) {
    const Binding *o = object;
    TEXT(name);
    DROP(user);
    DROP(scalar);
    DROP(print);
    DROP(earlier);
}

static void follow_traits(ImagePacker *p, int at, const void *object) {
    const Traits *o = object;
    POINTER(binding, follow_binding);
    POINTER(fault, follow_fault);
}

static void follow_source(ImagePacker *p, int at, const void *object) {
    const Source *o = object;
    TEXT(name);
    ARRAY(text, o->length + 1, NULL);
}

static void follow_site(ImagePacker *p, int at, const void *object) {
    const Site *o = object;
    POINTER(source, follow_source);
}

static void follow_node(ImagePacker *p, int at, const void *object) {
    const Node *o = object;
    ITEMS(operands, follow_value_entry);
    ITEMS(results, follow_value_entry);
    POINTER(body, follow_region);
    POINTER(otherwise, follow_region);
    POINTER(parent, follow_region);
    INNER(traits, follow_traits);
    INNER(site, follow_site);
    const Binding *binding = o->traits.binding;
    if (binding)
        redirect(p, copy_once(p, binding, 1, sizeof *binding, follow_binding) + (int)offsetof(Binding, types),
                 binding->types, extern_arguments(o).count + o->results.count, sizeof(Type), NULL);
}

static void follow_region(ImagePacker *p, int at, const void *object) {
    const Region *o = object;
    POINTER(owner, follow_node);
    POINTER(parent, follow_region);
    ITEMS(parameters, follow_value_entry);
    ITEMS(nodes, follow_node_entry);
    ITEMS(yields, follow_value_entry);
}

static void follow_parameter(ImagePacker *p, int at, const void *object) {
    const plica_parameter *o = object;
    TEXT(name);
    TEXT(text);
}

// An `inout` parameter has an entry after the results that the signature counts.
static void follow_function(ImagePacker *p, int at, const void *object) {
    const Function *o = object;
    TEXT(signature.name);
    ARRAY(signature.parameters, o->body->parameters.count, follow_parameter);
    ARRAY(signature.results, o->body->yields.count, follow_parameter);
    POINTER(body, follow_region);
    DROP(maths);
    POINTER(switches, NULL);
}

// ---- What a build adds ----

static void follow_variant(ImagePacker *p, int at, const void *object) {
    const Variant *o = object;
    redirect(p, AT(schedule), o->schedule, 1, schedule_bytes(o->schedule), NULL);
}

static void follow_variants(ImagePacker *p, int at, const void *object) {
    const struct {
        Variants list;
    } *o = object;
    ITEMS(list, follow_variant);
}

static void follow_split(ImagePacker *p, int at, const void *object) {
    const BuiltSplit *o = object;
    ITEMS(arg_parts, NULL);
    ITEMS(result_parts, NULL);
    INNER(program, follow_program);
}

static void follow_built_function(ImagePacker *p, int at, const void *object) {
    const BuiltFunction *o = object;
    POINTER(function, follow_function);
    ITEMS(variants, follow_variants);
    ITEMS(splits, follow_split);
}

static void follow_program(ImagePacker *p, int at, const void *object) {
    const BuiltProgram *o = object;
    TEXT(name);
    ITEMS(functions, follow_built_function);
}

static void follow_edition(ImagePacker *p, int at, const void *object) {
    const Edition *o = object;
    INNER(program, follow_program);
    ITEMS(routines, NULL);
}

static void follow_image(ImagePacker *p, int at, const void *object) {
    const Image *o = object;
    ITEMS(editions, follow_edition);
    ITEMS(scalar_externs, follow_text_entry);
}

// ---- Packing and unpacking ----

static int compare_offsets(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

Bytes pack_image(Arena *arena, const Image *image) {
    ImagePacker p = {arena, .buckets = NEW_ARRAY(arena, PackedItems *, BUCKETS)};
    copy_once(&p, image, 1, sizeof *image, follow_image);
    EACH (copy, p.copies) // which grows meanwhile
        for (int item = 0; copy->follow && item < copy->count; item++)
            copy->follow(&p, copy->at + item * copy->size, copy->items + (ptrdiff_t)item * copy->size);
    qsort(p.pointers.items, (size_t)p.pointers.count, sizeof(int32_t), compare_offsets);
    ImageHeader header = {p.bytes.count};
    Bytes packed = {NEW_ARRAY(arena, char, sizeof header + header.bytes + p.pointers.count * sizeof(int32_t))};
    char *end = mempcpy(packed.items + sizeof header, p.bytes.items, (size_t)header.bytes);
    EACH (pointer, p.pointers)
        if (!pointer_at || pointer != p.pointers.items[pointer_at - 1]) { // nodes may share a binding
            end = mempcpy(end, &pointer, sizeof pointer);
            header.pointer_count++;
        }
    memcpy(packed.items, &header, sizeof header);
    packed.count = (int)(end - packed.items);
    return packed;
}

Image *unpack_image(Arena *arena, const void *packed) {
    ImageHeader header;
    memcpy(&header, packed, sizeof header);
    const char *structs = (const char *)packed + sizeof header, *offsets = structs + header.bytes;
    char *copy = arena_copy(arena, structs, (size_t)header.bytes);
    for (int pointer = 0; pointer < header.pointer_count; pointer++) {
        int32_t at;
        memcpy(&at, offsets + pointer * sizeof at, sizeof at);
        *(char **)(copy + at) = copy + *(intptr_t *)(copy + at);
    }
    return (Image *)copy;
}
