#include "jit/toolchain.h"

#include "jit/host.h"
#include "lib/base/numbers.h"

#include <link.h>
#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <string.h>

typedef ElfW(Phdr) Segment;
typedef ElfW(Nhdr) Note;

// The linker's name for the ELF header of the file that this code is in. dl_iterate_phdr() would find it too, but under
// a lock that stays held in the child of a fork().
extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

static bool hash_build_id(const char *notes, const Segment *segment, Key *key) {
    int64_t alignment = larger((int64_t)segment->p_align, 4);
    for (int64_t at = 0; at + sizeof(Note) <= segment->p_memsz;) {
        const Note *note = (const Note *)(notes + at);
        int64_t contents = round_up(at + (int64_t)sizeof *note + note->n_namesz, alignment);
        if (note->n_type == NT_GNU_BUILD_ID && !strcmp((const char *)(note + 1), "GNU")) {
            *key = key_extend(*key, notes + contents, note->n_descsz);
            return true;
        }
        at = round_up(contents + note->n_descsz, alignment);
    }
    return false;
}

// The first segment that is loaded starts with the header.
static bool hash_own_build_id(Key *key) {
    uintptr_t header = (uintptr_t)&__ehdr_start;
    const Segment *segments = (const Segment *)(header + __ehdr_start.e_phoff), *first = segments;
    while (first->p_type != PT_LOAD)
        first++;
    for (const Segment *segment = segments; segment < segments + __ehdr_start.e_phnum; segment++)
        if (segment->p_type == PT_NOTE &&
            hash_build_id((const char *)(header + segment->p_vaddr - first->p_vaddr), segment, key))
            return true;
    return false;
}

// Takes over `text`.
static Key with_message(Key key, char *text) {
    key = key_extend(key, text, strlen(text));
    LLVMDisposeMessage(text);
    return key;
}

bool hash_toolchain(const char *cpu, Key *toolchain) {
    unsigned version[3];
    LLVMGetVersion(&version[0], &version[1], &version[2]);
    *toolchain = key_extend((Key){0}, version, sizeof version);
    *toolchain = cpu ? key_extend(*toolchain, cpu, strlen(cpu))
                     : with_message(with_message(*toolchain, LLVMGetHostCPUName()), host_features());
    return hash_own_build_id(toolchain);
}
