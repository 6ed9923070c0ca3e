// Which variant of a built kernel can run in place of a launch's own, on the same tiles and with the same bits. It must
// group floats alike, and may take less for granted about the arguments.
//
// Any choice of a schedule that is not excused here is taken to change the bits.
#include "runtime/cpu/stand_ins.h"

#include "lib/analysis/combiners.h"
#include "runtime/call/variants.h"

static bool has_rounding_sink(const Kernel *nest) {
    EACH (node, nest->node->body->nodes)
        if (is_collective(node) && node->body && rounds(node->body))
            return true;
    return false;
}

bool groups_floats(const Kernel *root) {
    EACH (nest, root->nests)
        if (has_rounding_sink(nest))
            return true;
    return false;
}

// Vectors that are written out fill the same accumulators as a loop of that width, if all but the last are unmasked
// there.
static bool can_loop_instead(const Kernel *nest) {
    bool has_interior = nest->profile.branches_on_index || nest->weight.checks;
    return !has_interior || !has_rounding_sink(nest);
}

// ---- Comparing ----

// The shape of a register tile and the packing of its factors change no bit. The frame says which steps are launched.
static NestSchedule grouping_of_nest(NestSchedule loop, const Kernel *nest, Resemblance resemblance) {
    loop.whole_rows = loop.stores_late = loop.may_launch = false;
    loop.squares = 0;
    loop.extent = can_loop_instead(nest) ? 0 : loop.extent;
    if (nest->skeleton == SKELETON_COMPACT)
        loop.buffer_length = 0;
    ContractionSchedule *contraction = &loop.contraction;
    contraction->block_columns = 0;
    if (resemblance == ALIKE_IN_BITS) {
        contraction->rows = contraction->rows > 0;
        contraction->vectors = 0;
        contraction->along_depth[LEFT_HAND] = contraction->along_depth[RIGHT_HAND] = contraction->left_in_place = false;
    }
    return loop;
}

static bool have_same_choices(Schedule one, Schedule other) {
    one.polls = other.polls;
    one.prefetch_distance = other.prefetch_distance;
    return !memcmp(&one, &other, sizeof one);
}

bool can_stand_in(const Kernel *root, const Schedule *variant, const Schedule *own, Resemblance resemblance) {
    if (!have_same_choices(*variant, *own))
        return false;
    EACH (nest, root->nests) {
        NestSchedule theirs = variant->nests[nest_at], ours = own->nests[nest_at];
        bool reads_wrongly = theirs.contraction.left_in_place && !ours.contraction.left_in_place;
        if (reads_wrongly || (ours.may_launch && !theirs.may_launch))
            return false;
        theirs = grouping_of_nest(theirs, nest, resemblance);
        ours = grouping_of_nest(ours, nest, resemblance);
        if (memcmp(&theirs, &ours, sizeof ours) != 0)
            return false;
    }
    for (int position = 0; position < own->argument_count; position++)
        if (!implies(argument_schedule(own, position), argument_schedule(variant, position)))
            return false;
    return true;
}

// ---- Loosening ----

// The strides of a packed array stay fixed as far as they follow from the program's constants.
static void loosen_array(ArgumentSchedule *fixed, const Value *array) {
    ArgumentSchedule loose = {.flat = fixed->flat, .distant = fixed->distant, .prefetches = fixed->prefetches};
    EACH_REVERSED (size, array->shape) {
        if (has_fixed_stride(fixed, size_at))
            fix_stride(&loose, size_at, fixed->strides[size_at]);
        if (!is_constant(size))
            break;
        loose.sizes[size_at] = fixed->sizes[size_at];
    }
    *fixed = loose;
}

// Whether some nest's vectors must stay written out for this size.
static bool keeps_extent(const Kernel *root, const Schedule *schedule, const Value *size) {
    EACH (nest, root->nests) {
        NestSchedule loop = schedule->nests[nest_at];
        if (loop.extent && operand(nest->node, loop.lane_axis) == size && !can_loop_instead(nest))
            return true;
    }
    return is_constant(size);
}

void loosen_schedule(const Kernel *root, Schedule *schedule) {
    EACH (argument, root->arguments) {
        ArgumentSchedule *fixed = argument_schedule(schedule, argument_at);
        if (!argument.rank && !keeps_extent(root, schedule, argument.value))
            fixed->sizes[0] = 0;
        else if (argument.rank && argument.role != ROLE_PARTIAL)
            loosen_array(fixed, argument.value);
    }
    EACH (nest, root->nests) {
        NestSchedule *loop = &schedule->nests[nest_at];
        if (loop->extent && !keeps_extent(root, schedule, operand(nest->node, loop->lane_axis)))
            loop->extent = 0;
        loop->whole_rows = loop->whole_rows && is_constant(values_last(kernel_sizes(nest->node)));
    }
}
