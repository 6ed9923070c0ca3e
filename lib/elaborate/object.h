// What an expression evaluates to during elaboration. Objects never change once they are made.
//
// Data is a tree of tuples whose leaves are TYPED, LITERAL or UNTYPED. An array of tuples is a tuple of arrays,
// `zipped` along the axes that they share. A field that is itself an array has its own axes after those.
#ifndef PLICA_ELABORATE_OBJECT_H
#define PLICA_ELABORATE_OBJECT_H

#include "lib/ir/ir.h"
#include "lib/syntax/tree.h"

typedef struct Elaborator Elaborator;
typedef struct Object Object;
typedef LIST(Object *) Objects;

typedef struct BuiltinCall {
    Object **arguments;
    int count;
    int variant;       // the built-in's
    const void *state; // likewise
} BuiltinCall;

// A function written in C. It sees only objects, so it serves callers with or without source text.
typedef struct Builtin {
    const char *name;
    int fewest, most; // arguments
    Object *(*run)(Elaborator *e, BuiltinCall call);
    int variant; // tells apart the built-ins that share `run`
    const void *state;
    bool combines; // its last argument is an operator on the elements of its first
} Builtin;

enum { ANY_COUNT = INT32_MAX };

// The least and greatest finite numbers that an untyped value may be. Both are floats or neither is.
typedef struct Span {
    Number low, high;
} Span;

typedef enum ObjectKind {
    OBJECT_TYPED,   // `value`, a scalar or an array
    OBJECT_LITERAL, // `number`
    OBJECT_UNTYPED, // a choice among literals made at run time: `value`, in a type that holds all of `span`
    OBJECT_COMPLEX, // `fields`: the real and the imaginary part, which are leaves
    OBJECT_TUPLE,   // `fields`
    OBJECT_CLOSURE, // `definition` with its overloads, and what it `captured`
    OBJECT_BUILTIN, // `builtin`
    OBJECT_AXIS,    // `axis`
    OBJECT_MODE,    // `mode`: OP_CLAMP, OP_MIRROR or OP_WRAP
    OBJECT_SLICE,   // `fields`: the low end, the high end and the step, each of which may be NULL
    OBJECT_WINDOW,  // `window`
    OBJECT_STRING,  // `text`
    OBJECT_NOTHING, // a block without a value
} ObjectKind;

struct Object {
    ObjectKind kind;
    bool constant;       // TYPED: a constant by the language's rules, which a `var` is not even where the IR knows it
    bool has_inner_axes; // TUPLE: see holds_arrays()
    bool vouched;        // a function that `associative` was applied to
    bool any_order;      // likewise for `any_order`
    int depth;           // TUPLE: of nesting
    int zipped;          // TUPLE: its rank as an array
    const Structure *structure; // TUPLE: NULL unless it is a struct
    union {
        struct {
            Value *value;
            const Span *span;
        };
        const Number *number;
        Objects fields;
        struct {
            const Definition *definition;
            Object **captured;
        };
        const Builtin *builtin;
        int axis;
        Op mode;
        const struct Window *window;
        const char *text;
    };
};

// A list of the objects named, alive until the end of the enclosing block.
#define OBJECTS(...) ((Objects){(Object *[]){__VA_ARGS__}, COUNT_OF(((Object *[]){__VA_ARGS__})), 0})

static inline Objects arguments_of(BuiltinCall call, int first, int count) {
    return (Objects){call.arguments + first, count, 0};
}

static inline Object *last_argument(BuiltinCall call) {
    return call.arguments[call.count - 1];
}

static inline bool is_tuple(const Object *object) {
    return object->kind == OBJECT_TUPLE;
}

static inline bool is_complex(const Object *object) {
    return object->kind == OBJECT_COMPLEX;
}

static inline bool has_fields(const Object *object) {
    return is_tuple(object) || is_complex(object);
}

static inline bool is_untyped(const Object *object) {
    return object->kind == OBJECT_LITERAL || object->kind == OBJECT_UNTYPED;
}

// Whether it is a real number or a bool, or an array of them.
static inline bool is_leaf(const Object *object) {
    return object->kind == OBJECT_TYPED || is_untyped(object);
}

// The same, but complex numbers count too.
static inline bool is_number(const Object *object) {
    return is_leaf(object) || is_complex(object);
}

static inline bool is_function(const Object *object) {
    return object->kind == OBJECT_CLOSURE || object->kind == OBJECT_BUILTIN;
}

static inline bool is_known(const Object *object) {
    return object->kind == OBJECT_LITERAL || object->constant;
}

// None for anything but an array.
Values shape_of(const Object *object);

static inline int rank_of(const Object *object) {
    return shape_of(object).count;
}

static inline bool is_array(const Object *object) {
    return rank_of(object) > 0;
}

// ---- Making objects ----

Object *new_object(Elaborator *e, Object object);
Object *typed(Elaborator *e, Value *value);
Object *typed_constant(Elaborator *e, Value *value);
Object *nothing(Elaborator *e);

// `fields` is copied.
Object *make_tuple(Elaborator *e, Objects fields, int zipped);

// The same, but a struct if `structure` is not NULL.
Object *make_struct(Elaborator *e, const Structure *structure, Objects fields, int zipped);

// A tuple or struct of the same kind and rank as `like`.
Object *with_fields(Elaborator *e, const Object *like, Objects fields);

// ---- Between objects and IR values ----

// What is neither a tuple nor complex, depth first.
Objects leaves_of(Elaborator *e, Object *object);

// The same, but a complex number stays whole.
Objects numbers_of(Elaborator *e, Object *object);

// One value for each leaf. Anything but data is an error.
Values values_of(Elaborator *e, Object *object);

typedef Object *LeafRule(Elaborator *e, Object *leaf, void *state);
Object *map_leaves(Elaborator *e, Object *object, LeafRule *rule, void *state);

// The same, but `rule` gets a complex number whole.
Object *map_numbers(Elaborator *e, Object *object, LeafRule *rule, void *state);

// An object like `form`, untyped where that is, but made of `values`.
Object *rebuild(Elaborator *e, Object *form, Values values);

// The same for the elements of `form`, as one element or as an array of them, according to the rank of `values`. Each
// value has the axes of that array, and then any that its field has within an element of `form`.
Object *rebuild_elements(Elaborator *e, Object *form, Values values);

// The same with a scalar for each leaf, whatever its rank.
Object *rebuild_scalars(Elaborator *e, Object *form, Values values);

// Whether it is a scalar or a tuple of such.
bool is_element(Elaborator *e, Object *object);

// Whether it is a tuple with an array among its fields, at any depth, or an array of such tuples.
static inline bool holds_arrays(const Object *object) {
    return object->has_inner_axes;
}

// Whether two objects, whose types meet, have their arrays in the same places and of the same ranks.
bool ranks_agree(Elaborator *e, const Object *a, const Object *b);

// The same for their elements, where anything but an array is its own element.
bool elements_agree(Elaborator *e, const Object *a, const Object *b);

// For messages: "f32[n]", "(i64, bool)", "a function".
const char *describe(Elaborator *e, const Object *object);

#endif
