// READs, and the border operators that their indices may go through.
#ifndef PLICA_EMIT_READ_H
#define PLICA_EMIT_READ_H

#include "jit/emit/memory.h"

Term emit_border(Emitter *e, const Node *border);

// Whether the operand of an INSIDE or of a border operator is within its size.
Term emit_inside(Emitter *e, const Node *guard);

// The axis along which adjacent lanes of a READ cross a border, if that is all that they do; or -1.
int crossed_axis(const Emitter *e, const Node *read, const View *view, const Term *index);

// Loads the lanes that are in range as a vector. The few others take an edge element, or are loaded one by one.
Term read_across_border(Emitter *e, const View *view, Term *index, int axis, const Node *read);

// Whether a READ of the next element or the one before, through `border`, is as quick at a border as in the interior.
bool splices(const Emitter *e, const Node *read, const Node *border, int lanes);

// Changes one coordinate of `index`, and loads from there.
Term load_along(Emitter *e, const View *view, Term *index, int axis, Term coordinate);

// For an INSIDE or a border operator on a counter plus a small constant: that constant, if the neighbour is best
// shifted in from the next vector; otherwise 0. To be assumed, such a node needs that whole vector in range.
int neighbour_shift(const Emitter *e, const Node *guard, int lanes);

// Whether a READ is in range in every lane, whatever branches it stands in.
bool is_safe_read(const Emitter *e, const Node *read);

Term emit_read(Emitter *e, const Node *read);

// Whether a READ is of neighbouring elements, which a mask with no lane set loads as cheaply as a branch skips them.
bool loads_one_vector(const Emitter *e, const Node *read);

// Such a READ in the lanes where `wanted` holds, which may be none. The others get zero.
Term read_where(Emitter *e, const Node *read, Term wanted);

#endif
