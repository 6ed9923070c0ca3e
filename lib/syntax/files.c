#include "lib/syntax/files.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

typedef struct File {
    const Source *source;
    struct stat identity; // so that two paths to one file count once
    struct File *importer;
    bool is_complete; // with all that it imports
} File;

typedef struct FileLoader {
    Arena *arena;
    Symbols *symbols;
    HostSettings settings;
    LIST(File *) files;
    size_t bytes;
    Definitions definitions;
} FileLoader;

plica_status read_source(const char *path, Site wanted_at, char *text, size_t capacity, size_t *length) {
    FILE *file = fopen(path, "rbe");
    *length = file ? fread(text, 1, capacity, file) : 0;
    plica_status status = PLICA_OK;
    if (!file || ferror(file))
        status = error_at(errno == ENOMEM ? PLICA_ERROR_MEMORY : PLICA_ERROR_COMPILE, wanted_at, NULL,
                          "cannot read %s: %s", path, strerror(errno));
    if (file)
        fclose(file);
    return status;
}

// ---- Finding a file ----

typedef LIST(const char *) Paths;

static Paths candidates(const FileLoader *loader, const File *importer, const char *name) {
    Arena *arena = loader->arena;
    Paths paths = {0};
    if (importer->importer || loader->settings.is_file) {
        const char *own = importer->source->name, *slash = strrchr(own, '/');
        int folder_length = slash && *name != '/' ? (int)(slash + 1 - own) : 0;
        PUSH(arena, paths, arena_format(arena, "%.*s%s", folder_length, own, name));
    }
    for (const char *folder = loader->settings.path; folder && *folder && *name != '/';) {
        int length = (int)strcspn(folder, ":");
        if (length)
            PUSH(arena, paths, arena_format(arena, "%.*s/%s", length, folder, name));
        folder += length + (folder[length] == ':');
    }
    return paths;
}

static _Noreturn void refuse_missing(Arena *arena, const Definition *import, Paths tried) {
    const char *hint = "text without a file imports only from the folders of PLICA_PATH or plica_options.path";
    EACH (path, tried)
        hint = path_at ? arena_format(arena, "%.2000s, %s", hint, path) : arena_format(arena, "looked for %s", path);
    arena_fail(arena, error_at(PLICA_ERROR_COMPILE, import->site, hint, "cannot find \"%s\"", import->file));
}

// Only regular files count, since reading a pipe or a terminal could wait for ever.
static const char *find_file(const FileLoader *loader, const File *importer, const Definition *import,
                             struct stat *identity) {
    Paths paths = candidates(loader, importer, import->file);
    EACH (path, paths) {
        if (!stat(path, identity) && S_ISREG(identity->st_mode))
            return path;
    }
    refuse_missing(loader->arena, import, paths);
}

static File *known_file(const FileLoader *loader, const struct stat *identity) {
    EACH (file, loader->files)
        if (file->identity.st_ino == identity->st_ino && file->identity.st_dev == identity->st_dev)
            return file;
    return NULL;
}

// ---- Loading it ----

static _Noreturn void refuse_cycle(Arena *arena, const Definition *import, const File *importer, const File *wanted) {
    const char *chain = wanted->source->name;
    for (const File *file = importer; file != wanted; file = file->importer)
        chain = arena_format(arena, "%s, which imports %s", file->source->name, chain);
    arena_fail(arena, error_at(PLICA_ERROR_COMPILE, import->site, "move what they share to a file of its own",
                               "the imports form a cycle: %s imports %s", wanted->source->name, chain));
}

static const Source *read_import(FileLoader *loader, const Definition *import, const char *path, size_t bytes) {
    Arena *arena = loader->arena;
    if (loader->files.count == MAX_FILES)
        arena_fail(arena, error_at(PLICA_ERROR_LIMIT, import->site, NULL, "a program cannot have more than %d files",
                                   MAX_FILES));
    if (bytes > MAX_SOURCE_BYTES - loader->bytes)
        arena_fail(arena, error_at(PLICA_ERROR_LIMIT, import->site, NULL,
                                   "with this file, the source is longer than %d MiB", MAX_SOURCE_BYTES >> 20));
    char *text = arena_allocate(arena, bytes + 1);
    Source source = {path, text, .number = loader->files.count};
    plica_status status = read_source(path, import->site, text, bytes, &source.length);
    if (status)
        arena_fail(arena, status);
    return arena_copy(arena, &source, sizeof source);
}

static void load(FileLoader *loader, File found, Definitions definitions);

static const Source *imported_source(FileLoader *loader, File *importer, const Definition *import) {
    struct stat identity;
    const char *path = find_file(loader, importer, import, &identity);
    const File *known = known_file(loader, &identity);
    if (known && !known->is_complete)
        refuse_cycle(loader->arena, import, importer, known);
    if (known)
        return known->source;
    const Source *source = read_import(loader, import, path, (size_t)identity.st_size);
    load(loader, (File){source, identity, importer}, parse_source(loader->symbols, source, false));
    return source;
}

static void load(FileLoader *loader, File found, Definitions definitions) {
    File *file = arena_copy(loader->arena, &found, sizeof found);
    PUSH(loader->arena, loader->files, file);
    loader->bytes += file->source->length;
    bool *sees = NEW_ARRAY(loader->arena, bool, MAX_FILES);
    EACH (definition, definitions) {
        definition->sees = sees;
        if (definition->kind == DEFINES_EXPORT && file->importer)
            definition->kind = DEFINES_FUNCTION;
        if (definition->kind == DEFINES_IMPORT)
            definition->imported = imported_source(loader, file, definition)->number;
        if (definition->name)
            PUSH(loader->arena, loader->definitions, definition);
        else
            sees[definition->imported] = true;
    }
    file->is_complete = true;
}

Definitions follow_imports(Symbols *symbols, const Source *source, Definitions definitions, HostSettings settings) {
    FileLoader loader = {symbols->arena, symbols, settings};
    File first = {source};
    if (settings.is_file)
        stat(source->name, &first.identity);
    load(&loader, first, definitions);
    for (int at = 0; at < settings.define_count; at++)
        apply_define(symbols, loader.definitions, settings.defines[at]);
    return loader.definitions;
}

Definitions parse_program(Symbols *symbols, const Source *source, HostSettings settings) {
    if (source->length > MAX_SOURCE_BYTES)
        arena_fail(symbols->arena, error_set(PLICA_ERROR_LIMIT, "%s: the source is longer than %d MiB", source->name,
                                             MAX_SOURCE_BYTES >> 20));
    return follow_imports(symbols, source, parse_source(symbols, source, false), settings);
}
