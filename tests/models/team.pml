// runtime/sched/team.c with the workers' loop of scheduler.c: a caller runs JOBS jobs, a second perhaps as the first's
// continuation, and then ends the workers. A spin may end at any moment, and every batch is one tile.
//
// - Every tile runs once, in its own job, and before the caller returns.
// - Only threads within the job's width take part, and none steals while its own share waits.
// - One tile of each job waits for all the others, so a lost wake-up is a deadlock.
//
// Define THREADS (2 or 3), TILES (from THREADS to 8) and JOBS (1 or 2).
#define DEQUES THREADS
#define CAPACITY 2
#include "deque.pml"

#define WIDTH(of) ((of) % 4)
#define ALL_TILES ((1 << TILES) - 1)
#define SHARE_START(width, seat) (TILES / (width) * (seat) + ((seat) < TILES % (width) -> (seat) : TILES % (width)))

byte ticket, pending, claimed[THREADS];
byte job;       // which the team describes, from 1
bool has_after; // likewise
bool ending;
byte ran[JOBS + 1], waiting_tile; // for the checks: the tiles that have run, as bits; and the one that waits

#define LOCALS DEQUE_LOCALS; byte seen, own_ticket, seat, step, taken_first; bool continued, has_pushed

// The policy may give any width from 2.
inline start_job(number, continues) {
    pending = TILES + continues;
    d_step { job = number; has_after = continues }
    if
    :: ticket = number * 4 + 2
    :: THREADS > 2 -> ticket = number * 4 + THREADS
    fi
}

inline look_for_work() {
    if
    :: (me == 0 -> pending == 0 : ending) -> got = true
    :: else ->
        own_ticket = ticket;
        do
        :: d_step { seat >= WIDTH(own_ticket) || me >= WIDTH(own_ticket) -> got = false } break
        :: else ->
            if
            :: claimed[seat] < own_ticket -> got = true
            :: else -> deque_is_empty(seat, got); got = !got
            fi;
            if
            :: got -> break
            :: d_step { !got -> seat++ }
            fi
        od;
        skip;
        d_step { seat = 0; own_ticket = 0 }
    fi
}

#include "waiting.pml"

inline call_for_help() {
#ifndef BUG_CALLER_IS_NOT_CALLED
    wake_sleeper(0);
#endif
    wake_sleeper(1);
#if THREADS > 2
    if
    :: WIDTH(ticket) > 2 -> wake_sleeper(2)
    :: else
    fi
#endif
}

inline run_tile() {
    d_step {
        first != waiting_tile || (ran[job] | 1 << first) == ALL_TILES;
        assert(!(ran[job] & 1 << first) && job == ticket / 4 && ran[job - 1] == ALL_TILES);
        assert(me < WIDTH(ticket) && claimed[me] == ticket);
        ran[job] = ran[job] | 1 << first;
        step = first + 1 - taken_first
    }
}

// `step` holds how many tiles have run.
inline end_tiles() {
    seen = has_after;
    d_step { pending = pending - step; got = (pending == seen); step = 0; taken_first = 0 }
    if
    :: got ->
        if
        :: d_step { seen -> seen = 0; assert(job == 1) } start_job(2, false)
        :: else
        fi;
#ifndef BUG_END_IS_NOT_ANNOUNCED
        wake_sleeper(0)
#endif
    :: else -> seen = 0
    fi
}

inline run_range() {
    taken_first = first;
    do
    :: end - first >= 2 ->
        deque_push(me, first + (end - first) / 2, end);
        d_step { end = first + (end - first) / 2; has_pushed = true }
    :: else ->
        if
#ifdef BUG_CALLS_FOR_HELP_ONLY_AT_FIRST
        :: first == taken_first -> call_for_help()
#else
        :: first == taken_first || has_pushed -> call_for_help()
#endif
        :: else
        fi;
        has_pushed = false;
        run_tile();
        deque_pop(me);
        if
        :: got
        :: else -> break
        fi
    od;
    skip;
    d_step { first = 0; end = 0 }
    end_tiles()
}

inline claim_share() {
    seen = claimed[seat];
    d_step {
#ifdef BUG_CLAIM_IS_A_STORE
        got = (seen < own_ticket);
#else
        got = (seen < own_ticket && claimed[seat] == seen);
#endif
        seen = 0;
        if
        :: got ->
            claimed[seat] = own_ticket;
            first = SHARE_START(WIDTH(own_ticket), seat);
            end = SHARE_START(WIDTH(own_ticket), seat + 1)
        :: else
        fi
    }
}

inline steal_range() {
    deque_peek(seat);
    if
#ifdef BUG_STEALS_FROM_A_LATER_JOB
    :: got -> deque_take(seat)
#else
    :: got && ticket == own_ticket -> deque_take(seat)
#endif
    :: else -> d_step { got = false; seen_top = 0 }
    fi
}

// Its first step is team_run_share(), but for looking at `pending`.
inline find_range() {
    own_ticket = ticket;
    do
    :: d_step { me >= WIDTH(own_ticket) || step == WIDTH(own_ticket) || (step == 0 && pending == 0) -> got = false }
        break
    :: else ->
        seat = (me + step) % WIDTH(own_ticket);
        claim_share();
        if
        :: got
        :: else -> steal_range()
        fi;
        if
        :: got -> break
        :: d_step { !got -> step++; first = 0; end = 0 }
        fi
    od;
    skip;
    d_step { step = 0; seat = 0; own_ticket = 0 }
}

inline serve_or_sleep() {
    find_range();
    if
    :: got -> run_range()
    :: !got -> sleep_unless_ready()
    :: !got // and spins
    fi
}

active proctype caller() {
    LOCALS;
    byte me = 0;
    select(waiting_tile : 0 .. TILES - 1);
    ran[0] = ALL_TILES;
    do
    :: job < JOBS ->
        if
        :: job == 0 && JOBS > 1 -> continued = true
        :: continued = false
        fi;
        seen = job + 1;
        start_job(seen, continued);
        d_step { seen = 0; continued = false }
        do
        :: pending == 0 -> break
        :: else -> serve_or_sleep()
        od;
        assert(ran[job] == ALL_TILES && !has_after)
    :: else -> break
    od;
    ending = true;
    wake_sleeper(1);
#if THREADS > 2
    wake_sleeper(2)
#endif
}

active [THREADS - 1] proctype worker() {
    LOCALS;
    byte me = _pid;
    do
    :: ending -> break
    :: else -> serve_or_sleep()
    od
}
