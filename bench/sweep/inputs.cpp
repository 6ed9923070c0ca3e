// A parameter's name chooses its data.
//
//     a, b     whole numbers from -100 (or 0) to 100, so that float sums are exact in any order
//     x        floats between 0 and 1, or any integers
//     y        floats between 0 and 1, or integers from 1 to 100
//     odd      floats of 1 or -1, or odd integers, so that products stay in range
//     sorted   1,000 of x, in order
//     keep     a mask;  places, shuffle   indices with and without repeats; each as long as the first axis
//     mixed    offsets of segments of 0 to 16;  huge   of one segment;  empty   of 2n, nearly all empty
#include "bench/sweep/inputs.hpp"

extern "C" {
#include "bench/memory.h"
#include "bench/workloads/random.h"
}

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

void *Buffer::reserve(size_t bytes) {
    if (size < bytes) {
        memory_free(data);
        *this = {memory_allocate(bytes), bytes};
    }
    return data;
}

namespace {

enum { FIELDS = 3, FEW = 3, SORTED_LENGTH = 1000 };

const std::string LAID_OUT[] = {"a", "b", "x", "y", "odd"};

std::map<std::pair<std::string, int32_t>, Buffer> buffers;

template <class T> T random_element(char name, int32_t type) {
    if (type == PLICA_BOOL)
        return random_bits() >> 63;
    if (name == 'a' || name == 'b')
        return static_cast<T>(random_integer(std::is_signed_v<T> ? -100 : 0, 101));
    if constexpr (!std::is_integral_v<T>)
        return static_cast<T>(name == 'o' ? random_bits() >> 63 ? 1 : -1 : 0.001 + 0.998 * random_unit());
    else
        return static_cast<T>(name == 'y' ? random_integer(1, 101) : random_bits() | (name == 'o'));
}

void *random_elements(const std::string &name, int32_t type, int64_t count) {
    if (part_of(type) != type)
        return random_elements(name, part_of(type), 2 * count);
    Buffer &buffer = buffers[{name, type}];
    if (buffer.size < count * plica_type_size(type))
        with_type(type, [&]<class T>(T) {
            random_restart();
            for (int skipped = 0; skipped < name[0]; skipped++) // so that a is not b
                random_bits();
            std::generate_n(static_cast<T *>(buffer.reserve(count * sizeof(T))), count,
                            [&] { return random_element<T>(name[0], type); });
        });
    return buffer.data;
}

// Every layout is a view of the same random elements.
plica_array laid_out(const plica_parameter &parameter, const Grid &grid) {
    int64_t width = plica_type_size(parameter.type), step = grid.strides[AXES - 1];
    bool is_field = step == FIELDS && grid.strides[0] == FIELDS * grid.size / grid.sizes[0];
    auto *data =
        static_cast<char *>(random_elements(parameter.name, parameter.type, grid.size * (is_field ? FIELDS : 1)));
    plica_array array = plica_packed(data + (step < 0 ? (grid.size - 1) * width : 0), parameter.type, grid.rank,
                                     grid.sizes + AXES - grid.rank);
    array.flags = step == 1 ? 0 : PLICA_STRIDED;
    for (int axis = 0; axis < grid.rank; axis++)
        array.strides[axis] = grid.strides[AXES - grid.rank + axis] * width;
    return array;
}

int64_t fill_offsets(int64_t *starts, const std::string &name, int64_t n) {
    int64_t count = 0;
    for (starts[0] = 0; starts[count] < n; count++) {
        int64_t length = name == "huge" ? n : name == "mixed" ? random_integer(0, 17) : count % 2000 == 1999 ? 1000 : 0;
        starts[count + 1] = std::min(n, starts[count] + length);
    }
    return count + 1;
}

int64_t fill_places(int32_t *places, bool distinct, int64_t count) {
    if (!distinct)
        return random_integers(places, count, 0, count), count;
    std::iota(places, places + count, 0);
    for (int64_t i = 1; i < count; i++)
        std::swap(places[i], places[random_integer(0, i + 1)]);
    return count;
}

template <class T> int64_t fill_sorted(T *values, int32_t type) {
    std::generate_n(values, SORTED_LENGTH, [&] { return random_element<T>('x', type); });
    std::sort(values, values + SORTED_LENGTH);
    return SORTED_LENGTH;
}

int64_t fill_vector(void *data, const plica_parameter &parameter, const Grid &grid) {
    std::string name = parameter.name;
    int64_t height = grid.sizes[AXES - grid.rank];
    if (name == "sorted")
        return with_type(parameter.type,
                         [&]<class T>(T) { return fill_sorted(static_cast<T *>(data), parameter.type); });
    if (name == "places" || name == "shuffle")
        return fill_places(static_cast<int32_t *>(data), name == "shuffle", height);
    if (name != "keep")
        return fill_offsets(static_cast<int64_t *>(data), name, grid.sizes[AXES - 1]);
    std::generate_n(static_cast<bool *>(data), height, [] { return random_bits() >> 63; });
    return height;
}

void choose_sizes(Grid &grid, Shape shape, int64_t size) {
    int64_t side = std::llround(std::pow(size, 1.0 / grid.rank)), rows = shape == SHORT  ? size / FEW
                                                                         : shape == LONG ? FEW
                                                                                         : 1;
    for (int axis = 0; axis < AXES; axis++)
        grid.sizes[axis] = axis < AXES - grid.rank ? 1 : shape < SHORT ? side : axis == AXES - 1 ? size / rows : rows;
    grid.size = std::accumulate(grid.sizes, grid.sizes + AXES, int64_t{1}, std::multiplies());
}

} // namespace

int rank_of(Shape shape) {
    return shape < SHORT ? shape + 1 : 2;
}

Grid make_grid(Shape shape, Layout layout, int64_t size) {
    Grid grid = {rank_of(shape)};
    choose_sizes(grid, shape, size);
    int64_t stride = layout == FIELD ? FIELDS : layout == REVERSED ? -1 : 1;
    for (int k = 0; k < AXES; k++) {
        int axis = layout == COLUMN_MAJOR ? k : AXES - 1 - k;
        grid.strides[axis] = stride;
        stride *= grid.sizes[axis];
    }
    return grid;
}

bool is_laid_out(const plica_parameter &parameter) {
    return std::ranges::count(LAID_OUT, parameter.name);
}

plica_array make_input(const plica_parameter &parameter, const Grid &grid) {
    if (is_laid_out(parameter))
        return laid_out(parameter, grid);
    void *data = buffers[{parameter.name, 0}].reserve((2 * grid.size + 4 * SORTED_LENGTH) * sizeof(int64_t));
    random_restart();
    int64_t length = fill_vector(data, parameter, grid);
    return plica_packed(data, parameter.type, 1, &length);
}

void prepare_inputs(int64_t size) {
    for (const std::string &name : LAID_OUT)
        for (int32_t type = PLICA_BOOL; type <= PLICA_F16; type++)
            random_elements(name, type, FIELDS * (size + size / 16)); // sides are rounded, perhaps upwards
}
