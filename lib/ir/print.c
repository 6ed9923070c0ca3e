// The IR as text, for `plica explain` and for people who work on Plica.
#include "lib/ir/ir.h"

typedef struct Printer {
    FILE *out;
    Annotate *annotate;
    const void *state;
} Printer;

void ir_print_value(FILE *out, const Value *value) {
    if (is_constant(value))
        fputs(scalar_text(value->type, constant_of(value)).text, out);
    else if (value->name)
        fputs(value->name, out);
    else
        fprintf(out, "%%%d", value->origin);
}

static void print_values(FILE *out, Values values) {
    EACH (value, values) {
        fputs(value_at ? ", " : "", out);
        ir_print_value(out, value);
    }
}

static void print_definitions(FILE *out, Values values) {
    EACH (value, values) {
        fputs(value_at ? ", " : "", out);
        ir_print_value(out, value);
        fprintf(out, ": %s%s", type_name(value->type), value->rank ? "[" : "");
        print_values(out, value->shape);
        fputs(value->rank ? "]" : "", out);
    }
}

static void print_traits(FILE *out, const Node *node) {
    const Traits *t = &node->traits;
    fprintf(out, "%s%s%s%s%s%s%s", t->segmented ? " segmented" : "", t->kept ? " kept" : "", t->whole ? " whole" : "",
            t->exclusive ? " exclusive" : "", t->distinct ? " distinct" : "", t->rows ? " rows" : "",
            t->any_order   ? " any_order"
            : t->is_shared ? " shared"
                           : "");
    fprintf(out, "%s%s%s", t->carries ? " carries" : "", t->in_place ? " in place" : "",
            t->if_steps_are_large ? " or the steps are large" : "");
    if (node->op == OP_DIM)
        fprintf(out, " axis %d", t->axis);
    if (node->op == OP_EXTERN)
        fprintf(out, " %s", t->binding->name);
    if (node->traits.fault)
        fprintf(out, " \"%s\"", t->fault->format);
}

static void print_region(const Printer *p, const Region *region, const Node *annotated, int indent);

static void print_node(const Printer *p, const Node *node, int indent) {
    fprintf(p->out, "%*s", indent, "");
    print_definitions(p->out, node->results);
    fprintf(p->out, "%s%s(", node->results.count ? " = " : "", operators[node->op].spelling);
    print_values(p->out, node->operands);
    fputc(')', p->out);
    print_traits(p->out, node);
    if (node->body)
        print_region(p, node->body, node, indent);
    if (node->otherwise) {
        fputs(" else", p->out);
        print_region(p, node->otherwise, NULL, indent);
    }
    fputc('\n', p->out);
}

static void print_region(const Printer *p, const Region *region, const Node *annotated, int indent) {
    fputs(region->parameters.count ? " |" : "", p->out);
    print_definitions(p->out, region->parameters);
    fputs(region->parameters.count ? "| {" : " {", p->out);
    if (annotated)
        p->annotate(p->out, annotated, p->state);
    fputc('\n', p->out);
    EACH (node, region->nodes)
        print_node(p, node, indent + 4);
    if (region->yields.count) {
        fprintf(p->out, "%*syield ", indent + 4, "");
        print_values(p->out, region->yields);
        fputc('\n', p->out);
    }
    fprintf(p->out, "%*s}", indent, "");
}

void ir_print(FILE *out, const Function *function, Annotate *annotate, const void *state) {
    fprintf(out, "fn %s", function->signature.name ? function->signature.name : "");
    print_region(&(Printer){out, annotate, state}, function->body, NULL, 0);
    fputc('\n', out);
}
