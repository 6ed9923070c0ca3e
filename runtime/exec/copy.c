// Copies between arrays of any strides, on every core.
#include "runtime/exec/array.h"

#include "lib/base/numbers.h"

#include <stdlib.h>
#include <string.h>

// A tile is part of the last axis. Where that axis is far-strided on one side, it is a square of the last two.
enum { TILE_BYTES = 32 * 1024, SQUARE = 32, SHORT_RUN = 16, BYTES_PER_NANOSECOND = 50 };

typedef struct Copy {
    Array to, from;
    int64_t extents[2], counts[2]; // of the tiles along the last two axes
} Copy;

static void drop_axis(Array *array, int axis) {
    array->rank--;
    for (; axis < array->rank; axis++) {
        array->shape[axis] = array->shape[axis + 1];
        array->strides[axis] = array->strides[axis + 1];
    }
}

static void swap_axes(Array *array, int one, int other) {
    Array old = *array;
    array->shape[one] = old.shape[other], array->shape[other] = old.shape[one];
    array->strides[one] = old.strides[other], array->strides[other] = old.strides[one];
}

static void move_nearest_axis(Copy *copy, const Array *by, int place) {
    int nearest = place;
    for (int axis = 0; axis < place; axis++)
        if (by->shape[axis] > 1 && (by->shape[nearest] == 1 || llabs(by->strides[axis]) < llabs(by->strides[nearest])))
            nearest = axis;
    swap_axes(&copy->to, nearest, place);
    swap_axes(&copy->from, nearest, place);
}

static bool runs_on(const Array *array, int axis) {
    return array->strides[axis - 1] == array->strides[axis] * array->shape[axis];
}

// Leaves at least two axes, with the destination's nearest last and the source's nearest of the rest before it,
// unless that would make the innermost loop short.
static void arrange_axes(Copy *copy) {
    Array *sides[] = {&copy->to, &copy->from};
    for (int axis = copy->to.rank - 1; axis > 0; axis--)
        for (int side = 0, joins = runs_on(sides[0], axis) && runs_on(sides[1], axis); joins && side < 2; side++) {
            sides[side]->shape[axis] *= sides[side]->shape[axis - 1];
            drop_axis(sides[side], axis - 1);
        }
    for (int side = 0; side < 2; side++)
        for (Array *array = sides[side]; array->rank < 2; array->rank++)
            array->shape[array->rank] = array->strides[array->rank] = 1;
    move_nearest_axis(copy, &copy->to, copy->to.rank - 1);
    move_nearest_axis(copy, &copy->from, copy->to.rank - 2);
    int last = copy->to.rank - 1;
    for (int side = 0, swaps = copy->to.shape[last] < smaller(SHORT_RUN, copy->to.shape[last - 1]); swaps && side < 2;
         side++)
        swap_axes(sides[side], last - 1, last);
}

static inline void copy_spaced(char *to, int64_t to_stride, const char *from, int64_t from_stride, int64_t count,
                               int size) {
#pragma GCC unroll 8
    for (int64_t at = 0; at < count; at++)
        memcpy(to + at * to_stride * size, from + at * from_stride * size, (size_t)size);
}

// The host's true may be any nonzero byte. Blocks of a fixed length let the compiler use vectors.
static void copy_truths(char *restrict to, int64_t to_stride, const char *restrict from, int64_t from_stride,
                        int64_t count) {
    enum { BLOCK = 64 };
    int64_t at = 0;
    for (; to_stride == 1 && from_stride == 1 && at + BLOCK <= count; at += BLOCK)
        for (int byte = 0; byte < BLOCK; byte++)
            to[at + byte] = (char)(from[at + byte] != 0);
    for (; at < count; at++)
        to[at * to_stride] = (char)(from[at * from_stride] != 0);
}

static void copy_run(Type type, char *to, int64_t to_stride, const char *from, int64_t from_stride, int64_t count) {
    int size = type_size(type);
    if (type == PLICA_BOOL)
        copy_truths(to, to_stride, from, from_stride, count);
    else if (to_stride == 1 && from_stride == 1)
        memcpy(to, from, (size_t)(count * size));
    else if (size == 1)
        copy_spaced(to, to_stride, from, from_stride, count, 1);
    else if (size == 2)
        copy_spaced(to, to_stride, from, from_stride, count, 2);
    else if (size == 4)
        copy_spaced(to, to_stride, from, from_stride, count, 4);
    else
        copy_spaced(to, to_stride, from, from_stride, count, 8);
}

static void copy_tile(const Copy *copy, int64_t tile) {
    int rank = copy->to.rank, last = rank - 1;
    int64_t index[MAX_RANK] = {0}, size = type_size(copy->to.type);
    for (int axis = last; axis >= 0; axis--) {
        int tiled = axis - (rank - 2);
        int64_t count = tiled >= 0 ? copy->counts[tiled] : copy->to.shape[axis];
        index[axis] = tile % count * (tiled >= 0 ? copy->extents[tiled] : 1);
        tile /= count;
    }
    char *to = subarray(&copy->to, rank, index).data, *from = subarray(&copy->from, rank, index).data;
    int64_t rows = smaller(copy->extents[0], copy->to.shape[last - 1] - index[last - 1]);
    int64_t length = smaller(copy->extents[1], copy->to.shape[last] - index[last]);
    for (int64_t row = 0; row < rows; row++)
        copy_run(copy->to.type, to + row * copy->to.strides[last - 1] * size, copy->to.strides[last],
                 from + row * copy->from.strides[last - 1] * size, copy->from.strides[last], length);
}

static void copy_tiles(void *state, int worker, int64_t first, int64_t end) {
    (void)worker;
    for (int64_t tile = first; tile < end; tile++)
        copy_tile(state, tile);
}

void copy_array(Scheduler *scheduler, const Array *to, const Array *from) {
    if (!array_elements(to))
        return;
    if (array_bytes(to) <= TILE_BYTES && is_packed(to) && is_packed(from)) {
        copy_run(to->type, to->data, 1, from->data, 1, array_elements(to));
        return;
    }
    Copy copy = {*to, *from};
    arrange_axes(&copy);
    int last = copy.to.rank - 1;
    const int64_t *shape = copy.to.shape, elements = TILE_BYTES / type_size(to->type);
    bool crossed = llabs(copy.from.strides[last - 1]) < llabs(copy.from.strides[last]) ||
                   llabs(copy.to.strides[last - 1]) < llabs(copy.to.strides[last]);
    copy.extents[1] = smaller(shape[last], crossed ? larger(SQUARE, elements / shape[last - 1]) : elements);
    copy.extents[0] = smaller(shape[last - 1], elements / copy.extents[1]);
    copy.counts[0] = divide_up(shape[last - 1], copy.extents[0]);
    copy.counts[1] = divide_up(shape[last], copy.extents[1]);
    int64_t tiles = volume(last - 1, shape) * copy.counts[0] * copy.counts[1];
    if (!scheduler)
        copy_tiles(&copy, 0, 0, tiles);
    else
        scheduler_run(scheduler, &(Job){copy_tiles, &copy, tiles, array_bytes(to) / tiles / BYTES_PER_NANOSECOND + 1});
}
