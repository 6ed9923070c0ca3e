// The way from text to what the interpreter runs.
#ifndef PLICA_TESTS_TRANSLATION_H
#define PLICA_TESTS_TRANSLATION_H

#include "lib/ir/ir.h"

// Translates and verifies every export of `text`, and gives the first, or NULL. It lives in the test's arena.
plica_status translate_text(const char *text, const Function **function);

#endif
