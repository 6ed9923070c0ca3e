// Leaves to cuBLAS the fold of a large matrix product whose factors lie in memory. It takes the place of the first
// phase of a split fold, so the kernel's own second phase adds up the parts, and does whatever was fused after them.
#include "runtime/cuda/attempt.h"
#include "runtime/cuda/cublas.h"
#include "runtime/cuda/schedule.h"

// cuBLAS adds plainly, and matmul allows 2,048 roundings between a term and its result. A part of the depth takes most
// of those, and adding the parts one after another takes the rest.
enum { LONGEST_PART = 1536, MOST_PARTS_IN_TURN = 480, SHORTEST_PART = 256 };

// The counters of a product, in the order of its kernel's axes.
typedef enum ProductAxis { ALONG_BATCH, ALONG_ROWS, ALONG_COLUMNS, ALONG_DEPTH, PRODUCT_AXES } ProductAxis;

// Where a read is for each value of those.
typedef struct FactorLayout {
    char *data;
    int64_t strides[PRODUCT_AXES];
} FactorLayout;

// The MUL that the one fold inside the kernel sums, or NULL.
static const Node *summed_product(const Kernel *kernel) {
    const Kernel *inner = kernel->nested == 1 ? kernel->nests.items[1] : NULL;
    if (!inner || kernel_sizes(inner->node).count != 1 || total_fields(inner->node) != 1)
        return NULL;
    EACH (node, inner->node->body->nodes)
        if (node->op == OP_FOLD && node->traits.in_matmul && sums_floats(node->body, 0) &&
            made_by(operand(node, 0), OP_MUL))
            return operand(node, 0)->node;
    return NULL;
}

static bool is_in_register(const Value *value, const Node *root) {
    return is_invariant(value, root->body) && value->origin != NO_ORIGIN;
}

// cuBLAS reads the factors before the kernel could make its checks.
static bool passes_checks(const Launch *launch) {
    EACH (check, launch->kernel->checks)
        if (!is_in_register(operand(check, 0), launch->kernel->node) ||
            !register_of(launch->call, operand(check, 0))->u)
            return false;
    return true;
}

// Returns false if it is neither a counter of the product nor known to the host.
static bool add_summand(const Launch *launch, Summand summand, int64_t stride, FactorLayout *layout, int64_t *offset) {
    const Node *root = launch->kernel->node;
    if (summand.scale && !is_in_register(summand.scale, root))
        return false;
    int64_t step = summand.factor * stride * (summand.scale ? register_of(launch->call, summand.scale)->i : 1);
    int axis = own_axis(root, summand.value);
    if (axis >= 0)
        layout->strides[ALONG_DEPTH - kernel_sizes(root).count + axis] += step;
    else if (own_axis(launch->kernel->nests.items[1]->node, summand.value) == 0)
        layout->strides[ALONG_DEPTH] += step;
    else if (is_in_register(summand.value, root))
        *offset += step * register_of(launch->call, summand.value)->i;
    else
        return false;
    return true;
}

static bool find_layout(const Launch *launch, const Value *factor, FactorLayout *layout) {
    if (!made_by(factor, OP_READ))
        return false;
    const Array *array = array_of(launch->call, operand(factor->node, 0));
    int64_t offset = 0;
    *layout = (FactorLayout){0};
    EACH (coordinate, read_index(factor->node)) {
        Affine form = affine_of(coordinate, launch->kernel->node->body);
        offset += form.constant * array->strides[coordinate_at];
        for (int at = 0; at < form.count; at++)
            if (!add_summand(launch, form.summands[at], array->strides[coordinate_at], layout, &offset))
                return false;
    }
    layout->data = array->data + offset * type_size(array->type);
    return true;
}

