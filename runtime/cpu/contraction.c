// The grouping of a reduction's terms follows from its depth and the fixed tuning alone. The shapes of register tiles
// and of blocks of columns change no bit, and nor do the tiles of a map, so those may follow the machine.
#include "runtime/cpu/contraction.h"

#include "lib/base/numbers.h"

#include <math.h>

enum {
    MOST_TILE_ROWS = 8,
    MOST_TILE_VECTORS = 4,
    SUMS_IN_FLIGHT = 8, // fewer sums than this would wait for their own additions
    LINE_COST = 3,      // of starting a line of a factor
    STORE_COST = 2,     // of one vector of a panel or of totals, with its loop
    TRANSPOSITION_COST = 4,
    NOMINAL_LANES = 16, // that vector_cost() counts in
};

// The language allows a sum 64 epsilons and matmul 1,024, which are twice as many roundings. A few are left for the
// term itself and the seed.
enum { SUM_ROUNDINGS = 124, MATMUL_ROUNDINGS = 2044 };

// Several axes that run as one.
typedef struct Extent {
    double lines, length; // the last axis has the length
} Extent;

typedef struct Problem {
    const Estimator *estimator;
    const Launch *launch;
    const Tuning *tuning;
    const Kernel *kernel;
    const Contraction *contraction;
    ContractionSchedule *schedule;
    const ContractionSchedule *guide; // whose register tile and packing are taken; may be NULL
    Extent members[HAND_COUNT];
} Problem;

// ---- Sizes ----

static Extent extent_of(const Launch *launch, Values sizes, unsigned chosen) {
    Extent extent = {1, 1};
    EACH (size, sizes)
        if (chosen >> size_at & 1)
            extent = (Extent){extent.lines * extent.length, fmax(0, (double)register_of(launch->call, size)->i)};
    return extent;
}

static double elements_of(Extent extent) {
    return extent.lines * extent.length;
}

static double vectors_of(Extent extent, int lanes) {
    return extent.lines * ceil(extent.length / lanes);
}

static double depth_of(const Launch *launch, const Reduction *reduction) {
    return elements_of(extent_of(launch, reduction->sizes, ~0U));
}

static double longest_depth(const Launch *launch, const Contraction *contraction) {
    double longest = 0;
    EACH (reduction, contraction->reductions)
        longest = fmax(longest, depth_of(launch, &reduction));
    return longest;
}

static int bytes_of(Values values) {
    int bytes = 0;
    EACH (value, values)
        bytes += type_size(value->type);
    return bytes;
}

static double totals_bytes(const Contraction *contraction, double elements) {
    double bytes = 0;
    EACH (reduction, contraction->reductions)
        bytes += elements * bytes_of(reduction.totals);
    return bytes;
}

// All sizes must be known at the launch, and none may be zero.
//
// A kernel inside another has no tiles, so its totals are all held at once. That is only right if they are few, or no
// more than it stores anyway.
static bool can_contract(const Launch *launch, const Kernel *kernel) {
    static const double MOST_DEPTH = 0x1p50;
    Values sizes = kernel_sizes(kernel->node);
    const Region *scope = launch->kernel->node->body;
    double least_depth = takes_rows(kernel) ? (double)tuning_of(launch)->least_row_depth : 1;
    if (!are_invariant(sizes, scope))
        return false;
    EACH (reduction, kernel->contraction->reductions) {
        double depth = are_invariant(reduction.sizes, scope) ? depth_of(launch, &reduction) : 0;
        if (depth < least_depth || depth > MOST_DEPTH)
            return false;
    }
    double bytes = totals_bytes(kernel->contraction, elements_of(extent_of(launch, sizes, ~0U)));
    bool stores = kernel->sinks.stores || kernel->sinks.permutes;
    return bytes > 0 && (kernel == launch->kernel || stores || bytes <= (double)tuning_of(launch)->most_totals_bytes);
}

// ---- The register tile ----

