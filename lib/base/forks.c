#include "lib/base/forks.h"

#include <pthread.h>

static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static pthread_mutex_t process_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned forks; // written in the child, while it has one thread

void hold_forks(void) {
    pthread_rwlock_rdlock(&gate);
}

void allow_forks(void) {
    pthread_rwlock_unlock(&gate);
}

void lock_process(void) {
    pthread_mutex_lock(&process_lock);
}

void unlock_process(void) {
    pthread_mutex_unlock(&process_lock);
}

unsigned fork_count(void) {
    return forks;
}

static void before_fork(void) {
    pthread_rwlock_wrlock(&gate);
    lock_process();
}

static void after_fork_in_parent(void) {
    unlock_process();
    pthread_rwlock_unlock(&gate);
}

// The gate is made anew, since it may count waiting threads that the child lacks. ThreadSanitizer sees only the unlock.
static void after_fork_in_child(void) {
    unlock_process();
    pthread_rwlock_unlock(&gate);
    gate = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    forks++;
}

// This is not left to the first use, since a fork() that is under way by then would miss the handlers.
__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
