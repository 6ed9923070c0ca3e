// stencil(a, boundary, ..., f). Each read of a window applies the boundary itself; the back end finds the inside, where
// that is not needed, from the offsets' bounds.
#include "lib/elaborate/elaborator.h"

typedef struct Window {
    Object *array;
    Objects boundaries;   // for each axis: a mode, a value to fill with, or a function of the index
    Values centre, sizes; // the kernel's
} Window;

typedef struct Stencil {
    LIST(Window) windows;
    Object *function;
    Values sizes;
} Stencil;

// ---- Boundaries ----

static bool holds_a_mode(const Object *boundary) {
    if (is_tuple(boundary))
        EACH (field, boundary->fields)
            if (field->kind == OBJECT_MODE)
                return true;
    return false;
}

static Objects boundary_per_axis(Elaborator *e, Object *boundary, const Object *array) {
    if (holds_a_mode(boundary) && boundary->fields.count != rank_of(array))
        REJECT(e, NULL, "%s needs a boundary for each of its axes, not %d", describe(e, array), boundary->fields.count);
    Objects boundaries = {0};
    for (int axis = 0; axis < rank_of(array); axis++)
        PUSH(e->arena, boundaries, holds_a_mode(boundary) ? boundary->fields.items[axis] : boundary);
    return boundaries;
}

static bool is_fill(const Object *boundary) {
    return boundary->kind != OBJECT_MODE && !is_function(boundary);
}

// An untyped array takes the type of its fills, and each fill must fit even if no offset ever reaches it.
static Window make_window(Elaborator *e, Object *array, Object *boundary) {
    Objects boundaries = boundary_per_axis(e, boundary, require_array(e, array));
    EACH (fill, boundaries) {
        Object *form = is_fill(fill) ? meet(e, array, fill) : array;
        if (!form || (is_fill(fill) && (is_array(fill) || !elements_agree(e, array, fill))))
            REJECT(e, "a boundary is CLAMP, MIRROR, WRAP, one element to fill with, or a function of the index",
                   "%s is no boundary for %s", describe(e, fill), describe(e, array));
        array = conform(e, array, form);
    }
    array = settle(e, array);
    EACH (fill, boundaries)
        if (is_fill(fill))
            conform(e, fill, array);
    return (Window){array, boundaries};
}

// ---- Reading a window ----

// One read: the index that was asked for, and the index to read once the modes have acted on it.
typedef struct Neighbour {
    const Window *window;
    Values wanted, index;
} Neighbour;

// The bounds stand in the IR, so that the back end knows the halo without repeating the search.
static Value *bounded_offset(Elaborator *e, Object *subscript) {
    Value *offset = index_of(e, subscript, "an offset");
    Range reach = offset_reach(e, offset);
    if (reach.low == reach.high)
        return ir_index(e->b, reach.low);
    Value *raised = ir_binary(e->b, OP_MAX, offset, ir_index(e->b, reach.low));
    return ir_binary(e->b, OP_MIN, raised, ir_index(e->b, reach.high));
}

static bool may_need_fill(const Neighbour *neighbour, int axis) {
    const Window *window = neighbour->window;
    return window->boundaries.items[axis]->kind != OBJECT_MODE &&
           neighbour->wanted.items[axis] != window->centre.items[axis];
}

// Whether the neighbour is inside along `*axis` and the axes after it that share its fill. Moves `*axis` past those.
static Value *inside_same_fill(Elaborator *e, const Neighbour *neighbour, int *axis) {
    const Window *window = neighbour->window;
    const Object *fill = window->boundaries.items[*axis];
    Value *inside = ir_bool(e->b, true);
    for (; *axis < window->centre.count && window->boundaries.items[*axis] == fill; ++*axis) {
        Value *along = ir_binary(e->b, OP_INSIDE, neighbour->wanted.items[*axis], window->sizes.items[*axis]);
        inside = ir_binary(e->b, OP_AND, inside, along);
    }
    return inside;
}

// The first axis to need a fill is tested outermost, so its fill wins.
static Object *read_or_fill(Elaborator *e, const Neighbour *neighbour, int axis) {
    const Window *window = neighbour->window;
    while (axis < window->centre.count && !may_need_fill(neighbour, axis))
        axis++;
    if (axis == window->centre.count)
        return read_element(e, window->array, neighbour->index);
    Object *fill = window->boundaries.items[axis];
    Node *branch = ir_begin_if(e->b, inside_same_fill(e, neighbour, &axis));
    Object *inside = read_or_fill(e, neighbour, axis);
    ir_else(e->b, branch);
    if (is_function(fill))
        fill = apply(e, fill, OBJECTS(index_object(e, neighbour->wanted)));
    return end_branch(e, branch, inside, coerce(e, fill, inside, "the boundary's value"));
}

Object *read_window(Elaborator *e, const Window *window, Objects subscripts) {
    if (subscripts.count == 1)
        subscripts = index_parts(subscripts.items);
    if (subscripts.count != window->centre.count)
        REJECT(e, NULL, "a window on %s needs an offset for each axis, not %d", describe(e, window->array),
               subscripts.count);
    Neighbour neighbour = {window};
    EACH (boundary, window->boundaries) {
        Value *offset = bounded_offset(e, subscripts.items[boundary_at]), *size = window->sizes.items[boundary_at];
        Value *wanted = ir_binary(e->b, OP_ADD, window->centre.items[boundary_at], offset);
        PUSH(e->arena, neighbour.wanted, wanted);
        PUSH(e->arena, neighbour.index,
             boundary->kind == OBJECT_MODE ? ir_binary(e->b, boundary->mode, wanted, size) : wanted);
    }
    return read_or_fill(e, &neighbour, 0);
}

// ---- The built-ins ----

static Object *stencil_element(Elaborator *e, Values index, const void *state) {
    const Stencil *stencil = state;
    Objects windows = {0};
    EACH (window, stencil->windows) {
        window.centre = index;
        window.sizes = stencil->sizes;
        const Window *placed = arena_copy(e->arena, &window, sizeof window);
        PUSH(e->arena, windows, new_object(e, (Object){OBJECT_WINDOW, .window = placed}));
    }
    return settle(e, apply(e, stencil->function, windows));
}

static Object *run_stencil(Elaborator *e, BuiltinCall call) {
    if (call.count % 2 == 0)
        REJECT(e, "as in stencil(a, CLAMP, b, 0, f)", "`stencil` needs a boundary after each array, then a function");
    Stencil stencil = {.function = last_argument(call)};
    Objects arrays = {0};
    for (int i = 0; i + 1 < call.count; i += 2) {
        PUSH(e->arena, stencil.windows, make_window(e, call.arguments[i], call.arguments[i + 1]));
        PUSH(e->arena, arrays, call.arguments[i]);
    }
    stencil.sizes = common_shape(e, arrays);
    return tabulate(e, stencil.sizes, stencil_element, &stencil);
}

static Object *run_position(Elaborator *e, BuiltinCall call) {
    if (call.arguments[0]->kind != OBJECT_WINDOW)
        reject_argument(e, NULL, "a stencil's window", call.arguments[0]);
    return index_object(e, call.arguments[0]->window->centre);
}

const Builtin stencil_builtins[] = {
    {"stencil", 3, ANY_COUNT, run_stencil},
    {"position", 1, 1, run_position},
    {0},
};
