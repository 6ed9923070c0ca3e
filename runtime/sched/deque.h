// A Chase-Lev deque of ranges of tiles. Its owner pushes and pops at the bottom; any thread steals from the top.
//
// Both ends are sequentially consistent: of a pop and a steal that want the same range, at least one sees the other.
// tests/models/deque.pml mirrors this file.
#ifndef PLICA_SCHED_DEQUE_H
#define PLICA_SCHED_DEQUE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct TileRange {
    int64_t first, end;
} TileRange;

// Ranges are pushed by halving, so there are never more of them than a tile's number has bits.
enum { DEQUE_CAPACITY = 64 };

// All zero is empty.
typedef struct Deque {
    _Atomic int64_t top;    // advanced by whoever takes the oldest range
    _Atomic int64_t bottom; // written by the owner
    struct {
        _Atomic int64_t first, end;
    } ranges[DEQUE_CAPACITY]; // written by the owner; a thief that reads a stale one then fails to advance `top`
} Deque;

static inline TileRange deque_read(const Deque *deque, int64_t position) {
    return (TileRange){atomic_load_explicit(&deque->ranges[position % DEQUE_CAPACITY].first, memory_order_relaxed),
                       atomic_load_explicit(&deque->ranges[position % DEQUE_CAPACITY].end, memory_order_relaxed)};
}

static inline bool deque_is_empty(const Deque *deque) {
    return atomic_load(&deque->top) >= atomic_load(&deque->bottom);
}

static inline void deque_push(Deque *deque, TileRange range) {
    int64_t bottom = atomic_load_explicit(&deque->bottom, memory_order_relaxed);
    atomic_store_explicit(&deque->ranges[bottom % DEQUE_CAPACITY].first, range.first, memory_order_relaxed);
    atomic_store_explicit(&deque->ranges[bottom % DEQUE_CAPACITY].end, range.end, memory_order_relaxed);
    // Publishes the range, and the job that it is part of, to deque_peek().
    atomic_store(&deque->bottom, bottom + 1);
}

// Takes the range at `top`, unless another thread has got there first.
static inline bool deque_take(Deque *deque, int64_t top) {
    return atomic_compare_exchange_strong(&deque->top, &top, top + 1);
}

static inline bool deque_pop(Deque *deque, TileRange *range) {
    if (deque_is_empty(deque))
        return false;
    int64_t last = atomic_fetch_sub(&deque->bottom, 1) - 1, top = atomic_load(&deque->top);
    *range = deque_read(deque, last);
    if (top < last)
        return true;
    // The only range left goes to whoever advances `top`.
    bool won = top == last && deque_take(deque, top);
    atomic_store(&deque->bottom, last + 1);
    return won;
}

// Gives the oldest range and its `*top`, which a thief may then take.
static inline bool deque_peek(const Deque *deque, int64_t *top, TileRange *range) {
    *top = atomic_load(&deque->top);
    if (*top >= atomic_load(&deque->bottom))
        return false;
    *range = deque_read(deque, *top);
    return true;
}

#endif
