#include "jit/emit/pacing.h"

#include "jit/emit/address.h"
#include "lib/base/numbers.h"

enum { GUESSED_TRIPS = 4, MOST_COUNTED_TRIPS = 1024 };

typedef struct PacedRun {
    const View *view;
    Variable next; // the address that is fetched next
    double rate;   // in bytes for each instruction
    double owed;   // the bytes that the code since the last prefetch has earned
} PacedRun;

struct Pacer {
    const Region *body;
    const Node *node; // the one that is being emitted
    LIST(PacedRun) runs;
};

Pacer *new_pacer(const Emitter *e, const Region *body) {
    Pacer *pacer = NEW(e->arena, Pacer);
    pacer->body = body;
    return pacer;
}

static int own_cost(const Node *node) {
    return is_scalar_op(node->op) ? operators[node->op].cost : 1;
}

// A wrong guess only fetches too little or too far.
static double likely_trips(const Node *node) {
    if (node->op != OP_FOR)
        return node->op == OP_WHILE ? GUESSED_TRIPS : 1;
    Range trips = operand(node, 0)->range;
    return trips.high > MOST_COUNTED_TRIPS ? GUESSED_TRIPS : (double)(larger(trips.low, 0) + larger(trips.high, 0)) / 2;
}

// The cost of the nodes from `first` on, or of all if that is NULL.
static double cost_from(const Region *region, const Node *first) {
    double cost = 0;
    EACH_REVERSED (node, region->nodes) {
        cost += own_cost(node) + (node->body ? likely_trips(node) * cost_from(node->body, NULL) : 0);
        if (node == first)
            break;
    }
    return cost;
}

bool pace_prefetches(Emitter *e, const View *view, LLVMValueRef first, int bytes) {
    Pacer *pacer = e->pacer;
    if (!pacer || !pacer->node || pacer->node->parent != pacer->body || pacer->node->op != OP_READ)
        return false;
    EACH (run, pacer->runs)
        if (run.view == view)
            return true;
    Term address = uniform(PLICA_I64, LLVMBuildPtrToInt(e->builder, first, scalar_type(e, PLICA_I64), ""));
    PUSH(e->arena, pacer->runs,
         ((PacedRun){view, variable(e, address, false), bytes / cost_from(pacer->body, pacer->node)}));
    return true;
}

static void pay(Emitter *e, PacedRun *run, int bytes) {
    Term next = get(e, run->next);
    for (int offset = 0; offset < bytes; offset += LINE)
        prefetch(e, LLVMBuildIntToPtr(e->builder, with(e, OP_ADD, next, offset).ref, LLVMTypeOf(e->frame), ""));
    set(e, run->next, with(e, OP_ADD, next, bytes));
    run->owed -= bytes;
}

// Nothing can be owed from one region to another, since they run different numbers of times.
static void pay_all(Emitter *e) {
    for (PacedRun *run = e->pacer->runs.items; run < e->pacer->runs.items + e->pacer->runs.count; run++)
        pay(e, run, (int)run->owed);
}

void pace_before(Emitter *e, const Node *node) {
    if (!e->pacer)
        return;
    e->pacer->node = node;
    if (is_loop(node))
        pay_all(e);
}

void pace_after(Emitter *e, const Node *node) {
    if (!e->pacer)
        return;
    const Region *region = node->parent;
    if (region != e->pacer->body && !is_loop(region->owner))
        return;
    double cost = own_cost(node) + (node->body && !is_loop(node) ? cost_from(node->body, NULL) : 0);
    for (PacedRun *run = e->pacer->runs.items; run < e->pacer->runs.items + e->pacer->runs.count; run++) {
        run->owed += run->rate * cost;
        pay(e, run, (int)run->owed / LINE * LINE);
    }
    if (node == region->nodes.items[region->nodes.count - 1])
        pay_all(e);
}
