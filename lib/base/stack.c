#include "lib/base/stack.h"

#include "lib/base/error.h"
#include "lib/base/list.h"
#include "lib/base/numbers.h"
#include "lib/base/reserve.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

// These are there only when the program runs under AddressSanitizer, which must be told of each move.
void __sanitizer_start_switch_fiber(void **saved, const void *low, size_t bytes) __attribute__((weak));
void __sanitizer_finish_switch_fiber(void *saved, const void **old_low, size_t *old_bytes) __attribute__((weak));

enum {
    GUARD_BYTES = 64 << 10, // the largest page
    SLACK_BYTES = 2 << 20,  // lets work that has moved ask for as much again without another move
    SHELF_SLOTS = 64,
};

typedef struct Bounds {
    uintptr_t low, high;
} Bounds;

// One visit to another stack.
typedef struct Move {
    uintptr_t departure; // the stack pointer that was left behind; first, for switch_stack()
    StackWork *work;
    void *state;
    plica_status status;
    const void *sanitized_low; // the stack that was left, as AddressSanitizer knows it
    size_t sanitized_bytes;
} Move;

typedef struct Place {
    bool is_known;
    Bounds bounds;       // of the stack that the thread is on
    Bounds hosts_bounds; // while it is away from the host's
    Move *from_host;     // NULL unless it is
} Place;

static _Thread_local Place place;

// ---- The thread's own stack ----

// The main thread's ends with the program's name. pthread_getattr_np() would read all of /proc/self/maps to find it.
static Bounds main_bounds(void) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_STACK, &limit);
    uintptr_t high = getauxval(AT_EXECFN), bytes = limit.rlim_cur < DEEP_STACK ? limit.rlim_cur : DEEP_STACK;
    return (Bounds){high - bytes + GUARD_BYTES, high};
}

static Bounds thread_bounds(void) {
    pthread_attr_t attributes;
    void *low;
    size_t bytes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return (Bounds){0};
    pthread_attr_getstack(&attributes, &low, &bytes);
    pthread_attr_destroy(&attributes);
    return (Bounds){(uintptr_t)low, (uintptr_t)low + bytes};
}

static bool is_within(Bounds bounds, uintptr_t address) {
    return bounds.low <= address && address < bounds.high;
}

__attribute__((noinline)) static void find_place(uintptr_t here) {
    Bounds main = main_bounds();
    place = (Place){true, is_within(main, here) ? main : thread_bounds()};
}

bool stack_has_room(int64_t bytes) {
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    if (!place.is_known)
        find_place(here);
    return is_within((Bounds){place.bounds.low + (uintptr_t)bytes, place.bounds.high}, here);
}

// ---- Spare stacks ----

// Stacks of the two usual sizes are kept for reuse, in slots that are swapped without a lock.
typedef struct Shelf {
    int64_t bytes;
    _Atomic(char *) slots[SHELF_SLOTS];
} Shelf;

static Shelf shelves[] = {{SLACK_BYTES}, {DEEP_STACK + SLACK_BYTES}};

static Shelf *shelf_for(int64_t bytes) {
    for (Shelf *shelf = shelves; shelf < shelves + COUNT_OF(shelves); shelf++)
        if (bytes + SLACK_BYTES / 4 <= shelf->bytes)
            return shelf;
    return NULL;
}

static char *unshelve(Shelf *shelf) {
    char *stack = NULL;
    for (int at = 0; at < SHELF_SLOTS && !stack; at++)
        // Acquire: pairs with shelve().
        if (atomic_load_explicit(&shelf->slots[at], memory_order_relaxed))
            stack = atomic_exchange_explicit(&shelf->slots[at], NULL, memory_order_acquire);
    return stack;
}

static bool shelve(Shelf *shelf, char *stack) {
    for (int at = 0; at < SHELF_SLOTS; at++)
        // Release: pairs with unshelve().
        if (atomic_compare_exchange_strong_explicit(&shelf->slots[at], &(char *){NULL}, stack, memory_order_release,
                                                    memory_order_relaxed))
            return true;
    return false;
}

static void unmap_spare_stacks(void) {
    for (Shelf *shelf = shelves; shelf < shelves + COUNT_OF(shelves); shelf++)
        for (char *stack; (stack = unshelve(shelf));)
            munmap(stack, (size_t)shelf->bytes);
}

// Its first GUARD_BYTES cannot be touched.
static char *map_stack(int64_t bytes) {
    add_keeper(KEEPER_STACKS, unmap_spare_stacks);
    char *stack = map_pages((size_t)bytes, MAP_STACK | MAP_NORESERVE);
    if (!stack || mprotect(stack, GUARD_BYTES, PROT_NONE) == 0)
        return stack;
    munmap(stack, (size_t)bytes);
    return NULL;
}

