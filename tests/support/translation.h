// The way from text to what the interpreter runs.
#ifndef PLICA_TESTS_TRANSLATION_H
#define PLICA_TESTS_TRANSLATION_H

#include "lib/ir/ir.h"

// Translates and verifies every export of `text`, and gives the first, or NULL. It lives in the test's arena.
// The first has the maths functions of the CPU that PLICA_CPU names.
plica_status translate_text(const char *text, const Function **function);
plica_status translate_text_for(const Maths *maths, const char *text, const Function **function);

#endif