static int product_cost(const Reduction *reduction) {
    int cost = 0;
    EACH (node, reduction->product)
        cost += operators[node->op].cost;
    EACH (fold, reduction->folds)
        cost += weigh_region(fold->body).cost;
    return cost;
}

// Beside the sums, the registers hold each vector of the right factor, one row of the left, and a temporary.
static bool fits_registers(const Problem *p, int rows, int vectors) {
    EACH (reduction, p->contraction->reductions) {
        int sums = rows * vectors * reduction.totals.count;
        int factors = vectors * reduction.factors[RIGHT_HAND].values.count + reduction.factors[LEFT_HAND].values.count;
        if (sums + factors + 1 > p->launch->call->engine->target->vector_registers)
            return false;
    }
    return true;
}

// For one batch. A multiplication and an addition go side by side, as loads do beside both. But loads are not free,
// least of all those of the right factor, which come from the second cache.
static double tiles_cost(const Problem *p, int rows, int vectors) {
    double tiles = ceil(elements_of(p->members[LEFT_HAND]) / rows) *
                   ceil(vectors_of(p->members[RIGHT_HAND], p->schedule->lanes) / vectors);
    double cells = rows * vectors, cost = 0;
    EACH (reduction, p->contraction->reductions) {
        double operations = fmax(cells * fmax(1, product_cost(&reduction) / 2.0), SUMS_IN_FLIGHT);
        double left = rows * reduction.factors[LEFT_HAND].values.count;
        double right = vectors * reduction.factors[RIGHT_HAND].values.count;
        double each_term = fmax(operations, left + right) + 0.1 * left + 0.75 * right + 1;
        cost += depth_of(p->launch, &reduction) * each_term + cells * reduction.totals.count * STORE_COST;
    }
    return tiles * cost;
}

// The first shapes tried are the usual ones. Another must be clearly better, since each is a variant to compile.
static double choose_register_tile(const Problem *p) {
    static const double MARGIN = 0.97;
    double least = INFINITY;
    for (int vectors = MOST_TILE_VECTORS; vectors > 0; vectors--)
        for (int rows = MOST_TILE_ROWS; rows > 0; rows--) {
            bool is_open = !p->guide || (p->guide->rows == rows && p->guide->vectors == vectors);
            double cost = is_open && fits_registers(p, rows, vectors) ? tiles_cost(p, rows, vectors) : INFINITY;
            if (cost < least * MARGIN) {
                least = cost;
                p->schedule->rows = (uint8_t)rows;
                p->schedule->vectors = (uint8_t)vectors;
            }
        }
    return least;
}

// ---- Packing ----

const Value *packing_counter(const Kernel *kernel, const Reduction *reduction, Hand hand, bool along_depth) {
    if (along_depth)
        return values_last(reduction->counters);
    unsigned axes = hand == LEFT_HAND ? kernel->contraction->rows : kernel->contraction->columns;
    EACH_REVERSED (index, kernel->node->body->parameters)
        if (axes >> index_at & 1)
            return index;
    return NULL;
}

// For one batch.
static double packing_cost(const Problem *p, Hand hand, bool along_depth) {
    int lanes = p->schedule->lanes;
    double cost = 0;
    EACH (reduction, p->contraction->reductions) {
        Factor factor = reduction.factors[hand];
        Extent depth = extent_of(p->launch, reduction.sizes, ~0U);
        Extent along = along_depth ? depth : p->members[hand], across = along_depth ? p->members[hand] : depth;
        const Value *counter = packing_counter(p->kernel, &reduction, hand, along_depth);
        int each_value = STORE_COST + (hand == RIGHT_HAND && along_depth ? TRANSPOSITION_COST : 0);
        double each_vector =
            vector_cost(p->estimator, factor.nodes, counter) * lanes / NOMINAL_LANES + factor.values.count * each_value;
        cost += elements_of(across) * (vectors_of(along, lanes) * each_vector + along.lines * LINE_COST);
    }
    return cost;
}