// Describes the whole fold, but for its result. Returns false unless cuBLAS could do it.
static bool find_products(const Launch *launch, MatrixProducts *p) {
    const Node *product = summed_product(launch->kernel);
    int rank = kernel_sizes(launch->kernel->node).count;
    FactorLayout factors[2];
    if (!product || rank < 2 || rank > 3 || launch->joined || !passes_checks(launch))
        return false;
    if (!find_layout(launch, operand(product, 0), factors) || !find_layout(launch, operand(product, 1), factors + 1))
        return false;
    bool is_swapped = factors[0].strides[ALONG_COLUMNS];
    FactorLayout left = factors[is_swapped], right = factors[!is_swapped];
    const int64_t *sizes = launch->frame->sizes + rank;
    *p = (MatrixProducts){
        product->results.items[0]->type,
        rank == 3 ? sizes[-3] : 1,
        sizes[-2],
        sizes[-1],
        register_of(launch->call, operand(launch->kernel->nests.items[1]->node, 0))->i,
        {left.data, left.strides[ALONG_ROWS], left.strides[ALONG_DEPTH], left.strides[ALONG_BATCH]},
        {right.data, right.strides[ALONG_DEPTH], right.strides[ALONG_COLUMNS], right.strides[ALONG_BATCH]}};
    bool is_product = !left.strides[ALONG_COLUMNS] && !right.strides[ALONG_ROWS];
    return is_product && suits_cublas(p->left, p->rows, p->depth) && suits_cublas(p->right, p->depth, p->columns) &&
           p->batch <= INT32_MAX;
}

// A small result has its parts side by side, as a batch, which fills the card. A large one takes them in turn.
static int64_t count_partials(const Scheduling *s, const MatrixProducts *p) {
    int64_t wanted = s->tuning->library_elements / s->work.elements;
    if (p->batch > 1 || wanted < 2)
        return 1;
    return larger(smaller(wanted, p->depth / SHORTEST_PART), divide_up(p->depth, LONGEST_PART));
}

bool try_library_product(const Scheduling *s) {
    MatrixProducts p;
    if (!find_products(&s->launch->base, &p))
        return false;
    bool is_large = smaller(smaller(p.rows, p.columns), p.depth) >= s->tuning->library_side &&
                    saturating_product(s->work.elements, p.depth) >= s->tuning->library_work;
    int64_t partials = count_partials(s, &p);
    if (!is_large || (partials == 1 && p.depth > (int64_t)LONGEST_PART * MOST_PARTS_IN_TURN))
        return false;
    if (!is_enabled(s->switches, SWITCH_GPU_LIBRARY_PRODUCTS) || !has_cublas())
        return false;
    int64_t parts = larger(partials, divide_up(p.depth, LONGEST_PART));
    s->frame->extents[0] = round_up(divide_up(p.depth, parts), WARP_THREADS);
    s->frame->blocks = partials > 1 ? divide_up(p.depth, s->frame->extents[0]) : 1;
    s->launch->partial_words =
        divide_up(saturating_product(s->work.elements, s->frame->blocks), (int64_t)sizeof(Word) / type_size(p.type));
    return take_switch(s->switches, SWITCH_GPU_LIBRARY_PRODUCTS);
}

bool suits_library(const Launch *launch) {
    return find_products(launch, &(MatrixProducts){0});
}

// cuBLAS cannot be stopped, so it must not follow a kernel whose check has failed.
plica_status queue_library_product(LaunchAttempt *a) {
    const Frame *frame = a->launch->frame;
    MatrixProducts whole;
    find_products(a->launch, &whole);
    int64_t extent = frame->extents[0], size = type_size(whole.type), matrix = whole.rows * whole.columns;
    bool side_by_side = frame->blocks > 1;
    plica_status status = await_if_fallible(a->call);
    for (int64_t first = 0; first < whole.depth && !status;) {
        MatrixProducts part = whole;
        part.depth = smaller(extent, whole.depth - first);
        part.left.data += first * whole.left.column_stride * size;
        part.right.data += first * whole.right.row_stride * size;
        part.result = (StridedMatrices){(char *)a->grid.partials, whole.columns, 1, matrix};
        part.accumulates = first && !side_by_side;
        if (side_by_side) {
            part.batch = (whole.depth - first) / part.depth;
            part.left.batch_stride = extent * whole.left.column_stride;
            part.right.batch_stride = extent * whole.right.row_stride;
            part.result.data += first / extent * matrix * size;
        }
        status = queue_cublas(&part, stream_of(a->call->engine), a->workspace);
        first += part.depth * (side_by_side ? part.batch : 1);
    }
    return status;
}
