// Work that the prelude has marked with _in_parts(), as it does a Fourier transform, can be done on any part of one
// axis by itself. It is set aside as a step that no pass looks into, and comes back whole for each block. So it has all
// the optimisations of one process. If that axis is not the first, an all-to-all cuts the array along it for the while.
#include "lib/blocks/splitter.h"

typedef struct Aside {
    Binding binding; // first, so that one address serves for both
    const Function *function;
    const Node *loop;
    Values free; // the loop's, of which its state's first value is the first. They are the step's arguments
} Aside;

static const char NAME[] = "work in parts";

static const Aside *aside_of(const Node *step) {
    return (const Aside *)step->traits.binding;
}

int axis_of_parts(const Node *node) {
    return node->op == OP_EXTERN && node->traits.binding->name == NAME ? aside_of(node)->loop->traits.axis : UNCUT;
}

// ---- Setting aside ----

typedef struct Setter {
    Rewriter r;
    const Function *function;
    FreeFinder finder;
} Setter;

static bool is_marked(const Node *node) {
    return node->traits.in_parts;
}

static void set_aside(Setter *s, const Node *loop) {
    Builder *b = &s->r.b;
    Aside *aside = NEW(b->arena, Aside);
    *aside = (Aside){{NAME}, s->function, loop, free_values(&s->finder, loop)};
    Node *step = ir_begin_extern(b, &aside->binding, copies_of(&s->r, aside->free));
    ir_extern_result(b, step, operand(step, 0)->type, operand(step, 0)->shape);
    ir_end_extern(b, step);
    set_copies(&s->r, loop->results, step->results);
}

// A plain copy of a branch would lose the mark that choose_for_blocks() has yet to see.
static bool copy_or_set_aside(Rewriter *r, const Node *node) {
    if (is_marked(node)) {
        set_aside((Setter *)r, node);
    } else if (node->traits.unless_in_blocks) {
        copy_node(r, node);
        copy_of(r, node->results.items[0])->node->traits = node->traits;
    }
    return is_marked(node) || node->traits.unless_in_blocks;
}

const Function *set_parts_aside(Arena *arena, const Function *function) {
    Setter s = {{copy_or_set_aside, .faithful = true}, function, free_finder(arena, function)};
    return any_node(function->body, is_marked) ? rewrite(&s.r, arena, function) : function;
}

// ---- Bringing back ----

static bool copy_as_it_is(Rewriter *r, const Node *node) {
    (void)r, (void)node;
    return false;
}

static Value *work_on(Splitter *s, const Node *step, Value *part) {
    const Aside *aside = aside_of(step);
    Rewriter r = {copy_as_it_is};
    begin_copying(&r, s->r.b.arena, aside->function);
    r.b = s->r.b;
    set_copies(&r, aside->free, replaced(s, copies_of(&s->r, extern_arguments(step)), 0, part));
    copy_node(&r, aside->loop);
    s->r.b = r.b;
    return copy_of(&r, aside->loop->results.items[0]);
}

void split_in_parts(Splitter *s, const Node *step) {
    const Value *array = operand(step, 0);
    Value *copy = copy_of(&s->r, array), *cuts = holds_block(s, array) ? s->cuts[array->id] : NULL, *made;
    if (cuts && axis_of_parts(step)) {
        Values extents = share_out_axis(s, copy, cuts, axis_of_parts(step));
        made = work_on(s, step, exchange_box(s, copy, cuts, extents).array);
        Values terms = values_join(s->r.b.arena, VALUES(cuts), extents);
        made = exchange_values(s, s->exchange->return_box, terms, VALUES(made), VALUES(copy)).items[0];
    } else {
        made = work_on(s, step, copy);
    }
    set_copies(&s->r, step->results, VALUES(made));
    if (cuts)
        set_cuts(s, step->results.items[0], cuts);
}
