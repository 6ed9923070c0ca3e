// The arrays that an operation is given.
#ifndef PLICA_BENCH_INPUTS_HPP
#define PLICA_BENCH_INPUTS_HPP

#include "bench/sweep/operation.hpp"

int rank_of(Shape shape);

// A grid of about `size` elements.
Grid make_grid(Shape shape, Layout layout, int64_t size);

// Whether the parameter follows the grid's layout. Indices, masks and offsets are always packed vectors.
bool is_laid_out(const plica_parameter &parameter);

// The memory is kept for later calls, and a vector's is valid until the next of its name.
plica_array make_input(const plica_parameter &parameter, const Grid &grid);

// Makes the data for grids of up to `size` elements now, so that forked processes share it.
void prepare_inputs(int64_t size);

// A complex number is made and checked as two of these.
inline int32_t part_of(int32_t type) {
    return type == PLICA_C64 ? PLICA_F32 : type == PLICA_C128 ? PLICA_F64 : type;
}

// Calls visit(T{}) with the C type of `type`, which is not complex; a bool is a byte.
auto with_type(int32_t type, auto visit) {
    switch (type) {
    case PLICA_I8: return visit(int8_t{});
    case PLICA_I16: return visit(int16_t{});
    case PLICA_I32: return visit(int32_t{});
    case PLICA_I64: return visit(int64_t{});
    case PLICA_U16: return visit(uint16_t{});
    case PLICA_U32: return visit(uint32_t{});
    case PLICA_U64: return visit(uint64_t{});
    case PLICA_F32: return visit(float{});
    case PLICA_F64: return visit(double{});
#ifdef __FLT16_MANT_DIG__
    case PLICA_F16: return visit(plica_f16{});
#endif
    default: return visit(uint8_t{});
    }
}

// Memory that only grows.
struct Buffer {
    void *data = nullptr;
    size_t size = 0;

    void *reserve(size_t bytes);
};

#endif
