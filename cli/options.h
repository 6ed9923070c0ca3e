// The command line.
#ifndef PLICA_CLI_OPTIONS_H
#define PLICA_CLI_OPTIONS_H

#include "plica.h"

typedef enum Command { NO_COMMAND, RUN, CHECK, EXPLAIN, PROFILE, BENCH, BUILD, HELP, VERSION } Command;

typedef struct Words {
    const char **items;
    int count;
} Words;

// The options that only `build` takes.
typedef struct Building {
    Words cpus, devices, samples, steps, scalars, streams, ranks;
    bool small;
    const char *given; // one of them, or NULL
} Building;

typedef struct Options {
    Command command;
    const char *file;
    const char *entry; // NULL if not given
    int32_t threads;   // 0 if not given
    int32_t chunk;     // rows; 0 if not given
    plica_listing listing;
    Words arguments;
    Words outputs;
    Words defines;
    Words folders; // for imports
    Building building;
} Options;

extern const char USAGE[];

// The caller frees `options` whether or not this succeeds.
bool options_parse(int count, char **words, Options *options);
void options_free(Options *options);

#endif
