// A counted loop of one stencil, as waves.c runs it and bands.c cuts it up.
#ifndef PLICA_CPU_WAVE_H
#define PLICA_CPU_WAVE_H

#include "runtime/cpu/launch.h"

enum { WAVE_BYTES = 768 * 1024 }; // what a wave may keep in the second-level cache
enum { MOST_STEPS = 32 };

typedef struct Wave {
    Launch *launch;
    const Node *loop;
    int axis;                   // that of the rows: 0, or the last that is joined to it
    int64_t reach, rows, chunk; // in rows
    int64_t unit;               // of those: a cache line, if rows are single elements
    int64_t bands;
    int64_t columns, block, lean; // along axis 1; without blocks, `lean` is 0
    int64_t first_step, steps;    // of the current sweep
    char *frames;                 // one for each worker
    Word *arguments;              // the kernel's, for each step of the current sweep
} Wave;

static inline size_t argument_bytes(const Launch *launch) {
    return sizeof(Word) * (size_t)launch->kernel->words;
}

static inline size_t frame_bytes(const Launch *launch) {
    return (size_t)round_up((int64_t)(sizeof(Frame) + argument_bytes(launch)), 2 * (int64_t)MEMORY_ALIGNMENT);
}

static inline Word *arguments_at(const Wave *wave, int64_t step) {
    return wave->arguments + step * wave->launch->kernel->words;
}

// Chooses the bands, the blocks and the chunks, and returns the most steps for a sweep.
int64_t shape_wave(Wave *wave);

void copy_frames(const Wave *wave);

// The steps of the current sweep, over the whole array.
void sweep_wave(Wave *wave);

#endif
