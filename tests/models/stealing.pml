// One owner pushes and pops in any order while two thieves steal, and the slots wrap round.
// Every range is taken exactly once, and none is torn.
#define DEQUES 1
#define CAPACITY 2
#define RANGES 5
#define THIEVES 2
#include "deque.pml"

bool taken[RANGES + 1];
byte pushed, taken_count, busy_thieves;

// Range k is [k, k + 1), from 1.
inline note_taken() {
    d_step {
        if
        :: got -> assert(first > 0 && end == first + 1 && !taken[first]); taken[first] = true; taken_count++
        :: else
        fi;
        first = 0; end = 0
    }
}

active proctype owner() {
    DEQUE_LOCALS;
    do
    :: pushed < RANGES && deques[0].bottom - deques[0].top < CAPACITY ->
        pushed++;
        deque_push(0, pushed, pushed + 1)
    :: deque_pop(0);
        note_taken();
        if
        :: !got && pushed == RANGES -> break
        :: else
        fi
    od;
    busy_thieves == 0;
    assert(taken_count == RANGES)
}

active [THIEVES] proctype thief() {
    DEQUE_LOCALS;
    byte position; // for one of the bugs
end_of_thief:
    do
    :: deque_peek(0);
        if
#ifdef BUG_READS_AFTER_TAKING
        :: got -> position = seen_top; atomic { deque_take(0); busy_thieves++ } deque_read(0, position);
#else
        :: got -> atomic { deque_take(0); busy_thieves++ }
#endif
            atomic { note_taken(); busy_thieves-- }
        :: else
        fi
    od
}
