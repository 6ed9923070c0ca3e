#include "cli/load.h"

#include "cli/array.h"
#include "cli/npy_header.h"
#include "cli/report.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool measure_file(const char *path, int descriptor, size_t *size) {
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return fail_on_file(path);
    if (!S_ISREG(status.st_mode))
        return fail("%s: not a regular file", path);
    *size = status.st_size;
    return *size || fail("%s: the file is empty", path);
}

// A pipe is refused, not waited for.
static int open_input(const char *path) {
    return open(path, O_RDONLY | O_NONBLOCK);
}

static bool map_descriptor(const char *path, int descriptor, Mapping *mapping) {
    size_t size = 0;
    if (!measure_file(path, descriptor, &size))
        return false;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED)
        return fail_on_file(path);
    *mapping = (Mapping){bytes, size};
    return true;
}

static bool map_file(const char *path, Mapping *mapping) {
    int descriptor = open_input(path);
    if (descriptor < 0)
        return fail_on_file(path);
    bool mapped = map_descriptor(path, descriptor, mapping);
    close(descriptor);
    return mapped;
}

static bool check_size(const char *path, const NpyHeader *header, size_t present) {
    size_t needed = header->data_size;
    if (needed > present)
        return fail("%s: truncated: its shape needs %zu bytes of data, but there are %zu", path, needed, present);
    return needed == present || fail("%s: its shape needs %zu bytes of data, but there are %zu; does it hold several "
                                     "arrays, or was it copied as text?",
                                     path, needed, present);
}

static void swap_bytes(void *data, size_t elements, Type type) {
    size_t count = elements * parts_in(type), size = plica_type_size(part_type(type));
    uint16_t *halves = data;
    uint32_t *words = data;
    uint64_t *doubles = data;
    for (size_t i = 0; i < count; i++) {
        if (size == sizeof *halves)
            halves[i] = __builtin_bswap16(halves[i]);
        else if (size == sizeof *words)
            words[i] = __builtin_bswap32(words[i]);
        else if (size == sizeof *doubles)
            doubles[i] = __builtin_bswap64(doubles[i]);
    }
}

// Moves the elements to the aligned start of the mapping, in this machine's byte order.
// The mapping is private, so the file does not change.
static bool make_native(const char *path, const NpyHeader *header, plica_array *array, Mapping *mapping) {
    size_t count = element_count(array), size = plica_type_size(array->type);
    if (mprotect(mapping->bytes, mapping->size, PROT_READ | PROT_WRITE) != 0)
        return fail_on_file(path);
    array->data = memmove(mapping->bytes, array->data, count * size);
    if (header->big_endian)
        swap_bytes(array->data, count, array->type);
    return true;
}

// A field that is misaligned or big-endian is packed into memory of its own, which takes the mapping's place.
static bool extract_field(const char *path, const NpyHeader *header, plica_array *array, Mapping *mapping) {
    size_t size = element_count(array) * plica_type_size(array->type) + 1;
    char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        return fail_on_file(path);
    pack_elements(array, bytes);
    mapping_end(mapping);
    *mapping = (Mapping){bytes, size};
    if (header->big_endian)
        swap_bytes(bytes, element_count(array), array->type);
    return true;
}

static bool is_aligned(const plica_array *array) {
    uint64_t bits = (uintptr_t)array->data;
    for (int axis = 0; axis < array->rank; axis++)
        bits |= (uint64_t)array->strides[axis];
    return bits % plica_type_size(array->type) == 0;
}

bool load_npy(const char *path, const char *field, plica_array *array, Mapping *mapping) {
    NpyHeader header;
    if (!map_file(path, mapping) || !npy_header_parse(path, field, mapping->bytes, mapping->size, &header) ||
        !check_size(path, &header, mapping->size - header.size))
        return false;
    *array = header.array;
    array->data = mapping->bytes + header.size + (header.data_size ? header.offset : 0);
    array->flags = header.is_structured || (header.fortran_order && array->rank > 1) ? PLICA_STRIDED : 0;
    if (!header.big_endian && is_aligned(array))
        return true;
    return (header.is_structured ? extract_field : make_native)(path, &header, array, mapping);
}

void mapping_end(Mapping *mapping) {
    if (mapping->bytes)
        munmap(mapping->bytes, mapping->size);
}

// ---- A few rows at a time ----

static bool read_header(Reader *reader, const char *field, size_t size) {
    static char start[1 << 17]; // more than version 1 allows a header
    size_t count = fread(start, 1, sizeof start, reader->file);
    if (ferror(reader->file))
        return fail_on_file(reader->path);
    return npy_header_parse(reader->path, field, start, count, &reader->header) &&
           check_size(reader->path, &reader->header, size - reader->header.size);
}

static bool open_header(Reader *reader, const char *path, const char *field) {
    int descriptor = open_input(path);
    size_t size = 0;
    *reader = (Reader){path, descriptor < 0 ? NULL : fdopen(descriptor, "rb")};
    if (!reader->file)
        return fail_on_file(path);
    return measure_file(path, descriptor, &size) && read_header(reader, field, size);
}

bool find_if_structured(const char *path, const char *field, bool *is_structured) {
    Reader reader;
    bool opened = open_header(&reader, path, field);
    *is_structured = reader.header.is_structured;
    if (reader.file)
        fclose(reader.file);
    return opened;
}

bool reader_open(Reader *reader, const char *path, const char *field) {
    if (!open_header(reader, path, field))
        return false;
    if (!reader->header.file_rank || (reader->header.fortran_order && reader->header.file_rank > 1))
        return fail("%s: only an array in C order can be read in chunks", path);
    return fseek(reader->file, (long)reader->header.size, SEEK_SET) == 0 || fail_on_file(path);
}

// Reads whole rows of records, and packs their field.
static bool read_field(const Reader *reader, plica_array *rows) {
    size_t size = (size_t)(rows->shape[0] * rows->strides[0]);
    char *records = allocate(size, 1), *packed = rows->data;
    bool complete = fread(records, 1, size, reader->file) == size;
    rows->data = records + reader->header.offset;
    rows->flags = PLICA_STRIDED;
    pack_elements(rows, packed);
    free(records);
    return complete;
}

bool reader_next(Reader *reader, int64_t most, plica_array *rows) {
    void *data = rows->data;
    int64_t left = reader->header.array.shape[0] - reader->rows_read;
    *rows = reader->header.array;
    rows->data = data;
    reader->rows_read += rows->shape[0] = left < most ? left : most;
    size_t count = element_count(rows), size = plica_type_size(rows->type);
    if (count && reader->header.is_structured ? !read_field(reader, rows)
                                              : fread(data, size, count, reader->file) != count)
        return ferror(reader->file) ? fail_on_file(reader->path)
                                    : fail("%s: truncated while it was read", reader->path);
    if (reader->header.big_endian)
        swap_bytes(data, count, rows->type);
    return true;
}
