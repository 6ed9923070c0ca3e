#include "cli/options.h"

#include "cli/report.h"
#include "cli/shape.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

const char USAGE[] = "Usage: plica run FILE [ARG]... [-o OUT.npy]...   call a function; print or save its results\n"
                     "       plica check FILE                           find errors, and list the exports\n"
                     "       plica explain FILE [--llvm | --asm]        show the fused plan, or its code\n"
                     "       plica explain FILE ARG...                  call a function; show what ran, and how\n"
                     "       plica profile FILE [ARG]...                call a function; show each line's time\n"
                     "       plica bench FILE [ARG]...                  time compiling and calling a function\n"
                     "       plica build FILE -o NAME                   compile ahead of time, into NAME.o and NAME.h\n"
                     "\n"
                     "Give an ARG for each parameter, or for each field of a tuple: either a .npy file, or\n"
                     "a literal such as 42, -1.5e-3, true or '[[1, 2], [3, 4]]'. Except for 'run', a shape\n"
                     "such as 'f64[1000, 3]' will do; it gets random floats or booleans, or integers that are 0.\n"
                     "\n"
                     "  --entry NAME   the export to use; by default the only one, or else 'main'\n"
                     "  -D NAME=VALUE  replace a `const` with a literal, or a `type` with a type\n"
                     "  -I FOLDER      look there for imports, before the folders of PLICA_PATH\n"
                     "  --threads N    by default PLICA_THREADS, OMP_NUM_THREADS, or one for each core\n"
                     "  -o OUT.npy     where to save a result, or - for standard output; give one for each\n"
                     "  --chunk N      stream the first file, and those of its length, N rows at a time\n"
                     "  --llvm         show each kernel's LLVM IR\n"
                     "  --asm          show each kernel's assembly\n"
                     "  -h, --help     show this\n"
                     "  --version      show the version\n"
                     "\n"
                     "For 'build', each as often as needed:\n"
                     "  --cpu LEVEL    x86-64-v2, x86-64-v3, x86-64-v4 or native, which is the default\n"
                     "  --device cuda  add code for NVIDIA GPUs\n"
                     "  --sample CALL  add the variants for a call such as 'step(f64[4096, 3], 0.5)'\n"
                     "  --small        leave out the usual variants\n"
                     "  --step NAME    an extern function for plica_bind(); --scalar NAME for plica_bind_scalar()\n"
                     "  --stream PARTS allow a stream, as in 'total(block, whole) -> whole'; --ranks PARTS for MPI\n";

static const char *const COMMANDS[] = {[RUN] = "run",         [CHECK] = "check", [EXPLAIN] = "explain",
                                       [PROFILE] = "profile", [BENCH] = "bench", [BUILD] = "build"};

static bool is(const char *word, const char *expected) {
    return strcmp(word, expected) == 0;
}

static void append(Words *words, const char *word) {
    const char **items = allocate(words->count + 1, sizeof *items);
    for (int i = 0; i < words->count; i++)
        items[i] = words->items[i];
    free(words->items);
    words->items = items;
    words->items[words->count++] = word;
}

static bool set_command(Options *options, const char *word) {
    for (Command command = RUN; command <= BUILD; command++)
        if (is(word, COMMANDS[command]))
            options->command = command;
    return options->command != NO_COMMAND || fail("there is no command '%s'", word);
}

static bool set_count(int32_t *option, const char *name, const char *value) {
    char *end;
    long long count = strtoll(value, &end, 10);
    if (*end || count < 1 || count > INT32_MAX)
        return fail("%s takes a positive whole number, not '%s'", name, value);
    *option = (int32_t)count;
    return true;
}

static bool set_listing(Options *options, plica_listing listing) {
    if (options->listing != PLICA_PLAN && options->listing != listing)
        return fail("choose one of --llvm and --asm");
    options->listing = listing;
    return true;
}

static bool take_operand(Options *options, const char *word) {
    if (options->command == NO_COMMAND)
        return set_command(options, word);
    if (options->file)
        append(&options->arguments, word);
    else
        options->file = word;
    return true;
}

// Whether `word` is `name` or `name=value`.
static bool names_option(const char *word, const char *name) {
    size_t length = strcspn(word, "=");
    return length == strlen(name) && strncmp(word, name, length) == 0;
}

// The list that an option of `build` adds to, or NULL.
static Words *building_list(Building *b, const char *word) {
    const struct {
        const char *name;
        Words *list;
    } rows[] = {{"--cpu", &b->cpus},       {"--device", &b->devices}, {"--sample", &b->samples}, {"--step", &b->steps},
                {"--scalar", &b->scalars}, {"--stream", &b->streams}, {"--ranks", &b->ranks}};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        if (names_option(word, rows[i].name))
            return rows[i].list;
    return NULL;
}

