// The command line.
#ifndef PLICA_CLI_OPTIONS_H
#define PLICA_CLI_OPTIONS_H

#include "plica.h"

typedef enum Command { NO_COMMAND, RUN, CHECK, EXPLAIN, PROFILE, BENCH, HELP, VERSION } Command;

typedef struct Words {
    const char **items;
    int count;
} Words;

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
} Options;

extern const char USAGE[];

// The caller frees `options` whether or not this succeeds.
bool options_parse(int count, char **words, Options *options);
void options_free(Options *options);

#endif
