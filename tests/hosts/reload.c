// Loads the library named, uses it and unloads it, again and again.
#include "tests/hosts/host.h"

int main(int count, char **words) {
    MUST(count == 2 && !dlsym(RTLD_DEFAULT, "plica_call"));
    for (int round = 0; round < 20; round++) {
        void *library = dlopen(words[1], RTLD_NOW);
        use_loaded(library);
        MUST(dlclose(library) == 0);
    }
}
