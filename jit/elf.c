// Each input section is appended to one of four, and each relocation then refers to the start of one of those, or to an
// undefined symbol. No instruction changes, so nothing here knows one architecture's relocations from another's.
#include "jit/elf.h"

#include "jit/target/symbols.h"
#include "lib/base/numbers.h"

#include <elf.h>
#include <string.h>

// The output's sections. Each of the first four has its number for its symbol's too.
enum { TEXT = 1, CONSTANTS, ADDRESSES, FRAMES };
enum { RELOCATIONS = FRAMES, STACK_NOTE = RELOCATIONS + FRAMES + 1, SYMBOLS, NAMES, SECTION_COUNT };

typedef struct OutputSection {
    Elf64_Shdr header;
    Bytes bytes;
} OutputSection;

typedef struct Joiner {
    Arena *arena;
    OutputSection sections[SECTION_COUNT];
    LIST(Elf64_Sym) symbols;
} Joiner;

// Where a section or a symbol has gone: an offset from a symbol of the output.
typedef struct Landing {
    int symbol;
    uint64_t offset;
} Landing;

typedef struct InputFile {
    const char *bytes;
    const Elf64_Shdr *sections;
    int section_count;
    const char *section_names, *names;
    const Elf64_Sym *symbols;
    int symbol_count;
    Landing *landings; // by section; zero for one that is left out
} InputFile;

static uint64_t append(Arena *arena, Bytes *to, const void *bytes, size_t count, uint64_t alignment) {
    int at = (int)round_up(to->count, larger((int64_t)alignment, 1));
    if (at + count > INT32_MAX / 2)
        arena_fail(arena, error_set(PLICA_ERROR_LIMIT, "the program has too much code for one object"));
    while ((size_t)to->count < at + count)
        PUSH(arena, *to, 0);
    if (count)
        memcpy(to->items + at, bytes, count);
    return (uint64_t)at;
}

static uint32_t add_name(Joiner *j, const char *name) {
    return (uint32_t)append(j->arena, &j->sections[NAMES].bytes, name, strlen(name) + 1, 1);
}

static void begin_section(Joiner *j, int number, const char *name, uint32_t type, uint64_t flags) {
    j->sections[number].header = (Elf64_Shdr){add_name(j, name), type, flags, .sh_addralign = 8};
}

static void begin_contents(Joiner *j, int number, const char *name, uint64_t flags) {
    begin_section(j, number, name, SHT_PROGBITS, SHF_ALLOC | flags);
    begin_section(j, RELOCATIONS + number, arena_format(j->arena, ".rela%s", name), SHT_RELA, SHF_INFO_LINK);
    Elf64_Shdr *relocations = &j->sections[RELOCATIONS + number].header;
    relocations->sh_link = SYMBOLS;
    relocations->sh_info = (uint32_t)number;
    relocations->sh_entsize = sizeof(Elf64_Rela);
    PUSH(j->arena, j->symbols, ((Elf64_Sym){.st_info = STT_SECTION, .st_shndx = (uint16_t)number}));
}

static void begin_sections(Joiner *j) {
    add_name(j, "");
    PUSH(j->arena, j->symbols, (Elf64_Sym){0});
    begin_contents(j, TEXT, ".text", SHF_EXECINSTR);
    begin_contents(j, CONSTANTS, ".rodata", 0);
    begin_contents(j, ADDRESSES, ".data.rel.ro", SHF_WRITE);
    begin_contents(j, FRAMES, ".eh_frame", 0);
    begin_section(j, STACK_NOTE, ".note.GNU-stack", SHT_PROGBITS, 0);
    begin_section(j, SYMBOLS, ".symtab", SHT_SYMTAB, 0);
    begin_section(j, NAMES, ".strtab", SHT_STRTAB, 0);
    j->sections[SYMBOLS].header.sh_link = NAMES;
    j->sections[SYMBOLS].header.sh_entsize = sizeof(Elf64_Sym);
}

// ---- Contents and symbols ----

static InputFile open_file(Arena *arena, const char *bytes) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)bytes;
    InputFile file = {bytes, (const Elf64_Shdr *)(bytes + header->e_shoff), header->e_shnum};
    file.section_names = bytes + file.sections[header->e_shstrndx].sh_offset;
    file.landings = NEW_ARRAY(arena, Landing, file.section_count);
    for (const Elf64_Shdr *section = file.sections; section < file.sections + file.section_count; section++)
        if (section->sh_type == SHT_SYMTAB) {
            file.symbols = (const Elf64_Sym *)(bytes + section->sh_offset);
            file.symbol_count = (int)(section->sh_size / sizeof(Elf64_Sym));
            file.names = bytes + file.sections[section->sh_link].sh_offset;
        }
    return file;
}

static int output_for(const InputFile *file, const Elf64_Shdr *section) {
    if (section->sh_flags & SHF_EXECINSTR)
        return TEXT;
    if (section->sh_flags & SHF_WRITE)
        return ADDRESSES;
    return strcmp(file->section_names + section->sh_name, ".eh_frame") ? CONSTANTS : FRAMES;
}

