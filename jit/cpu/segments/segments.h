// What the ways of running segments share.
#ifndef PLICA_CPU_SEGMENTS_SEGMENTS_H
#define PLICA_CPU_SEGMENTS_SEGMENTS_H

#include "jit/cpu/sweep.h"

// The part of a row that one tile takes.
typedef struct Stretch {
    const View *offsets;
    Term segments;    // in a row
    Term first, open; // the first segment that it meets, and the first that does not end in it
    Term begin, end;  // its elements
} Stretch;

Term offset_of(Emitter *e, const Stretch *stretch, Term segment);

// Whether its first segment began before it.
Term resumes_segment(Emitter *e, const Stretch *stretch);

// Where an element's flag is kept, or with a `field` of a fold, its value.
Address staged(Sweep *s, const Value *field, Term element);

// The flags serve all the rows of a tile.
void flag_heads(Sweep *s, const Stretch *stretch);

// The main phase, in flagged.c, staged.c and crossing.c.
void scan_stretch(Sweep *s, const Stretch *stretch);
void stage_stretch(Sweep *s, const Stretch *stretch);
void cross_stretch(Sweep *s, const Stretch *stretch);

#endif