// ---- Moving ----

// Notes the stack pointer in `move`, and calls arrive(move) with the stack pointer at `top`. Debuggers and unwinders
// can follow the frame pointer back. swapcontext() would make system calls, which take longer than a small call does.
void switch_stack(Move *move, void (*arrive)(Move *), uintptr_t top) __attribute__((visibility("hidden")));

#if defined(__x86_64__)
#define SWITCH_STACK                                               \
    "push %rbp\n .cfi_def_cfa_offset 16\n .cfi_offset %rbp, -16\n" \
    "mov %rsp, %rbp\n .cfi_def_cfa_register %rbp\n"                \
    "mov %rsp, (%rdi)\n"                                           \
    "mov %rdx, %rsp\n"                                             \
    "call *%rsi\n"                                                 \
    "leave\n .cfi_def_cfa %rsp, 8\n"                               \
    "ret\n"
#else
#define SWITCH_STACK                                                                                   \
    "stp x29, x30, [sp, -16]!\n .cfi_def_cfa_offset 16\n .cfi_offset x29, -16\n .cfi_offset x30, -8\n" \
    "mov x29, sp\n .cfi_def_cfa_register x29\n"                                                        \
    "str x29, [x0]\n"                                                                                  \
    "mov sp, x2\n"                                                                                     \
    "blr x1\n"                                                                                         \
    "mov sp, x29\n"                                                                                    \
    "ldp x29, x30, [sp], 16\n .cfi_def_cfa sp, 0\n .cfi_restore x29\n .cfi_restore x30\n"              \
    "ret\n"
#endif

__asm__(".pushsection .text\n .p2align 4\n .globl switch_stack\n .hidden switch_stack\n"
        ".type switch_stack, %function\n switch_stack:\n .cfi_startproc\n" SWITCH_STACK
        ".cfi_endproc\n .size switch_stack, . - switch_stack\n .popsection");

static void arrive(Move *move) {
    if (__sanitizer_finish_switch_fiber)
        __sanitizer_finish_switch_fiber(NULL, &move->sanitized_low, &move->sanitized_bytes);
    move->status = move->work(move->state);
    if (__sanitizer_start_switch_fiber)
        __sanitizer_start_switch_fiber(NULL, move->sanitized_low, move->sanitized_bytes);
}

// `whole` is the stack that `top` is in.
static plica_status make_move(Move *move, Place destination, Bounds whole, uintptr_t top) {
    Place origin = place;
    void *saved = NULL;
    place = destination;
    if (__sanitizer_start_switch_fiber)
        __sanitizer_start_switch_fiber(&saved, (const void *)whole.low, whole.high - whole.low);
    switch_stack(move, arrive, top);
    if (__sanitizer_finish_switch_fiber)
        __sanitizer_finish_switch_fiber(saved, NULL, NULL);
    place = origin;
    return move->status;
}

static plica_status run_on(Bounds bounds, StackWork *work, void *state) {
    Move move = {.work = work, .state = state};
    Place destination = place.from_host ? place : (Place){true, .hosts_bounds = place.bounds, .from_host = &move};
    destination.bounds = bounds;
    return make_move(&move, destination, bounds, bounds.high);
}

plica_status run_with_stack(int64_t bytes, StackWork *work, void *state) {
    if (stack_has_room(bytes))
        return work(state);
    Shelf *shelf = shelf_for(bytes);
    int64_t size = shelf ? shelf->bytes : round_up(bytes + SLACK_BYTES, GUARD_BYTES);
    char *stack = shelf ? unshelve(shelf) : NULL;
    if (!stack && !(stack = map_stack(size)))
        return error_set(PLICA_ERROR_MEMORY, "out of memory for a stack");
    plica_status status = run_on((Bounds){(uintptr_t)stack + GUARD_BYTES, (uintptr_t)(stack + size)}, work, state);
    if (!shelf || !shelve(shelf, stack))
        munmap(stack, (size_t)size);
    return status;
}

plica_status run_on_hosts_stack(StackWork *work, void *state) {
    const Move *first = place.from_host;
    if (!first)
        return work(state);
    Bounds whole = {(uintptr_t)first->sanitized_low, (uintptr_t)first->sanitized_low + first->sanitized_bytes};
    return make_move(&(Move){.work = work, .state = state}, (Place){true, place.hosts_bounds}, whole, first->departure);
}
