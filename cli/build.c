#include "cli/build.h"

#include "cli/report.h"
#include "plica_ahead.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char FIRST_LINE[] = "// Written by `plica build`, which will replace it.\n";

static plica_strings strings(Words words) {
    return (plica_strings){words.items, words.count};
}

// The caller frees it.
static char *joined(const char *first, const char *second) {
    char *text = allocate(strlen(first) + strlen(second) + 1, 1);
    stpcpy(stpcpy(text, first), second);
    return text;
}

// A project may well have a header of its own with the program's name.
static bool may_replace(const char *path) {
    char line[sizeof FIRST_LINE];
    FILE *file = fopen(path, "re");
    bool is_foreign = file && fgets(line, sizeof line, file) && strcmp(line, FIRST_LINE) != 0;
    if (file)
        fclose(file);
    return !is_foreign || fail("%s was not written by 'plica build', so it is not replaced; choose another -o", path);
}

// No part of a file is left for make to take as whole.
static bool finish_file(FILE *file, const char *path) {
    bool is_written = fflush(file) == 0 && !ferror(file);
    if (fclose(file) == 0 && is_written)
        return true;
    fail_on_file(path);
    remove(path);
    return false;
}

static bool write_header(const char *path, const char *name) {
    FILE *file = fopen(path, "we");
    if (!file)
        return fail_on_file(path);
    fputs(FIRST_LINE, file);
    fprintf(file,
            "#pragma once\n\n"
            "#include <plica.h>\n\n"
            "// Gives the program that was built, as plica_compile() would. plica_program_free() ends it.\n"
            "#ifdef __cplusplus\n"
            "extern \"C\"\n"
            "#endif\n"
            "plica_status %s_load(plica_context *context, plica_program **program);\n",
            name);
    return finish_file(file, path);
}

static bool write_object(const char *path, const void *bytes, size_t count) {
    FILE *file = fopen(path, "wbe");
    if (!file)
        return fail_on_file(path);
    fwrite(bytes, 1, count, file);
    return finish_file(file, path);
}

static bool make_object(const plica_recipe *recipe, void **bytes, size_t *count) {
    plica_status status = plica_make_object(sizeof *recipe, recipe, bytes, count);
    if (succeeded(status))
        return true;
    return status == PLICA_ERROR_EXTERN && fail("to build, name each extern function with --step or with --scalar");
}

bool build(const Options *options, const char *path) {
    const char *stem = options->outputs.items[0], *slash = strrchr(stem, '/');
    const Building *b = &options->building;
    plica_recipe recipe = {.name = slash ? slash + 1 : stem,
                           .file = options->file,
                           .path = path,
                           .defines = strings(options->defines),
                           .cpus = strings(b->cpus),
                           .steps = strings(b->steps),
                           .scalars = strings(b->scalars),
                           .samples = strings(b->samples),
                           .streams = strings(b->streams),
                           .ranks = strings(b->ranks),
                           .cuda = b->devices.count,
                           .small = b->small};
    for (int i = 0; i < b->devices.count; i++)
        if (strcmp(b->devices.items[i], "cuda") != 0)
            return fail("--device takes cuda, not '%s'; there is always code for the CPU", b->devices.items[i]);
    signal(SIGXFSZ, SIG_IGN); // a limit on file size becomes an ordinary error
    char *header = joined(stem, ".h"), *object = joined(stem, ".o");
    void *bytes = NULL;
    size_t count;
    bool done = may_replace(header) && make_object(&recipe, &bytes, &count) && write_header(header, recipe.name) &&
                write_object(object, bytes, count);
    free(bytes);
    free(header);
    free(object);
    return done;
}
