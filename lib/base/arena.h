// Memory that is freed all at once, and the way out of a stage that fails.
//
// Everything that a compilation makes lives in one arena, so a failure has nothing to undo: it jumps straight back to
// arena_try(). Allocation therefore never returns NULL.
#ifndef PLICA_BASE_ARENA_H
#define PLICA_BASE_ARENA_H

#include "plica.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

// Zero is an empty arena.
typedef struct Arena {
    struct Chunk *chunks;
    char *next, *end;
    jmp_buf *escape;      // of the innermost arena_try()
    plica_status failure; // what arena_fail() passes to it
} Arena;

// Runs `work(state)` with a deep stack, and returns PLICA_OK or the status that it failed with. Calls may nest.
plica_status arena_try(Arena *arena, void (*work)(void *state), void *state);

// Ends the innermost arena_try(), as in arena_fail(arena, error_set(...)).
_Noreturn void arena_fail(Arena *arena, plica_status status);

// The `default` of a switch that names all the cases that it can meet. It ends the thread's innermost arena_try() with
// PLICA_ERROR_INTERNAL. Outside any, it has nobody to tell, and aborts.
#define UNEXPECTED(value) fail_on_unexpected(__func__, (int)(value))
_Noreturn void fail_on_unexpected(const char *function, int value);

// Zeroed memory, aligned for any type. Only within arena_try().
void *arena_allocate(Arena *arena, size_t bytes) __attribute__((returns_nonnull));

// `bytes` bytes from `data`, and a zero byte after them.
void *arena_copy(Arena *arena, const void *data, size_t bytes) __attribute__((returns_nonnull));

char *arena_format(Arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3), returns_nonnull));
char *arena_format_list(Arena *arena, const char *format, va_list arguments) __attribute__((returns_nonnull));

void arena_free(Arena *arena);

#define NEW(arena, type) ((type *)arena_allocate(arena, sizeof(type)))
#define NEW_ARRAY(arena, type, count) ((type *)arena_allocate(arena, sizeof(type) * (size_t)(count)))

#endif
