#include "tests/support/translation.h"

#include "jit/scalar_maths.h"
#include "lib/base/setting.h"
#include "lib/elaborate/translate.h"
#include "tests/support/harness.h"

#include <string.h>

typedef struct Translation {
    Source source;
    const Maths *maths;
    const Function *first;
} Translation;

static void translate_and_verify(void *state) {
    Translation *translation = state;
    Functions functions = translate(&test_arena, &translation->source, (HostSettings){0}, NULL, translation->maths);
    EACH (function, functions)
        ir_verify(&test_arena, function);
    translation->first = functions.count ? functions.items[0] : NULL;
}

plica_status translate_text_for(const Maths *maths, const char *text, const Function **function) {
    Translation *translation = NEW(&test_arena, Translation);
    translation->source = (Source){"test", text, strlen(text)};
    translation->maths = maths;
    plica_status status = arena_try(&test_arena, translate_and_verify, translation);
    *function = translation->first;
    return status;
}

plica_status translate_text(const char *text, const Function **function) {
    return translate_text_for(processor_maths(setting("PLICA_CPU")), text, function);
}
