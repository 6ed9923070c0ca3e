// The methods of running segmented folds and scans.
#ifndef PLICA_CPU_SEGMENTS_SEGMENTS_H
#define PLICA_CPU_SEGMENTS_SEGMENTS_H

#include "jit/cpu/sweep.h"

// The part of a row that one tile takes.
struct Portion {
    const View *offsets;
    Term segments;        // how many a row has
    Term first;           // the first segment that it meets
    Term open;            // the first segment that does not end in it
    Term begin, end;      // its elements
    LLVMValueRef staging; // the worker's staging area; NULL inside another kernel
};

// ---- segments.c ----

// Sets the sweep's portion, which all its rows share.
void prepare_segments(Sweep *s);

// The current row, in any phase.
void emit_segments(Sweep *s);

Term offset_of(Emitter *e, const Portion *portion, Term segment);

// Whether the portion's first segment began before it.
Term resumes_segment(Emitter *e, const Portion *portion);

// Entry number `place` of the staging area's flags, or of its values for a `field` of a fold.
Address staged(const Sweep *s, const Value *field, Term place);

// Writes a fold's results for a segment of the current row.
void store_segment(const Sweep *s, const Node *fold, Term segment, const Term *values);

// ---- flagged.c ----

// Flags the first element of each segment. The flags serve all the rows of a tile.
void flag_heads(Sweep *s);

void scan_under_flags(Sweep *s);

// ---- staged.c ----

void fold_staged(Sweep *s);

// ---- crossing.c ----

void fold_across_segments(Sweep *s);

#endif
