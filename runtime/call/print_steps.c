// PLICA_STEPS: what a recorded call ran, in the words of the manual.
#include "runtime/call/record.h"

#include <inttypes.h>
#include <math.h>

static const char *plural(int64_t count, const char *ending) {
    return count == 1 ? "" : ending;
}

static void print_sizes(FILE *out, int rank, const int64_t *sizes) {
    for (int axis = 0; axis < rank; axis++)
        fprintf(out, "%s%" PRId64, axis ? " x " : "", sizes[axis]);
}

static void print_array_type(FILE *out, const Array *array) {
    fputs(array_text(array->type, array->rank, array->shape).text, out);
}

void print_record_name(FILE *out, const Record *record) {
    switch (record->kind) {
    case EVENT_LAUNCH: fputs(kernel_name(record->kernel).text, out); break;
    case EVENT_SORT: fputs("sort", out); break;
    case EVENT_COPY: fputs("copy", out); break;
    case EVENT_EXTERN: fputs(record->node->traits.binding->name, out); break;
    }
}

// ---- Lanes ----

static const NestSchedule *nest_of(const Record *record, const Node *kernel) {
    return &record->schedule->nests[inner_kernel(record->kernel, kernel)->number - record->kernel->number];
}

static bool is_contracted(const Record *record) {
    return record->schedule->nests[0].contraction.rows;
}

static bool has_lanes(const Record *record, const Node *kernel) {
    return kernel_sizes(kernel).count && nest_of(record, kernel)->lane_axis != NO_LANES;
}

// The kernel around `node` whose axis the lanes run along, or NULL.
static const Node *kernel_with_lanes(const Record *record, const Node *node) {
    const Node *found = NULL;
    for (const Node *kernel = enclosing_kernel(node->parent); kernel; kernel = enclosing_kernel(kernel->parent))
        found = has_lanes(record, kernel) ? kernel : found;
    return found;
}

static void print_register_tiles(FILE *out, const ContractionSchedule *tiling) {
    fprintf(out, "    lanes    %d elements at a time, in register tiles of %d x %d results\n", tiling->lanes,
            tiling->rows, tile_columns(tiling));
    fprintf(out, "    packs    %s, %d terms by %d columns at a time%s\n",
            tiling->left_in_place ? "one factor" : "both factors", tiling->block_depth, tiling->block_columns,
            tiling->splits ? "; threads share out the terms" : "");
}

static void print_lanes(FILE *out, const Record *record) {
    bool any = false;
    EACH (kernel, record->kernel->nests) {
        if (!has_lanes(record, kernel->node) || kernel_with_lanes(record, kernel->node))
            continue;
        const NestSchedule *nest = nest_of(record, kernel->node);
        fprintf(out, "    lanes    %d elements at a time, along axis %d", nest->wide ? nest->wide : nest->narrow,
                nest->lane_axis);
        if (kernel_at)
            fprintf(out, " of the %s inside", skeleton_name(kernel));
        if (kernel_at && kernel->node->site.source)
            fprintf(out, ", at %s", line_name(kernel->node->site).text);
        fputs(kernel->nested ? "; each lane runs the inner loops for its own element\n" : "\n", out);
        any = true;
    }
    if (!any)
        fputs("    lanes    none: one element at a time\n", out);
}

// ---- Arrays ----

// How the lanes move through an array.
typedef enum Pattern {
    PATTERN_SINGLY,
    PATTERN_IN_ORDER,
    PATTERN_STRIDED,
    PATTERN_SQUARES,
    PATTERN_FAR,
    PATTERN_BY_INDEX
} Pattern;

// For reads, and for writes.
static const char *const PATTERNS[][2] = {
    [PATTERN_SINGLY] = {"one element at a time", "one element at a time"},
    [PATTERN_IN_ORDER] = {"as whole vectors", "as whole vectors"},
    [PATTERN_STRIDED] = {"with a short stride", "with a short stride"},
    [PATTERN_SQUARES] = {"across its rows, transposed in registers", "across its rows, transposed in registers"},
    [PATTERN_FAR] = {"gathered with a long stride", "scattered with a long stride"},
    [PATTERN_BY_INDEX] = {"gathered at computed indices", "scattered at computed indices"},
};

static Pattern pattern_of(const Record *record, Access access, const Array *array) {
    const Node *kernel = kernel_with_lanes(record, access.node);
    if (!kernel)
        return PATTERN_SINGLY;
    if (access.node->op == OP_COMPACT)
        return PATTERN_IN_ORDER;
    const NestSchedule *nest = nest_of(record, kernel);
    int counter = counter_number(kernel->body->parameters.items[nest->lane_axis], record->kernel->node->body);
    double distance = 0;
    EACH (coordinate, access.index) {
        int32_t step = coordinate_at < array->rank ? step_along(record->kernel->steps[coordinate->id], counter) : 0;
        if (step == IRREGULAR)
            return PATTERN_BY_INDEX;
        distance += (double)step * (double)array->strides[coordinate_at];
    }
    if (fabs(distance) <= MOST_FIXED_STRIDE)
        return distance == 0 ? PATTERN_SINGLY : fabs(distance) == 1 ? PATTERN_IN_ORDER : PATTERN_STRIDED;
    int swept = nest->squares && access.node->op != OP_PERMUTE ? swept_axis(kernel, access.array, access.index) : -1;
    return swept >= 0 && array->strides[swept] == 1 ? PATTERN_SQUARES : PATTERN_FAR;
}

