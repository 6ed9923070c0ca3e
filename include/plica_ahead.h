// Compiling ahead of time, as `plica build` does; docs/deploying.md describes it. A program that only runs what has
// been built needs none of this: it includes the header that the tool writes.
#ifndef PLICA_AHEAD_H
#define PLICA_AHEAD_H

#include "plica.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plica_strings {
    const char *const *items;
    int count;
} plica_strings;

// Each list is that of the tool's option of the same name. Zero is the default for all but the name and the program.
typedef struct plica_recipe {
    const char *name;      // a C identifier. The object defines NAME_load()
    const char *file;      // the program, unless it is in `source`
    const char *source;    // its text
    const char *path;      // as in plica_options
    plica_strings defines; // as for plica_compile_with()
    plica_strings cpus;    // such as "x86-64-v3"; by default the best that this machine has
    plica_strings steps;   // the `extern fn`s that will be given to plica_bind()
    plica_strings scalars; // those that will be given to plica_bind_scalar()
    plica_strings samples; // such as "step(f64[4096, 3], 0.5)"
    plica_strings streams; // such as "total(block, whole) -> whole"
    plica_strings ranks;   // likewise, for plica_split() and MPI
    bool cuda;             // adds PTX
    bool small;            // leaves out the usual variants, which leaves the general ones and those for `samples`
} plica_recipe;

// Makes the bytes of an object file, which the caller passes to free(). `size` is sizeof(plica_recipe).
PLICA_API plica_status plica_make_object(size_t size, const plica_recipe *recipe, void **bytes, size_t *byte_count);

// What NAME_load() calls, with the object's own contents.
PLICA_API plica_status plica_load(const char *stamp, const void *image, const void *addresses, plica_context *context,
                                  plica_program **program);

#ifdef __cplusplus
}
#endif

#endif
