// Gives any bytes to both of the tool's .npy readers, which must stay within the file and agree with each other.
#include "cli/array.h"
#include "cli/load.h"
#include "tests/fuzz/fuzzer.h"

#include <assert.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_FITTED_BYTES = 1024 };

static int descriptor;
static char path[32];

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    descriptor = memfd_create("input.npy", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    return 0;
}

// Of a structured array.
static const char FIELD[] = "a.1";

static void resize_file(size_t size) {
    if (ftruncate(descriptor, (off_t)size) != 0)
        abort();
}

static void replace_file(const uint8_t *data, size_t size) {
    if (pwrite(descriptor, data, size, 0) != (ssize_t)size)
        abort();
    resize_file(size);
}

static size_t byte_count(const plica_array *array) {
    return element_count(array) * plica_type_size(array->type);
}

// ASan does not watch mappings.
static void check_within(const plica_array *array, Mapping mapping) {
    size_t size = plica_type_size(array->type), start = (size_t)((char *)array->data - mapping.bytes), last = 0;
    assert(start % size == 0 && start <= mapping.size && byte_count(array) <= mapping.size - start);
    if (!(array->flags & PLICA_STRIDED) || !element_count(array))
        return;
    for (int axis = 0; axis < array->rank; axis++)
        last += (size_t)((array->shape[axis] - 1) * array->strides[axis]);
    assert(last + size >= byte_count(array) && last + size <= mapping.size - start);
}

static void check_rewritten_header(const plica_array *array) {
    char *bytes;
    size_t size;
    FILE *file = open_memstream(&bytes, &size);
    npy_header_write(file, array);
    fclose(file);
    NpyHeader header;
    bool parsed = npy_header_parse(path, NULL, bytes, size, &header);
    assert(parsed && header.size == size && header.array.type == array->type && header.array.rank == array->rank);
    assert(!memcmp(header.array.shape, array->shape, (size_t)array->rank * sizeof *array->shape));
    free(bytes);
}

static void check_rows(Reader *reader, const plica_array *whole) {
    for (size_t done = 0; done < byte_count(whole);) {
        plica_array rows = {.data = malloc(byte_count(whole))};
        bool read = reader_next(reader, 3, &rows);
        assert(read && !memcmp(rows.data, (char *)whole->data + done, byte_count(&rows)));
        done += byte_count(&rows);
        free(rows.data);
    }
}

static void read_both_ways(void) {
    plica_array array;
    Mapping mapping = {0};
    Reader reader;
    bool loaded = load_npy(path, FIELD, &array, &mapping), opened = reader_open(&reader, path, FIELD);
    assert(reader.header.is_structured ? loaded || !opened
                                       : opened == (loaded && array.rank && !(array.flags & PLICA_STRIDED)));
    if (loaded) {
        check_within(&array, mapping);
        check_rewritten_header(&array);
    }
    if (opened) {
        char *packed = pack_elements(&array, malloc(byte_count(&array) + 1));
        check_rows(&reader, &array);
        free(packed);
    }
    fclose(reader.file);
    mapping_end(&mapping);
}

// The header alone is parsed first, since here ASan knows where the bytes end.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    NpyHeader header;
    bool parsed = npy_header_parse(path, FIELD, (const char *)data, size, &header);
    replace_file(data, size);
    read_both_ways();
    // A changed shape seldom suits the data, so the file is also tried at the size that it claims.
    if (parsed && header.data_size <= MOST_FITTED_BYTES) {
        resize_file(header.size + header.data_size);
        read_both_ways();
    }
    return 0;
}
