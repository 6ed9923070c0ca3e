#ifndef PLICA_BASE_THREAD_ID_H
#define PLICA_BASE_THREAD_ID_H

#include <sys/syscall.h>
#include <unistd.h>

// gettid(), which glibc has only since 2.30.
static inline pid_t thread_id(void) {
    return (pid_t)syscall(SYS_gettid);
}

#endif
