// `plica build`: writes an object and its header.
#ifndef PLICA_CLI_BUILD_H
#define PLICA_CLI_BUILD_H

#include "cli/options.h"

// `path` is as in plica_options.
bool build(const Options *options, const char *path);

#endif