static double choose_packing(const Problem *p, Hand hand) {
    double along_members = packing_cost(p, hand, false), along_depth = packing_cost(p, hand, true);
    p->schedule->along_depth[hand] = p->guide ? p->guide->along_depth[hand] : along_depth < along_members;
    return p->schedule->along_depth[hand] ? along_depth : along_members;
}

// A register tile then keeps a pointer to each row of each value, and finds them again for each line of the depth.
static bool can_read_in_place(const Problem *p) {
    EACH (reduction, p->contraction->reductions) {
        Factor left = reduction.factors[LEFT_HAND];
        bool has_long_lines = extent_of(p->launch, reduction.sizes, ~0U).length >= (double)p->tuning->least_line;
        if (!left.only_reads || !has_long_lines || left.values.count * p->schedule->rows > MOST_TILE_ROWS)
            return false;
        EACH (fold, reduction.folds)
            if (!is_known_operator(fold->body))
                return false;
        EACH (value, left.values) {
            bool is_argument = is_invariant(left_of(value), p->launch->kernel->node->body);
            if (!is_argument || read_distance(p->estimator, value->node, values_last(reduction.counters)) != 1)
                return false;
        }
    }
    return true;
}

// ---- Blocks ----

// How many parts a launch's own reduction is cut into, so that few elements still give every thread work.
static int64_t count_parts(const Launch *launch, const Kernel *kernel) {
    const Tuning *tuning = tuning_of(launch);
    const Reduction *reduction = &kernel->contraction->reductions.items[0];
    bool can_split =
        kernel == launch->kernel && kernel->contraction->reductions.count == 1 && !is_serial_reduction(reduction);
    if (!can_split || volume(launch->rank, launch->frame->sizes) > tuning->split_elements)
        return 1;
    int64_t parts = 1, depth = (int64_t)depth_of(launch, reduction);
    int64_t least_part = kernel->contraction->rows ? 2 * tuning->block_depth : tuning->sum_run;
    while (parts < tuning->most_parts && depth / (2 * parts) >= least_part)
        parts *= 2;
    return parts;
}

static int64_t allowed_roundings(const Contraction *contraction) {
    int64_t allowed = INT64_MAX;
    EACH (reduction, contraction->reductions)
        EACH (fold, reduction.folds)
            if (needs_compensation(fold->body))
                allowed = smaller(allowed, fold->traits.in_matmul ? MATMUL_ROUNDINGS : SUM_ROUNDINGS);
    return allowed;
}

// A term is rounded by each addition in its run, by each later run of its part, and by each later part.
static void choose_runs(const Problem *p, int64_t block) {
    ContractionSchedule *schedule = p->schedule;
    int64_t allowed = allowed_roundings(p->contraction), parts = count_parts(p->launch, p->kernel);
    int64_t run = allowed > 2 * block ? block : smaller(block, p->tuning->sum_run);
    int64_t runs = divide_up(divide_up((int64_t)longest_depth(p->launch, p->contraction), parts), run);
    schedule->block_depth = (int16_t)block;
    schedule->run_depth = (int16_t)run;
    schedule->compensates = run + runs + parts > allowed;
    schedule->splits = parts > 1;
}

static void choose_block_columns(const Problem *p) {
    int64_t column_bytes = 1, width = tile_columns(p->schedule);
    EACH (reduction, p->contraction->reductions)
        column_bytes = larger(column_bytes, p->tuning->block_depth * bytes_of(reduction.factors[RIGHT_HAND].values));
    int64_t columns = smaller(p->tuning->panel_bytes / column_bytes, INT16_MAX);
    p->schedule->block_columns = (int16_t)larger(width, columns / width * width);
}

// ---- The two methods, each with its cost for one batch in vectors of its own lanes ----

static double schedule_packed(const Problem *p) {
    double cost = choose_register_tile(p);
    if (!p->schedule->rows)
        return INFINITY;
    choose_runs(p, p->tuning->block_depth);
    choose_block_columns(p);
    cost += choose_packing(p, RIGHT_HAND);
    if (!can_read_in_place(p) || (p->guide && !p->guide->left_in_place))
        return cost + choose_packing(p, LEFT_HAND);
    p->schedule->left_in_place = p->schedule->along_depth[LEFT_HAND] = true;
    return cost;
}

