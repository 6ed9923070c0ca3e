#include "tests/support/writer.h"

#include "lib/base/numbers.h"

#include <string.h>

// ---- Text ----

static const char *fill_hole(Writer *w, Type type, char hole, const char *const *parts) {
    switch (hole) {
    case 'T': return type_name(type);
    case 'x': return random_scalar(w, type);
    case 'p': return random_scalar(w, PLICA_BOOL);
    case 'a': return random_scalar(w, roll_type(&w->dice, ANY_TYPE));
    case 'i': return random_scalar(w, roll_type(&w->dice, INTEGERS));
    case 'k': return random_position(w);
    case 'c': return random_capture(w, type);
    default: return parts[hole - '1'];
    }
}

const char *fill_form(Writer *w, Type type, const char *form, const char *const *parts) {
    const char *hole = strchr(form, '$');
    if (!hole)
        return form;
    const char *filling = fill_hole(w, type, hole[1], parts);
    return FORMAT("%.*s%s%s", (int)(hole - form), form, filling, fill_form(w, type, hole + 2, parts));
}

void write_line(Writer *w, const char *text) {
    PUSH(&test_arena, w->program.lines, (ProgramLine){FORMAT("%*s%s", 4 * w->here.depth, "", text)});
}

const char *new_name(Writer *w) {
    return FORMAT("v%d", w->name_count++);
}

const char *listed(const char *list, const char *separator, const char *item) {
    return list ? FORMAT("%s%s%s", list, separator, item) : item;
}

// ---- Scopes ----

Local *add_local(Writer *w, const char *name, Type type, Extents shape) {
    Local *local = NEW(&test_arena, Local);
    *local = (Local){name, type, shape};
    PUSH(&test_arena, w->scope, local);
    return local;
}

Local *add_scalar_local(Writer *w, Type type) {
    return add_local(w, new_name(w), type, (Extents){0});
}

static Local *write_binding(Writer *w, bool assignable, Type type, Extents shape, const char *value) {
    Local *local = add_local(w, new_name(w), type, shape);
    local->assignable = assignable;
    write_line(w, FORMAT("%s %s = %s;", assignable ? "var" : "let", local->name, value));
    return local;
}

Local *write_let(Writer *w, Type type, Extents shape, const char *value) {
    return write_binding(w, false, type, shape, value);
}

Local *write_var(Writer *w, Type type, Extents shape, const char *value) {
    return write_binding(w, true, type, shape, value);
}

Surroundings enter_block(Writer *w, int64_t repeats) {
    Surroundings outer = w->here;
    w->here.depth++;
    w->here.first_local = w->scope.count;
    w->here.repeats *= larger(repeats, 1);
    return outer;
}

Surroundings enter_lambda(Writer *w, Extents shape) {
    Surroundings outer = enter_block(w, most_elements(shape));
    w->here.lambdas++;
    w->here.first_assignable = w->scope.count;
    return outer;
}

void leave_block(Writer *w, Surroundings outer) {
    w->scope.count = w->here.first_local;
    w->here = outer;
}

const char *add_indices(Writer *w, Extents shape) {
    const char *names = NULL;
    for (int axis = 0; axis < shape.rank; axis++) {
        Local *index = add_scalar_local(w, PLICA_I64);
        index->below = shape.axes[axis].text;
        index->used = true;
        names = listed(names, ", ", index->name);
    }
    return names;
}

// ---- Picking ----

typedef struct Wish {
    int lowest, highest; // rank
    bool affordable, assignable, index;
    bool only_shape; // its value will not be used
    int64_t least;   // elements
    const Extents *shape;
    const Local *unlike;
    const char *below;
} Wish;

static bool same_extents(const Extents *a, const Extents *b) {
    bool same = a->rank == b->rank;
    for (int axis = 0; same && axis < a->rank; axis++)
        same = !strcmp(a->axes[axis].text, b->axes[axis].text);
    return same;
}

static bool grants(const Writer *w, Wish wish, const Local *local, int position) {
    return local->shape.rank >= wish.lowest && local->shape.rank <= wish.highest && local != wish.unlike &&
           most_elements(local->shape) >= wish.least &&
           (!wish.affordable || can_afford(w, most_elements(local->shape))) &&
           (!wish.assignable || (local->assignable && position >= w->here.first_assignable)) &&
           (!wish.shape || same_extents(wish.shape, &local->shape)) &&
           (!wish.index || (local->below && (!wish.below || !strcmp(wish.below, local->below))));
}

// Each candidate displaces the one before it two times in five.
static Local *pick_local(Writer *w, Wish wish) {
    Local *picked = NULL;
    EACH (local, w->scope)
        if (grants(w, wish, local, local_at) && (!picked || roll_between(&w->dice, 1, 5) <= 2))
            picked = local;
    if (picked && !wish.only_shape)
        picked->used = true;
    return picked;
}

