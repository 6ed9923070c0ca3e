// The library asks little of its caller's stack. Work that needs more than is left there moves to a stack of the
// library's own, on the same thread.
#ifndef PLICA_BASE_STACK_H
#define PLICA_BASE_STACK_H

#include "plica.h"

enum {
    // For whatever does not recurse over a program. The deepest is the sort, at 8 KiB for each digit of a key.
    SHALLOW_STACK = 768 << 10,
    // For the compiler and LLVM, with a program at the language's limits.
    DEEP_STACK = 8 << 20,
    // The largest frame of a kernel that SHALLOW_STACK allows for.
    USUAL_FRAME = 128 << 10,
};

typedef plica_status StackWork(void *state);

// Whether that many bytes are left. On a stack that is not the thread's own, such as a coroutine's, none are.
bool stack_has_room(int64_t bytes);

// Runs `work` where it has that many bytes and returns its status, or else fails with PLICA_ERROR_MEMORY. No longjmp()
// may leave `work`.
plica_status run_with_stack(int64_t bytes, StackWork *work, void *state);

// Runs `work` on the stack that the host called from. Interpreters and garbage collectors know only that one.
plica_status run_on_hosts_stack(StackWork *work, void *state);

#endif
