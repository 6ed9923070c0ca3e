// runtime/sched/deque.h, with one step for each atomic access. Define DEQUES and CAPACITY first.

typedef Deque {
    byte top = 1, bottom = 1; // so that `bottom - 1` fits a byte
    byte firsts[CAPACITY], ends[CAPACITY]
}
Deque deques[DEQUES];

// What a thread that uses these declares.
#define DEQUE_LOCALS byte seen_top, first, end; bool got

inline deque_read(d, position) {
    first = deques[d].firsts[(position) % CAPACITY];
    end = deques[d].ends[(position) % CAPACITY]
}

inline deque_is_empty(d, is_empty) {
    seen_top = deques[d].top;
    d_step { is_empty = (seen_top >= deques[d].bottom); seen_top = 0 }
}

// Only the owner writes `bottom`, so its own reading of it is no step.
inline deque_push(d, low, high) {
#ifdef BUG_PUBLISHES_EARLY
    deques[d].bottom++;
    deques[d].firsts[(deques[d].bottom - 1) % CAPACITY] = low;
    deques[d].ends[(deques[d].bottom - 1) % CAPACITY] = high
#else
    deques[d].firsts[deques[d].bottom % CAPACITY] = low;
    deques[d].ends[deques[d].bottom % CAPACITY] = high;
    deques[d].bottom++
#endif
}

inline deque_take(d) {
    d_step {
        got = (deques[d].top == seen_top);
        deques[d].top = deques[d].top + got;
        seen_top = 0
    }
}

inline deque_pop(d) {
    if
    :: deques[d].top >= deques[d].bottom -> got = false
    :: else ->
#ifdef BUG_STORE_IS_BUFFERED
        // What x86 would do if lowering `bottom` were a plain store.
        seen_top = deques[d].top;
        deques[d].bottom--;
#else
        deques[d].bottom--;
        seen_top = deques[d].top;
#endif
        d_step { deque_read(d, deques[d].bottom) }
        if
        :: d_step { seen_top < deques[d].bottom -> got = true; seen_top = 0 }
        :: else ->
            if
#ifdef BUG_LAST_IS_NOT_CONTESTED
            :: seen_top == deques[d].bottom -> got = true; deques[d].top = seen_top + 1
#else
            :: seen_top == deques[d].bottom -> deque_take(d)
#endif
            :: else -> got = false
            fi;
            d_step { deques[d].bottom++; seen_top = 0 }
        fi
    fi
}

inline deque_peek(d) {
    seen_top = deques[d].top;
    got = (seen_top < deques[d].bottom);
    if
    :: got -> deque_read(d, seen_top)
    :: else -> seen_top = 0
    fi
}
