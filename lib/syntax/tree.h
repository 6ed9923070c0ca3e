// The syntax tree. What runs left to right is a flat CHAIN, so a tree is only as deep as its source is nested.
//
// A child in brackets may be NULL.
//
//   kind         children                          also
//   NUMBER                                         `number`
//   BOOL                                           `truth`
//   STRING                                         `text`; an argument
//   NAME                                           `symbol`, and once resolved `global` or else `slot`
//   WILDCARD
//   TUPLE        fields...                         an expression or a pattern
//   ARRAY        items...
//   LAMBDA                                         `definition`
//   UNARY        operand                           `symbol`
//   BLOCK        statements..., [value]
//   IF           condition, block, [otherwise]     `rebound`
//   CHAIN        first, links...                   each link acts on the value so far:
//     BINARY     right                             `symbol`
//     LOGICAL    right                             `symbol`, `rebound`; && and ||
//     CALL       arguments...
//       INOUT  target                            an argument that the call changes
//     INDEX      subscripts...                     `slot` is that of END, if `has_end`
//     FIELD                                        `field`, or `symbol` if it has a name
//   SLICE        [low], [high], [step]             a subscript; NEW is resolved to one without children
//
//   SCALAR_TYPE                                    `type`
//   NAMED_TYPE                                     `symbol`, [`qualifier`]; once resolved, its meaning's kind and parts
//   TUPLE_TYPE   fields...                         `structure` if it is a struct
//   ARRAY_TYPE   element, dimensions...            `text`, the dimensions as written
//   NEW_SIZE     name, [excess]                    a dimension that binds the name to the size less that constant
//   PARAMETER    pattern, [type]                   `is_inout`
//   TEST         condition                         `rebound`
//
//   LET, VAR     pattern, [type], value
//   ASSIGN       target, value                     `symbol` is the operator of `+=` and its like, or NULL
//   EFFECT       chain                             a call, as a statement
//   FOR          pattern, low, high, [step], body  `rebound`
//   WHILE        test, body                        likewise
//   JUMP         [value]                           `symbol`; `jumps` says which
//   ASSERT       condition, text, values...        the last two may be left out
#ifndef PLICA_SYNTAX_TREE_H
#define PLICA_SYNTAX_TREE_H

#include "lib/scalar/scalar.h"
#include "lib/syntax/lexer.h"

enum { MAX_NESTING = 256 };

typedef enum SyntaxKind {
    SYNTAX_NUMBER,
    SYNTAX_BOOL,
    SYNTAX_STRING,
    SYNTAX_NAME,
    SYNTAX_WILDCARD,
    SYNTAX_TUPLE,
    SYNTAX_ARRAY,
    SYNTAX_LAMBDA,
    SYNTAX_UNARY,
    SYNTAX_BLOCK,
    SYNTAX_IF,
    SYNTAX_CHAIN,
    SYNTAX_BINARY,
    SYNTAX_LOGICAL,
    SYNTAX_CALL,
    SYNTAX_INOUT,
    SYNTAX_INDEX,
    SYNTAX_FIELD,
    SYNTAX_SLICE,
    SYNTAX_SCALAR_TYPE,
    SYNTAX_NAMED_TYPE,
    SYNTAX_TUPLE_TYPE,
    SYNTAX_ARRAY_TYPE,
    SYNTAX_NEW_SIZE,
    SYNTAX_PARAMETER,
    SYNTAX_TEST,
    SYNTAX_LET,
    SYNTAX_VAR,
    SYNTAX_ASSIGN,
    SYNTAX_EFFECT,
    SYNTAX_FOR,
    SYNTAX_WHILE,
    SYNTAX_JUMP,
    SYNTAX_ASSERT,
} SyntaxKind;

enum { JUMP_BREAK = 1, JUMP_CONTINUE = 2, JUMP_RETURN = 4 };

typedef struct Syntax Syntax;
typedef struct Definition Definition;
typedef LIST(Syntax *) Syntaxes;
typedef LIST(Definition *) Definitions;

// Each local name has a numbered slot in the frame of its function.
typedef LIST(int) Slots;

// What a name means outside any function.
typedef struct Global {
    Definition *definition; // NULL for a built-in
    struct Object *object;  // its value, which the elaborator keeps here
    const void *valid_in;   // for a `const`, the IR function that `object` is part of
    LIST(Site) unparsed;    // where its declarations start in the prelude, until the name is first used
    struct Global *next;    // of the same name, in another of the program's files
} Global;

// What a `struct` adds to a tuple type. Two are the same type only if they are the same declaration.
typedef struct Structure {
    const char *name;
    LIST(const char *) fields;
    const Syntax *type;
} Structure;

