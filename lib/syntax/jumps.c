// Finds the ways out of each loop, and refuses a `break`, `continue` or `return` that has nowhere to go.
#include "lib/syntax/tree.h"

typedef struct JumpFinder {
    Arena *arena;
    const Definition *function;
} JumpFinder;

// What stands round a node.
typedef struct Enclosure {
    bool in_loop;
    const char *barrier; // the part of an expression that a jump would have to leave, but may not; or NULL
    bool is_loop_barred; // that barrier is inside the nearest loop
} Enclosure;

static void check_jump(const JumpFinder *f, const Syntax *jump, Enclosure around) {
    Site site = {f->function->site.source, jump->offset};
    bool is_return = jump->jumps == JUMP_RETURN;
    if (is_return ? around.barrier != NULL : around.is_loop_barred)
        arena_fail(f->arena, error_at(PLICA_ERROR_COMPILE, site, "give it an `if` of its own", "`%s` cannot leave %s",
                                      jump->symbol->text, around.barrier));
    if (!is_return && !around.in_loop)
        arena_fail(f->arena,
                   error_at(PLICA_ERROR_COMPILE, site,
                            f->function->name ? NULL : "only a loop inside the lambda counts; `return` leaves a lambda",
                            "`%s` is outside any loop", jump->symbol->text));
}

static Enclosure around_child(const Syntax *node, int position, Enclosure around) {
    if (node->kind == SYNTAX_TEST)
        return (Enclosure){false, "the condition of a `while`", true};
    if (node->kind == SYNTAX_LOGICAL)
        return (Enclosure){false, "the right side of && or ||", true};
    bool is_body = is_loop_syntax(node) && position == node->children.count - 1;
    return is_body ? (Enclosure){true, around.barrier, false} : around;
}

// Sets and returns the jumps that may leave `node`.
static unsigned find_in(const JumpFinder *f, Syntax *node, Enclosure around) {
    if (node->kind == SYNTAX_JUMP)
        check_jump(f, node, around);
    EACH (part, node->children) {
        unsigned found = part ? find_in(f, part, around_child(node, part_at, around)) : 0;
        node->jumps |= is_loop_syntax(node) && part == last_child(node) ? found & JUMP_RETURN : found;
    }
    return node->jumps;
}

void find_jumps(Arena *arena, const Definition *function) {
    JumpFinder f = {arena, function};
    EACH (parameter, function->parameters)
        find_in(&f, parameter, (Enclosure){false, "a signature", true});
    if (function->result)
        find_in(&f, function->result, (Enclosure){false, "a signature", true});
    if (function->body)
        find_in(&f, function->body, (Enclosure){0});
}

bool ends_in_jump(const Syntax *node) {
    if (node->kind == SYNTAX_IF)
        return child(node, 2) && ends_in_jump(child(node, 1)) && ends_in_jump(child(node, 2));
    if (node->kind != SYNTAX_BLOCK)
        return node->kind == SYNTAX_JUMP;
    return node->children.count > 1 && !last_child(node) && ends_in_jump(child(node, node->children.count - 2));
}

bool has_statements(const Syntax *node) {
    EACH (part, node->children)
        if (part && has_statements(part))
            return true;
    return node->kind >= SYNTAX_LET || node->kind == SYNTAX_INOUT;
}
