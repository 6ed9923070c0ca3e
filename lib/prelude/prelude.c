#include "lib/prelude/prelude.h"

#include <string.h>

// The assembler looks for the file from where the compiler runs, which is the repository's root.
__asm__(".pushsection .rodata\n"
        ".globl prelude_text\n"
        ".hidden prelude_text\n"
        "prelude_text:\n"
        ".incbin \"lib/prelude/prelude.plica\"\n"
        ".byte 0\n"
        ".popsection");

extern const char prelude_text[] __attribute__((visibility("hidden")));

const Source *prelude_source(Arena *arena) {
    Source *source = NEW(arena, Source);
    *source = (Source){"prelude.plica", prelude_text, strlen(prelude_text)};
    return source;
}
