#include "lib/plan/fission.h"

#include "lib/analysis/combiners.h"
#include "lib/analysis/cost.h"
#include "lib/base/numbers.h"

enum { MOST_NODES = 200 };

// The times of one node, as in the critical path method.
typedef struct Timing {
    bool follows_read; // any other node costs so little that both loops may have it
    int soonest;       // when it can start
    int latest;        // when it must start, not to lengthen the chain
    bool crosses, is_first;
} Timing;

static int latency_of(const Node *node) {
    enum { LONGEST = 24 };
    if (!is_scalar_op(node->op))
        return 0;
    int cost = (int)smaller(operators[node->op].cost, LONGEST);
    bool is_simple = cost <= 1 && node->op != OP_MUL && !type_in(node->results.items[0]->type, FLOATS);
    return is_simple ? 1 : 2 + cost / 2 * 2;
}

// The body must be straight code that cannot fail. Nothing is gained where the divider sets the pace, since it would
// stand idle in the loop that has less for it to do.
static bool can_split(const Node *kernel) {
    int dividing = 0;
    EACH (node, kernel->body->nodes) {
        bool computes = is_scalar_op(node->op) || node->op == OP_READ || node->op == OP_DIM;
        bool collects = node->op == OP_STORE || (node->op == OP_FOLD && !only_selects(node->body));
        if (!computes && !collects)
            return false;
        if ((node->op == OP_DIV || node->op == OP_SQRT) && type_in(node->results.items[0]->type, FLOATS))
            dividing += operators[node->op].cost;
    }
    Weight weight = weigh_region(kernel->body);
    return !kernel->traits.segmented && weight.nodes <= MOST_NODES && 3 * dividing < weight.cost;
}

// The timing of the node among `nodes` that makes `value`, or NULL.
static Timing *maker_of(Nodes nodes, Timing *timings, const Value *value) {
    EACH (node, nodes)
        if (node == value->node)
            return &timings[node_at];
    return NULL;
}

// Returns the latency of the longest chain.
static int find_soonest(Nodes nodes, Timing *timings) {
    int latency = 0;
    EACH (node, nodes) {
        Timing *own = &timings[node_at];
        EACH (value, node->operands) {
            const Timing *maker = maker_of(nodes, timings, value);
            if (maker && (maker->follows_read || value->node->op == OP_READ)) {
                own->follows_read = true;
                own->soonest = (int)larger(own->soonest, maker->soonest + latency_of(value->node));
            }
        }
        latency = (int)larger(latency, own->soonest);
    }
    return latency;
}

// Each node waits until it is needed, so that few values cross from the first half to the second.
static void find_first_half(Nodes nodes, Timing *timings, int latency) {
    for (int at = 0; at < nodes.count; at++)
        timings[at].latest = latency;
    EACH_REVERSED (node, nodes) {
        Timing *own = &timings[node_at];
        bool is_early = own->follows_read && own->latest < latency / 2;
        own->crosses &= is_early;
        own->is_first |= is_early;
        EACH (value, node->operands) {
            Timing *maker = maker_of(nodes, timings, value);
            if (!maker)
                continue;
            maker->latest = (int)smaller(maker->latest, own->latest - latency_of(value->node));
            maker->crosses |= !is_early;
            maker->is_first |= own->is_first;
        }
    }
}

Fission plan_fission(Arena *arena, const Node *kernel) {
    if (!can_split(kernel))
        return (Fission){0};
    Nodes nodes = kernel->body->nodes;
    Timing timings[MOST_NODES] = {{0}};
    Fission fission = {find_soonest(nodes, timings)};
    find_first_half(nodes, timings, fission.latency);
    EACH (node, nodes) {
        if (timings[node_at].is_first)
            PUSH(arena, fission.first, node);
        if (timings[node_at].crosses)
            PUSH(arena, fission.crossing, node->results.items[0]);
    }
    return fission.crossing.count ? fission : (Fission){0};
}
