// The state of emitting LLVM code for a kernel. One emitter serves any number of lanes, under a mask.
//
// Code runs only while at least one lane is active. An inactive lane holds an arbitrary value, never poison, and the
// mask keeps it from memory and from CHECKs.
#ifndef PLICA_LLVM_EMITTER_H
#define PLICA_LLVM_EMITTER_H

#include "lib/plan/frame.h"
#include "lib/plan/schedule.h"
#include "lib/plan/target.h"

#include <llvm-c/Core.h>

typedef struct Emitter Emitter;
typedef struct Pacer Pacer;
typedef struct View View;

// A scalar of the IR, in every lane. It is uniform (one scalar), linear (an i64 scalar for lane 0, and a constant
// `step` from lane to lane) or varying (a vector).
typedef struct Term {
    LLVMValueRef ref;
    Type type;
    bool varying;
    int64_t step;
    // Only a speculated index has these. Each lane is then `ref` plus its own constant, as those of i / 2 or i % 2 are.
    const int64_t *rises;
    // The rest say where a varying term came from, so that one lane can be had without taking the vector apart.
    LLVMValueRef home;           // memory that holds the term for as long as it is used, or NULL
    const View *source;          // the array that `home` is in
    const struct Term *narrower; // the integers that the term was widened from, or NULL
} Term;

// What is known of a test. For a border operator, HOLDS says that the operator changes nothing.
typedef enum Assumption { NOT_ASSUMED, HOLDS, FAILS, LANES_AGREE } Assumption;

// What a CPU and a GPU each do in their own way.
typedef struct Platform {
    void (*emit_kernel)(Emitter *e, const Node *kernel);     // emits a kernel inside the one being compiled
    void (*leave)(Emitter *e, int status);                   // ends the kernel, and the current block
    void (*poll)(Emitter *e);                                // leaves if another thread has failed
    void (*grow)(Emitter *e, LLVMValueRef slot, Term bytes); // gives a scratch slot more memory
    void (*sort)(Emitter *e, const Node *sort);              // sorts a local array, whose result has its memory
    void (*print)(Emitter *e, const Node *print);            // prints a line for each active lane
    // Calls the platform's library of scalar maths functions. NULL where maths functions run in vectors.
    LLVMValueRef (*maths)(Emitter *e, Op op, Type type, LLVMValueRef x, LLVMValueRef y);
    // Has only one of the threads that share the local arrays run what `emit` emits. NULL where none are shared.
    void (*alone)(Emitter *e, const Node *node, void (*emit)(Emitter *, const Node *));
} Platform;

struct Emitter {
    Arena *arena;
    const Kernel *root;
    const Schedule *schedule; // NULL in code that belongs to no kernel
    Isa isa;
    const Platform *platform;
    LLVMModuleRef module;
    LLVMBuilderRef builder;

    LLVMValueRef frame;  // the address of the launch's Frame
    LLVMValueRef worker; // the address of the thread's Worker
    Term zero;           // an i64 zero whose value LLVM cannot see

    // Only the functions of lanes.h change these three.
    int lanes;
    LLVMValueRef mask; // NULL when every lane is active
    bool full;         // every lane stands for an element, even where a branch has masked it off

    Term *terms;         // by scalar value
    View **views;        // by array value; for the result of a READ, a transposed copy of its array, if there is one
    View **partials;     // by result of a FOLD, SCAN or COMPACT: its totals for each block of each row
    const Node **guards; // by index value: the assumed node that keeps it in range, or NULL
    Assumption *assumed; // by node
    Pacer *pacer;        // set by emit_body(); NULL outside a body that has the lanes
};

static inline bool is_uniform(Term term) {
    return !term.varying && !term.step;
}

static inline Term uniform(Type type, LLVMValueRef ref) {
    return (Term){ref, type, false, 0};
}

static inline Term varying(Type type, LLVMValueRef ref) {
    return (Term){ref, type, true, 0};
}

// Whether every loop watches the stop flag.
static inline bool polls_in_loops(const Emitter *e) {
    return e->schedule && e->schedule->polls;
}

static inline bool may_take_shortcut(const Emitter *e, Switch which) {
    return is_enabled(e->root->function->switches, which);
}

// As take_switch(), this is asked last.
static inline bool take_shortcut(const Emitter *e, Switch which) {
    return take_switch(e->root->function->switches, which);
}

static inline LLVMContextRef context_of(const Emitter *e) {
    return LLVMGetModuleContext(e->module);
}

// The function that code is being added to.
static inline LLVMValueRef function_of(const Emitter *e) {
    return LLVMGetBasicBlockParent(LLVMGetInsertBlock(e->builder));
}

#endif
