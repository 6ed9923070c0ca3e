// The plan as text: the IR, with a note on each kernel.
#include "lib/plan/plan.h"

typedef struct SourceSpan {
    Site first, last;
} SourceSpan;

static void widen_span(const Node *node, void *state) {
    SourceSpan *span = state;
    if (!node->site.source || (span->first.source && node->site.source != span->first.source))
        return;
    if (!span->first.source || node->site.offset < span->first.offset)
        span->first = node->site;
    if (!span->last.source || node->site.offset > span->last.offset)
        span->last = node->site;
}

// The lines are those in the kernel's own file.
void print_kernel_lines(FILE *out, const Node *kernel) {
    SourceSpan span = {0};
    widen_span(kernel, &span);
    walk_node(kernel, widen_span, &span);
    if (!span.first.source)
        return;
    int first = site_line(span.first), last = site_line(span.last);
    fprintf(out, first == last ? ", line %d" : ", lines %d-%d", first, last);
    if (span.first.source->number)
        fprintf(out, " of %s", span.first.source->name);
}

static void print_free_values(FILE *out, const Kernel *kernel) {
    EACH (argument, kernel->arguments)
        if (argument.role == ROLE_SCALAR || argument.role == ROLE_INPUT) {
            fputs(argument_at ? ", " : "; free: ", out);
            ir_print_value(out, argument.value);
        }
}

typedef struct SlotPrinter {
    FILE *out;
    const Kernel *kernel;
    int printed;
} SlotPrinter;

static bool is_stored_outside(const Value *array) {
    EACH (node, array->region->nodes)
        if (node->op == OP_STORE && values_find(node->operands, array) >= 0)
            return true;
    return false;
}

static void print_scratch(const Node *node, void *state) {
    SlotPrinter *printer = state;
    if (node->op == OP_PERMUTE || node->op == OP_IF || is_loop(node))
        return;
    EACH (array, node->results) {
        if (!array->rank || !is_within(array, printer->kernel->node->body) || is_stored_outside(array))
            continue;
        fprintf(printer->out, "%sslot %d holds %d",
                printer->printed++ ? ", " : "; scratch: ", printer->kernel->slots[array->id], type_size(array->type));
        EACH (size, array->shape) {
            fputs(" * ", printer->out);
            ir_print_value(printer->out, size);
        }
        fputs(" bytes", printer->out);
    }
}

static void annotate(FILE *out, const Node *node, const void *state) {
    const Pipeline *pipeline = ((const Plan *)state)->steps[node->id].pipeline;
    if (pipeline && pipeline->loop)
        fputs("  // in time tiles", out);
    const Kernel *kernel = kernel_of(state, node);
    if (!kernel || !is_outermost(state, kernel))
        return;
    fprintf(out, "  // %s", kernel_name(kernel).text);
    print_kernel_lines(out, node);
    if (pipeline)
        fprintf(out, "; in strips, up to %s",
                kernel_name(pipeline->stages.items[pipeline->stages.count - 1].kernel).text);
    print_free_values(out, kernel);
    walk_region(kernel->node->body, print_scratch, &(SlotPrinter){out, kernel, 0});
}

void print_plan(FILE *out, const Plan *plan) {
    ir_print(out, plan->function, annotate, plan);
    SwitchSet taken = taken_switches(plan->function->switches);
    if (!taken)
        return;
    fputs("// optimisations: ", out);
    print_switches(out, taken);
    fputc('\n', out);
}
