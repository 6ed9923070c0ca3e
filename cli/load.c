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

// Empty axes are left out, so that every stride is known to fit as well.
static bool size_fits(const plica_array *array) {
    int64_t bytes = (int64_t)plica_type_size(array->type);
    for (int axis = 0; axis < array->rank; axis++)
        if (array->shape[axis] && __builtin_mul_overflow(bytes, array->shape[axis], &bytes))
            return false;
    return true;
}

static bool check_size(const char *path, const plica_array *array, size_t present) {
    if (!size_fits(array))
        return fail("%s: the header's shape is larger than any file", path);
    size_t needed = element_count(array) * plica_type_size(array->type);
    if (needed > present)
        return fail("%s: truncated: its shape needs %zu bytes of data, but there are %zu", path, needed, present);
    return needed == present || fail("%s: its shape needs %zu bytes of data, but there are %zu; does it hold several "
                                     "arrays, or was it copied as text?",
                                     path, needed, present);
}

static void use_fortran_strides(plica_array *array) {
    array->flags = PLICA_STRIDED;
    array->strides[0] = (int64_t)plica_type_size(array->type);
    for (int axis = 1; axis < array->rank; axis++)
        array->strides[axis] = array->strides[axis - 1] * array->shape[axis - 1];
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
static bool make_native(const char *path, const NpyHeader *header, plica_array *array, const Mapping *mapping) {
    size_t count = element_count(array), size = plica_type_size(array->type);
    if (mprotect(mapping->bytes, mapping->size, PROT_READ | PROT_WRITE) != 0)
        return fail_on_file(path);
    array->data = memmove(mapping->bytes, array->data, count * size);
    if (header->big_endian)
        swap_bytes(array->data, count, array->type);
    return true;
}

bool load_npy(const char *path, plica_array *array, Mapping *mapping) {
    NpyHeader header;
    if (!map_file(path, mapping) || !npy_header_parse(path, mapping->bytes, mapping->size, &header) ||
        !check_size(path, &header.array, mapping->size - header.size))
        return false;
    *array = header.array;
    array->data = mapping->bytes + header.size;
    if (header.fortran_order && array->rank > 1)
        use_fortran_strides(array);
    bool native = !header.big_endian && header.size % plica_type_size(array->type) == 0;
    return native || make_native(path, &header, array, mapping);
}

void mapping_end(Mapping *mapping) {
    if (mapping->bytes)
        munmap(mapping->bytes, mapping->size);
}

// ---- A few rows at a time ----

static bool read_header(Reader *reader, size_t size) {
    static char start[1 << 17]; // more than version 1 allows a header
    size_t count = fread(start, 1, sizeof start, reader->file);
    if (ferror(reader->file))
        return fail_on_file(reader->path);
    return npy_header_parse(reader->path, start, count, &reader->header) &&
           check_size(reader->path, &reader->header.array, size - reader->header.size);
}

bool reader_open(Reader *reader, const char *path) {
    int descriptor = open_input(path);
    size_t size = 0;
    *reader = (Reader){path, descriptor < 0 ? NULL : fdopen(descriptor, "rb")};
    if (!reader->file)
        return fail_on_file(path);
    if (!measure_file(path, descriptor, &size) || !read_header(reader, size))
        return false;
    if (!reader->header.array.rank || (reader->header.fortran_order && reader->header.array.rank > 1))
        return fail("%s: only an array in C order can be read in chunks", path);
    return fseek(reader->file, (long)reader->header.size, SEEK_SET) == 0 || fail_on_file(path);
}

bool reader_next(Reader *reader, int64_t most, plica_array *rows) {
    void *data = rows->data;
    int64_t left = reader->header.array.shape[0] - reader->rows_read;
    *rows = reader->header.array;
    rows->data = data;
    reader->rows_read += rows->shape[0] = left < most ? left : most;
    size_t count = element_count(rows), size = plica_type_size(rows->type);
    if (fread(data, size, count, reader->file) != count)
        return ferror(reader->file) ? fail_on_file(reader->path)
                                    : fail("%s: truncated while it was read", reader->path);
    if (reader->header.big_endian)
        swap_bytes(data, count, rows->type);
    return true;
}