// Each way that the kernel reaches the array, once, and with its line if it is a slow one.
static void print_patterns(FILE *out, const Record *record, Argument argument, const Array *array) {
    unsigned printed = 0;
    EACH (access, record->kernel->accesses.list) {
        if (access.array != argument.value)
            continue;
        Pattern pattern = pattern_of(record, access, array);
        if (printed >> pattern & 1)
            continue;
        fprintf(out, "%s%s", printed ? "; " : ", ", PATTERNS[pattern][argument.role == ROLE_OUTPUT]);
        if (pattern >= PATTERN_FAR && access.node->site.source)
            fprintf(out, " (%s)", line_name(access.node->site).text);
        printed |= 1U << pattern;
    }
}

static bool is_updated(const Value *value) {
    return made_by(value, OP_PERMUTE) || (made_by(value, OP_STORE) && value->node->traits.in_place);
}

static bool is_only_a_target(const Kernel *kernel, const Value *array) {
    bool is_target = false;
    EACH (access, kernel->accesses.list) {
        if (is_read_of(access, array))
            return false;
        is_target |= is_update_of(access, array);
    }
    return is_target;
}

typedef struct Search {
    const Value *value;
    Site site; // of the node that makes that value, or of the loop whose state it is
} Search;

static void find_maker(const Node *node, void *state) {
    Search *search = state;
    if (values_find_origin(node->results, search->value) >= 0 ||
        (node->body && values_find_origin(node->body->parameters, search->value) >= 0))
        search->site = node->site;
}

// Only arguments and results have names, so any other array goes by the line that makes it.
static void print_array_name(FILE *out, const Plan *plan, const Value *value) {
    const char *name = value->name;
    EACH (yield, plan->function->body->yields)
        if (!name && yield->id == value->origin)
            name = plan->function->signature.results[yield_at].name;
    Search search = {value};
    walk_region(plan->function->body, find_maker, &search);
    if (name || !search.site.source)
        fputs(name ? name : "a temporary array", out);
    else
        fprintf(out, "an array from %s", line_name(search.site).text);
}

static void print_arrays(FILE *out, const Recorder *recorder, const Record *record) {
    EACH (argument, record->kernel->arguments) {
        if (!argument.rank || argument.role == ROLE_PARTIAL || is_only_a_target(record->kernel, argument.value))
            continue;
        const char *verb = argument.role == ROLE_INPUT ? "reads" : is_updated(argument.value) ? "updates" : "stores";
        fprintf(out, "    %-8s ", verb);
        print_array_name(out, recorder->plan, argument.value);
        fputs(": ", out);
        print_array_type(out, &record->arrays[argument_at]);
        if (!recorder->plain->on_device && !is_contracted(record))
            print_patterns(out, record, argument, &record->arrays[argument_at]);
        fputc('\n', out);
    }
    if (record->kernel->slot_count)
        fprintf(out, "    keeps    %d local array%s in each thread's scratch memory\n", record->kernel->slot_count,
                plural(record->kernel->slot_count, "s"));
}

// ---- Launches ----

static void print_space(FILE *out, const Recorder *recorder, const Record *record) {
    int rank = kernel_sizes(record->kernel->node).count;
    fputs("    runs     ", out);
    if (rank) {
        fputs(record->fewest < record->most ? "over at most " : "over ", out);
        print_sizes(out, rank, record->sizes);
        fprintf(out, " element%s", plural(record->most, "s"));
    } else {
        fputs("serial code, compiled as one piece", out);
    }
    if (record->fewest < record->most)
        fprintf(out, " (at least %" PRId64 ")", record->fewest);
    if (recorder->plain->on_device)
        fputs(", on the GPU\n", out);
    else
        fprintf(out, ", on %s%d thread%s\n", record->count > 1 && record->threads > 1 ? "up to " : "", record->threads,
                plural(record->threads, "s"));
    if (record->in_nest)
        fputs("    within   a compiled loop, which hands over its large steps\n", out);
    else if (!is_outermost(recorder->plan, record->kernel))
        fputs("    within   a kernel whose few, large elements run one after another\n", out);
}

