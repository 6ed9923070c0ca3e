#include "tests/shortage/shortage.h"

#include "lib/base/arena.h"
#include "lib/base/error.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { MOST_HELD = 4096 };

typedef struct Holding {
    uintptr_t handle;
    const char *request;
} Holding;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // guards `state`
static struct {
    bool counts, may_fail;
    Shortage kind;
    long left;
    const char *first_failure;
    Holding held[MOST_HELD];
    int held_count;
} state;

void begin_shortage(Shortage kind, long requests) {
    pthread_mutex_lock(&lock);
    state.counts = state.may_fail = true;
    state.kind = kind;
    state.left = requests;
    state.first_failure = NULL;
    state.held_count = 0;
    pthread_mutex_unlock(&lock);
}

const char *relieve_shortage(void) {
    pthread_mutex_lock(&lock);
    state.may_fail = false;
    const char *request = state.first_failure;
    pthread_mutex_unlock(&lock);
    return request;
}

const char *end_shortage(void) {
    pthread_mutex_lock(&lock);
    state.counts = state.may_fail = false;
    const char *request = state.held_count ? state.held[0].request : NULL;
    pthread_mutex_unlock(&lock);
    return request;
}

static bool refuses(const char *request, bool is_in_arena) {
    pthread_mutex_lock(&lock);
    bool fails = state.may_fail && is_in_arena == (state.kind == SHORT_IN_ARENA) && state.left-- <= 0;
    if (fails) {
        state.may_fail = state.kind == SHORT_FOR_GOOD;
        state.first_failure = state.first_failure ? state.first_failure : request;
        errno = ENOMEM;
    }
    pthread_mutex_unlock(&lock);
    return fails;
}

static void note_held(const char *request, uintptr_t handle) {
    pthread_mutex_lock(&lock);
    if (state.held_count == MOST_HELD)
        abort();
    if (state.counts && handle)
        state.held[state.held_count++] = (Holding){handle, request};
    pthread_mutex_unlock(&lock);
}

static void note_returned(uintptr_t handle) {
    pthread_mutex_lock(&lock);
    for (int at = 0; at < state.held_count; at++)
        if (state.held[at].handle == handle)
            state.held[at] = state.held[--state.held_count];
    pthread_mutex_unlock(&lock);
}

// ---- The wrapped functions ----

#define WRAP(type, name, parameters) \
    type __real_##name parameters;   \
    type __wrap_##name parameters;   \
    type __wrap_##name parameters

// One that gives a pointer to give back, or else `failure`.
#define GIVES(type, name, parameters, arguments, failure)                       \
    WRAP(type, name, parameters) {                                              \
        type given = refuses(#name, false) ? failure : __real_##name arguments; \
        note_held(#name, given == failure ? 0 : (uintptr_t)given);              \
        return given;                                                           \
    }

#define TAKES_BACK(name, parameters, arguments) \
    WRAP(int, name, parameters) {               \
        note_returned((uintptr_t)handle);       \
        return __real_##name arguments;         \
    }

// clang-format off
GIVES(void *, malloc, (size_t bytes), (bytes), NULL)
GIVES(void *, calloc, (size_t count, size_t bytes), (count, bytes), NULL)
GIVES(void *, aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes), NULL)
GIVES(char *, strdup, (const char *text), (text), NULL)
GIVES(char *, strndup, (const char *text, size_t most), (text, most), NULL)
GIVES(void *, mmap, (void *at, size_t bytes, int access, int flags, int file, off_t offset),
      (at, bytes, access, flags, file, offset), MAP_FAILED)
GIVES(FILE *, fopen, (const char *path, const char *mode), (path, mode), NULL)
GIVES(FILE *, open_memstream, (char **text, size_t *length), (text, length), NULL)
GIVES(DIR *, fdopendir, (int folder), (folder), NULL)
TAKES_BACK(munmap, (void *handle, size_t bytes), (handle, bytes))
TAKES_BACK(fclose, (FILE *handle), (handle))
TAKES_BACK(closedir, (DIR *handle), (handle))
TAKES_BACK(pthread_join, (pthread_t handle, void **result), (handle, result))
// clang-format on

WRAP(void, free, (void *memory)) {
    note_returned((uintptr_t)memory);
    __real_free(memory);
}

WRAP(void *, realloc, (void *memory, size_t bytes)) {
    if (refuses("realloc", false))
        return NULL;
    note_returned((uintptr_t)memory);
    void *given = __real_realloc(memory, bytes);
    note_held("realloc", (uintptr_t)given);
    return given;
}

WRAP(void *, tsearch, (const void *key, void **tree, __compar_fn_t compare)) {
    return refuses("tsearch", false) ? NULL : __real_tsearch(key, tree, compare);
}

WRAP(int, pthread_attr_setaffinity_np, (pthread_attr_t * attributes, size_t bytes, const cpu_set_t *cores)) {
    return refuses("pthread_attr_setaffinity_np", false) ? ENOMEM
                                                         : __real_pthread_attr_setaffinity_np(attributes, bytes, cores);
}

WRAP(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument)) {
    int error = refuses("pthread_create", false) ? EAGAIN : __real_pthread_create(thread, attributes, run, argument);
    note_held("pthread_create", error ? 0 : (uintptr_t)*thread);
    return error;
}

WRAP(void *, arena_allocate, (Arena * arena, size_t bytes)) {
    if (refuses("arena_allocate", true))
        arena_fail(arena, error_set(PLICA_ERROR_MEMORY, "out of memory while compiling"));
    return __real_arena_allocate(arena, bytes);
}
