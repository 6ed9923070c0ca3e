// A call on a thread of its own, which stands in for the caller. These do the work of plica_submit(), plica_wait(),
// plica_ready() and plica_cancel().
#ifndef PLICA_CALL_FUTURE_H
#define PLICA_CALL_FUTURE_H

#include "runtime/call/executable.h"

plica_status future_start(Executable *executable, Request request, plica_future **made);
plica_status future_finish(plica_future *future);
bool future_is_ready(plica_future *future);
void future_cancel(plica_future *future);

// Does the work of plica_call_cancellable(), with a future that has no thread of its own.
plica_status future_run_here(Executable *executable, Request request, plica_observer *observer, void *user);

// Has the call run to its end whoever cancels it from now on. Returns false if it has been cancelled already.
bool future_commit(plica_future *future);

// From the future's thread: has the thread in future_finish() run `errand`, unless the call is cancelled first.
typedef plica_status Errand(void *state);
plica_status future_ask(plica_future *future, Errand *errand, void *state);

#endif
