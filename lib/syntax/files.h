// Reading a program's files, and finding the ones that it imports.
#ifndef PLICA_SYNTAX_FILES_H
#define PLICA_SYNTAX_FILES_H

#include "lib/syntax/tree.h"

// Both hold for all the files of a program together.
enum { MAX_SOURCE_BYTES = 4 << 20, MAX_FILES = 256 };

// What a host says about a program, besides its text.
typedef struct HostSettings {
    bool is_file;     // whether the source's name is its path
    const char *path; // folders with colons between them, or NULL
    const char *const *defines;
    int define_count;
    bool for_gpu; // the prelude has algorithms of its own for one
} HostSettings;

// Reads at most `capacity` bytes. A failure's message points at `wanted_at`, which may be nowhere.
plica_status read_source(const char *path, Site wanted_at, char *text, size_t capacity, size_t *length);

// The declarations of `source` and of all that it imports, with the host's constants and types in place.
Definitions parse_program(Symbols *symbols, const Source *source, HostSettings settings);

// The same for a source whose own `definitions` have been made already.
Definitions follow_imports(Symbols *symbols, const Source *source, Definitions definitions, HostSettings settings);

// Gives each `const` or `type` of that name the value of a text such as "ORDER=8".
void apply_define(Symbols *symbols, Definitions definitions, const char *define);

#endif
