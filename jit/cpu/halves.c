// A body that is a long chain of dependent operations leaves the processor waiting, since it cannot see as far as the
// next vector. So the chain is cut in two, and each half has a loop of its own, whose trips do overlap:
//
//     for (each batch of vectors) {
//         for (each vector) buffer[vector] = first_half(vector);
//         for (each vector) second_half(vector, buffer[vector]);
//     }
#include "jit/cpu/sweep.h"

#include "lib/base/numbers.h"

// In halves of the time that a product takes. Shorter chains overlap as they are.
enum { LEAST_CHAIN = 48 };
enum { MOST_NODES = 200, BATCH_VECTORS = 8 };
// A body that has more values at the cut has enough to do side by side.
enum { MOST_CROSSING = 6 };

typedef struct Link {
    const Node *node;
    bool follows_read;   // any other costs so little that each half may have it
    int soonest, latest; // when it can start, and when it must
    bool feeds_first, feeds_second;
    LLVMValueRef buffer;
} Link;

struct Halves {
    LIST(Link *) links;
    int length, cut;
    Term start; // of the batch
};

static int latency(const Node *node) {
    if (!is_scalar_op(node->op))
        return 0;
    int cost = (int)smaller(operators[node->op].cost, 24);
    return cost <= 1 && node->op != OP_MUL && !type_in(node->results.items[0]->type, FLOATS) ? 1 : 2 + cost / 2 * 2;
}

static Link *link_of(const Halves *halves, const Node *node) {
    EACH (link, halves->links)
        if (link->node == node)
            return link;
    return NULL;
}

static void add_link(Arena *arena, Halves *halves, const Node *node) {
    Link *link = NEW(arena, Link);
    link->node = node;
    EACH (value, node->operands) {
        const Link *maker = link_of(halves, value->node);
        if (maker && (maker->follows_read || maker->node->op == OP_READ)) {
            link->follows_read = true;
            link->soonest = (int)larger(link->soonest, maker->soonest + latency(maker->node));
        }
    }
    halves->length = (int)larger(halves->length, link->soonest);
    PUSH(arena, halves->links, link);
}

static bool is_early(const Halves *halves, const Link *link) {
    return link->follows_read ? link->latest < halves->cut : link->feeds_first;
}

static bool is_late(const Halves *halves, const Link *link) {
    return link->follows_read ? link->latest >= halves->cut : link->feeds_second || is_sink(link->node);
}

static bool crosses(const Halves *halves, const Link *link) {
    return is_early(halves, link) && link->follows_read && link->feeds_second;
}

// Each operation waits until it is needed, so that few values cross the cut.
static void cut_chain(Halves *halves) {
    halves->cut = halves->length / 2;
    EACH (link, halves->links)
        link->latest = halves->length;
    for (int at = halves->links.count - 1; at >= 0; at--) {
        const Link *user = halves->links.items[at];
        EACH (value, user->node->operands) {
            Link *maker = link_of(halves, value->node);
            if (!maker)
                continue;
            maker->latest = (int)larger(0, smaller(maker->latest, user->latest - latency(maker->node)));
            maker->feeds_first |= is_early(halves, user);
            maker->feeds_second |= is_late(halves, user);
        }
    }
}

// There is no gain where the divider sets the pace: it would stand idle in a half that has less for it to do.
static bool is_worth_cutting(const Sweep *s, const Halves *halves) {
    int crossing = 0, dividing = 0;
    EACH (link, halves->links) {
        const Node *node = link->node;
        crossing += crosses(halves, link);
        if ((node->op == OP_DIV || node->op == OP_SQRT) && type_in(node->results.items[0]->type, FLOATS))
            dividing += operators[node->op].cost;
    }
    return halves->length >= LEAST_CHAIN && crossing <= MOST_CROSSING && 3 * dividing < s->kernel->weight.cost;
}

Halves *plan_halves(const Sweep *s) {
    if (!s->along || s->e->isa == ISA_PTX || s->kernel->weight.nodes > MOST_NODES || is_segmented(s->kernel))
        return NULL;
    Halves *halves = NEW(s->e->arena, Halves);
    EACH (node, s->kernel->node->body->nodes) {
        bool is_plain = is_scalar_op(node->op) || node->op == OP_READ || node->op == OP_DIM;
        if (!is_plain && node->op != OP_STORE && (node->op != OP_FOLD || only_selects(node->body)))
            return NULL;
        add_link(s->e->arena, halves, node);
    }
    cut_chain(halves);
    return is_worth_cutting(s, halves) ? halves : NULL;
}

// ---- Emitting ----

int batch_length(const Sweep *s) {
    return s->wide * BATCH_VECTORS;
}

void begin_batch(Sweep *s, Term start) {
    Emitter *e = s->e;
    s->halves->start = start;
    EACH (link, s->halves->links) {
        if (!crosses(s->halves, link))
            continue;
        LLVMTypeRef element = memory_type(e, link->node->results.items[0]->type);
        link->buffer = stack_room(e, LLVMArrayType2(element, (uint64_t)batch_length(s)));
        LLVMSetAlignment(link->buffer, (unsigned)vector_bytes(e));
    }
}

static LLVMValueRef buffered_lanes(Sweep *s, const Link *link) {
    Term place = binary(s->e, OP_SUB, uniform(PLICA_I64, s->index[s->lane_axis].ref), s->halves->start);
    return nth_element(s->e, link->node->results.items[0]->type, link->buffer, place.ref);
}

static void emit_half(Sweep *s, bool (*belongs)(const Halves *, const Link *)) {
    for (int time = 0; time <= s->halves->length; time++)
        EACH (link, s->halves->links)
            if (link->latest == time && belongs(s->halves, link) && !is_sink(link->node))
                emit_node(s->e, link->node);
}

void emit_first_half(Sweep *s) {
    Emitter *e = s->e;
    emit_half(s, is_early);
    EACH (link, s->halves->links) {
        if (!crosses(s->halves, link))
            continue;
        Term value = term_of(e, link->node->results.items[0]);
        store_vector(e, value.type, buffered_lanes(s, link), to_memory(e, value.type, vector_of(e, value)), NULL);
    }
}

bool emit_second_half(Sweep *s) {
    Emitter *e = s->e;
    if (!s->halves || e->mask)
        return false;
    EACH (link, s->halves->links) {
        if (!is_early(s->halves, link))
            continue;
        const Value *value = link->node->results.items[0];
        e->terms[value->id] = (Term){0}; // it stands for the batch's last vector, which must not pass for this one
        if (!crosses(s->halves, link))
            continue;
        LLVMValueRef lanes = load_vector(e, value->type, buffered_lanes(s, link), NULL);
        e->terms[value->id] = varying(value->type, from_memory(e, value->type, lanes));
        e->terms[value->id].detached = true;
    }
    emit_half(s, is_late);
    return true;
}
