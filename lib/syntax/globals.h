// What the names of declarations mean in each file. A `user` is the declaration or lambda in which a name stands.
#ifndef PLICA_SYNTAX_GLOBALS_H
#define PLICA_SYNTAX_GLOBALS_H

#include "lib/syntax/tree.h"

void declare_global(Arena *arena, Definition *definition);

// What the user's own file, or one that it imports without `as`, means by `name`; or NULL.
Global *program_global(const Symbol *name, const Definition *user);

// Fails if more than one of those files declares it. Files may share a name that is not used.
void refuse_ambiguous(Arena *arena, const Symbol *name, const Definition *user, uint32_t offset);

// If `node` is a chain that starts with `m.f`, where `m` is an imported file, makes that one name with its global.
void qualify_name(Symbols *symbols, const Definition *user, Syntax *node);

// The declaration that a NAMED_TYPE names, which may be no type; or NULL.
Definition *declared_type(Arena *arena, const Definition *user, const Syntax *name);

// Says which other file declares `name`, or is NULL.
const char *import_hint(Arena *arena, const Symbol *name);

#endif