struct Syntax {
    SyntaxKind kind;
    uint32_t offset;
    Syntaxes children;
    Symbol *symbol;
    uint32_t comment; // for an operand, the offset of a `//` that follows it on its line; or 0
    bool is_declared; // a dimension that belongs to a `type` declaration, and is resolved there
    bool is_inout;
    uint8_t jumps; // those that may leave it
    union {
        const Number *number;
        bool truth;
        const char *text;
        Definition *definition;
        int field;
        Type type;
        const Structure *structure;
        Symbol *qualifier; // the `m` of `m.Name`
        Slots rebound;     // the variables from outside that it may rebind
        struct {
            Global *global;
            int slot;
            bool has_end;
        };
    };
};

typedef enum DefinitionKind {
    DEFINES_FUNCTION,
    DEFINES_EXPORT,
    DEFINES_EXTERN,
    DEFINES_CONSTANT,
    DEFINES_TYPE,
    DEFINES_IMPORT,
} DefinitionKind;

// A lambda copies an outer name from a slot of the function around it to one of its own.
typedef struct Capture {
    int from, to;
} Capture;

// A declaration or a lambda.
struct Definition {
    DefinitionKind kind;
    Symbol *name; // NULL for a lambda, and for an import without `as`
    Site site;
    bool in_prelude;
    Syntaxes parameters;
    Syntax *result;   // the declared type, or NULL
    Syntax *body;     // NULL for an extern or a type
    const char *file; // of an import, as written

    // Filled in when files are loaded.
    int imported;     // the number of an import's file
    const bool *sees; // for each file, whether this one's imports it without `as`

    // Filled in when names are resolved.
    Definition *overload; // the next function of this name
    Definition *outer;    // the function around a lambda
    LIST(Capture) captures;
    int slot_count;
    Slots inouts; // of its `inout` parameters
    int fields;   // of a type, flattened; -1 while they are being counted
};

static inline Syntax *child(const Syntax *node, int position) {
    return node->children.items[position];
}

static inline Syntaxes children_from(const Syntax *node, int first) {
    return (Syntaxes){node->children.items + first, node->children.count - first, 0};
}

static inline Syntax *last_child(const Syntax *node) {
    return child(node, node->children.count - 1);
}

static inline int declared_rank(const Syntax *type) {
    return type->kind == SYNTAX_ARRAY_TYPE ? type->children.count - 1 : 0;
}

static inline bool is_struct_type(const Syntax *type) {
    return type->kind == SYNTAX_TUPLE_TYPE && type->structure;
}

static inline bool is_loop_syntax(const Syntax *node) {
    return node->kind == SYNTAX_FOR || node->kind == SYNTAX_WHILE;
}

static inline bool has_inout_arguments(const Syntax *call) {
    EACH (argument, call->children)
        if (argument->kind == SYNTAX_INOUT)
            return true;
    return false;
}

// Whether a block or an `if` ends in a jump whichever way it goes, and so has no value.
bool ends_in_jump(const Syntax *node);

// Whether an expression can rebind a variable or jump.
bool has_statements(const Syntax *node);

// For resolve_names(): sets the `jumps` of a function's nodes.
void find_jumps(Arena *arena, const Definition *function);

// The declarations of `source`, in order. Like what follows, it fails through the symbols' arena.
Definitions parse_source(Symbols *symbols, const Source *source, bool is_prelude);

// The one declaration of the prelude that starts there.
Definition *parse_library_declaration(Symbols *symbols, Site start);

// A source that holds one type, or one expression, and nothing else.
Syntax *parse_lone_type(Symbols *symbols, const Source *source);
Syntax *parse_lone_expression(Symbols *symbols, const Source *source);

// 0 if there is none of this name.
Type scalar_type_named(const Symbol *name);

// A new table that knows the built-ins and the prelude.
Symbols *library_symbols(Arena *arena);

// Notes where a file of the prelude declares each name.
void index_library(Symbols *symbols, const Source *source);

// What the built-ins or the prelude mean by `name`, or NULL. Its declarations are parsed, for resolve_names() to
// finish.
Global *library_global(Symbols *symbols, const Symbol *name);

// Makes `definitions` global, and ties each name in them, and in the part of the prelude that they use, to what it
// means.
void resolve_names(Symbols *symbols, Definitions definitions);

// For the parser: makes the empty tuple type of `declaration` a struct. Each of `fields` is a name with its type as a
// child.
void declare_fields(Arena *arena, Definition *declaration, Syntaxes fields);

// For resolve_names(): replaces the names in a type, which may be NULL, or in a `type` declaration.
void expand_type(Arena *arena, const Definition *within, Syntax *type);
void expand_declared_type(Arena *arena, Definition *declaration);

// "[n, 3]" from "[n]" and "[3]".
const char *join_dimensions(Arena *arena, const char *outer, const char *inner);

#endif