// Moves `*cursor` on if the value is a word of its own.
static bool take_valued_option(Options *options, char ***cursor) {
    const char *word = **cursor, *equals = strchr(word, '=');
    const char *value = equals ? equals + 1 : *++*cursor;
    if (!value || !*value)
        return fail("%s needs a value", word);
    if (names_option(word, "--threads"))
        return set_count(&options->threads, "--threads", value);
    if (names_option(word, "--chunk"))
        return set_count(&options->chunk, "--chunk", value);
    if (names_option(word, "--entry"))
        options->entry = value;
    else if (building_list(&options->building, word))
        append(building_list(&options->building, word), value);
    else
        append(&options->outputs, value);
    return true;
}

// As for a C compiler, the value of -D or -I may be part of the same word.
static bool take_compiler_option(Options *options, char ***cursor) {
    const char *word = **cursor, *value = word[2] ? word + 2 : *++*cursor;
    if (!value || !*value)
        return fail("%s needs a value", word);
    if (word[1] == 'I' && strchr(value, ':'))
        return fail("a folder for imports cannot have a colon in its name, as '%s' does", value);
    append(word[1] == 'D' ? &options->defines : &options->folders, value);
    return true;
}

static bool is_negative_number(const char *word) {
    return isdigit((unsigned char)word[1]) || word[1] == '.' || !strncasecmp(word, "-inf", 4) ||
           !strcasecmp(word, "-nan");
}

static bool take_word(Options *options, char ***cursor) {
    const char *word = **cursor;
    if (word[0] != '-' || is_negative_number(word))
        return take_operand(options, word);
    if (word[1] == 'D' || word[1] == 'I')
        return take_compiler_option(options, cursor);
    if (is(word, "--small") || building_list(&options->building, word)) {
        options->building.given = word;
        options->building.small |= is(word, "--small");
        return is(word, "--small") || take_valued_option(options, cursor);
    }
    if (names_option(word, "--entry") || names_option(word, "--threads") || names_option(word, "--chunk") ||
        is(word, "-o"))
        return take_valued_option(options, cursor);
    if (is(word, "--llvm") || is(word, "--asm"))
        return set_listing(options, is(word, "--llvm") ? PLICA_LLVM : PLICA_ASSEMBLY);
    return fail("there is no option '%s'", word);
}

static bool fits_build(const Options *options) {
    if (options->entry || options->threads || options->chunk || options->listing != PLICA_PLAN)
        return fail("'build' takes none of --entry, --threads, --chunk, --llvm and --asm");
    return options->outputs.count == 1 || fail("'build' needs one -o NAME, and then writes NAME.o and NAME.h");
}

static bool fits_command(const Options *options) {
    if (options->command == NO_COMMAND)
        return fail("give a command: run, check, explain, profile, bench or build");
    const char *name = COMMANDS[options->command];
    if (!options->file)
        return fail("'%s' needs a source file", name);
    if (options->arguments.count && (options->command == CHECK || options->command == BUILD))
        return fail("'%s' takes one file, but '%s' follows it", name, options->arguments.items[0]);
    if (options->command == BUILD)
        return fits_build(options);
    if (options->building.given)
        return fail("%s is for 'build', not '%s'", options->building.given, name);
    if (options->arguments.count && options->command == EXPLAIN && options->listing != PLICA_PLAN)
        return fail("--llvm and --asm take no arguments, but '%s' follows the file", options->arguments.items[0]);
    for (int i = 0; i < options->arguments.count && options->command == RUN; i++)
        if (is_shape(options->arguments.items[i]))
            return fail("'run' needs data, but '%s' is only a shape", options->arguments.items[i]);
    if ((options->outputs.count || options->chunk) && options->command != RUN)
        return fail("%s is for 'run', not '%s'", options->chunk ? "--chunk" : "-o", name);
    return options->listing == PLICA_PLAN || options->command == EXPLAIN ||
           fail("--llvm and --asm are for 'explain', not '%s'", name);
}

// --help and --version win over whatever else is there, right or wrong.
static Command find_question(int count, char **words) {
    for (int i = 1; i < count; i++) {
        if (is(words[i], "--help") || is(words[i], "-h"))
            return HELP;
        if (is(words[i], "--version"))
            return VERSION;
    }
    return NO_COMMAND;
}

bool options_parse(int count, char **words, Options *options) {
    *options = (Options){.command = find_question(count, words)};
    if (options->command != NO_COMMAND)
        return true;
    for (char **cursor = words + 1; cursor < words + count; cursor++)
        if (!take_word(options, &cursor))
            return false;
    return fits_command(options);
}

void options_free(Options *options) {
    const Building *b = &options->building;
    const Words lists[] = {
        options->arguments, options->outputs, options->defines, options->folders, b->cpus, b->devices,
        b->samples,         b->steps,         b->scalars,       b->streams,       b->ranks};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        free(lists[i].items);
}