// Whether a plain sweep would go down the columns of a matrix that the core's cache cannot hold, and so would take a
// few lines from each of its rows.
static bool walks_down_columns(const Problem *p, const Reduction *reduction) {
    const Value *column = values_last(p->kernel->node->body->parameters);
    Extent columns = p->members[RIGHT_HAND];
    double depth = depth_of(p->launch, reduction);
    EACH (node, reduction->factors[RIGHT_HAND].nodes) {
        if (node->op != OP_READ || read_distance(p->estimator, node, column) != 1)
            continue;
        double bytes = depth * elements_of(columns) * type_size(operand(node, 0)->type);
        bool leaves_row = fabs(read_distance(p->estimator, node, values_last(reduction->counters))) >= columns.length;
        if (leaves_row && depth > (double)p->tuning->most_streams && bytes >= (double)p->tuning->least_blocked_bytes)
            return true;
    }
    return false;
}

// The instructions are those of a plain sweep, but they wait about half as long for memory. Short rows follow one
// another closely enough to be one stream, however many a block has.
static double schedule_unpacked(const Problem *p) {
    ContractionSchedule *schedule = p->schedule;
    Extent columns = p->members[RIGHT_HAND];
    double cost = 0;
    bool gains = false;
    EACH (reduction, p->contraction->reductions) {
        const Value *column = values_last(p->kernel->node->body->parameters);
        double each = vector_cost(p->estimator, reduction.factors[RIGHT_HAND].nodes, column) + product_cost(&reduction);
        cost += depth_of(p->launch, &reduction) * vectors_of(columns, NOMINAL_LANES) * each / 2;
        gains |= walks_down_columns(p, &reduction);
    }
    schedule->rows = schedule->vectors = 1;
    while (schedule->lanes < MOST_LANES / 2 && 2 * schedule->lanes <= columns.length)
        schedule->lanes *= 2;
    bool has_long_rows = columns.length >= (double)p->tuning->contracted_side;
    choose_runs(p, has_long_rows ? p->tuning->most_streams : p->tuning->sum_run);
    return gains ? cost * NOMINAL_LANES / schedule->lanes : INFINITY;
}

double schedule_contraction(const Estimator *e, const Launch *launch, const Kernel *kernel,
                            ContractionSchedule *schedule) {
    if (!can_contract(launch, kernel))
        return INFINITY;
    const Contraction *contraction = kernel->contraction;
    Values sizes = kernel_sizes(kernel->node);
    const NestSchedule *guide = guide_for_nest(launch, kernel);
    Problem p = {e, launch, tuning_of(launch), kernel, contraction, schedule, guide ? &guide->contraction : NULL};
    p.members[LEFT_HAND] = extent_of(launch, sizes, contraction->rows);
    p.members[RIGHT_HAND] = extent_of(launch, sizes, contraction->columns);
    int vector_bytes = launch->call->engine->target->vector_bytes;
    *schedule = (ContractionSchedule){.lanes = (uint8_t)(vector_bytes / larger(contraction->widest, sizeof(float)))};
    double cost = contraction->rows ? schedule_packed(&p) : schedule_unpacked(&p);
    double batches = elements_of(extent_of(launch, sizes, ~(contraction->rows | contraction->columns)));
    return batches * (cost * schedule->lanes / NOMINAL_LANES + (double)p.tuning->contraction_setup);
}

// ---- Tiles ----

static int64_t tile_size(const Launch *launch, unsigned axes) {
    int64_t size = 1;
    for (int axis = 0; axis < launch->rank; axis++)
        size = saturating_product(size, axes >> axis & 1 ? launch->frame->extents[axis] : 1);
    return size;
}

