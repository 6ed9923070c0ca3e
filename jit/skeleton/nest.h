// What the skeletons of every back end do with a kernel's arguments, indices and results.
#ifndef PLICA_SKELETON_NEST_H
#define PLICA_SKELETON_NEST_H

#include "jit/emit/body.h"

// ---- arguments.c ----

// An emitter for a kernel and its schedule, with one lane. It has no function yet.
Emitter new_emitter(Arena *arena, LLVMModuleRef module, LLVMBuilderRef builder, Isa isa, const Kernel *kernel,
                    const Schedule *schedule);

// Loads the kernel's arguments from the frame, or takes them from the schedule where that fixes them.
void load_arguments(Emitter *e);

// One axis of the array that is `array` bytes into the frame.
Term frame_entry(const Emitter *e, size_t array, int axis);

// How many blocks the launch has cut each row into.
Term block_count(const Emitter *e);

// ---- nest.c ----

void set_index(Emitter *e, const Kernel *kernel, int axis, Term index);

// Ends the loop over an axis, whose index then has no value.
void unset_index(Emitter *e, const Kernel *kernel, int axis);

// The current index along each axis. It has no `ref` outside the loop over that axis.
Term *current_index(const Emitter *e, const Kernel *kernel);

// How many leading axes the kernel's folds and scans keep.
int row_axes(const Kernel *kernel);

// The index of the current row, and then `last`.
const Term *row_index(const Emitter *e, const Kernel *kernel, Term last);

// Whether a serial loop of the kernel's body over [begin, end) is unrolled. If so, `*count` is set to its length.
bool is_unrolled(const Emitter *e, const Kernel *kernel, Term begin, Term end, int64_t *count);

// Whether the node is a STORE of scalars. An array that an element gives needs no store, since it is made in place.
bool stores_scalars(const Node *node);

// Finds memory for the results of a kernel inside another, and binds their views.
void bind_sink_results(Emitter *e, const Kernel *kernel);

// ---- serial.c ----

// Emits a kernel inside another as plain loops. There must be one lane, and its results must have been bound.
void emit_serial_kernel(Emitter *e, const Kernel *kernel);

#endif
