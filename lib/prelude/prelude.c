#include "lib/prelude/prelude.h"

#include <string.h>

// The assembler looks for a file from where the compiler runs, which is the repository's root.
#define EMBED(name) ".asciz \"" name ".plica\"; .incbin \"lib/prelude/" name ".plica\"; .byte 0\n"

// clang-format off
__asm__(".pushsection .rodata\n"
        ".globl prelude_files\n"
        ".hidden prelude_files\n"
        "prelude_files:\n"
        EMBED("arrays")
        EMBED("complex")
        EMBED("counting")
        EMBED("exact_sums")
        EMBED("filters")
        EMBED("fourier")
        EMBED("keys")
        EMBED("matrices")
        EMBED("powers")
        EMBED("prelude")
        EMBED("products")
        EMBED("random")
        EMBED("reductions")
        EMBED("samples")
        EMBED("scalars")
        EMBED("searches")
        EMBED("segments")
        EMBED("selection")
        EMBED("solvers")
        EMBED("sorting")
        ".byte 0\n"
        ".popsection");
// clang-format on

// Each file's name and then its text, as strings, up to an empty name.
extern const char prelude_files[] __attribute__((visibility("hidden")));

Sources prelude_sources(Arena *arena) {
    Sources sources = {0};
    for (const char *name = prelude_files; *name;) {
        const char *text = name + strlen(name) + 1;
        Source source = {name, text, strlen(text)};
        PUSH(arena, sources, arena_copy(arena, &source, sizeof source));
        name = text + source.length + 1;
    }
    return sources;
}