Local *pick_scalar(Writer *w) {
    return pick_local(w, (Wish){0});
}

// Outside lambdas, mostly one that is about as large as the main arguments, or large programs would seldom be so.
static Local *pick_sizeable(Writer *w, Wish wish) {
    Wish greedy = wish;
    greedy.least = w->main_elements / 4;
    Local *picked = w->here.lambdas == 0 && !one_in(&w->dice, 6) ? pick_local(w, greedy) : NULL;
    return picked ? picked : pick_local(w, wish);
}

Local *pick_readable(Writer *w) {
    return pick_sizeable(w, (Wish){1, TOP_RANK});
}

Local *pick_array(Writer *w, int lowest, int highest) {
    return pick_sizeable(w, (Wish){lowest, highest, .affordable = true});
}

// An array that meets itself too often cancels out.
Local *pick_sibling(Writer *w, const Local *local) {
    Local *other =
        one_in(&w->dice, 5) ? NULL : pick_local(w, (Wish){0, TOP_RANK, .shape = &local->shape, .unlike = local});
    return other ? other : pick_local(w, (Wish){0, TOP_RANK, .shape = &local->shape});
}

Local *pick_index(Writer *w, const char *below) {
    return pick_local(w, (Wish){.index = true, .below = below});
}

Local *pick_assignable(Writer *w, bool must_be_array) {
    return pick_local(w, (Wish){must_be_array, TOP_RANK, .affordable = true, .assignable = true});
}

int pick_axis(Writer *w, const Local *array) {
    return (int)roll_between(&w->dice, 0, array->shape.rank - 1);
}

// ---- Shapes ----

// Typed, since an untyped division must leave no remainder.
Extent literal_extent(int64_t size) {
    return (Extent){FORMAT("i64(%d)", (int)size), size, size > 0, 0};
}

Extent derived_extent(Writer *w, Extent extent, const char *form, int64_t bound, bool nonempty) {
    return (Extent){TEXT(w, form, extent.text), bound, nonempty, extent.depth};
}

void measure_axis(Writer *w, Local *array, int axis, int64_t bound) {
    const char *size = axis ? FORMAT("shape(%s).%d", array->name, axis) : FORMAT("len(%s)", array->name);
    Local *measure = write_let(w, PLICA_I64, (Extents){0}, size);
    measure->used = true;
    array->shape.axes[axis] = (Extent){measure->name, bound, false, w->here.depth};
}

static Extent pick_extent(Writer *w) {
    const Local *local = w->scope.items[roll_between(&w->dice, 0, w->scope.count - 1)];
    return local->shape.rank ? local->shape.axes[pick_axis(w, local)] : literal_extent(roll_between(&w->dice, 1, 5));
}

Extents pick_extents(Writer *w, int highest) {
    const Local *model =
        one_in(&w->dice, 2) ? pick_sizeable(w, (Wish){1, highest, .affordable = true, .only_shape = true}) : NULL;
    if (model)
        return model->shape;
    Extents shape = {0};
    do {
        Extent extent = pick_extent(w);
        bool fits = can_afford(w, most_elements(shape) * extent.bound);
        shape = with_axis(shape, shape.rank, fits ? extent : literal_extent(1));
    } while (shape.rank < highest && one_in(&w->dice, 2));
    return shape;
}

Extents with_axis(Extents shape, int axis, Extent extent) {
    memmove(shape.axes + axis + 1, shape.axes + axis, (size_t)(shape.rank++ - axis) * sizeof(Extent));
    shape.axes[axis] = extent;
    return shape;
}

Extents without_axis(Extents shape, int axis) {
    memmove(shape.axes + axis, shape.axes + axis + 1, (size_t)(--shape.rank - axis) * sizeof(Extent));
    return shape;
}

Extents followed_by(Extents outer, Extents inner) {
    for (int axis = 0; axis < inner.rank; axis++)
        outer = with_axis(outer, outer.rank, inner.axes[axis]);
    return outer;
}

// An empty axis counts as one, since dropping it would make the others matter again.
int64_t most_elements(Extents shape) {
    int64_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        count = saturating_product(count, larger(shape.axes[axis].bound, 1));
    return count;
}

bool has_elements(Extents shape) {
    return shape.rank == 0 || (shape.axes[0].nonempty && has_elements(without_axis(shape, 0)));
}

bool can_afford(const Writer *w, int64_t elements) {
    return saturating_product(w->here.repeats, elements) <= w->budget;
}

const char *extents_text(Extents shape) {
    const char *text = NULL;
    for (int axis = 0; axis < shape.rank; axis++)
        text = listed(text, ", ", shape.axes[axis].text);
    return shape.rank > 1 ? FORMAT("(%s)", text) : text;
}