static void add_contents(Joiner *j, const InputFile *file) {
    for (int at = 0; at < file->section_count; at++) {
        const Elf64_Shdr *section = &file->sections[at];
        if (!(section->sh_flags & SHF_ALLOC))
            continue;
        if (section->sh_type == SHT_NOBITS)
            UNEXPECTED(section->sh_type); // a kernel has no variables
        int number = output_for(file, section);
        OutputSection *output = &j->sections[number];
        output->header.sh_addralign = larger((int64_t)output->header.sh_addralign, (int64_t)section->sh_addralign);
        file->landings[at] = (Landing){number, append(j->arena, &output->bytes, file->bytes + section->sh_offset,
                                                      section->sh_size, section->sh_addralign)};
    }
}

// Local functions keep their names, for debuggers and profilers.
static void add_functions(Joiner *j, const InputFile *file, const char *exported, int binding) {
    for (const Elf64_Sym *symbol = file->symbols; symbol < file->symbols + file->symbol_count; symbol++) {
        const char *name = file->names + symbol->st_name;
        bool is_function = ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF;
        if (!is_function || binding != (strcmp(name, exported) ? STB_LOCAL : STB_GLOBAL))
            continue;
        Landing landing = file->landings[symbol->st_shndx];
        Elf64_Sym own = {add_name(j, name),        ELF64_ST_INFO(binding, STT_FUNC),  STV_DEFAULT,
                         (uint16_t)landing.symbol, landing.offset + symbol->st_value, symbol->st_size};
        PUSH(j->arena, j->symbols, own);
    }
}

// ---- Relocations ----

static int symbol_named(Joiner *j, const char *name) {
    EACH (symbol, j->symbols)
        if (!strcmp(j->sections[NAMES].bytes.items + symbol.st_name, name))
            return symbol_at;
    Elf64_Sym undefined = {add_name(j, name), ELF64_ST_INFO(STB_GLOBAL, STT_NOTYPE)};
    PUSH(j->arena, j->symbols, undefined);
    return j->symbols.count - 1;
}

static Landing find_symbol(Joiner *j, const InputFile *file, const Elf64_Sym *symbol) {
    const char *name = file->names + symbol->st_name;
    if (symbol->st_shndx != SHN_UNDEF) {
        Landing section = file->landings[symbol->st_shndx];
        return (Landing){section.symbol, section.offset + symbol->st_value};
    }
    for (int at = 0; at < symbol_count; at++)
        if (!strcmp(name, symbols[at].name))
            return (Landing){symbol_named(j, arena_format(j->arena, STUB_PREFIX "%s", name))};
    return (Landing){symbol_named(j, name)};
}

static void add_relocations(Joiner *j, const InputFile *file, const Elf64_Shdr *section) {
    Landing target = file->landings[section->sh_info];
    const Elf64_Rela *relocations = (const Elf64_Rela *)(file->bytes + section->sh_offset);
    for (size_t at = 0; target.symbol && at < section->sh_size / sizeof *relocations; at++) {
        Elf64_Rela old = relocations[at];
        Landing named = find_symbol(j, file, &file->symbols[ELF64_R_SYM(old.r_info)]);
        Elf64_Rela own = {target.offset + old.r_offset, ELF64_R_INFO(named.symbol, ELF64_R_TYPE(old.r_info)),
                          old.r_addend + (int64_t)named.offset};
        append(j->arena, &j->sections[RELOCATIONS + target.symbol].bytes, &own, sizeof own, 1);
    }
}

// ---- The whole file ----

static Bytes write_file(Joiner *j, Elf64_Ehdr header) {
    append(j->arena, &j->sections[SYMBOLS].bytes, j->symbols.items, sizeof(Elf64_Sym) * (size_t)j->symbols.count, 1);
    Bytes file = {0};
    Elf64_Shdr headers[SECTION_COUNT] = {0};
    append(j->arena, &file, &header, sizeof header, 1);
    for (int at = 1; at < SECTION_COUNT; at++) {
        const OutputSection *section = &j->sections[at];
        headers[at] = section->header;
        headers[at].sh_size = (uint64_t)section->bytes.count;
        headers[at].sh_offset =
            append(j->arena, &file, section->bytes.items, headers[at].sh_size, headers[at].sh_addralign);
    }
    header.e_shoff = append(j->arena, &file, headers, sizeof headers, alignof(Elf64_Shdr));
    header.e_shnum = SECTION_COUNT;
    header.e_shstrndx = NAMES;
    memcpy(file.items, &header, sizeof header);
    return file;
}

Bytes join_objects(Arena *arena, ObjectFiles files, const char *exported) {
    Joiner j = {arena};
    begin_sections(&j);
    LIST(InputFile) inputs = {0};
    EACH (file, files)
        PUSH(arena, inputs, open_file(arena, file.items));
    EACH (input, inputs) {
        add_contents(&j, &input);
        add_functions(&j, &input, exported, STB_LOCAL);
    }
    j.sections[SYMBOLS].header.sh_info = (uint32_t)j.symbols.count; // the global symbols come last
    EACH (input, inputs) {
        add_functions(&j, &input, exported, STB_GLOBAL);
        for (int at = 0; at < input.section_count; at++)
            if (input.sections[at].sh_type == SHT_RELA)
                add_relocations(&j, &input, &input.sections[at]);
    }
    return write_file(&j, *(const Elf64_Ehdr *)files.items[0].items);
}
