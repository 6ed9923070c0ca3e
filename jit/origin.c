#include "jit/origin.h"

#include "lib/base/numbers.h"

#include <link.h>
#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <string.h>

typedef ElfW(Phdr) Segment;
typedef ElfW(Nhdr) Note;

static const char *start_of(const struct dl_phdr_info *object, const Segment *segment) {
    return (const char *)(object->dlpi_addr + segment->p_vaddr);
}

static bool holds_this_code(const struct dl_phdr_info *object) {
    for (const Segment *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)find_origin - (uintptr_t)start_of(object, segment) < segment->p_memsz)
            return true;
    return false;
}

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

static int visit_object(struct dl_phdr_info *object, size_t size, void *key) {
    (void)size;
    for (const Segment *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == PT_NOTE && holds_this_code(object) &&
            hash_build_id(start_of(object, segment), segment, key))
            return true;
    return false;
}

// Takes over `text`.
static Key with_message(Key key, char *text) {
    key = key_extend(key, text, strlen(text));
    LLVMDisposeMessage(text);
    return key;
}

bool find_origin(const char *cpu, Key *origin) {
    unsigned version[3];
    LLVMGetVersion(&version[0], &version[1], &version[2]);
    *origin = key_extend((Key){0}, version, sizeof version);
    *origin = cpu ? key_extend(*origin, cpu, strlen(cpu))
                  : with_message(with_message(*origin, LLVMGetHostCPUName()), LLVMGetHostCPUFeatures());
    return dl_iterate_phdr(visit_object, origin);
}
