// A permute that only adds a constant to a small target leaves the counting to the runtime:
//
//     for (each vector of each tile) {
//         (append the kept lanes' places to the tray, as bytes)
//         if (length >= TALLY_LENGTH)
//             tally(tray, length, target), length = 0;
//     }
//     tally(tray, length, target);
#include "jit/cpu/permute/permute.h"
#include "lib/base/tray.h"

_Static_assert(TALLY_LENGTH + MOST_LANES <= LONGEST_TALLY, "any vector fits on a tray that is not yet full");

// The places that are yet to be counted.
typedef struct Tray {
    LLVMValueRef places;
    Variable length;
} Tray;

static void empty_tray(Emitter *e, const Tray *tray, LLVMValueRef upcoming, int element_size) {
    const Node *permute = e->root->permute;
    const View *target = e->views[permute->results.items[0]->id];
    Term addend = cast_term(e, PLICA_I64, term_of(e, sink_values(permute).items[0]));
    call_address(e, load_pointer(e, e->frame, offsetof(Frame, services.tally)), LLVMVoidTypeInContext(context_of(e)),
                 REFS(tray->places, get(e, tray->length).ref, target->data, view_elements(e, target).ref,
                      integer(e, target->type).ref, addend.ref, upcoming, integer(e, element_size).ref));
    set(e, tray->length, integer(e, 0));
}

static Term place_in_target(Emitter *e, const Node *permute) {
    const View *target = e->views[permute->results.items[0]->id];
    Term place = constant(e, PLICA_U8, (Scalar){0});
    EACH (coordinate, permute_index(permute)) {
        Term own = cast_term(e, PLICA_U8, term_of(e, coordinate));
        place = binary(e, OP_ADD, binary(e, OP_MUL, place, cast_term(e, PLICA_U8, target->sizes[coordinate_at])), own);
    }
    return place;
}

// The order of a whole vector's places does not matter, and laying its halves over each other is quicker than shuffles.
static LLVMValueRef bytes_in_any_order(Emitter *e, Term place) {
    int lanes = e->lanes;
    for (int bytes = 1; bytes < type_size(place.type); bytes *= 2) {
        LaneScope outer = enter_lanes(e, lanes / bytes / 2);
        Term upper = with(e, OP_SHL, lanes_from(e, place, e->lanes), 8 * (int64_t)bytes);
        place = binary(e, OP_OR, lanes_from(e, place, 0), upper);
        leave_lanes(e, outer);
    }
    return LLVMBuildBitCast(e->builder, place.ref, LLVMVectorType(memory_type(e, PLICA_U8), (unsigned)lanes), "");
}

static LLVMValueRef all_places(Emitter *e, const Node *permute) {
    Term index = term_of(e, permute_index(permute).items[0]);
    index = index.narrower ? *index.narrower : index;
    if (permute_index(permute).count == 1 && index.varying && !e->mask && e->lanes >= 2 * type_size(index.type))
        return bytes_in_any_order(e, index);
    return vector_of(e, place_in_target(e, permute));
}

// Where the widest stream that the body reads has got to.
static void note_stream(Emitter *e, const Node *permute, LLVMValueRef *address, int *size) {
    EACH (node, permute->parent->nodes) {
        if (node == permute)
            return;
        Term read = node->op == OP_READ ? term_of(e, node->results.items[0]) : (Term){0};
        if (read.home && read.source->argument && type_size(read.type) > *size)
            *address = read.home, *size = type_size(read.type);
    }
}

static void put_on_tray(Emitter *e, const Carrier *carrier) {
    const Tray *tray = carrier->state;
    const Node *permute = carrier->sink;
    Term keep = term_of(e, sink_keep(permute)), length = get(e, tray->length);
    Term added;
    LLVMValueRef end = nth_element(e, PLICA_U8, tray->places, length.ref);
    if (e->lanes == 1) {
        LLVMBuildStore(e->builder, place_in_target(e, permute).ref, end);
        added = cast_term(e, PLICA_I64, keep);
    } else if (is_known(keep, true)) {
        store_vector(e, PLICA_U8, end, all_places(e, permute), NULL);
        added = e->mask ? count_lanes(e, e->mask) : integer(e, e->lanes);
    } else {
        LLVMValueRef kept = mask_where(e, keep);
        store_compressed(e, PLICA_U8, end, vector_of(e, place_in_target(e, permute)), kept, true);
        added = count_lanes(e, kept);
    }
    set(e, tray->length, binary(e, OP_ADD, length, added));
    Branch full = rarely_begin(e, with(e, OP_GE, get(e, tray->length), TALLY_LENGTH));
    LLVMValueRef upcoming = tray->places;
    int element_size = 0;
    note_stream(e, permute, &upcoming, &element_size);
    empty_tray(e, tray, upcoming, element_size);
    if_end(e, full);
}

Carrier *begin_tally(Emitter *e) {
    static const SinkMethod method = {put_on_tray};
    Tray tray = {stack_room(e, LLVMArrayType2(memory_type(e, PLICA_U8), TALLY_ROOM)),
                 variable(e, integer(e, 0), false)};
    LLVMSetAlignment(tray.places, MOST_LANES);
    Carrier *carrier = NEW(e->arena, Carrier);
    *carrier = (Carrier){e->root->permute, .method = &method, .state = arena_copy(e->arena, &tray, sizeof tray)};
    return carrier;
}

void end_tally(Emitter *e, const Carrier *tally) {
    const Tray *tray = tally->state;
    empty_tray(e, tray, tray->places, 0);
}
