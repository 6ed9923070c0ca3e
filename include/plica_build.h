// Builds a Plica program through calls instead of text. This is `export fn dot(x: f64[n], y: f64[n]) -> f64`:
//
//     plica_builder *b = plica_build_begin();
//     plica_value *x = plica_build_parameter(b, "x", "f64[n]"), *y = plica_build_parameter(b, "y", "f64[n]");
//     plica_value *products = plica_build_apply(b, "*", (plica_value *[]){x, y}, 2);
//     plica_build_export(b, "dot", "f64", plica_build_apply(b, "sum", &products, 1));
//     plica_status status = plica_build_finish(b, NULL, &program);
//
// Only plica_build_finish() needs checking. After an error the other calls do nothing and give NULL, and it reports the
// first. Strings and lists are copied. A builder serves one thread at a time.
#ifndef PLICA_BUILD_H
#define PLICA_BUILD_H

#include "plica.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plica_builder plica_builder;

// Anything that `let` could name: a scalar, an array, a tuple or a function. It may be used any number of times, until
// the export or the callback in which it was made ends. The builder owns it.
typedef struct plica_value plica_value;

// Builds the inside of a lambda, branch or loop, and gives its value, or NULL for none. It is called once, before the
// call that it was passed to returns, and no error ever jumps out of it.
typedef plica_value *plica_body(plica_builder *builder, plica_value *const *arguments, void *user);

// NULL if there is no memory, which the other calls accept and plica_build_finish() reports.
PLICA_API plica_builder *plica_build_begin(void);

// The next parameter of the next export or extern. `type` is spelled as in the language: "f64", "(i32, f32)[n + 1]".
PLICA_API plica_value *plica_build_parameter(plica_builder *builder, const char *name, const char *type);

// The same for an export's `inout` parameter, and gives the value that the host passed.
PLICA_API plica_value *plica_build_inout(plica_builder *builder, const char *name, const char *type);

// Sets what the host gets back in the `inout` parameter of that name. A lambda cannot; it gives a value instead.
PLICA_API void plica_build_assign(plica_builder *builder, const char *name, plica_value *value);

// Declares a struct with `count` fields, for types to name. Applying `name` makes one.
PLICA_API void plica_build_struct(plica_builder *builder, const char *name, const char *const *fields,
                                  const char *const *types, int count);

// Declares `type name = type;`.
PLICA_API void plica_build_type(plica_builder *builder, const char *name, const char *type);

// Declares `import "file" as name;`, or with a NULL `name`, `import "file";`. plica_build_finish() reads the file, from
// the folders of its context's path.
PLICA_API void plica_build_import(plica_builder *builder, const char *file, const char *name);

// Untyped literals, which take the type that they meet.
PLICA_API plica_value *plica_build_integer(plica_builder *builder, int64_t value);
PLICA_API plica_value *plica_build_float(plica_builder *builder, double value);

// The text of a "print" or an "assert".
PLICA_API plica_value *plica_build_text(plica_builder *builder, const char *text);

// What a name means: a size such as "n", a constant such as "true" or "CLAMP", or a function such as "max", "+"
// or an import's "m.f". "END" and "NEW" are for subscripts, and so is whatever is computed from "END".
PLICA_API plica_value *plica_build_name(plica_builder *builder, const char *name);

// Applies an operator, a built-in, a function of the prelude, an export or an extern.
// These names stand for other syntax:
//
//     "(,)"     (a, b, ...)        "[]"    a[b, ...]
//     "[,]"     [a, ...]           ":"     the subscript a:b:c, in which any of the three may be NULL
//     "()"      a(b, ...)          "[]="   a copy of a in which a[b, ...] is the last argument
//     ".x"      a.x                ".x="   a copy of a in which the field x, which may be a number, is b
//     "assert"  assert(a, b, ...), where b is a text and may be left out with the rest
PLICA_API plica_value *plica_build_apply(plica_builder *builder, const char *name, plica_value *const *arguments,
                                         int count);

// A field of a tuple, counting from 0.
PLICA_API plica_value *plica_build_field(plica_builder *builder, plica_value *tuple, int field);

// A function of `count` arguments. It is generic, as in the language, and may use the values around it.
PLICA_API plica_value *plica_build_lambda(plica_builder *builder, int count, plica_body *body, void *user);

// The value of one of two bodies without arguments. `otherwise` may be NULL if `then` gives no value.
PLICA_API plica_value *plica_build_if(plica_builder *builder, plica_value *condition, plica_body *then,
                                      plica_body *otherwise, void *user);

// The state after `state = body(i, state)` for each i from `low` up to `high` - 1. A tuple carries several values,
// and a loop that carries none has NULL for each state.
PLICA_API plica_value *plica_build_for(plica_builder *builder, plica_value *low, plica_value *high, plica_value *state,
                                       plica_body *body, void *user);

// The state after `state = body(state)` for as long as `test(state)` holds.
PLICA_API plica_value *plica_build_while(plica_builder *builder, plica_value *state, plica_body *test, plica_body *body,
                                         void *user);

// These end a trip of the nearest loop with `state`, or if that is NULL with the state that it began with. They stand
// in the loop's body or in branches there. A callback that has made a jump need give no value.
PLICA_API void plica_build_break(plica_builder *builder, plica_value *state);
PLICA_API void plica_build_continue(plica_builder *builder, plica_value *state);

// Leaves the nearest lambda, or else the export, with `result`, which is NULL if it has none.
PLICA_API void plica_build_return(plica_builder *builder, plica_value *result);

// Makes an export of all that was built since the previous export or extern.
// Without a result, `type` and `result` are both NULL.
PLICA_API void plica_build_export(plica_builder *builder, const char *name, const char *type, plica_value *result);

// Declares an `extern fn` whose result has `type`. Its parameters are those made since the previous export or extern,
// and nothing else may have been. The context that plica_build_finish() gets must have it bound.
PLICA_API void plica_build_extern(plica_builder *builder, const char *name, const char *type);

// Checks and plans the exports as plica_compile() does, and frees the builder, also after an error. It is an error to
// call this from a callback, and then the builder is not freed.
PLICA_API plica_status plica_build_finish(plica_builder *builder, plica_context *context, plica_program **program);

#ifdef __cplusplus
}
#endif

#endif
