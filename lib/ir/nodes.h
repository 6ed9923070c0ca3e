// What the builder's files share.
#ifndef PLICA_IR_NODES_H
#define PLICA_IR_NODES_H

#include "lib/ir/build.h"

// A node that is in no region's list yet.
Node *new_node(Builder *b, Op op, Values operands, Traits traits);

// Its next result. The rank is that of `shape`.
Value *add_result(Builder *b, Node *node, Type type, Values shape);

void append_node(Builder *b, Node *node);

// An empty region inside the current one, which it replaces as the place where nodes go.
Region *enter_region(Builder *b, Node *owner);
Value *add_parameter(Builder *b, Region *region, Type type, int rank);

// Gives an array whose sizes are not known otherwise its own DIMs as a shape.
void measure_shape(Builder *b, Value *array);

// A value equal to `op` on `operands` that needs no node of that form, or NULL.
Value *simplify(Builder *b, Op op, Values operands);

// The same, where that value is a CLAMP or a WRAP of a counter's neighbour.
Value *recognise_neighbour(Builder *b, Op op, Values operands);

// What the i64 result of a scalar node lies within.
Range result_range(const Node *node);

#endif
