#include "tests/support/built.h"

#include "tests/support/calling.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

plica_status write_object(plica_recipe recipe, const char *path) {
    void *bytes;
    size_t count;
    plica_status status = plica_make_object(sizeof recipe, &recipe, &bytes, &count);
    if (status)
        return status;
    FILE *file = fopen(path, "wb");
    REQUIRE(file && fwrite(bytes, 1, count, file) == count && !fclose(file), "cannot write %s", path);
    free(bytes);
    return PLICA_OK;
}

// `-z text` refuses code that the dynamic linker would have to write to.
ProgramLoader *must_build(plica_recipe recipe) {
    static int count;
    const char *stem = FORMAT(BUILD_FOLDER "/tests/built.%d.%d", getpid(), count++);
    recipe.name = "built";
    REQUIRE(!write_object(recipe, FORMAT("%s.o", stem)), "%s\n%s", plica_last_error(), recipe.source);
    REQUIRE(!system(FORMAT("cc -shared -Wl,-z,text,--fatal-warnings '%s.o' -o '%s.so'", stem, stem)),
            "it does not link");
    void *library = dlopen(FORMAT("%s.so", stem), RTLD_NOW);
    unlink(FORMAT("%s.o", stem));
    unlink(FORMAT("%s.so", stem));
    REQUIRE(library, "%s", dlerror());
    return (ProgramLoader *)dlsym(library, "built_load");
}

plica_program *must_load(ProgramLoader *loader, int threads) {
    plica_context *context;
    plica_program *program;
    EXPECT_OK(plica_context_create(&(plica_options){.threads = threads}, &context));
    EXPECT_OK(loader(context, &program));
    plica_context_free(context);
    return program;
}
