#include "lib/opt/repeatable.h"

#include "lib/opt/measure.h"

static void note_regrouping(const Node *node, void *state) {
    bool combines = node->op == OP_FOLD || node->op == OP_SCAN || node->op == OP_PERMUTE;
    bool collides = node->op == OP_PERMUTE && !node->traits.distinct;
    bool order_shows = collides && !is_known_operator(node->body);
    if ((combines && rounds(node->body)) || order_shows)
        *(bool *)state = false;
}

bool is_repeatable(const Node *node) {
    bool repeatable = true;
    walk_node(node, note_regrouping, &repeatable);
    return repeatable;
}
