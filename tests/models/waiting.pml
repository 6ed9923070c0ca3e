// sleep_unless() and wake_sleeper() of runtime/sched/waiting.c, over a futex. Define THREADS first.
//
// Thread 0 has a word of its own, and the rest share one. A futex may return early, but nothing may rely on that.

byte sleepers[2];
bool is_blocked[THREADS];

#define WORD(thread) sleepers[thread > 0]
#define BIT(thread) (1 << thread)

// The model supplies look_for_work(), which sets `got`.
inline sleep_unless_ready() {
#ifdef BUG_LOOKS_BEFORE_FLAGGING
    look_for_work();
    WORD(me) = WORD(me) | BIT(me);
#else
    WORD(me) = WORD(me) | BIT(me);
    look_for_work();
#endif
    if
    :: d_step { got -> WORD(me) = WORD(me) & ~BIT(me); got = false }
    :: else
    fi;
    wait_while_flagged()
}

inline wait_while_flagged() {
    do
    :: seen = WORD(me);
        if
        :: d_step { !(seen & BIT(me)) -> seen = 0 } break
#ifdef BUG_FUTEX_DOES_NOT_COMPARE
        :: d_step { seen & BIT(me) -> is_blocked[me] = true; seen = 0 }
#else
        :: d_step { seen & BIT(me) -> is_blocked[me] = (WORD(me) == seen); seen = 0 }
#endif
            !is_blocked[me]
        :: d_step { seen & BIT(me) -> seen = 0 }
        fi
    od;
    skip
}

inline wake_sleeper(thread) {
    if
    :: WORD(thread) & BIT(thread) ->
        if
        :: d_step { WORD(thread) & BIT(thread) -> WORD(thread) = WORD(thread) & ~BIT(thread) }
            is_blocked[thread] = false
        :: else
        fi
    :: else
    fi
}
