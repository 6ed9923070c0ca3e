// Spin locks:
//
//     for (done = false; !done; pause()) if (exchange(lock, HELD) != HELD) { ...; exchange(lock, after); done = true; }
//
// A lock is released in the branch that took it, so the lanes of a warp never wait for one of their own that cannot
// run. Whoever loses a lock in the device's memory sleeps for longer each time.
#include "jit/gpu/permute.h"

// In nanoseconds. Sleepers wake together, so only one of them gets the lock in each pause. A long pause is therefore
// only for crowds that would otherwise keep the holder from memory.
enum { SHORTEST_PAUSE = 64, LONGEST_PAUSE_OF_BLOCKS = 256, LONGEST_PAUSE = 1 << 15 };

static Term exchange(Emitter *e, const HeldLock *lock, PlaceState state) {
    return atomic_at(e, LLVMAtomicRMWBinOpXchg, lock->locks, lock->number,
                     constant(e, PLICA_I32, (Scalar){.i = state}));
}

HeldLock lock_begin(Emitter *e, const View *locks, Term number, Rivals rivals) {
    HeldLock lock = {locks, number, rivals};
    lock.pause = variable(e, constant(e, PLICA_U32, (Scalar){.u = SHORTEST_PAUSE}), false);
    lock.wait = cycle_begin(e);
    lock.before = exchange(e, &lock, PLACE_HELD);
    lock.held = if_begin(e, with(e, OP_NE, lock.before, PLACE_HELD));
    (rivals == THREADS_OF_BLOCK ? fence_in_block : fence)(e);
    return lock;
}

void lock_end(Emitter *e, HeldLock lock, PlaceState after) {
    (lock.rivals == THREADS_OF_BLOCK ? fence_in_block : fence)(e);
    exchange(e, &lock, after);
    if_end(e, lock.held);
    // The compiler must not see that the loop ends just when the branch was taken, or it moves the branch out.
    Term before = instruction(e, PLICA_I32, "mov.u32 $0, $1;", "=r,r", REFS(lock.before.ref));
    continue_if(e, with(e, OP_EQ, before, PLACE_HELD), lock.wait.exit);
    if (lock.rivals != THREADS_OF_BLOCK) {
        int longest = lock.rivals == ALL_THREADS ? LONGEST_PAUSE : LONGEST_PAUSE_OF_BLOCKS;
        instruction(e, 0, "nanosleep.u32 $0;", "r", REFS(get(e, lock.pause).ref));
        set(e, lock.pause, with(e, OP_MIN, with(e, OP_MUL, get(e, lock.pause), 2), longest));
    }
    poll_stop(e);
    cycle_end(e, lock.wait);
}
