// What keeps the child of a fork() from inheriting a lock whose holder it does not have.
#ifndef PLICA_BASE_FORKS_H
#define PLICA_BASE_FORKS_H

// fork() waits while any thread is between these two. Many may be at once, but none twice.
void hold_forks(void);
void allow_forks(void);

// One lock for the few lists that belong to the whole process, which fork() also waits for. It may be taken while forks
// are held, but not the other way round.
void lock_process(void);
void unlock_process(void);

// How many forks lie between the first process and this one.
unsigned fork_count(void);

#endif