static void print_tiles(FILE *out, const Record *record) {
    int rank = kernel_sizes(record->kernel->node).count;
    if (record->order) {
        fprintf(out, "    tiles    %s, in the pipeline that starts with %s\n", record->order,
                kernel_name(record->first).text);
    } else if (rank) {
        fprintf(out, "    tiles    %" PRId64 " of ", record->tiles);
        print_sizes(out, rank, record->extents);
        fputs(record->joined ? ", with neighbouring axes run as one\n" : "\n", out);
    }
}

static const char *const STRATEGIES[] = {
    [STRATEGY_SERIAL] = "made in order, by one thread",
    [STRATEGY_PRIVATE] = "made in a copy of the target for each thread, which are then merged",
    [STRATEGY_CHUNKED] = "made in a few copies of the target, which are merged in order",
    [STRATEGY_OWNED] = "shared out by place, with each thread reading all of them",
    [STRATEGY_QUEUED] = "worked out by all threads, and made in order by one",
    [STRATEGY_ATOMIC] = "made atomically, by all threads",
    [STRATEGY_LOCKED] = "made under locks, by all threads",
};

// Rows of neighbouring elements are usual, and go without saying.
static void print_assumptions(FILE *out, const Plan *plan, Argument input, const ArgumentSchedule *fixed) {
    for (int axis = 0; axis < input.rank; axis++)
        if (has_fixed_stride(fixed, axis) && (axis < input.rank - 1 || fixed->strides[axis] != 1)) {
            fprintf(out, "; for a stride of %d on axis %d of ", fixed->strides[axis], axis);
            print_array_name(out, plan, input.value);
        }
    if (fixed->table_entries) {
        fputs("; registers hold ", out);
        print_array_name(out, plan, input.value);
    }
}

// What the code takes for granted, which is what sets one variant of a kernel apart from another.
static void print_variant(FILE *out, const Recorder *recorder, const Record *record) {
    int number = 1;
    for (const Record *earlier = record->sibling; earlier; earlier = earlier->sibling)
        number += earlier->kind == EVENT_LAUNCH;
    fprintf(out, "    variant  %d", number);
    EACH (argument, record->kernel->arguments) {
        const ArgumentSchedule *fixed = argument_schedule(record->schedule, argument_at);
        if (argument.role == ROLE_SCALAR && fixed->sizes[0])
            fprintf(out, "; for a size of %d", fixed->sizes[0]);
        else if (argument.role == ROLE_INPUT)
            print_assumptions(out, recorder->plan, argument, fixed);
    }
    fputs(record->schedule->streams ? "; stores go past the caches\n" : "\n", out);
}

static void print_launches(FILE *out, const Recorder *recorder, const Record *record) {
    print_kernel_lines(out, record->node);
    fprintf(out, ": %" PRId64 " launch%s\n", record->count, plural(record->count, "es"));
    print_space(out, recorder, record);
    print_variant(out, recorder, record);
    if (!recorder->plain->on_device) {
        if (is_contracted(record))
            print_register_tiles(out, &record->schedule->nests[0].contraction);
        else
            print_lanes(out, record);
        print_tiles(out, record);
    }
    print_arrays(out, recorder, record);
    if (record->kernel->permute && !recorder->plain->on_device)
        fprintf(out, "    method   updates are %s\n", STRATEGIES[record->schedule->strategy]);
}

// ---- The whole call ----

static void print_other_events(FILE *out, const Recorder *recorder, const Record *record) {
    if (record->line)
        fprintf(out, ", %s", line_name(record->node->site).text);
    fprintf(out, ": %" PRId64 " time%s", record->count, plural(record->count, "s"));
    if (record->kind != EVENT_EXTERN) {
        fputs(record->fewest < record->most ? ", of at most " : ", of ", out);
        print_array_type(out, record->arrays);
    }
    if (record->kind == EVENT_COPY && !record->node)
        fputs(", to take an argument or hand over a result", out);
    else if (record->kind == EVENT_COPY && !is_packed(record->arrays))
        fputs(", which is strided", out);
    else if (record->kind == EVENT_COPY && record->node->op == OP_KERNEL && !recorder->plain->on_device)
        fputs(", which cannot be updated where it is", out);
    fputc('\n', out);
}

void print_steps(FILE *out, const Recorder *recorder) {
    int64_t launches = 0;
    for (const Record *record = recorder->records; record; record = record->next)
        launches += record->kind == EVENT_LAUNCH ? record->count : 0;
    fprintf(out, "%s: %" PRId64 " launch%s\n", recorder->plan->function->signature.name, launches,
            plural(launches, "es"));
    for (const Record *record = recorder->records; record; record = record->next) {
        fputc('\n', out);
        print_record_name(out, record);
        if (record->kind == EVENT_LAUNCH)
            print_launches(out, recorder, record);
        else
            print_other_events(out, recorder, record);
    }
    fputs("\noptimisations: ", out);
    SwitchSet taken = taken_switches(recorder->plan->function->switches);
    print_switches(out, taken);
    fputs(taken ? "\n" : "none\n", out);
}
