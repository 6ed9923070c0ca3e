// The part of an array that subscripts select, for reading it in indexing.c and for assigning it in targets.c.
#ifndef PLICA_ELABORATE_SELECTION_H
#define PLICA_ELABORATE_SELECTION_H

#include "lib/elaborate/elaborator.h"

// How the index along one axis of the array follows from an index into the part: it is `start`, plus `step` times the
// coordinate along `own_axis` if there is a step. Or else `lookup` has it, whose axes begin at `own_axis`.
typedef struct AxisRule {
    Value *start, *step;
    Object *lookup;
    int own_axis;
} AxisRule;

// A part of an array, or of another part. The axes after those that it has coordinates for are taken whole.
typedef struct Subarray {
    const struct Subarray *outer; // the part that it is selected from, or NULL
    Values whole;                 // the shape of what it is selected from
    const Object *array;          // that, for messages
    LIST(AxisRule) coordinates;
    Values sizes;
    int lookups;  // among the coordinates
    Object *mask; // NULL, or which elements of the part are meant; its axes begin at `mask_axis`
    int mask_axis;
} Subarray;

// `array` is what `outer` selects, if that is not NULL. Only a target may have a mask.
Subarray select_part(Elaborator *e, const Object *array, Objects subscripts, const Subarray *outer);

// The shape of the part of `array`, which is the array that it was selected from, or one of its fields.
Values part_shape(Elaborator *e, const Subarray *part, const Object *array);

// From an index into that shape to the index into the array. An index that is looked up is checked here.
Values array_index(Elaborator *e, const Subarray *part, Values index);

Object *read_part(Elaborator *e, const Subarray *part, Object *array);

#endif