// Halves the tile along the outermost of `axes` that allows it. Returns false if none does.
static bool halve_tile(const Launch *launch, unsigned axes) {
    const ContractionSchedule *schedule = &launch->schedule->nests[0].contraction;
    int64_t width = tile_columns(schedule);
    // A stream of results starts at a whole vector.
    while (width % NOMINAL_LANES)
        width *= 2;
    for (int axis = 0; axis < launch->rank; axis++) {
        bool is_last_row = (launch->kernel->contraction->rows >> axis) == 1;
        int64_t *extent = &launch->frame->extents[axis];
        int64_t half = round_up(divide_up(*extent, 2), axis == launch->rank - 1 ? width
                                                       : is_last_row            ? schedule->rows
                                                                                : 1);
        if (axes >> axis & 1 && half < *extent) {
            *extent = half;
            return true;
        }
    }
    return false;
}

// Each tile packs its own panels, so tiles are as large and as square as their totals and the threads allow. Cutting
// between batches is free. Returns whether the tile has become smaller.
static bool shrink_tile(const Launch *launch, int64_t threads) {
    const Tuning *tuning = tuning_of(launch);
    const Contraction *contraction = launch->kernel->contraction;
    const Frame *frame = launch->frame;
    int64_t tasks = frame->parts;
    for (int axis = 0; axis < launch->rank; axis++)
        tasks = saturating_product(tasks, divide_up(frame->sizes[axis], frame->extents[axis]));
    unsigned batches = ~(contraction->rows | contraction->columns);
    int64_t rows = tile_size(launch, contraction->rows), columns = tile_size(launch, contraction->columns);

    int64_t side = tuning->contracted_side * (contraction->rows ? 1 : tuning->most_streams);
    bool cuts_cheaply = tile_size(launch, batches) > 1 || larger(rows, columns) >= 2 * side;
    // The deeper the reductions, the less it matters that the totals leave the core's cache.
    bool is_oblong = tile_size(launch, batches) > 1 || larger(rows, columns) >= 4 * side;
    double runs = is_oblong ? 1 : fmax(longest_depth(launch, contraction) / (double)tuning->sum_run, 1);
    double most_bytes = fmin(runs * (double)tuning->near_totals_bytes, (double)tuning->most_totals_bytes);
    bool is_too_large = totals_bytes(contraction, (double)tile_size(launch, ~0U)) > most_bytes;
    bool are_too_few = threads > 1 && tasks < 4 * threads && (cuts_cheaply || tasks % threads != 0);
    bool is_costly = layout_of(launch)->estimate.cost / (double)tasks > (double)tuning->tile_cost;
    if (!is_too_large && !(are_too_few && is_costly))
        return false;
    unsigned longer = rows >= columns ? contraction->rows : contraction->columns;
    return halve_tile(launch, batches) || halve_tile(launch, longer) || halve_tile(launch, ~0U);
}

void shape_contracted_tiles(const Launch *launch) {
    Frame *frame = launch->frame;
    const Kernel *kernel = launch->kernel;
    frame->parts = count_parts(launch, kernel);
    if (frame->parts > 1) {
        int64_t depth = (int64_t)longest_depth(launch, kernel->contraction);
        frame->part_depth = round_up(divide_up(depth, frame->parts), launch->schedule->nests[0].contraction.run_depth);
        frame->parts = divide_up(depth, frame->part_depth);
    }
    for (int axis = 0; axis < launch->rank; axis++)
        frame->extents[axis] = frame->sizes[axis];
    // The tiles of a fold decide how its elements are grouped.
    bool may_follow_threads = skeleton_of(kernel)->coupling == TILES_INDEPENDENT;
    while (shrink_tile(launch, may_follow_threads ? launch->call->worker_count : tuning_of(launch)->plenty_of_tiles))
        continue;
}

int64_t part_totals_bytes(const Launch *launch) {
    if (!splits_depth(launch))
        return 0;
    int64_t arrays = launch->frame->parts * launch->kernel->contraction->reductions.items[0].totals.count;
    return round_up(arrays * volume(launch->rank, launch->frame->sizes) * (int64_t)sizeof(Word), MEMORY_ALIGNMENT);
}
