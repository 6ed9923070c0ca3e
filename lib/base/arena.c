#include "lib/base/arena.h"

#include "lib/base/error.h"
#include "lib/base/reserve.h"
#include "lib/base/stack.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// To AddressSanitizer a chunk is one object, so it is told which bytes have been given out, and gaps are left between.
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum { GAP_BYTES = 32 };
#else
#define ASAN_POISON_MEMORY_REGION(memory, bytes) (void)0
#define ASAN_UNPOISON_MEMORY_REGION(memory, bytes) (void)0
enum { GAP_BYTES = 0 };
#endif

enum { CHUNK_BYTES = 32 * 1024 };

typedef struct Chunk {
    struct Chunk *previous;
    alignas(max_align_t) char bytes[];
} Chunk;

typedef struct ArenaTry {
    Arena *arena;
    void (*work)(void *state);
    void *state;
} ArenaTry;

static _Thread_local Arena *innermost;

static plica_status run_until_failure(const ArenaTry *attempt, jmp_buf escape) {
    if (setjmp(escape))
        return attempt->arena->failure;
    attempt->work(attempt->state);
    return PLICA_OK;
}

static plica_status make_attempt(void *state) {
    const ArenaTry *attempt = state;
    Arena *arena = attempt->arena, *outer_arena = innermost;
    jmp_buf escape, *outer_escape = arena->escape;
    innermost = arena;
    arena->escape = &escape;
    plica_status status = run_until_failure(attempt, escape);
    arena->escape = outer_escape;
    innermost = outer_arena;
    return status;
}

plica_status arena_try(Arena *arena, void (*work)(void *state), void *state) {
    return run_with_stack(DEEP_STACK, make_attempt, &(ArenaTry){arena, work, state});
}

void arena_fail(Arena *arena, plica_status status) {
    arena->failure = status;
    longjmp(*arena->escape, 1);
}

void fail_on_unexpected(const char *function, int value) {
    plica_status status = error_set(PLICA_ERROR_INTERNAL, "%s() has no case for %d", function, value);
    if (innermost)
        arena_fail(innermost, status);
    fprintf(stderr, "plica: %s\n", error_message());
    abort();
}

static char *add_chunk(Arena *arena, size_t bytes) {
    Chunk *chunk = allocate_zeroed(sizeof(Chunk) + bytes);
    if (!chunk)
        arena_fail(arena, error_set(PLICA_ERROR_MEMORY, "out of memory while compiling"));
    chunk->previous = arena->chunks;
    arena->chunks = chunk;
    return chunk->bytes;
}

void *arena_allocate(Arena *arena, size_t bytes) {
    if (bytes > CHUNK_BYTES / 4)
        return add_chunk(arena, bytes);
    size_t room = (bytes + GAP_BYTES + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (!arena->next || room > (size_t)(arena->end - arena->next)) {
        arena->next = add_chunk(arena, CHUNK_BYTES);
        arena->end = arena->next + CHUNK_BYTES;
        ASAN_POISON_MEMORY_REGION(arena->next, CHUNK_BYTES);
    }
    char *memory = arena->next;
    arena->next += room;
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    return memory;
}

void *arena_copy(Arena *arena, const void *data, size_t bytes) {
    void *copy = arena_allocate(arena, bytes + 1);
    return bytes ? memcpy(copy, data, bytes) : copy;
}

char *arena_format_list(Arena *arena, const char *format, va_list arguments) {
    va_list measured;
    va_copy(measured, arguments);
    size_t bytes = (size_t)vsnprintf(NULL, 0, format, measured) + 1;
    va_end(measured);
    char *text = arena_allocate(arena, bytes);
    vsnprintf(text, bytes, format, arguments);
    return text;
}

char *arena_format(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_format_list(arena, format, arguments);
    va_end(arguments);
    return text;
}

void arena_free(Arena *arena) {
    for (Chunk *chunk = arena->chunks, *previous; chunk; chunk = previous) {
        previous = chunk->previous;
        free(chunk);
    }
    *arena = (Arena){0};
}
