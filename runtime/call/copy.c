// Copies between arrays of any strides, on every core.
#include "runtime/call/array.h"

#include "runtime/call/rectangle.h"

#include <stdlib.h>

// A tile is part of the last axis. Where that axis is far-strided on one side, it is a square of the last two.
enum { TILE_BYTES = 32 * 1024, SQUARE = 64, SHORT_RUN = 8, BYTES_PER_NANOSECOND = 50 };

typedef struct Copy {
    Array to, from;
    int64_t extents[MAX_RANK], counts[MAX_RANK]; // of the tiles
} Copy;

// ---- Axes ----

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

// ---- Tiles ----

// Where a tile lies. Neighbours follow by counting, since a tile of short rows is too small to repay any division.
typedef struct Cursor {
    int64_t place[MAX_RANK]; // in tiles
    int64_t to, from;        // in elements
} Cursor;

static void move_cursor(const Copy *copy, Cursor *cursor, int axis, int64_t tiles) {
    cursor->place[axis] += tiles;
    cursor->to += tiles * copy->extents[axis] * copy->to.strides[axis];
    cursor->from += tiles * copy->extents[axis] * copy->from.strides[axis];
}

static void advance(const Copy *copy, Cursor *cursor) {
    int axis = copy->to.rank - 1;
    for (; axis > 0 && cursor->place[axis] + 1 == copy->counts[axis]; axis--)
        move_cursor(copy, cursor, axis, -cursor->place[axis]);
    move_cursor(copy, cursor, axis, 1);
}

static int64_t extent_at(const Copy *copy, const Cursor *cursor, int axis) {
    return smaller(copy->extents[axis], copy->to.shape[axis] - cursor->place[axis] * copy->extents[axis]);
}

static Spacing spacing_of(const Array *array) {
    const int64_t *strides = array->strides + array->rank - 2;
    return (Spacing){strides[0] * type_size(array->type), strides[1] * type_size(array->type)};
}

static void copy_tiles(void *state, int worker, int64_t first, int64_t end) {
    (void)worker;
    const Copy *copy = state;
    int last = copy->to.rank - 1, size = type_size(copy->to.type);
    Rectangle tile = {copy->to.type, .to = spacing_of(&copy->to), .from = spacing_of(&copy->from)};
    Cursor cursor = {0};
    for (int64_t axis = last, rest = first; axis >= 0; rest /= copy->counts[axis--])
        move_cursor(copy, &cursor, (int)axis, rest % copy->counts[axis]);
    for (int64_t count = end - first; count > 0; count--, advance(copy, &cursor)) {
        tile.rows = extent_at(copy, &cursor, last - 1);
        tile.length = extent_at(copy, &cursor, last);
        copy_rectangle(&tile, copy->to.data + cursor.to * size, copy->from.data + cursor.from * size);
    }
}

static void shape_tiles(Copy *copy) {
    int last = copy->to.rank - 1;
    const int64_t *shape = copy->to.shape, elements = TILE_BYTES / type_size(copy->to.type);
    bool crossed = llabs(copy->from.strides[last - 1]) < llabs(copy->from.strides[last]) ||
                   llabs(copy->to.strides[last - 1]) < llabs(copy->to.strides[last]);
    copy->extents[last] = smaller(shape[last], crossed ? larger(SQUARE, elements / shape[last - 1]) : elements);
    for (int axis = 0; axis < last; axis++)
        copy->extents[axis] = axis == last - 1 ? smaller(shape[axis], elements / copy->extents[last]) : 1;
    for (int axis = 0; axis <= last; axis++)
        copy->counts[axis] = divide_up(shape[axis], copy->extents[axis]);
}

void copy_array(Scheduler *scheduler, const Array *to, const Array *from) {
    if (!array_elements(to))
        return;
    if (array_bytes(to) <= TILE_BYTES && is_packed(to) && is_packed(from)) {
        Spacing packed = {0, type_size(to->type)};
        copy_rectangle(&(Rectangle){to->type, 1, array_elements(to), packed, packed}, to->data, from->data);
        return;
    }
    Copy copy = {*to, *from};
    arrange_axes(&copy);
    shape_tiles(&copy);
    int64_t tiles = volume(copy.to.rank, copy.counts);
    if (!scheduler)
        copy_tiles(&copy, 0, 0, tiles);
    else
        scheduler_run(scheduler, &(Job){copy_tiles, &copy, tiles, array_bytes(to) / tiles / BYTES_PER_NANOSECOND + 1});
}
